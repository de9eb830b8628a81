//! Gives a started command's handle its screen, and lets it press keys by name and paste text.

use std::time::{Duration, Instant};

use super::driver::Driver;
use super::handle::{CommandHandle, Input};
use super::screen_wait::{Awaited, ScreenWait};
use super::waits::{Condition, Wait};
use super::{Error, Found, Result};
use crate::CommandId;
use crate::screen::{Display, Screen};
use crate::session::Refusal;
use crate::sys::Size;

impl Driver {
    fn display(&mut self, id: CommandId) -> Result<(&mut Display, Size)> {
        let live = self
            .records
            .get_mut(&id)
            .and_then(|record| record.live.as_mut());
        Ok((
            &mut live.ok_or(Refusal::NotRunning(id))?.display,
            self.io.size(),
        ))
    }

    fn screen(&mut self, id: CommandId) -> Screen {
        let screen = self.display(id).map(|(display, size)| display.screen(size));
        screen.unwrap_or_default()
    }

    pub(super) fn resize_screen(&mut self) {
        if let Some(Ok((display, size))) = self.current.map(|id| self.display(id)) {
            display.resize(size);
        }
    }
}

impl CommandHandle {
    pub(crate) fn screen(&self) -> Screen {
        self.driver.with(|driver, _| driver.screen(self.id))
    }

    pub(crate) fn press(&self, names: &[String]) -> Result<()> {
        self.driver.with(|driver, now| {
            let (display, size) = driver.display(self.id)?;
            let keys = display.keys(size, names).map_err(Error::UnknownKey)?;
            // The keys are sent one by one, so that the session recognises a Ctrl-C among them.
            keys.iter()
                .try_for_each(|key| driver.send_to(now, self.id, Input::Keys(key.as_bytes())))
        })
    }

    pub(crate) fn paste(&self, text: &str) -> Result<()> {
        self.driver.with(|driver, now| {
            let (display, size) = driver.display(self.id)?;
            let keys = display.paste(size, text);
            driver.send_to(now, self.id, Input::Keys(keys.as_bytes()))
        })
    }
}

/// Waits for a screen. If the command has ended, a match on its last screen is still reported as a match.
pub(crate) fn screen(
    id: CommandId,
    awaited: Awaited,
    limit: Duration,
) -> impl Condition<Result<Found>> {
    let mut wait = ScreenWait::new(awaited, limit);
    move |driver: &mut Driver, now: Instant| {
        let has_started = driver.records.get_mut(&id).is_some_and(|record| {
            record.set_not_reading(true);
            record.started.is_some()
        });
        let screen = has_started.then(|| driver.screen(id));
        match (wait.check(now, screen.as_ref()), driver.ending(id)) {
            (Wait::Done(found @ Found::Match(_)), _) => Wait::Done(Ok(found)),
            (_, Some(ending)) => Wait::Done(ending.map(Found::Finished)),
            (wait, None) => wait.map(Ok),
        }
    }
}
