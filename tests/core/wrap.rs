use exitmark::marker::Format;
use exitmark::wrap::{Dialect, Wiring, WrapError, Wrapper};
use regex::Regex;

#[test]
fn only_short_printable_lines_are_typed_and_none_holds_a_marker() {
    let awkward: String = ('\x01'..='\u{300}')
        .chain(['🎉'; 200])
        .chain(['\''; 999])
        .collect();
    for dialect in [
        Dialect::Bash,
        Dialect::Zsh,
        Dialect::Posix,
        Dialect::Fish,
        Dialect::PowerShell,
    ] {
        for wiring in [Wiring::Terminal, Wiring::Split] {
            let wrapper =
                Wrapper::new(dialect, Format::text("MARK").unwrap().with_id(0)).wiring(wiring);
            let typed = match wrapper.command(u64::MAX, awkward.as_bytes()) {
                Ok(typed) => String::from_utf8([wrapper.setup(), typed].concat()).unwrap(),
                Err(error) => {
                    assert_eq!(
                        (wiring, error),
                        (Wiring::Split, WrapError::NeedsTerminal(dialect))
                    );
                    continue;
                }
            };
            assert!(!typed.contains("MARK0"));
            for line in typed.split(['\n', '\r']) {
                assert!(
                    line.len() < 1000 && line.bytes().all(|byte| (b' '..=b'~').contains(&byte)),
                    "{line}"
                );
            }
        }
    }
}

#[test]
fn what_cannot_be_sent_is_refused() {
    let wrapper = |dialect| Wrapper::new(dialect, Format::invisible());
    assert_eq!(
        wrapper(Dialect::Bash).command(1, b"ab\0"),
        Err(WrapError::Nul(2))
    );
    assert_eq!(
        wrapper(Dialect::PowerShell).command(1, b"\xff"),
        Err(WrapError::NotUtf8)
    );
}

#[test]
fn every_dialect_meets_the_written_contract() {
    let contract = include_str!("../../docs/dialects.md");
    let definition =
        Regex::new(r"(?m)^(?:function (?:global:)?)?__exitmark_(\w+)(?:[( ]|$)").unwrap();
    let variable = Regex::new(r"\$(?:\{|global:)?__exitmark_(\w+)|__exitmark_(\w+)\+?=").unwrap();
    for file in [
        include_str!("../../src/wrap/bash.sh"),
        include_str!("../../src/wrap/zsh.zsh"),
        include_str!("../../src/wrap/posix.sh"),
        include_str!("../../src/wrap/fish.fish"),
        include_str!("../../src/wrap/powershell.ps1"),
    ] {
        let (head, code) = file.split_once("\n\n").unwrap();
        let defined: Vec<_> = definition
            .captures_iter(code)
            .map(|it| it[1].to_owned())
            .collect();
        for function in ["say", "add", "run", "end", "sync_"] {
            assert!(
                defined.iter().any(|name| name == function),
                "{function}: {head}"
            );
        }
        let own = head
            .lines()
            .filter_map(|line| line.strip_prefix("#   ")?.split("  ").next());
        let own: Vec<_> = own.flat_map(str::split_whitespace).collect();
        for found in variable.captures_iter(code) {
            let name = found.get(1).or(found.get(2)).unwrap().as_str();
            let is_described = own.contains(&name) || contract.contains(&format!("`{name}`"));
            assert!(is_described, "{name}: {head}");
        }
    }
}
