//! All that an agent knows: its shells, its commands and their output.
//!
//! Each shell has a thread that applies the shell's events here. So output is stored, and states
//! are current, whether or not a call is waiting. Calls only wait for this state and read it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::arguments::Run;
use super::monitor::Monitor;
use super::record::{Record, Stage};
use super::shared_terminal::SharedTerminal;
use super::shell::{NamedShell, Phase};
use super::store::{DiskUsage, MAX_FILE};
use super::transcript::Transcript;
use super::{MAIN_SHELL, environment, nested, without_waiting};
use crate::session::Failure;
use crate::{Command, CommandId, Event, Options, Shell, Transport};

/// How many commands that are over can still be read.
pub(super) const REMEMBERED: usize = 100;
const MAX_JOBS: usize = 64;
const MAX_SHELLS: usize = 16;

#[derive(Default)]
pub(super) struct AgentState {
    pub(super) shells: BTreeMap<String, NamedShell>,
    /// The commands and jobs, oldest first.
    pub(super) records: Vec<Record>,
    /// What the shells have printed between commands. `read` knows it by the number 0.
    pub(super) between: Transcript,
    /// The shell whose login question was the last thing that the model was told.
    pub(super) login: Option<String>,
    pub(super) terminal: SharedTerminal,
    pub(super) is_closed: bool,
    last_id: u64,
    last_call: u64,
    usage: DiskUsage,
}

/// Starts a shell, and applies its events until it has ended. This is the body of its thread.
pub(super) fn follow_shell(
    state: &Arc<Monitor<AgentState>>,
    name: &str,
    transport: Transport,
    options: Options,
) {
    // The agent stores the output itself. It also restarts the shell itself, since `restart` knows
    // no folder on another machine.
    let options = options.capture_limit(0).restart(false);
    let shell = Shell::open(environment::prepare(transport), options);
    if let Ok(shell) = &shell {
        let events = shell.events();
        state.update(|state| state.on_open(name, shell));
        events.for_each(|event| state.update(|state| state.on_event(name, &event)));
    }
    // The shell is dropped outside the lock, since that waits for its processes.
    let (_shell, error) = shell.map_or_else(|error| (None, Some(error)), |it| (Some(it), None));
    state.update(|state| state.on_end(name, error));
}

impl AgentState {
    /// Puts a `run` call at the end of its shell's queue, and gives the call's number.
    pub(super) fn enqueue(&mut self, name: &str) -> Result<u64, String> {
        if self.shells.len() >= MAX_SHELLS && !self.shells.contains_key(name) {
            let names = Vec::from_iter(self.shells.keys());
            return Err(format!(
                "the limit is {MAX_SHELLS} shells; use one of {names:?}"
            ));
        }
        let holder = self.holder(name).map(|record| record.id);
        if let Some(Ok(record)) = holder.map(|id| self.find_mut(Some(id))) {
            record.on_next_command();
        }
        self.last_call += 1;
        let call = self.last_call;
        self.shell_mut(name).queue.push_back(call);
        Ok(call)
    }

    pub(super) fn shell_mut(&mut self, name: &str) -> &mut NamedShell {
        self.shells.entry(name.to_owned()).or_default()
    }

    /// The command that keeps a shell from running another.
    pub(super) fn holder(&self, name: &str) -> Option<&Record> {
        let mut own = self.records.iter().rev().filter(|it| it.shell == name);
        let is_ending = self.shells.get(name).is_some_and(|shell| shell.is_ending);
        own.find(|it| it.holds_shell() || is_ending && it.stage == Stage::Entered)
    }

    /// Whether a command of the agent's, or of another user of the shell, holds it.
    pub(super) fn is_busy(&self, name: &str) -> bool {
        self.holder(name).is_some() || name == MAIN_SHELL && self.terminal.has_guest()
    }

    /// The command with this number, or else the latest.
    pub(super) fn find(&self, id: Option<u64>) -> Result<&Record, String> {
        self.position(id).map(|index| &self.records[index])
    }

    pub(super) fn find_mut(&mut self, id: Option<u64>) -> Result<&mut Record, String> {
        self.position(id).map(|index| &mut self.records[index])
    }

    fn position(&self, id: Option<u64>) -> Result<usize, String> {
        let is_meant = |record: &Record| id.is_none_or(|id| record.id == id);
        self.records
            .iter()
            .rposition(is_meant)
            .ok_or_else(|| match id {
                Some(id) => {
                    format!("there is no command {id}; at most the last {REMEMBERED} are kept")
                }
                None => "no command has been run".into(),
            })
    }

