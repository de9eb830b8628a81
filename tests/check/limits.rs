//! The largest and deepest texts get an answer, on a small stack.

use exitmark::check::{AllowList, MAX_BYTES, MAX_DEPTH, Reason, needs_shell, split_chain};
use exitmark::wrap::Dialect;

fn verdict(text: &str) -> Result<(), Reason> {
    let list = AllowList::new(["a", "env", "eval", "find", "xargs"])
        .within("/work")
        .dialect(Dialect::Bash);
    std::thread::scope(|scope| {
        let check = || {
            assert!(!split_chain(text).is_empty());
            list.check(text).map_err(|refusal| refusal.reason().clone())
        };
        let thread = std::thread::Builder::new().stack_size(1 << 20);
        thread.spawn_scoped(scope, check).unwrap().join().unwrap()
    })
}

#[test]
fn size() {
    assert_eq!(verdict(&format!("a{}", " ".repeat(MAX_BYTES - 1))), Ok(()));
    let long = format!("a && a{}", " ".repeat(MAX_BYTES));
    assert_eq!(verdict(&long), Err(Reason::TooLong));
    assert_eq!(split_chain(&long), [&long]);
    assert!(needs_shell(&"a".repeat(MAX_BYTES + 1)));
}

#[test]
fn depth() {
    for (open, close) in [
        ("( ", " )"),
        ("{ ", "; }"),
        ("if a; then ", "; fi"),
        ("a $(", ")"),
        ("a \"$(", ")\""),
        ("a <(", ")"),
        ("env ", ""),
        ("eval ", ""),
    ] {
        let nest = |depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(verdict(&nest(MAX_DEPTH)), Ok(()), "{open}");
        for depth in [MAX_DEPTH + 1, MAX_BYTES / (open.len() + close.len()) - 1] {
            assert_eq!(verdict(&nest(depth)), Err(Reason::TooDeep), "{open}");
        }
    }
}

#[test]
fn long_flat_texts_pass() {
    for unit in [
        "a&&",
        "a|",
        "a;",
        "a&",
        "a $(a);",
        "a<<E\nE\n",
        "f(){ a;};",
        "(a)|",
    ] {
        let text = unit.repeat(MAX_BYTES / unit.len() - 1) + "a";
        assert_eq!(verdict(&text), Ok(()), "{unit}");
    }
}

#[test]
fn long_malformed_texts_are_refused() {
    for unit in [
        "${a",
        "$((",
        "x=(",
        "( ",
        "\"$(",
        "`",
        "a<<E ",
        "if ",
        "a;fi;",
        "a)",
        "{a,b}",
        "[[ ",
        "case a in a) ",
        "find -exec ",
        "xargs ",
        "$(a<<E\n",
    ] {
        let text = unit.repeat(MAX_BYTES / unit.len() - 1);
        assert!(verdict(&text).is_err(), "{unit}");
    }
}
