//! Tells the planner which files `pdftocairo`, ImageMagick and ffmpeg read and write. These
//! programs give special meanings to file names, such as `frame-%04d.png`, so only plain names are
//! understood.

use super::effects::{Argument, Effect, Effects};
use super::usage::{Operands, Role, Usage, each};

/// Formats in which one file holds everything, and cannot refer to other files.
const FORMATS: &str = "aac avi avif bmp flac gif heic ico jpeg jpg m4a mkv mov mp3 mp4 ogg opus pbm \
    pdf pgm png pnm ppm tif tiff wav webm webp";

const MAGICK_FLAGS: &str = "( ) -append +append -auto-level -auto-orient -coalesce -despeckle -enhance \
    -equalize -flatten -flip -flop -monochrome -negate -normalize -quiet +repage -strip -trim";

const MAGICK_OPTIONS: &str = "-alpha -background -blur -border -bordercolor -brightness-contrast \
    -colors -colorspace -compress -contrast-stretch -delay -density -depth -extent -fill -filter \
    -fuzz -gamma -geometry -gravity -interlace -level -loop -modulate -quality -resize -rotate -sample \
    -sampling-factor -scale -sharpen -shave -size -threshold -thumbnail -transparent -type -units -unsharp";

const FFMPEG_OPTIONS: &str = "-ab -ac -acodec -ar -b:a -b:v -c -c:a -c:v -codec -crf -framerate \
    -frames:v -loglevel -map -movflags -pix_fmt -preset -q:a -q:v -r -s -ss -start_number -t -threads \
    -to -v -vcodec -vframes";

/// Filters of ffmpeg that open no file.
const FILTERS: &str =
    "atempo crop fade format fps hflip loudnorm pad scale setpts transpose vflip volume";

pub(super) fn usage(program: &str) -> Option<Usage> {
    let magick = || {
        Usage::new()
            .flags(MAGICK_FLAGS)
            .options_with(MAGICK_OPTIONS, setting)
    };
    Some(match program {
        "pdftocairo" => Usage::new()
            .flags("-e -eps -gray -jpeg -mono -o -pdf -png -ps -q -singlefile -svg -tiff -transp")
            .options(
                "-f -H -jpegopt -l -r -rx -ry -scale-to -scale-to-x -scale-to-y -W -x -y",
                Role::Text,
            )
            .with_operands(pages(Effects::output))
            .when_given(
                "-png",
                pages(|effects, to| effects.numbered(to.text, ".png")),
            )
            .when_given(
                "-jpeg",
                pages(|effects, to| effects.numbered(to.text, ".jpg")),
            )
            .when_given(
                "-tiff",
                pages(|effects, to| effects.numbered(to.text, ".tif")),
            ),
        // `-crop` can cut an image into tiles. `convert` numbers them after its one output, but
        // `mogrify` writes them beside each input, so there the option is left out.
        "convert" | "magick" => magick()
            .options_with("-crop", setting)
            .with_operands(Operands {
                last: Some(image_output),
                ..each(|effects, image| effects.input(plain(image)?))
            }),
        "mogrify" => magick()
            .options_with("-format", |_, format| is_format(format.text).then_some(()))
            .options("-path", Role::Output)
            .with_operands(each(|effects, image| effects.rewrite(plain(image)?)))
            .when_given("-format", each(reformat)),
        "ffmpeg" => Usage::new()
            .flags("-an -hide_banner -n -nostats -nostdin -shortest -sn -vn -y")
            .options(FFMPEG_OPTIONS, Role::Text)
            .options_with("-af -vf", filters)
            .options_with("-i", |effects, file| frames(effects, file, Effects::input))
            .with_operands(each(|effects, file| frames(effects, file, Effects::output))),
        _ => return None,
    })
}

fn pages(to: Effect) -> Operands {
    Operands {
        // Poppler also opens URLs, and `fd://0`.
        first: Some(|effects, pdf| effects.input(Some(pdf).filter(|it| !it.text.contains("://"))?)),
        last: Some(to),
        ..Operands::default()
    }
}

fn is_format(extension: &str) -> bool {
    FORMATS
        .split(' ')
        .any(|format| format.eq_ignore_ascii_case(extension))
}

/// Accepts a name that means one file, unlike `png:-`, `@list`, `a.pdf[0]` or a quoted wildcard.
fn plain(file: Argument<'_>) -> Option<Argument<'_>> {
    let has_own_wildcard = !file.is_wildcard && file.text.contains(['*', '?', '[']);
    let is_special = has_own_wildcard || file.text.contains([':', '@', '%', '|', '{', '~']);
    (!is_special && is_format(file.text.rsplit_once('.')?.1)).then_some(file)
}

/// Accepts an option's value unless it may name a file, as `@list` and `-fill tile.png` do.
fn setting(_: &mut Effects, value: Argument<'_>) -> Option<()> {
    let has_extension =
        (value.text.split('.').skip(1)).any(|it| it.starts_with(char::is_alphabetic));
    (!has_extension && !value.text.contains(['@', '/'])).then_some(())
}

/// Applies `effect` to a name that may have a number in it, as `frame-%04d.png` has.
fn frames(effects: &mut Effects, file: Argument<'_>, effect: Effect) -> Option<()> {
    let Some((start, rest)) = file.text.split_once('%') else {
        return effect(effects, plain(file)?);
    };
    let end = rest
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .strip_prefix('d')?;
    effect(
        effects,
        plain(Argument::wildcard(&format!("{start}*{end}")))?,
    )
}

fn image_output(effects: &mut Effects, image: Argument<'_>) -> Option<()> {
    frames(effects, image, Effects::output)?;
    // Several images become `name-0.png` and so on.
    match image
        .text
        .rsplit_once('.')
        .filter(|_| !image.text.contains('%'))
    {
        Some((stem, format)) => effects.numbered(&format!("{stem}-"), &format!(".{format}")),
        None => Some(()),
    }
}

fn reformat(effects: &mut Effects, image: Argument<'_>) -> Option<()> {
    effects.input(plain(image)?)?;
    effects.numbered(image.text.rsplit_once('.')?.0, "")
}

fn filters(_: &mut Effects, graph: Argument<'_>) -> Option<()> {
    let is_known = |filter: &str| {
        FILTERS
            .split(' ')
            .any(|name| filter.split('=').next() == Some(name))
    };
    // `/option=file` reads a value from a file.
    let is_plain = !graph.text.contains([';', '[', '\\'])
        && !graph.text.contains("=/")
        && !graph.text.contains(":/");
    (is_plain && graph.text.split(',').all(is_known)).then_some(())
}
