//! Workflows and the `chain` example, in real shells.

#![cfg(all(unix, feature = "pty"))]

#[cfg(feature = "tokio")]
mod asynchronous;
#[cfg(feature = "check")]
mod chains;
#[cfg(feature = "check")]
mod example;
mod scratch;
mod steps;
mod support;
