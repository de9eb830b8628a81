//! One shell of a run: its scratch folder, and the commands that it has been given.

use std::collections::VecDeque;
use std::sync::Arc;

use super::cancel::Cancel;
use super::scratch::{Scratch, ScratchError};
use super::survey::Survey;
use crate::adapter::handle::{CommandHandle, Handle};
use crate::session::Refusal;
use crate::wrap::Dialect;
use crate::{Command, CommandId, Outcome, Result, Update};

/// A command that is no step. Nothing starts in its shell meanwhile.
enum Chore {
    Locate,
    Make,
    Remove,
    /// For a stage of a plan.
    Survey(usize),
}

/// What the end of a chore means for the run.
pub(super) enum Finding {
    Scratch(ScratchError),
    Stage { stage: usize, is_apart: bool },
}

/// How far the scratch folder has come.
#[derive(PartialEq)]
enum Folder {
    Wanted,
    Located,
    /// It may exist, so its removal is owed.
    Made,
    None,
}

/// A step that the shell has been given.
struct Given {
    step: usize,
    ticket: Arc<CommandHandle>,
    is_job: bool,
}

pub(super) struct Lane {
    pub(super) shell: Handle,
    cancel: Cancel,
    scratch: Scratch,
    folder: Folder,
    chore: Option<(Chore, Arc<CommandHandle>)>,
    /// The longest unheard first.
    steps: VecDeque<Given>,
    has_had_step: bool,
    /// A step that could not be stopped holds the shell.
    pub(super) is_held: bool,
    /// It takes no more steps.
    pub(super) is_out: bool,
}

impl Lane {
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
            chore: None,
            steps: VecDeque::new(),
            has_had_step: false,
            is_held: false,
            is_out: false,
        }
    }

    pub(super) fn load(&self) -> usize {
        self.steps.len()
    }

    /// Whether it has its scratch folder, and no chore.
    pub(super) fn is_prepared(&self) -> bool {
        self.chore.is_none() && matches!(self.folder, Folder::Made | Folder::None)
    }

    /// A step that is no job has the shell to itself: a remote job could not report meanwhile.
    pub(super) fn has_room(&self, is_job: bool, most_jobs: usize) -> bool {
        let holds_jobs = self.steps.front().is_some_and(|given| given.is_job);
        self.steps.is_empty() || (is_job && holds_jobs && self.steps.len() < most_jobs)
    }

    /// A restarted shell would run a step without what the earlier ones set up.
    pub(super) fn has_ended(&self) -> bool {
        self.has_had_step && self.shell.exit_status().is_some()
    }

    pub(super) fn start(&mut self, step: usize, mut command: Command, is_job: bool) -> Result<()> {
        if self.has_ended() {
            return Err(Refusal::Closed.into());
        }
        self.has_had_step = true;
        let ticket = Arc::new(if is_job {
            command.timeout = command.timeout.or(Some(self.shell.timeout()));
            self.shell.background(command, true)?
        } else {
            self.shell.submit(command, true)?
        });
        self.cancel.aim_at(&ticket);
        self.steps.push_back(Given {
            step,
            ticket,
            is_job,
        });
        Ok(())
    }

    pub(super) fn running_steps(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().map(|given| given.step)
    }

    /// Its chore, and those of its steps whose news `is_wanted`.
    pub(super) fn commands(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<CommandId> {
        let steps = self.steps.iter().filter(|given| is_wanted(given.step));
        let chore = self.chore.iter().map(|(_, ticket)| ticket.id);
        chore.chain(steps.map(|given| given.ticket.id)).collect()
    }

    /// The step that `command` is, if any, and whether it is a job. It is forgotten if it `is_over`.
    pub(super) fn heard_from(
        &mut self,
        command: CommandId,
        is_over: bool,
    ) -> Option<(usize, bool)> {
        let at = self
            .steps
            .iter()
            .position(|given| given.ticket.id == command)?;
        let given = self.steps.remove(at)?;
        let found = (given.step, given.is_job);
        self.steps.extend((!is_over).then_some(given));
        Some(found)
    }

    /// Takes the next step towards the scratch folder, if one is due.
    pub(super) fn prepare(&mut self) -> Option<Finding> {
        match self.folder {
            _ if self.chore.is_some() => None,
            Folder::Wanted => self.begin(Chore::Locate, self.scratch.locate()),
            Folder::Located => {
                self.folder = Folder::Made;
                self.begin(Chore::Make, self.scratch.make(self.dialect()))
            }
            Folder::Made | Folder::None => None,
        }
    }

    pub(super) fn survey(&mut self, stage: usize, command: Command) -> Option<Finding> {
        self.begin(Chore::Survey(stage), command)
    }

    /// Begins to remove the scratch folder, if that is due.
    pub(super) fn clean_up(&mut self) -> Option<Finding> {
        if self.chore.is_some() || std::mem::replace(&mut self.folder, Folder::None) != Folder::Made
        {
            return None;
        }
        let finding = self.begin(Chore::Remove, self.scratch.remove(self.dialect()));
        // The removal stays queued, but waiting for it could take for ever.
        if self.is_held && self.chore.take().is_some() {
            let cause = "a step that cannot be stopped holds the shell".to_owned();
            return self
                .scratch
                .remove_without_shell(cause)
                .err()
                .map(Finding::Scratch);
        }
        finding
    }

    /// Forgets all but the removal, and queues that at once.
    #[cfg(feature = "async")]
    pub(super) fn abandon(&mut self) {
        self.steps.clear();
        self.chore
            .take_if(|(chore, _)| !matches!(chore, Chore::Remove));
        self.clean_up();
    }

    pub(super) fn on_chore_news(&mut self, update: Result<Update>) -> Option<Finding> {
        let result = match update {
            Ok(Update::Finished(outcome)) => Ok(outcome),
            Err(error) => Err(error),
            // It stays queued or running, and so may yet do its work.
            Ok(Update::TimedOut) => Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into()),
            Ok(Update::Output(_, bytes)) => {
                self.scratch.on_output(&bytes);
                return None;
            }
            _ => return None,
        };
        let (chore, _) = self.chore.take()?;
        self.end(chore, &result)
    }

    /// A shell has none only once it has ended, and then refuses the command anyway.
    fn dialect(&self) -> Dialect {
        self.shell.dialect().unwrap_or(Dialect::ASSUMED)
    }

    fn begin(&mut self, chore: Chore, command: Command) -> Option<Finding> {
        let ticket = match self
            .shell
            .submit(command, !matches!(chore, Chore::Survey(_)))
        {
            Ok(ticket) => Arc::new(ticket),
            Err(error) => return self.end(chore, &Err(error)),
        };
        // Making and removing the folder must not be left half done.
        if let Chore::Locate | Chore::Survey(..) = chore {
            self.cancel.aim_at(&ticket);
        }
        self.chore = Some((chore, ticket));
        None
    }

    fn end(&mut self, chore: Chore, result: &Result<Outcome>) -> Option<Finding> {
        let done = match chore {
            Chore::Locate if self.cancel.is_requested() => Ok(()),
            Chore::Locate => {
                self.folder = Folder::Located;
                self.scratch.on_located(result)
            }
            Chore::Make => self.scratch.on_made(result),
            Chore::Remove => self.scratch.on_removed(result),
            Chore::Survey(stage) => {
                let survey = result.as_ref().ok().and_then(Survey::read);
                let is_apart = survey.is_some_and(|survey| survey.is_apart);
                return Some(Finding::Stage { stage, is_apart });
            }
        };
        done.err().map(Finding::Scratch)
    }
}
