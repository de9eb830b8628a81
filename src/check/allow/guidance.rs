//! Writes instructions that tell a language model which commands an allow-list will accept. Each
//! example in them is first checked against that list.

use super::rules::Rules;
use super::walk;
use crate::check::quote;
use crate::check::syntax::BUILTINS;
use crate::wrap::Language;

/// Examples of a step that depends on another. In this list and the next two, the first example
/// that the rules accept is shown. `PROGRAM` stands for the first allowed program that makes it
/// pass.
const DEPENDENT: &[&str] = &[
    "pdftocairo -png doc.pdf page && mogrify -flip page-*.png",
    "ffmpeg -i video.mp4 frame-%04d.png && mogrify -resize 50% frame-*.png",
    "convert photo.jpg -resize 50% small.png && convert small.png -flip flipped.png",
    "grep error app.log >errors.txt && wc -l errors.txt",
    "sort names.txt >sorted.txt && uniq sorted.txt",
    "mkdir -p out && cp notes.txt out",
    "PROGRAM input.txt >middle.txt && PROGRAM middle.txt",
];

const INDEPENDENT: &[&str] = &[
    "pdftocairo -png a.pdf a\npdftocairo -png b.pdf b",
    "convert a.jpg a.png\nconvert b.jpg b.png",
    "ffmpeg -i a.wav a.mp3\nffmpeg -i b.wav b.mp3",
    "grep error a.log >a.txt\ngrep error b.log >b.txt",
    "sort a.txt >a.sorted\nsort b.txt >b.sorted",
    "PROGRAM a.txt >a.out\nPROGRAM b.txt >b.out",
];

const WILDCARD: &[&str] = &[
    "pdftocairo -png doc.pdf page && convert page-*.png -append all.png",
    "pdftocairo -jpeg doc.pdf page && mogrify -resize 50% page-*.jpg",
    "ffmpeg -i video.mp4 frame-%04d.jpg && mogrify -flip frame-*.jpg",
    "split -l 100 big.txt part- && wc -l part-*",
    "mogrify -flip page-*.png",
    "cat part-*.txt",
    "PROGRAM part-*.txt",
];

const STEPS: [(&str, &[&str]); 3] = [
    (
        "When a step needs an earlier one, join them with `&&`, so that a failure stops the rest",
        DEPENDENT,
    ),
    (
        "Put steps that do not need each other on a line each. They may then run side by side",
        INDEPENDENT,
    ),
    (
        "Name intermediate files with a wildcard, since a program may number them in its own way",
        WILDCARD,
    ),
];

pub(super) fn write(rules: &Rules) -> String {
    let dialect = rules.dialect;
    let Some(language) = dialect.language() else {
        return format!("Write no commands: none can be checked for {dialect}.\n");
    };
    if rules.programs.is_empty() {
        return "Write no commands: no program is allowed.\n".into();
    }
    let syntax = match language {
        Language::Posix => {
            "Write commands for POSIX `sh`. Syntax that only bash has is refused: `[[ ]]`, \
             `(( ))`, `&>`, `<<<`, `<( )`, `function` and arrays."
                .to_owned()
        }
        Language::Bash(_) => format!("Write commands for {dialect}, in syntax that bash reads."),
    };
    let mut paragraphs = vec![syntax, programs(rules)];
    paragraphs.extend(folder(rules));
    paragraphs.push(variables(rules));
    for (advice, examples) in STEPS {
        paragraphs.push(match example(rules, examples) {
            Some(example) => format!("{advice}:\n\n```sh\n{example}\n```"),
            None => format!("{advice}."),
        });
    }
    paragraphs
        .push("If a text is refused, none of it has run. Repair it, and send it all again.".into());
    paragraphs.join("\n\n") + "\n"
}

fn programs(rules: &Rules) -> String {
    format!(
        "Use only these programs, spelled exactly so: {}. That holds for the shell's builtins too, \
         and inside pipes, loops and substitutions. Write each name out, rather than taking it \
         from a variable.",
        list(&rules.programs),
    )
}

fn folder(rules: &Rules) -> Option<String> {
    let folder = code(&rules.folder.as_ref()?.to_string_lossy());
    Some(format!(
        "Commands start in the folder {folder} and must stay inside it. Name files by relative \
         paths, without `~`, and without a `..` that leaves the folder."
    ))
}

fn variables(rules: &Rules) -> String {
    let rule = "Do not set variables that change what a name runs, such as the search path";
    if rules.variables.is_empty() {
        return format!("{rule}.");
    }
    format!("{rule}, except {}.", list(&rules.variables))
}

fn example(rules: &Rules, examples: &[&str]) -> Option<String> {
    // These would read as nonsense with a file for an argument, or do harm to it.
    let unfit = |name: &str| {
        BUILTINS.contains(&name)
            || [
                "[", "false", "mv", "rm", "rmdir", "shred", "sleep", "test", "true",
            ]
            .contains(&name)
            || name.contains(|c: char| c == '`' || c.is_control())
    };
    let names = rules.programs.iter().filter(|name| !unfit(name));
    let names: Vec<String> = names.filter_map(|name| quote(name).ok()).collect();
    let mut texts = (examples.iter())
        .flat_map(|example| names.iter().map(|name| example.replace("PROGRAM", name)));
    texts.find(|text| walk::check(rules, text).is_ok())
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| code(name)).collect();
    names.join(", ")
}

/// `text` as Markdown's inline code, on one line.
fn code(text: &str) -> String {
    let text: String = (text.chars())
        .flat_map(|c| {
            if c.is_control() {
                c.escape_default().collect()
            } else {
                vec![c]
            }
        })
        .collect();
    match text.split(|c| c != '`').map(str::len).max() {
        Some(longest @ 1..) => format!("{0} {text} {0}", "`".repeat(longest + 1)),
        _ => format!("`{text}`"),
    }
}
