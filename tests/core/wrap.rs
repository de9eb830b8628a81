use exitmark::marker::Format;
use exitmark::wrap::{Dialect, Wiring, WrapError, Wrapper};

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
