//! `needs_shell`, `argv` and quoting.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use exitmark::check::{AllowList, QuoteError, argv, needs_shell, quote, quote_path};
use proptest::prelude::*;
use proptest::sample::select;

use crate::shells::{SHELLS, run, runner};

#[test]
#[rustfmt::skip]
fn shell_syntax_needs_a_shell() {
    for text in [
        "a && b", "a || b", "a | b", "a; b", "a;", "a &", "a\nb", "a >f", "a <<E\nE", "(a)", "! a",
        "for x in 1; do a; done", "a *.c", "a b?", "a [bc]", "a {b,c}", "a ~", "a ~/b", "a $x",
        "a \"$x\"", "x=1 a", "x=1", "a $(b)", "a `b`", "a $((1))", "cd d", "'cd' d", "export x",
        "time a", "", "# c", "a 'b", "a\r\n",
    ] {
        assert!(needs_shell(text), "{text}");
        assert_eq!(argv(text), ["/bin/sh", "-c", text]);
    }
    assert_eq!(argv("-x | a"), ["/bin/sh", "-c", " -x | a"]);
}

#[test]
#[rustfmt::skip]
fn plain_commands_do_not() {
    let cases: &[(&str, &[&str])] = &[
        ("echo 'wait for it?'", &["echo", "wait for it?"]),
        (" a  \"b && c\" \\* '' d\\\ne # f\n", &["a", "b && c", "*", "", "de"]),
        ("git log HEAD~1 x=1 {} a#b 100% for", &["git", "log", "HEAD~1", "x=1", "{}", "a#b", "100%", "for"]),
        ("./é \"\\$x\\n\"", &["./é", "$x\\n"]),
    ];
    for (text, words) in cases {
        assert!(!needs_shell(text), "{text}");
        assert_eq!(argv(text), *words);
    }
}

#[test]
fn a_direct_argv_is_what_the_shell_would_pass() {
    let pieces = select(vec![
        "a",
        "é",
        " ",
        "\t",
        "'",
        "\"",
        "\\",
        "\\\n",
        "'b c'",
        "\"d\\\"\"",
        "$",
        "#",
        "=",
        "~",
        ":",
        "{",
        "}",
        ",",
        "..",
        "[",
        "]",
        "!",
        "%",
        "1",
    ]);
    let result = runner(300).run(&prop::collection::vec(pieces, 0..7), |pieces| {
        let text = format!("printf '<%s>' x {}", pieces.concat());
        if !needs_shell(&text) {
            let words: String = argv(&text)[2..].iter().map(|w| format!("<{w}>")).collect();
            for shell in SHELLS {
                prop_assert_eq!(
                    &run(shell, &text, &[]).stdout,
                    words.as_bytes(),
                    "{}",
                    shell
                );
            }
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn any_name_stays_one_argument() {
    let byte = prop_oneof![1..=255_u8, select(b"-+'\"\\$` \n*~#=a".to_vec())];
    let result = runner(150).run(&prop::collection::vec(byte, 0..12), |name| {
        let word = quote_path(OsStr::from_bytes(&name)).unwrap();
        let guarded = matches!(name.first(), Some(b'-' | b'+'));
        let expected = [if guarded { &b"1./"[..] } else { b"1" }, &name].concat();
        let script = format!("set -- {word}; printf %s $# \"$1\"");
        for shell in SHELLS {
            prop_assert_eq!(&run(shell, &script, &[]).stdout, &expected, "{}", shell);
        }
        prop_assert_eq!(AllowList::new(["set", "printf"]).check(&script), Ok(()));
        Ok(())
    });
    result.unwrap();
}

#[test]
fn quoting_edge_cases() {
    assert_eq!(quote("").unwrap(), "''");
    assert_eq!(quote("if").unwrap(), "'if'");
    assert_eq!(quote("a=b").unwrap(), "'a=b'");
    assert_eq!(quote("a\0"), Err(QuoteError::Nul(1)));
    assert_eq!(quote_path("-a\0"), Err(QuoteError::Nul(2)));
}
