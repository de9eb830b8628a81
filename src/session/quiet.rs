//! Quiet commands do the crate's own work, such as starting a job or moving a file. They wait in the
//! queue like any other, but nobody is shown them, and they leave `$?` as it was. Most are requests:
//! calls of a function of the helper script.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "blocking")]
use bytes::Bytes;

use super::{Command, Options};
use crate::wrap::Dialect;
#[cfg(feature = "blocking")]
use crate::wrap::helper::Mode;

/// A quiet command gets at least this long, however short the caller's time-outs are.
const LEAST_TIME: Duration = Duration::from_secs(60);

/// Writes a quiet command's text, once the dialect of its shell is known.
pub(crate) type Writer = Arc<dyn Fn(Dialect, &Command) -> Vec<u8> + Send + Sync + RefUnwindSafe>;

/// What is special about a command that calls the helper.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Request {
    /// Output outside data markers belongs to the request too, and is reported as its stderr.
    pub(super) has_raw_output: bool,
}

#[cfg(feature = "blocking")]
impl Command {
    /// Calls a function of the [helper](crate::wrap::helper). What the function prints is the
    /// command's stdout, whatever else prints meanwhile. The shell's state stays as it was.
    pub(crate) fn request<A: AsRef<[u8]>>(
        function: &'static str,
        arguments: impl IntoIterator<Item = A>,
    ) -> Self {
        let arguments: Vec<Vec<u8>> = (arguments.into_iter())
            .map(|argument| argument.as_ref().to_vec())
            .collect();
        let write = move |dialect: Dialect, command: &Command| {
            let mode = match command.stream {
                Some(_) => Mode::ReplyWithInput,
                None => Mode::Reply,
            };
            dialect.request(mode, function, &arguments)
        };
        Self::written_by(Arc::new(write)).into_request()
    }

    /// Says that the text of this quiet command calls the helper, and that only the reply counts.
    pub(crate) fn into_request(mut self) -> Self {
        self.request = Some(Request::default());
        self
    }

    /// Reports what a request writes to the helper's descriptor 3 as its stderr. That is much faster
    /// than a reply, but the output of other processes can be mixed into it.
    pub(crate) fn with_raw_output(mut self) -> Self {
        self.request = Some(Request {
            has_raw_output: true,
        });
        self
    }

    pub(super) fn needs_helper(&self) -> bool {
        self.request.is_some() || self.stream.is_some() || self.separates_stderr
    }

    /// How much of a quiet command's output is kept, whatever the caller's limit is.
    pub(crate) const MAX_QUIET_OUTPUT: usize = 16 << 20;

    pub(crate) fn quiet(
        text: Vec<u8>,
        writer: impl Fn(Dialect, Bytes) -> Vec<u8> + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        let write = move |dialect, command: &Command| writer(dialect, command.text.clone().into());
        Self {
            text,
            ..Self::written_by(Arc::new(write))
        }
    }

    fn written_by(writer: Writer) -> Self {
        let mut command = Self {
            writer: Some(writer),
            is_quiet: true,
            ..Self::new("").interrupt_on_timeout(true)
        };
        command.scope.answers_session = true;
        command
    }
}

impl Command {
    /// The time-out of a quiet command, however short the caller's time-outs are.
    pub(crate) fn quiet_timeout(options: &Options) -> Duration {
        options.timeout.max(LEAST_TIME)
    }

    #[inline]
    pub(super) fn allow_time(&mut self, options: &Options) {
        if self.is_quiet {
            self.timeout = self.timeout.max(Some(Self::quiet_timeout(options)));
        }
    }

    /// Writes the command's text for the shell that it is about to be typed into.
    #[inline]
    pub(super) fn write_for(&mut self, dialect: Option<Dialect>) {
        if let (Some(writer), Some(dialect)) = (self.writer.take(), dialect) {
            self.text = writer(dialect, self);
        }
    }
}
