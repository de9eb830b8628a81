//! Finding a shell: probe until one answers, then load the wrapper into it.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use regex::Regex;

use super::outlet::{Label, excerpt, is_shell_prompt, last_line};
use super::{
    Action, CommandId, Event, Failure, Filters, HandshakeError, Level, Phase, Prompt, State,
    Stream, after, millis,
};
use crate::marker::Marker;
use crate::wrap::probe::{self, Hello};
use crate::wrap::{Dialect, Wiring, Wrapper};
use crate::{Signal, Status};

const FIRST_RETRY: Duration = millis(250);
const LAST_RETRY: Duration = millis(2000);
/// The pause that marks an unfinished line as a prompt.
const PROMPT_PAUSE: Duration = millis(20);
/// The longest wait for a prompt before probing without one.
const PATIENCE: Duration = millis(1000);
/// After this, the program is taken to wait for something other than a probe.
const STALLED: Duration = millis(5000);
const MAX_HELD: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The first shell.
    Start,
    /// A shell within this running command.
    Enter(CommandId),
    /// A shell that has been replaced, or has lost the wrapper.
    Recover,
}

pub(super) struct Handshake {
    purpose: Purpose,
    /// What the probes carry, and then the set-up.
    number: u64,
    stage: Stage,
    since: Instant,
    deadline: Instant,
    /// Output that is not labelled yet: banners and the probes' echo arrive mixed.
    held: Vec<u8>,
    /// An answer has been begun, and not entered.
    is_half_answered: bool,
}

enum Stage {
    /// No probe is out: a prompt is awaited, until the given time.
    Listening(Instant),
    Probing {
        retry_at: Instant,
        wait: Duration,
    },
    /// The program asks a question, which a probe must not answer.
    Asked,
    Answered(Hello, Status),
    Loading,
    /// Ready on stdout. Stderr's marker may be on its way, or stderr may lead elsewhere.
    AwaitingStderr {
        until: Instant,
        cwd: Option<PathBuf>,
    },
}

impl Handshake {
    pub(super) fn timer(&self) -> Instant {
        match self.stage {
            Stage::Listening(at) | Stage::Probing { retry_at: at, .. } => at.min(self.deadline),
            Stage::AwaitingStderr { until, .. } => until,
            _ => self.deadline,
        }
    }

    /// Whether no shell has answered yet.
    pub(super) fn is_searching(&self) -> bool {
        matches!(
            self.stage,
            Stage::Listening(_) | Stage::Probing { .. } | Stage::Asked
        )
    }

    /// The dialect of a shell that has just answered, and is not a level yet.
    pub(super) fn answered_by(&self) -> Option<Dialect> {
        match self.stage {
            Stage::Answered(hello, _) => Some(hello.dialect),
            _ => None,
        }
    }

    pub(super) fn is_asked(&self) -> bool {
        matches!(self.stage, Stage::Asked)
    }

    pub(super) fn on_keys(&mut self, keys: &[u8]) {
        self.is_half_answered = self.is_asked() && !matches!(keys.last(), Some(b'\r' | b'\n'));
    }

    /// From when a person's keys may go through.
    pub(super) fn takes_input_at(&self) -> Option<Instant> {
        self.is_searching().then_some(self.since + STALLED)
    }
}

impl State {
    pub(super) fn greet(&mut self, purpose: Purpose) {
        // Typing ahead is quickest, but shows on a screen, and a login may take it for a password.
        let wait = match purpose {
            Purpose::Start if self.options.watched && !self.link.separate_stderr => PATIENCE,
            Purpose::Enter(_) if last_line(self.outlet.tail()).is_empty() => PATIENCE,
            Purpose::Enter(_) => PROMPT_PAUSE,
            Purpose::Start | Purpose::Recover => Duration::ZERO,
        };
        self.phase = Phase::Greeting(Box::new(Handshake {
            purpose,
            number: self.next_number(),
            stage: Stage::Listening(self.now + wait),
            since: self.now,
            deadline: after(self.now, self.options.handshake_timeout),
            held: Vec::new(),
            is_half_answered: false,
        }));
        if wait.is_zero() {
            self.probe(FIRST_RETRY);
        }
    }

    /// Whether no shell has been ready yet.
    pub(super) fn is_starting(&self) -> bool {
        match &self.phase {
            Phase::Greeting(handshake) => handshake.purpose == Purpose::Start,
            phase => matches!(phase, Phase::Restarting),
        }
    }

