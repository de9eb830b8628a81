//! Any text gets an answer, and the answers agree with each other. Nothing is executed.
//!
//! `cargo +nightly fuzz run allow_list -- -dict=fuzz/shell.dict`

#![no_main]

use std::sync::LazyLock;

use exitmark::check::{AllowList, Planner, Reason, argv, needs_shell, quote, split_chain};
use exitmark::wrap::Dialect;
use libfuzzer_sys::fuzz_target;

const PROGRAMS: &str = "a b . alias bash builtin cd command declare echo env eval exec export find \
    flock grep let nice printf pushd read sh sudo test time timeout trap unset watch xargs";

static LIST: LazyLock<AllowList> =
    LazyLock::new(|| AllowList::new(PROGRAMS.split(' ')).dialect(Dialect::Bash));
static CONFINED: LazyLock<AllowList> = LazyLock::new(|| LIST.clone().within("/work"));

fuzz_target!(|text: &str| {
    let verdict = LIST.check(text);
    let confined = CONFINED.check(text);
    assert!(
        verdict.is_ok() || confined.is_err(),
        "a folder allowed more"
    );
    for refusal in [&verdict, &confined]
        .into_iter()
        .flat_map(|v| v.as_ref().err())
    {
        assert!(text.get(refusal.span()).is_some());
        assert!(text.contains(refusal.command()));
        assert!(!refusal.to_string().contains(char::is_control));
        assert!(!refusal.hint().is_empty() && !refusal.hint().contains(char::is_control));
    }

    if verdict.is_ok() {
        let longer = format!("{text}\n\nforbidden");
        assert!(LIST.check(&longer).is_err() || text.contains("forbidden"));
    }

    let steps = split_chain(text);
    assert!(!steps.is_empty());
    if steps.len() > 1 {
        for step in steps {
            assert_eq!(split_chain(step), [step], "a step splits again");
            if let (Ok(()), Err(refusal)) = (&verdict, LIST.check(step)) {
                // A step may call a function from an earlier one, but it must parse.
                assert!(!matches!(refusal.reason(), Reason::Syntax(_)), "{refusal}");
            }
        }
    }

    let plan = Planner::new().plan(text);
    for (index, step) in plan.steps().iter().enumerate() {
        assert!(text.contains(step.text()));
        assert!(step.after().iter().all(|order| order.index() < index));
    }
    assert!(
        !plan
            .to_string()
            .contains(|c: char| c.is_control() && c != '\n')
    );

    if !needs_shell(text) {
        let words = argv(text);
        let quoted: Vec<String> = words.iter().map(|word| quote(word).unwrap()).collect();
        assert_eq!(argv(&quoted.join(" ")), words);
    }
});
