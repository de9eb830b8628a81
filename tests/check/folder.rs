//! Confinement to a folder. Nothing here is executed.

use exitmark::check::{AllowList, Reason};

fn list() -> AllowList {
    let programs = "awk cat cd cut echo env eval find git grep gsed rg sed sh sudo /bin/cat";
    AllowList::new(programs.split(' ')).within("/srv/job/")
}

#[test]
#[rustfmt::skip]
fn paths_inside_pass() {
    for text in [
        "cat a ./b c/../d *.png ..x /srv/job /srv//job/a/../b", "/bin/cat a", "cat \"$f\" $d/x",
        "cat >/dev/null 2>&1 </dev/stdin", "cd a && cat ../b && cd ..", "cd a/b && cat ../../c",
        "cd /srv/job/a && cat .. | cat ..", "cd a && for f in *; do cat $f ..; cat ..; done",
        "(cd a && cat ..)", "cd a && sudo sh -c 'cat ..' $(cat ..)", "echo /etc", "cut -d/ a",
        "sed /x/d a", "sed -n -e /x/p a", "awk '/x/ { print }' a", "grep -r /api/ .",
        "cat https://example.invalid/a HEAD~1 '~' a..b", "cat {a,b}/c", "cat <<E\n/etc\nE",
        "awk -v n=1 '/a/' f", "awk -F , '/a/ {print}' f", "awk -F/ 1 f", "sed -ne /a/p f", "IFS=/",
        "grep -A 3 /api/v1 f", "grep --regexp=/a f", "grep -- /a f", "cut -d / f", "cat --separator=/",
        "grep -E /a f", "sed -Ei /a/d f", "rg '/api/users' src", "git grep '/api/users'",
        "rg -t rust -g '/x/*' -e /a -r /b src", "rg -E utf-8 -A3 /a", "git -C a grep -ne /a -- src",
        "git log -S/api --grep /x", "git commit -am '/api is gone'", "gsed /x/d a",
        "find . -path '/x/*' -exec cat {} +",
    ] {
        assert_eq!(list().check(text), Ok(()), "{text}");
    }
}

#[test]
#[rustfmt::skip]
fn paths_outside_are_refused() {
    for text in [
        "cat /etc/x", "cat /", "cat ..", "cat a/../../b", "cat '../a'", "cat /srv/job2",
        "cat /srv/job/../x", "cat /srv/*/x", "cat ~", "cat ~root/x", "cat \"$HOME/x\"",
        "cat /etc/$x", "cat ../$x", "cat {a,/etc}/x", "cat {a,{b,..}}", "cat --out=/x",
        "cat -o../x", "cat if=/dev/sda", "cat @/x", "cat png:/x", "cat file:///x", "echo >/x",
        "{ cat; } <../x", "f=/x", "for f in /x/*; do cat $f; done", "cd", "cd ..", "cd /",
        "cd a; cat ..", "cd a || cat ..", "! cd a && cat ..", "cat || cd a && cat ..",
        "cat | cd a && cat ..", "(cd a) && cat ..", "cd a && cd .. && cat ..",
        "cd a && cat || cat ..", "cd a && while cat; do cd ..; done", "cd a && eval cd .. && cat ..",
        "cd a && f() { cat ..; }", "f() { cd /srv/job; }; cd a && f && cat ..", "env -C / cat",
        "sudo cat /x", "sh -c 'cat /x'", "find / -name x", "find . -exec cat /x \\;",
        "sed s/a/b/ /x", "sed -f /x a", "grep -e a /x", "grep -A 3 a /x", "grep /x -e a", "grep -rf/x",
        "grep --file /x a", "awk -v f=/x 1", "cat --directory=/", "cat -C/", "cat DESTDIR=/",
        "sed -i.original s/a/b/ /x", "grep - /x", "grep --regex=a /x", "sed --expr=p /x", "awk -E /x",
        "rg a /x", "rg --files /x", "rg -f /x a", "rg --ignore-file /x a", "rg --ignore a /x", "rg -e a /x",
        "git -C /x grep a", "git grep a /x", "git grep -f /x", "git add /x", "git commit -F /x",
        "git log --output=/x", "find . -fprintf /x a", "find . -newer /x", "sed -i/x/* s/a/b/ f",
    ] {
        let refusal = list().check(text).expect_err(text);
        assert!(matches!(refusal.reason(), Reason::OutsideFolder(_)), "{text}: {refusal}");
    }
}

#[test]
fn a_relative_folder_admits_no_absolute_path() {
    let list = AllowList::new(["cat"]).within("job");
    assert_eq!(list.check("cat a/b"), Ok(()));
    assert!(list.check("cat /job/a").is_err());
}

#[test]
fn cdpath_is_protected() {
    let reason = Reason::ProtectedVariable("CDPATH".into());
    assert_eq!(
        list().check("CDPATH=$x cd a").unwrap_err().reason(),
        &reason
    );
}
