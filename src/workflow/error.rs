//! The errors with which a workflow is refused before any step runs, such as a cycle in its graph.

/// Why a workflow was refused before anything ran. Every step is then skipped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A step needs a name that no step has.
    #[error("step {step:?} needs {name:?}, and no step has that name")]
    #[non_exhaustive]
    UnknownName {
        /// The step that needs it.
        step: String,
        /// The name.
        name: String,
    },
    /// A step needs a name that several steps have.
    #[error("step {step:?} needs {name:?}, and several steps have that name")]
    #[non_exhaustive]
    AmbiguousName {
        /// The step that needs it.
        step: String,
        /// The name.
        name: String,
    },
    /// Some steps wait for each other.
    #[error("steps wait for each other in a cycle: {steps:?}")]
    #[non_exhaustive]
    Cycle {
        /// Their names. Each waits for the next, and the last for the first.
        steps: Vec<String>,
    },
    /// This setting of a step, such as `needs`, came before any step.
    #[error("`{0}` applies to the step before it, and there is none")]
    NoStep(&'static str),
    /// The run was given no shell with this index.
    #[error("the run was given no shell with the index {0}")]
    NoShell(usize),
    /// Another run is using the shell, and one of the two has a scratch folder. A shell is in one
    /// folder at a time, so their steps would find each other's files.
    #[error("another workflow is running in this shell, and one of the two has a scratch folder")]
    #[non_exhaustive]
    ShellInUse {
        /// Its index among the run's shells.
        shell: usize,
    },
}
