//! Runs commands or a single program in a tmux pane, through tmux's control mode.
//!
//! To run commands in a pane, open a blocking or async shell on
//! [`Transport::tmux`](crate::Transport::tmux) or
//! [`Transport::tmux_pane`](crate::Transport::tmux_pane). To run one program in a pane and learn
//! how it ended, or to learn that of a pane that something else started, use a [`Job`].
//!
//! ```no_run
//! use exitmark::tmux::{Job, NewPane, Reason};
//!
//! let report = Job::start(NewPane::script("echo built; exit 7"))?.wait();
//! assert_eq!(report.reason(), Reason::CommandCompleted);
//! assert_eq!(report.status().code(), Some(7));
//! assert_eq!(report.output().bytes(), b"built\n");
//! # Ok::<(), exitmark::Error>(())
//! ```

mod client;
mod command;
pub mod control;
mod folder;
mod job;
mod pane;
mod pane_state;
mod port;
mod processes;
mod report;
mod supervisor;
mod throttle;
mod watch;

pub use self::job::blocking::Job;
#[cfg(feature = "async")]
pub use self::job::tokio;
pub use self::pane::{ExistingPane, NewPane};
pub(crate) use self::port::PanePort;
pub use self::report::{Reason, Report};
