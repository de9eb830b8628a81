//! The queues between a connection's port and its workers. Each queue has a limit, so a slow side makes
//! the other wait.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;

use crate::adapter::{ITEM_COST, READ_SIZE};
use crate::sys::{Interest, Size};
use crate::{Signal, Status, Stream};

/// The readers wait once this much output has not been collected.
const READ_AHEAD: usize = 2 * READ_SIZE;
/// The port accepts no more input once this much is unwritten. It is small, since a Ctrl-C must wait
/// behind it.
const WRITE_AHEAD: usize = 4096;

/// The part of the connection that a worker serves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Stdout,
    Stderr,
    Input,
    /// This worker carries out resizes and signals.
    Control,
    Exit,
}

pub(super) enum Control {
    Resize(Size),
    Signal(Signal),
}

/// What has arrived since the port last looked.
pub(super) struct Received {
    pub(super) chunks: Vec<(Stream, Bytes)>,
    /// The far end has gone, or is going.
    pub(super) is_ending: bool,
    /// Neither output nor a status can follow.
    pub(super) is_complete: bool,
}

#[derive(Clone, Default)]
pub(super) struct Mailbox(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// For each role, whether it has a worker, and that worker's waker.
    has_worker: [bool; 5],
    wakers: [Option<Waker>; 5],
    event_loop: Option<(Waker, Interest)>,
    incoming: Vec<(Stream, Bytes)>,
    uncollected: usize,
    outgoing: Vec<u8>,
    /// Holds at most the latest size, and each signal once.
    controls: VecDeque<Control>,
    is_control_under_way: bool,
    status: Option<Status>,
    is_ending: bool,
    /// Output has arrived or a worker has ended since the port last looked.
    has_received: bool,
    is_input_over: bool,
    is_closed: bool,
}

impl State {
    fn has(&self, role: Role) -> bool {
        self.has_worker[role as usize]
    }

    fn wake(&mut self, role: Role) {
        let waker = self.wakers[role as usize].take();
        waker.into_iter().for_each(Waker::wake);
    }

    fn wake_event_loop_if_due(&mut self) {
        let (has_received, has_room) = (self.has_received, self.outgoing.len() < WRITE_AHEAD);
        let is_due = |(_, wants): &mut (Waker, Interest)| {
            (wants.read && has_received) || (wants.write && has_room)
        };
        if let Some((waker, _)) = self.event_loop.take_if(is_due) {
            waker.wake();
        }
    }
}

/// The methods that the port calls.
impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn worker(&self, role: Role) -> Worker {
        self.lock().has_worker[role as usize] = true;
        let mailbox = self.clone();
        Worker { mailbox, role }
    }

    pub(super) fn wake_event_loop_for(&self, wants: Interest, waker: &Waker) {
        let mut state = self.lock();
        state.event_loop = Some((waker.clone(), wants));
        state.wake_event_loop_if_due();
    }

    pub(super) fn collect(&self) -> Received {
        let mut state = self.lock();
        (state.has_received, state.event_loop) = (false, None);
        if std::mem::take(&mut state.uncollected) >= READ_AHEAD {
            state.wake(Role::Stdout);
            state.wake(Role::Stderr);
        }
        let awaited = [Role::Stdout, Role::Stderr, Role::Exit];
        Received {
            chunks: std::mem::take(&mut state.incoming),
            is_ending: state.is_ending,
            is_complete: !awaited.into_iter().any(|role| state.has(role)),
        }
    }

    pub(super) fn status(&self) -> Status {
        self.lock().status.unwrap_or(Status::Unknown)
    }

    /// Queues some of `bytes` for the writer, and returns how many.
    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.lock();
        if state.is_input_over {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if state.outgoing.len() >= WRITE_AHEAD {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let bytes = &bytes[..bytes.len().min(READ_SIZE)];
        state.outgoing.extend_from_slice(bytes);
        state.wake(Role::Input);
        Ok(bytes.len())
    }

    pub(super) fn send_control(&self, control: Control) {
        let mut state = self.lock();
        if state.has(Role::Control) {
            state.controls.retain(|old| match (old, &control) {
                (Control::Signal(old), Control::Signal(new)) => old != new,
                (Control::Resize(_), Control::Resize(_)) => false,
                _ => true,
            });
            state.controls.push_back(control);
            state.wake(Role::Control);
        }
    }

    /// Drops the input that has not been written, and tells the writer to end.
    pub(super) fn end_input(&self) {
        let mut state = self.lock();
        state.is_input_over = true;
        state.outgoing.clear();
        state.wake(Role::Input);
    }

    /// Tells every worker to end.
    pub(super) fn close(&self) {
        self.end_input();
        let mut state = self.lock();
        (state.is_closed, state.event_loop) = (true, None);
        let wakers = std::mem::take(&mut state.wakers);
        wakers.into_iter().flatten().for_each(Waker::wake);
    }
}

