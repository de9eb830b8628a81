//! What goes to the shell: the caller's keys, the session's own lines, and the means of an interrupt.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{Machine, Phase};
use crate::Signal;
use crate::session::barrier::{AFTER_LONG_TEXT, Barrier};
use crate::session::guess::{self, Shape};
use crate::session::handshake::Handshake;
use crate::session::keyboard::Held;
use crate::session::levels::Shell;
use crate::session::queries::is_terminal_reply;
use crate::session::sending::Sending;
use crate::session::stopping::{CANCEL, Means};
use crate::session::task::Task;
use crate::session::{Action, CTRL_C, CommandId, Failure, Foreground, Refusal, Secret, millis};
use crate::wrap::quirks::Asks;
use crate::wrap::scope::Input;
use crate::wrap::{Aftermath, Payload, probe, typed};

/// How long keys wait for a sign that their reader is there, where there may be none.
const HOLD: Duration = millis(2000);
/// How long a command gets to die of a signal key, before it is sent the keys that follow.
const AFTER_SIGNAL_KEY: Duration = millis(300);
/// Ctrl-C, Ctrl-Z and Ctrl-\.
const SIGNAL_KEYS: &[u8] = b"\x03\x1a\x1c";
/// Enter, Ctrl-C, Ctrl-D and Ctrl-U each empty the terminal's line.
const LINE_ENDS: &[u8] = b"\r\n\x03\x04\x15";
/// A terminal that collects lines drops what is typed beyond this, without a word.
const LONGEST_LINE: usize = if cfg!(any(target_os = "macos", target_os = "freebsd")) {
    1023
} else {
    4095
};

impl Machine {
    /// With `is_for_command`, the keys are for the running command even if a person watches.
    pub(in crate::session) fn send(
        &mut self,
        keys: &[u8],
        is_for_command: bool,
    ) -> Result<(), Refusal> {
        let is_unstarted = self
            .phase
            .task()
            .is_some_and(|task| task.started().is_none());
        if keys == [CTRL_C] && (is_unstarted || self.on_terminal() == Some(false)) {
            self.interrupt_foreground();
            return Ok(());
        }
        self.check_input(keys.len())?;
        if keys.contains(&CTRL_C) {
            self.keyboard.forget(|held| held.is_secret);
        }
        if is_terminal_reply(keys) {
            self.pass_reply(keys);
        } else if !keys.is_empty() {
            let is_for_command = is_for_command || !self.options.watched;
            self.check_line(keys, is_for_command)?;
            // What follows a signal key waits, to see whether the command outlives that.
            for part in keys.split_inclusive(|key| is_for_command && SIGNAL_KEYS.contains(key)) {
                self.hold(Bytes::copy_from_slice(part), false, is_for_command);
            }
            self.look_for_reader();
        }
        Ok(())
    }

    /// Refuses keys that would not reach the command whole.
    fn check_line(&mut self, keys: &[u8], is_for_command: bool) -> Result<(), Refusal> {
        let task = self.phase.task();
        let is_streamed = task.is_some_and(|task| task.hooks.streams_input && !task.has_fed_input);
        if is_streamed && !keys.iter().all(|key| SIGNAL_KEYS.contains(key)) {
            return Err(Refusal::InputIsStreamed);
        }
        let (mut length, mut longest) = (self.line_length, 0);
        for key in keys {
            length = if LINE_ENDS.contains(key) {
                0
            } else {
                length + 1
            };
            longest = length.max(longest);
        }
        // Only a program that takes single keys asks for pastes in brackets.
        let has_no_limit =
            task.is_some_and(|task| task.takes_single_keys) || keys.starts_with(b"\x1b[200~");
        if longest > LONGEST_LINE && is_for_command && !has_no_limit {
            return Err(Refusal::TooLarge {
                what: "a line that is typed into a terminal",
                limit: LONGEST_LINE,
            });
        }
        self.line_length = if has_no_limit { 0 } else { length };
        Ok(())
    }

