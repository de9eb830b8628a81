//! Quiet commands, of which the layers above the session are made.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::{Command, Options};
use crate::wrap::Dialect;

/// However short the caller's time-outs are.
const LEAST_TIME: Duration = Duration::from_secs(60);

/// Makes what is typed out of a command's text, once its shell's dialect is known.
pub(crate) type Writer = Arc<dyn Fn(Dialect, Bytes) -> Vec<u8> + Send + Sync + RefUnwindSafe>;

#[cfg(feature = "blocking")]
impl Command {
    /// How much of a quiet command's output is kept, whatever the caller's limit is.
    pub(crate) const MAX_QUIET_OUTPUT: usize = 8 << 20;

    pub(crate) fn quiet(
        text: Vec<u8>,
        writer: impl Fn(Dialect, Bytes) -> Vec<u8> + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        let mut command = Self {
            text,
            writer: Some(Arc::new(writer)),
            is_quiet: true,
            ..Self::new("").interrupt_on_timeout(true)
        };
        command.scope.answers_session = true;
        command
    }

    /// Runs a script for `/bin/sh`, and leaves the shell's state as it was.
    pub(crate) fn aside(script: &'static str, arguments: Vec<String>) -> Self {
        Self::quiet(Vec::new(), move |dialect, _| {
            dialect.aside(script, &arguments)
        })
    }
}

impl Command {
    #[inline]
    pub(super) fn allow_time(&mut self, options: &Options) {
        if self.is_quiet {
            self.timeout = self.timeout.max(Some(options.timeout.max(LEAST_TIME)));
        }
    }

    /// Its turn has come, in a shell of this dialect.
    #[inline]
    pub(super) fn write_for(&mut self, dialect: Option<Dialect>) {
        if let (Some(writer), Some(dialect)) = (self.writer.take(), dialect) {
            self.text = writer(dialect, std::mem::take(&mut self.text).into());
        }
    }
}
