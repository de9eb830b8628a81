//! Manages one shell on behalf of a run. A worker starts steps in its shell and tracks the ones
//! that are running. It also runs the workflow's internal commands, which make and remove the
//! scratch folder and inspect a plan's files.

use std::collections::VecDeque;
use std::sync::Arc;

use super::cancel::Cancel;
use super::file_check::FileCheck;
use super::scratch::{Scratch, ScratchError};
use crate::adapter::handle::{CommandHandle, Handle};
use crate::session::Refusal;
use crate::{Command, CommandId, Outcome, Result, Update};

/// A command that the workflow runs for its own purposes. No step starts in the shell meanwhile.
enum InternalCommand {
    /// Finds the shell's working folder and its temporary folder.
    Locate,
    /// Makes the scratch folder and changes into it.
    Make,
    /// Removes the scratch folder and changes back.
    Remove,
    /// Inspects the files of the plan's stage with this index.
    FileCheck(usize),
}

/// A result of an internal command that the executor must act on.
pub(super) enum InternalResult {
    Scratch(ScratchError),
    Stage { stage: usize, are_independent: bool },
}

/// How far the scratch folder has been set up.
#[derive(PartialEq)]
enum Folder {
    Wanted,
    Located,
    /// The folder may exist, so it must be removed.
    Made,
    None,
}

/// A step that has been submitted to the shell, and has not ended.
struct RunningStep {
    step: usize,
    handle: Arc<CommandHandle>,
    is_job: bool,
}

pub(super) struct Worker {
    pub(super) shell: Handle,
    cancel: Cancel,
    scratch: Scratch,
    folder: Folder,
    internal: Option<(InternalCommand, Arc<CommandHandle>)>,
    /// The step that reported last is at the back, so that a noisy step cannot starve the others.
    steps: VecDeque<RunningStep>,
    has_had_step: bool,
    /// A step that could not be stopped is still running in the shell.
    pub(super) is_blocked: bool,
    /// The shell is given no more steps.
    pub(super) is_retired: bool,
}

impl Worker {
    pub(super) fn new(shell: Handle, cancel: Cancel, has_scratch_folder: bool) -> Self {
        Self {
            shell,
            cancel,
            scratch: Scratch::new(),
            folder: if has_scratch_folder {
                Folder::Wanted
            } else {
                Folder::None
            },
            internal: None,
            steps: VecDeque::new(),
            has_had_step: false,
            is_blocked: false,
            is_retired: false,
        }
    }

    pub(super) fn load(&self) -> usize {
        self.steps.len()
    }

    /// Whether steps may start: any scratch folder is made, and no internal command is running.
    pub(super) fn is_prepared(&self) -> bool {
        self.internal.is_none() && matches!(self.folder, Folder::Made | Folder::None)
    }

    /// Whether another step can start now. A step in the shell itself never runs beside jobs,
    /// because a remote job cannot report while its shell is busy.
    pub(super) fn has_room(&self, is_job: bool, max_jobs: usize) -> bool {
        let holds_jobs = self.steps.front().is_some_and(|running| running.is_job);
        self.steps.is_empty() || (is_job && holds_jobs && self.steps.len() < max_jobs)
    }

    /// Whether the shell has ended since it ran a step. Even if it would restart, it would then
    /// lack what the earlier steps set up.
    pub(super) fn has_ended(&self) -> bool {
        self.has_had_step && self.shell.exit_status().is_some()
    }

    pub(super) fn start(&mut self, step: usize, mut command: Command, is_job: bool) -> Result<()> {
        if self.has_ended() {
            return Err(Refusal::Closed.into());
        }
        self.has_had_step = true;
        let handle = Arc::new(if is_job {
            command.timeout = command.timeout.or(Some(self.shell.timeout()));
            self.shell.background(command, true)?
        } else {
            self.shell.submit(command, true)?
        });
        self.cancel.register(&handle);
        self.steps.push_back(RunningStep {
            step,
            handle,
            is_job,
        });
        Ok(())
    }

    pub(super) fn running_steps(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().map(|running| running.step)
    }