    /// Asks the kernel at once, if the first of the held keys wait for a program to read.
    fn look_for_reader(&mut self) {
        if self
            .keyboard
            .first_held()
            .is_some_and(|it| self.awaits_reader(it))
        {
            self.watch.look_at_once(self.now);
        }
    }

    /// Whether keys wait until the kernel sees a reader, since the shell would not drop them unread.
    fn awaits_reader(&self, held: &Held) -> bool {
        let is_signal = SIGNAL_KEYS.contains(&held.keys[0]);
        let keeps_keys = matches!(&self.phase, Phase::Running(task) if !task.hooks.drops_keys);
        held.is_for_command && keeps_keys && !is_signal && self.shows_readers()
    }

    /// The command has ended, so its shell may be dropping keys by now.
    #[inline]
    pub(super) fn note_dropping(&mut self, task: &Task) {
        if let Some(shell) = self.levels.innermost_mut() {
            shell.is_dropping_keys |= task.hooks.drops_keys;
        }
    }

    /// Whether the shell must stop dropping keys now, rather than before the next command.
    #[inline]
    pub(super) fn must_stop_dropping(&self) -> bool {
        let is_for_prompt = |held: &Held| held.target.is_none();
        self.outlet.has_deferred_end()
            || self.keyboard.first_held().is_some_and(is_for_prompt) && self.is_dropping_keys()
    }

    #[inline]
    fn is_dropping_keys(&self) -> bool {
        self.shell().is_some_and(|shell| shell.is_dropping_keys)
    }

    /// Has the shell stop dropping keys. This goes before each of our lines, until one is answered.
    #[inline]
    pub(in crate::session) fn keep_keys(&mut self) {
        if let Some(shell) = self.levels.innermost().filter(|it| it.is_dropping_keys) {
            // To erase a half-typed line would hide that it was not read.
            let erases = !self.outlet.has_deferred_end();
            self.keyboard.type_line(shell.wrapper.keep_keys(erases));
        }
    }

    #[inline]
    pub(super) fn on_keys_kept(&mut self) {
        if let Some(shell) = self.levels.innermost_mut() {
            shell.is_dropping_keys = false;
        }
    }

    pub(in crate::session) fn send_secret(&mut self, secret: Secret) -> Result<(), Refusal> {
        self.check_input(secret.text.len() + 1)?;
        let may_be_asked = self.phase.handshake().is_some() || matches!(self.phase, Phase::Busy(_));
        if !may_be_asked && self.input_target().is_none() {
            return Err(Refusal::NothingAsks);
        }
        self.outlet.hide(&secret)?;
        let line = secret.into_keys();
        self.check_line(&line, true)?;
        self.hold(line.into(), true, true);
        // What the kernel saw earlier may no longer hold.
        self.watch.look_at_once(self.now);
        Ok(())
    }

    fn check_input(&self, length: usize) -> Result<(), Refusal> {
        match (self.phase.is_closed(), self.on_terminal()) {
            (true, _) => Err(Refusal::Closed),
            (_, Some(false)) => Err(Refusal::NoTerminal),
            _ => self.keyboard.check_room(length),
        }
    }

    fn pass_reply(&mut self, reply: &[u8]) {
        self.queries.on_real_reply();
        self.keyboard.press(Bytes::copy_from_slice(reply));
        // An answer that neither the shell nor a command reads is left on the next line.
        match (self.asks(), &self.phase) {
            (Asks::Never, _) | (Asks::AtItsPrompt, Phase::Running(_)) => self.turn.disturb(),
            _ => {}
        }
    }

    /// Answers the queries at which the running command has paused.
    pub(super) fn answer_command(&mut self) {
        let answers = self.queries.take_offered();
        if !answers.is_empty() {
            self.keyboard.press(answers);
            self.watch.restart(self.now);
            self.turn.disturb();
        }
    }

