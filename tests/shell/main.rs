//! The shells, blocking and async, against real programs.

#![cfg(all(target_os = "linux", feature = "pty"))]

#[macro_use]
#[path = "../support/shells.rs"]
mod shells;
#[path = "../support/board.rs"]
mod board;
#[path = "../support/sshd.rs"]
mod sshd;

#[cfg(feature = "tokio")]
mod asynchronous;
mod batches;
mod checked;
mod closing;
mod commands;
mod conformance;
mod connections;
mod examples;
mod handles;
mod harmless;
mod interactive;
mod interrupts;
mod lifetime;
mod login_shells;
mod long;
mod nested;
mod no_terminal;
mod outcomes;
mod powershell;
mod questions;
mod remote;
mod scope;
#[cfg(feature = "screen")]
mod screens;
mod slips;
mod startup;
mod stopping;
mod streams;
mod unread;
mod watched;
mod whole_output;
