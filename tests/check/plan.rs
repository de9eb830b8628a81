//! What a text's steps read and write, and what they wait for. Nothing here is executed.

use exitmark::check::{MAX_BYTES, Plan, PlannedStep, Planner, Role, Usage};

fn plan(text: &str) -> Plan {
    Planner::new().plan(text)
}

fn awaited(step: &PlannedStep) -> Vec<usize> {
    step.after().iter().map(|order| order.index()).collect()
}

#[test]
#[rustfmt::skip]
fn steps_are_parted_where_that_changes_nothing() {
    let cases: &[(&str, &[&str])] = &[
        ("a; b\nc && d\n\n# e\n", &["a", "b", "c", "d"]),
        ("a || b; c | d && { e; f; }", &["a || b", "c | d", "{ e; f; }"]),
        ("a <<E\nb; c\nE\nd", &["a <<E\nb; c\nE\n", "d"]),
        ("a <<E; b && c\nE\nd", &["a <<E; b && c\nE\n", "d"]),
        ("a; export x=1; : ; b", &["a", "export x=1", ":", "b"]),
        ("a; b && set -e; c", &["a", "b && set -e; c"]),
        ("a; b & c; wait", &["a", "b & c; wait"]),
        ("a; b ${x?}; c", &["a", "b ${x?}; c"]),
        ("a; : >d/f; c", &["a", ": >d/f; c"]),
        ("a; shift; c", &["a", "shift; c"]),
        ("a; -b", &["a; -b"]),
        ("a; b $_", &["a; b $_"]), ("a; b &>f", &["a; b &>f"]), ("a; (", &["a; ("]), ("", &[""]),
    ];
    for (text, steps) in cases {
        let plan = plan(text);
        assert_eq!(plan.steps().iter().map(PlannedStep::text).collect::<Vec<_>>(), *steps);
    }
}

#[test]
#[rustfmt::skip]
fn well_known_programs_are_understood() {
    for (text, reads, writes) in [
        ("echo a >b 2>>c 2>&1 </dev/null", "", "b c"), ("echo a*", "a*", ""),
        ("sort -rn -k2 a -o b", "a", "b"), ("LC_ALL=C sort --output=b <a", "a", "b"),
        ("head -20 a | tr a b | tee -a c d | uniq -c", "a", "c d"), ("uniq a b", "a", "b"),
        ("cp -r a *.txt d", "a *.txt", "d"), ("mv a b", "a", "b a"), ("rm -f a", "", "a"),
        ("ls", ".", ""), ("[ -f a ] || cat -- b", "a b", ""), ("cat <<'E'\n$x\nE", "", ""),
        ("grep -n x a", "a", ""), ("grep -e x -f p a", "p a", ""), ("gzip a", "a", "a.gz a"),
        (r"sed -n '2,$p;s/[ \t]*\/x//g' a", "a", ""), ("sed -E --in-place -e 's|a|b|' -e /x/d a", "a", "a"),
        ("pdftocairo -png -r 150 doc.pdf page", "doc.pdf", "page*.png"),
        ("pdftocairo -svg doc.pdf o.svg", "doc.pdf", "o.svg"),
        ("mogrify -resize 50% +repage p-*.png", "p-*.png", "p-*.png"),
        ("mogrify -format jpg a.png", "a.png", "a*"),
        (r"convert a.png \( b.png -flip \) -append c.jpg", "a.png b.png", "c.jpg c-*.jpg"),
        ("ffmpeg -y -i v.mp4 -vf fps=1,scale=64:-1 f%04d.png", "v.mp4", "f*.png"),
    ] {
        let plan = plan(text);
        let step = &plan.steps()[0];
        let found = (step.runs_alone(), &*step.reads().join(" "), &*step.writes().join(" "));
        assert_eq!(found, (None, reads, writes), "{text}");
    }
}

