//! Keeps the dependency graph of a run, and knows which steps are ready to start and which must be
//! skipped. It also rejects a graph with a cycle or a bad name. Each step and each edge is handled
//! once, so the work grows linearly.

use std::collections::{BTreeSet, HashMap};

use super::definition::{Definition, Kind, Node};
use super::error::StartError;

/// One end of a dependency.
#[derive(Clone, Copy)]
struct Edge {
    step: usize,
    /// The later step is skipped unless the earlier one succeeds.
    needs_success: bool,
}

struct Entry {
    dependents: Vec<Edge>,
    /// How many steps it still waits for.
    unmet: usize,
    shell: Option<usize>,
    /// The step must not start, or be retried.
    must_skip: bool,
    /// The step has been handed out, to be run or to be skipped.
    is_taken: bool,
}

#[derive(Default)]
pub(super) struct Schedule {
    entries: Vec<Entry>,
    /// The steps that can start, sorted by the shell that they name and then by their index.
    ready: BTreeSet<(Option<usize>, usize)>,
    /// The steps that wait for nothing more, and must be skipped.
    to_skip: BTreeSet<usize>,
}

impl Schedule {
    pub(super) fn new(definition: &Definition) -> Result<Self, StartError> {
        if let Some(setting) = definition.misplaced_setting {
            return Err(StartError::NoStep(setting));
        }
        let awaited = awaited(definition)?;
        if let Some(cycle) = cycle(&awaited) {
            let steps = cycle
                .iter()
                .map(|&step| definition.nodes[step].name.to_string());
            return Err(StartError::Cycle {
                steps: steps.collect(),
            });
        }
        Ok(Self::of(&definition.nodes, &awaited))
    }

    /// A schedule that skips every step.
    pub(super) fn refused(nodes: &[Node]) -> Self {
        let mut schedule = Self::of(nodes, &vec![Vec::new(); nodes.len()]);
        schedule.skip_all(|_| true);
        schedule
    }

    fn of(nodes: &[Node], awaited: &[Vec<Edge>]) -> Self {
        let entries = nodes.iter().zip(awaited).map(|(node, edges)| Entry {
            dependents: Vec::new(),
            unmet: edges.len(),
            shell: node.shell,
            must_skip: false,
            is_taken: false,
        });
        let mut schedule = Self {
            entries: entries.collect(),
            ..Self::default()
        };
        for (step, edges) in awaited.iter().enumerate() {
            for &edge in edges {
                schedule.entries[edge.step]
                    .dependents
                    .push(Edge { step, ..edge });
            }
            schedule.enqueue(step);
        }
        schedule
    }

    /// The first step that this shell may start.
    pub(super) fn first_for(&self, shell: usize) -> Option<usize> {
        let first = |pin| self.ready.range((pin, 0)..=(pin, usize::MAX)).next();
        let firsts = [first(None), first(Some(shell))].into_iter().flatten();
        firsts.map(|&(_, step)| step).min()
    }

    pub(super) fn take(&mut self, step: usize) {
        self.entries[step].is_taken = true;
        self.ready.remove(&(self.entries[step].shell, step));
    }

    pub(super) fn take_skipped(&mut self) -> Option<usize> {
        self.to_skip
            .pop_first()
            .inspect(|&step| self.entries[step].is_taken = true)
    }

    /// Makes a step that has run ready again, unless it must be skipped. Returns whether it did.
    pub(super) fn retry(&mut self, step: usize) -> bool {
        let may = !self.entries[step].must_skip;
        if may {
            self.entries[step].is_taken = false;
            self.enqueue(step);
        }
        may
    }

    pub(super) fn end(&mut self, step: usize, has_succeeded: bool) {
        for edge in std::mem::take(&mut self.entries[step].dependents) {
            let entry = &mut self.entries[edge.step];
            entry.unmet -= 1;
            entry.must_skip |= edge.needs_success && !has_succeeded;
            self.enqueue(edge.step);
        }
    }

