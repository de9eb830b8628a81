//! Ties a shell to the process that opened it.
//!
//! A child after `fork` has a copy of each shell's memory and descriptors, but none of its threads.
//! If the child used or dropped that copy, it would disturb or end its parent's shell.

use pyo3::prelude::*;

use crate::errors;

/// A value that only the process which made it can use or drop.
pub(crate) struct Owned<T: Send> {
    /// It is `None` only during the drop.
    value: Option<T>,
    process: u32,
}

impl<T: Send> Owned<T> {
    pub(crate) fn new(value: T) -> Self {
        let (value, process) = (Some(value), std::process::id());
        Self { value, process }
    }

    pub(crate) fn get(&self) -> PyResult<&T> {
        (self.value.as_ref().filter(|_| self.is_ours())).ok_or_else(errors::forked)
    }

    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }
}

impl<T: Send> Drop for Owned<T> {
    fn drop(&mut self) {
        let mut value = self.value.take();
        if self.is_ours() {
            // Dropping the last handle waits for the shell to end, and other threads should go on.
            Python::try_attach(|py| py.detach(|| drop(value.take())));
        } else {
            std::mem::forget(value);
        }
    }
}
