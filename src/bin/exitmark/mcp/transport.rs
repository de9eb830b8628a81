//! Carries MCP messages as lines of JSON, with a thread for each direction.
//!
//! The SDK's own transport ignores a message that it cannot parse, so the client waits for good, and
//! it buffers without limit. This one answers such a message with an error, and stops reading while
//! the client leaves many answers unread.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, mpsc as blocking};
use std::time::Duration;

use exitmark::protocol::{MAX_MESSAGE, parse_json};
use rmcp::model::RequestId;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use tokio::sync::{mpsc, watch};

/// With this many bytes of answers unwritten, no further message is read.
const MAX_UNWRITTEN: usize = 4 << 20;
/// How long the client gets to read the last answers.
const CLOSING_TIME: Duration = Duration::from_secs(5);
/// How far a message that is too large is searched for its id.
const MAX_SEARCHED: u64 = 16 * MAX_MESSAGE as u64;

type Request = RxJsonRpcMessage<RoleServer>;
type Response = TxJsonRpcMessage<RoleServer>;
/// A client's message, or the error with which to answer it.
type Incoming = Result<Request, Box<Response>>;

pub(super) struct Lines {
    incoming: mpsc::Receiver<Incoming>,
    outgoing: blocking::Sender<Vec<u8>>,
    /// How many bytes the writing thread has yet to write. `None` once writing has failed.
    unwritten: Arc<watch::Sender<Option<usize>>>,
}

impl Lines {
    pub(super) fn new(
        input: impl Read + Send + 'static,
        mut output: impl Write + Send + 'static,
    ) -> Self {
        let (sender, incoming) = mpsc::channel(1);
        std::thread::spawn(move || read_messages(BufReader::new(input), &sender));
        let (outgoing, lines) = blocking::channel::<Vec<u8>>();
        let unwritten = Arc::new(watch::Sender::new(Some(0)));
        let count = Arc::clone(&unwritten);
        std::thread::spawn(move || {
            for line in lines {
                let written = output.write_all(&line).and_then(|()| output.flush());
                count.send_modify(|count| {
                    *count = count.filter(|_| written.is_ok()).map(|it| it - line.len())
                });
            }
        });
        Self {
            incoming,
            outgoing,
            unwritten,
        }
    }

    fn queue(&self, message: &Response) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.unwritten
            .send_modify(|count| *count = count.map(|it| it + line.len()));
        (self.outgoing.send(line)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    /// Waits until at most `limit` bytes are unwritten. It gives `None` if writing has failed.
    fn written_down_to(&self, limit: usize) -> impl Future<Output = Option<usize>> + use<> {
        let mut unwritten = self.unwritten.subscribe();
        async move {
            *unwritten
                .wait_for(|count| *count <= Some(limit))
                .await
                .ok()?
        }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: Response) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // A call's next progress report waits for this, so those cannot pile up either.
        let (queued, room) = (self.queue(&message), self.written_down_to(MAX_UNWRITTEN));
        async move {
            room.await;
            queued
        }
    }

    async fn receive(&mut self) -> Option<Request> {
        loop {
            self.written_down_to(MAX_UNWRITTEN).await?;
            match self.incoming.recv().await? {
                Ok(request) => return Some(request),
                Err(refusal) => self.queue(&refusal).ok()?,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        tokio::time::timeout(CLOSING_TIME, self.written_down_to(0)).await?;
        Ok(())
    }
}

fn read_messages(mut input: impl BufRead, messages: &mpsc::Sender<Incoming>) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        (&mut input)
            .take(MAX_MESSAGE as u64 + 2)
            .read_until(b'\n', &mut line)?;
        if line.is_empty() {
            return Ok(());
        }
        let is_whole = line.ends_with(b"\n");
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let message = if line.len() > MAX_MESSAGE + usize::from(is_whole) {
            // Some clients write the id last.
            let mut rest = RestOfLine(&mut input, is_whole);
            let id = find_id(json.chain(&mut rest).take(MAX_SEARCHED));
            io::copy(&mut rest, &mut io::sink())?;
            let cause = format!("the message is over the limit of {MAX_MESSAGE} bytes");
            Some(refusal(ErrorData::invalid_request(cause, None), id))
        } else {
            parse(json)
        };
        drop(line);
        if message.is_some_and(|message| messages.blocking_send(message).is_err()) {
            return Ok(());
        }
    }
}

/// It gives `None` for a line that needs no answer: a blank one, or an unknown notification.
fn parse(json: &[u8]) -> Option<Incoming> {
    let value = match parse_json(json) {
        Ok(value) => value,
        Err(_) if json.trim_ascii().is_empty() => return None,
        Err(error) => {
            let error = ErrorData::parse_error(format!("invalid JSON: {error}"), None);
            return Some(refusal(error, find_id(json)));
        }
    };
    let is_notification = value.get("id").is_none() && value["method"].is_string();
    match serde_json::from_value(value) {
        Ok(request) => Some(Ok(request)),
        Err(_) if is_notification => None,
        Err(_) => {
            let error = ErrorData::invalid_request("the message is no JSON-RPC request", None);
            Some(refusal(error, find_id(json)))
        }
    }
}

fn refusal(error: ErrorData, id: Option<RequestId>) -> Incoming {
    Err(Box::new(Response::error(error, id)))
}

/// Finds the id of a message that cannot be parsed. Values that are only skipped may hold half a
/// character, or be nested to any depth.
fn find_id(json: impl Read) -> Option<RequestId> {
    struct Finder<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while let Some(name) = fields.next_key::<String>()? {
                match name.as_str() {
                    "id" => *self.0 = Some(fields.next_value()?),
                    _ => drop(fields.next_value::<IgnoredAny>()?),
                }
            }
            Ok(())
        }
    }

    let mut id = None;
    // An error after the id does not matter.
    let _ = serde_json::Deserializer::from_reader(BufReader::new(json))
        .deserialize_map(Finder(&mut id));
    id
}

/// Reads up to the end of the current line. The flag says that this has been reached.
struct RestOfLine<'a, R>(&'a mut R, bool);

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut piece = Vec::new();
        if !self.1 {
            self.0
                .take(buffer.len() as u64)
                .read_until(b'\n', &mut piece)?;
            self.1 = piece.ends_with(b"\n");
        }
        piece.as_slice().read(buffer)
    }
}
