//! Tracks one command from the moment it leaves the queue until it ends: its time-out, the keys and
//! signals that it was sent, and the markers that it has printed. From those it works out the command's
//! result.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::batch::Followers;
use super::escalation::{Escalation, StopMethod};
use super::heuristics::CtrlCs;
use super::queue::Queued;
use super::quiet::Request;
use super::{CommandId, Failure, Interruption, Stream, after};
use crate::marker::{Kind, Marker};
use crate::wrap::hooks::{Hooks, Role};
use crate::wrap::probe::Hello;
use crate::wrap::scope::Scope;
use crate::{Signal, Status};

/// A command's status, and the shell's folder after it.
pub(super) type End = (Status, Option<PathBuf>);

#[derive(Clone, Copy)]
enum Clock {
    Until(Instant),
    UpSince(Instant),
}

pub(super) struct ActiveCommand {
    pub(super) id: CommandId,
    pub(super) text: Bytes,
    /// The command starts a nested shell, so a handshake begins once it runs.
    pub(super) enters: bool,
    pub(super) is_drawn: bool,
    pub(super) is_quiet: bool,
    pub(super) request: Option<Request>,
    #[cfg_attr(not(feature = "blocking"), expect(dead_code))]
    pub(super) loads_helper_for: Option<CommandId>,
    /// Why the helper would not run the command. This is reported in place of its status.
    pub(super) refusal: Option<Failure>,
    pub(super) scope: Box<Scope>,
    pub(super) hooks: Hooks,
    pub(super) has_no_handle: bool,
    /// The later commands of its batch that the shell already has.
    pub(super) followers: Option<Box<Followers>>,
    /// The command's stream of input, until the helper asks for it.
    #[cfg(feature = "blocking")]
    pub(super) stream: Option<super::InputStream>,
    #[cfg(feature = "blocking")]
    pub(super) needs_no_input: bool,
    /// The helper has stopped reading the command's input from the link.
    pub(super) has_fed_input: bool,
    /// Keys that were meant for the command were dropped before they were typed.
    pub(super) has_dropped_keys: bool,
    /// When the terminal was last inspected, it passed keys on one by one.
    pub(super) takes_single_keys: bool,
    /// When the command was last sent a key or a signal that may end it.
    pub(super) signalled_at: Option<Instant>,
    /// The last key that the command got was Ctrl-Z.
    pub(super) may_be_suspended: bool,
    pub(super) has_ended_shell: bool,
    pub(super) escalation: Option<Escalation>,
    clock: Clock,
    interrupts_on_timeout: bool,
    /// Its duration counts from here, since its begin marker may be read long after it was printed.
    typed_at: Instant,
    started: Option<Instant>,
    has_keys: bool,
    was_signalled: bool,
    ctrl_cs: CtrlCs,
    interruption: Option<Interruption>,
    /// The status and folder from stdout's end marker, while stderr's marker may still be on its way.
    end: Option<End>,
    has_stderr_ended: bool,
}

impl ActiveCommand {
    pub(super) fn new(now: Instant, entry: Queued, timeout: Duration) -> Self {
        Self {
            id: entry.id,
            interrupts_on_timeout: entry.command.interrupt_on_timeout,
            enters: entry.enters,
            is_drawn: entry.command.is_drawn,
            is_quiet: entry.command.is_quiet,
            request: entry.command.request,
            loads_helper_for: entry.command.loads_helper_for,
            refusal: None,
            hooks: Hooks {
                separates_stderr: entry.command.separates_stderr,
                ..Hooks::default()
            },
            has_no_handle: entry.command.has_no_handle,
            followers: None,
            #[cfg(feature = "blocking")]
            stream: entry.command.stream,
            #[cfg(feature = "blocking")]
            needs_no_input: false,
            has_fed_input: false,
            has_dropped_keys: false,
            takes_single_keys: false,
            signalled_at: None,
            scope: Box::new(entry.command.scope),
            may_be_suspended: false,
            has_ended_shell: false,
            escalation: None,
            clock: Clock::Until(after(now, entry.command.timeout.unwrap_or(timeout))),
            text: entry.command.text.into(),
            typed_at: now,
            started: None,
            has_keys: false,
            was_signalled: false,
            ctrl_cs: CtrlCs::default(),
            interruption: None,
            end: None,
            has_stderr_ended: false,
        }
    }