    fn hold(&mut self, keys: Bytes, is_secret: bool, is_for_command: bool) {
        let target = self.input_target();
        self.keyboard.hold(Held {
            keys,
            target,
            is_secret,
            is_for_command,
        });
    }

    /// From when the first held keys may be dealt with, if that is only a matter of time.
    #[inline]
    pub(super) fn keys_due(&self) -> Option<Instant> {
        let held = self.keyboard.first_held()?;
        let (now, is_watched) = (Some(self.now), self.options.watched);
        match (&self.phase, self.phase.handshake()) {
            (_, Some(handshake)) if handshake.is_asked() => now,
            (_, Some(_)) if held.is_secret => None,
            (Phase::Greeting(_), _) if held.target.is_some() && !is_watched => None,
            (_, Some(handshake)) => handshake.takes_keys_at(),
            _ if self.is_stale(held) => now,
            (phase, _) if phase.task().is_some_and(|task| task.is_quiet) => None,
            (Phase::Running(_) | Phase::Busy(_), _) if held.is_secret => self.secret_due(),
            (Phase::Running(task), _) if self.awaits_reader(held) => {
                let is_read = |seen: &&Foreground| seen.reading != Some(false) || seen.single_keys;
                self.watch.seen().filter(is_read)?;
                task.signalled_at.map(|at| at + AFTER_SIGNAL_KEY).or(now)
            }
            (Phase::Running(task), _) if held.is_for_command && held.keys[..] != [CTRL_C] => {
                task.signalled_at.map(|at| at + AFTER_SIGNAL_KEY).or(now)
            }
            (Phase::Running(_) | Phase::Busy(_), _) => now,
            (Phase::Idle, _) if self.is_dropping_keys() => None,
            // A person may have to sort out why the shell does not take our line.
            (Phase::Typed(_), _) if is_watched && !held.is_secret && !self.keyboard.is_typing() => {
                self.watch.quiet_at(HOLD)
            }
            (Phase::Idle, _) if held.target.is_none() || held.target != self.next_of_callers() => {
                self.repeat_ends().or(now)
            }
            _ => None,
        }
    }

    /// Whether the shell would run these keys as a command, though they were not meant for that.
    fn is_stale(&self, held: &Held) -> bool {
        let has_no_reader = held.target.is_none() && !matches!(self.phase, Phase::Busy(_));
        let is_orphan = held.is_secret && (has_no_reader || held.target != self.input_target());
        self.on_terminal() == Some(false) || is_orphan && self.phase.handshake().is_none()
    }

    /// A secret waits for the kernel to see a reader, or else for a question or a pause.
    fn secret_due(&self) -> Option<Instant> {
        let (printed, has_command) = (self.outlet.tail().bytes(), self.phase.task().is_some());
        // If the command does not read it, the shell drops it.
        let is_safe = (self.phase.task()).is_some_and(|task| task.hooks.drops_keys);
        if self.shows_readers() {
            let (seen, is_stopping) = (self.watch.seen()?, self.phase.stopping().is_some());
            // A passphrase box such as pinentry reads from outside the terminal's foreground.
            let is_box = seen.single_keys && guess::shape(printed) != Shape::ShellPrompt;
            let takes_it = guess::takes_secret(printed, seen, has_command, is_stopping)
                || is_box && is_safe && !is_stopping && seen.reading == Some(false);
            return takes_it.then_some(self.now);
        }
        match guess::shape(printed) {
            Shape::Question | Shape::AnyPrompt => Some(self.now),
            Shape::ShellPrompt => None,
            Shape::Blank if !is_safe => None,
            _ => self.watch.quiet_at(HOLD),
        }
    }

    #[inline]
    pub(super) fn release_keys(&mut self) {
        while self.keys_due().is_some_and(|due| due <= self.now) {
            if let Some(held) = self
                .keyboard
                .take_held()
                .filter(|held| !self.is_stale(held))
            {
                self.pass_keys(held.keys);
                self.look_for_reader();
            }
        }
    }

