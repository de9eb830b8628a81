//! A command from when it is typed until it ends.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::batch::Followers;
use super::guess::CtrlCs;
use super::queue::Queued;
use super::quiet::Request;
use super::stopping::{Means, Stopping};
use super::{CommandId, Failure, Interruption, Stream, after};
use crate::marker::{Kind, Marker};
use crate::wrap::batch::Role;
use crate::wrap::hooks::Hooks;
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

pub(super) struct Task {
    pub(super) id: CommandId,
    pub(super) text: Bytes,
    /// It is to be entered once it starts.
    pub(super) enters: bool,
    pub(super) is_drawn: bool,
    pub(super) is_quiet: bool,
    pub(super) request: Option<Request>,
    pub(super) loads_helper_for: Option<CommandId>,
    /// Why the helper would not run it. This takes the place of its status.
    pub(super) refusal: Option<Failure>,
    pub(super) scope: Box<Scope>,
    pub(super) hooks: Hooks,
    pub(super) is_unattended: bool,
    /// Present while the shell runs ahead in its batch.
    pub(super) followers: Option<Box<Followers>>,
    /// Its stream of input, until the helper asks for that.
    #[cfg(feature = "blocking")]
    pub(super) stream: Option<super::InputStream>,
    #[cfg(feature = "blocking")]
    pub(super) needs_no_input: bool,
    /// The helper has stopped reading the link for its input.
    pub(super) has_fed_input: bool,
    /// Keys that were meant for it were dropped before they were typed.
    pub(super) has_dropped_keys: bool,
    /// Its terminal was last seen to pass keys on one by one.
    pub(super) takes_single_keys: bool,
    /// When it was last sent a key or a signal that may end it.
    pub(super) signalled_at: Option<Instant>,
    /// The last key that it got was Ctrl-Z.
    pub(super) may_be_suspended: bool,
    pub(super) has_ended_shell: bool,
    pub(super) stopping: Option<Stopping>,
    clock: Clock,
    interrupts_on_timeout: bool,
    /// It cannot have begun before this. Its begin marker may be read much later than it began.
    typed_at: Instant,
    started: Option<Instant>,
    has_keys: bool,
    was_signalled: bool,
    ctrl_cs: CtrlCs,
    interruption: Option<Interruption>,
    /// What stdout's end marker said, while stderr's may still be on its way.
    end: Option<End>,
    has_stderr_ended: bool,
}

impl Task {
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
            is_unattended: entry.command.is_unattended,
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
            stopping: None,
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
        // What was meant for that command may have reached this one.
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

    /// Gives its id, and whether it is to be interrupted.
    pub(super) fn time_out(&mut self, now: Instant) -> (CommandId, bool) {
        self.clock = Clock::UpSince(now);
        (self.id, self.interrupts_on_timeout)
    }

    pub(super) fn is_unstoppable(&self) -> bool {
        self.stopping
            .as_ref()
            .is_some_and(|it| it.deadline().is_none())
    }

    /// Whether its caller has stopped expecting it to end by itself.
    pub(super) fn is_given_up(&self) -> bool {
        self.deadline().is_none() || self.stopping.is_some()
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
        // By a timer, since its end may be in the same chunk.
        self.stopping = self.stopping.take().map(|_| Stopping::new(now));
    }

    /// Begins to stop it, unless that is under way.
    pub(super) fn stop(&mut self, at: Instant) {
        self.enters = false;
        if self.stopping.is_none() || self.is_unstoppable() {
            self.stopping = Some(Stopping::new(at));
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

    /// One Ctrl-C sends a shell to the prompt hook, and the next can cut that short.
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

    /// Notes a means, and whether a key `discards` pending output.
    pub(super) fn on_means(&mut self, means: Means, ctrl_cs: CtrlCs, discards: bool) {
        self.ctrl_cs = ctrl_cs;
        self.may_be_suspended = matches!(means, Means::Suspend);
        self.was_signalled |= matches!(means, Means::ShellAndJob(_));
        let interruption = self.interruption.get_or_insert_default();
        let is_key = !matches!(means, Means::Shell | Means::ShellAndJob(_));
        interruption.output_may_be_missing |= is_key && discards;
        interruption.cut_short |= !matches!(means, Means::Cancel(_) | Means::Shell);
        // These reach the program alone, and its shell carries on.
        interruption.rest_may_have_run |= matches!(means, Means::Quit | Means::Suspend);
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
        // It is told at the prompt: the end marker went, and whatever was just before it.
        if let (Kind::Prompt, Some(interruption)) = (marker.kind(), &mut self.interruption) {
            interruption.cut_short |= interruption.output_may_be_missing;
        }
        self.end.take_if(|_| self.has_stderr_ended || !marks_stderr)
    }

    pub(super) fn take_end(&mut self) -> Option<End> {
        self.end.take()
    }

    /// How it ended without a marker, given the answer to a later probe and the `$?` in that.
    pub(super) fn unmarked_end(&self, hello: Hello, status: Status) -> Result<Status, Failure> {
        match (hello.last_command == self.id.0, self.started) {
            _ if (self.followers.as_ref()).is_some_and(|it| it.contains(hello.last_command)) => {
                Err(Failure::Lost)
            }
            // A shell that dropped the command's line may have kept an older success in `$?`.
            (true, _) if !status.success() => Ok(status),
            (true, _) | (false, Some(_)) => Ok(Status::Unknown),
            // It may have replaced the shell, and Ctrl-C may have taken its begin marker.
            (false, None) if hello.last_command == 0 && self.may_have_lost_output() => {
                Err(Failure::Lost)
            }
            (false, None) => Err(Failure::NotDelivered),
        }
    }

    pub(super) fn duration(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.typed_at)
    }

    /// What was done to it, given how it ended.
    pub(super) fn interruption(&self, status: Status) -> Option<Interruption> {
        let mut interruption = self.interruption?;
        // A shell that traps SIGINT goes on, and then tells the status of what came after.
        let deaths = [Signal::INT, Signal::TERM, Signal::KILL].map(Status::Signal);
        let has_died = deaths.iter().any(|death| death.code() == status.code());
        interruption.rest_may_have_run |= self.was_signalled && !has_died;
        Some(interruption)
    }
}