    fn handshake(&mut self) -> Option<&mut Handshake> {
        match &mut self.phase {
            Phase::Greeting(handshake) => Some(handshake),
            _ => None,
        }
    }

    fn probe(&mut self, wait: Duration) {
        // PowerShell's line editor takes only CR for Enter, and a pipe takes only LF.
        let (erase, enter) = match self.on_terminal().or(self.link.terminal.then_some(true)) {
            Some(true) => ("\x15", "\r"),
            Some(false) => ("", "\n"),
            None => ("", "\r\n"),
        };
        let Phase::Greeting(handshake) = &mut self.phase else {
            return;
        };
        let retry_at = self.now + wait;
        handshake.stage = Stage::Probing { retry_at, wait };
        if !self.keyboard.is_typing() {
            let line = format!(
                "{erase}{}{enter}",
                probe::line(&self.format, handshake.number)
            );
            self.keyboard.type_lines(self.now, [Bytes::from(line)]);
        }
    }

    /// Takes output that arrives before a shell has answered.
    #[inline]
    pub(super) fn hold_for_handshake(&mut self, bytes: &[u8]) -> bool {
        let (now, timeout) = (self.now, self.options.handshake_timeout);
        let Some(handshake) = self.handshake() else {
            return false;
        };
        match handshake.stage {
            Stage::Loading | Stage::AwaitingStderr { .. } => return false,
            Stage::Asked => handshake.since = now,
            _ => {}
        }
        handshake.held.extend_from_slice(bytes);
        // A question that takes a single key is over without Enter.
        if handshake.is_half_answered
            && !bytes.contains(&b'\n')
            && !is_shell_prompt(&last_line(bytes))
        {
            handshake.deadline = after(now, timeout);
            self.release_held(true);
            return true;
        }
        handshake.is_half_answered = false;
        if let Stage::Listening(_) | Stage::Asked = handshake.stage {
            let is_prompt = !last_line(&handshake.held).is_empty();
            let at = now + if is_prompt { PROMPT_PAUSE } else { PATIENCE };
            handshake.stage = Stage::Listening(at.min(handshake.since + 2 * PATIENCE));
        }
        if handshake.held.len() > MAX_HELD {
            self.release_held(true);
        }
        true
    }

    /// Labels the held lines; with `all`, the unfinished last one too.
    fn release_held(&mut self, all: bool) {
        let active = self
            .active
            .as_ref()
            .filter(|active| active.started.is_some());
        let own = active.map_or(Label::Between, |active| Label::Output(active.id));
        let Some(handshake) = self.handshake() else {
            return;
        };
        let lines = memchr::memrchr(b'\n', &handshake.held).map_or(0, |at| at + 1);
        let length = if all { handshake.held.len() } else { lines };
        let held: Bytes = handshake.held.drain(..length).collect();
        for line in held.split_inclusive(|&byte| byte == b'\n') {
            let label = if probe::is_echo(line) {
                Label::Echo
            } else {
                own
            };
            self.outlet
                .text(label, Stream::Stdout, held.slice_ref(line));
        }
    }

    pub(super) fn on_handshake_timer(&mut self, filters: &mut Filters) {
        let now = self.now;
        let Some(handshake) = self
            .handshake()
            .filter(|handshake| handshake.timer() <= now)
        else {
            return;
        };
        if let Stage::AwaitingStderr { cwd, .. } = &mut handshake.stage {
            let cwd = cwd.take();
            return self.become_ready(cwd);
        }
        if handshake.deadline <= now {
            return self.give_up_handshake(filters);
        }
        let wait = match handshake.stage {
            Stage::Probing { wait, .. } => LAST_RETRY.min(wait * 2),
            _ => FIRST_RETRY,
        };
        let held = handshake.held.clone();
        let line = last_line(&[self.outlet.tail(), &held].concat());
        if is_question(&line) {
            self.ask();
        } else {
            self.release_held(false);
            self.probe(wait);
        }
    }

    fn ask(&mut self) {
        self.release_held(true);
        let text = last_line(self.outlet.tail());
        let id = self.active.as_ref().map(|active| active.id);
        let deadline = after(self.now, self.options.handshake_timeout);
        if let Some(handshake) = self.handshake() {
            handshake.stage = Stage::Asked;
            handshake.deadline = deadline;
        }
        let prompt = Prompt::guessed(text);
        self.outlet.push(Event::AwaitingInput { id, prompt });
    }

