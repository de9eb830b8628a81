//! Finds a shell at the other end of the link, and loads the wrapper into it.
//!
//! The handshake listens until the output looks like a prompt. It then types a probe, which every shell
//! that we speak answers with a marker, and repeats that until one does. If the program asks a question
//! instead, such as for a password, the handshake reports it and types nothing. Once a shell has
//! answered, it is sent the set-up, which defines the wrapper's functions.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::event_queue::{EventQueue, Label};
use super::heuristics::{self, Reader, Shape};
use super::shell::Shell;
use super::{CTRL_C, Foreground, Options, Prompt, Stream, after, millis, monitor, unfit};
use crate::Status;
use crate::marker::{Format, Marker};
use crate::output::tail::{Tail, readable};
use crate::wrap::Dialect;
use crate::wrap::probe::{self, Hello};

const FIRST_RETRY: Duration = millis(250);
const LAST_RETRY: Duration = millis(2000);
/// If a person watches, the probe waits this long after a prompt, so that the prompt is drawn whole.
const PROMPT_PAUSE: Duration = millis(20);
/// How long a question's text may lag behind the kernel's word that its program reads.
const QUESTION_LAG: Duration = millis(40);
/// Any other output is judged after this pause.
const PAUSE: Duration = millis(100);
/// The longest wait for a prompt before probing without one.
const PATIENCE: Duration = millis(2000);
/// How long a ready marker on stderr may lag behind that on stdout.
const STDERR_LAG: Duration = millis(1000);
/// After this long without a shell, a person's keys are passed on, since the program may be waiting for
/// them.
const STALLED: Duration = millis(5000);
const MAX_HELD: usize = 64 * 1024;
/// This is enough for all that `ssh` says about an unknown host.
const MAX_CONTEXT: usize = 2048;

pub(super) struct Handshake {
    /// The number that the probes and the set-up carry.
    number: u64,
    stage: Stage,
    timeout: Duration,
    is_watched: bool,
    is_checked: bool,
    prompt: Option<String>,
    /// When the handshake began, or when the program was last given keys.
    since: Instant,
    deadline: Instant,
    /// Output that has no label yet, since banners and the probes' echo arrive mixed.
    held: Vec<u8>,
    /// What has been printed since the last probe or key.
    printed: Tail,
    /// A longer piece of the same output, which is shown with a question.
    context: Vec<u8>,
    /// The line at which the last probe was typed, and how long that probe is given to be answered.
    probed: (String, Duration),
    /// The terminal is being inspected, and the adapter has not answered yet.
    is_inspecting: bool,
    /// The terminal shows its alternate screen. `has_echoed` says that a probe has been drawn there.
    is_full_screen: bool,
    has_echoed: bool,
    /// A console may have shown its prompt before we connected, so a bare Enter may be pressed once.
    may_press_enter: bool,
    /// The last probe went to a line editor that takes bracketed pastes.
    takes_pastes: bool,
    /// Whether a shell of an unknown family may be told to start `sh`.
    may_start_sh: bool,
    /// A probe has been typed, and nothing else since.
    awaits_answer: bool,
    /// A program was seen to ask without any text, and has been given time to show some.
    has_awaited_text: bool,
    /// Something has come on stderr since that probe.
    has_stderr: bool,
    /// How many probes in a row have brought a complaint in place of an answer.
    complaints: u8,
}

enum Stage {
    Listening {
        judge_at: Instant,
        /// However output comes, it is judged between these two times.
        between: (Instant, Instant),
        /// From this time on, a probe is typed even if it is not known who would read it.
        blind_at: Instant,
    },
    /// The program asks a question, which a probe must not answer.
    Asked {
        is_half_answered: bool,
    },
    Answered(Hello, Status),
    Loading {
        shell: Box<Shell>,
        /// The set-up, until the shell asks for it.
        script: Option<Vec<u8>>,
        /// When the set-up goes out unasked, which saves a round trip to another machine.
        send_at: Option<Instant>,
        /// The shell's terminal [may keep input](Shell::may_keep_input), and has not been seen to be
        /// our own.
        keeps_input: bool,
        /// The folder from stdout's ready marker, while stderr's marker is awaited. That may never
        /// come, if stderr leads elsewhere.
        half_ready: Option<Option<PathBuf>>,
    },
}

