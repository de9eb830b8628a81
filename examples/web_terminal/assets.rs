//! Serves the page and its scripts. They are compiled into the program, so it needs no files.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

use crate::App;
use crate::guard::Refusal;
use crate::shell::Kind;

/// The content security policy. It allows inline styles because xterm.js writes its own.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) async fn page(State(app): State<Arc<App>>, uri: Uri) -> Result<Response, Refusal> {
    app.token.check(&uri)?;
    let mut page = include_str!("page/index.html").to_owned();
    if matches!(app.shell.transport, Kind::Pipes) {
        page = page.replace(r#"transport="terminal""#, r#"transport="pipes""#);
    }
    Ok(respond("text/html", page))
}

/// Serves a script or a style sheet. These hold no secret, so they need no token.
pub(crate) async fn file(Path(name): Path<String>) -> Result<Response, Refusal> {
    let (kind, body) = match name.as_str() {
        "app.js" => ("text/javascript", include_str!("page/app.js")),
        "client.js" => ("text/javascript", include_str!("page/client.js")),
        "header.js" => ("text/javascript", include_str!("page/header.js")),
        "storage.js" => ("text/javascript", include_str!("page/storage.js")),
        "suspension.js" => ("text/javascript", include_str!("page/suspension.js")),
        "terminal.js" => ("text/javascript", include_str!("page/terminal.js")),
        "steps.js" => ("text/javascript", include_str!("page/steps.js")),
        "workflow.js" => ("text/javascript", include_str!("page/workflow.js")),
        "style.css" => ("text/css", include_str!("page/style.css")),
        "xterm.mjs" => ("text/javascript", include_str!("vendor/xterm.mjs")),
        "addon-fit.mjs" => ("text/javascript", include_str!("vendor/addon-fit.mjs")),
        "xterm.css" => ("text/css", include_str!("vendor/xterm.css")),
        _ => return Err((StatusCode::NOT_FOUND, "There is no such file.")),
    };
    Ok(respond(kind, body))
}

fn respond(kind: &str, body: impl IntoResponse) -> Response {
    let kind = format!("{kind}; charset=utf-8");
    let headers = [
        (header::CONTENT_TYPE, kind.as_str()),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // The page's address holds the token.
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, body).into_response()
}
