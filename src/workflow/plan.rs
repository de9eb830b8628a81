//! Connects a [`Plan`] to a live shell. It turns the plan into a workflow, and it asks the shell
//! which of the plan's input files are missing.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, ErrorKind};

use super::Workflow;
use super::definition::{Definition, Kind, Node, Planned};
use super::file_check::FileCheck;
use crate::adapter::handle::Handle;
use crate::check::{Plan, PlannedStep};
use crate::{Command, Outcome, Result, Shell};

impl Workflow {
    /// The steps of a plan, each named by its text. The run does what `sh` does with the text: it
    /// leaves the same files, reports the same output in the same order, and its
    /// [`last_status`](super::Report::last_status) is the same.
    ///
    /// With [`parallel`](Self::parallel), steps overlap where the plan lets them. Before they do,
    /// the shell is asked about their files. If it finds a link, a pipe or a device, they run in
    /// sequence. A step that times out, or has no status, skips the later ones that have not started.
    ///
    /// ```
    /// # #[cfg(feature = "pty")] {
    /// use exitmark::{Shell, check::Planner, workflow::Workflow};
    ///
    /// let plan = Planner::new().plan("echo a >x\necho b >y\ncat x y");
    /// let workflow = Workflow::from_plan(&plan).parallel(4).scratch_folder(true);
    /// let report = workflow.run(&Shell::spawn("sh")?);
    /// assert_eq!(report.steps()[2].outcome().unwrap().text(), "a\nb\n");
    /// # }
    /// # Ok::<(), exitmark::Error>(())
    /// ```
    pub fn from_plan(plan: &Plan) -> Self {
        let nodes = plan.steps().iter().enumerate().map(|(index, step)| {
            let stage = plan.stages.partition_point(|stage| stage.end <= index);
            let is_in_stage = plan.stages.get(stage).is_some_and(|it| it.contains(&index));
            let planned = Planned {
                after: step.after().iter().map(|order| order.index()).collect(),
                follows_and: step.follows_and(),
                is_instant: step.is_instant(),
                stage: is_in_stage.then_some(stage),
            };
            Node {
                planned: Some(planned),
                ..Node::new(step.text().into(), step.text().into())
            }
        });
        let stages = plan.stages.iter().map(|stage| &plan.steps()[stage.clone()]);
        let definition = Definition {
            nodes: nodes.collect(),
            kind: Kind::Plan,
            file_checks: stages.map(file_check_of).collect(),
            ..Definition::default()
        };
        Self { definition }
    }
}

/// The command that inspects the files of a stage, or `None` if its steps use no file.
fn file_check_of(stage: &[PlannedStep]) -> Option<Command> {
    let letter = if stage.iter().all(|step| step.writes().is_empty()) {
        'r'
    } else {
        'w'
    };
    let paths = stage.iter().flat_map(PlannedStep::paths);
    let words: BTreeSet<_> = paths
        .map(|path| format!("{letter}{}", path.pattern()))
        .collect();
    (!words.is_empty()).then(|| FileCheck::command(words.into_iter().collect()))
}

/// A file that a step reads, which neither exists nor can be made by an earlier step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingInput {
    index: usize,
    path: String,
}

impl MissingInput {
    /// The step, as an index into [`Plan::steps`].
    pub fn index(&self) -> usize {
        self.index
    }

    /// The path or the wildcard, as the step has it.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for MissingInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, path) = (self.index + 1, &self.path);
        write!(
            f,
            "step {number} reads {path:?}, which does not exist, and no earlier step makes it"
        )
    }
}

impl Plan {
    /// The inputs that neither exist where the shell is, nor can be made by an earlier step. No
    /// step runs.
    ///
    /// What cannot be known is not reported: any input after an unknown program or a `cd`, and one
    /// whose absence the text provides for, as with `test`, `if` or `||`.
    ///
    /// # Errors
    ///
    /// If the shell refuses the command that looks for the files, or does not answer.
    ///
    /// ```
    /// # #[cfg(feature = "pty")] {
    /// use exitmark::{Shell, check::Planner};
    ///
    /// let plan = Planner::new().plan("pdftocairo -png no.pdf page && mogrify -flip page-*.png");
    /// let missing = plan.missing_inputs(&Shell::spawn("sh")?)?;
    /// assert_eq!(missing.iter().map(|input| input.path()).collect::<Vec<_>>(), ["no.pdf"]);
    /// # }
    /// # Ok::<(), exitmark::Error>(())
    /// ```
    pub fn missing_inputs(&self, shell: &Shell) -> Result<Vec<MissingInput>> {
        shell.block_on(self.find_missing(shell.handle()))
    }

    /// As [`missing_inputs`](Self::missing_inputs), in an async shell.
    ///
    /// # Errors
    ///
    /// If the shell refuses the command that looks for the files, or does not answer.
    #[cfg(feature = "async")]
    pub async fn missing_inputs_async(
        &self,
        shell: &crate::tokio::Shell,
    ) -> Result<Vec<MissingInput>> {
        self.find_missing(shell.handle()).await
    }

    async fn find_missing(&self, shell: &Handle) -> Result<Vec<MissingInput>> {
        match self.input_check() {
            Some(command) => self.missing(&shell.submit(command, false)?.outcome().await?),
            None => Ok(Vec::new()),
        }
    }

    /// The command that looks for the inputs, or `None` if the plan has none.
    fn input_check(&self) -> Option<Command> {
        let needed = self.inputs.needed.iter();
        let mut words: Vec<_> = needed
            .clone()
            .map(|it| format!("n{}", it.path.pattern()))
            .collect();
        let maybe_made = needed
            .filter(|input| input.follows_a_write)
            .map(|input| &input.path);
        let linked = maybe_made.chain(&self.inputs.made);
        let has_inputs = !words.is_empty();
        words.extend(linked.map(|path| format!("w{}", path.pattern())));
        has_inputs.then(|| FileCheck::command(words))
    }

    fn missing(&self, answer: &Outcome) -> Result<Vec<MissingInput>> {
        let file_check = FileCheck::read(answer).ok_or_else(|| {
            let (kind, cause) = match (answer.timed_out(), answer.interrupted()) {
                (true, _) => (ErrorKind::TimedOut, "the shell did not answer in time"),
                (_, true) => (ErrorKind::Other, "the search was interrupted"),
                _ => (ErrorKind::Other, "that needs /bin/sh, which gave no answer"),
            };
            io::Error::new(kind, format!("cannot look for the inputs: {cause}"))
        })?;
        let inputs = file_check
            .missing
            .iter()
            .filter_map(|&at| self.inputs.needed.get(at));
        let certain = inputs.filter(|input| file_check.are_independent || !input.follows_a_write);
        let missing = certain.map(|input| MissingInput {
            index: input.step,
            path: input.path.as_str().into(),
        });
        Ok(missing.collect())
    }
}
