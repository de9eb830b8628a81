//! Tests the `web_terminal` example: its access checks directly, and its page in a real browser.
#![cfg(all(unix, feature = "protocol"))]

mod browser;
#[path = "../support/built.rs"]
mod built;
mod server;
mod step_list;

mod controls;
mod disconnects;
mod editing;
mod guards;
mod interrupts;
mod page;
mod phone;
mod script;
mod storage;
mod suspension;
