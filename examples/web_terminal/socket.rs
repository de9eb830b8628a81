//! Gives each WebSocket its own shell, and passes protocol messages between the two. When either
//! one ends, the other is closed.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Response;
use exitmark::protocol::{Reply, Router};
use exitmark::tokio::Shell;
use tokio::time::timeout;

use crate::App;
use crate::guard::{self, Refusal};

pub(crate) const MAX_SHELLS: usize = 16;
/// The largest message that a client may send, in bytes. `page/client.js` has the same number.
const MAX_MESSAGE: usize = 1 << 20;
/// How many `output` messages a paced client may have left to draw.
const MAX_UNDRAWN: usize = 8;
/// How long a client gets to answer the closing frame.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
const TOO_MANY_SHELLS: Refusal = (
    StatusCode::SERVICE_UNAVAILABLE,
    "Too many terminals are open. Close one, and try again.",
);

/// Tells whether [`connect`] would refuse, and why. The page has to ask, because a browser hides
/// the answer to a refused WebSocket from it.
pub(crate) async fn check(State(app): State<Arc<App>>, uri: Uri) -> Result<(), Refusal> {
    app.token.check(&uri)?;
    (app.free_shells.available_permits() > 0)
        .then_some(())
        .ok_or(TOO_MANY_SHELLS)
}

pub(crate) async fn connect(
    State(app): State<Arc<App>>,
    uri: Uri,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Refusal> {
    app.token.check(&uri)?;
    guard::check_origin(&headers)?;
    let permit = Arc::clone(&app.free_shells)
        .try_acquire_owned()
        .or(Err(TOO_MANY_SHELLS))?;
    let is_paced = guard::parameter(&uri, "paced") == Some("1");
    let options = app.shell.options();
    let open = move |_: &str, options| Shell::open(app.shell.transport(), options);
    let router = Router::new(options, open).max_shells(1);
    let upgrade = upgrade
        .max_message_size(MAX_MESSAGE)
        .max_frame_size(MAX_MESSAGE);
    Ok(upgrade.on_upgrade(move |mut socket| async move {
        let last_frame = relay(&mut socket, router, is_paced).await;
        _ = timeout(CLOSE_TIMEOUT, close(socket, last_frame)).await;
        drop(permit);
    }))
}

/// Passes messages both ways until either side ends. If the client is still connected, this
/// returns a closing frame that gives the reason.
///
/// A browser takes messages faster than it draws them, so after `yes` it would scroll on long after
/// Stop. A paced client therefore sends an empty binary frame for each `output` that it has drawn.
async fn relay(socket: &mut WebSocket, mut router: Router, is_paced: bool) -> Option<CloseFrame> {
    let mut undrawn = 0_usize;
    loop {
        let mut has_ended = false;
        let message = tokio::select! {
            message = router.recv(), if undrawn < MAX_UNDRAWN => {
                has_ended = router.is_empty();
                Some(message)
            }
            frame = socket.recv() => match frame? {
                Ok(Message::Text(json)) => router.handle_json(json.as_bytes()),
                Ok(Message::Binary(frame)) if frame.is_empty() => {
                    undrawn = undrawn.saturating_sub(1);
                    None
                }
                Ok(Message::Binary(json)) => router.handle_json(&json),
                Ok(Message::Ping(_) | Message::Pong(_)) => None,
                Ok(Message::Close(_)) => return None,
                Err(_) => {
                    let cause = format!("a message was broken, or over {MAX_MESSAGE} bytes");
                    return Some(close_frame(close_code::POLICY, &cause));
                }
            },
        };
        if let Some(message) = message {
            undrawn += usize::from(is_paced && matches!(message.reply, Reply::Output { .. }));
            socket.send(Message::text(message.to_json())).await.ok()?;
        }
        // A step that is already on its way must not run in a new shell with none of the state.
        if has_ended {
            return Some(close_frame(close_code::NORMAL, "the shell has ended"));
        }
    }
}

/// Closes the socket and reads it to its end. Dropping it with unread frames would reset the
/// connection, and the client could lose the last status.
async fn close(mut socket: WebSocket, last_frame: Option<CloseFrame>) {
    // The client may be gone already.
    _ = socket.send(Message::Close(last_frame)).await;
    while let Some(Ok(_)) = socket.recv().await {}
}

fn close_frame(code: u16, reason: &str) -> CloseFrame {
    let reason = reason.into();
    CloseFrame { code, reason }
}
