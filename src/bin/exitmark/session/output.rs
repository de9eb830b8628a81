//! Turns the output and the result of a session's command into frames for its client.

use std::io;

use exitmark::output::PlainText;
use exitmark::{Outcome, Stream};

use super::wire::Frame;
use crate::run::report;

/// Says what becomes of one command's output.
#[derive(Default)]
pub(super) struct Output {
    /// The command's stdout comes as stderr, and its stderr as stdout.
    pub(super) is_swapped: bool,
    /// For `--json`, the text of stdout and of stderr.
    pub(super) kept: Option<[PlainText; 2]>,
    pub(super) warns_of_questions: bool,
}

impl Output {
    /// Gives the frame to send for these bytes, unless they are kept for the report.
    pub(super) fn push(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<Option<Frame>> {
        let is_stderr = (stream == Stream::Stderr) != self.is_swapped;
        let Some(kept) = &mut self.kept else {
            let frame = if is_stderr {
                Frame::Stderr
            } else {
                Frame::Stdout
            };
            return Ok(Some(frame(bytes.to_vec())));
        };
        let text = &mut kept[usize::from(is_stderr)];
        text.push(bytes);
        let limit = Outcome::MAX_OUTPUT;
        match text.as_str().len() <= limit {
            true => Ok(None),
            false => Err(io::Error::other(format!(
                "the output is over the limit of {limit} bytes for --json"
            ))),
        }
    }

    pub(super) fn report(self, command: &str, outcome: &Outcome) -> Frame {
        match self.kept.map(|texts| texts.map(PlainText::finish)) {
            Some([stdout, stderr]) => Frame::Stdout(
                format!("{}\n", report::object(command, outcome, stdout, stderr)).into(),
            ),
            None => Frame::Stderr(format!("{}\n", report::line(command, outcome)).into()),
        }
    }
}
