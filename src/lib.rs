//! Run commands in a live shell, over any byte stream, and learn exactly when each one finished,
//! with its true exit status and exactly its output.
//!
//! ```
//! # #[cfg(all(unix, feature = "pty"))] {
//! let shell = exitmark::Shell::spawn("bash --norc")?;
//! shell.run("cd /usr && greeting=hello")?.check()?;
//! let outcome = shell.run("printf '%s from %s' $greeting $PWD; false # fails")?;
//! assert_eq!(outcome.text(), "hello from /usr");
//! assert_eq!(outcome.status().code(), Some(1));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A command travels as quoted data, and the shell prints an invisible marker before and after
//! it. So a comment, a heredoc, an open quote or Ctrl-C cannot hide its end. It runs as if typed:
//! the folder, variables, functions, jobs and `$?` carry over to the next.
//!
//! # Where to start
//!
//! | To | Use | Feature |
//! |---|---|---|
//! | run commands in a local shell, or through `ssh` or `docker exec` | `Shell`, `Transport` | `pty`, or `pipes` alone |
//! | do so over your own reader and writer, ssh library or serial line | `Connection`, `Shell::over` | `blocking` |
//! | stream output, answer a prompt, wait for a line, interrupt | `Shell::start`, `Running` | as above |
//! | run jobs beside the shell, or beyond its life | `Shell::background`, `Shell::detach`, `Job` | as above |
//! | move files through the shell | `Shell::upload`, `Shell::download` | as above |
//! | copy files and folders as `scp` does | `Shell::put`, `Shell::get` | `files` |
//! | do any of that async | `tokio::Shell` | `tokio`, or `async` for your own streams alone |
//! | do so on another executor, or from another language | `asynchronous` | `blocking` |
//! | read a command's screen, press keys by name | `screen` | `screen` |
//! | run named steps in order | `workflow` | `blocking` |
//! | give a coding agent a shell | `agent` | `agent` |
//! | serve a web terminal | `protocol` | `protocol` |
//! | work in a tmux pane, or watch a pane's process | `tmux` | `tmux` |
//! | split `a && b`, or check a command against an allow-list | `check` | `check` |
//! | run a chain in one container | [`container`] | |
//! | move the bytes yourself | [`session::Session`] | |
//! | use one layer alone | [`wrap`], [`parser`], [`filter`], [`output`] | `text` for plain text |
//!
//! Only `text` is on by default. `tracing` logs each command's start, end and time-out. With no
//! feature at all, the crate does no I/O and reads no clock.
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "blocking")]
mod adapter;
#[cfg(feature = "agent")]
pub mod agent;
#[cfg(feature = "blocking")]
pub mod asynchronous;
#[cfg(feature = "blocking")]
mod blocking;
#[cfg(feature = "check")]
pub mod check;
pub mod container;
#[cfg(feature = "blocking")]
mod files;
pub mod filter;
#[cfg(feature = "blocking")]
mod jobs;
pub mod marker;
pub mod output;
pub mod parser;
#[cfg(feature = "blocking")]
mod ports;
#[cfg(feature = "protocol")]
pub mod protocol;
#[cfg(feature = "screen")]
pub mod screen;
pub mod session;
mod status;
#[cfg(feature = "blocking")]
mod sys;
#[cfg(all(unix, feature = "tmux"))]
pub mod tmux;
#[cfg(feature = "async")]
pub mod tokio;
#[cfg(feature = "pipes")]
mod transport;
#[cfg(feature = "blocking")]
pub mod workflow;
pub mod wrap;

#[cfg(feature = "blocking")]
pub use regex::Regex;

#[cfg(feature = "blocking")]
pub use crate::adapter::{Error, Found, Match, Outcome, Result, State, TransferErrorKind, Update};
#[cfg(feature = "blocking")]
pub use crate::blocking::{Events, Job, Running, Shell};
#[cfg(feature = "blocking")]
pub use crate::files::Transfer;
#[cfg(feature = "blocking")]
pub use crate::jobs::{DetachedJob, JobState, JobToken};
#[cfg(feature = "pipes")]
pub use crate::ports::Program;
#[cfg(feature = "blocking")]
pub use crate::ports::connection::threads::Connection;
#[cfg(feature = "blocking")]
pub use crate::session::InputStream;
pub use crate::session::{
    Batch, Command, CommandId, Event, JobError, Options, Prompt, Secret, Stream,
};
pub use crate::status::{Signal, Status};
#[cfg(feature = "pipes")]
pub use crate::transport::Transport;

/// Compiles the Rust blocks of these pages.
macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[cfg(all(doctest, unix, feature = "agent", feature = "tmux"))]
        #[doc = include_str!(concat!("../", $path))]
        struct $name;
    )*};
}

pages! {
    Readme "README.md"
    Agents "docs/agent.md"
    Checking "docs/checking.md"
    Commands "docs/commands.md"
    Dialects "docs/dialects.md"
    Files "docs/files.md"
    Guide "docs/guide.md"
    Interactive "docs/interactive.md"
    Jobs "docs/jobs.md"
    Markers "docs/markers.md"
    Remote "docs/remote.md"
    Screens "docs/screens.md"
    Shells "docs/shells.md"
    Systems "docs/systems.md"
    Tmux "docs/tmux.md"
    Troubleshooting "docs/troubleshooting.md"
    Workflows "docs/workflows.md"
}
