//! Decides whether a request may have a shell. It needs the token that the server printed, and a
//! WebSocket must also come from the server's own page.

use std::fmt;

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode, Uri};

/// An HTTP answer that names the cause.
pub(crate) type Refusal = (StatusCode, &'static str);

/// A secret in the page's address. It keeps out this machine's other users, who can reach
/// loopback too.
pub(crate) struct Token(String);

impl Token {
    pub(crate) fn random() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }

    pub(crate) fn check(&self, uri: &Uri) -> Result<(), Refusal> {
        let given = parameter(uri, "token").unwrap_or_default();
        // No early exit, so that the time taken does not tell how much of a guess was right.
        let pairs = given.bytes().zip(self.0.bytes());
        let difference = pairs.fold(0, |difference, (a, b)| difference | (a ^ b));
        if given.len() == self.0.len() && difference == 0 {
            return Ok(());
        }
        let cause = "The token is missing or wrong. Open the address that the server printed.";
        Err((StatusCode::FORBIDDEN, cause))
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Refuses other sites. A browser lets any site open a WebSocket to loopback, and only tells the
/// server which site it was.
pub(crate) fn check_origin(headers: &HeaderMap) -> Result<(), Refusal> {
    let text = |name| headers.get(name)?.to_str().ok();
    let host = text(HOST).unwrap_or_default();
    // The name is checked because another site can make its own name resolve to loopback. Any port
    // is accepted, since `ssh -L` may forward from a different one.
    let is_local = matches!(host.split(':').next(), Some("127.0.0.1" | "localhost"));
    if is_local && text(ORIGIN).and_then(|origin| origin.strip_prefix("http://")) == Some(host) {
        return Ok(());
    }
    Err((
        StatusCode::FORBIDDEN,
        "The Origin is not this server's own page.",
    ))
}

pub(crate) fn parameter<'a>(uri: &'a Uri, name: &str) -> Option<&'a str> {
    let mut pairs = uri.query()?.split('&');
    pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}
