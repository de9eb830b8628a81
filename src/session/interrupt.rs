//! Stopping a command, by ever harder means.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use super::handshake::Purpose;
use super::input::CTRL_C;
use super::outlet::{is_shell_prompt, last_line};
use super::waiting::names_read;
use super::{
    Action, CommandId, Event, Failure, Filters, HandshakeError, Phase, State, after, millis,
};
use crate::Signal;
use crate::wrap::{Aftermath, Dialect};

/// A shell can lose a SIGINT that arrives as it forks, so one this early is repeated.
const YOUNG: Duration = millis(100);
const REPEAT: Duration = millis(250);

#[derive(Clone, Copy)]
enum Means {
    /// A control character.
    Key(&'static [u8]),
    /// Ctrl-Z, and SIGKILL for the job once the shell is back.
    Suspend,
    /// A signal for the command's processes.
    Job(Signal),
    /// SIGINT for the shell's group, to make the shell drop the rest of the command.
    Shell,
    /// Both of the above.
    ShellAndJob(Signal),
}

const LOCAL_TERMINAL: &[Means] = &[
    Means::Key(&[CTRL_C]),
    Means::Job(Signal::TERM),
    Means::Job(Signal::KILL),
    Means::ShellAndJob(Signal::KILL),
];
const REMOTE_TERMINAL: &[Means] = &[
    Means::Key(&[CTRL_C]),
    Means::Key(&[CTRL_C]),
    Means::Key(b"\x1c"),
    Means::Suspend,
];
const LOCAL_PIPES: &[Means] = &[
    Means::Shell,
    Means::ShellAndJob(Signal::TERM),
    Means::ShellAndJob(Signal::KILL),
    Means::ShellAndJob(Signal::KILL),
];

pub(super) struct Stopping {
    /// How many means have been tried.
    tried: usize,
    /// When to try the next; `None` once all have failed.
    next_at: Option<Instant>,
}

/// The stopping of a program that holds an unwatched shell, and that no command started.
pub(super) struct Clearing {
    tried: usize,
    next_at: Instant,
}

impl State {
    pub(super) fn interrupt_foreground(&mut self, filters: &mut Filters) {
        if let Some(id) = self
            .active
            .as_ref()
            .map(|active| active.id)
            .or(self.entering())
        {
            return self.interrupt(filters, id);
        }
        if let Some(id) = self.queue.next_for(self.inside()) {
            self.cancel(id);
            if !self.turn.person_busy() && matches!(self.phase, Phase::Working) {
                return;
            }
        }
        self.interrupt_person();
    }

    /// Sends Ctrl-C to whatever keeps an idle shell from its prompt.
    pub(super) fn interrupt_person(&mut self) {
        if self.on_terminal() == Some(true) && !self.is_starting() && !self.keyboard.is_typing() {
            self.keyboard.press(&[CTRL_C]);
            self.note_ctrl_c();
            self.turn.disturb();
            // The kernel cannot tell that the prompt is back, and its marker may have been lost.
            if !self.can_look() && is_shell_prompt(&last_line(self.outlet.tail())) {
                self.turn.take_back();
            }
            // What a person started is theirs to end.
            if !self.options.watched {
                self.clearing.get_or_insert(Clearing {
                    tried: 1,
                    next_at: after(self.now, self.options.interrupt_grace),
                });
            }
        }
    }

    pub(super) fn clearing_timer(&self) -> Option<Instant> {
        Some(self.clearing.as_ref()?.next_at)
    }

    /// Takes the next means against a program that outlived that Ctrl-C.
    pub(super) fn on_clearing_timer(&mut self) {
        let now = self.now;
        let Some(Clearing { tried, .. }) = self.clearing.take_if(|due| due.next_at <= now) else {
            return;
        };
        if let (Some(&Means::Job(signal)), Some(shell)) =
            (LOCAL_TERMINAL.get(tried), self.local_shell())
        {
            self.signal_job(shell, signal);
            self.clearing = Some(Clearing {
                tried: tried + 1,
                next_at: after(now, self.options.interrupt_grace),
            });
        }
    }

