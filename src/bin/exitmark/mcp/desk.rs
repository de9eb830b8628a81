//! What each tool does.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use exitmark::check::AllowList;
use exitmark::tokio::Shell;
use exitmark::{Command, Error};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::answer::{Answer, Entry, Reply, Standing};
use super::host::{Folder, Host};
use super::stroke::{Stroke, answer_login};
use super::tools::{self, Only, Wait, Which};
use super::tracked::{Handle, Patience, Tracked, View};

/// How many commands that are over can still be read.
const REMEMBERED: usize = 32;
const MAX_JOBS: usize = 64;
/// How long a command waits for a shell that another has been left to hold.
const GRACE: Duration = Duration::from_secs(1);
/// The least that it waits for the calls before it.
const LEAST_QUEUEING: Duration = Duration::from_secs(30);

pub(super) struct Desk {
    /// A `run` holds it until it answers, so that calls made together run in their order.
    host: tokio::sync::Mutex<Host>,
    folder: Folder,
    /// Oldest first. Only the last can hold the shell.
    commands: Mutex<Vec<Arc<Tracked>>>,
    allow: Option<AllowList>,
    max_output: usize,
}

impl Desk {
    pub(super) fn new(host: Host, allow: Option<AllowList>, max_output: usize) -> Self {
        Self {
            folder: Arc::clone(&host.folder),
            host: host.into(),
            commands: Mutex::default(),
            allow,
            max_output,
        }
    }

    pub(super) fn guidance(&self) -> Option<String> {
        self.allow.as_ref().map(AllowList::guidance)
    }

    pub(super) async fn run(&self, call: tools::Run, cancel: &CancellationToken) -> Reply {
        let patience = patience(&call.wait, call.background)?;
        let mut host = timeout(patience.limit.max(LEAST_QUEUEING), self.host.lock())
            .await
            .map_err(|_| "an earlier call's command still holds the shell; `jobs` shows it")?;
        self.check_room(call.background).await?;
        let shell = host.shell().await.map_err(no_shell)?;
        self.check_allowed(&shell, &call.command)?;
        if cancel.is_cancelled() {
            return Err("cancelled".into());
        }
        let tracked = self.start(shell, call).map_err(|error| error.to_string())?;
        if cancel
            .run_until_cancelled(tracked.follow(&patience))
            .await
            .is_none()
        {
            tracked.stop().await;
            return Err("cancelled".into());
        }
        let mut answer = self.answer(&tracked, View::New).await?;
        if host.take_restart() {
            let note = "The shell had to restart: earlier variables, functions and jobs are gone.";
            answer.notes.insert(0, note.into());
        }
        Ok(answer)
    }

    /// A command is never left in a queue, from which it would run when nobody expects it.
    async fn check_room(&self, is_job: bool) -> Result<(), String> {
        if let Some(holder) = self.latest().filter(|latest| !latest.is_job)
            && !holder.ends_within(GRACE).await
        {
            let holder = holder.listed().await;
            let advice = match holder.standing {
                Standing::WaitingForInput { .. } => "Type into it with `send`, or `stop` it",
                _ => "Wait with `read`, or `stop` it. A server belongs in the `background`",
            };
            return Err(format!("the shell is busy. {holder}. {advice}"));
        }
        if is_job {
            let entries = self.entries().await;
            if entries.iter().filter(|it| !it.standing.is_over()).count() >= MAX_JOBS {
                return Err(format!("{MAX_JOBS} jobs are running; `stop` one"));
            }
        }
        Ok(())
    }

    fn check_allowed(&self, shell: &Shell, text: &str) -> Result<(), String> {
        let Some(list) = &self.allow else {
            return Ok(());
        };
        let dialect = shell.dialect().ok_or("the shell has ended; try again")?;
        let verdict = list.clone().dialect(dialect).check(text);
        verdict.map_err(|refusal| format!("{refusal}. {}", refusal.hint()))
    }

    fn start(&self, shell: Shell, call: tools::Run) -> Result<Arc<Tracked>, Error> {
        // Only the model knows when a command has run for too long.
        let mut command = Command::new(&call.command).timeout(Duration::MAX);
        if let Some(input) = call.stdin {
            command = command.stdin(input);
        }
        let handle = match call.background {
            // Without a terminal, Python would hold back a server's "listening" for good.
            true => Handle::Job(shell.background(command.env("PYTHONUNBUFFERED", "1"))?),
            false => Handle::Foreground(shell.start(command.scoped_options(true))?),
        };
        let mut commands = self.commands();
        let id = commands.last().map_or(1, |last| last.id + 1);
        let closed = commands.iter().filter(|old| old.is_closed()).count();
        let mut excess = 0..closed.saturating_sub(REMEMBERED);
        commands.retain(|old| !old.is_closed() || excess.next().is_none());
        let folder = Arc::clone(&self.folder);
        let tracked = Arc::new(Tracked::new(id, &call.command, handle, shell, folder));
        commands.push(Arc::clone(&tracked));
        Ok(tracked)
    }

