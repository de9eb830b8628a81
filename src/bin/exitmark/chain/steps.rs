//! A command line's steps, as they are run and as they are listed.

use exitmark::check::{Plan, PlannedStep, Planner, split_chain};
use exitmark::workflow::Workflow;
use exitmark::wrap::Dialect;

use super::display::one_line;

pub(super) struct Steps<'a> {
    chain: Vec<&'a str>,
    /// `None` for a shell with a language of its own.
    pub(super) plan: Option<Plan>,
    parallel: Option<u16>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(text: &'a str, dialect: Dialect, parallel: Option<u16>) -> Self {
        let is_sh = dialect.is_checkable();
        Self {
            chain: if is_sh { split_chain(text) } else { vec![text] },
            plan: is_sh.then(|| Planner::new().plan(text)),
            parallel,
        }
    }

    pub(super) fn workflow(&self) -> Workflow {
        match (&self.plan, self.parallel) {
            (Some(plan), Some(jobs)) => Workflow::from_plan(plan).parallel(jobs.into()),
            _ => (self.chain.iter()).fold(Workflow::new(), |all, step| all.step(*step, step)),
        }
    }

    /// The plan; and the plain list where there is none, or the line would run as other steps.
    pub(super) fn listing(&self) -> String {
        let lines = self.chain.iter().zip(1..);
        let list =
            lines.map(|(step, n)| format!("[{n}/{}] {}\n", self.chain.len(), one_line(step)));
        let list: String = list.collect();
        let Some(plan) = &self.plan else {
            return list;
        };
        match (self.parallel, plan.steps().len() == self.chain.len()) {
            (None, true) if self.is_self_evident() => list,
            (None, false) => format!("{list}with --parallel:\n{plan}"),
            _ => plan.to_string(),
        }
    }

    /// Whether the steps only write, each its own files, so that `&&` is the one reason for their order.
    fn is_self_evident(&self) -> bool {
        let stands_apart = |step: &PlannedStep| {
            let only_writes = step.reads().is_empty() && !step.writes().is_empty();
            only_writes && step.runs_alone().is_none() && step.after().is_empty()
        };
        let unjoined = Planner::new().plan(&self.chain.join("\n"));
        unjoined.steps().iter().all(stands_apart)
    }
}
