//! Jobs and files, against real shells, a real sshd and a container.

#![cfg(all(target_os = "linux", feature = "pty"))]

#[macro_use]
#[path = "../support/shells.rs"]
mod shells;
#[path = "../support/podman.rs"]
#[allow(dead_code, reason = "the containers' own tests use the rest")]
mod podman;
#[path = "../support/sshd.rs"]
mod sshd;

#[cfg(feature = "tokio")]
mod asynchronous;
mod background;
#[cfg(feature = "files")]
mod copies;
#[cfg(feature = "files")]
mod cut_links;
mod detached;
mod files;
mod places;
mod secrets;
mod small_machines;
mod support;
mod terminal;
#[cfg(feature = "files")]
mod users;
