//! Handles each message that tmux sends to a [`PaneWatcher`]: the pane's output, replies to our
//! commands, notifications, and the end of the connection.

use std::time::{Duration, Instant};

use super::{PaneWatcher, Phase, QUERY_INTERVAL, Reply};
use crate::Status;
use crate::tmux::Reason;
use crate::tmux::command;
use crate::tmux::control::Event;
use crate::tmux::pane_state::PaneState;
use crate::tmux::processes::Processes;

/// The length at which an error message, and each of its lines, is cut off.
const MAX_MESSAGE: usize = 1024;

impl PaneWatcher {
    pub(super) fn on_event(&mut self, event: Event<'_>, now: Instant) {
        if let Phase::Over(_) = self.phase {
            return;
        }
        match event {
            Event::Output { pane, bytes } => self.on_output(pane, bytes),
            Event::Begin { requested, .. } => {
                self.message.clear();
                self.reply = match requested {
                    false => Reply::Unrequested,
                    true if std::mem::take(&mut self.is_screen_next) => Reply::Screen,
                    true => Reply::Tagged,
                };
            }
            Event::Reply(line) if self.reply == Reply::Screen => {
                self.screen.push(line);
                self.screen.push(b"\n");
            }
            Event::Reply(line) | Event::Other(line) => {
                let line = String::from_utf8_lossy(&line[..line.len().min(MAX_MESSAGE)]);
                if self.reply == Reply::Tagged {
                    self.on_reply(&line, now);
                }
                self.note(&line);
            }
            Event::End { failed, .. } => {
                let reply = std::mem::replace(&mut self.reply, Reply::Unrequested);
                if failed {
                    self.on_error(reply);
                } else {
                    self.message.clear();
                }
            }
            Event::Notification { name, arguments } => self.on_notification(name, arguments),
            Event::TooLong => self.has_gap = true,
        }
    }

    fn note(&mut self, line: &str) {
        if self.message.len() < MAX_MESSAGE {
            self.message.extend([" ", line]);
        }
    }

    fn on_output(&mut self, pane: u32, bytes: &[u8]) {
        if self.pane.as_ref().is_none_or(|own| own.pane != pane) {
            return;
        }
        let Some(supervisor) = &mut self.supervisor else {
            return self.output.extend_from_slice(bytes);
        };
        let was_done = supervisor.is_done;
        supervisor.filter(bytes, &mut self.output);
        let has_ended = supervisor.is_done && !was_done;
        if supervisor.program.is_some() {
            self.start_running();
        }
        if has_ended {
            self.query_state();
        }
    }

    fn start_running(&mut self) {
        if let Phase::Preparing = self.phase {
            self.phase = Phase::Running;
            self.deadline = None;
        }
    }

    fn on_reply(&mut self, line: &str, now: Instant) {
        if let Some(fields) = line.strip_prefix(command::STATE) {
            self.is_querying = false;
            match (self.phase, PaneState::read(fields)) {
                (Phase::Finding, Some(state)) => self.on_found(state),
                (Phase::Finding, None) => self.fail("tmux cannot find the pane".into()),
                (Phase::Preparing | Phase::Running, state) => self.on_state(state, now),
                (Phase::Leaving(_) | Phase::Over(_), _) => {}
            }
        } else if let Some(value) = line.strip_prefix(command::OPTION) {
            self.old_option = Some(value.to_owned());
        } else if line.starts_with(command::PASTE_USAGE) {
            self.paster.on_usage(line);
        } else if line == command::TYPED {
            self.unconfirmed = self.unconfirmed.saturating_sub(1);
        } else if line == command::SCREEN {
            self.is_screen_next = true;
        } else if line == command::DONE {
            self.must_restore_option = false;
            self.abort();
        }
    }

    fn on_error(&mut self, reply: Reply) {
        match reply {
            Reply::Screen => self.screen = crate::output::Capture::new(0),
            Reply::Tagged if self.is_starting() => self.fail(format!("tmux:{}", self.message)),
            // This may be a user's hook that failed. If our own command line fails, the client
            // exits.
            Reply::Unrequested => {}
            // The pane has gone. The next query will show that.
            Reply::Tagged => self.is_querying = false,
        }
    }

