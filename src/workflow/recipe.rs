//! A workflow as its author has described it.

use std::sync::Arc;
use std::time::Duration;

use crate::Command;

#[derive(Clone, Debug, Default)]
pub(super) struct Recipe {
    pub(super) nodes: Vec<Node>,
    pub(super) shape: Shape,
    /// How many jobs a shell runs at once. Without it, steps run in the shell itself.
    pub(super) jobs: Option<usize>,
    pub(super) timeout: Option<Duration>,
    pub(super) keep_going: bool,
    pub(super) scratch_folder: bool,
    /// For each stage of a plan, the command that asks whether its steps are truly apart; none
    /// where they touch no file.
    pub(super) surveys: Vec<Option<Command>>,
    /// A step's setting that was given before any step.
    pub(super) stray_setting: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Shape {
    /// Each step follows the one before it.
    #[default]
    Row,
    /// A row that stays one, since `&&` joins its steps.
    #[cfg_attr(not(feature = "check"), expect(dead_code))]
    Chain,
    /// Each step waits for those that it names.
    Graph,
    /// The steps of a plan, which must look as if they had run in a row.
    Text,
}

/// One step.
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
    /// An index into [`Recipe::surveys`], if it may overlap with others.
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

impl Recipe {
    /// What runs across shells is a graph, however few they are.
    pub(super) fn across(&self) -> Self {
        let mut recipe = self.clone();
        recipe.make_graph();
        recipe
    }

    pub(super) fn make_graph(&mut self) {
        if self.shape == Shape::Row {
            self.shape = Shape::Graph;
        }
    }
}
