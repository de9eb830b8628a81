//! The native part of the Python package, `exitmark._native`.
//!
//! It converts arguments and results, and holds no logic. Each call that waits gives an
//! [`Operation`](operation::Operation), which wraps one of the crate's futures. The Python classes
//! `Shell` and `AsyncShell` differ only in how they wait for it.
//!
//! No thread of the crate's ever holds a Python object. So the interpreter can exit at any moment.

mod agent;
mod arguments;
mod errors;
mod files;
mod operation;
mod owner;
mod running;
mod shell;
mod streams;
mod values;
mod wakeups;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        agent::{Agent, tools},
        arguments::{Command, Options, Program},
        operation::Operation,
        running::Running,
        shell::Shell,
        values::plain_text,
        wakeups::Wakeups,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