    pub(super) fn note_ctrl_c(&mut self) {
        self.queries.on_ctrl_c(self.now);
        if let Some(active) = &mut self.active {
            active.got_ctrl_c = true;
            active.prompted_between_ctrl_cs = active.ctrl_cs_in_a_row > 0
                && (active.prompted_between_ctrl_cs
                    || is_shell_prompt(&line_without_ctrl_c(self.outlet.tail())));
            active.ctrl_cs_in_a_row = active.ctrl_cs_in_a_row.saturating_add(1);
            self.outlet.forget_tail();
        }
    }

    pub(super) fn interrupt(&mut self, filters: &mut Filters, id: CommandId) {
        if self.entering() == Some(id) {
            self.abort_handshake(|_| HandshakeError::Interrupted);
            if self.unload_nested().is_some() {
                filters.each(|filter| filter.unnest(id.0));
            }
        }
        if self.depth_of(id).is_some() {
            self.leave(filters, id);
            return self.interrupt_foreground(filters);
        }
        let Some(active) = self.active.as_mut().filter(|active| active.id == id) else {
            // It waited in vain, perhaps behind a program that was started by stray input.
            let was_kept_waiting = self
                .cancel(id)
                .is_some_and(|timed_out| timed_out || self.is_held_up());
            if was_kept_waiting && self.active.is_none() && !self.options.watched {
                self.interrupt_person();
            }
            return;
        };
        active.enter = false;
        if active
            .stopping
            .as_ref()
            .is_some_and(|stopping| stopping.next_at.is_some())
        {
            return;
        }
        let is_started = active.started.is_some();
        if !is_started && self.keyboard.is_typing() && matches!(self.phase, Phase::Working) {
            // Nothing runs without the last line.
            self.keyboard.stop_typing();
            filters.each(|filter| filter.abandon());
            self.turn.disturb();
            return self.fail_active(Failure::Cancelled);
        }
        // Ctrl-C in the middle of the wrapper would leave no marker at all, so await its start.
        let wait = if is_started {
            Duration::ZERO
        } else {
            self.options.interrupt_grace
        };
        active.stopping = Some(Stopping {
            tried: 0,
            next_at: Some(after(self.now, wait)),
        });
        self.on_interrupt_timer();
    }

    /// Takes a command off the queue, and tells whether it had timed out.
    fn cancel(&mut self, id: CommandId) -> Option<bool> {
        let entry = self.queue.remove(id)?;
        self.fail(id, Failure::Cancelled);
        Some(entry.timed_out)
    }

    /// Carries out an interrupt that was waiting for its command to start, if there is one.
    pub(super) fn resume_interrupt(&mut self) -> bool {
        let Some(stopping) = self
            .active
            .as_mut()
            .and_then(|active| active.stopping.as_mut())
        else {
            return false;
        };
        stopping.tried = 0;
        // By a timer: the command's end may be in the same chunk.
        stopping.next_at = Some(self.now);
        true
    }

    pub(super) fn interrupt_timer(&self) -> Option<Instant> {
        self.active.as_ref()?.stopping.as_ref()?.next_at
    }

    pub(super) fn on_interrupt_timer(&mut self) {
        if self.interrupt_timer().is_none_or(|at| self.now < at) {
            return;
        }
        let ladder = match (self.on_terminal() == Some(true), self.local_shell()) {
            (true, Some(_)) => LOCAL_TERMINAL,
            (true, None) => REMOTE_TERMINAL,
            (false, Some(_)) => LOCAL_PIPES,
            (false, None) => &[],
        };
        let (now, grace) = (self.now, self.options.interrupt_grace);
        let is_recovering = matches!(self.phase, Phase::Greeting(_));
        let Some(active) = &mut self.active else {
            return;
        };
        let is_young = active.started.is_some_and(|started| now < started + YOUNG);
        let Some(stopping) = &mut active.stopping else {
            return;
        };
        let Some(&means) = ladder.get(stopping.tried) else {
            stopping.next_at = None;
            let id = active.id;
            return self.outlet.push(Event::Unstoppable { id });
        };
        let is_first = stopping.tried == 0;
        let is_repeated = is_first && is_young;
        stopping.tried += usize::from(!is_repeated);
        stopping.next_at = Some(after(
            now,
            if is_repeated {
                REPEAT.min(grace)
            } else {
                grace
            },
        ));
        if is_recovering || (!is_first && self.recover_from_remote_exec()) {
            return;
        }
        self.apply(means);
        if !is_first && self.on_terminal() == Some(false) {
            // Commands cannot read it here, and it supplies an end marker that SIGINT cut off.
            self.type_barrier();
        }
    }

