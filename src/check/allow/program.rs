//! Maps the other names of a well-known program, such as `gtimeout` and `/bin/bash-5.2`, to its
//! usual name, so that the allow-list knows how to read its arguments.

/// GNU's programs as macOS and the BSDs install them, beside their own.
const GNU: &[&str] = &[
    "basename", "cut", "dirname", "echo", "egrep", "env", "expr", "fgrep", "find", "grep", "join",
    "nice", "nohup", "paste", "printf", "sed", "sort", "stdbuf", "time", "timeout", "tr", "xargs",
];

/// Programs that take the same arguments as another.
#[rustfmt::skip]
const ALIKE: &[(&str, &[&str])] = &[
    ("awk", &["gawk", "mawk", "nawk"]),
    ("bash", &["ksh", "lksh", "mksh", "oksh", "pdksh", "rbash", "rksh", "rzsh", "zsh"]),
    ("busybox", &["coreutils", "toybox"]),
    ("find", &["bfs"]),
    ("grep", &["bzgrep", "egrep", "fgrep", "xzgrep", "zegrep", "zfgrep", "zgrep", "zstdgrep"]),
    ("sh", &["ash", "dash", "hush", "posh", "yash"]),
];

/// The usual name for `name`: `timeout` for `/opt/bin/gtimeout`, and `bash` for `ksh93`.
pub(super) fn usual_name(name: &str) -> &str {
    let name = name.rsplit('/').next().unwrap_or(name);
    let endings = [".exe", ".static", "-static", "-rs"];
    let name = (endings.iter().find_map(|ending| name.strip_suffix(ending))).unwrap_or(name);
    let prefixed = ["g", "gnu", "uu-"]
        .iter()
        .filter_map(|p| name.strip_prefix(p));
    let name = (prefixed.into_iter().find(|rest| GNU.contains(rest))).unwrap_or(name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    let usual = |(usual, others): &(&'static str, &[&str])| {
        (*usual == unversioned || others.contains(&unversioned)).then_some(*usual)
    };
    ALIKE.iter().find_map(usual).unwrap_or(name)
}
