//! The settings of an `AllowList`, which the modules that do the checking share.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::wrap::Dialect;

#[derive(Debug, Clone)]
pub(super) struct Rules {
    pub(super) programs: BTreeSet<String>,
    /// The protected variables that may be changed all the same.
    pub(super) variables: BTreeSet<String>,
    pub(super) folder: Option<PathBuf>,
    pub(super) dialect: Dialect,
}

impl Rules {
    pub(super) fn allows(&self, name: &str) -> bool {
        self.programs.contains(name) || (name == "[" && self.programs.contains("test"))
    }
}
