//! A terminal in the browser, beside workflow steps that know when they are done.
//!
//! `cargo run --example web_terminal --features protocol` prints the address to open.

mod assets;
mod guard;
#[path = "../../src/bin/exitmark/shell.rs"]
mod shell;
mod socket;

use std::io::{self, ErrorKind::AddrInUse};
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;

use axum::routing::get;
use axum::serve::ListenerExt;
use clap::Parser;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

/// A browser stores steps separately for each port, so a restarted server should get the same one.
const FIRST_PORT: u16 = 7463;

/// Serves a terminal and workflow steps to a browser on this machine
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    shell: shell::ShellArgs,
    /// The port on 127.0.0.1 [default: the first free one from 7463]
    #[arg(long)]
    port: Option<u16>,
}

struct App {
    shell: shell::ShellArgs,
    token: guard::Token,
    /// One permit for each shell that may still be handed out.
    free_shells: Arc<Semaphore>,
}

#[tokio::main]
async fn main() -> ExitCode {
    match serve(Args::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("web_terminal: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn listen(wanted: Option<u16>) -> io::Result<TcpListener> {
    let mut port = wanted.unwrap_or(FIRST_PORT);
    loop {
        match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
            Ok(listener) => return Ok(listener),
            Err(error) if wanted.is_none() && error.kind() == AddrInUse && port < u16::MAX => {
                port += 1
            }
            Err(error) => {
                return Err(io::Error::other(format!(
                    "cannot listen on port {port}: {error}"
                )));
            }
        }
    }
}

async fn serve(args: Args) -> io::Result<()> {
    // Returning from `main` ends the shells and their jobs; dying of the signal would not.
    let mut hang_up = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let listener = listen(args.port).await?;
    let app = App {
        shell: args.shell,
        token: guard::Token::random(),
        free_shells: Arc::new(Semaphore::new(socket::MAX_SHELLS)),
    };
    println!("http://{}/?token={}", listener.local_addr()?, app.token);
    eprintln!("Whoever opens this address gets a shell as you. Ctrl-C stops the server.");

    let routes = axum::Router::new()
        .route("/", get(assets::page))
        .route("/ws", get(socket::connect))
        .route("/seat", get(socket::check))
        .route("/{name}", get(assets::file))
        .with_state(Arc::new(app));
    // Nagle's algorithm would delay the echo of each key. A failure costs only that.
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    tokio::select! {
        result = axum::serve(listener, routes) => result,
        _ = hang_up.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}
