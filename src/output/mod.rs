//! What becomes of a command's bytes: a bounded capture, and the plain-text view.

mod capture;
pub(crate) mod tail;
#[cfg(feature = "text")]
mod text;
#[cfg(feature = "text")]
pub(crate) mod utf8;

pub use self::capture::{Capture, Output};
#[cfg(feature = "blocking")]
pub(crate) use self::text::Frames;
#[cfg(feature = "text")]
pub use self::text::PlainText;