    /// Makes this the command that the shell runs after `previous`, in the same line.
    pub(super) fn follow(&mut self, previous: &Self, followers: Box<Followers>) {
        self.hooks = Hooks {
            role: Role::Follower,
            ..previous.hooks
        };
        self.followers = Some(followers);
        // Keys and interrupts that were meant for that command may have reached this one.
        (self.has_keys, self.interruption) = (previous.has_keys, previous.interruption);
    }

    #[inline]
    pub(super) fn has_followers(&self) -> bool {
        (self.followers.as_ref()).is_some_and(|followers| !followers.rest.is_empty())
    }

    /// Whether its stderr goes through the pipe that was opened for the command `id`.
    #[cfg(feature = "blocking")]
    pub(super) fn shares_streams_with(&self, id: CommandId) -> bool {
        self.id == id || (self.followers.as_ref()).is_some_and(|followers| followers.head == id)
    }

    pub(super) fn has_ended_on(&self, stream: Stream) -> bool {
        match stream {
            Stream::Stdout => self.end.is_some(),
            Stream::Stderr => self.has_stderr_ended,
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match self.clock {
            Clock::Until(at) => Some(at),
            Clock::UpSince(_) => None,
        }
    }

    pub(super) fn timed_out_at(&self) -> Option<Instant> {
        match self.clock {
            Clock::Until(_) => None,
            Clock::UpSince(at) => Some(at),
        }
    }

    #[cfg(feature = "blocking")]
    pub(super) fn restart_clock(&mut self, now: Instant, timeout: Duration) {
        if let Clock::Until(at) = &mut self.clock {
            *at = after(now, timeout);
        }
    }

    /// Notes that the command's time is up. Returns its id, and whether it is to be interrupted.
    pub(super) fn time_out(&mut self, now: Instant) -> (CommandId, bool) {
        self.clock = Clock::UpSince(now);
        (self.id, self.interrupts_on_timeout)
    }

    pub(super) fn is_unstoppable(&self) -> bool {
        self.escalation
            .as_ref()
            .is_some_and(|it| it.deadline().is_none())
    }

    /// Whether its caller has stopped expecting it to end by itself.
    pub(super) fn is_given_up(&self) -> bool {
        self.deadline().is_none() || self.escalation.is_some()
    }

    pub(super) fn started(&self) -> Option<Instant> {
        self.started
    }

    pub(super) fn on_last_line(&mut self, now: Instant) {
        self.typed_at = now;
    }

    pub(super) fn on_start(&mut self, now: Instant) {
        self.started = Some(now);
        (self.followers.iter_mut()).for_each(|followers| followers.next = None);
        // An interrupt that waited for the start now goes out. A timer sends it, because the end marker
        // may be in this same chunk.
        self.escalation = self.escalation.take().map(|_| Escalation::new(now));
    }

    /// Begins to stop the command at the given time, unless that is already under way.
    pub(super) fn stop(&mut self, at: Instant) {
        self.enters = false;
        if self.escalation.is_none() || self.is_unstoppable() {
            self.escalation = Some(Escalation::new(at));
        }
    }

    pub(super) fn was_signalled(&self) -> bool {
        self.was_signalled
    }

    pub(super) fn has_keys(&self) -> bool {
        self.has_keys
    }

    pub(super) fn ctrl_cs(&self) -> CtrlCs {
        self.ctrl_cs
    }

    /// Whether its end marker may never come. One Ctrl-C sends a shell to its prompt hook, and a second
    /// can cut that hook short.
    pub(super) fn may_have_lost_its_end(&self) -> bool {
        self.started.is_some() && self.ctrl_cs.count > 1
    }

    pub(super) fn may_have_lost_output(&self) -> bool {
        self.interruption
            .is_some_and(|interruption| interruption.output_may_be_missing)
    }

    pub(super) fn on_keys(&mut self, ends_with_ctrl_c: bool) {
        self.has_keys = true;
        if !ends_with_ctrl_c {
            self.forget_ctrl_cs();
        }
    }

    pub(super) fn forget_ctrl_cs(&mut self) {
        self.ctrl_cs = CtrlCs::default();
    }

    /// Notes what was done to stop the command. `discards` says whether the terminal drops pending
    /// output at a signal key.
    pub(super) fn on_stop_method(&mut self, method: StopMethod, ctrl_cs: CtrlCs, discards: bool) {
        self.ctrl_cs = ctrl_cs;
        self.may_be_suspended = matches!(method, StopMethod::Suspend);
        self.was_signalled |= matches!(method, StopMethod::SignalShellAndJob(_));
        let interruption = self.interruption.get_or_insert_default();
        let is_key = !matches!(
            method,
            StopMethod::SignalShell | StopMethod::SignalShellAndJob(_)
        );
        interruption.output_may_be_missing |= is_key && discards;
        interruption.cut_short |=
            !matches!(method, StopMethod::Cancel(_) | StopMethod::SignalShell);
        // These keys reach only the program, and the shell goes on with the rest of the command.
        interruption.rest_may_have_run |= matches!(method, StopMethod::Quit | StopMethod::Suspend);
    }

    /// Notes that the shell may have run a part of the command after the interrupt had reached it.
    pub(super) fn on_shell_continued(&mut self) {
        if let Some(interruption) = &mut self.interruption {
            interruption.rest_may_have_run = true;
        }
    }

    /// Takes an end marker, and gives the status and folder once the command has ended on every stream.
    pub(super) fn on_end(
        &mut self,
        stream: Stream,
        marker: &Marker<'_>,
        marks_stderr: bool,
    ) -> Option<End> {
        match stream {
            Stream::Stdout => self.end = Some((marker.status(), marker.cwd())),
            Stream::Stderr => self.has_stderr_ended = true,
        }
        // The status came from the prompt hook. So the end marker was dropped, and with it the last
        // output.
        if let (Kind::Prompt, Some(interruption)) = (marker.kind(), &mut self.interruption) {
            interruption.cut_short |= interruption.output_may_be_missing;
        }
        self.end.take_if(|_| self.has_stderr_ended || !marks_stderr)
    }

    pub(super) fn take_end(&mut self) -> Option<End> {
        self.end.take()
    }

    /// Works out the status of a command that printed no end marker, from the answer to a later probe
    /// and the `$?` in that answer.
    pub(super) fn unmarked_end(&self, hello: Hello, status: Status) -> Result<Status, Failure> {
        match (hello.last_command == self.id.0, self.started) {
            _ if (self.followers.as_ref()).is_some_and(|it| it.contains(hello.last_command)) => {
                Err(Failure::Lost)
            }
            // A shell that dropped the command's line may still have an older success in `$?`, so only
            // a failure is believed.
            (true, _) if !status.success() => Ok(status),
            (true, _) | (false, Some(_)) => Ok(Status::Unknown),
            // The command may have replaced the shell, and Ctrl-C may have dropped its begin marker.
            (false, None) if hello.last_command == 0 && self.may_have_lost_output() => {
                Err(Failure::Lost)
            }
            (false, None) => Err(Failure::NotDelivered),
        }
    }

    pub(super) fn duration(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.typed_at)
    }

    /// Says what an interrupt did to the command, given the status that it ended with.
    pub(super) fn interruption(&self, status: Status) -> Option<Interruption> {
        let mut interruption = self.interruption?;
        // A shell that traps SIGINT goes on, and then reports the status of whatever it ran next.
        let deaths = [Signal::INT, Signal::TERM, Signal::KILL].map(Status::Signal);
        let has_died = deaths.iter().any(|death| death.code() == status.code());
        interruption.rest_may_have_run |= self.was_signalled && !has_died;
        Some(interruption)
    }
}
