//! What the agent knows about one command or job: its text so far, its state, and its question.

use std::time::{Duration, Instant};

use super::answer::{Report, State};
use super::transcript::Transcript;
use super::{nested, without_waiting};
use crate::asynchronous::Running;
use crate::session::Failure;
use crate::{Event, Prompt};

/// How many characters of a command's text a list shows.
const SHOWN: usize = 200;
const MAX_PROBE_OUTPUT: usize = 64 * 1024;

/// The kernel sees a busy program that listens for keys just as it sees one that waits for them. The
/// difference is that the busy one goes on printing. These are the silences that count as waiting:
/// after a question, on a full screen, after other text, and once the program has gone on by itself.
const AFTER_QUESTION: Duration = Duration::from_millis(150);
const ON_FULL_SCREEN: Duration = Duration::from_millis(300);
const AFTER_OTHER_TEXT: Duration = Duration::from_millis(1200);
const AFTER_FALSE_ALARM: Duration = Duration::from_secs(5);
/// A full-screen program that is not seen to read is taken to wait after this much silence.
const STILL_SCREEN: Duration = Duration::from_secs(1);

pub(super) struct Record {
    pub(super) id: u64,
    pub(super) shell: String,
    /// The commands that gave the nested shells that it runs in.
    pub(super) inside: Vec<String>,
    pub(super) is_job: bool,
    /// The start of its text.
    pub(super) text: String,
    /// Its text is known to give a shell, as `ssh host` does.
    gives_shell: bool,
    /// Some part of its text might give one.
    may_give_shell: bool,
    /// What to call its shell, if it gives one.
    pub(super) label: String,
    has_line_editor: bool,
    /// What it has printed while it is probed. If it is a shell, that is only the probe's echo.
    probe_output: Vec<u8>,
    pub(super) stage: Stage,
    /// Present until it is over.
    pub(super) handle: Option<Running>,
    pub(super) transcript: Transcript,
    /// What the next answer about it should say.
    pub(super) notes: Vec<String>,
    /// When it last printed or was typed into.
    pub(super) last_activity: Instant,
    /// An answer has given its present state. That is tracked only for its end and for a question.
    pub(super) is_reported: bool,
    /// How many calls are waiting for it.
    pub(super) waiting_calls: i32,
    question: Option<Prompt>,
    has_started: bool,
    /// It seemed to wait for input, and then went on without any.
    had_false_alarm: bool,
}

#[derive(PartialEq)]
pub(super) enum Stage {
    Running,
    /// It shows a shell's prompt, and the session is probing that shell.
    Entering,
    /// The probe found no shell.
    NoShell,
    Entered,
    Over(State),
}

impl Record {
    pub(super) fn new(id: u64, text: &str, handle: Running, transcript: Transcript) -> Self {
        Self {
            id,
            shell: String::new(),
            inside: Vec::new(),
            is_job: false,
            text: text.chars().take(SHOWN).collect(),
            gives_shell: nested::gives_shell(text),
            may_give_shell: nested::may_give_shell(text),
            label: nested::label(text),
            has_line_editor: false,
            probe_output: Vec::new(),
            stage: Stage::Running,
            handle: Some(handle),
            transcript,
            notes: Vec::new(),
            last_activity: Instant::now(),
            is_reported: false,
            waiting_calls: 0,
            question: None,
            has_started: false,
            had_false_alarm: false,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Over(_))
    }

    /// Whether it keeps its shell from running another command.
    pub(super) fn holds_shell(&self) -> bool {
        !self.is_job && !self.is_over() && self.stage != Stage::Entered
    }

    pub(super) fn state(&self, now: Instant) -> State {
        match &self.stage {
            Stage::Over(end) => end.clone(),
            Stage::Entered => State::Entered,
            _ if self.waits_from().is_none_or(|at| now < at) => State::Running,
            _ => {
                let question = self.question.as_ref();
                let line = question.filter(|_| !self.transcript.is_full_screen());
                let is_plain = !self.had_false_alarm || question.is_some_and(is_question);
                State::WaitingForInput {
                    prompt: line.map(Prompt::text).unwrap_or_default().to_owned(),
                    secret: question.is_some_and(Prompt::is_secret),
                    certain: is_plain && question.is_some_and(Prompt::is_certain),
                }
            }
        }
    }

    /// From when it counts as waiting for input, if it stays silent until then.
    pub(super) fn waits_from(&self) -> Option<Instant> {
        let silence = match (&self.question, self.transcript.is_full_screen()) {
            (None, true) => STILL_SCREEN,
            (Some(_), true) => ON_FULL_SCREEN,
            (Some(prompt), _) if is_question(prompt) => AFTER_QUESTION,
            // Mere silence on another machine is no evidence.
            (Some(prompt), _) if !prompt.is_certain() && prompt.text().is_empty() => return None,
            (Some(_), _) if self.had_false_alarm => AFTER_FALSE_ALARM,
            (Some(_), _) => AFTER_OTHER_TEXT,
            (None, false) => return None,
        };
        Some(self.last_activity + silence)
    }

    pub(super) fn question(&self) -> Option<&Prompt> {
        self.question.as_ref()
    }

    /// With `with_text`, it quotes the command, for a reader who may have forgotten its number.
    pub(super) fn report(&self, with_text: bool) -> Report {
        let mut report = Report::new(Some(self.id), self.state(Instant::now()));
        report.background = self.is_job;
        report.shell = Some(self.shell.clone()).filter(|name| name != super::MAIN_SHELL);
        report.inside.clone_from(&self.inside);
        report.command = with_text.then(|| self.text.clone());
        report.summarised()
    }

