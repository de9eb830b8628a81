//! Sends a command's input, or a text that is too long for one line, before the command runs.
//!
//! The line that runs the command waits until the shell has confirmed that it has read everything else.
//! Otherwise a terminal whose reader lags could delay its echo until after the begin marker, and the
//! echo would be taken for output.

use std::time::Instant;

use bytes::Bytes;

use super::barrier::{AFTER_LONG_TEXT, Barrier};
use super::write_queue::WriteQueue;
use super::{CommandId, Failure};
use crate::marker::Marker;
use crate::wrap::WrapError;
use crate::wrap::data::{Data, END};

pub(super) struct Sending {
    /// The line that runs the command. It is `None` while the input is being sent, since the text comes
    /// later.
    last_line: Option<Bytes>,
    /// The number of the marker with which the shell says that it has read the rest.
    receipt: u64,
    stage: Stage,
}

enum Stage {
    /// The shell has been told to expect these bytes, and has yet to ask for them.
    Offered(CommandId, Bytes),
    /// The bytes are being sent, or have been. If the receipt is lost, the answer to this barrier
    /// counts instead.
    Sent { barrier: Barrier, is_data: bool },
}

/// What has become of the text.
pub(super) enum Delivery {
    /// The last line has been typed.
    Done,
    /// The input has arrived, and the text is next.
    Stored,
    Failed(Failure),
}

impl Sending {
    /// Starts to wait for a text that was typed in pieces, and followed by `barrier`.
    pub(super) fn typed(barrier: Barrier, last_line: Bytes) -> Self {
        Self {
            last_line: Some(last_line),
            receipt: barrier.number(),
            stage: Stage::Sent {
                barrier,
                is_data: false,
            },
        }
    }

    /// Starts to wait for the shell to ask for a payload.
    pub(super) fn offered(
        id: CommandId,
        text: Bytes,
        receipt: u64,
        last_line: Option<Bytes>,
    ) -> Self {
        Self {
            last_line,
            receipt,
            stage: Stage::Offered(id, text),
        }
    }

    /// The barrier that is awaited. There is none until the shell has asked, so only the command's
    /// time-out limits that wait.
    pub(super) fn barrier(&self) -> Option<&Barrier> {
        match &self.stage {
            Stage::Offered(..) => None,
            Stage::Sent { barrier, .. } => Some(barrier),
        }
    }

    /// Whether the text goes as lines that are typed, and not as a payload.
    pub(super) fn is_typed(&self) -> bool {
        matches!(self.stage, Stage::Sent { is_data: false, .. })
    }

    pub(super) fn replace_barrier(&mut self, next: Barrier) {
        if let Stage::Sent { barrier, .. } = &mut self.stage {
            *barrier = next;
        }
    }

    /// Takes a sync marker, and sends what it asks for.
    pub(super) fn on_sync(
        &mut self,
        now: Instant,
        marker: &Marker<'_>,
        writes: &mut WriteQueue,
    ) -> Option<Delivery> {
        let number = marker.number();
        let fault = marker.status().code().filter(|_| number == self.receipt);
        match &mut self.stage {
            _ if fault == Some(2) && self.last_line.is_none() => {
                let cause = WrapError::no_input("no temporary file could be written there");
                Some(Delivery::Failed(Failure::Unsendable(cause)))
            }
            _ if fault.is_some_and(|code| code != 0) => {
                Some(Delivery::Failed(Failure::NotDelivered))
            }
            Stage::Offered(id, text) if number == id.0 => {
                writes.send_data(Data::new(std::mem::take(text)));
                self.stage = Stage::Sent {
                    barrier: Barrier::new(now, self.receipt, AFTER_LONG_TEXT),
                    is_data: true,
                };
                None
            }
            Stage::Sent { barrier, .. }
                if number == self.receipt || barrier.is_answered_by(number) =>
            {
                let Some(last_line) = self.last_line.take() else {
                    return Some(Delivery::Stored);
                };
                writes.type_line(last_line);
                Some(Delivery::Done)
            }
            _ => None,
        }
    }

    /// Stops sending, and ends the program in the shell that is reading the payload.
    pub(super) fn cancel(&self, writes: &mut WriteQueue) {
        writes.stop_typing();
        if !self.is_typed() {
            writes.type_line(END);
        }
    }
}
