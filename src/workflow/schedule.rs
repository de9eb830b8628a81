//! Which step may start, and which must be skipped. Each step and each edge is handled once.

use std::collections::{BTreeSet, HashMap};

use super::error::StartError;
use super::recipe::{Node, Recipe, Shape};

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
    /// It is not to start, or start again.
    is_doomed: bool,
    is_taken: bool,
}

#[derive(Default)]
pub(super) struct Schedule {
    entries: Vec<Entry>,
    /// By the shell that they must have, and then by their order.
    ready: BTreeSet<(Option<usize>, usize)>,
    /// Those that wait for nothing more, and are doomed.
    to_skip: BTreeSet<usize>,
}

impl Schedule {
    pub(super) fn new(recipe: &Recipe) -> Result<Self, StartError> {
        if let Some(setting) = recipe.stray_setting {
            return Err(StartError::NoStep(setting));
        }
        let awaited = awaited(recipe)?;
        if let Some(cycle) = cycle(&awaited) {
            let steps = cycle
                .iter()
                .map(|&step| recipe.nodes[step].name.to_string());
            return Err(StartError::Cycle {
                steps: steps.collect(),
            });
        }
        Ok(Self::of(&recipe.nodes, &awaited))
    }

    /// A schedule that skips every step.
    pub(super) fn refused(nodes: &[Node]) -> Self {
        let mut schedule = Self::of(nodes, &vec![Vec::new(); nodes.len()]);
        schedule.doom_all(|_| true);
        schedule
    }

    fn of(nodes: &[Node], awaited: &[Vec<Edge>]) -> Self {
        let entries = nodes.iter().zip(awaited).map(|(node, edges)| Entry {
            dependents: Vec::new(),
            unmet: edges.len(),
            shell: node.shell,
            is_doomed: false,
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
            schedule.offer(step);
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

    /// Lets a step that was taken start again, and says whether it may.
    pub(super) fn give_back(&mut self, step: usize) -> bool {
        let may = !self.entries[step].is_doomed;
        if may {
            self.entries[step].is_taken = false;
            self.offer(step);
        }
        may
    }

    pub(super) fn end(&mut self, step: usize, has_succeeded: bool) {
        for edge in std::mem::take(&mut self.entries[step].dependents) {
            let entry = &mut self.entries[edge.step];
            entry.unmet -= 1;
            entry.is_doomed |= edge.needs_success && !has_succeeded;
            self.offer(edge.step);
        }
    }

    /// Keeps a step from starting, and says whether it still would have.
    fn doom(&mut self, step: usize) -> bool {
        let entry = &mut self.entries[step];
        let would_start = !std::mem::replace(&mut entry.is_doomed, true) && !entry.is_taken;
        if self.ready.remove(&(entry.shell, step)) {
            self.to_skip.insert(step);
        }
        would_start
    }

    /// The same for each step that is `meant`.
    pub(super) fn doom_all(&mut self, meant: impl Fn(usize) -> bool) -> bool {
        let steps = (0..self.entries.len()).filter(|&step| meant(step));
        steps.filter(|&step| self.doom(step)).count() > 0
    }

    fn offer(&mut self, step: usize) {
        match &self.entries[step] {
            Entry { unmet: 1.., .. } => {}
            Entry {
                is_doomed: true, ..
            } => drop(self.to_skip.insert(step)),
            Entry { shell, .. } => drop(self.ready.insert((*shell, step))),
        }
    }
}

/// What each step waits for.
fn awaited(recipe: &Recipe) -> Result<Vec<Vec<Edge>>, StartError> {
    // `None` for a name that several steps have.
    let mut named: HashMap<&str, Option<usize>> = HashMap::new();
    for (step, node) in recipe.nodes.iter().enumerate() {
        named
            .entry(&node.name)
            .and_modify(|only| *only = None)
            .or_insert(Some(step));
    }
    let after = |step| Edge {
        step,
        needs_success: false,
    };
    // The last step that waits for all before it, and so stands for them.
    let mut fence = 0;
    let mut all = Vec::with_capacity(recipe.nodes.len());
    for (step, node) in recipe.nodes.iter().enumerate() {
        let mut edges: Vec<Edge> = match &node.planned {
            Some(planned) => {
                let edge = |&earlier: &usize| Edge {
                    step: earlier,
                    needs_success: planned.follows_and && earlier + 1 == step,
                };
                planned.after.iter().map(edge).collect()
            }
            None if recipe.shape != Shape::Graph || (node.always && node.needs.is_empty()) => {
                (std::mem::replace(&mut fence, step)..step)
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

/// Some steps of which each waits for the next, and the last for the first.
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
