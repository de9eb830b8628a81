//! The steps and settings that a `Workflow` builder collects. Each run gets its own copy.

use std::sync::Arc;
use std::time::Duration;

use crate::Command;

#[derive(Clone, Debug, Default)]
pub(super) struct Definition {
    pub(super) nodes: Vec<Node>,
    pub(super) kind: Kind,
    /// How many jobs a shell runs at once. Without it, steps run in the shell itself.
    pub(super) jobs: Option<usize>,
    pub(super) timeout: Option<Duration>,
    pub(super) keep_going: bool,
    pub(super) scratch_folder: bool,
    /// For each stage of a plan, the command that checks whether its files are independent. A stage
    /// that uses no file has none.
    pub(super) file_checks: Vec<Option<Command>>,
    /// The name of a setting such as `needs` that was called before any step was added.
    pub(super) misplaced_setting: Option<&'static str>,
}

/// How the steps of a workflow are ordered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Kind {
    /// Each step follows the one before it.
    #[default]
    Sequence,
    /// A sequence that `parallel` does not turn into a graph, because `&&` joins its steps.
    #[cfg_attr(not(feature = "check"), expect(dead_code))]
    Chain,
    /// Each step waits for those that it names.
    Graph,
    /// The steps of a plan. They may overlap, but must appear to have run in sequence.
    Plan,
}

/// One step, with its settings.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) name: Arc<str>,
    pub(super) command: Command,
    pub(super) needs: Vec<String>,
    pub(super) retries: u32,
    pub(super) always: bool,
    pub(super) in_shell: bool,
    pub(super) shell: Option<usize>,
    pub(super) planned: Option<Planned>,
}

/// What a plan says about a step.
#[derive(Clone, Debug)]
pub(super) struct Planned {
    pub(super) after: Vec<usize>,
    pub(super) follows_and: bool,
    /// The step has only builtins that return at once.
    pub(super) is_instant: bool,
    /// If the step may overlap with others, its stage, as an index into
    /// [`Definition::file_checks`].
    pub(super) stage: Option<usize>,
}

impl Node {
    pub(super) fn new(name: String, command: Command) -> Self {
        Self {
            name: name.into(),
            command,
            needs: Vec::new(),
            retries: 0,
            always: false,
            in_shell: false,
            shell: None,
            planned: None,
        }
    }

    pub(super) fn is_instant(&self) -> bool {
        self.planned.as_ref().is_some_and(|it| it.is_instant)
    }

    pub(super) fn stage(&self) -> Option<usize> {
        self.planned.as_ref()?.stage
    }
}

impl Definition {
    /// A copy for running across shells. That is always a graph, even with only one shell.
    pub(super) fn across(&self) -> Self {
        let mut definition = self.clone();
        definition.make_graph();
        definition
    }

    pub(super) fn make_graph(&mut self) {
        if self.kind == Kind::Sequence {
            self.kind = Kind::Graph;
        }
    }
}
