//! One of the router's shells, with what the protocol has to remember about it.
//!
//! `requests.rs` carries out what the client asks. `events.rs` turns the shell's events into replies,
//! and `output.rs` does that for the bytes that it prints.

mod events;
mod output;
mod requests;

use std::collections::{HashMap, HashSet, VecDeque};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream as _;

use super::Reply;
use super::calls::Calls;
use super::screen_requests::ScreenRequests;
use crate::adapter::driver::Driver;
use crate::adapter::event_source::EventSource;
use crate::output::utf8::Decoder;
use crate::sys::Size;
use crate::tokio::{Events, Shell};
use crate::{CommandId, JobToken, Status};

pub(super) struct NamedShell {
    pub(super) name: String,
    /// How many earlier shells of this name have ended, but still have messages for the client.
    pub(super) predecessors: usize,
    shell: Shell,
    is_watched: bool,
    events: Events,
    /// The client's names for the commands that have not ended.
    names: HashMap<CommandId, String>,
    /// The commands for which the client has asked for `running` messages.
    reports_running: HashSet<CommandId>,
    /// For each stream, an unfinished character and the command that printed it.
    decoders: [(Decoder, Option<CommandId>); 2],
    jobs: HashMap<CommandId, Job>,
    /// The name of each batch, and its commands that have not ended.
    batches: Vec<(String, Vec<CommandId>)>,
    calls: Calls,
    replies: VecDeque<Reply>,
    /// The shell's last known folder.
    cwd: String,
    screen: ScreenRequests,
    size: Size,
    running: Option<CommandId>,
    /// How many commands have not ended, with or without a name. Jobs do not count.
    unfinished: usize,
    closes_when_idle: bool,
    is_closing: bool,
    has_ended: bool,
}

/// A job that has not ended.
#[derive(Default)]
struct Job {
    token: Option<JobToken>,
    has_started: bool,
    decoders: [Decoder; 2],
    screen: ScreenRequests,
}

impl NamedShell {
    pub(super) fn new(name: &str, shell: Shell, is_watched: bool) -> Self {
        Self {
            name: name.to_owned(),
            predecessors: 0,
            is_watched,
            events: shell.events().with_screen(),
            size: shell.handle().driver.with(|driver, _| driver.io.size()),
            shell,
            screen: ScreenRequests::default(),
            running: None,
            names: HashMap::new(),
            reports_running: HashSet::new(),
            decoders: Default::default(),
            jobs: HashMap::new(),
            batches: Vec::new(),
            calls: Calls::new(),
            replies: VecDeque::new(),
            cwd: String::new(),
            unfinished: 0,
            closes_when_idle: false,
            is_closing: false,
            has_ended: false,
        }
    }

    /// A shell that died keeps its name until the client is told, so that a command meant for it
    /// is refused, and does not run in a new shell with none of its state.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.name == name && self.is_open()
    }

    pub(super) fn is_open(&self) -> bool {
        !self.is_closing
    }

    pub(super) fn is_done(&self) -> bool {
        self.has_ended && self.replies.is_empty()
    }

    pub(super) fn close(&mut self) {
        self.is_closing = true;
        self.shell.handle().driver.with(Driver::close);
    }

    pub(super) fn close_when_idle(&mut self) {
        self.closes_when_idle = true;
        if self.unfinished == 0 && self.jobs.is_empty() && self.calls.is_empty() {
            self.close();
        }
    }

    /// Whether a command is about to start, so that the screen and its modes are not its own yet.
    fn is_screen_stale(&self) -> bool {
        self.unfinished > 0 && self.running.is_none()
    }

    /// The next message for the client.
    pub(super) fn poll_reply(&mut self, cx: &mut Context<'_>) -> Poll<Reply> {
        let is_drained = self.replies.is_empty();
        while !self.has_ended && self.may_join() {
            match Pin::new(&mut self.events).poll_next(cx) {
                Poll::Ready(Some(event)) => self.on_event(event),
                Poll::Ready(None) => {
                    self.on_exit(self.shell.exit_status().unwrap_or(Status::Unknown))
                }
                Poll::Pending => break,
            }
        }
        // A download waits for the client, as output does.
        if is_drained && !self.calls.is_empty() {
            self.replies.extend(self.calls.poll(cx));
            if self.closes_when_idle {
                self.close_when_idle();
            }
        }
        let screens = self.screen.poll(self.size, self.is_screen_stale(), cx);
        self.replies.extend(screens);
        for job in self.jobs.values_mut() {
            (self.replies).extend(job.screen.poll(self.size, !job.has_started, cx));
        }
        self.replies.pop_front().map_or(Poll::Pending, Poll::Ready)
    }

    fn id_of(&self, name: &str) -> Option<CommandId> {
        self.names
            .iter()
            .find_map(|(id, used)| (used == name).then_some(*id))
    }

    fn name_of(&self, id: Option<CommandId>) -> Option<String> {
        self.names.get(&id?).cloned()
    }
}
