//! One command or job, which any number of calls may wait for at once.

use std::sync::LazyLock;
use std::time::Duration;

use exitmark::output::Output;
use exitmark::session::Failure;
use exitmark::tokio::{Job, Running, Shell};
use exitmark::{Error, Found, Outcome, Regex, State};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::answer::{Answer, Entry, Reply, Standing};
use super::host::Folder;
use super::log::{self, Log};

/// The longest that one call keeps a handle from the others.
const TURN: Duration = Duration::from_millis(100);
/// Longer than all means of interrupting take together.
const STOPPING: Duration = Duration::from_secs(12);
const SHOWN_BYTES: usize = 200;

/// How long a call waits for its command.
pub(super) struct Patience {
    pub(super) limit: Duration,
    /// Wait for this, and not for a question: a server may read keys before it is ready.
    pub(super) until: Option<Regex>,
}

/// Which of a command's text an answer gives.
pub(super) enum View {
    New,
    From(usize),
    Screen,
}

pub(super) enum Handle {
    Foreground(Running),
    Job(Job),
}

impl Handle {
    async fn state(&mut self, limit: Duration) -> Result<State, Error> {
        match self {
            Self::Foreground(running) => running.wait_timeout(limit).await,
            Self::Job(job) => job.wait_timeout(limit).await,
        }
    }

    async fn matches(&mut self, pattern: &Regex, limit: Duration) -> bool {
        let found = match self {
            Self::Foreground(running) => running.wait_for(pattern, limit).await,
            Self::Job(job) => job.wait_for(pattern, limit).await,
        };
        matches!(found, Ok(Found::Match(_)))
    }

    /// Keeps later patterns from matching what it has printed so far.
    async fn skip_matches(&mut self) {
        static END: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\z").expect("a valid regex"));
        self.matches(&END, Duration::ZERO).await;
    }

    fn take_output(&mut self) -> Output {
        match self {
            Self::Foreground(running) => running.take_output(),
            Self::Job(job) => job.take_output(),
        }
    }

    fn interrupt(&self) {
        match self {
            Self::Foreground(running) => running.interrupt(),
            Self::Job(job) => job.interrupt(),
        }
    }
}

pub(super) struct Tracked {
    pub(super) id: u64,
    pub(super) is_job: bool,
    shown: String,
    shell: Shell,
    folder: Folder,
    inner: Mutex<Inner>,
}

struct Inner {
    /// Until the command is over.
    handle: Option<Handle>,
    standing: Standing,
    log: Log,
    /// For the next answer.
    notes: Vec<String>,
    is_end_told: bool,
}

impl Tracked {
    pub(super) fn new(id: u64, text: &str, handle: Handle, shell: Shell, folder: Folder) -> Self {
        Self {
            id,
            is_job: matches!(handle, Handle::Job(_)),
            shown: log::head(text, SHOWN_BYTES).to_owned(),
            shell,
            folder,
            inner: Mutex::new(Inner {
                handle: Some(handle),
                standing: Standing::Running,
                log: Log::default(),
                notes: Vec::new(),
                is_end_told: false,
            }),
        }
    }

    /// Waits until the command is over, or asks, or prints what is awaited.
    pub(super) async fn follow(&self, patience: &Patience) -> Standing {
        let deadline = Instant::now() + patience.limit;
        loop {
            let mut inner = self.inner.lock().await;
            let turn = TURN.min(deadline.saturating_duration_since(Instant::now()));
            let is_due = match (&patience.until, &mut inner.handle) {
                (Some(pattern), Some(handle)) => {
                    let is_match = handle.matches(pattern, turn).await;
                    self.look(&mut inner, Duration::ZERO).await;
                    if is_match {
                        inner.notes.push("The output has matched `until`.".into());
                    }
                    is_match
                }
                _ => {
                    self.look(&mut inner, turn).await;
                    matches!(inner.standing, Standing::WaitingForInput { .. })
                }
            };
            if is_due || inner.standing.is_over() || turn.is_zero() {
                return inner.standing.clone();
            }
        }
    }

    /// Says whether the command is over within `limit`.
    pub(super) async fn ends_within(&self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        loop {
            let limit = deadline.saturating_duration_since(Instant::now());
            let is_over = self
                .follow(&Patience { limit, until: None })
                .await
                .is_over();
            if is_over || Instant::now() >= deadline {
                return is_over;
            }
            // It asks, and so every wait would return at once.
            tokio::time::sleep(TURN.min(limit)).await;
        }
    }

    async fn look(&self, inner: &mut Inner, limit: Duration) {
        let Some(handle) = &mut inner.handle else {
            return;
        };
        inner.standing = match handle.state(limit).await {
            Ok(State::Finished(outcome)) => self.finished(&outcome, &mut inner.notes),
            Ok(State::AwaitingInput(prompt)) => {
                let is_editor =
                    matches!(handle, Handle::Foreground(it) if it.screen().is_full_screen());
                // Mere silence on another machine is no news.
                match prompt.is_certain() || is_editor || !prompt.text().is_empty() {
                    true => Standing::WaitingForInput {
                        prompt: if is_editor { "" } else { prompt.text() }.to_owned(),
                        secret: prompt.is_secret(),
                        certain: prompt.is_certain(),
                    },
                    false => Standing::Running,
                }
            }
            Ok(_) => Standing::Running,
            Err(error) => self.failed(&error).await,
        };
        if inner.standing.is_over() {
            inner.log.push(&handle.take_output().text());
            inner.handle = None;
        }
    }

