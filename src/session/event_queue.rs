//! Turns the shell's labelled output into events, and queues all events for the caller.
//!
//! On the way it replaces secrets, undoes the terminal's CRLF translation, and removes fragments of the
//! wrapper. If a person watches, it also makes the events for their screen.

use std::collections::VecDeque;
use std::path::PathBuf;

use bytes::Bytes;

use super::quiet::Request;
use super::{CommandId, Event, Refusal, Secret, Stream};
use crate::filter::LineEnds;
use crate::filter::fragments::{around_fragments, around_markers};
use crate::filter::redact::{MAX_SECRETS, Redactor, Secrets};
use crate::marker::{Format, path_from_bytes};
use crate::output::tail::Tail;

const MOST_SHOWN: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Label {
    Output(CommandId),
    Echo,
    Between,
    /// The prompt that follows a quiet command. It is not shown, since a person still sees the one
    /// before it.
    RedrawnPrompt,
}

#[derive(Default)]
struct StreamState {
    line_ends: LineEnds,
    redactor: Redactor,
    /// The label of the bytes that the redactor is holding back.
    held: Option<Label>,
}

#[derive(Default)]
pub(super) struct EventQueue {
    watched: bool,
    /// The command whose output is drawn on a screen, though nobody watches.
    pub(super) drawn: Option<CommandId>,
    /// The last command, if it was quiet and no key has been typed since.
    pub(super) quiet: Option<CommandId>,
    /// The last command, if it is a request to the helper.
    pub(super) request: Option<(CommandId, Request)>,
    /// The last command's output is mixed with data markers, and Ctrl-C can cut one of those in two.
    pub(super) has_data_markers: bool,
    /// A `Finished` that waits until the shell has said whether it dropped any keys.
    deferred_end: Option<Event>,
    /// The session's own commands, whose events are dropped.
    #[cfg(feature = "blocking")]
    hidden: Vec<CommandId>,
    /// How this session's markers start.
    opening: Bytes,
    queue: VecDeque<Event>,
    streams: [StreamState; 2],
    secrets: Secrets,
    tail: Tail,
}

impl EventQueue {
    pub(super) fn new(watched: bool, format: &Format) -> Self {
        Self {
            watched,
            opening: format.opening().into(),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn next(&mut self) -> Option<Event> {
        #[cfg(feature = "blocking")]
        if !self.hidden.is_empty() {
            self.skip_hidden();
        }
        self.queue.pop_front()
    }

    #[cfg(feature = "blocking")]
    pub(super) fn hide_events(&mut self, id: CommandId) {
        self.hidden.push(id);
    }

    #[cfg(feature = "blocking")]
    fn skip_hidden(&mut self) {
        while let Some(id) = self.queue.front().and_then(Event::command)
            && self.hidden.contains(&id)
        {
            if let Some(Event::Finished { .. } | Event::Failed { .. }) = self.queue.pop_front() {
                self.hidden.retain(|hidden| *hidden != id);
            }
        }
    }

    pub(super) fn push(&mut self, event: Event) {
        self.queue.push_back(event);
    }

    pub(super) fn defer_end(&mut self, finished: Event) {
        self.deferred_end = Some(finished);
    }

    #[inline]
    pub(super) fn has_deferred_end(&self) -> bool {
        self.deferred_end.is_some()
    }

    pub(super) fn on_keys_dropped(&mut self) {
        if let Some(Event::Finished { input_unread, .. }) = &mut self.deferred_end {
            *input_unread = true;
        }
    }

    pub(super) fn release_end(&mut self) {
        self.queue.extend(self.deferred_end.take());
    }

    pub(super) fn hide(&mut self, secret: &Secret) -> Result<(), Refusal> {
        let is_added = self.secrets.add(&secret.text, secret.is_temporary);
        is_added.then_some(()).ok_or(Refusal::TooLarge {
            what: "the session's secrets",
            limit: MAX_SECRETS,
        })
    }

    #[cfg(feature = "blocking")]
    pub(super) fn secrets(&self) -> &[Vec<u8>] {
        self.secrets.all()
    }

    pub(super) fn forget_temporary_secrets(&mut self) {
        self.flush_redactor(Stream::Stdout);
        self.flush_redactor(Stream::Stderr);
        self.secrets.forget_temporary();
    }

    /// Does the same as [`text`](Self::text) for a command's output, but faster when the bytes need no
    /// change.
    #[inline(always)]
    pub(super) fn output(&mut self, id: CommandId, stream: Stream, bytes: Bytes) {
        let is_exact = self.streams[stream as usize].line_ends.is_exact();
        let is_special = self.drawn.is_some() || self.request.is_some() || self.has_data_markers;
        if self.watched || is_special || !is_exact || !self.secrets.all().is_empty() {
            return self.text(Label::Output(id), stream, bytes);
        }
        self.tail.push(&bytes);
        self.queue.push_back(Event::Output { id, stream, bytes });
    }

    pub(super) fn text(&mut self, mut label: Label, stream: Stream, bytes: Bytes) {
        // A request's reply comes in data markers, so this is from some other process. Under
        // `set -v` it is the shell, which prints our own lines.
        if let Some((id, request)) = self.request
            && label == Label::Output(id)
            && !(request.has_raw_output && stream == Stream::Stdout)
        {
            let is_ours = memchr::memmem::find(&bytes, b"__exitmark").is_some();
            label = if is_ours { Label::Echo } else { Label::Between };
        }
        if !matches!(label, Label::Between | Label::RedrawnPrompt) && !self.has_data_markers {
            return self.redact(label, stream, bytes);
        }
        let opening = self.opening.clone();
        let parts: Vec<&[u8]> = match label {
            Label::Output(_) => around_markers(&bytes, &opening).collect(),
            _ => around_fragments(&bytes, &opening).collect(),
        };
        for part in parts {
            self.redact(label, stream, bytes.slice_ref(part));
        }
    }

    fn redact(&mut self, label: Label, stream: Stream, bytes: Bytes) {
        if self.secrets.all().is_empty() || self.quiet.map(Label::Output) == Some(label) {
            return self.emit(label, stream, bytes);
        }
        if self.streams[stream as usize].held != Some(label) {
            self.flush_redactor(stream);
        }
        let state = &mut self.streams[stream as usize];
        state.held = Some(label);
        let safe = state.redactor.redact(self.secrets.all(), &bytes, false);
        self.emit(label, stream, safe.into());
    }

    /// A command's output starts on `stream`.
    pub(super) fn begin(&mut self, stream: Stream, added_returns: u8) {
        self.flush_redactor(stream);
        self.streams[stream as usize].line_ends = LineEnds::new(added_returns);
    }

    /// Releases all that is held back, as a command or the session ends.
    pub(super) fn flush(&mut self, id: Option<CommandId>) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.flush_redactor(stream);
            let mut returns = Vec::new();
            self.streams[stream as usize].line_ends.finish(&mut returns);
            if let (Some(id), false) = (id, returns.is_empty()) {
                self.push_output(id, stream, returns.into());
            }
        }
    }