    fn give_up_handshake(&mut self, filters: &mut Filters) {
        let (starting, after) = (self.is_starting(), self.options.handshake_timeout);
        self.abort_handshake(|last_output| HandshakeError::TimedOut { after, last_output });
        if starting {
            self.options.restart = false;
            self.close(filters, Status::Unknown);
        } else if let Some(outer) = self.unload_nested() {
            filters.each(|filter| filter.unnest(outer.0));
        }
    }

    /// Takes back a nested shell that never became ready.
    pub(super) fn unload_nested(&mut self) -> Option<CommandId> {
        let level = self
            .levels
            .pop_if(|level| !level.ready && level.outer.is_some())?;
        self.keyboard.stop_typing();
        self.active = level.outer;
        let id = self.active.as_ref()?.id;
        self.queue
            .set_clock(id, after(self.now, self.options.timeout));
        Some(id)
    }

    /// Ends a handshake, if one is under way, and reports why unless it was a recovery.
    pub(super) fn abort_handshake(&mut self, error: impl FnOnce(String) -> HandshakeError) {
        self.release_held(true);
        let Some(purpose) = self.handshake().map(|handshake| handshake.purpose) else {
            return;
        };
        self.phase = Phase::Working;
        self.turn.disturb();
        let inside = match purpose {
            Purpose::Start => None,
            Purpose::Enter(id) => Some(id),
            Purpose::Recover => return,
        };
        let error = error(excerpt(self.outlet.tail()));
        self.outlet.push(Event::HandshakeFailed { inside, error });
    }

    /// The command whose line seemed lost is starting: its shell was only slow.
    pub(super) fn call_off_recovery(&mut self) {
        let is_searching = self.handshake().is_some_and(|handshake| {
            handshake.purpose == Purpose::Recover && handshake.is_searching()
        });
        let active = self.active.as_ref();
        if is_searching && active.is_some_and(|active| active.started.is_none()) {
            self.keyboard.stop_typing();
            self.abort_handshake(|_| HandshakeError::Interrupted);
        }
    }

    /// The command that is being entered.
    pub(super) fn entering(&self) -> Option<CommandId> {
        match &self.phase {
            Phase::Greeting(handshake) => match handshake.purpose {
                Purpose::Enter(id) => Some(id),
                _ => None,
            },
            _ => None,
        }
    }

    /// The active command has ended, so what is held is the last of its output.
    pub(super) fn abort_entering(&mut self, error: impl FnOnce(String) -> HandshakeError) {
        self.release_held(true);
        if self.entering().is_some() {
            self.abort_handshake(error);
        }
    }

    pub(super) fn on_hello(&mut self, marker: &Marker<'_>) {
        let (watched, own_pid) = (
            self.options.watched,
            self.levels.last().map(|level| level.pid),
        );
        let Some(handshake) = self.handshake() else {
            return;
        };
        let is_awaited = handshake.number == marker.number() && handshake.is_searching();
        let Some(hello) = Hello::read(marker).filter(|_| is_awaited) else {
            return;
        };
        // `exec` keeps the process id. Any other shell was started from ours, perhaps on another
        // machine, and commands must not run there.
        if handshake.purpose == Purpose::Recover && own_pid != Some(hello.pid) {
            self.abort_handshake(|_| HandshakeError::Interrupted);
            return self.turn.give_way();
        }
        handshake.stage = Stage::Answered(hello, marker.status());
        // Typed at a prompt, the probe came back as a line editor drew it, in unknown pieces.
        if watched && hello.terminal && handshake.purpose != Purpose::Recover {
            self.release_as_echo();
        }
        self.release_held(true);
    }

    fn release_as_echo(&mut self) {
        if let Some(handshake) = self.handshake() {
            let held = std::mem::take(&mut handshake.held);
            self.outlet.text(Label::Echo, Stream::Stdout, held.into());
        }
    }

    /// Loads the wrapper into a shell that has answered.
    pub(super) fn advance_handshake(&mut self, filters: &mut Filters) {
        let Some(&mut Handshake {
            stage: Stage::Answered(hello, status),
            purpose,
            number,
            ..
        }) = self.handshake()
        else {
            return;
        };
        self.release_as_echo();
        let outer = match purpose {
            Purpose::Start => None,
            Purpose::Enter(id) => {
                self.outlet.flush(Some(id));
                self.queue.stop_clock(id);
                filters.each(|filter| filter.nest());
                self.active.take()
            }
            Purpose::Recover => {
                self.end_unmarked(hello, status);
                filters.each(|filter| filter.abandon());
                self.levels.pop().and_then(|level| level.outer)
            }
        };
        let wrapper = self.wrapper_for(hello, number, outer.is_some());
        self.keyboard.stop_typing();
        self.keyboard
            .type_lines(self.now, [Bytes::from(wrapper.setup())]);
        self.levels.push(Level {
            wrapper,
            pid: hello.pid,
            outer,
            ready: purpose == Purpose::Recover,
            local: None,
            marks_stderr: false,
            exit: None,
            leaving: None,
        });
        self.expect_echo(filters, true);
        if let Some(handshake) = self.handshake() {
            handshake.stage = Stage::Loading;
        }
    }