    /// Keeps a step from starting, and returns whether it would otherwise have started.
    fn skip(&mut self, step: usize) -> bool {
        let entry = &mut self.entries[step];
        let would_start = !std::mem::replace(&mut entry.must_skip, true) && !entry.is_taken;
        if self.ready.remove(&(entry.shell, step)) {
            self.to_skip.insert(step);
        }
        would_start
    }

    /// Keeps each step that is `meant` from starting, and returns whether any would have started.
    pub(super) fn skip_all(&mut self, meant: impl Fn(usize) -> bool) -> bool {
        let steps = (0..self.entries.len()).filter(|&step| meant(step));
        steps.filter(|&step| self.skip(step)).count() > 0
    }

    /// Queues a step to be started or skipped, if it waits for nothing more.
    fn enqueue(&mut self, step: usize) {
        match &self.entries[step] {
            Entry { unmet: 1.., .. } => {}
            Entry {
                must_skip: true, ..
            } => drop(self.to_skip.insert(step)),
            Entry { shell, .. } => drop(self.ready.insert((*shell, step))),
        }
    }
}

/// What each step waits for.
fn awaited(definition: &Definition) -> Result<Vec<Vec<Edge>>, StartError> {
    // The index of the step with each name, or `None` if several steps have that name.
    let mut named: HashMap<&str, Option<usize>> = HashMap::new();
    for (step, node) in definition.nodes.iter().enumerate() {
        named
            .entry(&node.name)
            .and_modify(|only| *only = None)
            .or_insert(Some(step));
    }
    let after = |step| Edge {
        step,
        needs_success: false,
    };
    // The last step that waits for all steps before it. An edge to it makes edges to those
    // needless.
    let mut barrier = 0;
    let mut all = Vec::with_capacity(definition.nodes.len());
    for (step, node) in definition.nodes.iter().enumerate() {
        let mut edges: Vec<Edge> = match &node.planned {
            Some(planned) => {
                let edge = |&earlier: &usize| Edge {
                    step: earlier,
                    needs_success: planned.follows_and && earlier + 1 == step,
                };
                planned.after.iter().map(edge).collect()
            }
            None if definition.kind != Kind::Graph || (node.always && node.needs.is_empty()) => {
                (std::mem::replace(&mut barrier, step)..step)
                    .map(after)
                    .collect()
            }
            None => Vec::new(),
        };
        for name in &node.needs {
            let found = named.get(name.as_str());
            let Some(&Some(step)) = found else {
                let (step, name) = (node.name.to_string(), name.clone());
                return Err(match found {
                    None => StartError::UnknownName { step, name },
                    Some(_) => StartError::AmbiguousName { step, name },
                });
            };
            edges.push(Edge {
                step,
                needs_success: !node.always,
            });
        }
        all.push(edges);
    }
    Ok(all)
}

/// Finds a cycle: steps of which each waits for the next, and the last for the first.
fn cycle(awaited: &[Vec<Edge>]) -> Option<Vec<usize>> {
    let mut is_seen = vec![false; awaited.len()];
    let mut is_on_path = vec![false; awaited.len()];
    // A path may be as long as the workflow, so there is no recursion.
    let mut path: Vec<(usize, std::slice::Iter<'_, Edge>)> = Vec::new();
    for start in 0..awaited.len() {
        let mut next = Some(start);
        loop {
            match next {
                Some(step) if is_on_path[step] => {
                    let steps = path.iter().map(|&(step, _)| step);
                    return Some(steps.skip_while(|&other| other != step).collect());
                }
                Some(step) if is_seen[step] => {}
                Some(step) => {
                    (is_seen[step], is_on_path[step]) = (true, true);
                    path.push((step, awaited[step].iter()));
                }
                None => is_on_path[path.pop()?.0] = false,
            }
            let Some((_, edges)) = path.last_mut() else {
                break;
            };
            next = edges.next().map(|edge| edge.step);
        }
    }
    None
}
