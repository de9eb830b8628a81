//! Run commands in a live shell, and learn how each one ended.

pub mod container;