    pub(super) fn on_keys(&mut self) {
        self.on_activity();
        self.had_false_alarm = false;
    }

    fn on_activity(&mut self) {
        self.had_false_alarm |= self.question.take().is_some();
        (self.last_activity, self.is_reported) = (Instant::now(), false);
    }

    pub(super) fn on_event(&mut self, event: &Event) {
        match event {
            Event::Started { .. } => self.has_started = true,
            Event::Output { bytes, .. } => {
                self.on_activity();
                self.has_line_editor =
                    nested::line_editor_change(bytes).unwrap_or(self.has_line_editor);
                if self.stage == Stage::Entering && self.probe_output.len() < MAX_PROBE_OUTPUT {
                    self.probe_output.extend_from_slice(bytes);
                } else {
                    self.keep_probe_output();
                    self.transcript.push(bytes);
                }
            }
            Event::Resumed { .. } => self.on_activity(),
            Event::AwaitingInput { prompt, .. } => self.on_question(prompt),
            Event::Finished {
                status,
                duration,
                interruption,
                input_unread,
                ended_shell,
                ..
            } => {
                if nested::is_exit(&self.text)
                    && self.inside.is_empty()
                    && !self.is_job
                    && !ended_shell
                {
                    let note =
                        "The shell stays, with its state. For a fresh one, name another `shell`.";
                    self.notes.push(note.into());
                }
                if *input_unread {
                    let note = "It did not read all that was typed. The rest was dropped.";
                    self.notes.push(note.into());
                }
                if interruption.is_some_and(|it| it.rest_may_have_run) {
                    let note = "The commands after the one that was stopped may have run.";
                    self.notes.push(note.into());
                }
                self.end(match status.code() {
                    Some(exit_code) => State::Finished {
                        exit_code,
                        duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
                        interrupted: interruption.is_some(),
                    },
                    None => State::StatusUnknown {
                        cause: "the shell told none, as after `exec`".into(),
                    },
                });
            }
            Event::Failed { failure, .. } => self.fail(failure),
            _ => {}
        }
    }

    fn on_question(&mut self, prompt: &Prompt) {
        self.question = Some(prompt.clone());
        let is_edited = self.has_line_editor && !is_plain_question(prompt);
        if nested::is_shell_prompt(prompt.text(), self.gives_shell) || self.gives_shell && is_edited
        {
            self.enter();
        }
    }

    /// The model has run another command in its shell, so it may take this one's prompt for a shell's.
    pub(super) fn on_next_command(&mut self) {
        if self.shows_shell_prompt() {
            self.enter();
        }
    }

    fn shows_shell_prompt(&self) -> bool {
        (self.question.as_ref()).is_some_and(|it| nested::ends_as_shell_prompt(it.text()))
    }

    /// Whether a shell might read the keys that are typed into it.
    pub(super) fn may_be_shell(&self) -> bool {
        self.may_give_shell || self.stage != Stage::Running || self.shows_shell_prompt()
    }

    fn enter(&mut self) {
        let is_possible =
            self.stage == Stage::Running && !self.is_job && !self.transcript.is_full_screen();
        if let Some(handle) = self.handle.as_ref().filter(|_| is_possible) {
            // This starts the handshake, whose result comes as an event.
            without_waiting(handle.enter());
            (self.stage, self.question) = (Stage::Entering, None);
        }
    }

    /// The session holds its probe back at what looks like a question.
    pub(super) fn is_being_probed(&self) -> bool {
        self.stage == Stage::Entering && self.question.is_none()
    }

    /// Takes the result of the probe.
    pub(super) fn on_probed(&mut self, is_shell: bool) {
        self.stage = if is_shell {
            Stage::Entered
        } else {
            Stage::NoShell
        };
        match is_shell {
            true => self.probe_output = Vec::new(),
            false => self.keep_probe_output(),
        }
    }

    fn keep_probe_output(&mut self) {
        if !self.probe_output.is_empty() {
            self.transcript
                .push(&std::mem::take(&mut self.probe_output));
        }
    }

    pub(super) fn fail(&mut self, failure: &Failure) {
        let cause = failure.to_string();
        self.end(match self.has_started || failure.may_have_run() {
            true => State::StatusUnknown { cause },
            false => State::NotRun { cause },
        });
    }

    fn end(&mut self, state: State) {
        self.keep_probe_output();
        self.transcript.finish();
        (self.stage, self.handle, self.is_reported) = (Stage::Over(state), None, false);
    }
}

/// Whether a prompt reads as a question or as an interpreter's prompt, and not as a progress report.
fn is_question(prompt: &Prompt) -> bool {
    let text = prompt.text().trim_end().to_lowercase();
    let endings = [":", "：", "?", "？", ">", "$", "#", "/n]", "/n)"];
    prompt.is_secret() || text.contains("? ") || endings.iter().any(|end| text.ends_with(end))
}

/// Whether a prompt asks for an answer, as no shell's prompt does.
fn is_plain_question(prompt: &Prompt) -> bool {
    let text = prompt.text().trim_end().to_lowercase();
    prompt.is_secret()
        || ["?", "？", "/n]", "/n)", ">>>", "=#", "=>"]
            .iter()
            .any(|end| text.ends_with(end))
}
