//! What the agent knows about one of its named shells: whether it is ready, which nested shells it
//! is in, and which calls wait for it. The shell starts on first use, and again after it has ended.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::{environment, without_waiting};
use crate::asynchronous::{Running, Shell};
use crate::{CommandId, Error, Event, Prompt};

#[derive(Default)]
pub(super) struct NamedShell {
    pub(super) phase: Phase,
    /// The outermost shell and those within it. It is empty while no program runs.
    levels: Vec<Level>,
    /// The `run` calls that want this shell, in their order. Only the first may use it.
    pub(super) queue: VecDeque<u64>,
    /// What the next answer about this shell should say.
    pub(super) notes: Vec<String>,
    /// The innermost shell has ended, or is being closed, and its program has yet to exit.
    pub(super) is_ending: bool,
    /// A nested shell has ended and no answer has said so. The model's next command is meant for it.
    pub(super) has_unreported_exit: bool,
    /// The folders that a new shell changes to: the agent's own, and then the last known one.
    pub(super) folders: Vec<PathBuf>,
    /// The outermost shell's folder when it last ended.
    last_folder: Option<PathBuf>,
    /// Why the shell that is starting cannot be used.
    failure: Option<String>,
}

#[derive(Default)]
pub(super) enum Phase {
    #[default]
    NotStarted,
    Starting,
    /// The program asks something before it gives a shell, as `ssh` may.
    Asking(Prompt),
    /// The shell runs its first command, which is the agent's own.
    Preparing(CommandId),
    Ready,
    /// It has ended after it was ready.
    Ended,
    /// It could not be started, for this reason.
    Failed(String),
}

struct Level {
    shell: Shell,
    /// The command that gave this shell, with its text, if it is nested.
    outer: Option<(CommandId, String)>,
    cwd: Option<PathBuf>,
}

impl NamedShell {
    pub(super) fn needs_start(&self) -> bool {
        matches!(
            self.phase,
            Phase::NotStarted | Phase::Ended | Phase::Failed(_)
        )
    }

    /// Notes that a thread is about to start the program.
    pub(super) fn on_start(&mut self, cwd: Option<PathBuf>) {
        if let Phase::Ended = self.phase {
            let note = "The shell had to restart: earlier variables, functions and jobs are gone.";
            self.notes = vec![note.into()];
        }
        self.folders = cwd.into_iter().chain(self.last_folder.clone()).collect();
        self.phase = Phase::Starting;
    }

    pub(super) fn on_open(&mut self, shell: Shell) {
        self.levels = vec![Level {
            shell,
            outer: None,
            cwd: None,
        }];
    }

    /// The shell that takes the next command.
    pub(super) fn innermost(&self) -> Option<&Shell> {
        self.levels.last().map(|level| &level.shell)
    }

    pub(super) fn outermost(&self) -> Option<&Shell> {
        self.levels.first().map(|level| &level.shell)
    }

    /// The texts of the commands that gave its nested shells.
    pub(super) fn inside(&self) -> Vec<String> {
        let outer = self.levels.iter().filter_map(|level| level.outer.as_ref());
        outer.map(|(_, text)| text.clone()).collect()
    }

    pub(super) fn cwd(&self) -> Option<String> {
        let cwd = self.levels.last().and_then(|level| level.cwd.as_ref());
        Some(
            cwd.or(self.last_folder.as_ref())?
                .to_string_lossy()
                .into_owned(),
        )
    }

    /// Starts to end the program, without waiting.
    pub(super) fn close(&mut self) {
        self.is_ending = self
            .outermost()
            .map(|shell| without_waiting(shell.close()))
            .is_some();
    }

    /// Takes an event that is not about a job.
    pub(super) fn on_event(&mut self, event: &Event) {
        match event {
            Event::AwaitingInput { id: None, prompt } => self.phase = Phase::Asking(prompt.clone()),
            Event::Ready { inside: None, .. } => match self.prepare(&self.folders) {
                Some(first) => self.phase = Phase::Preparing(first.id()),
                None => self.close(),
            },
            Event::HandshakeFailed {
                inside: None,
                error,
            } => self.failure = Some(error.to_string()),
            Event::Finished {
                id,
                status,
                cwd,
                ended_shell,
                ..
            } => {
                self.on_command_end(*id);
                self.is_ending |= ended_shell;
                if let (Some(level), Some(_)) = (self.levels.last_mut(), cwd) {
                    level.cwd.clone_from(cwd);
                }
                if self.is_preparing(*id) {
                    self.on_prepared(status.success());
                }
            }
            Event::Failed { id, failure } => {
                self.on_command_end(*id);
                // The event that tells of the shell's end comes later, and the next call must wait for it.
                self.is_ending |= self.innermost().is_some_and(|it| it.handle().has_ended());
                if self.is_preparing(*id)
                    || matches!(failure, crate::session::Failure::Unfit { .. })
                {
                    self.failure = Some(failure.to_string());
                    self.close();
                }
            }
            _ => {}
        }
    }

    fn prepare(&self, folders: &[PathBuf]) -> Option<Running> {
        let shell = self.innermost()?;
        let command = environment::first_command(shell.dialect()?, folders);
        shell.start(command).ok()
    }

    fn is_preparing(&self, id: CommandId) -> bool {
        matches!(self.phase, Phase::Preparing(first) if first == id)
    }

    /// If the last known folder has gone, the shell stays where it is, and answers name that folder.
    fn on_prepared(&mut self, is_in_folder: bool) {
        match self.folders.first() {
            Some(folder) if !is_in_folder && self.last_folder.is_none() => {
                self.failure = Some(format!(
                    "its folder {folder:?} does not exist on its machine, or may not be entered"
                ));
                self.close();
            }
            _ => self.phase = Phase::Ready,
        }
    }

    /// Makes the shell that `command` has given the one that takes commands.
    pub(super) fn on_entered(&mut self, command: &Running, text: &str, cwd: Option<PathBuf>) {
        if let Some(Ok(shell)) = without_waiting(command.enter()) {
            let outer = Some((command.id(), text.to_owned()));
            self.levels.push(Level { shell, outer, cwd });
            self.prepare(&[]);
        }
    }

    /// If the command gave a nested shell, that shell is gone.
    fn on_command_end(&mut self, id: CommandId) {
        let gave = |level: &Level| level.outer.as_ref().is_some_and(|outer| outer.0 == id);
        let Some(depth) = self.levels.iter().position(gave) else {
            return;
        };
        let mut inside = self.inside();
        let ended = inside.drain(depth - 1..).next().unwrap_or_default();
        let now = inside.pop().map_or("in the first shell".into(), |text| {
            format!("inside {text:?}")
        });
        self.notes.push(format!(
            "The shell of {ended:?} has ended, which ends its jobs. Commands now run {now}."
        ));
        self.levels.truncate(depth);
        (self.is_ending, self.has_unreported_exit) = (false, true);
    }

    /// The program has ended, or could not be started.
    pub(super) fn on_end(&mut self, error: Option<Error>) {
        let failure = error.map(|error| error.to_string()).or(self.failure.take());
        self.phase = match self.phase {
            Phase::Ready => {
                self.last_folder = self.levels.first().and_then(|level| level.cwd.clone());
                self.notes
                    .push("The shell has ended. The next command gets a new one.".into());
                Phase::Ended
            }
            _ => Phase::Failed(failure.unwrap_or("it ended as it started".into())),
        };
        self.levels.clear();
        self.is_ending = false;
    }
}
