//! JSON messages for web terminals and other clients, and a router over many named shells.
//!
//! The router knows nothing of how messages travel. `docs/protocol.md` lists the messages.
//!
//! ```
//! use exitmark::protocol::{Reply, Router};
//! use exitmark::{Options, Transport, tokio::Shell};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! let mut router = Router::new(Options::new(), |_name, options| Shell::open(Transport::pty("sh"), options));
//! let json = br#"{"type":"command","sessionId":"a","command":"(exit 3)","commandId":"1"}"#;
//! assert_eq!(router.handle_json(json), None);
//! loop {
//!     if let Reply::CommandComplete { exit_code, .. } = router.recv().await.reply {
//!         break assert_eq!(exit_code, 3);
//!     }
//! }
//! # }
//! ```

mod calls;
mod errors;
mod json;
mod listed_job;
mod named_shell;
mod parse;
mod reply;
mod request;
mod router;
mod screen_requests;
mod upload_buffer;

pub use self::json::parse_json;
pub use self::listed_job::ListedJob;
pub use self::parse::MAX_MESSAGE;
pub use self::reply::{ErrorCode, Reply, ScreenReason, ServerMessage};
pub use self::request::{ClientMessage, Request};
pub use self::router::Router;
