//! The `web_terminal` example: its guards, and its page in a real browser.
#![cfg(all(unix, feature = "protocol"))]

mod browser;
#[path = "../support/built.rs"]
mod built;
mod server;
mod steps;

mod controls;
mod endings;
mod guards;
mod memory;
mod page;
mod script;