    fn on_notification(&mut self, name: &[u8], arguments: &[u8]) {
        match name {
            b"exit" if self.is_starting() && !arguments.is_empty() => {
                self.note(&String::from_utf8_lossy(
                    &arguments[..arguments.len().min(MAX_MESSAGE)],
                ));
            }
            b"sessions-changed" => self.sessions_changed = true,
            b"session-changed" => {
                self.client.on_attached();
                let id = arguments
                    .split(|&byte| byte == b' ')
                    .next()
                    .unwrap_or_default();
                let id = str::from_utf8(id).ok().and_then(|id| id.strip_prefix('$'));
                self.session = id.and_then(|id| id.parse().ok());
            }
            b"layout-change" | b"window-close" | b"unlinked-window-close" => {}
            _ => return,
        }
        if let Phase::Running = self.phase {
            self.query_state();
        }
    }

    fn on_found(&mut self, state: PaneState) {
        self.processes = Processes::find(&state);
        let pane = self.pane.insert(state).pane;
        if let Err(error) = self.client.on_answer() {
            return self.fail(error.to_string());
        }
        if self.is_ours() && self.processes.is_none() {
            return self.fail("the pane's process has ended, or is out of reach".into());
        }
        self.phase = Phase::Preparing;
        if self.is_ours() {
            // The supervisor script waits for this line before it starts the program.
            return self.client.send(&self.paster.type_some(pane, b"\n").0);
        }
        self.must_restore_option = true;
        self.client
            .send(&command::line(&command::set_remain_on_exit(
                pane,
                Some("on"),
            )));
        self.follow(self.pane.as_ref().map(|pane| pane.session));
        self.query_state();
    }

    /// Moves our client to the pane's session, because tmux sends a client only that session's
    /// output.
    fn follow(&mut self, session: Option<u32>) {
        if let Some(session) = session.filter(|_| session != self.session) {
            self.client.send(&command::join(session));
        }
    }

    fn on_state(&mut self, state: Option<PaneState>, now: Instant) {
        self.sessions_changed = false;
        if !self.is_ours() {
            self.start_running();
        }
        let (Some(state), Some(first)) = (state, &self.pane) else {
            return self.leave(Reason::SessionTerminated.into());
        };
        if state.pane != first.pane {
            return self.leave(Reason::SessionTerminated.into());
        }
        if state.process != first.process {
            // `respawn-pane` has put another process in its place.
            return self.leave(Reason::CommandCompleted.into());
        }
        if state.is_dead && self.is_starting() {
            return self.fail("the pane ended before its program started".into());
        }
        if state.is_dead && (state.status != Status::Unknown || self.was_reaped) {
            return self.leave(state.completion());
        }
        self.follow(Some(state.session));
        if state.is_dead || self.is_program_done() {
            self.await_status(state.is_dead, now);
        }
    }

    /// Queries the pane again soon, and then less often. Either its status is about to come, or
    /// tmux has missed the SIGCHLD and must be made to reap the process.
    fn await_status(&mut self, is_dead: bool, now: Instant) {
        self.overdue = self.overdue.saturating_add(1);
        if self.overdue.is_power_of_two() && (is_dead || self.overdue >= 8) {
            self.client.send(command::REAP);
        }
        self.next_query =
            now + QUERY_INTERVAL.min(Duration::from_millis(1 << self.overdue.min(7)) / 2);
    }

    pub(super) fn on_disconnect(&mut self) {
        if self.is_starting() {
            return self.fail(match self.message.as_str() {
                "" => "tmux ended without a word".into(),
                said => format!("tmux:{said}"),
            });
        }
        let reason = if !self.client.is_server_up() || self.client.is_socket_gone() {
            Reason::SocketTerminated
        } else if self.sessions_changed || self.processes.as_ref().is_some_and(Processes::is_reaped)
        {
            Reason::SessionTerminated
        } else {
            Reason::Detached
        };
        self.finish(reason.into());
    }
}