    fn pass_keys(&mut self, keys: Bytes) {
        self.outlet.quiet = None;
        self.on_keys(&keys);
        if keys.first() == Some(&CTRL_C) {
            self.discard_unread(false);
        }
        if keys.contains(&CTRL_C) {
            self.note(CANCEL);
            if let Some(task) = self.phase.task() {
                self.batches.interrupt(self.now, task.id);
            }
        }
        if let Some(task) = self.phase.task_mut()
            && keys.iter().any(|key| SIGNAL_KEYS.contains(key))
        {
            task.signalled_at = Some(self.now);
        }
        if let Some(task) = self.phase.task_mut().filter(|_| keys[..] != [CTRL_C]) {
            task.on_keys(keys.ends_with(&[CTRL_C]));
            task.may_be_suspended = keys.ends_with(b"\x1a");
            // The question has been answered.
            if keys.ends_with(b"\r") {
                self.outlet.forget_tail();
            }
        }
        self.turn.disturb();
        self.watch.restart(self.now);
        let layers = self.shell().map_or(0, |shell| shell.escape_layers);
        self.keyboard.press_escaped(keys, layers);
    }

    /// Uses one means of interrupting.
    pub(super) fn apply(&mut self, means: Means) {
        let Some(shell) = self.shell().map(|shell| shell.pid) else {
            return;
        };
        let target = self.phase.task().map(|task| task.id);
        let has_dropped = (self.keyboard).forget(|held| target.is_some() && held.target == target);
        if let Some(task) = self.phase.task_mut() {
            task.has_dropped_keys |= has_dropped;
            task.signalled_at = Some(self.now);
        }
        self.keyboard.discard_keys();
        self.discard_unread(true);
        self.note(means);
        self.turn.disturb();
        if let Means::Shell | Means::ShellAndJob(_) = means {
            self.act(Action::InterruptShell { shell });
        }
        match means {
            Means::Cancel(keys) => self.keyboard.press(keys),
            Means::Quit => self.keyboard.press(&b"\x1c"[..]),
            Means::Suspend => {
                // vim takes the first for the rest of Ctrl-\.
                self.keyboard.press(&b"\x1a\x1a"[..]);
                self.turn.leave_behind(Aftermath::Stopped);
            }
            Means::Job(signal) | Means::ShellAndJob(signal) => self.signal_job(signal),
            Means::Shell => {}
        }
    }

    pub(super) fn signal_job(&mut self, signal: Signal) {
        let Some(shell) = self.levels.innermost() else {
            return;
        };
        let has_command = self.phase.task().is_some();
        if shell.wrapper.on_terminal() {
            self.turn.leave_behind(Aftermath::Killed);
        }
        self.act(Action::SignalJob {
            shell: shell.pid,
            signal,
            has_command,
        });
    }

    /// Has an action carried out on the shell's machine, by the link reader or by the adapter.
    #[inline]
    fn act(&mut self, action: Action) {
        #[cfg(feature = "blocking")]
        self.act_remotely(&action);
        let is_signal = !matches!(action, Action::NoteJobs { .. });
        if self.link.process.is_some() || is_signal && !self.keyboard.has_link_reader() {
            self.actions.push_back(action);
        }
    }

    /// Has a shell at its prompt run the prompt hook again.
    pub(super) fn nudge(&mut self) {
        let is_prompt = guess::shape(self.outlet.tail().bytes()) == Shape::ShellPrompt;
        if let (Some(dialect), Some(task)) = (self.dialect(), self.phase.task_mut()) {
            let keys = dialect.nudge(is_prompt || task.ctrl_cs().has_prompted);
            task.forget_ctrl_cs();
            self.apply(Means::Cancel(keys));
            self.watch.restart(self.now);
        }
    }

