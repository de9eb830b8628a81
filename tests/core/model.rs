//! A model of bash on a terminal, with its programs and the link to it. It knows what really happened.

use std::collections::{HashMap, VecDeque};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use exitmark::Signal;
use exitmark::session::{Action, Foreground};
use regex::Regex;

use crate::simulation::{PID, marker};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Program {
    /// Ends after so many milliseconds, with this code.
    Works(u64, i32),
    /// Prints this, and reads a line. With `true` it is the shell's own `read`.
    Asks(&'static str, bool),
    /// Never ends, and ignores this many of SIGINT, SIGTERM or SIGQUIT, and Ctrl-Z.
    Ignores(u8),
    /// Gives a shell, after asking for a password if `true`.
    LogsIn(bool),
    Exits(i32),
    ReplacesShell,
}

#[derive(Default)]
struct Shell {
    pid: u32,
    image: u64,
    probed: u64,
    /// The number of the set-up, once that has been loaded.
    loaded: Option<u64>,
    /// The last command, and its status once that is known.
    last: (u64, Option<i32>),
    /// What runs, and when it ends by itself. A shell within this one is `LogsIn(false)`.
    job: Option<(Program, Option<Instant>)>,
    /// While it reads data: the number of the receipt, and whether the last line has come.
    taking: Option<(u64, bool)>,
    /// Whether it holds the whole of a command that came as data.
    has_taken: bool,
    /// It drops the lines that it reads, once its command has ended.
    drops_keys: bool,
}

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) is_local: bool,
    pub(crate) is_watched: bool,
    /// What each command's number stands for.
    pub(crate) programs: HashMap<u64, Program>,
    /// Each command that has begun, with its status if it has one.
    pub(crate) ran: HashMap<u64, Option<i32>>,
    /// The lines that programs have read, and those that a shell ran for no command.
    pub(crate) answers: Vec<String>,
    pub(crate) strays: Vec<String>,
    pub(crate) exit: Option<i32>,
    pub(crate) stalled_until: Option<Instant>,
    shells: Vec<Shell>,
    to_terminal: VecDeque<(Instant, u8)>,
    unread: String,
    printed: VecDeque<(Instant, String)>,
    now: Option<Instant>,
}

impl Model {
    pub(crate) fn start(now: Instant, is_local: bool, is_watched: bool) -> Self {
        let mut model = Self {
            is_local,
            is_watched,
            now: Some(now),
            ..Self::default()
        };
        model.start_shell();
        model
    }

    fn arrival(&self) -> Instant {
        self.now.unwrap() + Duration::from_millis(if self.is_local { 0 } else { 15 })
    }

    pub(crate) fn next_change(&self) -> Option<Instant> {
        let link = [
            self.to_terminal.front().map(|it| it.0),
            self.printed.front().map(|it| it.0),
        ];
        let link = link
            .into_iter()
            .flatten()
            .map(|at| at.max(self.stalled_until.unwrap_or(at)));
        link.chain(self.shells.last().and_then(|shell| shell.job?.1))
            .min()
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        let at = self.arrival();
        self.to_terminal
            .extend(bytes.iter().map(|&byte| (at, byte)));
    }

    /// Lets time pass, and gives the output that has arrived.
    pub(crate) fn advance(&mut self, now: Instant) -> String {
        self.now = Some(now);
        if let Some((Program::Works(_, code), Some(at))) = self.shells.last().and_then(|it| it.job)
            && at <= now
        {
            self.end_job(code);
        }
        self.read();
        let mut output = String::new();
        if self.stalled_until.is_none_or(|until| until <= now) {
            while self.to_terminal.front().is_some_and(|it| it.0 <= now) {
                let (_, byte) = self.to_terminal.pop_front().unwrap();
                self.on_key(byte);
            }
            while self.printed.front().is_some_and(|it| it.0 <= now) {
                output += &self.printed.pop_front().unwrap().1;
            }
        }
        output
    }

    pub(crate) fn has_said_all(&self) -> bool {
        self.printed.is_empty()
    }