    /// The commands to wait for: the internal command, and each running step that `is_wanted`.
    pub(super) fn commands(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<CommandId> {
        let steps = self.steps.iter().filter(|running| is_wanted(running.step));
        let internal = self.internal.iter().map(|(_, handle)| handle.id);
        internal
            .chain(steps.map(|running| running.handle.id))
            .collect()
    }

    /// Notes an update from `command`. If that is a step, this returns its index and whether it is
    /// a job, and forgets the step if it `is_over`.
    pub(super) fn note_update(
        &mut self,
        command: CommandId,
        is_over: bool,
    ) -> Option<(usize, bool)> {
        let at = self
            .steps
            .iter()
            .position(|running| running.handle.id == command)?;
        let running = self.steps.remove(at)?;
        let found = (running.step, running.is_job);
        self.steps.extend((!is_over).then_some(running));
        Some(found)
    }

    /// Starts the next command that sets up the scratch folder, if one is needed.
    pub(super) fn prepare(&mut self) -> Option<InternalResult> {
        match self.folder {
            _ if self.internal.is_some() => None,
            Folder::Wanted => self.begin(InternalCommand::Locate, Scratch::locate()),
            Folder::Located => {
                self.folder = Folder::Made;
                self.begin(InternalCommand::Make, self.scratch.make())
            }
            Folder::Made | Folder::None => None,
        }
    }

    pub(super) fn check_files(&mut self, stage: usize, command: Command) -> Option<InternalResult> {
        self.begin(InternalCommand::FileCheck(stage), command)
    }

    /// Starts the command that removes the scratch folder, if there is one to remove.
    pub(super) fn clean_up(&mut self) -> Option<InternalResult> {
        if self.internal.is_some()
            || std::mem::replace(&mut self.folder, Folder::None) != Folder::Made
        {
            return None;
        }
        let failure = self.begin(InternalCommand::Remove, self.scratch.remove());
        // The removal stays queued, but waiting for it could take for ever.
        if self.is_blocked && self.internal.take().is_some() {
            let cause = "a step that cannot be stopped holds the shell".to_owned();
            return self
                .scratch
                .remove_without_shell(cause)
                .err()
                .map(InternalResult::Scratch);
        }
        failure
    }

    /// Stops tracking the running commands, and queues the scratch folder's removal at once.
    #[cfg(feature = "async")]
    pub(super) fn abandon(&mut self) {
        self.steps.clear();
        self.internal
            .take_if(|(internal, _)| !matches!(internal, InternalCommand::Remove));
        self.clean_up();
    }

    pub(super) fn on_internal_update(&mut self, update: Result<Update>) -> Option<InternalResult> {
        let result = match update {
            Ok(Update::Finished(outcome)) => Ok(outcome),
            Err(error) => Err(error),
            // The command is still queued or running, so it may yet do its work.
            Ok(Update::TimedOut) => Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into()),
            _ => return None,
        };
        let (internal, _) = self.internal.take()?;
        self.end(internal, &result)
    }

    fn begin(&mut self, internal: InternalCommand, command: Command) -> Option<InternalResult> {
        let handle = match self.shell.submit(command, true) {
            Ok(handle) => Arc::new(handle),
            Err(error) => return self.end(internal, &Err(error)),
        };
        // A cancel must not interrupt the making or the removal of the folder.
        if let InternalCommand::Locate | InternalCommand::FileCheck(..) = internal {
            self.cancel.register(&handle);
        }
        self.internal = Some((internal, handle));
        None
    }

    fn end(
        &mut self,
        internal: InternalCommand,
        result: &Result<Outcome>,
    ) -> Option<InternalResult> {
        let done = match internal {
            InternalCommand::Locate if self.cancel.is_requested() => Ok(()),
            InternalCommand::Locate => {
                self.folder = Folder::Located;
                self.scratch.on_located(result)
            }
            InternalCommand::Make => self.scratch.on_made(result),
            InternalCommand::Remove => self.scratch.on_removed(result),
            InternalCommand::FileCheck(stage) => {
                let file_check = result.as_ref().ok().and_then(FileCheck::read);
                let are_independent =
                    file_check.is_some_and(|file_check| file_check.are_independent);
                return Some(InternalResult::Stage {
                    stage,
                    are_independent,
                });
            }
        };
        done.err().map(InternalResult::Scratch)
    }
}