    /// A terminal that keeps its output at Ctrl-C keeps its input too, and the shell would run that.
    fn discard_unread(&mut self, always: bool) {
        let has_keys = self.phase.task().is_some_and(|task| task.has_keys());
        let shell = self.shell().filter(|shell| has_keys && shell.is_in_sight());
        if let Some(shell) = shell.map(|shell| shell.pid) {
            self.keyboard.discard_keys();
            self.actions
                .push_back(Action::DiscardInput { shell, always });
        }
    }

    fn note(&mut self, means: Means) {
        self.queries.on_ctrl_c(self.now);
        #[cfg(feature = "blocking")]
        if self.on_terminal() == Some(true) || self.phase.task().is_some_and(|it| it.is_quiet) {
            (self.keyboard.feed.iter_mut()).for_each(|feed| feed.on_interrupt());
        }
        let discards = self
            .shell()
            .is_some_and(|shell| shell.discards_output(&self.link));
        if let Some(task) = self.phase.task_mut() {
            let ctrl_cs = task
                .ctrl_cs()
                .and_one(self.outlet.tail().bytes(), self.watch.seen());
            task.on_means(means, ctrl_cs, discards);
            // A shell that ignores the other keys is still known by the prompt that it showed last.
            if !matches!(means, Means::Quit | Means::Suspend) {
                self.outlet.forget_tail();
            }
        }
    }

    /// Types as much of a command as may go out now, and gives what must wait.
    pub(super) fn type_text(&mut self, task: &mut Task) -> Result<Option<Sending>, Failure> {
        #[cfg(feature = "blocking")]
        self.prepare_streams(task)?;
        #[cfg(feature = "blocking")]
        if !task.is_quiet {
            self.may_have_processes |= crate::wrap::may_leave_processes(&task.text);
        }
        self.keep_keys();
        let shell = self.shell().ok_or(Failure::ShellExited)?.pid;
        // The first command may be typed before an adapter has said whether the shell is local.
        self.act(Action::NoteJobs { shell });
        let Shell {
            wrapper,
            takes_pastes,
            ..
        } = self.levels.innermost().ok_or(Failure::ShellExited)?;
        let (number, text) = (task.id.0, task.scope.apply(wrapper.dialect(), &task.text));
        // A person's type-ahead is for the shell. And on this machine the kernel tells when keys can be
        // typed, which spares the hook to the commands that hardly ever get any.
        // A shell with stopped jobs leaves only at a second `exit`, with no line between the two.
        let may_get_keys =
            !task.is_quiet && (wrapper.relayed || !task.is_unattended) && !self.levels.is_leaving();
        task.hooks.drops_keys =
            may_get_keys && wrapper.on_terminal() && wrapper.has_hooks() && !self.options.watched;
        let takes_pastes = || *takes_pastes || guess::takes_pastes(self.outlet.tail().bytes());
        let is_pasted =
            self.options.watched && wrapper.dialect().quirks().needs_pastes && takes_pastes();
        let paste = |line: Vec<u8>| typed::pasted_if(is_pasted, line);
        if let Input::Unsent(input) = task.scope.input.clone() {
            let runs = wrapper.run_line(&text, &task.scope);
            runs.map_err(Failure::Unsendable)?;
            task.scope.input = Input::Stored;
            if !wrapper.is_checked {
                return Ok(self.offer(task.id, Payload::Input, input, None));
            }
            (wrapper.store(&input)).for_each(|line| self.keyboard.type_line(line));
        }
        if wrapper.sends_as_data(&text) {
            let last = wrapper.run_taken(number, &text, &task.scope, task.hooks);
            let last = paste(last.map_err(Failure::Unsendable)?);
            return Ok(self.offer(task.id, Payload::Text, text, Some(last.into())));
        }
        let around = self.add_followers(task);
        let Shell { wrapper, .. } = self.levels.innermost().ok_or(Failure::ShellExited)?;
        let mut lines = wrapper
            .lines(number, &text, &task.scope, task.hooks)
            .map_err(Failure::Unsendable)?;
        (lines.iter_mut()).for_each(|line| *line = paste(std::mem::take(line)));
        lines.splice(..0, around.before);
        // As one piece, so that the head is either sent with all of its followers or not at all.
        (lines.last_mut().into_iter()).for_each(|last| last.extend(&around.after));
        let is_long = lines.len() > 1 && wrapper.on_terminal();
        let last = lines.pop_if(|_| is_long);
        lines
            .into_iter()
            .for_each(|line| self.keyboard.type_line(line));
        Ok(last.map(|last| Sending::typed(self.type_barrier(AFTER_LONG_TEXT), last.into())))
    }

