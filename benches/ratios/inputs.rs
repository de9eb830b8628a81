//! Streams to parse, each one command's output between its markers.

use std::process::Command;

pub(crate) const ID: u64 = 0x5f3a_9c17_e2b8_6d04;
pub(crate) const OPENING: &str = "\x1b]7463;5f3a9c17e2b86d04;";
/// The first command of a session has this number.
pub(crate) const NUMBER: u64 = 2;
/// Small enough for the cache, as a buffer that has just been read is.
const SIZE: usize = 256 * 1024;

pub(crate) const NAMES: [&str; 7] = [
    "plain",
    "coloured",
    "real",
    "links",
    "binary",
    "near-miss",
    "dense",
];

/// Whole lines of what `grep` finds in this crate's source, in colour.
pub(crate) fn real_output() -> Vec<u8> {
    let mut grep = Command::new("grep");
    grep.args(["-rn", "--color=always", "self", "src"]);
    let found = grep.current_dir(env!("CARGO_MANIFEST_DIR")).output();
    let mut found = found.unwrap().stdout;
    found.truncate(memchr::memrchr(b'\n', &found[..SIZE]).unwrap() + 1);
    found
}

pub(crate) fn stream(name: &str) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut stream = format!("{OPENING}{NUMBER};B\x07\n").into_bytes();
    if name == "real" {
        stream.extend(real_output());
    }
    while stream.len() < SIZE && name != "real" {
        let (n, word) = (
            random.u32(..100_000),
            ["parser", "session", "wrap", "output"][random.usize(..4)],
        );
        let line = match name {
            "plain" => format!(
                "2026-03-14T09:26:{:02} INFO [{word}] request {n} finished in {} ms\n",
                n % 60,
                n % 977
            ),
            "coloured" => format!(
                "\x1b[1m\x1b[32m   Compiling\x1b[0m {word} v0.{n} \x1b[2m(src/{word}.rs)\x1b[0m\n"
            ),
            "links" => format!("\x1b]8;;file:///src/{word}/{n}.rs\x1b\\{n}.rs\x1b]8;;\x1b\\\n"),
            "near-miss" => format!(
                "{}{n}{OPENING}{word}\n",
                &OPENING[..random.usize(1..OPENING.len())]
            ),
            "dense" => format!("{word}\n{OPENING}1;P;{};/src\x07", n % 256),
            _ => {
                stream.extend(random.u64(..).to_le_bytes());
                continue;
            }
        };
        stream.extend(line.bytes());
    }
    stream.extend(format!("{OPENING}{NUMBER};E;0;/src\x07").bytes());
    stream
}
