//! Nothing of ours is typed for an answer, and no secret for a command.

use exitmark::session::Refusal;
use exitmark::{Error, Program, Secret, Shell, Transport};

use crate::interactive::prompt_of;
use crate::shells::{options, program, pty, say};
use crate::sshd::Sshd;

/// Each is asked by `read` with these flags, and is a secret or not.
const QUESTIONS: [(&str, &str, bool); 7] = [
    ("Passwort: ", "-s", true),
    ("OTP: ", "", true),
    ("PIN:", "-s", true),
    ("請輸入密碼", "-s", true),
    ("Update? [Y/n] ", "", false),
    ("Name: ", "-e", false),
    ("Press Enter to go on...", "", false),
];

/// A script that goes on only if its first line of input is the answer.
fn login(question: &str, flags: &str) -> String {
    format!("sleep 0.2; read -r {flags} -p \"{question}\" a; [ \"$a\" = sesame ] && exec sh")
}

#[track_caller]
fn assert_asks<T: std::fmt::Debug>(result: exitmark::Result<T>, question: &str, is_secret: bool) {
    let Err(Error::Question(prompt)) = result else {
        panic!("{question}: {result:?}")
    };
    assert_eq!((prompt.text(), prompt.is_secret()), (question, is_secret));
}

#[test]
fn a_question_before_the_shell_gets_its_answer_and_nothing_else() {
    for (question, flags, is_secret) in QUESTIONS {
        for watched in [false, true] {
            let bash = Program::new("bash")
                .args(["-c", &login(question, flags)])
                .env("LANG", "C.UTF-8");
            let shell = Shell::open(Transport::pty(bash), options().watched(watched)).unwrap();
            assert_asks(shell.ready(), question, is_secret);
            shell.send_secret("sesame").unwrap();
            assert_eq!(say(&shell, "echo in"), "in\n");
        }
    }
}

#[test]
fn so_does_one_before_a_nested_shell() {
    let outer = pty("bash");
    for (question, flags, is_secret) in QUESTIONS {
        let running = outer
            .start(format!("bash -c '{}'", login(question, flags)))
            .unwrap();
        assert_asks(running.enter(), question, is_secret);
        running.send("sesame\r").unwrap();
        assert_eq!(say(&running.enter().unwrap(), "echo in"), "in\n");
    }
}

#[test]
#[ignore = "needs sshd"]
fn so_does_one_on_another_machine() {
    let sshd = Sshd::start("");
    for (question, flags, is_secret) in [QUESTIONS[0], QUESTIONS[1], QUESTIONS[4]] {
        let ssh =
            Program::from(sshd.ssh("-t")).arg(format!("bash -c '{}'", login(question, flags)));
        let shell = Shell::open(Transport::pty(ssh), options()).unwrap();
        assert_asks(shell.ready(), question, is_secret);
        shell.send("sesame\r").unwrap();
        assert_eq!(say(&shell, "echo in"), "in\n");
    }
}

fn an_odd_prompt_is_no_question(name: &str) {
    for prompt in ["me@host: ", "λ ", "➜  src git:(main) ", "x", ""] {
        let shell =
            Shell::open(Transport::pty(program(name).env("PS1", prompt)), options()).unwrap();
        shell
            .ready()
            .unwrap_or_else(|error| panic!("{prompt}: {error}"));
    }
}
each_shell!(an_odd_prompt_is_no_question: bash sh zsh);

#[test]
fn a_secret_that_comes_late_is_refused() {
    let shell = pty("bash");
    say(&shell, "read -t 0.1 v; true");
    assert!(matches!(
        shell.send_secret("v=leaked"),
        Err(Error::Refused(Refusal::NothingAsks))
    ));
    // The shell may be busy with this line, but it is the shell that reads next.
    shell.send("true\r").unwrap();
    let _ = shell.send_secret("v=leaked");
    assert_eq!(say(&shell, "echo \"<$v>\""), "<>\n");
}

#[test]
fn a_brief_secret_is_hidden_until_its_command_or_login_ends() {
    let shell = pty("bash");
    let mut running = shell.start("read v; echo $v; cd /$v").unwrap();
    prompt_of(&mut running);
    running.send_secret(Secret::brief("usr")).unwrap();
    let outcome = running.wait().unwrap();
    assert_eq!(
        (outcome.text().as_str(), outcome.cwd()),
        ("[secret]\n[secret]\n", Some("/usr".as_ref()))
    );
    assert_eq!(say(&shell, "pwd"), "/usr\n");

    let login = shell.start("read -p 'Password: ' v; cd /$v; sh").unwrap();
    assert_asks(login.enter(), "Password: ", true);
    login.send_secret(Secret::brief("etc")).unwrap();
    let inner = login.enter().unwrap();
    assert_eq!(say(&inner, "pwd"), "/etc\n");
    assert!(
        inner
            .leave()
            .unwrap()
            .text()
            .starts_with("Password: [secret]\n")
    );
}

#[test]
fn a_long_question_is_cut_between_characters() {
    let shell = crate::shells::pty("bash");
    let mut running = shell
        .start(format!("read -p '{} ? '", "я".repeat(400)))
        .unwrap();
    let prompt = crate::interactive::prompt_of(&mut running);
    assert!(prompt.text().starts_with('я') && prompt.text().ends_with("я ? "));
}
