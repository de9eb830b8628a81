//! A session against the model, under random use. `EXITMARK_SEED` runs one seed, and prints its log.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use exitmark::marker::Format;
use exitmark::session::{Failure, Link, Session};
use exitmark::{Command, CommandId, Event, Options, Status, Stream};

use crate::model::{Model, Program};
use crate::reference::ID;
use crate::simulation::PID;

struct Run {
    random: fastrand::Rng,
    session: Session,
    model: Model,
    now: Instant,
    /// A stall can hide a question from the session for any time, so a run has stalls or logins.
    has_stalls: bool,
    submitted: Vec<CommandId>,
    /// Those that the caller has been told not to wait for: timed out, or entered.
    excused: HashSet<CommandId>,
    endings: HashMap<CommandId, Result<Status, Failure>>,
    inside: Vec<CommandId>,
    log: Vec<String>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let (now, is_local, is_watched) = (Instant::now(), seed & 1 == 0, seed & 2 == 0);
        let options = Options::new()
            .format(Format::invisible().with_id(ID))
            .watched(is_watched)
            .timeout(Duration::from_secs(20));
        let link = Link::new().terminal(true);
        Self {
            random: fastrand::Rng::with_seed(seed),
            session: Session::new(
                now,
                options,
                if is_local { link.process(PID) } else { link },
            ),
            model: Model::start(now, is_local, is_watched),
            now,
            has_stalls: !is_local && seed & 4 == 0,
            submitted: Vec::new(),
            excused: HashSet::new(),
            endings: HashMap::new(),
            inside: Vec::new(),
            log: Vec::new(),
        }
    }

    fn submit(&mut self) {
        let random = &mut self.random;
        let program = match random.u8(..40) {
            0..12 => Program::Works(0, random.i32(0..100)),
            12..20 => Program::Works(random.u64(1..5000), random.i32(0..100)),
            20..26 => Program::Asks(random.choice(["", "Name: ", "> "]).unwrap(), random.bool()),
            26..31 => Program::Ignores(random.u8(..4)),
            31..37 => Program::LogsIn(random.bool() && !self.has_stalls),
            37 | 38 => Program::ReplacesShell,
            _ => Program::Exits(random.i32(0..100)),
        };
        // Words that once misled the session.
        let text = random.choice(["true", "cargo test read_config", "PS1='> '; exec bash"]);
        let padding = " ".repeat(random.choice([0, 0, 0, 0, 3000, 5000]).unwrap());
        let mut command =
            Command::new(text.unwrap().to_owned() + &padding).interrupt_on_timeout(random.bool());
        if random.bool() {
            command = command.timeout(Duration::from_millis(random.u64(..3000)));
        }
        if random.u8(..8) == 0 {
            command = command.queue_timeout(Duration::from_millis(random.u64(..3000)));
        }
        let submitted = match self.inside.last() {
            Some(&outer) => self.session.submit_inside(self.now, outer, command),
            None => self.session.submit(self.now, command),
        };
        self.log.push(format!("submit {program:?}: {submitted:?}"));
        if let Ok(id) = submitted {
            self.submitted.push(id);
            self.model.programs.insert(id.number(), program);
            if let Program::LogsIn(_) = program {
                self.session.enter(self.now, id).unwrap();
            }
        }
    }

    fn do_something(&mut self) {
        let (now, choice) = (self.now, self.random.u8(..20));
        let recent = self.submitted.iter().rev().take(3).copied();
        let id = self.random.choice(recent.collect::<Vec<_>>());
        self.log.push(format!("choice {choice} for {id:?}"));
        match (choice, id) {
            (0..7, _) => self.submit(),
            (7..10, Some(id)) => self.session.interrupt(now, id),
            (10, _) => self.session.interrupt_foreground(now),
            (11..15, _) => {
                // Only the kernel shows a program that a stray line has started.
                let stray = if self.model.is_local { "cat\r" } else { "ls\r" };
                let keys = self
                    .random
                    .choice(["yes\r", "half", "\x03", stray])
                    .unwrap();
                self.log.push(format!("keys {keys:?}"));
                let _ = self.session.send(now, keys.as_bytes());
            }
            // Nor can anything else tell that a secret will be read.
            (15, _) if self.model.is_local => _ = self.session.send_secret(now, "hunter2"),
            (16, _) if self.has_stalls => {
                self.model.stalled_until =
                    Some(now + Duration::from_millis(self.random.u64(..12_000)));
            }
            (17, _) => self
                .inside
                .pop()
                .into_iter()
                .for_each(|outer| self.session.leave(now, outer)),
            _ => {}
        }
    }

    /// Moves bytes, actions and events until nothing is left for this moment.
    fn settle(&mut self) {
        loop {
            while let Some(action) = self.session.poll_action() {
                self.log.push(format!("{action:?}"));
                if let Some(seen) = self.model.act(&action) {
                    self.session.handle_foreground(self.now, seen);
                }
            }
            let typed = self.session.poll_transmit();
            self.model.write(typed.as_deref().unwrap_or_default());
            let output = self.model.advance(self.now);
            if typed.is_none() && output.is_empty() {
                break;
            }
            let typed = String::from_utf8_lossy(typed.as_deref().unwrap_or_default());
            self.log.push(format!(
                "typed {:.60}, got {output:?}",
                typed.escape_debug().to_string()
            ));
            self.session
                .handle_output(self.now, Stream::Stdout, output.into());
        }
        if let Some(code) = self.model.exit.filter(|_| self.model.has_said_all()) {
            self.session.handle_exit(self.now, Status::Code(code));
        }
        while let Some(event) = self.session.poll_event() {
            self.on_event(event);
        }
        let deadline = self.session.poll_timeout();
        assert!(
            deadline.is_none_or(|at| at >= self.now),
            "a deadline lies in the past"
        );
        let is_awaited = |id| !self.endings.contains_key(id) && !self.excused.contains(id);
        assert!(
            deadline.is_some() || !self.submitted.iter().any(is_awaited),
            "a wait has no deadline"
        );
    }

    fn on_event(&mut self, event: Event) {
        if !matches!(
            event,
            Event::Echo { .. } | Event::Screen { .. } | Event::Between { .. }
        ) {
            self.log.push(format!("{event:?}"));
        }
        let (id, ending) = match event {
            Event::Finished { id, status, .. } => (id, Ok(status)),
            Event::Failed { id, failure, .. } => (id, Err(failure)),
            Event::TimedOut { id, .. } => return self.excused.extend([id]),
            Event::Ready {
                inside: Some(id), ..
            } if self.excused.insert(id) => return self.inside.push(id),
            _ => return,
        };
        self.inside.retain(|&outer| outer != id);
        assert_eq!(self.endings.insert(id, ending), None, "{id} ended twice");
    }

    fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        let mut turns_in_no_time = 0;
        loop {
            self.settle();
            let changes = [self.session.poll_timeout(), self.model.next_change()];
            let Some(next) = changes.into_iter().flatten().min().filter(|&at| at <= end) else {
                self.now = end;
                return self.settle();
            };
            turns_in_no_time = if next > self.now {
                0
            } else {
                turns_in_no_time + 1
            };
            assert!(turns_in_no_time < 50, "a timer never stops being due");
            self.now = self.now.max(next);
            self.session.handle_timeout(self.now);
        }
    }

    fn judge(&mut self) {
        for _ in 0..40 {
            self.do_something();
            let scale = self.random.choice([1, 1, 40, 400, 4000, 15_000]).unwrap();
            let pause = self.random.u64(..scale);
            self.log.push(format!("pass {pause} ms"));
            self.pass(Duration::from_millis(pause));
        }
        self.session.handle_eof(self.now);
        // What was on its way still reaches the shell.
        self.pass(Duration::from_secs(20));
        for id in &self.submitted {
            let truth = self.model.ran.get(&id.number());
            match self
                .endings
                .get(id)
                .unwrap_or_else(|| panic!("{id} never ended"))
            {
                Ok(Status::Unknown) | Err(Failure::Lost) => {}
                Ok(status) => {
                    assert_eq!(Some(&status.code()), truth, "{id} has an invented status")
                }
                Err(failure) => assert_eq!(truth, None, "{id} ran, despite {failure:?}"),
            }
        }
        for line in &self.model.answers {
            assert!(!line.contains("exitmark"), "a program has read {line:.60}");
        }
        for line in &self.model.strays {
            assert!(!line.contains("hunter2"), "the shell has run a secret");
        }
    }
}

#[test]
fn a_session_keeps_its_promises_under_random_use() {
    let only = std::env::var("EXITMARK_SEED")
        .ok()
        .map(|seed| seed.parse().unwrap());
    let is_long = std::env::var_os("EXITMARK_STRESS").is_some();
    let seeds = only.map_or(0..if is_long { 50_000 } else { 400 }, |seed| seed..seed + 1);
    // These meet a rare case: a secret for a nested shell that has outlived a signal.
    let seeds = seeds.chain([7776, 13584].into_iter().filter(|_| only.is_none()));
    let (mut with_status, mut total) = (0, 0);
    for seed in seeds {
        let mut run = Run::new(seed);
        let verdict = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run.judge()));
        if only.is_some() {
            println!("{}", run.log.join("\n"));
        }
        assert!(verdict.is_ok(), "seed {seed}");
        total += run.endings.len();
        with_status += run
            .endings
            .values()
            .flatten()
            .filter(|status| status.code().is_some())
            .count();
    }
    // A session that only failed would keep every promise above.
    assert!(
        only.is_some() || with_status * 3 > total,
        "{with_status} of {total}"
    );
}
