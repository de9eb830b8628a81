//! Passes each client message to the shell that it names, and lets the shells take turns to reply.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Context, Poll};

use super::errors::Rejection;
use super::named_shell::NamedShell;
use super::{ClientMessage, ErrorCode, Reply, Request, ServerMessage};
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
    /// The shells take turns to send a message, in this order.
    shells: VecDeque<NamedShell>,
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
            shells: VecDeque::new(),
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
        let is_named = |shell: &NamedShell| shell.answers_to(&session_id);
        let result = match (self.shells.iter().position(is_named), &request) {
            (Some(index), _) => self.shells[index].handle(request),
            (None, Request::Interrupt { .. } | Request::Close) => Ok(()),
            (None, Request::UploadData { command_id, .. }) => {
                Err(Rejection::not_running(command_id))
            }
            (None, _) => self.start(&session_id, request),
        };
        Some(result.err()?.message(&session_id, command_id))
    }

    fn start(&mut self, name: &str, request: Request) -> Result<(), Rejection> {
        let open = self.shells.iter().filter(|shell| shell.is_open());
        if open.count() >= self.max_shells || self.shells.len() >= self.max_shells.saturating_mul(2)
        {
            let cause = format!("the limit of {} shells is reached", self.max_shells);
            return Err(Rejection::new(ErrorCode::TooManyShells, cause));
        }
        let opened = (self.open)(name, self.options.clone());
        let mut shell = NamedShell::new(
            name,
            opened.map_err(|error| Rejection::new(ErrorCode::StartFailed, error))?,
            self.options.watched,
        );
        // The client must hear that the old shell has ended before it hears from the new one.
        shell.predecessors = self.shells.iter().filter(|old| old.name == name).count();
        let result = shell.handle(request);
        self.shells.push_back(shell);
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
        self.shells.iter_mut().for_each(NamedShell::close);
    }

    /// Ends each shell as soon as it has no command left to run. That may be never, so follow it
    /// with [`close_all`](Self::close_all) after a while.
    pub fn close_when_idle(&mut self) {
        self.shells.iter_mut().for_each(NamedShell::close_when_idle);
    }

    /// Whether there is no shell, and no message left to receive.
    pub fn is_empty(&self) -> bool {
        self.shells.is_empty()
    }

    fn poll_message(&mut self, cx: &mut Context<'_>) -> Poll<ServerMessage> {
        for _ in 0..self.shells.len() {
            self.shells.rotate_left(1);
            let Some(shell) = self
                .shells
                .back_mut()
                .filter(|shell| shell.predecessors == 0)
            else {
                continue;
            };
            let Poll::Ready(reply) = shell.poll_reply(cx) else {
                continue;
            };
            let message = ServerMessage::new(&shell.name, reply);
            if shell.is_done() {
                self.shells.pop_back();
                let successors = self
                    .shells
                    .iter_mut()
                    .filter(|other| other.name == message.session_id);
                successors.for_each(|shell| shell.predecessors -= 1);
            }
            return Poll::Ready(message);
        }
        Poll::Pending
    }
}

crate::adapter::opaque_debug!(Router);
