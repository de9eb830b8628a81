//! Shells within commands: entering them, and coming back.

use super::handshake::Purpose;
use super::{Command, CommandId, Filters, HandshakeError, Phase, Refusal, State};
use crate::Status;

impl State {
    pub(super) fn enter(&mut self, id: CommandId) -> Result<(), Refusal> {
        if self.on_terminal() == Some(false) {
            return Err(Refusal::NoTerminal);
        }
        if let Some(entry) = self.queue.get_mut(id) {
            entry.enter = true;
        } else if let Some(active) = self.active.as_mut().filter(|active| active.id == id) {
            active.enter = true;
            if active.started.is_some() && matches!(self.phase, Phase::Working) {
                // A shell that started before now may be waiting for its terminal to answer.
                let tail = self.outlet.tail().to_vec();
                self.greet(Purpose::Enter(id));
                self.on_possible_query(&tail, true);
            }
        } else if self.depth_of(id).is_none() {
            return Err(Refusal::NotRunning(id));
        }
        Ok(())
    }

    pub(super) fn leave(&mut self, filters: &mut Filters, outer: CommandId) {
        let Some(depth) = self
            .depth_of(outer)
            .filter(|_| self.entering() != Some(outer))
        else {
            return self.interrupt(filters, outer);
        };
        for level in &mut self.levels[depth..] {
            level.leaving.get_or_insert(level.wrapper.exits());
        }
    }

    /// Queues `exit` for a shell that is to be left.
    pub(super) fn queue_exit(&mut self) -> Option<CommandId> {
        let left = self.levels.last_mut()?.leaving.as_mut()?;
        let mut exit = Command::new(*left.split_off_first()?);
        exit.inside = self.inside();
        Some(self.enqueue(exit))
    }

    /// Whether a command may be queued for the shell within `inside`.
    pub(super) fn check_level(&self, inside: Option<CommandId>) -> Result<(), Refusal> {
        let depth = match inside {
            Some(outer) => self.depth_of(outer).ok_or(Refusal::Closed)?,
            None => 0,
        };
        match self.levels.get(depth..).unwrap_or_default() {
            [own, ..] if own.leaving.is_some() => Err(Refusal::Closed),
            [_, inner, ..] if inner.leaving.is_none() => Err(Refusal::Nested),
            _ => Ok(()),
        }
    }

    /// The end marker of `id` has come. If shells ran within that command, they have gone.
    pub(super) fn unwind_to(&mut self, id: CommandId, status: Status) {
        let Some(depth) = self.depth_of(id) else {
            return;
        };
        self.abort_handshake(|last_output| HandshakeError::Exited {
            status,
            last_output,
        });
        self.phase = Phase::Working;
        while self.levels.len() > depth {
            let is_own = self.levels.len() == depth + 1;
            self.pop_level(if is_own { status } else { Status::Unknown });
        }
        // Lines meant for the inner shell may be waiting for this one.
        self.turn = Default::default();
        self.turn.disturb();
    }

    pub(super) fn depth_of(&self, outer: CommandId) -> Option<usize> {
        let mut levels = self.levels.iter();
        levels.position(|level| {
            level
                .outer
                .as_ref()
                .is_some_and(|active| active.id == outer)
        })
    }
}