#[test]
#[rustfmt::skip]
fn what_is_not_understood_runs_alone() {
    for text in [
        "make", "./cat a", "cat --frob a", "cat $x", "cat \"$(ls)\"", "cat ~/a", "cat {a,b}", "echo $?",
        "cat <<E\n$x\nE\n", "cd d", "x=1", "export x=1", "A=1 cat a", "umask 077", "printf -v x a",
        "for x in a; do ls; done", "ln -s a b", "cp -s a b", "cp -l a b", "cat", "cat a -", "sort >a",
        "tee a", "ls >&3", "cat /dev/stdin", "ls >/dev/tty", "rm /dev/null", "cat /proc/1/stat",
        "touch ./-n", "tail -f a", "sort --compress-program=x a", "cp a b*", "grep a* f", "uniq a*",
        "sort -o a* b", "md5sum -c a", "test a -nt b", "time ls", "grep -R x d",
        "tail +2 a", "od a 10", "cmp a b 10", "ls -la d", "cat **/a", "convert -fill tile.png a.png b.png",
        "sed 'w b' a", "sed 's/a/b/w c' a", "sed s/a/b/e a", "sed '1r b' a", "sed -f s a",
        "sed 's/[/]/g;s/w f/g/' a", "sed -i.bak p a", "sed -ie p a", "sed -i '' p a",
        "sed -i p a", "sed -i -e p a", "sed -Ei p a", "mogrify -crop 9x9 a.png", "pdftocairo -png fd://0 p",
        "mkdir a -m 700", "cp a b -v", "uniq a -c", "rm a -- b", "sed p a -n", "uniq +2 a", "sort +1 a",
        "base64 a b", "ls -aS d", "until test -e a; do true; done", "{ sleep 1; cat a; }",
        "pdftocairo -png doc.pdf", "convert a.png -write b.png c.png", "convert @list b.png",
        "convert '*.png' b.png", "convert a.png png:-", "convert a.svg b.png", "convert 'a.pdf[0]' b.png",
        "ffmpeg -i a.m3u8 b.mp4", "ffmpeg -report -i a.mp4 b.mp4", "ffmpeg -i a.mp4 -vf subtitles=s b.mp4",
    ] {
        let plan = plan(&format!("seq 1\n{text}\nseq 1"));
        let [_, step, last] = plan.steps() else { panic!("{plan}") };
        assert!(step.runs_alone().is_some(), "{plan}");
        assert_eq!((awaited(step), awaited(last)), (vec![0], vec![1]), "{plan}");
    }
}

#[test]
fn a_name_that_may_have_changed_is_no_longer_known() {
    for text in [
        "cat() { rm b; }; cat a",
        "PATH=.; cat a",
        "export PA'TH'=.; cat a",
        "(a &) && cat a",
    ] {
        assert!(plan(text).steps()[1].runs_alone().is_some(), "{text}");
    }
}

#[test]
#[rustfmt::skip]
fn steps_wait_exactly_where_their_files_may_meet() {
    for text in [
        "ls >a; cat a", "cat a; rm a", "touch a; touch ./a", "touch d//a; ls d", "touch a; ls",
        "mkdir d; touch d/a", "mkdir -p d/a; touch d/b", "touch a.c; echo *.c", "touch a1; cat a?",
        "rm a*; cat *b", "touch a; cat ../d/a", "touch a; cat /w/a", "touch A; cat a", "touch b; cat [ab]",
        "sed --in-place p a; echo s*", "touch a && touch b", "convert a.gif b.png; cat b-0.png",
        "touch =; test -f =", "convert a.png -crop 9x9 b.png; cat b-1.png",
    ] {
        assert_eq!(awaited(&plan(text).steps()[1]), [0], "{text}");
    }
    for text in [
        "cat a; cat a", "touch a; touch ab", "touch d/a; touch d/b", "rm a*; rm b*", "rm *.c; cat *.h",
        "sed --in-place p a; sed --in-place p b", "echo >/dev/null; echo >/dev/null", "cat /w/a >x; cat /w/b >y",
        "mogrify -flip a-*.png; mogrify -flip b-*.png",
        "pdftocairo -png a.pdf a; pdftocairo -jpeg a.pdf a",
    ] {
        assert_eq!(awaited(&plan(text).steps()[1]), [0; 0], "{text}");
    }
}

