//! Workflows and the `chain` example, in real shells.

#![cfg(all(unix, feature = "pty"))]

#[cfg(feature = "tokio")]
mod asynchronous;
#[cfg(feature = "check")]
mod chains;
#[cfg(feature = "check")]
mod example;
mod graphs;
#[cfg(feature = "check")]
mod plans;
mod scratch;
mod steps;
mod support;
