//! A lasting shell for a coding agent: six tools, whose answers are written for a model to read.
//!
//! ```
//! # #[cfg(unix)] {
//! use exitmark::agent::Agent;
//!
//! let agent = Agent::new();
//! agent.run("cd /usr; greeting=hello");
//! let asking = agent.run("read -p 'Name: ' name; echo $greeting $name from $PWD");
//! println!("{asking}"); // [Command 2 is waiting for input at "Name: "] ...
//! let done = agent.call("send", serde_json::json!({"text": "Ada\n", "wait_seconds": 60}));
//! assert_eq!(done.exit_code(), Some(0));
//! assert_eq!(done.output, "Ada\nhello Ada from /usr\n");
//! # }
//! ```
//!
//! To give the shell to a model, hand it [`TOOLS`] and [`Agent::instructions`], and pass each of its
//! tool calls to [`Agent::call`]. That is all that `exitmark mcp` does, and `docs/mcp.md` describes
//! the behaviour in full.
//!
//! No call fails or hangs. Each gives an [`Answer`] within a limited time, while its command may go
//! on, and a call that does nothing says why.

mod answer;
mod arguments;
mod calls;
mod environment;
mod excerpt;
mod monitor;
mod nested;
mod no_wait;
mod record;
mod reply;
mod shared_terminal;
mod sharing;
mod shell;
mod state;
mod store;
mod tools;
mod transcript;
mod typing;
mod wait;

use std::path::PathBuf;
use std::time::Duration;

use pollster::block_on;

pub use self::answer::{Answer, Report, State};
pub use self::arguments::{Input, Read, Run};
pub use self::calls::AsyncAgent;
use self::no_wait::without_waiting;
pub use self::shared_terminal::Shown;
pub use self::tools::{TOOLS, Tool};
use crate::check::AllowList;
use crate::{Options, Program, Transport};

/// The name of the shell that a call uses if it names none.
const MAIN_SHELL: &str = "main";

/// A model's shells, with the commands and jobs that it has run in them.
///
/// A shell starts on its first use, and again in its last folder if it has ended. Clones share the
/// shells, and each clone has its own settings. When the last is dropped, the shells are ended and
/// the stored output is removed.
#[derive(Clone, Debug)]
pub struct Agent(AsyncAgent);

impl Default for Agent {
    fn default() -> Self {
        Self::open(Transport::pty(Program::default_shell()), Options::new())
    }
}

impl Agent {
    /// An agent with the [default shell](Program::default_shell). That shell gets the `PATH` which the
    /// user's start-up files give.
    pub fn new() -> Self {
        Self::default()
    }

    /// An agent whose shells come from this transport, such as `Transport::pty("ssh -tt host")`.
    /// Their terminals are 160 by 40.
    pub fn open(transport: Transport, options: Options) -> Self {
        Self(AsyncAgent::new(transport, options))
    }

    /// The folder in which each shell starts, on that shell's machine. It may begin with `~`.
    #[must_use]
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.cwd = Some(folder.into());
        self
    }

    /// Refuses a command unless all that it would run is on this list, in nested shells too.
    #[must_use]
    pub fn allow(mut self, list: AllowList) -> Self {
        self.0.allow = Some(list);
        self
    }

    /// The most output in one answer, apart from a screen. It is at least 1,000. Default: 16,000 bytes.
    #[must_use]
    pub fn max_output(mut self, bytes: usize) -> Self {
        self.0.max_output = bytes.max(1000);
        self
    }

    /// The longest that any call takes, whatever its `wait_seconds`. Default: no limit.
    #[must_use]
    pub fn max_wait(mut self, limit: Duration) -> Self {
        self.0.max_wait = Some(limit);
        self
    }

    /// The same agent, with calls that are futures.
    pub fn as_async(&self) -> &AsyncAgent {
        &self.0
    }

    /// What a model should be told about the [`TOOLS`] as a whole, and about the allow-list.
    pub fn instructions(&self) -> String {
        self.0.instructions()
    }

    /// Calls one of the [`TOOLS`] by its name, with the JSON arguments that a model has given.
    pub fn call(&self, tool: &str, arguments: serde_json::Value) -> Answer {
        block_on(self.0.call(tool, arguments))
    }

    /// Runs a command, or starts a job. The answer comes when it ends or waits for input, or when the
    /// wait is over. It is refused if an earlier command still holds the shell.
    pub fn run(&self, call: impl Into<Run>) -> Answer {
        block_on(self.0.run(call))
    }

    /// Waits some more for a command, and gives what it has printed since the last answer. With an
    /// offset or a search, it looks into all of the command's output instead.
    pub fn read(&self, call: impl Into<Read>) -> Answer {
        block_on(self.0.read(call))
    }

    /// Types into a command or a job, and then waits as [`run`](Self::run) does. It also answers the
    /// question of a login.
    pub fn send(&self, input: impl Into<Input>) -> Answer {
        block_on(self.0.send(input))
    }

    /// Shows the terminal of a command or a job. `None` means the latest.
    pub fn screen(&self, id: Option<u64>) -> Answer {
        self.0.screen(id)
    }

    /// Interrupts a command or a job, and waits for its end. If nothing stops a command within 12
    /// seconds, its shell is ended. `None` means the latest.
    pub fn stop(&self, id: Option<u64>) -> Answer {
        block_on(self.0.stop(id))
    }

    /// Lists the jobs, and the commands that have not ended.
    pub fn jobs(&self) -> Answer {
        self.0.jobs()
    }

    /// Ends the shells, for all clones. Later commands are refused.
    pub fn close(&self) {
        block_on(self.0.close());
    }
}