/// A worker's handle on the mailbox. Dropping it ends that part of the connection, also after a panic.
pub(super) struct Worker {
    mailbox: Mailbox,
    role: Role,
}

impl Worker {
    fn poll<T>(&self, cx: &Context<'_>, ask: impl FnOnce(&mut State) -> Option<T>) -> Poll<T> {
        let mut state = self.mailbox.lock();
        let answer = ask(&mut state);
        if answer.is_none() {
            state.wakers[self.role as usize] = Some(cx.waker().clone());
        }
        answer.map_or(Poll::Pending, Poll::Ready)
    }

    /// Waits for room for more output, and says whether any is still wanted.
    pub(super) fn poll_room(&self, cx: &Context<'_>) -> Poll<bool> {
        self.poll(cx, |state| {
            (state.is_closed || state.uncollected < READ_AHEAD).then_some(!state.is_closed)
        })
    }

    pub(super) fn deliver(&self, bytes: &[u8]) {
        let stream = match self.role {
            Role::Stderr => Stream::Stderr,
            _ => Stream::Stdout,
        };
        let chunk = Bytes::copy_from_slice(bytes);
        let mut state = self.mailbox.lock();
        state.uncollected += ITEM_COST + chunk.len();
        state.incoming.push((stream, chunk));
        state.has_received = true;
        state.wake_event_loop_if_due();
    }

    /// Waits for bytes to write. They are held until every resize and signal has been carried out. So a
    /// command that follows a resize sees the new size, and one that follows an interrupt is not hit by
    /// it.
    pub(super) fn poll_input(&self, cx: &Context<'_>) -> Poll<Option<Vec<u8>>> {
        self.poll(cx, |state| {
            let is_held = state.is_control_under_way || !state.controls.is_empty();
            if is_held && !state.is_closed {
                return None;
            }
            if state.outgoing.is_empty() {
                return state.is_input_over.then_some(None);
            }
            let bytes = std::mem::take(&mut state.outgoing);
            state.wake_event_loop_if_due();
            Some(Some(bytes))
        })
    }

    /// Waits for the next resize or signal. The call also reports that the last one has been carried
    /// out.
    pub(super) fn poll_control(&self, cx: &Context<'_>) -> Poll<Option<Control>> {
        self.poll(cx, |state| {
            let control = state.controls.pop_front();
            state.is_control_under_way = control.is_some();
            state.wake(Role::Input);
            (control.is_some() || state.is_closed).then_some(control)
        })
    }

    #[cfg(feature = "async")]
    pub(super) fn poll_closed(&self, cx: &Context<'_>) -> Poll<()> {
        self.poll(cx, |state| state.is_closed.then_some(()))
    }

    pub(super) fn report_status(self, status: Status) {
        self.mailbox.lock().status = Some(status);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let mut state = self.mailbox.lock();
        state.has_worker[self.role as usize] = false;
        match self.role {
            Role::Stdout | Role::Exit => state.is_ending = true,
            // A program may close its stderr and go on.
            Role::Stderr => {}
            Role::Input => {
                (state.is_ending, state.is_input_over) = (true, true);
                state.outgoing.clear();
            }
            Role::Control => {
                state.controls.clear();
                state.is_control_under_way = false;
                state.wake(Role::Input);
            }
        }
        state.has_received = true;
        state.wake_event_loop_if_due();
    }
}