#[test]
#[rustfmt::skip]
fn a_step_never_passes_its_guard_or_a_wait_that_may_matter() {
    for text in [
        "sleep 2 && cat log", "test -f done && cat result", "touch a && cat b", "false && echo a",
        "sleep 1 && sleep 1", "sleep 2; cat log", "sleep 2; rm lock", "sleep 1; sleep 1; cat log",
        "touch lock; sleep 1; rm lock", "sleep 1; sleep 1; make", "{ sleep 1; echo up; }; cat log",
        "until test -e ready; do sleep 1; done; cat log", "while test -e lock; do true; done; touch a",
        "sleep 1; echo go >flag", "{ echo a; sleep 1; }; echo go >flag", "{ sleep 1; echo a; }; echo b >>log",
        "sleep 1 && touch go; sleep 1 && touch stop", "echo >log; { sleep 1; echo up; }; cat log",
    ] {
        for (index, step) in plan(text).steps().iter().enumerate().skip(1) {
            assert_eq!(awaited(step), [index - 1], "{text}");
        }
    }
    // After these waits no file is read but those that the text has just made.
    for text in ["sleep 1; sleep 1", "touch a; sleep 1", "{ sleep 1; echo a; } >a; echo b >b; cat a b"] {
        assert_eq!(awaited(&plan(text).steps()[1]), [0; 0], "{text}");
    }
}

#[test]
fn a_plan_gives_the_reason_for_each_ordering() {
    let text = "pdftocairo -png doc.pdf page && mogrify -flip page-*.png && echo done\ncd out; ls";
    let expected = "\
[1/5] pdftocairo -png doc.pdf page
    reads `doc.pdf`
    writes `page*.png`
[2/5] mogrify -flip page-*.png
    reads `page-*.png`
    writes `page-*.png`
    after 1: `&&` joins them, and that writes `page*.png`, and this reads `page-*.png`
[3/5] echo done
    after 2: `&&` joins them
[4/5] cd out
    runs alone: it changes the shell's state
    after 3: this runs alone
[5/5] ls
    reads `.`
    after 4: that runs alone
";
    assert_eq!(plan(text).to_string(), expected);
}

#[test]
fn a_caller_can_describe_a_program() {
    let usage = Usage::new().flags("-q").options("-o --out", Role::Prefix);
    let planner = Planner::new().program("./tool", usage.first(Role::Text).operands(Role::InPlace));
    let plan = planner.plan("cp a tool; ./tool -qo p x f; ./tool -z");
    let [_, known, unknown] = plan.steps() else {
        panic!("{plan}")
    };
    assert_eq!((known.writes(), awaited(known)), (vec!["p*", "f"], vec![0]));
    assert_eq!(
        unknown.runs_alone(),
        Some("what it does with `-z` is not known")
    );
}

#[test]
fn the_longest_texts_have_few_orderings() {
    for unit in ["rm a;", "wc a;", "rm a*b&&", "ls;"] {
        let count = 2 * MAX_BYTES / unit.len();
        let plan = plan(&(unit.repeat(count) + "ls"));
        assert_eq!(plan.steps().len(), count + 1);
        assert!(
            plan.steps()
                .iter()
                .map(|step| step.after().len())
                .sum::<usize>()
                <= 2 * count
        );
    }
}

#[test]
fn a_text_over_the_limit_is_one_step() {
    let text = |spaces| format!("a;{}b", " ".repeat(spaces));
    assert_eq!(plan(&text((1 << 20) - 3)).steps().len(), 2);
    assert_eq!(plan(&text(1 << 20)).steps().len(), 1);
}
