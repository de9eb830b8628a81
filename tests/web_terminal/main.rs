//! The `web_terminal` example: its guards, and its page in a real browser.
#![cfg(all(unix, feature = "protocol"))]

mod browser;
#[path = "../support/built.rs"]
mod built;
mod server;

mod guards;
mod page;
mod script;
