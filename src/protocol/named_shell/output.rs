//! Turns the bytes that a shell prints into `output` messages, which never split a character.

use super::NamedShell;
use crate::protocol::Reply;
use crate::{CommandId, Stream};

/// Output that is waiting anyway is joined into messages of up to this size.
const MAX_JOINED: usize = 64 * 1024;

impl NamedShell {
    /// Whether to read another event before a reply is sent, so that more output can join it.
    pub(super) fn may_join(&self) -> bool {
        match self.replies.front() {
            Some(Reply::Output { data, .. }) => self.replies.len() == 1 && data.len() < MAX_JOINED,
            other => other.is_none(),
        }
    }

    /// Sends on bytes from the shell, up to their last whole character.
    pub(super) fn print(&mut self, id: Option<CommandId>, stream: Stream, bytes: &[u8]) {
        if self.decoders[stream as usize].1 != id {
            self.flush(stream);
        }
        let (decoder, owner) = &mut self.decoders[stream as usize];
        *owner = id;
        let text = decoder.decode(bytes);
        self.output(id, stream, text);
    }

    /// Queues text, as part of the last message if that is from the same command and stream.
    pub(super) fn output(&mut self, id: Option<CommandId>, stream: Stream, text: String) {
        let (name, own_stream) = (self.name_of(id), if_stderr(stream));
        let background = id.is_some_and(|id| self.jobs.contains_key(&id));
        match self.replies.back_mut() {
            _ if text.is_empty() || background && name.is_none() => {}
            Some(Reply::Output {
                data,
                command_id,
                stream,
                ..
            }) if *command_id == name && *stream == own_stream => {
                data.push_str(&text);
            }
            _ => self.replies.push_back(Reply::Output {
                data: text,
                command_id: name,
                stream: own_stream,
                background,
            }),
        }
    }

    /// Gives up on the unfinished character of a stream.
    fn flush(&mut self, stream: Stream) {
        let (decoder, owner) = &mut self.decoders[stream as usize];
        let (owner, rest) = (*owner, decoder.finish());
        self.output(owner, stream, rest);
    }

    /// Gives up on a character that this command or job left unfinished.
    pub(super) fn flush_own(&mut self, id: CommandId, stream: Stream) {
        if let Some(job) = self.jobs.get_mut(&id) {
            let rest = job.decoders[stream as usize].finish();
            self.output(Some(id), stream, rest);
        } else if self.decoders[stream as usize].1 == Some(id) {
            self.flush(stream);
        }
    }

    pub(super) fn flush_all(&mut self) {
        self.flush(Stream::Stdout);
        self.flush(Stream::Stderr);
    }
}

/// A message names its stream only if that is stderr.
pub(super) fn if_stderr(stream: Stream) -> Option<Stream> {
    (stream == Stream::Stderr).then_some(stream)
}
