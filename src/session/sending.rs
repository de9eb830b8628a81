//! A long command on its way, whose last line waits until the shell has read all the rest. A terminal
//! whose reader lags would put their echo off, past the begin marker.

use std::time::Instant;

use bytes::Bytes;

use super::CommandId;
use super::barrier::{AFTER_LONG_TEXT, Barrier};
use super::keyboard::Keyboard;
use crate::marker::Marker;
use crate::wrap::data::{Data, END};

pub(super) struct Sending {
    /// Nothing runs without it.
    last_line: Bytes,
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
    Damaged,
}

impl Sending {
    /// For text that was typed in pieces, and followed by `barrier`.
    pub(super) fn typed(barrier: Barrier, last_line: Bytes) -> Self {
        Self {
            last_line,
            receipt: barrier.number(),
            stage: Stage::Sent {
                barrier,
                is_data: false,
            },
        }
    }

    /// For text that the shell has been told to take as data.
    pub(super) fn offered(id: CommandId, text: Bytes, receipt: u64, last_line: Bytes) -> Self {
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
        match &mut self.stage {
            _ if number == self.receipt && marker.status().code().is_some_and(|code| code != 0) => {
                Some(Delivery::Damaged)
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
                keyboard.type_line(std::mem::take(&mut self.last_line));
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
