//! Serves a caller's own reader and writer, with a thread each: neither can be polled.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::task::Waker;
use std::thread;

use bytes::Bytes;

use super::pump::THIS_THREAD;
use crate::Stream;
use crate::adapter::READ_SIZE;
use crate::adapter::driver::{Driver, Hub};

pub(super) fn attach(
    hub: &Arc<Hub>,
    reader: impl Read + Send + 'static,
    writer: impl Write + Send + 'static,
) -> io::Result<()> {
    let (for_reader, for_writer) = (Arc::clone(hub), Arc::clone(hub));
    let named = |name: &str| thread::Builder::new().name(name.into());
    named("exitmark-read").spawn(move || read(&EndOnDrop(for_reader).0, reader))?;
    named("exitmark-write").spawn(move || write(&for_writer, writer))?;
    Ok(())
}

/// Ends the session however the reader ends, by a panic too.
struct EndOnDrop(Arc<Hub>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.with(Driver::abort);
    }
}

/// Blocks until `ask` gives something; `None` once the shell has ended.
fn until<T>(hub: &Hub, ask: impl Fn(&mut Driver, &Waker) -> Option<T>) -> Option<T> {
    loop {
        let asked = |driver: &mut Driver| THIS_THREAD.with(|waker| ask(driver, waker));
        match hub.with(|driver, _| (!driver.is_over()).then(|| asked(driver)))? {
            Some(answer) => return Some(answer),
            None => thread::park(),
        }
    }
}

fn read(hub: &Hub, mut reader: impl Read) {
    let mut buffer = vec![0; READ_SIZE];
    while until(hub, |driver, waker| driver.may_read(waker).then_some(())).is_some() {
        let chunk = match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(count) => Bytes::copy_from_slice(&buffer[..count]),
        };
        hub.with(|driver, now| driver.session.handle_output(now, Stream::Stdout, chunk));
    }
}

fn write(hub: &Hub, mut writer: impl Write) {
    while let Some(bytes) = until(hub, Driver::next_write) {
        if writer
            .write_all(&bytes)
            .and_then(|()| writer.flush())
            .is_err()
        {
            return hub.with(Driver::on_write_error);
        }
    }
}
