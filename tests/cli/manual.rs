//! Runs the `console` blocks of the manual, and compares what they print with what the page shows.

use std::path::Path;

use exitmark::Regex;

use crate::built;

/// Each block's commands, which are the lines after `$ `, and the rest of its lines.
fn blocks(page: &str) -> impl Iterator<Item = (String, String)> {
    page.split("```console\n").skip(1).map(|block| {
        let lines = block.split("```").next().unwrap().split_inclusive('\n');
        let (commands, output): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("$ "));
        let commands = commands.iter().map(|line| &line["$ ".len()..]);
        (commands.collect(), output.concat())
    })
}

fn without_durations(text: &str) -> String {
    let duration = Regex::new(r#"[\d.]+[nµm]?s\]|"durationMs":\d+"#).unwrap();
    duration.replace_all(text, "…").into_owned()
}

fn prints_what_it_shows(page: &str) {
    let home = tempfile::tempdir().unwrap();
    let folder = Path::new(env!("CARGO_BIN_EXE_exitmark")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    assert!(blocks(page).count() > 0);
    for (commands, shown) in blocks(page) {
        let mut sh = built::program("sh", home.path());
        sh.args(["-c", &format!("exec 2>&1\n{commands}")]);
        let printed = String::from_utf8(sh.env("PATH", &path).output().unwrap().stdout).unwrap();
        let [printed, shown] = [printed, shown].map(|text| without_durations(&text));
        assert_eq!(printed, shown, "{commands}");
    }
}

#[test]
fn the_page_on_the_command() {
    prints_what_it_shows(include_str!("../../docs/cli.md"));
}
