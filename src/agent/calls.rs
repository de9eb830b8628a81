//! The agent's calls, as futures. Each one checks its arguments, acts, waits, and then answers.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::answer::{Answer, State};
use super::arguments::{Input, Read, Run};
use super::monitor::{Check, Monitor};
use super::record::Record;
use super::reply::{self, BETWEEN_ID, View};
use super::shell::Phase;
use super::state::{self, AgentState};
use super::tools::{INSTRUCTIONS, TOOLS};
use super::wait::{self, Wait};
use super::{MAIN_SHELL, nested};
use crate::asynchronous::Shell;
use crate::check::AllowList;
use crate::{Options, Transport};

/// How long `run` waits for a shell that an earlier command still holds.
const GRACE: Duration = Duration::from_secs(1);
/// The least that `run` waits for the calls before it, and for its shell to start.
pub(super) const LEAST_QUEUEING: Duration = Duration::from_secs(45);
/// Longer than all means of interrupting take together.
const STOPPING: Duration = Duration::from_secs(12);
const MAX_SHELL_NAME: usize = 64;

/// An answer, or why the call did nothing.
type Reply = Result<Answer, String>;

/// An [`Agent`](super::Agent) whose calls are futures. They need no particular runtime.
///
/// Dropping a future ends only its wait. A command that has started goes on, and its output is kept
/// for the next answer.
#[derive(Clone)]
pub struct AsyncAgent {
    shells: Arc<Shells>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) allow: Option<AllowList>,
    pub(super) max_output: usize,
    pub(super) max_wait: Option<Duration>,
}

/// What the clones of an agent share. Dropping it ends the shells.
struct Shells {
    state: Arc<Monitor<AgentState>>,
    transport: Transport,
    options: Options,
}

/// Undoes a change to the state when a call ends, or is dropped.
struct Undo<'a, F: FnMut(&mut AgentState)>(&'a Monitor<AgentState>, F);

impl<F: FnMut(&mut AgentState)> Drop for Undo<'_, F> {
    fn drop(&mut self) {
        self.0.update(&mut self.1);
    }
}

impl AsyncAgent {
    pub(super) fn new(transport: Transport, options: Options) -> Self {
        Self {
            shells: Arc::new(Shells {
                state: Arc::default(),
                transport,
                options,
            }),
            cwd: None,
            allow: None,
            max_output: 16_000,
            max_wait: None,
        }
    }

    /// As [`Agent::instructions`](super::Agent::instructions).
    pub fn instructions(&self) -> String {
        match &self.allow {
            Some(list) => format!("{INSTRUCTIONS}\n\n{}", list.guidance()),
            None => INSTRUCTIONS.to_owned(),
        }
    }

