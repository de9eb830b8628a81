//! The JSON protocol, through the router and through the `serve` example, with real shells.
#![cfg(all(unix, feature = "protocol"))]

#[path = "../support/built.rs"]
mod built;
mod client;

mod batches;
mod commands;
mod ending;
mod fields;
mod files;
mod floods;
mod input;
mod jobs;
mod refusals;
mod router;
mod screens;
mod shells;
mod view;
mod wire;
