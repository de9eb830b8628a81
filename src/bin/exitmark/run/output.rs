//! Passes on what the shell prints, while a command runs and after the last one has ended.
//!
//! Output can arrive between commands, from a process in the background or a `tee` that the shell
//! writes through. The user gets that too, as from `sh -c`.

use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::Duration;

use exitmark::{Command, Event, Events, Outcome, Shell, Stream};

use super::Connection;
use super::streams::Streams;
use super::terminal::Keys;

pub(super) struct Printer<'a> {
    shell: &'a Shell,
    events: Events,
    has_terminal: bool,
    has_keys: bool,
    /// Stdout is a terminal in raw mode, so it needs the line ends of the commands' terminal.
    is_screen: bool,
    /// Stdout is for the JSON alone.
    is_json: bool,
    /// What comes between commands is the commands' own. Before the first it is a banner, and after
    /// the shell on a terminal has ended it is a farewell, such as ssh's "Connection closed".
    is_between_output: bool,
    has_started: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(connection: &'a Connection, streams: &Streams, is_json: bool) -> Self {
        let is_screen = streams.has_keys() && io::stdout().is_terminal() && !is_json;
        let events = connection.shell.events();
        Self {
            shell: &connection.shell,
            events: if is_screen {
                events.with_screen()
            } else {
                events
            },
            has_terminal: connection.has_terminal,
            has_keys: streams.has_keys(),
            is_screen,
            is_json,
            is_between_output: true,
            has_started: false,
        }
    }

    /// Runs a command, and prints its output until it ends or turns out to be unstoppable.
    pub(super) fn run(&mut self, command: Command) -> exitmark::Result<Outcome> {
        let running = self.shell.start(command)?;
        // The output is read as events. A wait tells the shell not to hold it up for the handle.
        // An error from it comes again below.
        let _ = running.wait_timeout(Duration::ZERO);
        let (own, mut keys, mut has_warned) = (running.id(), None, false);
        while let Some(event) = self.events.next() {
            match event {
                Event::Started { id, .. } if id == own => {
                    self.has_started = true;
                    if self.has_keys {
                        keys = Some(Keys::forward(running.clone(), self.is_screen)?);
                    }
                }
                Event::Output { stream, bytes, .. } if !self.is_json && !self.is_screen => {
                    write(stream, &bytes)?;
                }
                Event::Screen { stream, bytes, .. } => write(stream, &bytes)?,
                Event::Between { stream, bytes, .. } => self.write_between(stream, &bytes)?,
                Event::AwaitingInput { prompt, .. } if prompt.is_certain() && !self.has_keys => {
                    if !std::mem::replace(&mut has_warned, true) {
                        eprintln!(
                            "\nrun: the command waits for keys, but stdin is no terminal; Ctrl-C stops it"
                        );
                    }
                }
                Event::Finished {
                    id, ended_shell, ..
                } if id == own => {
                    self.is_between_output = !(ended_shell && self.has_terminal);
                    break;
                }
                Event::Failed { id, .. } | Event::Unstoppable { id, .. } if id == own => break,
                _ => {}
            }
        }
        drop(keys);
        running.wait()
    }

    /// Closes the shell, and prints what its processes still have to say.
    pub(super) fn close(mut self) -> io::Result<()> {
        let shell = self.shell;
        thread::scope(|scope| {
            scope.spawn(|| shell.close());
            while let Some(event) = self.events.next() {
                if let Event::Between { stream, bytes, .. } = event {
                    // Leaving drops the subscription, so that the shell does not wait for it.
                    self.write_between(stream, &bytes)?;
                }
            }
            drop(self);
            Ok(())
        })
    }

    fn write_between(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        match (self.has_started, self.is_between_output && !self.is_json) {
            (false, _) => Ok(()),
            (true, true) => write(stream, bytes),
            (true, false) => write(Stream::Stderr, bytes),
        }
    }
}

fn write(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Stdout => {
            let mut stdout = io::stdout().lock();
            stdout.write_all(bytes).and_then(|()| stdout.flush())
        }
        Stream::Stderr => io::stderr().write_all(bytes),
    }
}