    /// As [`Agent::call`](super::Agent::call).
    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        let call = async {
            let found = TOOLS.iter().find(|known| known.name == tool);
            let tool = found.ok_or_else(|| format!("no tool is named {tool:?}"))?;
            Ok(match tool.name {
                "run" => self.run(tool.parse::<Run>(arguments)?).await,
                "read" => self.read(tool.parse::<Read>(arguments)?).await,
                "send" => self.send(tool.parse::<Input>(arguments)?).await,
                "screen" => self.screen(tool.parse::<Read>(arguments)?.id),
                "stop" => self.stop(tool.parse::<Read>(arguments)?.id).await,
                _ => self.jobs(),
            })
        };
        call.await.unwrap_or_else(Answer::refusal)
    }

    /// As [`Agent::run`](super::Agent::run). Calls for one shell run in the order in which they are
    /// first polled.
    pub async fn run(&self, call: impl Into<Run>) -> Answer {
        let call = call.into();
        let name = call.shell.clone().filter(|name| !name.is_empty());
        let name = name.as_deref().unwrap_or(MAIN_SHELL);
        self.try_run(name, call)
            .await
            .unwrap_or_else(|cause| Answer {
                cwd: self.state().read(|state| state.shells.get(name)?.cwd()),
                ..Answer::refusal(cause)
            })
    }

    async fn try_run(&self, name: &str, call: Run) -> Reply {
        let began = Instant::now();
        let wait = Wait::usual(call.wait_seconds, call.until.as_deref(), call.background)?;
        if name.len() > MAX_SHELL_NAME {
            return Err(format!(
                "`shell` is over the limit of {MAX_SHELL_NAME} bytes"
            ));
        }
        let deadline = self.deadline(began, wait.limit.max(LEAST_QUEUEING));
        let place = self.state().update(|state| state.enqueue(name))?;
        let _leave_queue = Undo(self.state(), |state| {
            state.shell_mut(name).queue.retain(|other| *other != place);
        });
        let is_first = |state: &AgentState| state.shells[name].queue.front() == Some(&place);
        if !self.wait_until(deadline, is_first).await {
            return Err(self.state().read(|state| busy(state, name)));
        }
        let is_probed =
            |state: &AgentState| state.holder(name).is_none_or(|it| !it.is_being_probed());
        self.wait_until(deadline, is_probed).await;
        // A command is never left in a queue, from which it would run when nobody expects it.
        let is_free = |state: &AgentState| !state.is_busy(name);
        if !self.wait_until(self.deadline(began, GRACE), is_free).await {
            return Err(self.state().read(|state| busy(state, name)));
        }
        if let Err(cause) = self.ready(name, deadline).await {
            return Err(self
                .state()
                .update(|state| self.no_shell(state, name, cause)));
        }
        let id = self.state().update(|state| {
            self.check_command(state, name, &call.command)?;
            state.start(name, call)
        })?;
        self.follow(id, wait, began).await
    }

    /// Starts a shell if it is not running, and waits until it takes commands.
    pub(super) async fn ready(&self, name: &str, deadline: Instant) -> Result<Shell, String> {
        let is_settled =
            |state: &AgentState| !state.shells.get(name).is_some_and(|it| it.is_ending);
        self.wait_until(deadline, is_settled).await;
        self.state().update(|state| self.start_shell(state, name))?;
        let result = self.state().wait(Some(deadline), |state, _| {
            let shell = &state.shells[name];
            Check::from(match &shell.phase {
                Phase::Ready => shell.innermost().cloned().map(Ok),
                Phase::Asking(prompt) => {
                    Some(Err(crate::Error::Question(prompt.clone()).to_string()))
                }
                Phase::Failed(cause) => Some(Err(format!("there is no shell: {cause}"))),
                Phase::Ended => Some(Err("the shell has ended; try again".into())),
                _ => None,
            })
        });
        (result.await).unwrap_or_else(|| Err("the shell is still starting; try again".into()))
    }

    pub(super) fn start_shell(&self, state: &mut AgentState, name: &str) -> Result<(), String> {
        if state.is_closed {
            return Err("the agent has been closed".into());
        }
        let shell = state.shell_mut(name);
        if shell.needs_start() {
            let (state, name) = (Arc::clone(self.state()), name.to_owned());
            let (transport, options) = (self.shells.transport.clone(), self.shells.options.clone());
            let thread = std::thread::Builder::new().name("exitmark-agent".into());
            let started =
                thread.spawn(move || state::follow_shell(&state, &name, transport, options));
            started.map_err(|error| format!("cannot start a thread for the shell: {error}"))?;
            shell.on_start(self.cwd.clone());
        }
        Ok(())
    }

    /// Adds advice to the reason why a shell is not ready, if its login asks a question.
    fn no_shell(&self, state: &mut AgentState, name: &str, cause: String) -> String {
        if !matches!(state.shell_mut(name).phase, Phase::Asking(_)) {
            return cause;
        }
        state.login = Some(name.to_owned());
        match self.allow {
            None => format!("{cause}. Answer with `send`, then `run` the command again"),
            Some(_) => format!("{cause}. {NO_LOGIN_KEYS}"),
        }
    }

    /// Says whether a command may start now.
    fn check_command(&self, state: &mut AgentState, name: &str, text: &str) -> Result<(), String> {
        if state.is_busy(name) {
            return Err(busy(state, name));
        }
        let shell = state.shell_mut(name);
        if std::mem::take(&mut shell.has_unreported_exit) {
            let notes = std::mem::take(&mut shell.notes).join(" ");
            return Err(format!(
                "this command was meant for a shell that is gone. {notes}"
            ));
        }
        let leaves = nested::is_exit(text) && !shell.inside().is_empty();
        let Some(list) = self.allow.as_ref().filter(|_| !leaves) else {
            return Ok(());
        };
        let dialect = shell.innermost().and_then(Shell::dialect);
        let list = list
            .clone()
            .dialect(dialect.ok_or("the shell has ended; try again")?);
        (list.check(text)).map_err(|refusal| format!("{refusal}. {}", refusal.hint()))
    }

    /// As [`Agent::read`](super::Agent::read).
    pub async fn read(&self, call: impl Into<Read>) -> Answer {
        (self.try_read(call.into()).await).unwrap_or_else(Answer::refusal)
    }

    async fn try_read(&self, call: Read) -> Reply {
        let search = wait::pattern("search", call.search.as_deref())?;
        if search.is_none() && call.offset.is_none() && call.id != Some(BETWEEN_ID) {
            let (id, is_job) = self.find(call.id, |record| record.is_job)?;
            let wait = Wait::usual(call.wait_seconds, call.until.as_deref(), is_job)?;
            return self.follow(id, wait, Instant::now()).await;
        }
        let offset = call.offset.unwrap_or(0);
        let (mut answer, store, id) = self
            .state()
            .update(|state| state.stored(call.id, offset, self.max_output))?;
        // A search of a large output takes a while, so it works on a snapshot, outside the lock.
        reply::add_stored(
            &mut answer,
            (&store, id),
            offset,
            search.as_ref(),
            self.max_output,
        )?;
        Ok(answer)
    }

    /// As [`Agent::send`](super::Agent::send).
    pub async fn send(&self, input: impl Into<Input>) -> Answer {
        (self.try_send(input.into()).await).unwrap_or_else(Answer::refusal)
    }

    async fn try_send(&self, input: Input) -> Reply {
        let began = Instant::now();
        let mut wait = Wait::new(input.wait_seconds.unwrap_or(5.0), input.until.as_deref())?;
        if input.text.is_empty() && input.keys.is_empty() && !input.secret {
            return Err("give `text` or `keys`".into());
        }
        if let Some(name) = self.state().read(|state| state.login_for(&input)) {
            return self.log_in(&name, &input, began).await;
        }
        let (id, is_job) = self.find(input.id, |record| record.is_job)?;
        let is_restricted = self.allow.is_some();
        if is_restricted && !is_job {
            let deadline = self.deadline(began, wait.limit.max(2 * GRACE));
            let asks = self
                .state()
                .wait(Some(deadline), |state, now| match state.find(Some(id)) {
                    Ok(record) if record.state(now) == State::Running => {
                        record.waits_from().map_or(Check::Later, Check::At)
                    }
                    _ => Check::Done(()),
                });
            asks.await;
        }
        self.state()
            .update(|state| state.type_into(id, &input, is_restricted))?;
        wait.has_typed = true;
        self.follow(id, wait, began).await
    }

    async fn log_in(&self, name: &str, input: &Input, began: Instant) -> Reply {
        if self.allow.is_some() {
            return Err(NO_LOGIN_KEYS.into());
        }
        self.state()
            .update(|state| state.answer_login(name, input))?;
        let ready = self.ready(name, self.deadline(began, LEAST_QUEUEING)).await;
        Ok(self.state().update(|state| {
            let note = match ready {
                Ok(_) => "The shell is ready. `run` the command again.".into(),
                Err(cause) => self.no_shell(state, name, cause),
            };
            Answer {
                cwd: state.shell_mut(name).cwd(),
                notes: vec![note],
                ..Answer::default()
            }
        }))
    }

    /// As [`Agent::screen`](super::Agent::screen).
    pub fn screen(&self, id: Option<u64>) -> Answer {
        let answer = self.state().update(|state| {
            let id = state.find(id)?.id;
            state.answer(id, View::Screen, self.max_output)
        });
        answer.unwrap_or_else(Answer::refusal)
    }

    /// As [`Agent::stop`](super::Agent::stop).
    pub async fn stop(&self, id: Option<u64>) -> Answer {
        self.try_stop(id).await.unwrap_or_else(Answer::refusal)
    }

    async fn try_stop(&self, id: Option<u64>) -> Reply {
        let began = Instant::now();
        let (id, handle) = self.find(id, |record| record.handle.clone())?;
        let _waiting = self.mark_waiting(id);
        let is_over = |state: &AgentState| state.find(Some(id)).ok().is_none_or(Record::is_over);
        let (mut note, was_over) = (None, handle.is_none());
        match handle {
            // A job gets SIGTERM. Ctrl-C would leave its `&` processes running, since they ignore it.
            Some(handle) => handle.interrupt(),
            None => note = Some("It was over already, so nothing was stopped."),
        }
        // Closing the shell is a last resort, which a short `max_wait` must not bring forward.
        let deadline = self.deadline(began, STOPPING);
        if !self.wait_until(deadline, is_over).await && began.elapsed() >= STOPPING {
            note = Some(self.state().update(|state| give_up(state, id))?);
        }
        let limit = if note == Some(JOB_GOES_ON) {
            0.0
        } else {
            STOPPING.as_secs_f64()
        };
        let is_settled =
            |state: &AgentState| is_over(state) && state.shells.values().all(|it| !it.is_ending);
        self.wait_until(
            self.deadline(began, Duration::from_secs_f64(limit)),
            is_settled,
        )
        .await;
        let mut answer = self
            .state()
            .update(|state| state.answer(id, View::New, self.max_output))?;
        answer.notes.extend(note.map(String::from));
        if was_over {
            self.state().read(|state| {
                let others = state.records.iter().filter(|it| !it.is_over());
                answer
                    .notes
                    .extend(others.map(|it| it.report(true).summary));
            });
        }
        Ok(answer)
    }

    /// As [`Agent::jobs`](super::Agent::jobs).
    pub fn jobs(&self) -> Answer {
        self.state().update(|state| state.list(self.max_output))
    }

    /// As [`Agent::close`](super::Agent::close).
    pub async fn close(&self) {
        self.shells.close().await;
    }

    /// Waits for a command, and then answers about it.
    async fn follow(&self, id: u64, mut wait: Wait, began: Instant) -> Reply {
        let _waiting = self.mark_waiting(id);
        let deadline = self.deadline(began, wait.limit);
        self.state()
            .wait(Some(deadline), |state, now| wait.check(state, id, now))
            .await;
        let mut answer = self
            .state()
            .update(|state| state.answer(id, View::New, self.max_output))?;
        let note = wait
            .has_matched()
            .then(|| "The output has matched `until`.".into());
        answer.notes.extend(note);
        Ok(answer)
    }

    /// Keeps other answers from reporting a command's end while this call waits for it.
    fn mark_waiting(&self, id: u64) -> impl Sized {
        let count = move |state: &mut AgentState, change| {
            if let Ok(record) = state.find_mut(Some(id)) {
                record.waiting_calls += change;
            }
        };
        self.state().update(|state| count(state, 1));
        Undo(self.state(), move |state| count(state, -1))
    }

    /// The number of the command that a call means, and something about it.
    fn find<T>(
        &self,
        id: Option<u64>,
        look: impl FnOnce(&Record) -> T,
    ) -> Result<(u64, T), String> {
        self.state()
            .read(|state| state.find(id).map(|record| (record.id, look(record))))
    }

    /// Says whether `condition` holds by `deadline`.
    async fn wait_until(&self, deadline: Instant, condition: impl Fn(&AgentState) -> bool) -> bool {
        let check = |state: &AgentState, _| condition(state).then_some(()).into();
        self.state().wait(Some(deadline), check).await.is_some()
    }

    /// The end of a wait of `limit` that starts now, within a call that `began` earlier.
    fn deadline(&self, began: Instant, limit: Duration) -> Instant {
        let latest = self.max_wait.and_then(|most| began.checked_add(most));
        let end = Instant::now() + limit;
        latest.map_or(end, |latest| end.min(latest))
    }

    pub(super) fn state(&self) -> &Arc<Monitor<AgentState>> {
        &self.shells.state
    }
}