/// What the session should do for a handshake.
pub(super) enum Step {
    /// Inspect the terminal, and pass the result to [`Handshake::judge`]. If it cannot be inspected,
    /// pass the default.
    Inspect,
    /// Press these keys, after which a prompt should come.
    Press(&'static [u8]),
    Probe(u64),
    Ask(Prompt),
    Ready(Option<PathBuf>),
    Unfit(&'static str),
    GiveUp,
}

impl Handshake {
    /// `printed` is what the program has printed so far.
    pub(super) fn new(now: Instant, number: u64, options: &Options, printed: Tail) -> Self {
        Self {
            number,
            stage: listening(now, PATIENCE),
            timeout: options.handshake_timeout,
            is_watched: options.watched,
            is_checked: options.checked,
            prompt: options.prompt.clone(),
            since: now,
            deadline: after(now, options.handshake_timeout),
            held: Vec::new(),
            is_full_screen: unfit::is_full_screen(printed.bytes()).unwrap_or(false),
            context: printed.bytes().to_vec(),
            printed,
            probed: (String::new(), FIRST_RETRY / 2),
            is_inspecting: false,
            has_echoed: false,
            may_press_enter: false,
            takes_pastes: false,
            may_start_sh: !options.checked,
            awaits_answer: false,
            has_awaited_text: false,
            has_stderr: false,
            complaints: 0,
        }
    }

    /// Shortens the first wait for a prompt, where there may well be none.
    pub(super) fn shorten_first_wait(&mut self, now: Instant) {
        self.stage = listening(now, FIRST_RETRY);
    }

    /// Says that the shell is of a family that we speak, however it treats a probe.
    pub(super) fn expect_known_shell(&mut self) {
        self.may_start_sh = false;
    }

    pub(super) fn press_enter_first(&mut self) {
        self.may_press_enter = true;
    }

    pub(super) fn deadline(&self) -> Instant {
        match self.stage {
            Stage::Listening { judge_at, .. } => judge_at.min(self.deadline),
            _ => self.deadline,
        }
    }

    /// Whether no shell has answered yet.
    pub(super) fn is_searching(&self) -> bool {
        matches!(self.stage, Stage::Listening { .. } | Stage::Asked { .. })
    }

    pub(super) fn is_asked(&self) -> bool {
        matches!(self.stage, Stage::Asked { .. })
    }

    pub(super) fn is_full_screen(&self) -> bool {
        self.is_full_screen
    }

    pub(super) fn takes_pastes(&self) -> bool {
        self.takes_pastes
    }

    /// Takes the number of programs, such as ssh, that read a `~` at the start of a line as an escape.
    pub(super) fn on_escape_layers(&mut self, layers: usize) {
        if let Stage::Loading { shell, .. } = &mut self.stage {
            shell.escape_layers = layers;
        }
    }

    pub(super) fn is_loading(&self) -> bool {
        matches!(
            self.stage,
            Stage::Loading {
                half_ready: None,
                ..
            }
        )
    }

    /// The shell that the wrapper is being loaded into.
    pub(super) fn shell(&self) -> Option<&Shell> {
        match &self.stage {
            Stage::Loading { shell, .. } => Some(shell),
            _ => None,
        }
    }

    pub(super) fn into_shell(self) -> Option<Shell> {
        match self.stage {
            Stage::Loading { shell, .. } => Some(*shell),
            _ => None,
        }
    }

    pub(super) fn dialect(&self) -> Option<Dialect> {
        match self.stage {
            Stage::Answered(hello, _) => Some(hello.dialect),
            _ => self.shell().map(|shell| shell.wrapper.dialect()),
        }
    }

    /// When a person's keys may be passed on, although no question was seen.
    pub(super) fn takes_keys_at(&self) -> Option<Instant> {
        self.is_searching().then_some(self.since + STALLED)
    }

    pub(super) fn on_keys(&mut self, now: Instant, keys: &[u8]) {
        self.printed.clear();
        self.context.clear();
        self.probed.0.clear();
        self.awaits_answer = false;
        if let Stage::Asked { is_half_answered } = &mut self.stage {
            *is_half_answered = true;
            (self.since, self.deadline) = (now, after(now, self.timeout));
            if keys
                .iter()
                .any(|key| matches!(*key, b'\r' | b'\n' | CTRL_C))
            {
                self.stage = listening(now, PATIENCE);
            }
        }
    }

    /// Takes output that arrives before a shell has answered, and says whether it did.
    pub(super) fn hold(&mut self, now: Instant, bytes: &[u8]) -> bool {
        if self.shell().is_some() {
            return false;
        }
        self.held.extend_from_slice(bytes);
        self.printed.push(bytes);
        self.context.extend_from_slice(bytes);
        self.context
            .drain(..self.context.len().saturating_sub(MAX_CONTEXT));
        self.is_full_screen = unfit::is_full_screen(self.printed.bytes())
            .or(unfit::is_full_screen(bytes))
            .unwrap_or(self.is_full_screen);
        self.has_echoed = self.is_full_screen && (self.has_echoed || probe::is_echo(bytes));
        let shape = heuristics::shape(self.printed.bytes());
        // A line editor turns bracketed paste on before it prints what it asks, so an empty line is no
        // prompt yet.
        let is_prompt = matches!(shape, Shape::ShellPrompt | Shape::AnyPrompt)
            && !self.printed.line().is_empty();
        // A question that takes a single key is over without Enter.
        let is_over = shape == Shape::ShellPrompt || bytes.contains(&b'\n');
        if matches!(self.stage, Stage::Asked { is_half_answered } if is_over || !is_half_answered) {
            self.stage = listening(now, PATIENCE);
        }
        if let Stage::Listening {
            judge_at,
            between: (earliest, latest),
            blind_at,
        } = &mut self.stage
        {
            let pause = match (is_prompt, self.is_watched) {
                (true, false) => Duration::ZERO,
                (true, true) => PROMPT_PAUSE,
                (false, _) => PAUSE,
            };
            *judge_at = (now + pause).clamp(*earliest, *latest);
            if blind_at > earliest {
                *blind_at = (now + PATIENCE).min(*latest);
            }
        }
        true
    }

    pub(super) fn on_stderr(&mut self) {
        self.has_stderr = true;
    }

    /// Whether the held output must be released now, because it is the echo of an answer or has grown
    /// large.
    pub(super) fn must_release(&self) -> bool {
        self.is_asked() || self.held.len() > MAX_HELD
    }

    /// Labels the held lines; with `all`, the unfinished last one too.
    pub(super) fn release(&mut self, events: &mut EventQueue, own: Label, all: bool) {
        let lines = memchr::memrchr(b'\n', &self.held).map_or(0, |at| at + 1);
        let length = if all { self.held.len() } else { lines };
        let held: Bytes = self.held.drain(..length).collect();
        for line in held.split_inclusive(|&byte| byte == b'\n') {
            let label = if probe::is_echo(line) {
                Label::Echo
            } else {
                own
            };
            events.text(label, Stream::Stdout, held.slice_ref(line));
        }
    }

    pub(super) fn release_as_echo(&mut self, events: &mut EventQueue) {
        events.text(
            Label::Echo,
            Stream::Stdout,
            std::mem::take(&mut self.held).into(),
        );
    }

    pub(super) fn on_timer(&mut self, now: Instant) -> Step {
        match &mut self.stage {
            Stage::Loading {
                half_ready: Some(cwd),
                ..
            } => Step::Ready(cwd.take()),
            Stage::Listening { judge_at, .. } if now < self.deadline => {
                *judge_at = now + monitor::PACE;
                Step::Inspect
            }
            _ => Step::GiveUp,
        }
    }

    /// Whether the terminal may be inspected. It may not if the last inspection is still unanswered.
    pub(super) fn may_inspect(&mut self) -> bool {
        !std::mem::replace(&mut self.is_inspecting, true)
    }

    /// Decides what to do next, now that the output has paused.
    pub(super) fn judge(
        &mut self,
        now: Instant,
        seen: &Foreground,
        format: &Format,
    ) -> Option<Step> {
        self.is_inspecting = false;
        if let Stage::Loading {
            keeps_input,
            send_at,
            ..
        } = &mut self.stage
        {
            // The shell is on this machine.
            (*keeps_input, *send_at) = (false, None);
        }
        let Stage::Listening {
            judge_at, blind_at, ..
        } = &mut self.stage
        else {
            return None;
        };
        if unfit::is_in_capitals(self.printed.bytes(), format) {
            return Some(Step::Unfit(unfit::CAPITALS));
        }
        // A full-screen program such as tmux has drawn the probe, but has swallowed the marker that
        // answered it.
        if self.has_echoed {
            return Some(Step::Unfit(unfit::FULL_SCREEN));
        }
        if probe::is_echo(self.printed.line().as_bytes()) {
            self.printed.clear();
        }
        let reader = match &self.prompt {
            Some(prompt) if self.printed.line().ends_with(prompt) => Reader::Shell,
            _ => heuristics::reader_of_probe(self.printed.bytes(), seen, &self.probed.0),
        };
        // The kernel does not see every reader: a program may have passed its terminal on, as tmux does.
        let unread = match self.is_full_screen {
            true => PATIENCE,
            false => self.timeout / 2,
        };
        match reader {
            Reader::Unknown | Reader::LikelyAsker if now < *blind_at => {
                *judge_at = (*judge_at).min(*blind_at);
                None
            }
            // The kernel can show a reader before its question has reached us, so we look once more.
            Reader::Asker if self.printed.line().is_empty() && !self.has_awaited_text => {
                (self.has_awaited_text, *judge_at) = (true, now + QUESTION_LAG);
                None
            }
            Reader::Asker | Reader::LikelyAsker => {
                self.has_awaited_text = false;
                self.stage = Stage::Asked {
                    is_half_answered: false,
                };
                let latest = after(self.since, self.timeout.saturating_mul(2));
                self.deadline = after(now, self.timeout).min(latest);
                let lines = self.context.split_inclusive(|&byte| byte == b'\n');
                let context: Vec<&[u8]> = lines.filter(|line| !probe::is_echo(line)).collect();
                Some(Step::Ask(Prompt {
                    context: readable(&context.concat()).trim().replace('\r', ""),
                    ..heuristics::question(self.printed.bytes(), seen)
                }))
            }
            Reader::Nobody if now < after(self.since, unread) => {
                self.stage = listening(now, PATIENCE);
                None
            }
            Reader::Unknown if self.may_press_enter => Some(self.press(now, b"\r")),
            // A damaged probe has left a quote open.
            _ if self.is_checked && self.printed.line() == "> " => Some(self.press(now, &[CTRL_C])),
            _ => {
                if let Some(line) = self.way_to_sh(reader) {
                    return Some(self.press(now, line));
                }
                // zsh draws its prompt a moment before it says that it takes pastes.
                let is_zsh_editor = seen.single_keys && seen.program.as_deref() == Some("zsh");
                let takes_pastes = is_zsh_editor || heuristics::takes_pastes(self.printed.bytes());
                self.takes_pastes = takes_pastes && !self.is_checked;
                Some(self.probe(now))
            }
        }
    }

    /// The line that starts `sh`, if the last probe has met a shell that does not understand it.
    fn way_to_sh(&mut self, reader: Reader) -> Option<&'static [u8]> {
        if !std::mem::take(&mut self.awaits_answer) || !self.may_start_sh {
            return None;
        }
        let mut lines = self.printed.bytes().split_inclusive(|&byte| byte == b'\n');
        let is_complaint = |line: &[u8]| line.ends_with(b"\n") && !probe::is_echo(line);
        self.complaints = match std::mem::take(&mut self.has_stderr) || lines.any(is_complaint) {
            true => self.complaints.saturating_add(1),
            false => 0,
        };
        match self.complaints {
            0 => None,
            // Only a second complaint and a new prompt show that this is no slow shell of ours.
            2 if reader == Reader::Shell => Some(probe::SH_FROM_ANY),
            _ => Some(probe::SH_FROM_CSH),
        }
    }

    fn press(&mut self, now: Instant, keys: &'static [u8]) -> Step {
        // A shell without a terminal shows no prompt to wait for.
        let patience = if self.is_checked {
            PATIENCE
        } else {
            FIRST_RETRY
        };
        (self.stage, self.may_press_enter) = (listening(now, patience), false);
        self.printed.clear();
        Step::Press(keys)
    }

    pub(super) fn probe(&mut self, now: Instant) -> Step {
        let wait = LAST_RETRY.min(self.probed.1 * 2);
        (self.probed, self.awaits_answer) = ((self.printed.line(), wait), true);
        self.printed.clear();
        self.stage = Stage::Listening {
            judge_at: now + wait,
            between: (now + wait, now + wait + PATIENCE),
            blind_at: now + wait,
        };
        Step::Probe(self.number)
    }

    /// Takes a hello marker, and gives what it says if it answers this handshake.
    pub(super) fn on_hello(&mut self, marker: &Marker<'_>) -> Option<Hello> {
        let is_awaited = self.number == marker.number() && self.is_searching();
        let hello = Hello::read(marker).filter(|_| is_awaited)?;
        self.stage = Stage::Answered(hello, hello.dialect.quirks().status(marker.status()));
        Some(hello)
    }

    /// The answer that is to be acted on, with the shell's `$?` and the number for its set-up.
    pub(super) fn answer(&self) -> Option<(Hello, Status, u64)> {
        match self.stage {
            Stage::Answered(hello, status) => Some((hello, status, self.number)),
            _ => None,
        }
    }

    pub(super) fn load(
        &mut self,
        now: Instant,
        mut shell: Shell,
        script: Option<Vec<u8>>,
        keeps_input: bool,
    ) {
        shell.takes_pastes = self.takes_pastes;
        self.stage = Stage::Loading {
            send_at: (script.is_some() && shell.wrapper.takes_setup_unasked()).then_some(now),
            shell: Box::new(shell),
            script,
            keeps_input,
            half_ready: None,
        };
    }

    /// Takes a sync marker, and gives the set-up if the shell asks for that.
    pub(super) fn on_sync(&mut self, marker: &Marker<'_>) -> Option<Vec<u8>> {
        (marker.number() == self.number).then(|| self.take_script())?
    }

    /// When to send the set-up, though the shell has not asked for it.
    pub(super) fn script_due(&self) -> Option<Instant> {
        match self.stage {
            Stage::Loading { send_at, .. } => send_at,
            _ => None,
        }
    }

    pub(super) fn take_script(&mut self) -> Option<Vec<u8>> {
        let Stage::Loading {
            shell,
            script,
            send_at,
            keeps_input,
            ..
        } = &mut self.stage
        else {
            return None;
        };
        *send_at = None;
        Some([shell.wrapper.preface(*keeps_input), script.take()?].concat())
    }

    pub(super) fn on_ready(
        &mut self,
        now: Instant,
        stream: Stream,
        marker: &Marker<'_>,
    ) -> Option<Step> {
        let Stage::Loading {
            shell, half_ready, ..
        } = &mut self.stage
        else {
            return None;
        };
        let awaits_stderr =
            (marker.number() == self.number).then(|| shell.on_ready(stream, marker))?;
        match (&half_ready, stream) {
            (None, Stream::Stderr) => None,
            (None, Stream::Stdout) if awaits_stderr => {
                (*half_ready, self.deadline) = (Some(marker.cwd()), now + STDERR_LAG);
                None
            }
            // A second marker on stdout shows that something on the way joins stderr to stdout.
            _ => Some(Step::Ready(marker.cwd())),
        }
    }
}

fn listening(now: Instant, patience: Duration) -> Stage {
    Stage::Listening {
        judge_at: now + PAUSE,
        between: (now, now + 2 * PATIENCE),
        blind_at: now + patience,
    }
}
