//! Stands in for the Unix code on Windows, and in a build without local shells. No port has a
//! descriptor there, so only a waker or a timer can end a sleep.

use std::io;
use std::task::Waker;
use std::time::Instant;

use super::Interest;

pub(crate) enum Descriptor {}

pub(crate) struct Poller;

impl Poller {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn waker(&self) -> Waker {
        super::this_thread()
    }

    pub(crate) fn watch(&mut self, _: usize, descriptor: Descriptor, _: Interest) {
        match descriptor {}
    }

    pub(crate) fn sleep(&mut self, until: Option<Instant>) {
        super::park(until);
    }

    pub(crate) fn readable(&mut self) -> impl Iterator<Item = usize> {
        std::iter::empty()
    }
}

#[cfg(feature = "async")]
pub(crate) enum Registered {}

#[cfg(feature = "async")]
impl Registered {
    pub(crate) fn new(descriptor: Descriptor) -> io::Result<Self> {
        match descriptor {}
    }

    pub(crate) fn serve(
        &self,
        _: &mut std::task::Context<'_>,
        _: Interest,
        _: impl FnOnce() -> bool,
    ) -> bool {
        match *self {}
    }
}

pub(crate) fn current_user() -> Option<(u32, u32)> {
    None
}

// Without local shells, no job is on this machine.

pub(crate) fn has_reader(_: &std::path::Path) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn write_to_pipe(_: &std::path::Path, _: &[u8]) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn spare(_: u32) {}
