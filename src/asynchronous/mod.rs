//! The shell's operations as futures that need only a waker. Every other interface waits for these.
//!
//! The futures run on any executor, and even their time limits need no runtime, because the shell's
//! own event loop keeps the time. There are two ways to get such a [`Shell`]:
//!
//! - With tokio, open it directly. The module `tokio` has these same types, and its constructors run
//!   the event loop as a task.
//! - With any other executor, or in a binding for another language, open a
//!   [blocking shell](crate::Shell) and call [`as_async`](crate::Shell::as_async). The event loop then
//!   runs on that shell's background thread.
//!
//! Every future can be dropped at any point without confusing the shell. A waker is called while the
//! shell is locked, so it must not block, poll a future or drop one.
//!
//! ```
//! # #[cfg(all(unix, feature = "pty"))] {
//! use std::pin::pin;
//! use std::time::Duration;
//!
//! let shell = exitmark::Shell::spawn("sh")?;
//! let mut run = pin!(shell.as_async().run("sleep 0.2; echo done"));
//! let outcome = loop {
//!     match shell.block_on_timeout(run.as_mut(), Duration::from_millis(50)) {
//!         Some(result) => break result?,
//!         None => println!("this is the place to look for Ctrl-C"),
//!     }
//! };
//! assert_eq!(outcome.text(), "done\n");
//! # }
//! # Ok::<(), exitmark::Error>(())
//! ```

mod batch;
mod events;
#[cfg(feature = "files")]
mod files;
mod jobs;
mod running;
mod shell;

pub use self::events::Events;
pub use self::running::{Running, Running as Job};
pub use self::shell::Shell;
