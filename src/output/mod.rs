//! Keeps a command's output, and turns it into plain text.
//!
//! [`Capture`] collects bytes up to a limit, and gives an [`Output`]. With the feature `text`,
//! `PlainText` removes escape sequences and collapses progress bars.

mod capture;
pub(crate) mod tail;
#[cfg(feature = "text")]
mod text;
#[cfg(feature = "text")]
pub(crate) mod utf8;

pub use self::capture::{Capture, Output};
#[cfg(feature = "text")]
pub use self::text::PlainText;
#[cfg(feature = "blocking")]
pub(crate) use self::text::SearchableText;
