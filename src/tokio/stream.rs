//! Serves a caller's own async reader and writer.

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::pump::Io;
use crate::Stream;
use crate::adapter::READ_SIZE;
use crate::adapter::driver::{Driver, Hub};

pub(super) struct Halves<R, W> {
    reader: Pin<Box<R>>,
    /// `None` once it has failed.
    writer: Option<Pin<Box<W>>>,
    buffer: Box<[u8]>,
    unwritten: Bytes,
    is_flushed: bool,
}

impl<R: AsyncRead, W: AsyncWrite> Halves<R, W> {
    pub(super) fn new(reader: R, writer: W) -> Self {
        Self {
            reader: Box::pin(reader),
            writer: Some(Box::pin(writer)),
            buffer: vec![0; READ_SIZE].into(),
            unwritten: Bytes::new(),
            is_flushed: true,
        }
    }

    fn read(&mut self, hub: &Hub, cx: &mut Context<'_>) -> bool {
        let mut buffer = ReadBuf::new(&mut self.buffer);
        if !hub.with(|driver, _| driver.may_read(cx.waker())) {
            return false;
        }
        let Poll::Ready(result) = self.reader.as_mut().poll_read(cx, &mut buffer) else {
            return false;
        };
        hub.with(|driver, now| match (result, buffer.filled()) {
            (Err(_), _) | (_, []) => driver.abort(now),
            (Ok(()), chunk) => {
                driver
                    .session
                    .handle_output(now, Stream::Stdout, Bytes::copy_from_slice(chunk))
            }
        });
        true
    }

    fn write(&mut self, hub: &Hub, cx: &mut Context<'_>) -> bool {
        let Some(writer) = &mut self.writer else {
            return false;
        };
        if self.unwritten.is_empty() {
            self.unwritten = hub
                .with(|driver, _| driver.next_write(cx.waker()))
                .unwrap_or_default();
        }
        let is_alive = if !self.unwritten.is_empty() {
            self.is_flushed = false;
            writer
                .as_mut()
                .poll_write(cx, &self.unwritten)
                .map(|result| {
                    result.is_ok_and(|count| {
                        self.unwritten.advance(count);
                        count > 0
                    })
                })
        } else if !self.is_flushed {
            let result = writer.as_mut().poll_flush(cx);
            self.is_flushed = result.is_ready();
            result.map(|result| result.is_ok())
        } else {
            Poll::Pending
        };
        if is_alive == Poll::Ready(false) {
            self.writer = None;
            hub.with(Driver::on_write_error);
        }
        is_alive.is_ready()
    }
}

impl<R: AsyncRead + Send + 'static, W: AsyncWrite + Send + 'static> Io for Halves<R, W> {
    fn serve(&mut self, hub: &Hub, cx: &mut Context<'_>) -> bool {
        self.read(hub, cx) | self.write(hub, cx)
    }
}
