//! Run commands in a live shell, and learn how each one ended.

#[cfg(feature = "check")]
pub mod check;
pub mod container;
