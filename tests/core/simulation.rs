//! A session with a simulated clock, and a shell that says only what a test tells it to.

use std::time::{Duration, Instant};

use exitmark::marker::Format;
use exitmark::session::{Action, Foreground, Link, Session};
use exitmark::{Command, CommandId, Event, Options, Stream};

use crate::reference::{FRAGMENTS, ID};

pub(crate) const PID: u32 = 42;

pub(crate) fn marker(body: &str) -> String {
    format!("{}{body}\x07", FRAGMENTS[0])
}

pub(crate) struct Simulation {
    pub(crate) session: Session,
    pub(crate) now: Instant,
    /// What the kernel says; `None` for a shell elsewhere.
    pub(crate) foreground: Option<Foreground>,
    pub(crate) signals: Vec<String>,
    pub(crate) looks: u64,
}

impl Simulation {
    pub(crate) fn new(options: Options, link: Link) -> Self {
        let now = Instant::now();
        let session = Session::new(now, options.format(Format::invisible().with_id(ID)), link);
        Self {
            session,
            now,
            foreground: None,
            signals: Vec::new(),
            looks: 0,
        }
    }

    /// A shell on a terminal at the end of a bare stream, ready for commands.
    pub(crate) fn remote() -> Self {
        Self::new(Options::new(), Link::new()).ready("tty")
    }

    pub(crate) fn local() -> Self {
        let mut simulation = Self::new(Options::new(), Link::new().process(PID));
        let seen = simulation.foreground.insert(Foreground::default());
        (seen.reading, seen.image) = (Some(false), Some(1));
        simulation.ready("tty")
    }

    pub(crate) fn ready(mut self, link: &str) -> Self {
        self.mark(&format!("1;H;0;bash,{link},{PID},0"));
        self.session
            .handle_output(self.now, Stream::Stderr, marker("1;R;?;/").into());
        self.mark("1;R;?;/");
        assert_eq!(self.events(), ["ready"]);
        self.typed();
        self
    }

    pub(crate) fn print(&mut self, text: &str) {
        self.session
            .handle_output(self.now, Stream::Stdout, text.to_owned().into());
        self.act();
    }

    pub(crate) fn mark(&mut self, body: &str) {
        self.print(&marker(body));
    }

    pub(crate) fn submit(&mut self, command: impl Into<Command>) -> CommandId {
        self.session.submit(self.now, command).unwrap()
    }

    /// Submits a command, and has the shell start it.
    pub(crate) fn start(&mut self, command: impl Into<Command>) -> CommandId {
        let id = self.submit(command);
        let typed = self.typed();
        assert!(typed.contains("__exitmark_go") || typed.contains("__exitmark_run"));
        self.print(&(marker(&format!("{id};B")) + "\n"));
        assert_eq!(self.events(), [format!("{id} started")]);
        id
    }

    pub(crate) fn pass(&mut self, millis: u64) {
        let end = self.now + Duration::from_millis(millis);
        for _ in 0..100_000 {
            let Some(at) = self.session.poll_timeout().filter(|&at| at <= end) else {
                self.now = end;
                return;
            };
            self.now = self.now.max(at);
            self.session.handle_timeout(self.now);
            self.act();
        }
        panic!("a timer never stops being due");
    }

    fn act(&mut self) {
        while let Some(action) = self.session.poll_action() {
            match (action, self.foreground.clone()) {
                (Action::Inspect { .. }, Some(seen)) => {
                    self.looks += 1;
                    self.session.handle_foreground(self.now, seen)
                }
                (Action::SignalJob { signal, .. }, _) => self.signals.push(signal.to_string()),
                (Action::InterruptShell { .. }, _) => self.signals.push("shell".into()),
                _ => {}
            }
        }
    }

    pub(crate) fn typed(&mut self) -> String {
        let typed: Vec<_> = std::iter::from_fn(|| self.session.poll_transmit()).collect();
        String::from_utf8(typed.concat()).unwrap()
    }

    pub(crate) fn events(&mut self) -> Vec<String> {
        let describe = |event| {
            Some(match event {
                Event::Ready { .. } => "ready".to_owned(),
                Event::HandshakeFailed { error, .. } => error.to_string(),
                Event::Started { id, .. } => format!("{id} started"),
                Event::Output { id, bytes, .. } => format!("{id}: {}", bytes.escape_ascii()),
                Event::Between { bytes, .. } => format!("between: {}", bytes.escape_ascii()),
                Event::AwaitingInput { prompt, .. } => {
                    format!("asks {:?} {}", prompt.text(), prompt.is_certain())
                }
                Event::TimedOut { id, .. } => format!("{id} timed out"),
                Event::Unstoppable { id, .. } => format!("{id} unstoppable"),
                Event::Finished {
                    id,
                    status,
                    duration,
                    ..
                } => format!("{id} {status} after {duration:?}"),
                Event::Failed { id, failure, .. } => format!("{id} {failure:?}"),
                Event::Exited { status, .. } => format!("exited with {status}"),
                _ => return None,
            })
        };
        std::iter::from_fn(|| self.session.poll_event())
            .filter_map(describe)
            .collect()
    }
}