    /// Starts a command or a job in a shell that is ready and free, and gives its number.
    pub(super) fn start(&mut self, name: &str, call: Run) -> Result<u64, String> {
        let jobs = self.records.iter().filter(|it| it.is_job && !it.is_over());
        if call.background && jobs.count() >= MAX_JOBS {
            return Err(format!("{MAX_JOBS} jobs are running; `stop` one"));
        }
        let inside = self.shell_mut(name).inside();
        let shell = self
            .shell_mut(name)
            .innermost()
            .ok_or("the shell has ended; try again")?;
        // Only the model knows when a command has run for too long.
        let mut command = Command::new(&call.command).timeout(Duration::MAX);
        if let Some(input) = call.stdin {
            command = command.stdin(input);
        }
        let handle = match call.background {
            // Python would hold its output back on a machine that can give a job no terminal.
            true => shell.background(command.terminal(true).env("PYTHONUNBUFFERED", "1")),
            false if !inside.is_empty() && nested::is_exit(&call.command) => shell.start(command),
            false => shell.start(command.scoped_options(true)),
        };
        let handle = handle.map_err(|error| error.to_string())?;
        // A handle that is waited on does not hold the shell up when nobody reads its updates.
        without_waiting(handle.wait_timeout(Duration::ZERO));
        if name == MAIN_SHELL {
            self.terminal
                .on_submit(&handle, &call.command, call.background);
        }
        self.forget_old_records();
        self.last_id += 1;
        let transcript = Transcript::new(self.usage.clone());
        let mut record = Record::new(self.last_id, &call.command, handle, transcript);
        (record.shell, record.inside, record.is_job) = (name.to_owned(), inside, call.background);
        self.records.push(record);
        self.login = None;
        Ok(self.last_id)
    }

    /// Forgets the oldest commands whose end has been reported, if there are too many, or if they
    /// leave the next command less than its full room on disk.
    fn forget_old_records(&mut self) {
        let is_old = |record: &Record| record.is_over() && record.is_reported;
        loop {
            let count = self.records.iter().filter(|it| is_old(it)).count();
            let is_over_limit = count >= REMEMBERED || count > 1 && self.usage.bytes() > MAX_FILE;
            match self.records.iter().position(is_old) {
                Some(oldest) if is_over_limit => drop(self.records.remove(oldest)),
                _ => return,
            }
        }
    }

    fn on_open(&mut self, name: &str, shell: &Shell) {
        let is_closed = self.is_closed;
        let named = self.shell_mut(name);
        named.on_open(shell.as_async().clone());
        if is_closed {
            named.close();
        }
    }

    fn on_event(&mut self, name: &str, event: &Event) {
        let Some(shell) = self.shells.get_mut(name) else {
            return;
        };
        let is_own = |record: &&mut Record, id: CommandId| {
            record.shell == name && record.handle.as_ref().is_some_and(|it| it.id() == id)
        };
        let id = match event {
            Event::Ready { inside, .. } | Event::HandshakeFailed { inside, .. } => *inside,
            _ => event.command(),
        };
        let record = id.and_then(|id| self.records.iter_mut().rev().find(|it| is_own(it, id)));
        if name == MAIN_SHELL {
            self.terminal.on_event(event);
        }
        if record.as_ref().is_none_or(|record| !record.is_job) {
            shell.on_event(event);
        }
        match (event, record) {
            (Event::Between { bytes, .. }, _) if matches!(shell.phase, Phase::Ready) => {
                self.between.push(bytes);
            }
            (Event::Ready { cwd, .. }, Some(record)) => {
                if let Some(handle) = &record.handle {
                    shell.on_entered(handle, &record.label, cwd.clone());
                    record.on_probed(true);
                }
            }
            (Event::HandshakeFailed { .. }, Some(record)) => record.on_probed(false),
            (_, Some(record)) => record.on_event(event),
            (_, None) => {}
        }
    }

    fn on_end(&mut self, name: &str, error: Option<crate::Error>) {
        let own = self.records.iter_mut().filter(|it| it.shell == name);
        own.filter(|it| !it.is_over())
            .for_each(|record| record.fail(&Failure::Lost));
        self.shell_mut(name).on_end(error);
    }
}
