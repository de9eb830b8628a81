//! Runs blocking work on a thread, and lets a future wait for what the work produces.

use std::future::poll_fn;
use std::io;
use std::sync::mpsc::{self, SyncSender, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Poll, Waker};
use std::thread::{self, JoinHandle};

use crate::Result;

/// The thread's end. It waits while the future has not taken the last item.
pub(super) struct Sender<T> {
    // This is dropped first, so that the future finds the channel closed when it is woken.
    items: SyncSender<Result<T>>,
    waker: WakeOnDrop,
}

/// The future's end.
pub(super) struct Worker<T> {
    items: mpsc::Receiver<Result<T>>,
    waker: SharedWaker,
    thread: Option<JoinHandle<()>>,
}

type SharedWaker = Arc<Mutex<Option<Waker>>>;

struct WakeOnDrop(SharedWaker);

/// Makes whoever drops it wait until the thread has ended.
struct JoinOnDrop(Option<JoinHandle<()>>);

/// Runs `work` on a thread. If the future is dropped, the work goes on alone.
pub(crate) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let mut worker = Worker::start(|sender| drop(sender.send(work())))?;
    worker.next().await
}

/// Runs `work` on a thread. Dropping the future waits for it, so that a program which exits next does
/// not leave it half done.
pub(super) async fn to_the_end(work: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let mut worker = Worker::start(|sender| drop(sender.send(work())))?;
    let _join = JoinOnDrop(worker.thread.take());
    worker.next().await
}

impl<T: Send + 'static> Worker<T> {
    pub(super) fn start(work: impl FnOnce(&Sender<T>) + Send + 'static) -> io::Result<Self> {
        let (sender, items) = mpsc::sync_channel(1);
        let waker = SharedWaker::default();
        let sender = Sender {
            items: sender,
            waker: WakeOnDrop(Arc::clone(&waker)),
        };
        let thread = thread::Builder::new().name("exitmark-files".into());
        let thread = Some(thread.spawn(move || work(&sender))?);
        Ok(Self {
            items,
            waker,
            thread,
        })
    }

    pub(super) async fn next(&mut self) -> Result<T> {
        poll_fn(move |cx| {
            let this = &mut *self;
            *this.waker.lock().unwrap_or_else(PoisonError::into_inner) = Some(cx.waker().clone());
            match this.items.try_recv() {
                Ok(item) => Poll::Ready(item),
                Err(TryRecvError::Empty) => Poll::Pending,
                Err(TryRecvError::Disconnected) => {
                    Poll::Ready(Err(io::Error::other("a file's thread has panicked").into()))
                }
            }
        })
        .await
    }
}

impl<T> Sender<T> {
    /// Fails once the future has gone.
    pub(super) fn send(&self, item: Result<T>) -> io::Result<()> {
        (self.items.send(item)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        self.waker.wake();
        Ok(())
    }
}

impl WakeOnDrop {
    fn wake(&self) {
        let waker = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        self.wake();
    }
}

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}
