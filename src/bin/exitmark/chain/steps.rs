//! Divides a command line into steps, either to run them or to list them for `--check`.

use exitmark::check::{Plan, PlannedStep, Planner, split_chain};
use exitmark::workflow::Workflow;
use exitmark::wrap::Dialect;

use super::display::one_line;

pub(super) struct Steps<'a> {
    text: &'a str,
    /// False for fish and PowerShell, whose languages are not parsed. Their line stays one step.
    can_be_divided: bool,
    parallel: Option<u16>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(text: &'a str, dialect: Dialect, parallel: Option<u16>) -> Self {
        Self {
            text,
            can_be_divided: dialect.is_checkable(),
            parallel,
        }
    }

    pub(super) fn plan(&self) -> Option<Plan> {
        self.can_be_divided.then(|| Planner::new().plan(self.text))
    }

    /// The steps that run without `--parallel`: the parts between `&&`.
    fn chain(&self) -> Vec<&'a str> {
        match self.can_be_divided {
            true => split_chain(self.text),
            false => vec![self.text],
        }
    }

    pub(super) fn workflow(&self) -> Workflow {
        if let Some(jobs) = self.parallel
            && let Some(plan) = self.plan()
        {
            return Workflow::from_plan(&plan).parallel(jobs.into());
        }
        let steps = self.chain().into_iter();
        steps.fold(Workflow::new(), |all, step| all.step(step, step))
    }

    /// The text that `--check` prints. It is normally the plan. A plain list of the steps stands in
    /// where a plan would add nothing, and comes first where the line would run as other steps.
    pub(super) fn listing(&self) -> String {
        let chain = self.chain();
        let line =
            |(step, n): (&&str, usize)| format!("[{n}/{}] {}\n", chain.len(), one_line(step));
        let list: String = chain.iter().zip(1..).map(line).collect();
        let Some(plan) = self.plan() else {
            return list;
        };
        match (self.parallel, plan.steps().len() == chain.len()) {
            (None, true) if only_write_unrelated_files(&chain) => list,
            (None, false) => format!("{list}with --parallel:\n{plan}"),
            _ => plan.to_string(),
        }
    }
}

/// Whether each step only writes files of its own, so that `&&` is the one reason for their order.
fn only_write_unrelated_files(chain: &[&str]) -> bool {
    let is_independent = |step: &PlannedStep| {
        let only_writes = step.reads().is_empty() && !step.writes().is_empty();
        only_writes && step.runs_alone().is_none() && step.after().is_empty()
    };
    let unjoined = Planner::new().plan(&chain.join("\n"));
    unjoined.steps().iter().all(is_independent)
}
