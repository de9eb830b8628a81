//! The allow-list, case by case. Nothing here is executed.

use exitmark::check::{AllowList, Reason};
use exitmark::wrap::Dialect;

const PROGRAMS: &str = ". : alias bash builtin busybox cat cd chrt command convert declare doas echo \
    enable env eval exec export fc ffmpeg find fish flock getopts grep hash ionice let local ls \
    mapfile mogrify nice nohup pdftocairo printf read set setsid sh shopt source stdbuf sudo taskset test \
    time timeout trap unset watch xargs ./ok.sh /usr/bin/env gtimeout gxargs genv gnice gfind \
    gnutime toybox bash-5.2 yash sudo-rs busybox.static";

fn list() -> AllowList {
    AllowList::new(PROGRAMS.split_whitespace()).dialect(Dialect::Bash)
}

/// Fails with every text whose verdict is not as expected.
fn each(texts: &[&str], expected: impl Fn(Option<&Reason>) -> bool) {
    let wrong: Vec<_> = (texts.iter())
        .map(|text| (text, list().check(text).err().map(|r| r.reason().clone())))
        .filter(|(_, reason)| !expected(reason.as_ref()))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Places where a command can stand, which `CMD` marks.
#[rustfmt::skip]
const PLACES: &[&str] = &[
    "CMD", "ls && CMD", "ls || CMD", "ls; CMD", "ls & CMD", "ls | CMD", "ls |& CMD", "ls\nCMD",
    "! CMD", "(CMD)", "{ CMD; }", "! { CMD; }", "{ (CMD) }", "A=1 CMD", ">f CMD", "2>&1 A=1 <f CMD",
    "ls # c \\\nCMD", "ls a#b; CMD", "ls \\\n && CMD", "ls &\\\n& CMD", "ls &&\n\n# c\nCMD",
    "if CMD; then ls; fi", "if ls; then ls; elif ls; then ls; else CMD; fi",
    "while ls; do CMD; done <f >g", "until CMD; do ls; done", "for x do CMD; done",
    "for x\nin a b\ndo\nCMD\ndone", "for x in $(CMD); do ls; done", "select x in a; do CMD; done",
    "for ((i = 0; i < $(CMD); i++)); do ls; done", "case $(CMD) in esac",
    "case x in a|$(CMD)) ;; esac", "case x in (a) ls;& *) CMD\nesac", "f() { CMD; }",
    "function f { CMD; }", "f() (CMD)", "f() { ls; } >$(CMD)", "ls $(CMD)", "ls \"a$(CMD)\"",
    "ls `CMD`", "ls \"`CMD`\"", "ls `ls \\`CMD\\``", "ls $\\\n(CMD)", "ls <(CMD)", "ls > >(CMD)",
    "ls $(case x in x) CMD;; esac)", "ls $(ls # )\nCMD)", "ls $( (CMD) )", "x=$(CMD)",
    "x=(a\n$(CMD))", "x[$(CMD)]=1", "export x=$(CMD)", "ls ${x:-$(CMD)}", "ls ${x#$(CMD)}",
    "ls \"${x/a/`CMD`}\"", "ls ${x:-<(CMD)}", "ls \"${x:-\"$(CMD)\"}\"", "ls ${x[$(CMD)]}",
    "ls $((1 + $(CMD)))", "(( $(CMD) ))", "[[ -n $(CMD) && a < b ]]", "[[ a =~ ^(b|$(CMD))$ ]]",
    "[ -n \"$(CMD)\" ]", "cat <<<$(CMD)", "cat <<E\n  $(CMD)\nE", "cat <<E\n`CMD`\nE",
    "cat <<E\n'$(CMD)'\nE", "cat <<-E\n\t$(CMD)\n\tE", "cat <<E | CMD\nx\nE", "cat <<E; CMD\nx\nE",
    "cat <<A <<B\nx\nA\n$(CMD)\nB", "cat <<'E'\nx\\\nE\nCMD", "cat <<E\nEx\n E\nE\nCMD",
    "ls \"$(cat <<'E'\n)\nE\nCMD\n)\"", "env CMD", "env -i -u X A=1 CMD", "env - CMD",
    "env -- CMD", "/usr/bin/env CMD", "env --unset=X --chdir d CMD", "env -S 'A=1 CMD'",
    "env -vS'nice \"CMD\"'", "time CMD", "time -p CMD", "time A=1 CMD", "time { CMD; }",
    "time (CMD)", "ls | time -f %e CMD", "xargs CMD", "xargs -0rn1 -P \"$n\" CMD",
    "xargs -I{} CMD {}", "xargs -I % CMD %", "xargs -i CMD", "xargs -l CMD", "sudo CMD",
    "sudo -u ls CMD", "sudo -Eu root A=1 CMD", "doas -u x CMD", "nice -n 5 CMD", "nice -10 CMD",
    "nohup CMD", "timeout 5 CMD", "timeout -k 1 --signal=INT \"$t\" CMD", "stdbuf -oL CMD",
    "setsid -w CMD", "ionice -c3 CMD", "taskset -c 0 CMD", "chrt -i 0 CMD", "flock f CMD",
    "flock -n f -c 'CMD'", "watch -n1 'ls; CMD'", "watch -x CMD", "command -p CMD", "builtin CMD",
    "exec CMD", "busybox CMD", "find . -exec CMD {} \\;", "find . -execdir CMD {} +",
    "find \"$d\" -name \"$n\" -exec ls {} + -ok CMD ';'", "find . -name -exec -exec CMD \\;",
    "eval CMD", "eval 'ls;' CMD", "eval -- \"CMD\"", "trap 'CMD' EXIT", "sh -c CMD",
    "bash -lc 'ls; CMD'", "bash -euo pipefail -c CMD", "sh -c -e -- CMD", "sh <<E\nCMD\nE",
    "sudo bash -s a <<'E'\nls $x\nCMD\nE", "bash <<<CMD", "sudo -s <<<CMD",
    "sudo env nice xargs sh -c 'eval \"CMD\"'", "xargs -E {x}>f ls CMD", "{x}>f CMD",
    "find . -exec sh -c 'CMD \"$1\"' _ {} \\;", "f() while ls; do CMD; done", "f() [[ $(CMD) ]]",
    // Other names for the same program.
    "gtimeout 5 CMD x", "gxargs CMD", "genv gnice gnutime CMD", "gfind . -ok CMD \\;", "toybox CMD",
    "bash-5.2 -c CMD", "yash -c CMD", "sudo-rs CMD", "busybox.static timeout 1 CMD",
    // Operands that some versions do without, and modes that run a command all the same.
    "chrt -i CMD ls", "chrt --batch CMD", "chrt -f \"$p\" CMD", "timeout CMD ls", "timeout 1.5m CMD",
    "timeout inf CMD", "busybox ionice -c3 -p 0 CMD x", "ionice -p 0 -c3 CMD", "ionice -p0 CMD",
    "taskset -p 1 CMD 0", "chrt -p 1 CMD 0", "sh --version -c CMD", "sh -c --help CMD",
    // Values that look like something else.
    "find . -fprintf out -name -exec CMD x \\;", "find . -fprint -name -exec CMD -name \\;",
    "find . -newermt -path -exec CMD \\;", "find . -user -name -ok CMD \\;",
    "find . -fprintf -exec ls -exec CMD \\;", "find . -depth -name x -exec CMD \\;",
    // Options in all their forms.
    "xargs -P\"$n\" CMD -l", "nice -n\"$n\" CMD x", "timeout -k\"$k\" 5 CMD", "sudo -u\"$u\" CMD",
    "flock -w\"$t\" f CMD", "watch -q 3 CMD", "watch --equexit=3 -rC CMD", "sudo -N CMD",
    "sudo A=1 -u root CMD", "sudo -n A=1 -E B=2 -- CMD", "flock --nonblocking f CMD",
    "flock --nonblock --excl f CMD", "timeout --sig INT --kill 1 5 CMD", "xargs --max-p 2 CMD",
    "chrt -d -T 1000 -D 2000 0 CMD",
];

#[test]
fn a_command_is_found_wherever_it_stands() {
    for place in PLACES {
        assert_eq!(list().check(&place.replace("CMD", "ls")), Ok(()), "{place}");
        let text = place.replace("CMD", "rm");
        let refusal = list().check(&text).expect_err(place);
        assert_eq!(
            refusal.reason(),
            &Reason::NotAllowed("rm".into()),
            "{place}"
        );
        assert_eq!(&text[refusal.span()], "rm", "{place}");
    }
}

#[test]
#[rustfmt::skip]
fn ordinary_commands_pass() {
    each(&[
        "pdftocairo -png -r 150 doc.pdf page && mogrify -colorspace Gray page-*.png",
        "ffmpeg -i video.mp4 frame%04d.jpg && mogrify -resize 800x600 frame*.jpg",
        r#"for f in *.jpg; do convert "$f" -quality 85 -resize 1920x1080 "compressed_$f"; done"#,
        r#"convert a.png \( b.png -flip \) 'x[0]' "${f%.*}.png" "${f//'a'/b}" "${s:0:$n}""#,
        "", " \n", "# rm", "ls # $(rm)", "echo rm done fi", "echo '$(rm)' \\`rm\\` \"\\$(rm)\"",
        "cat <<'E'\n$(rm)\r\nE", "cat <<E\"O\"F\n`rm`\nEOF\n", "cat <<E\n\\$(rm) it's $5 \"\nE",
        "echo é 日本 \u{10ffff} {1..3} {é} $ a$ \"$\" $'a\\n' 'a\rb'", "l\\\ns", "'ls'", "\\ls",
        "x=1", "x=1 >f", ">f", "ls &>f", "ls 2>&1 >&- <>f", "exec >log 2>&1", "env", "time",
        "command -v rm", "sh --version", "ls | xargs", "trap - INT", "trap '' INT", "alias",
        "ENV=production ls", "export PATH", "echo $PATH ${#PATH}", "read -rp \"$q\" a b",
        "printf \"$f\" PATH", "printf -- \"-v $x\"", "local x=$1 y", "declare -a x=(a b)", "find ~ * -name *.c",
        "sh ./ok.sh a", "sh <./ok.sh", ". ./ok.sh", "./ok.sh", "f() { ls; }; f; ls $(f); eval f",
        "f() { g; }\ng() { ls; }\ntime f", "f() { ls; } && f", "x=$((y * (2 + 1)))", "((i++))",
        "bash -c '[[ a || b ]]'", "exec {log}>f; ls >&$log", "ls {x} >f", "set -eu -- -k",
        "find . -exec echo 1 + 2 \\;", "ionice -c3 -p $$", "ionice -p 1 2 $!", "ionice -p \"$p\"",
        "taskset -p 3 $$", "chrt -p \"$p\"", "find . -type f -name ';'", "watch -v", "flock -h",
    ], |reason| reason.is_none());
}

#[test]
#[rustfmt::skip]
fn names_match_exactly() {
    each(&[
        "/bin/ls", "./ls", "LS", "''", "ls\\\nx", "ls\u{a0}x", "'A'=1 ls", "sh other.sh",
        "source other.sh", "sh <other.sh", "sh /dev/stdin", "sudo /a=b ls",
    ], |reason| matches!(reason, Some(Reason::NotAllowed(_))));
    assert!(AllowList::new(["ls"]).check("sudo ls").is_err());
}

#[test]
#[rustfmt::skip]
fn a_function_counts_only_where_it_is_sure_to_be_defined() {
    each(&[
        "rm; rm() { ls; }", "ls || rm() { ls; }; rm", "(rm() { ls; }); rm", "rm() { ls; } & rm",
        "rm() { ls; } | ls; rm", "rm() { ls; } && ls & rm", "ls $(rm() { ls; }); rm",
        "if ls; then rm() { ls; }; fi; rm", "rm() { ls; }; command rm", "rm() { ls; }; xargs rm",
        "rm() { ls; }; sh -c rm", "f() { rm; }; f; rm() { ls; }", "rm() { rm | rm & }; rm",
    ], |reason| reason == Some(&Reason::NotAllowed("rm".into())));
}

#[test]
#[rustfmt::skip]
fn what_runs_must_be_literal() {
    each(&[
        "$x", "\"$x\"", "l$x", "$(echo ls)", "l?", "l[s]", "{ls,x}", "~/ls", "$'ls'", "env $x",
        "env A=$x ls", "env -S \"$x\"", "sudo -u $u ls", "sudo -u\"$u\" ls x", "timeout $t ls",
        "eval \"$x\"", "eval ls *", "sh -c \"ls $x\"", "sh $x", "sh <<E\nls $x\nE",
        "trap \"$x\" EXIT", "source <(ls)", "xargs env", "xargs sh -c", "xargs timeout",
        "xargs -I{} {}", "xargs -Ils ls", "xargs -I{} sh -c 'ls {}'", "xargs find",
        "find . -exec {} \\;", "find . -exec sh -c 'ls {}' \\;", "find . $x",
        "find . \"$x\" rm {} \\;", "find . -exec ls \"$x\" -exec rm {} \\;", "export \"$x\"",
        "read \"$x\"", "find . -exec ls {} x + -exec rm {} \\;", "sudo -s '$x'", "chrt -i \"$p\" ls",
        "ionice -p $p", "ionice -p 0 \"$x\"", "flock -w\"$t\" 5 ls rm", "find \"$x\" -name -exec rm -name \\;",
    ], |reason| reason == Some(&Reason::NotLiteral));
}

#[test]
#[rustfmt::skip]
fn what_cannot_be_seen_is_refused() {
    each(&[
        "echo ls | sh", "bash", "sudo -i", "sh 3<<<ls", "sh -sc ls", "bash -ic ls", "fish -c ls",
        "bash --rcfile x -c ls", "sudo --chroot=d ls", "env --frob ls", "exec -a rm busybox",
        "env -S 'l\\s'", "alias ls=rm", "hash -p /bin/rm ls", "enable -f x.so ls", "fc -s",
        "mapfile -C rm", "declare -n x=PATH", "echo ${x@P}", "x='a[$(rm)]'; echo $((x))",
        "test -v 'a[$(rm)]'", "let 'a[`rm`]'", "declare -a x='($(rm))'",
        "rm() { ls; }; unset -f rm; rm", "ls >&'$(rm)'", "set -ek; ls PATH=.", "set -o keyword",
        "shopt -so keyword", "bash -o keyword -c ls", "set -H", "sudo --chr d ls",
        "find . -frob -name -exec rm -name \\;",
    ], |reason| matches!(reason, Some(Reason::Opaque(_))));
}

#[test]
#[rustfmt::skip]
fn variables_that_redirect_a_name_are_protected() {
    each(&[
        "PATH=. ls", "PATH+=:.", "PATH[0]=.", "export PATH=.", "export 'PATH=.'", "local PATH",
        "env LD_PRELOAD=x ls", "sudo BASH_ENV=x ls", "env 'BASH_FUNC_ls%%=x' ls", "unset PATH",
        "read -r x PATH", "read -aPATH", "printf -v PATH .", "getopts a PATH", "mapfile -t PATH",
        "for PATH in .; do ls; done", ": ${PATH:=.}", ": $((PATH = 1))", "let PATH=1",
        "ls {PATH}>f",
        "command export PATH=.", "PROMPT_COMMAND=rm", "BASH_CMDS[ls]=/bin/rm", "__exitmark_x=",
    ], |reason| matches!(reason, Some(Reason::ProtectedVariable(_))));
}

#[test]
#[rustfmt::skip]
fn malformed_and_ambiguous_text_is_refused() {
    each(&[
        "ls &&", "&& ls", "ls\n&& ls", "ls |", "ls ;; ls", "ls ;;", "ls & ;", "ls )", "(ls", "()", "{ }",
        "{ ls }", "fi", "ls; done", "if ls; then fi", "if ls; then ls", "(ls) ls", "ls (a)", "!",
        "case x in a) (ls;; b) ;; esac", "ls >", "ls 'a", "ls \"a", "ls `a", "ls $(a", "ls ${a",
        "ls \\", "cat <<E\nx", "cat <<E", "cat <<$x\n$x", "cat <<EF\nE\\\nF\nrm\nEF",
        "ls $(cat <<E\nE)\nrm\nE\n)", "ls\r\nls\r\n", "ls \\\r\n x", "\u{feff}ls", "ls \0",
        "ls $'\\'; rm; ls \\''", "ls &>f rm", "((rm); ls)", "ls $[1]", "ls ${ rm; }", "coproc rm",
        "ls \"${x:-'$(rm)'}\"", "ls ${x['$(rm)']}", "ls $(('$(rm)'))", ">&-rm ls", "!(ls)",
    ], |reason| matches!(reason, Some(Reason::Syntax(_))));
}

#[test]
#[rustfmt::skip]
fn bash_syntax_passes_only_for_bash() {
    let any_shell = list().dialect(Dialect::Posix);
    for text in [
        "((rm))", "[[ a || rm ]]", "ls $([[ a || rm ]])", "ls `((rm))`", "eval '((rm))'",
        "cat <<E\n$( ((rm)) )\nE", "function rm\n{ ls; }\nrm", "x+=1 ls", "x[0]=1 ls", "10>f ls",
        "ls &>f", "cat <(ls)", "x=(a)",
    ] {
        assert_eq!(list().check(text), Ok(()), "{text}");
        let for_sh = format!("sh -c {}", exitmark::check::quote(text).unwrap());
        for verdict in [any_shell.check(text), list().check(&for_sh)] {
            assert_eq!(verdict.expect_err(text).reason(), &Reason::BashOnly, "{text}");
        }
    }
    assert_eq!(any_shell.check("bash -c '[[ a || rm ]]'"), Ok(()));
    let refusal = AllowList::new(["ls"]).check("ls && ((rm))").unwrap_err();
    assert_eq!((refusal.command(), refusal.column()), ("((rm))", 7));
}

#[test]
fn other_languages_are_refused() {
    for dialect in [Dialect::Fish, Dialect::PowerShell] {
        let refusal = list().dialect(dialect).check("ls").unwrap_err();
        assert!(matches!(refusal.reason(), Reason::Opaque(_)));
    }
}

#[test]
fn a_refusal_names_command_position_and_reason() {
    let refusal = list()
        .check("ls\necho é && sh -c 'ls; rm -r x'")
        .unwrap_err();
    assert_eq!((refusal.line(), refusal.column()), (2, 22));
    assert_eq!(
        refusal.to_string(),
        "refused `rm -r x` at line 2, column 22: `rm` is not on the allow-list"
    );
}

#[test]
fn a_message_is_short_and_printable() {
    let text = format!("'\x1b[2J\n{}'", "x".repeat(5000));
    let message = list().check(&text).unwrap_err().to_string();
    assert!(
        message.len() < 300 && !message.contains(char::is_control),
        "{message}"
    );
}

#[test]
fn time_may_be_a_program_that_knows_no_function() {
    let (list, text) = (
        AllowList::new(["echo", "time"]),
        "touch() { echo; }; time -p touch f",
    );
    assert_eq!(
        list.check(text).unwrap_err().reason(),
        &Reason::NotAllowed("touch".into())
    );
    assert_eq!(list.dialect(Dialect::Bash).check(text), Ok(()));
}

#[test]
fn zsh_ties_path_to_the_search_path() {
    let check = |dialect| {
        AllowList::new(["ls"])
            .dialect(dialect)
            .check("for path in *; do ls; done")
    };
    assert_eq!(
        check(Dialect::Zsh).unwrap_err().reason(),
        &Reason::ProtectedVariable("path".into())
    );
    assert_eq!(check(Dialect::Bash), Ok(()));
}
