//! Chains, `needs_shell`, quoting and the allow-list.

#![cfg(all(unix, feature = "check"))]

mod allow;
mod chain;
#[path = "../support/chains.rs"]
mod chains;
mod direct;
mod folder;
mod generate;
mod grammar;
mod guidance;
mod limits;
mod plan;
mod shells;