    fn offer(
        &mut self,
        id: CommandId,
        payload: Payload,
        bytes: Bytes,
        last_line: Option<Bytes>,
    ) -> Option<Sending> {
        let receipt = self.next_number();
        let line = self.shell()?.wrapper.take(id.0, receipt, payload);
        self.keyboard.type_line(line);
        Some(Sending::offered(id, bytes, receipt, last_line))
    }

    /// Has the shell remove the input of the phase's command, which will not run.
    pub(super) fn drop_input(&mut self) {
        let has_input = |task: &&Task| matches!(task.scope.input, Input::Stored);
        if let (Some(_), Some(shell)) = (self.phase.task().filter(has_input), self.shell()) {
            self.keyboard.type_line(shell.wrapper.unlink());
        }
    }

    pub(super) fn type_barrier(&mut self, wait: Duration) -> Barrier {
        let number = self.next_number();
        self.keep_keys();
        if let Some(shell) = self.levels.innermost() {
            self.keyboard
                .type_line(shell.wrapper.sync(number, self.turn.take_aftermath()));
        }
        Barrier::new(self.now, number, wait)
    }

    pub(super) fn type_probe(&mut self, number: u64) {
        self.release_held(false);
        // Some line editors take only CR for Enter, and a pipe takes only LF.
        let (erase, enter) = match self.on_terminal().or(self.link.terminal.then_some(true)) {
            Some(true) => ("\x15", "\r"),
            Some(false) => ("", "\n"),
            None => ("", "\r\n"),
        };
        if !self.keyboard.is_typing() {
            self.keep_keys();
            let line = probe::line(&self.format, number);
            let is_pasted = self.phase.handshake().is_some_and(Handshake::takes_pastes);
            let keys = format!("{erase}{line}{enter}").into_bytes();
            self.keyboard.type_plain(typed::pasted_if(is_pasted, keys));
        }
    }

    /// Begins to load the wrapper, and gives what the shell will ask for, or why it is unfit.
    pub(super) fn type_setup(&mut self, shell: &Shell) -> Result<Option<Vec<u8>>, &'static str> {
        if let Some(courier) = &mut self.keyboard.courier {
            let script = shell.wrapper.checked_setup()?;
            let preface = shell.wrapper.preface(shell.may_keep_input(&self.link));
            courier.deliver(&[preface, script.into_bytes()].concat(), true);
            return Ok(None);
        }
        let (loader, script) = shell.wrapper.loader();
        let is_pasted = shell.wrapper.dialect().quirks().needs_pastes
            && self.phase.handshake().is_some_and(Handshake::takes_pastes);
        self.keyboard.type_line(typed::pasted_if(is_pasted, loader));
        Ok(Some(script))
    }

    /// Asks the kernel about the program that may become a shell, if it is on a local terminal.
    pub(super) fn look_for_handshake(&mut self) {
        self.release_held(false);
        let process = match self.shell() {
            Some(shell) => shell.is_in_sight().then_some(shell.pid),
            None => self.link.process.filter(|_| self.link.terminal),
        };
        match process.filter(|_| self.phase.handshake_mut().is_some_and(Handshake::may_look)) {
            Some(shell) => self.actions.push_back(Action::Inspect { shell }),
            None => self.on_foreground(Foreground::default()),
        }
    }
}
