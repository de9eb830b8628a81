//! JSON messages for web terminals and other clients, and a router over many named shells.
//!
//! The router knows nothing of how messages travel. `docs/protocol.md` lists the messages.
//!
//! ```
//! use exitmark::protocol::{Reply, Router};
//! use exitmark::{Options, Transport, tokio::Shell};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! let mut router = Router::new(Options::new(), |_name, options| Shell::open(Transport::pty("sh"), options));
//! let json = br#"{"type":"command","sessionId":"a","command":"(exit 3)","commandId":"1"}"#;
//! assert_eq!(router.handle_json(json), None);
//! loop {
//!     if let Reply::CommandComplete { exit_code, .. } = router.recv().await.reply {
//!         break assert_eq!(exit_code, 3);
//!     }
//! }
//! # }
//! ```

mod channel;
mod chores;
mod faults;
mod inbox;
mod json;
mod listed_job;
mod parse;
mod reply;
mod request;
mod view;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Context, Poll};

use self::channel::Channel;
pub use self::json::parse_json;
pub use self::listed_job::ListedJob;
pub use self::parse::MAX_MESSAGE;
use self::reply::Fault;
pub use self::reply::{ErrorCode, Reply, ScreenReason, ServerMessage};
pub use self::request::{ClientMessage, Request};
use crate::tokio::Shell;
use crate::{Options, Result};

type Opener = dyn FnMut(&str, Options) -> Result<Shell> + Send;

/// Routes client messages to named shells, and their events back.
///
/// Give it each client message, and send on both what it answers and what
/// [`recv`](Self::recv) gives. A client that reads slowly makes its shells wait. Dropping the router
/// ends them.
pub struct Router {
    options: Options,
    open: Box<Opener>,
    max_shells: usize,
    /// In the order in which they are next heard.
    channels: VecDeque<Channel>,
}

impl Router {
    /// A router that calls `open` with a shell's name on its first use. `open` must pass on the
    /// options that it is given: these ones, made [watched](Options::watched).
    pub fn new(
        options: Options,
        open: impl FnMut(&str, Options) -> Result<Shell> + Send + 'static,
    ) -> Self {
        Self {
            // The next use of a name starts a new shell in any case.
            options: options.watched(true).restart(false),
            open: Box::new(open),
            max_shells: 64,
            channels: VecDeque::new(),
        }
    }

    /// How many shells may be open at once. As many again may be closed and still have messages
    /// for the client. Default: 64.
    #[must_use]
    pub fn max_shells(mut self, shells: usize) -> Self {
        self.max_shells = shells;
        self
    }

    /// Whether `output` is the view for a person, with the prompt and each command as written.
    /// Otherwise it is exactly what commands print, and a round trip is several times faster.
    /// Default: yes.
    #[must_use]
    pub fn watched(mut self, watched: bool) -> Self {
        self.options.watched = watched;
        self
    }

    /// [Parses](ClientMessage::parse) and [handles](Self::handle) a message.
    #[must_use = "the client must get this answer"]
    pub fn handle_json(&mut self, json: &[u8]) -> Option<ServerMessage> {
        match ClientMessage::parse(json) {
            Ok(message) => self.handle(message?),
            Err(error) => Some(error),
        }
    }

    /// Acts on a message, and gives the immediate answer if it has one: `pong`, or an `error`.
    #[must_use = "the client must get this answer"]
    pub fn handle(&mut self, message: ClientMessage) -> Option<ServerMessage> {
        let ClientMessage {
            request,
            session_id,
        } = message;
        if matches!(request, Request::Ping) {
            return Some(ServerMessage::new(&session_id, Reply::Pong));
        }
        let command_id = request.new_id().cloned();
        let is_named = |channel: &Channel| channel.answers_to(&session_id);
        let result = match (self.channels.iter().position(is_named), &request) {
            (Some(index), _) => self.channels[index].handle(request),
            (None, Request::Interrupt { .. } | Request::Close) => Ok(()),
            (None, Request::UploadData { command_id, .. }) => Err(faults::not_running(command_id)),
            (None, _) => self.start(&session_id, request),
        };
        let (code, cause) = result.err()?;
        Some(ServerMessage::error(&session_id, command_id, code, cause))
    }

    fn start(&mut self, name: &str, request: Request) -> Result<(), Fault> {
        let open = self.channels.iter().filter(|channel| channel.is_open());
        if open.count() >= self.max_shells
            || self.channels.len() >= self.max_shells.saturating_mul(2)
        {
            let cause = format!("the limit of {} shells is reached", self.max_shells);
            return Err((ErrorCode::TooManyShells, cause));
        }
        let shell = (self.open)(name, self.options.clone());
        let mut channel = Channel::new(
            name,
            shell.map_err(|error| (ErrorCode::StartFailed, error.to_string()))?,
            self.options.watched,
        );
        // The client must hear that the old shell has ended before it hears from the new one.
        channel.elders = self.channels.iter().filter(|old| old.name == name).count();
        let result = channel.handle(request);
        self.channels.push_back(channel);
        result
    }

    /// The next message from any shell. It is cancel-safe, and waits while there is no shell.
    pub async fn recv(&mut self) -> ServerMessage {
        tokio::task::coop::consume_budget().await;
        poll_fn(|cx| self.poll_message(cx)).await
    }

    /// Ends every shell. [`recv`](Self::recv) gives their last messages, until the router
    /// [is empty](Self::is_empty).
    pub fn close_all(&mut self) {
        self.channels.iter_mut().for_each(Channel::close);
    }

    /// Ends each shell as soon as it has no command left to run. That may be never, so follow it
    /// with [`close_all`](Self::close_all) after a while.
    pub fn close_when_idle(&mut self) {
        self.channels.iter_mut().for_each(Channel::close_when_idle);
    }

    /// Whether there is no shell, and no message left to receive.
    pub fn is_empty(&self) -> bool {
        self.channels.is_empty()
    }

    fn poll_message(&mut self, cx: &mut Context<'_>) -> Poll<ServerMessage> {
        for _ in 0..self.channels.len() {
            self.channels.rotate_left(1);
            let Some(channel) = self
                .channels
                .back_mut()
                .filter(|channel| channel.elders == 0)
            else {
                continue;
            };
            let Poll::Ready(reply) = channel.poll_reply(cx) else {
                continue;
            };
            let message = ServerMessage::new(&channel.name, reply);
            if channel.is_done() {
                self.channels.pop_back();
                let younger = self
                    .channels
                    .iter_mut()
                    .filter(|other| other.name == message.session_id);
                younger.for_each(|channel| channel.elders -= 1);
            }
            return Poll::Ready(message);
        }
        Poll::Pending
    }
}

crate::adapter::opaque_debug!(Router);
