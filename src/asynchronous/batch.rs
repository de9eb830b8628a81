//! The operations that run several commands in one round trip.

use super::{Running, Shell};
use crate::{Batch, Outcome, Result};

impl Shell {
    /// Runs several commands in about one round trip, and gives the result of each, in order.
    ///
    /// # Errors
    ///
    /// As the [blocking `run_batch`](crate::Shell::run_batch).
    pub async fn run_batch(&self, batch: impl Into<Batch>) -> Result<Vec<Result<Outcome>>> {
        let mut batch = batch.into();
        (batch.commands.iter_mut()).for_each(|command| command.interrupt_on_timeout = true);
        let mut results = Vec::with_capacity(batch.commands.len());
        for command in self.handle().submit_batch(batch, false)? {
            results.push(command.outcome().await);
        }
        Ok(results)
    }

    /// Queues a batch, and gives a handle to each of its commands.
    ///
    /// # Errors
    ///
    /// If any command is [refused](crate::session::Refusal). None of them runs then.
    pub fn start_batch(&self, batch: impl Into<Batch>) -> Result<Vec<Running>> {
        let commands = self.handle().submit_batch(batch.into(), true)?.into_iter();
        Ok(commands.map(|it| Running::new(it, None)).collect())
    }
}
