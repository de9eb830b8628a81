//! Connections for exitmark through other crates. Each module stands alone, and is meant to be copied.

pub mod serial;
pub mod ssh;
