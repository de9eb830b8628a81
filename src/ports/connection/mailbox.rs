//! Where a connection's port and its carriers meet. Every queue in it is bounded.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;

use crate::adapter::{ITEM_COST, READ_SIZE};
use crate::sys::{Interest, Size};
use crate::{Signal, Status, Stream};

/// With this much uncollected, the readers wait.
const READ_AHEAD: usize = 2 * READ_SIZE;
/// With this much unwritten, the port takes no more. It is small since Ctrl-C queues behind it.
const WRITE_AHEAD: usize = 4096;

/// What a carrier does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Stdout,
    Stderr,
    Input,
    /// Resizes and signals.
    Orders,
    Exit,
}

pub(super) enum Order {
    Resize(Size),
    Signal(Signal),
}

/// What the port collects.
pub(super) struct Mail {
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
    /// By role: whether it has a carrier, and that one's waker.
    is_carried: [bool; 5],
    wakers: [Option<Waker>; 5],
    pump: Option<(Waker, Interest)>,
    incoming: Vec<(Stream, Bytes)>,
    uncollected: usize,
    outgoing: Vec<u8>,
    /// The latest size, and each signal once.
    orders: VecDeque<Order>,
    is_order_under_way: bool,
    status: Option<Status>,
    is_ending: bool,
    /// Output has come or a carrier has left, since the last collection.
    has_mail: bool,
    is_input_over: bool,
    is_closed: bool,
}

impl State {
    fn has(&self, role: Role) -> bool {
        self.is_carried[role as usize]
    }

    fn wake(&mut self, role: Role) {
        let waker = self.wakers[role as usize].take();
        waker.into_iter().for_each(Waker::wake);
    }

    fn wake_pump_if_due(&mut self) {
        let (has_mail, has_room) = (self.has_mail, self.outgoing.len() < WRITE_AHEAD);
        let is_due = |(_, wants): &mut (Waker, Interest)| {
            (wants.read && has_mail) || (wants.write && has_room)
        };
        if let Some((waker, _)) = self.pump.take_if(is_due) {
            waker.wake();
        }
    }
}

/// The port's side.
impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn carrier(&self, role: Role) -> Carrier {
        self.lock().is_carried[role as usize] = true;
        let mailbox = self.clone();
        Carrier { mailbox, role }
    }

    pub(super) fn wake_pump_for(&self, wants: Interest, waker: &Waker) {
        let mut state = self.lock();
        state.pump = Some((waker.clone(), wants));
        state.wake_pump_if_due();
    }

    pub(super) fn collect(&self) -> Mail {
        let mut state = self.lock();
        (state.has_mail, state.pump) = (false, None);
        if std::mem::take(&mut state.uncollected) >= READ_AHEAD {
            state.wake(Role::Stdout);
            state.wake(Role::Stderr);
        }
        let awaited = [Role::Stdout, Role::Stderr, Role::Exit];
        Mail {
            chunks: std::mem::take(&mut state.incoming),
            is_ending: state.is_ending,
            is_complete: !awaited.into_iter().any(|role| state.has(role)),
        }
    }

    pub(super) fn status(&self) -> Status {
        self.lock().status.unwrap_or(Status::Unknown)
    }

    /// Takes some of `bytes` for the writer, and says how many.
    pub(super) fn post(&self, bytes: &[u8]) -> io::Result<usize> {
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

    pub(super) fn order(&self, order: Order) {
        let mut state = self.lock();
        if state.has(Role::Orders) {
            state.orders.retain(|old| match (old, &order) {
                (Order::Signal(old), Order::Signal(new)) => old != new,
                (Order::Resize(_), Order::Resize(_)) => false,
                _ => true,
            });
            state.orders.push_back(order);
            state.wake(Role::Orders);
        }
    }

    /// Drops what has not been written, and lets the writer go.
    pub(super) fn end_input(&self) {
        let mut state = self.lock();
        state.is_input_over = true;
        state.outgoing.clear();
        state.wake(Role::Input);
    }

    /// Lets every carrier go.
    pub(super) fn close(&self) {
        self.end_input();
        let mut state = self.lock();
        (state.is_closed, state.pump) = (true, None);
        let wakers = std::mem::take(&mut state.wakers);
        wakers.into_iter().flatten().for_each(Waker::wake);
    }
}

/// A carrier's side. Dropping it ends its part of the connection, after a panic too.
pub(super) struct Carrier {
    mailbox: Mailbox,
    role: Role,
}

impl Carrier {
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
        state.has_mail = true;
        state.wake_pump_if_due();
    }

    /// Waits for bytes to write. They stay behind the orders, so that a command that follows a
    /// resize finds the new size, and one that follows an interrupt is not hit by it.
    pub(super) fn poll_input(&self, cx: &Context<'_>) -> Poll<Option<Vec<u8>>> {
        self.poll(cx, |state| {
            let is_held = state.is_order_under_way || !state.orders.is_empty();
            if is_held && !state.is_closed {
                return None;
            }
            if state.outgoing.is_empty() {
                return state.is_input_over.then_some(None);
            }
            let bytes = std::mem::take(&mut state.outgoing);
            state.wake_pump_if_due();
            Some(Some(bytes))
        })
    }

    /// Waits for the next order. Asking says that the last one has been carried out.
    pub(super) fn poll_order(&self, cx: &Context<'_>) -> Poll<Option<Order>> {
        self.poll(cx, |state| {
            let order = state.orders.pop_front();
            state.is_order_under_way = order.is_some();
            state.wake(Role::Input);
            (order.is_some() || state.is_closed).then_some(order)
        })
    }

    #[cfg(feature = "async")]
    pub(super) fn poll_closed(&self, cx: &Context<'_>) -> Poll<()> {
        self.poll(cx, |state| state.is_closed.then_some(()))
    }

    pub(super) fn tell(self, status: Status) {
        self.mailbox.lock().status = Some(status);
    }
}

impl Drop for Carrier {
    fn drop(&mut self) {
        let mut state = self.mailbox.lock();
        state.is_carried[self.role as usize] = false;
        match self.role {
            Role::Stdout | Role::Exit => state.is_ending = true,
            // A program may close its stderr and go on.
            Role::Stderr => {}
            Role::Input => {
                (state.is_ending, state.is_input_over) = (true, true);
                state.outgoing.clear();
            }
            Role::Orders => {
                state.orders.clear();
                state.is_order_under_way = false;
                state.wake(Role::Input);
            }
        }
        state.has_mail = true;
        state.wake_pump_if_due();
    }
}
