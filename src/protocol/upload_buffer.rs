//! Holds the bytes of an upload from when a client's message brings them until the shell takes them.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::BytesMut;

use super::errors::Rejection;
use crate::files::{CHUNK, Chunk, Chunks};

#[derive(Clone, Default)]
pub(super) struct UploadBuffer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    waiting: BytesMut,
    received: u64,
    is_ended: bool,
    reader: Option<Waker>,
}

impl UploadBuffer {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn waiting(&self) -> usize {
        self.lock().waiting.len()
    }

    pub(super) fn is_ended(&self) -> bool {
        self.lock().is_ended
    }

    /// Adds the data of one message. The `offset` shows whether an earlier one was refused or lost.
    pub(super) fn append(&self, offset: u64, base64: &str, more: bool) -> Result<(), Rejection> {
        let bad = Rejection::bad_message;
        let mut state = self.lock();
        if offset != state.received {
            let received = state.received;
            return Err(bad(format!("`offset` is {offset} after {received} bytes")));
        }
        // Some tools break base64 into lines.
        let bytes = STANDARD.decode(base64.split_ascii_whitespace().collect::<String>());
        let bytes = bytes.map_err(|error| bad(format!("`data` is not base64: {error}")))?;
        state.waiting.extend_from_slice(&bytes);
        state.received += bytes.len() as u64;
        state.is_ended = !more;
        state.reader.take().into_iter().for_each(Waker::wake);
        Ok(())
    }
}

impl Chunks for UploadBuffer {
    async fn next(&mut self) -> crate::Result<Chunk> {
        poll_fn(|cx| {
            let mut state = self.lock();
            if state.waiting.is_empty() && !state.is_ended {
                state.reader = Some(cx.waker().clone());
                return Poll::Pending;
            }
            let count = state.waiting.len().min(CHUNK);
            let bytes = state.waiting.split_to(count).freeze();
            let is_last = state.is_ended && state.waiting.is_empty();
            Poll::Ready(Ok(Chunk { bytes, is_last }))
        })
        .await
    }
}
