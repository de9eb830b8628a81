//! A stream of bytes of any length, which commands read as their standard input.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use bytes::{Bytes, BytesMut};

/// With this many bytes waiting, a writer waits.
const CAPACITY: usize = 1 << 20;

/// The standard input of one or more commands, which is written while they run.
///
/// Give it to [`Command::stdin_stream`](super::Command::stdin_stream). It works like a pipe: the
/// writer waits while about 1 MiB is unread, and what one command leaves unread is there for the next
/// command that is given the stream. Clones share the stream.
#[derive(Clone, Default)]
pub struct InputStream(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    waiting: VecDeque<Bytes>,
    /// How many bytes are in `waiting`.
    length: usize,
    is_finished: bool,
    has_failed: bool,
    error: Option<io::Error>,
    /// A command has asked for input.
    is_wanted: bool,
    /// The last bytes, if the stream may be ended early.
    ending: Option<Bytes>,
    writer: Option<Waker>,
    session: Option<Waker>,
}

/// What a session gets when it asks for input.
pub(super) enum Next {
    Bytes(Bytes),
    End,
    Nothing,
}

impl InputStream {
    /// An empty stream, to be filled by [`write`](Self::write).
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds bytes, once there is room. If no command reads the stream any more, that is never, so wait
    /// for the command's end at the same time. Bytes that come after the end are ignored.
    pub async fn write(&self, bytes: impl Into<Bytes>) {
        poll_fn(|cx| self.poll_room(cx, false)).await;
        self.push(bytes.into());
    }

    /// Ends the stream. A command reads what is left, and then the end of its input.
    pub fn finish(&self) {
        self.change(|state| state.is_finished = true);
    }

    /// Says that the rest of the stream cannot be had. A command that reads it is interrupted, so that
    /// it does not take a part for the whole.
    pub fn fail(&self, error: io::Error) {
        self.change(|state| (state.has_failed, state.error) = (true, Some(error)));
    }

    /// The error that the stream has [failed](Self::fail) with, if any. It is given once.
    pub fn take_error(&self) -> Option<io::Error> {
        self.lock().error.take()
    }

    /// For callers who drive a [`Session`](super::Session) themselves: `waker` is woken whenever
    /// [`handle_input`](super::Session::handle_input) should be called.
    pub fn set_waker(&self, waker: Waker) {
        self.lock().session = Some(waker);
    }

    /// Waits for room. With `awaits_command`, it also waits until a command has asked for input.
    pub(crate) fn poll_room(&self, cx: &Context<'_>, awaits_command: bool) -> Poll<()> {
        let mut state = self.lock();
        if state.length < CAPACITY && (state.is_wanted || !awaits_command) {
            return Poll::Ready(());
        }
        state.writer = Some(cx.waker().clone());
        Poll::Pending
    }

    pub(crate) fn push(&self, bytes: Bytes) {
        self.change(|state| state.push(bytes));
    }

    /// Adds bytes, and lets the stream end early with `ending` after them. The session does that when
    /// something else needs the shell. It gives `false` if the stream has ended already.
    pub(crate) fn push_with_ending(&self, bytes: Bytes, ending: Bytes) -> bool {
        let mut is_open = false;
        self.change(|state| {
            is_open = !state.is_finished;
            state.push(bytes);
            state.ending = Some(ending);
        });
        is_open
    }

    /// Ends the stream with its [ending](Self::push_with_ending).
    pub(crate) fn end_early(&self) {
        self.change(State::end_early);
    }

    /// The same for the session, which must not wake itself.
    pub(super) fn give_way(&self) {
        self.lock().end_early();
    }

    /// How many bytes are unread. The caller is woken when that number falls.
    pub(crate) fn poll_unread(&self, cx: &Context<'_>) -> usize {
        let mut state = self.lock();
        state.writer = Some(cx.waker().clone());
        state.length
    }

    /// Gives a way to reach the stream for as long as somebody else holds it.
    pub(crate) fn downgrade(&self) -> impl Fn() -> Option<Self> + Send + 'static {
        let weak = Arc::downgrade(&self.0);
        move || weak.upgrade().map(Self)
    }

    /// Whether it has ended, and all of it has been read.
    pub(super) fn is_spent(&self) -> bool {
        let state = self.lock();
        state.is_finished && state.length == 0 && !state.has_failed
    }

    pub(super) fn has_failed(&self) -> bool {
        self.lock().has_failed
    }

    /// Takes at most `limit` bytes.
    pub(super) fn take(&self, limit: usize) -> Next {
        let mut state = self.lock();
        let is_first = !std::mem::replace(&mut state.is_wanted, true);
        let mut taken = BytesMut::with_capacity(limit.min(state.length));
        while taken.len() < limit
            && let Some(mut bytes) = state.waiting.pop_front()
        {
            taken.extend_from_slice(&bytes.split_to(bytes.len().min(limit - taken.len())));
            if !bytes.is_empty() {
                state.waiting.push_front(bytes);
            }
        }
        state.length -= taken.len();
        let is_over = state.is_finished && !state.has_failed;
        let writer = state.writer.take_if(|_| is_first || !taken.is_empty());
        drop(state);
        writer.into_iter().for_each(Waker::wake);
        match taken.is_empty() {
            false => Next::Bytes(taken.freeze()),
            true if is_over => Next::End,
            true => Next::Nothing,
        }
    }

    /// Puts bytes that a command did not read back at the front.
    pub(super) fn put_back(&self, bytes: Bytes) {
        let mut state = self.lock();
        state.length += bytes.len();
        state.waiting.push_front(bytes);
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.lock();
        change(&mut state);
        let session = state.session.clone();
        // The session takes this lock while it holds its own.
        drop(state);
        session.into_iter().for_each(Waker::wake);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn push(&mut self, bytes: Bytes) {
        if !self.is_finished && !bytes.is_empty() {
            self.length += bytes.len();
            self.waiting.push_back(bytes);
        }
    }

    fn end_early(&mut self) {
        if let Some(ending) = self.ending.take() {
            self.push(ending);
            self.is_finished = true;
        }
    }
}

/// A thread that waits for room finds out that the stream has gone.
impl Drop for State {
    fn drop(&mut self) {
        self.writer.take().into_iter().for_each(Waker::wake);
    }
}

impl std::fmt::Debug for InputStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InputStream").finish_non_exhaustive()
    }
}
