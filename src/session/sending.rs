//! A command's input or long text on its way. The last line waits until the shell has read all that:
//! a terminal whose reader lags would put its echo off, past the begin marker.

use std::time::Instant;

use bytes::Bytes;

use super::barrier::{AFTER_LONG_TEXT, Barrier};
use super::keyboard::Keyboard;
use super::{CommandId, Failure};
use crate::marker::Marker;
use crate::wrap::WrapError;
use crate::wrap::data::{Data, END};

pub(super) struct Sending {
    /// Nothing runs without it. There is none yet while the input goes.
    last_line: Option<Bytes>,
    /// The number of the marker with which the shell says that it has read the rest.
    receipt: u64,
    stage: Stage,
}

enum Stage {
    /// The shell has yet to ask for the text, with the command's number.
    Offered(CommandId, Bytes),
    /// The text is going out, or has gone. The barrier stands in for a receipt that was lost.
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
    /// For text that was typed in pieces, and followed by `barrier`.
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

    /// For bytes that the shell has been told to take as data.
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

    /// Until the shell has asked, the command's own time-out is the only limit.
    pub(super) fn barrier(&self) -> Option<&Barrier> {
        match &self.stage {
            Stage::Offered(..) => None,
            Stage::Sent { barrier, .. } => Some(barrier),
        }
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
        keyboard: &mut Keyboard,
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
                keyboard.send_data(Data::new(std::mem::take(text)));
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
                keyboard.type_line(last_line);
                Some(Delivery::Done)
            }
            _ => None,
        }
    }

    /// Sends no more, and lets a reader of data go.
    pub(super) fn cancel(&self, keyboard: &mut Keyboard) {
        keyboard.stop_typing();
        if !matches!(self.stage, Stage::Sent { is_data: false, .. }) {
            keyboard.type_line(END);
        }
    }
}
