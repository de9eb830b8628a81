//! Parses a command line, in order to check, split or plan it before it runs.
//!
//! | To | Use |
//! |---|---|
//! | give each part of `a && b && c` its own status | [`split_chain`] |
//! | find what each step reads and writes, and which can overlap | [`Planner`] |
//! | skip the shell where none is needed | [`needs_shell`], [`argv`] |
//! | put any text or file name into a command line | [`quote`], [`quote_path`] |
//! | refuse a line that would run an unexpected program | [`AllowList`] |
//!
//! Nothing here runs a command or touches a file. Text is read as bash reads it, which covers
//! POSIX `sh`, up to [`MAX_BYTES`] and [`MAX_DEPTH`].
//!
//! ```
//! use exitmark::check::{AllowList, split_chain};
//!
//! let line = "pdftocairo -png doc.pdf page && mogrify -colorspace Gray page-*.png";
//! AllowList::new(["pdftocairo", "mogrify"]).check(line)?;
//! assert_eq!(split_chain(line).len(), 2);
//! # Ok::<(), exitmark::check::Refusal>(())
//! ```

mod allow;
mod chain;
mod direct;
mod plan;
mod quote;
mod refusal;
mod syntax;

pub use allow::AllowList;
pub use chain::split_chain;
pub use direct::{argv, needs_shell};
pub use plan::{Order, Plan, PlannedStep, Planner, Role, Usage};
pub use quote::{QuoteError, quote, quote_path};
pub use refusal::{Reason, Refusal};

/// The longest text that is parsed, in bytes. Only a [`Planner`] takes more.
///
/// A longer one is refused by an [`AllowList`], stays one step, and needs a shell.
pub const MAX_BYTES: usize = 64 * 1024;

/// The deepest nesting that is parsed.
///
/// Each compound command, substitution, `${…}`, wrapper such as `sudo`, and script given to
/// `eval` or `sh -c` is one level. Deeper text is treated like text over [`MAX_BYTES`].
pub const MAX_DEPTH: usize = 32;