    fn apply(&mut self, means: Means) {
        self.turn.disturb();
        let shell = self.local_shell().unwrap_or_default();
        if let Means::Shell | Means::ShellAndJob(_) = means {
            self.actions.push_back(Action::InterruptShell { shell });
        }
        match means {
            Means::Key(key) => {
                self.keyboard.discard_keys();
                self.note_ctrl_c();
                self.keyboard.press(key);
            }
            Means::Suspend => {
                self.turn.note(Aftermath::Stopped);
                self.keyboard.press(b"\x1a");
            }
            // It may be the shell that is busy, or a program that has no group of its own.
            Means::Job(signal) if self.watch.shell_is_in_front() => {
                self.apply(Means::Key(&[CTRL_C]));
                self.signal_job(shell, signal);
            }
            Means::Job(signal) | Means::ShellAndJob(signal) => self.signal_job(shell, signal),
            Means::Shell => {}
        }
    }

    fn signal_job(&mut self, shell: u32, signal: Signal) {
        self.actions.push_back(Action::SignalJob {
            shell,
            signal,
            has_command: self.active.is_some(),
        });
        if self.on_terminal() == Some(true) {
            self.turn.note(Aftermath::Killed);
        }
    }

    /// Has a shell that reads its terminal run its prompt hook again, if it seems to be at its prompt
    /// with the command's end unreported. Says whether it did.
    pub(super) fn nudge(&mut self) -> bool {
        let (Some(dialect), Some(active)) = (self.dialect(), &mut self.active) else {
            return false;
        };
        if !active.may_have_lost_its_end() || names_read(&active.text) {
            return false;
        }
        let line = line_without_ctrl_c(self.outlet.tail());
        let is_prompt = is_shell_prompt(&line);
        let keys = dialect.nudge(is_prompt || active.prompted_between_ctrl_cs);
        let may_cancel_a_question = keys.contains(&CTRL_C) && !line.is_empty() && !is_prompt;
        if may_cancel_a_question {
            return false;
        }
        active.ctrl_cs_in_a_row = 0;
        self.apply(Means::Key(keys));
        self.watch.restart(self.now);
        true
    }

    /// A prompt after Ctrl-C, for a command that never started: its line is gone.
    pub(super) fn on_prompt_while_active(&mut self) {
        let unstarted = self
            .active
            .as_ref()
            .filter(|active| active.started.is_none());
        let stopping = unstarted.and_then(|active| active.stopping.as_ref());
        if stopping.is_some_and(|stopping| stopping.tried > 0)
            && matches!(self.phase, Phase::Working)
        {
            self.greet(Purpose::Recover);
        }
    }

    /// Looks for a new shell if the command's own text says that it started one. A probe is never
    /// typed on less: any other program that outlived Ctrl-C would read it.
    pub(super) fn recover_from_remote_exec(&mut self) -> bool {
        let is_due = matches!(self.phase, Phase::Working)
            && self.on_terminal() == Some(true)
            && !self.can_inspect()
            && self.active.as_ref().is_some_and(|active| {
                let is_over = active.timed_out || active.stopping.is_some();
                is_over && active.started.is_some() && execs_shell(&active.text)
            });
        if is_due {
            self.greet(Purpose::Recover);
        }
        is_due
    }
}

fn line_without_ctrl_c(tail: &[u8]) -> String {
    last_line(tail).replace("^C", "")
}

/// Whether the text ends by replacing the shell with another interactive one.
fn execs_shell(text: &[u8]) -> bool {
    static EXEC: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"(^|[;&|\n])\s*exec\s+(-l\s+|env\s+(-i\s+)?(\w+=\S*\s+)*)?";
        let end = r"(\s+(-[ilf]+|--[\w-]+|a?sh))*[\s;]*(#.*\s*)?$";
        Regex::new(&format!(
            r#"(?-u){start}"?(?<program>[\w/.${{}}-]+)"?{end}"#
        ))
        .expect("a valid regex")
    });
    EXEC.captures(text).is_some_and(|found| {
        let program = String::from_utf8_lossy(&found["program"]);
        matches!(&*program, "$SHELL" | "${SHELL}" | "$0") || Dialect::of_program(&program).is_some()
    })
}
