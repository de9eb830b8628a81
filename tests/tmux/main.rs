//! Shells and jobs against the `tmux` on `PATH`, on private sockets only.

#![cfg(unix)]

#[cfg(feature = "tokio")]
mod asynchronous;
mod control;
mod example;
mod existing;
mod jobs;
mod refusals;
mod shell;
mod support;
mod text;
