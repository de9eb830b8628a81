//! A layer between the session and a link that can lose or change bytes, such as a serial line.
//!
//! On the way out, the session's lines are split into frames with checksums, and are sent until the
//! shell acknowledges them. On the way in, markers arrive in several copies, and are decoded into
//! ordinary ones. So the state machine above sees a slow but reliable link.
//! `wrap/checked.rs` has the format.

mod frame_sender;
mod marker_decoder;

use std::time::Instant;

use bytes::Bytes;

use self::frame_sender::FrameSender;
pub(super) use self::marker_decoder::Decoded;
use self::marker_decoder::MarkerDecoder;
use super::write_queue::{Line, WriteQueue};
use crate::marker::{Format, Kind};

pub(super) struct CheckedLink {
    sender: FrameSender,
    decoder: MarkerDecoder,
}

impl CheckedLink {
    pub(super) fn new(now: Instant, format: &Format) -> Self {
        Self {
            sender: FrameSender::new(now),
            decoder: MarkerDecoder::new(now, format),
        }
    }

    /// Takes over the lines that the session has queued, and tells it how far they have got.
    pub(super) fn take_lines(&mut self, writes: &mut WriteQueue) {
        if writes.take_cancellation() {
            self.sender.cancel();
        }
        while let Some(line) = writes.take_line() {
            match line {
                Line::Call(line) => self.sender.deliver(&line, false),
                Line::Setup(line) => self.sender.deliver(&line, true),
                Line::Probe(line) => self.sender.type_plain(line),
            }
        }
        writes.set_progress(self.sender.progress());
    }

    /// The next bytes to write. Keys go as they are, but no faster than the far end echoes them.
    pub(super) fn poll_transmit(&mut self, now: Instant, writes: &mut WriteQueue) -> Option<Bytes> {
        self.take_lines(writes);
        let bytes = match writes.has_keys() {
            true => self.sender.pace(now, |limit| writes.take_keys(limit)),
            false => self.sender.next(now),
        };
        writes.set_progress(self.sender.progress());
        bytes
    }

    /// Decodes a chunk of output. Each piece must go through [`accept`](Self::accept), in order.
    pub(super) fn decode(&mut self, now: Instant, chunk: &[u8]) -> Vec<Decoded> {
        self.decoder.feed(now, chunk)
    }

    /// Gives up the output that was held back as the possible start of a marker.
    pub(super) fn finish(&mut self) -> Vec<Decoded> {
        self.decoder.finish()
    }

    /// Looks for acknowledgements in a piece of output, and gives its bytes for the session.
    pub(super) fn accept(
        &mut self,
        now: Instant,
        piece: Decoded,
        writes: &mut WriteQueue,
    ) -> Bytes {
        let bytes = match piece {
            Decoded::Text(bytes) => {
                self.sender.on_text(now, &bytes);
                bytes
            }
            Decoded::Marker(kind, bytes) => {
                self.sender.on_marker(kind == Kind::Prompt);
                bytes
            }
        };
        self.take_lines(writes);
        bytes
    }

    /// When the next timer is due. With `may_log_in`, a `login:` prompt is no sign of trouble.
    pub(super) fn deadline(&self, may_log_in: bool) -> Option<Instant> {
        let logout = self.sender.logged_out_at().filter(|_| !may_log_in);
        let deadlines = [self.decoder.deadline(), self.sender.deadline(), logout];
        deadlines.into_iter().flatten().min()
    }

    /// Gives the output whose rest has not come in time.
    pub(super) fn take_overdue(&mut self, now: Instant) -> Vec<Decoded> {
        match self.decoder.deadline().is_some_and(|at| at <= now) {
            true => self.finish(),
            false => Vec::new(),
        }
    }

    /// Sends again what has gone unanswered, and says whether the shell is still there.
    pub(super) fn on_timer(&mut self, now: Instant, may_log_in: bool) -> bool {
        let is_logged_out = self.sender.logged_out_at().is_some_and(|at| at <= now);
        self.sender.on_timer(now).is_ok() && (may_log_in || !is_logged_out)
    }
}
