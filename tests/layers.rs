//! Imports run one way: in the order of the table in `docs/architecture.md`, and within each folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let found = pattern.captures_iter(text);
    found.map(|it| it[1].to_owned()).collect()
}

/// Each source file without its comments. A `tests.rs` may use any layer.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let comment = Regex::new("//.*").unwrap();
    let mut all = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        if path.is_dir() {
            all.extend(sources(&path));
        } else if path.extension().unwrap() == "rs" && !path.ends_with("tests.rs") {
            let text = fs::read_to_string(&path).unwrap();
            all.push((path, comment.replace_all(&text, "").into_owned()));
        }
    }
    all
}

#[test]
fn no_layer_imports_a_later_one() {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let layers = captures(r"(?m)^\| [a-z ]+ \| `(\w+)(?:/|\.rs)` \|", &page);
    let root = fs::read_to_string("src/lib.rs").unwrap();
    // A layer's own name, or one that the root exports from it.
    let rank = |name: &str| {
        let export = captures(
            &format!(r"pub use crate::(\w+)::[^;]*\b{name}\b[,}};]"),
            &root,
        );
        let layer = export.first().map_or(name, String::as_str);
        layers.iter().position(|it| it == layer)
    };
    let mut checked = 0;
    for (path, text) in sources(Path::new("src")) {
        let top = Path::new(path.iter().nth(1).unwrap()).file_stem().unwrap();
        if top == "lib" {
            continue;
        }
        let own = rank(top.to_str().unwrap()).expect("the table lists every layer");
        let lists = captures(r"crate::(\w+|\{[^;]*\};)", &text).join(",");
        for name in captures(r"(?:^|,)\{?\s*(\w+)", &lists) {
            assert!(rank(&name) <= Some(own), "{path:?} imports {name}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn no_files_of_a_folder_import_each_other_in_a_circle() {
    let siblings = |(path, text): (PathBuf, String)| {
        let names = captures(r"super::(\w+)::", &text).into_iter();
        let paths = names.map(|name| path.with_file_name(name + ".rs"));
        (path.clone(), paths.collect::<BTreeSet<_>>())
    };
    let all = sources(Path::new("src")).into_iter();
    let mut left: BTreeMap<_, _> = all.map(siblings).collect();
    assert!(left.values().any(|imports| !imports.is_empty()));
    while !left.is_empty() {
        let before = left.clone();
        left.retain(|_, imports| imports.iter().any(|it| before.contains_key(it)));
        assert!(
            left.len() < before.len(),
            "a circle among {:?}",
            left.keys()
        );
    }
}
