//! Run commands in a live shell, and learn how each one ended.
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "blocking")]
mod adapter;
#[cfg(feature = "blocking")]
mod blocking;
#[cfg(feature = "check")]
pub mod check;
pub mod container;
pub mod filter;
pub mod marker;
pub mod output;
pub mod parser;
#[cfg(feature = "protocol")]
pub mod protocol;
pub mod session;
mod status;
#[cfg(feature = "tokio")]
pub mod tokio;
#[cfg(feature = "blocking")]
pub mod workflow;
pub mod wrap;

#[cfg(feature = "blocking")]
pub use regex::Regex;

#[cfg(feature = "blocking")]
pub use crate::adapter::{Error, Found, Match, Outcome, Result, State, Update};
#[cfg(all(unix, feature = "pipes"))]
pub use crate::adapter::{Program, Transport};
#[cfg(feature = "blocking")]
pub use crate::blocking::{Events, Running, Shell};
pub use crate::session::{Command, CommandId, Event, Options, Prompt, Secret, Stream};
pub use crate::status::{Signal, Status};