    /// Ends the command whose markers never came, now that a shell answers again.
    fn end_unmarked(&mut self, hello: Hello, status: Status) {
        let Some(active) = &self.active else {
            return;
        };
        let same_shell = hello.last_command == active.id.0;
        if !same_shell && active.started.is_none() {
            return self.fail_active(Failure::NotDelivered);
        }
        // ksh93 gives a death by signal as 256 plus its number.
        let status = match status {
            Status::Code(code @ 257..384) if hello.dialect == Dialect::Posix => {
                Status::Signal(Signal::from_number(code - 256))
            }
            status => status,
        };
        // A shell that dropped the command's line may have kept an older success in `$?`.
        let is_own = same_shell && !status.success();
        self.finish(if is_own { status } else { Status::Unknown }, None);
    }

    fn wrapper_for(&self, hello: Hello, number: u64, nested: bool) -> Wrapper {
        let wiring = match (hello.terminal, self.link.separate_stderr && !nested) {
            (true, _) => Wiring::Terminal,
            (false, true) => Wiring::Split,
            (false, false) => Wiring::Joined,
        };
        let watched = self.options.watched;
        let mut wrapper = Wrapper::new(hello.dialect, self.format.clone())
            .wiring(wiring)
            .watched(watched);
        wrapper.shell = number;
        // Keys that pass through the session are erased by a barrier. Others may be a person's, or
        // the terminal's answer to a query in some command's output.
        wrapper.erases = self.link.is_shared || self.link.answers_queries;
        wrapper.relayed = nested || self.link.process != Some(hello.pid);
        wrapper.announce =
            hello.terminal && (watched || wrapper.relayed || !self.link.keeps_output);
        wrapper
    }

    pub(super) fn on_ready(&mut self, stream: Stream, marker: &Marker<'_>) {
        let levels = self.levels.last_mut();
        let Some(level) = levels.filter(|level| level.wrapper.shell == marker.number()) else {
            return;
        };
        level.marks_stderr |= stream == Stream::Stderr && level.wrapper.marks_stderr();
        let awaits_stderr = level.wrapper.marks_stderr() && !level.marks_stderr;
        let (until, cwd) = (self.now + PATIENCE, marker.cwd());
        match (
            self.handshake().map(|handshake| &mut handshake.stage),
            stream,
        ) {
            (Some(stage @ Stage::Loading), Stream::Stdout) if awaits_stderr => {
                *stage = Stage::AwaitingStderr { until, cwd };
            }
            // A second marker on stdout shows that something on the way joins the two.
            (Some(Stage::Loading), Stream::Stdout) | (Some(Stage::AwaitingStderr { .. }), _) => {
                self.become_ready(cwd);
            }
            _ => {}
        }
    }

    fn become_ready(&mut self, cwd: Option<PathBuf>) {
        let Some(level) = self.levels.last_mut() else {
            return;
        };
        level.ready = true;
        let (shell, dialect) = (level.pid, level.wrapper.dialect());
        let inside = self.inside();
        if inside.is_none() {
            self.cwd.clone_from(&cwd);
        }
        if self.link.process.is_some() {
            self.actions.push_back(Action::Inspect { shell });
        }
        self.phase = Phase::Working;
        self.turn = Default::default();
        self.turn.await_prompt(self.now);
        let cwd = cwd.map(|cwd| self.outlet.folder(cwd));
        self.outlet.push(Event::Ready {
            dialect,
            inside,
            cwd,
        });
    }
}

/// Whether a login program or a start-up file is asking something.
fn is_question(line: &str) -> bool {
    static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u:\by(es)?/no?\b|\b(code|token|login|username) ?:\s*$)")
            .expect("a valid regex")
    });
    let asks = QUESTION.is_match(line) && line.trim_end().ends_with([':', '?', ']', ')']);
    asks || Prompt::guessed(line.to_owned()).secret
}