/// A shell's prompt can look like a question, as `Box: ` does.
const NO_LOGIN_KEYS: &str = "Under an allow-list nothing is typed at a login, since a shell could \
    take it for a command. The user must set up a login that asks nothing";
const JOB_GOES_ON: &str = "The job has not stopped yet. On another machine it may stop only once no \
    command holds the shell.";

/// Deals with a command that no interrupt has stopped, and says what was done. It would hold its
/// shell for good, so the shell is ended.
fn give_up(state: &mut AgentState, id: u64) -> Result<&'static str, String> {
    let record = state.find(Some(id))?;
    if record.is_job {
        return Ok(JOB_GOES_ON);
    }
    let name = record.shell.clone();
    state.shell_mut(&name).close();
    Ok(
        "Nothing else stopped it, so its shell was ended. On another machine, its programs may still run.",
    )
}

/// Says what holds a shell, and what the model can do about it.
fn busy(state: &AgentState, name: &str) -> String {
    let Some(holder) = state.holder(name).map(|record| record.report(true)) else {
        return "the shell is busy with an earlier call, or with a command of the user's. Try again, \
                or name another `shell`"
            .into();
    };
    let advice = match holder.state {
        State::WaitingForInput { .. } => "Type into it with `send`, or `stop` it",
        _ => {
            "Wait with `read`, `stop` it, or name another `shell`. A server belongs in the `background`"
        }
    };
    format!("the shell is busy. {}. {advice}", holder.summary)
}

impl Shells {
    async fn close(&self) {
        let shells = self.state.update(|state| {
            state.is_closed = true;
            state.shells.values_mut().for_each(|shell| shell.close());
            Vec::from_iter(
                state
                    .shells
                    .values()
                    .filter_map(|shell| shell.outermost().cloned()),
            )
        });
        for shell in shells {
            shell.close().await;
        }
    }
}

impl Drop for Shells {
    fn drop(&mut self) {
        pollster::block_on(self.close());
        // The timer's thread may hold the state for a while yet, and the files should go now.
        self.state.update(|state| state.records.clear());
    }
}

crate::adapter::opaque_debug!(AsyncAgent);
