//! Passes on what the shell prints, while a command runs and after the last one has ended.
//!
//! Output can arrive between commands, from a process in the background or a `tee` that the shell
//! writes through. The user gets that too, as from `sh -c`.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::Duration;

use exitmark::{Batch, Command, CommandId, Event, Events, Outcome, Running, Shell, Stream};

use super::streams::Streams;
use super::terminal::Keys;

pub(super) struct Printer<'a> {
    shell: &'a Shell,
    events: Events,
    has_keys: bool,
    /// Stdout is a terminal in raw mode, so it needs the line ends of the commands' terminal.
    is_screen: bool,
    /// Stdout is for the JSON alone.
    is_json: bool,
    /// A command has started. What came before that was the login's banner.
    has_started: bool,
    /// The commands that failed in the queue while another was being followed.
    failed: HashSet<CommandId>,
    /// For each stream, whether the last output between commands ended in the middle of a line of the wrapper.
    is_in_wrapper_line: [bool; 2],
}

impl<'a> Printer<'a> {
    pub(super) fn new(shell: &'a Shell, streams: &Streams, is_json: bool) -> Self {
        let is_screen = streams.has_keys() && io::stdout().is_terminal() && !is_json;
        Self {
            shell,
            events: match is_screen {
                true => shell.events().with_screen(),
                false => shell.events(),
            },
            has_keys: streams.has_keys(),
            is_screen,
            is_json,
            has_started: false,
            failed: HashSet::new(),
            is_in_wrapper_line: [false; 2],
        }
    }

    /// Queues commands as one batch, and gives a handle to each but the preparation.
    pub(super) fn start(
        &self,
        preparation: Option<Command>,
        commands: impl Iterator<Item = Command>,
    ) -> exitmark::Result<Vec<Running>> {
        let skipped = usize::from(preparation.is_some());
        let batch = Batch::new(preparation.into_iter().chain(commands));
        Ok(self.shell.start_batch(batch)?.split_off(skipped))
    }

    /// Prints a command's output, until it ends or turns out to be unstoppable.
    pub(super) fn follow(&mut self, running: &Running) -> exitmark::Result<Outcome> {
        // The output is read as events. A wait tells the shell not to hold it up for the handle.
        // An error from it comes again below.
        let _ = running.wait_timeout(Duration::ZERO);
        let (own, mut keys, mut has_warned) = (running.id(), None, false);
        let mut is_asking = false;
        while !self.failed.remove(&own)
            && let Some(event) = self.events.next()
        {
            match &event {
                Event::AwaitingInput { prompt, .. } => is_asking = prompt.is_certain(),
                Event::Output { .. } | Event::Resumed { .. } => is_asking = false,
                Event::TimedOut { .. } if is_asking => {
                    eprintln!("\nrun: the command was waiting for input when it timed out");
                }
                _ => {}
            }
            match event {
                Event::Started { id, .. } if id == own => {
                    self.has_started = true;
                    if self.has_keys {
                        keys = Some(Keys::forward(running.clone(), self.is_screen)?);
                    }
                }
                Event::Output { id, .. } | Event::Screen { id: Some(id), .. } if id != own => {}
                Event::Output { stream, bytes, .. } if !self.is_json && !self.is_screen => {
                    write(stream, &bytes)?;
                }
                Event::Screen { stream, bytes, .. } => write(stream, &bytes)?,
                Event::Between { stream, bytes, .. } => self.write_between(stream, &bytes)?,
                Event::AwaitingInput { prompt, .. }
                    if prompt.is_certain() && !self.has_keys && !has_warned =>
                {
                    has_warned = true;
                    let cause = "the command waits for keys, but stdin is no terminal";
                    eprintln!("\nrun: {cause}; Ctrl-C stops it");
                }
                Event::Finished { id, .. } | Event::Unstoppable { id, .. } if id == own => break,
                Event::Failed { id, .. } => drop(self.failed.insert(id)),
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

    fn write_between(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let bytes = self.without_wrapper(stream, bytes);
        match (self.has_started, self.is_json) {
            (false, _) => Ok(()),
            (true, false) => write(stream, &bytes),
            (true, true) => write(Stream::Stderr, &bytes),
        }
    }

    /// After `set -v` or `set -x`, a shell on pipes prints the lines that exitmark sends it.
    fn without_wrapper(&mut self, stream: Stream, bytes: &[u8]) -> Vec<u8> {
        let is_ours = &mut self.is_in_wrapper_line[stream as usize];
        let mut kept = Vec::new();
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            *is_ours |= memchr::memmem::find(line, b"__exitmark").is_some();
            if !*is_ours {
                kept.extend_from_slice(line);
            }
            *is_ours &= !line.ends_with(b"\n");
        }
        kept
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
