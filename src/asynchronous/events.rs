//! The stream of everything that happens in a shell.

use std::sync::Arc;

use crate::Event;
use crate::adapter::shared::SharedDriver;
use crate::adapter::{opaque_debug, waits};

/// A shell's [`Event`]s, which end when the shell has. With the feature `async`, this is a `Stream`.
pub struct Events {
    driver: Arc<SharedDriver>,
    /// Names this subscriber's queue in the driver.
    key: u64,
    #[cfg(feature = "async")]
    waiter: crate::adapter::waiters::Waiter,
}

impl Events {
    pub(super) fn subscribe(driver: &Arc<SharedDriver>) -> Self {
        Self {
            driver: Arc::clone(driver),
            key: driver.with(|driver, _| driver.subscribers.subscribe()),
            #[cfg(feature = "async")]
            waiter: Default::default(),
        }
    }

    /// As the [blocking `with_screen`](crate::Events::with_screen).
    #[must_use]
    pub fn with_screen(self) -> Self {
        (self.driver).with(|driver, _| driver.subscribers.add_screen(self.key));
        self
    }

    /// The next event, without the need for a stream library.
    pub async fn next(&mut self) -> Option<Event> {
        self.driver.wait(waits::event(self.key)).await
    }
}

#[cfg(feature = "async")]
impl futures_core::Stream for Events {
    type Item = Event;

    fn poll_next(
        self: std::pin::Pin<&mut Self>,
        cx: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Option<Event>> {
        let mut next = waits::event(self.key);
        (self.driver.check(&mut next, &self.waiter, cx.waker())).into()
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        (self.driver).with(|driver, _| driver.subscribers.unsubscribe(self.key));
    }
}

opaque_debug!(Events);