    fn finished(&self, outcome: &Outcome, notes: &mut Vec<String>) -> Standing {
        if let Some(cwd) = outcome.cwd() {
            self.folder.send_replace(Some(cwd.to_owned()));
        }
        if outcome.ended_shell() {
            notes.push("It has ended the shell. The next command gets a new one.".into());
        }
        if outcome.rest_may_have_run() {
            notes.push("The commands after the one that was stopped may have run.".into());
        }
        match outcome.status().code() {
            Some(exit_code) => Standing::Finished {
                exit_code,
                duration_ms: outcome
                    .duration()
                    .as_millis()
                    .try_into()
                    .unwrap_or(u64::MAX),
                interrupted: outcome.interrupted(),
            },
            None => Standing::StatusUnknown {
                cause: "the shell told none, as after `exec`".into(),
            },
        }
    }

    async fn failed(&self, error: &Error) -> Standing {
        let cause = error.to_string();
        let Error::NoStatus {
            failure, partial, ..
        } = error
        else {
            return Standing::StatusUnknown { cause };
        };
        if matches!(failure, Failure::Unfit { .. }) {
            // So that the next command gets a new one.
            self.shell.close().await;
        }
        match partial.started() {
            true => Standing::StatusUnknown { cause },
            false => Standing::NotRun { cause },
        }
    }

    /// Interrupts it. A command that outlasts that would hold the shell for good, so the shell goes.
    pub(super) async fn stop(&self) {
        if let Some(handle) = &self.inner.lock().await.handle {
            handle.interrupt();
        }
        if self.ends_within(STOPPING).await {
            return;
        }
        let note = match self.is_job {
            true => "A job on another machine stops only once no command holds the shell.",
            false => {
                "Nothing else stopped it, so its shell was ended. On another machine, its \
                      programs may still run."
            }
        };
        self.inner.lock().await.notes.push(note.into());
        if !self.is_job {
            self.shell.close().await;
            self.ends_within(STOPPING).await;
        }
    }

    pub(super) async fn type_in(
        &self,
        keys: impl FnOnce(&Running) -> Result<(), Error>,
    ) -> Result<(), String> {
        let mut inner = self.inner.lock().await;
        self.look(&mut inner, Duration::ZERO).await;
        match &inner.handle {
            Some(Handle::Foreground(running)) => keys(running).map_err(|error| error.to_string()),
            _ => Err(self.no_terminal(&inner)),
        }
    }

    fn no_terminal(&self, inner: &Inner) -> String {
        format!(
            "only a running command has a terminal. {}",
            self.entry(inner, true)
        )
    }

    pub(super) async fn answer(&self, view: View, limit: usize) -> Reply {
        let inner = &mut *self.inner.lock().await;
        let mut answer = Answer::default();
        if let (Some(handle), View::New | View::Screen) = (&mut inner.handle, &view) {
            handle.skip_matches().await;
        }
        let screen = match &inner.handle {
            Some(Handle::Foreground(running)) => Some(running.screen()),
            _ => None,
        };
        // What an editor prints reads as text only when it is whole, so it waits until then.
        let is_editor = screen.as_ref().is_some_and(|it| it.is_full_screen());
        if let Some(handle) = inner.handle.as_mut().filter(|_| !is_editor) {
            inner.log.push(&handle.take_output().text());
        }
        match (view, screen) {
            (View::From(offset), _) => answer.output = inner.log.page(self.id, offset, limit)?,
            (View::Screen, Some(screen)) => answer.show(&screen),
            (_, Some(screen)) if is_editor => answer.show(&screen),
            (View::Screen, None) if self.is_job => return Err(self.no_terminal(inner)),
            _ => answer.output = inner.log.take(self.id, limit),
        }
        answer.notes.append(&mut inner.notes);
        answer.entry = Some(self.entry(inner, false));
        inner.is_end_told = inner.standing.is_over();
        Ok(answer)
    }

    /// Where it stands now, with its text.
    pub(super) async fn listed(&self) -> Entry {
        let mut inner = self.inner.lock().await;
        self.look(&mut inner, Duration::ZERO).await;
        self.entry(&inner, true)
    }

    /// Its end, once, if no answer has told it and no call is about to.
    pub(super) async fn untold_end(&self) -> Option<Entry> {
        let mut inner = self.inner.try_lock().ok()?;
        self.look(&mut inner, Duration::ZERO).await;
        let is_news = inner.standing.is_over() && !std::mem::replace(&mut inner.is_end_told, true);
        is_news.then(|| self.entry(&inner, true))
    }

    /// Whether an answer has told its end, so that it may be forgotten.
    pub(super) fn is_closed(&self) -> bool {
        self.inner.try_lock().is_ok_and(|inner| inner.is_end_told)
    }

    fn entry(&self, inner: &Inner, with_text: bool) -> Entry {
        Entry {
            id: Some(self.id),
            background: self.is_job,
            standing: inner.standing.clone(),
            command: with_text.then(|| self.shown.clone()),
        }
    }
}