    pub(crate) fn act(&mut self, action: &Action) -> Option<Foreground> {
        let depth_of = |pid: u32| self.shells.iter().position(|shell| shell.pid == pid);
        match *action {
            Action::Inspect { shell, .. } => {
                let (own, front) = (&self.shells[depth_of(shell)?], self.shells.last()?);
                let job = front.job.map(|job| job.0);
                let mut seen = Foreground::default();
                seen.is_shell =
                    own.pid == front.pid && matches!(job, None | Some(Program::Asks(_, true)));
                seen.reading = Some(matches!(
                    job,
                    None | Some(Program::Asks(..) | Program::LogsIn(_))
                ));
                (seen.image, seen.program) = (Some(own.image), Some("bash".into()));
                return Some(seen);
            }
            Action::DiscardInput { .. } => self.unread.clear(),
            Action::InterruptShell { shell, .. } if depth_of(shell)? + 1 == self.shells.len() => {
                if let None | Some((Program::Asks(_, true), _)) = self.shells.last()?.job {
                    self.on_signal(0, 130);
                }
            }
            Action::SignalJob { shell, signal, .. } => {
                let depth = depth_of(shell)?;
                if signal == Signal::KILL && depth + 1 < self.shells.len() {
                    self.shells.truncate(depth + 1);
                }
                if depth + 1 == self.shells.len() && self.shells[depth].job.is_some() {
                    self.on_signal(
                        if signal == Signal::KILL { 9 } else { 1 },
                        128 + signal.number(),
                    );
                }
            }
            _ => {}
        }
        None
    }

    fn print(&mut self, text: &str) {
        self.printed.push_back((self.arrival(), text.to_owned()));
    }

    fn on_key(&mut self, key: u8) {
        match key {
            // The reader of data has turned these keys off.
            0x03 | 0x1a | 0x1c if self.shells.last().is_some_and(|it| it.taking.is_some()) => {
                self.unread.push(key.into());
            }
            0x03 | 0x1a | 0x1c => {
                if self.is_watched || !self.is_local {
                    self.unread.clear();
                    // What is still on its way at the far end goes too.
                    let latest = self.arrival();
                    self.printed.retain(|it| it.0 < latest || self.is_local);
                }
                self.print(&format!("^{}", char::from(key ^ 0x40)));
                match key {
                    0x03 => self.on_signal(0, 130),
                    0x1c => self.on_signal(1, 131),
                    _ => self.on_signal(2, 148),
                }
            }
            0x15 => self
                .unread
                .truncate(self.unread.rfind('\n').map_or(0, |at| at + 1)),
            0x05 => {}
            b'\r' | b'\n' => {
                self.unread.push('\n');
                self.print("\n");
                self.read();
            }
            _ => self.unread.push(key.into()),
        }
    }

    fn on_signal(&mut self, strength: u8, code: i32) {
        match self.shells.last().map(|shell| shell.job) {
            Some(Some((Program::Ignores(most), _))) if strength < most => {}
            Some(Some(_)) => {
                self.print("\n");
                self.end_job(code);
            }
            Some(None) if strength == 0 => {
                self.print("\n");
                self.prompt();
            }
            _ => {}
        }
    }

    fn read(&mut self) {
        while let (Some(end), Some(shell)) = (self.unread.find('\n'), self.shells.last()) {
            let job = shell.job.map(|job| job.0);
            if !matches!(job, None | Some(Program::Asks(..) | Program::LogsIn(_))) {
                return;
            }
            let line: String = self.unread.drain(..=end).collect();
            match job {
                None if shell.taking.is_some() => self.take(&line),
                None => self.run(line),
                Some(Program::LogsIn(_)) => {
                    self.answers.push(line);
                    self.start_shell();
                }
                Some(_) => {
                    self.answers.push(line);
                    self.end_job(0);
                }
            }
        }
    }

    fn take(&mut self, line: &str) {
        let shell = self.shells.last_mut().unwrap();
        let (receipt, is_whole) = shell.taking.take().unwrap();
        if line.contains('#') {
            shell.taking = Some((receipt, line.starts_with(r"#\c")));
            return;
        }
        shell.has_taken = is_whole;
        self.print(&marker(&format!("{receipt};S;{};", u8::from(!is_whole))));
        self.prompt();
    }

