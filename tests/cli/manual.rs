//! Runs the `console` blocks of the manual, and compares what they print with what the page shows.
//! It also checks the links between the pages.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use exitmark::Regex;

use crate::built;
use crate::sshd::Sshd;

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

/// `programs` is a folder that is put first on `PATH`.
fn prints_what_it_shows(page: &str, programs: Option<&Path>) {
    let home = tempfile::tempdir().unwrap();
    let folder = Path::new(env!("CARGO_BIN_EXE_exitmark")).parent().unwrap();
    let first = programs.unwrap_or(folder).display();
    let path = format!(
        "{first}:{}:{}",
        folder.display(),
        std::env::var("PATH").unwrap()
    );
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
    prints_what_it_shows(include_str!("../../docs/cli.md"), None);
}

#[test]
fn the_readme() {
    let page = include_str!("../../README.md");
    let page = page.replace("cargo run -q --features cli-run --", "exitmark");
    prints_what_it_shows(&page, None);
}

#[test]
#[ignore = "needs sshd"]
fn the_guide() {
    // This `ssh` takes `host` for the test's own server.
    let (sshd, programs) = (Sshd::start(""), tempfile::tempdir().unwrap());
    let script = format!(
        "#!/bin/sh\nPATH=${{PATH#*:}}\n\
         for word; do shift; [ \"$word\" = host ] || set -- \"$@\" \"$word\"; done\n\
         exec {}\n",
        sshd.ssh(r#""$@""#)
    );
    let ssh = programs.path().join("ssh");
    fs::write(&ssh, script).unwrap();
    fs::set_permissions(&ssh, fs::Permissions::from_mode(0o755)).unwrap();
    prints_what_it_shows(include_str!("../../docs/guide.md"), Some(programs.path()));
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    words
        .chars()
        .filter(is_kept)
        .collect::<String>()
        .replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap();
    let files = docs
        .map(|it| it.unwrap().path())
        .chain([root.join("README.md")]);
    let mut broken = Vec::new();
    for page in files.filter(|file| file.extension().unwrap() == "md") {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = match &found[1] {
                "" => page.clone(),
                path => page.parent().unwrap().join(path),
            };
            let has_heading = |wanted: &str| {
                let text = fs::read_to_string(&target).unwrap();
                (text.lines()).any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !target.exists() || found.get(2).is_some_and(|it| !has_heading(it.as_str())) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