    pub(super) async fn read(&self, call: tools::Read) -> Reply {
        let tracked = self.find(&call.which)?;
        let mut patience = patience(&call.wait, tracked.is_job)?;
        if call.offset.is_some() {
            patience.limit = Duration::ZERO;
        }
        tracked.follow(&patience).await;
        self.answer(&tracked, call.offset.map_or(View::New, View::From))
            .await
    }

    pub(super) async fn send(&self, call: tools::Send) -> Reply {
        let patience = call.wait.patience(5.0)?;
        let strokes = Stroke::all(&call, self.allow.is_some())?;
        if let Ok(mut host) = self.host.try_lock()
            && let Some(login) = host.login()
        {
            answer_login(&call, login)?;
            return Ok(self.after_login(host.shell().await));
        }
        let tracked = self.find(&call.which)?;
        for (count, stroke) in strokes.iter().enumerate() {
            let typed = async {
                if self.allow.is_some() {
                    stroke.await_reader(&tracked, patience.limit).await?;
                }
                tracked.type_in(|running| stroke.type_into(running)).await
            };
            match typed.await {
                Ok(()) => {}
                Err(cause) if count == 0 => return Err(cause),
                Err(cause) => {
                    let mut answer = self.answer(&tracked, View::New).await?;
                    answer.notes.push(format!("Not all was typed: {cause}"));
                    return Ok(answer);
                }
            }
        }
        tracked.follow(&patience).await;
        self.answer(&tracked, View::New).await
    }

    fn after_login(&self, shell: Result<Shell, Error>) -> Answer {
        let note = shell.map_or_else(no_shell, |_| {
            "The shell is ready. `run` the command again.".into()
        });
        Answer {
            cwd: self.cwd(),
            notes: vec![note],
            ..Answer::default()
        }
    }

    pub(super) async fn screen(&self, call: Only) -> Reply {
        let tracked = self.find(&call.which)?;
        tracked.ends_within(Duration::ZERO).await;
        self.answer(&tracked, View::Screen).await
    }

    pub(super) async fn stop(&self, call: Only) -> Reply {
        let tracked = self.find(&call.which)?;
        let was_over = tracked.ends_within(Duration::ZERO).await;
        tracked.stop().await;
        let mut answer = self.answer(&tracked, View::New).await?;
        let note = "It was over already, so nothing was stopped. `jobs` lists what runs.";
        answer.notes.extend(was_over.then(|| note.into()));
        Ok(answer)
    }

    pub(super) async fn jobs(&self) -> Answer {
        let mut jobs = self.entries().await;
        jobs.retain(|entry| entry.background || !entry.standing.is_over());
        Answer {
            cwd: self.cwd(),
            notes: Vec::from_iter(jobs.is_empty().then(|| "Nothing is running.".into())),
            jobs: Some(jobs),
            ..Answer::default()
        }
    }

    pub(super) fn refusal(&self, cause: String) -> Answer {
        Answer {
            entry: Some(Entry {
                id: None,
                background: false,
                standing: Standing::Refused { cause },
                command: None,
            }),
            cwd: self.cwd(),
            ..Answer::default()
        }
    }

    /// It also tells of others that have ended, such as a server that has crashed.
    async fn answer(&self, tracked: &Tracked, view: View) -> Reply {
        let mut answer = tracked.answer(view, self.max_output).await?;
        let others = self.commands().clone();
        for other in others.iter().filter(|other| other.id != tracked.id) {
            let note = other.untold_end().await;
            answer
                .notes
                .extend(note.map(|end| format!("Meanwhile: {end}. `read` has its output.")));
        }
        answer.cwd = self.cwd();
        Ok(answer)
    }

    async fn entries(&self) -> Vec<Entry> {
        let (commands, mut entries) = (self.commands().clone(), Vec::new());
        for tracked in commands {
            entries.push(tracked.listed().await);
        }
        entries
    }

    fn cwd(&self) -> Option<String> {
        Some(
            self.folder
                .borrow()
                .as_ref()?
                .to_string_lossy()
                .into_owned(),
        )
    }

    fn find(&self, which: &Which) -> Result<Arc<Tracked>, String> {
        let Some(id) = which.id else {
            return self.latest().ok_or("no command has been run".into());
        };
        let found = self.commands().iter().find(|it| it.id == id).cloned();
        found.ok_or(format!(
            "there is no command {id}; the last {REMEMBERED} are kept"
        ))
    }

    fn latest(&self) -> Option<Arc<Tracked>> {
        self.commands().last().cloned()
    }

    fn commands(&self) -> MutexGuard<'_, Vec<Arc<Tracked>>> {
        self.commands.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A job is left to itself, unless something is awaited.
fn patience(wait: &Wait, is_job: bool) -> Result<Patience, String> {
    wait.patience(if is_job && wait.until.is_none() {
        1.0
    } else {
        30.0
    })
}

fn no_shell(error: Error) -> String {
    match error {
        Error::Question(_) => format!("{error}. Answer with `send`, then `run` the command again"),
        _ => format!("there is no shell: {error}"),
    }
}