    /// What the shell does with a line at its prompt.
    fn run(&mut self, line: String) {
        static PROBE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\;(\d+)\\;H").unwrap());
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"__exitmark_(go|run|sync_) (\d+) (\d+)").unwrap());
        static TAKE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"__exitmark_take (\d+) (\d+)").unwrap());
        assert!(!line.starts_with('#'), "data has reached the prompt");
        let shell = self.shells.last_mut().unwrap();
        if shell.drops_keys {
            shell.drops_keys = !line.contains("__exitmark_keep_keys");
            assert!(!CALL.is_match(&line), "the shell has dropped {line}");
            return;
        }
        let call = CALL
            .captures(&line)
            .filter(|call| call[2].parse().ok() == shell.loaded);
        if let Some(probe) = PROBE.captures(&line) {
            shell.probed = probe[1].parse().unwrap();
            let (last, code) = (shell.last.0, shell.last.1.unwrap_or(0));
            let hello = format!("{};H;{code};bash,tty,{},{last}", shell.probed, shell.pid);
            self.print(&marker(&hello));
        } else if line.contains("head -n") {
            let go = format!("{};S;?;", shell.probed);
            return self.print(&marker(&go));
        } else if let Some(take) = TAKE.captures(&line).filter(|_| shell.loaded.is_some()) {
            shell.taking = Some((take[2].parse().unwrap(), false));
            return self.print(&marker(&format!("{};S;?;", &take[1])));
        } else if line.contains(r#"eval "$__exitmark_setup""#) {
            (shell.loaded, shell.last) = (Some(shell.probed), (shell.probed, Some(0)));
            // Every other shell lacks the means to take data.
            let takes = if shell.pid.is_multiple_of(2) {
                "0"
            } else {
                "?"
            };
            let ready = format!("{};R;{takes};/", shell.probed);
            self.print(&marker(&ready));
        } else if let Some(call) = call {
            let number = call[3].parse().unwrap();
            if &call[1] != "sync_" {
                let is_whole = std::mem::take(&mut shell.has_taken);
                assert!(is_whole || !line.contains(" taken "), "{number} was cut");
                shell.last = (number, None);
                shell.drops_keys = line.contains("__exitmark_expect_keys");
                assert_eq!(self.ran.insert(number, None), None, "{number} ran twice");
                self.print(&(marker(&format!("{number};B")) + "\n"));
                // The session's own commands are those that leave a shell.
                return self.start_job(*self.programs.get(&number).unwrap_or(&Program::Exits(0)));
            }
            self.print(&marker(&format!("{number};S;?;")));
        } else if line == "cat\n" {
            return self.start_job(Program::Asks("", false));
        } else if !line.contains("__exitmark") {
            self.strays.push(line);
        }
        self.prompt();
    }

    fn start_shell(&mut self) {
        let pid = PID + self.shells.len() as u32;
        self.shells.push(Shell {
            pid,
            ..Shell::default()
        });
        self.prompt();
    }

    fn start_job(&mut self, program: Program) {
        let (now, shell) = (self.now.unwrap(), self.shells.last_mut().unwrap());
        shell.job = Some((program, None));
        match program {
            Program::Works(0, code) => self.end_job(code),
            Program::Works(millis, _) => {
                shell.job = Some((program, Some(now + Duration::from_millis(millis))))
            }
            Program::Asks(question, _) => self.print(question),
            Program::Ignores(_) => {}
            Program::LogsIn(true) => self.print("Passwort: "),
            Program::LogsIn(false) => self.start_shell(),
            Program::Exits(code) => {
                let number = shell.last.0;
                self.ran.insert(number, Some(code));
                self.print(&marker(&format!("{number};X;{code};sure")));
                self.shells.pop();
                match self.shells.is_empty() {
                    true => self.exit = Some(code),
                    false => self.end_job(code),
                }
            }
            Program::ReplacesShell => {
                *shell = Shell {
                    pid: shell.pid,
                    image: shell.image + 1,
                    ..Shell::default()
                };
                self.prompt();
            }
        }
    }

    fn end_job(&mut self, code: i32) {
        let shell = self.shells.last_mut().unwrap();
        shell.job = None;
        if let (number, status @ None) = &mut shell.last
            && shell.loaded.is_some()
        {
            *status = Some(code);
            self.ran.insert(*number, Some(code));
            let end = format!("{number};E;{code};/");
            self.print(&marker(&end));
        }
        self.prompt();
    }

    fn prompt(&mut self) {
        let announces = self.is_watched || !self.is_local || self.shells.len() > 1;
        let shell = self.shells.last().unwrap();
        let is_shown = self.is_watched || shell.loaded.is_none();
        if let (Some(_), (number, Some(code)), true) = (shell.loaded, shell.last, announces) {
            self.print(&marker(&format!("{number};P;{code};/")));
        }
        if is_shown {
            self.print("$ ");
        }
    }
}
