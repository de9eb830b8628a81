//! Instructions for a model, and the hints of refusals.

use exitmark::check::AllowList;
use exitmark::wrap::Dialect;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::shells::runner;

fn examples(guidance: &str) -> Vec<&str> {
    let blocks = guidance.split("```sh\n").skip(1);
    blocks
        .map(|block| block.split_once("\n```").unwrap().0)
        .collect()
}

#[test]
#[rustfmt::skip]
fn every_example_passes_its_list() {
    let programs = vec![
        "pdftocairo", "mogrify", "convert", "ffmpeg", "grep", "wc", "sort", "cd", "sh", "env", "xargs",
        "find", "time", "my tool", "a`b", "x\n```sh\nrm", "./run.sh", "-x", "A=1", "if", "PROGRAM",
    ];
    let dialects = select(vec![Dialect::Posix, Dialect::Bash, Dialect::Zsh, Dialect::Fish]);
    let lists = (subsequence(programs, 0..5), dialects, any::<bool>());
    let result = runner(500).run(&lists, |(programs, dialect, is_confined)| {
        let list = AllowList::new(programs).dialect(dialect);
        let list = if is_confined { list.within("/srv/job") } else { list };
        for example in examples(&list.guidance()) {
            prop_assert_eq!(list.check(example), Ok(()));
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn guidance_states_the_rules() {
    let list = AllowList::new(["pdftocairo", "mogrify"]).within("/srv/job");
    let text = list.clone().allow_variable("PATH").guidance();
    for part in [
        "`mogrify`, `pdftocairo`",
        "`/srv/job`",
        "POSIX `sh`",
        "except `PATH`",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    let [dependent, independent, wildcard] = examples(&text)[..] else {
        panic!("{text}");
    };
    assert!(dependent.contains(" && ") && independent.contains('\n') && wildcard.contains('*'));
    assert!(list.dialect(Dialect::Bash).guidance().contains("for bash"));
    assert_eq!(
        examples(&AllowList::new(["cd", "jq"]).guidance())[2],
        "jq part-*.txt"
    );
}

#[test]
#[rustfmt::skip]
fn a_hint_leads_to_a_command_that_passes() {
    let list = AllowList::new(["cat", "find", "ls", "sh", "sudo", "test", "xargs"]).within("/srv/job");
    for (refused, hint, repaired) in [
        ("/bin/ls", "exactly `ls`", "ls"),
        ("less a", "only `cat`, `find`, `ls`", "cat a"),
        ("xargs -P $n ls", "double quotes", "xargs -P \"$n\" ls"),
        ("sudo -u\"$u\" ls a", "a space between", "sudo -u \"$u\" ls a"),
        ("find . -exec sh -c 'ls {}' \\;", "as an argument", "find . -exec sh -c 'ls \"$1\"' _ {} \\;"),
        ("PATH=a; ls $PATH", "another name", "folder=a; ls $folder"),
        ("cat ~/a", "relative paths", "cat a"),
        ("[[ -f a ]]", "`[ … ]`", "[ -f a ]"),
        ("ls |& cat", "`2>&1 |`", "ls 2>&1 | cat"),
        ("cat <(ls)", "a pipe", "ls | cat"),
        ("cat a | sh", "the commands themselves", "ls"),
        ("ls it's", "in double quotes", "ls \"it's\""),
        ("ls a(1)", "Quote the parentheses", "ls 'a(1)'"),
        ("ls &&", "on each side", "ls"),
        (&"ls;".repeat(30_000), "in parts", "ls"),
    ] {
        let refusal = list.check(refused).unwrap_err();
        assert!(refusal.hint().contains(hint), "{}: {}", refusal, refusal.hint());
        assert_eq!(list.check(repaired), Ok(()));
    }
}
