//! Connects an [`InputStream`] to a driver, and to a reader that fills it.

use std::future::poll_fn;
use std::io::{self, Read};
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, ready};
use std::thread;

use bytes::Bytes;

use super::shared::SharedDriver;
use crate::{InputStream, sys};

const READ_SIZE: usize = 128 * 1024;

impl InputStream {
    /// A stream that a thread fills from `reader`. The thread reads nothing until a command asks for
    /// input, and then stays at most about 1 MiB ahead. If reading fails, so does
    /// [the stream](Self::fail).
    ///
    /// ```
    /// # #[cfg(all(unix, feature = "pty"))] {
    /// use exitmark::{Command, InputStream, Shell};
    ///
    /// let shell = Shell::spawn("sh")?;
    /// let input = InputStream::from_reader(&b"first\nsecond\n"[..])?;
    /// shell.run(Command::new("read -r line").stdin_stream(&input))?;
    /// let rest = shell.run(Command::new("cat; echo $line").stdin_stream(&input))?;
    /// assert_eq!(rest.text(), "second\nfirst\n");
    /// # }
    /// # Ok::<(), exitmark::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the thread cannot be started.
    pub fn from_reader(mut reader: impl Read + Send + 'static) -> io::Result<Self> {
        let stream = Self::new();
        let upgrade = stream.downgrade();
        let thread = thread::Builder::new().name("exitmark-input".into());
        thread.spawn(move || {
            let mut filling = pin!(fill(upgrade, |_, buffer| Poll::Ready(reader.read(buffer))));
            let waker = sys::this_thread();
            let mut cx = Context::from_waker(&waker);
            while filling.as_mut().poll(&mut cx).is_pending() {
                thread::park();
            }
        })?;
        Ok(stream)
    }

    /// Has `driver` send on whatever is written from now on.
    pub(super) fn connect(&self, driver: &Arc<SharedDriver>) {
        self.set_waker(Arc::new(InputWaker(Arc::downgrade(driver))).into());
    }
}

/// Copies what `read` gives into a stream, until that ends or nobody holds the stream any more.
pub(crate) fn fill(
    upgrade: impl Fn() -> Option<InputStream>,
    mut read: impl FnMut(&mut Context<'_>, &mut [u8]) -> Poll<io::Result<usize>>,
) -> impl Future<Output = ()> {
    let mut buffer = vec![0; READ_SIZE];
    poll_fn(move |cx| {
        while let Some(room) = upgrade().map(|stream| stream.poll_room(cx, true)) {
            ready!(room);
            let result = ready!(read(cx, &mut buffer));
            let Some(stream) = upgrade() else {
                break;
            };
            match result {
                Ok(0) => stream.finish(),
                Ok(count) => {
                    stream.push(Bytes::copy_from_slice(&buffer[..count]));
                    continue;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => stream.fail(error),
            }
            break;
        }
        Poll::Ready(())
    })
}

struct InputWaker(Weak<SharedDriver>);

impl Wake for InputWaker {
    fn wake(self: Arc<Self>) {
        if let Some(driver) = self.0.upgrade() {
            driver.with(|driver, now| driver.session.handle_input(now));
        }
    }
}
