//! The messages between a named session's host and its clients.
//!
//! Each is a frame: one byte for its kind, four for the length of its body, and the body. The host sends
//! a [`Greeting`], the client sends a [`Request`], and the rest depends on that request.
//!
//! A host can outlive an upgrade of this program. So the greeting and [`Request::Close`] never change,
//! and any other change needs a new [`VERSION`].

use std::io::{self, Read};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::mcp::Limits;

pub(super) const VERSION: u32 = 1;
const MAX_BODY: usize = 32 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    pub(super) version: u32,
    pub(super) pid: u32,
    /// The `--shell` that the session was started with.
    pub(super) shell: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Run(Run),
    /// Waits until the shell is ready and free.
    Check,
    /// Runs `sh` on the client's stdin and stdout, so that files can be copied through it.
    Link,
    Join,
    /// The rest of the connection is MCP's lines, without frames.
    Mcp(Limits),
    Close,
}

/// The arguments of `exitmark run`, and what its three streams are.
#[derive(Serialize, Deserialize)]
pub(super) struct Run {
    pub(super) commands: Vec<Vec<u8>>,
    pub(super) timeout: Duration,
    pub(super) keep_going: bool,
    pub(super) json: bool,
    pub(super) user: Option<String>,
    pub(super) input: Input,
    pub(super) is_stdout_terminal: bool,
    /// Stdout and stderr are the same file.
    pub(super) is_joined: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Input {
    Empty,
    Keys,
    Stream,
}

/// A message that is not plain bytes.
#[derive(Serialize, Deserialize)]
pub(super) enum Control {
    Greeting(Greeting),
    Request(Request),
    /// The host has room for one more piece of stdin. Without this, unread input would hold up an interrupt.
    WantInput,
    InputFailed(String),
    Resize(u16, u16),
    Interrupt,
    /// The code that the client should exit with, or why there is none.
    Exit(Result<u8, String>),
}

pub(super) enum Frame {
    Control(Control),
    /// A piece of the client's stdin. An empty piece is the end.
    Stdin(Vec<u8>),
    Keys(Vec<u8>),
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

impl From<Control> for Frame {
    fn from(control: Control) -> Self {
        Self::Control(control)
    }
}

impl Frame {
    /// Cuts a long output into frames that are within the limit.
    pub(super) fn split(self) -> Vec<Self> {
        match self {
            Self::Stdout(bytes) if bytes.len() > MAX_BODY => {
                (bytes.chunks(MAX_BODY).map(|it| Self::Stdout(it.to_vec()))).collect()
            }
            frame => vec![frame],
        }
    }

    pub(super) fn encode(self) -> io::Result<Vec<u8>> {
        let (kind, body) = match self {
            Self::Control(control) => (b'c', serde_json::to_vec(&control)?),
            Self::Stdin(bytes) => (b'0', bytes),
            Self::Keys(bytes) => (b'k', bytes),
            Self::Stdout(bytes) => (b'1', bytes),
            Self::Stderr(bytes) => (b'2', bytes),
        };
        let length = checked_length(body.len())? as u32;
        Ok([&[kind][..], &length.to_be_bytes(), &body].concat())
    }

    pub(super) fn read(mut from: impl Read) -> io::Result<Self> {
        let mut header = [0; 5];
        from.read_exact(&mut header)?;
        let mut body = empty_body(header)?;
        from.read_exact(&mut body)?;
        Self::decode(header[0], body)
    }

    pub(super) async fn read_async(mut from: impl AsyncRead + Unpin) -> io::Result<Self> {
        let mut header = [0; 5];
        from.read_exact(&mut header).await?;
        let mut body = empty_body(header)?;
        from.read_exact(&mut body).await?;
        Self::decode(header[0], body)
    }

    fn decode(kind: u8, body: Vec<u8>) -> io::Result<Self> {
        Ok(match kind {
            b'0' => Self::Stdin(body),
            b'k' => Self::Keys(body),
            b'1' => Self::Stdout(body),
            b'2' => Self::Stderr(body),
            _ => Self::Control(serde_json::from_slice(&body)?),
        })
    }
}

fn empty_body([_, length @ ..]: [u8; 5]) -> io::Result<Vec<u8>> {
    Ok(vec![
        0;
        checked_length(u32::from_be_bytes(length) as usize)?
    ])
}

fn checked_length(length: usize) -> io::Result<usize> {
    let too_long = || io::Error::other(format!("a message is over the limit of {MAX_BODY} bytes"));
    (length <= MAX_BODY).then_some(length).ok_or_else(too_long)
}