    /// Shortens a command's text to what a person is shown of it.
    pub(super) fn abridged(&self, text: &Bytes) -> Bytes {
        match text.split_at_checked(MOST_SHOWN) {
            _ if !self.watched => Bytes::new(),
            None | Some((_, [])) => text.clone(),
            Some((start, rest)) => {
                // The redactor holds back the start of a secret, so that no half of one is shown.
                let mut shown = Redactor::default().redact(self.secrets.all(), start, false);
                shown.extend(format!("[... {} more bytes]", rest.len()).bytes());
                shown.into()
            }
        }
    }

    /// Shows the person something that the shell did not print.
    pub(super) fn show(&mut self, bytes: &[u8]) {
        if self.watched {
            self.push(Event::Screen {
                id: None,
                stream: Stream::Stdout,
                bytes: self.without_secrets(bytes).into(),
            });
        }
    }

    pub(super) fn without_secrets(&self, bytes: &[u8]) -> Vec<u8> {
        Redactor::default().redact(self.secrets.all(), bytes, true)
    }

    /// Returns a folder's name with any secrets replaced.
    pub(super) fn folder(&self, cwd: PathBuf) -> PathBuf {
        if self.secrets.all().is_empty() {
            return cwd;
        }
        let name = self.without_secrets(cwd.as_os_str().as_encoded_bytes());
        path_from_bytes(name)
    }

    /// The end of what has been printed since [`forget_tail`](Self::forget_tail), without the echo of
    /// our lines.
    pub(super) fn tail(&self) -> &Tail {
        &self.tail
    }

    pub(super) fn forget_tail(&mut self) {
        self.tail.clear();
    }

    fn flush_redactor(&mut self, stream: Stream) {
        let state = &mut self.streams[stream as usize];
        if let Some(label) = state.held.take() {
            let rest = state.redactor.redact(self.secrets.all(), &[], true);
            self.emit(label, stream, rest.into());
        }
    }

    fn emit(&mut self, label: Label, stream: Stream, mut bytes: Bytes) {
        if bytes.is_empty() {
            return;
        }
        let id = match label {
            Label::Echo => return self.push(Event::Echo { stream, bytes }),
            Label::Output(id) => Some(id),
            Label::Between | Label::RedrawnPrompt => None,
        };
        self.tail.push(&bytes);
        let is_quiet = label == Label::RedrawnPrompt || id.is_some() && id == self.quiet;
        if self.watched && !is_quiet || id.is_some() && id == self.drawn {
            let bytes = bytes.clone();
            self.push(Event::Screen { id, stream, bytes });
        }
        let Some(id) = id else {
            return self.push(Event::Between { stream, bytes });
        };
        let line_ends = &mut self.streams[stream as usize].line_ends;
        if !line_ends.is_exact() {
            let mut exact = Vec::with_capacity(bytes.len() + 1);
            line_ends.restore(&bytes, &mut exact);
            if exact.is_empty() {
                return;
            }
            bytes = exact.into();
        }
        self.push_output(id, stream, bytes);
    }

    fn push_output(&mut self, id: CommandId, stream: Stream, bytes: Bytes) {
        // A request's stdout is its reply, so its raw output takes the other stream.
        let is_request = self.request.is_some_and(|(request, _)| request == id);
        let stream = if is_request { Stream::Stderr } else { stream };
        self.queue.push_back(Event::Output { id, stream, bytes });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_across_chunks_is_hidden_and_line_ends_are_restored() {
        let (id, mut events) = (CommandId(1), EventQueue::new(false, &Format::invisible()));
        events.hide(&"hunter2".into()).unwrap();
        events.begin(Stream::Stdout, 1);
        for chunk in ["a hunt", "er2\r", "\nb\r"] {
            events.output(id, Stream::Stdout, chunk.into());
        }
        events.flush(Some(id));
        let mut output = Vec::new();
        while let Some(Event::Output { bytes, .. }) = events.next() {
            output.extend(bytes);
        }
        assert_eq!(output, b"a [secret]\nb\r");
    }
}
