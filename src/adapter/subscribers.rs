//! The queues behind a shell's event streams, one for each subscriber.
//!
//! A subscriber who falls behind makes the source of the events wait. The shell and its jobs are two
//! sources with a backlog each, so that a job that prints without end cannot keep a command's output
//! and status from being read, nor the other way round.

use std::collections::VecDeque;

use super::{BACKLOG, ITEM_COST};
use crate::{CommandId, Event};

#[derive(Clone, Default)]
struct Queue {
    events: VecDeque<(Origin, Event)>,
    /// The cost of the queued events from each origin.
    backlogs: [usize; 2],
    /// It gets [`Event::Screen`] even if the shell is not watched.
    wants_screen: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Shell,
    Jobs,
}

pub(crate) struct Subscribers {
    queues: Vec<(u64, Queue)>,
    last_key: u64,
    /// Everything so far, for whoever subscribes before the first command.
    history: Option<Queue>,
    /// The quiet commands that have not ended.
    hidden: Vec<CommandId>,
}

fn cost(event: &Event) -> usize {
    match event {
        Event::Output { bytes, .. }
        | Event::Echo { bytes, .. }
        | Event::Between { bytes, .. }
        | Event::Screen { bytes, .. } => ITEM_COST + bytes.len(),
        _ => ITEM_COST,
    }
}

impl Subscribers {
    pub(super) fn new() -> Self {
        Self {
            queues: Vec::new(),
            last_key: 0,
            history: Some(Queue::default()),
            hidden: Vec::new(),
        }
    }

    pub(crate) fn subscribe(&mut self) -> u64 {
        self.last_key += 1;
        self.queues
            .push((self.last_key, self.history.clone().unwrap_or_default()));
        self.last_key
    }

    pub(crate) fn unsubscribe(&mut self, key: u64) {
        self.queues.retain(|(own, _)| *own != key);
    }

    pub(crate) fn add_screen(&mut self, key: u64) {
        let queues = self.queues.iter_mut().filter(|(own, _)| *own == key);
        queues.for_each(|(_, queue)| queue.wants_screen = true);
    }

    pub(super) fn want_screen(&self) -> bool {
        self.queues.iter().any(|(_, queue)| queue.wants_screen)
    }

    pub(super) fn forget_history(&mut self) {
        self.history = None;
    }

    pub(super) fn hide(&mut self, id: CommandId) {
        self.hidden.push(id);
    }

    /// Queues `event` for everyone, and tells whether there is anyone. `current` is the command
    /// that holds the shell.
    pub(super) fn publish(
        &mut self,
        event: &Event,
        current: Option<CommandId>,
        is_watched: bool,
    ) -> bool {
        if let Some(id) = event.command().filter(|id| self.hidden.contains(id)) {
            if let Event::Finished { .. } | Event::Failed { .. } = event {
                self.hidden.retain(|hidden| *hidden != id);
            }
            return false;
        }
        let origin = match event {
            Event::Output { id, .. } if Some(*id) != current => Origin::Jobs,
            _ => Origin::Shell,
        };
        self.history
            .take_if(|history| history.backlogs[origin as usize] >= BACKLOG);
        let queues = self.queues.iter_mut().map(|(_, queue)| queue);
        let is_for_all = is_watched || !matches!(event, Event::Screen { .. });
        for queue in queues
            .chain(&mut self.history)
            .filter(|it| is_for_all || it.wants_screen)
        {
            queue.backlogs[origin as usize] += cost(event);
            queue.events.push_back((origin, event.clone()));
        }
        !self.queues.is_empty()
    }

    pub(super) fn next(&mut self, key: u64) -> Option<Event> {
        let (_, queue) = self.queues.iter_mut().find(|(own, _)| *own == key)?;
        let (origin, event) = queue.events.pop_front()?;
        queue.backlogs[origin as usize] -= cost(&event);
        Some(event)
    }

    /// Whether every subscriber can take more output from `origin`.
    pub(super) fn have_room(&self, origin: Origin) -> bool {
        (self.queues.iter()).all(|(_, queue)| queue.backlogs[origin as usize] < BACKLOG)
    }
}
