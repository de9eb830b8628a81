//! A shell on a channel of `russh`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use exitmark::tokio::Connection;
use exitmark::{Signal, Status};
use russh::client::{self, Handle, Handler};
use russh::keys::{self, PrivateKeyWithHashAlg, PublicKeyOrCertificate};
use russh::{ChannelMsg, ChannelReadHalf, Sig};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::oneshot;

/// How much of each output may wait between the channel and the shell.
const BUFFER: usize = 64 * 1024;
const LOGIN_WAIT: Duration = Duration::from_secs(30);

/// Accepts a server only by its key in a `known_hosts` file.
pub struct KnownHosts {
    host: String,
    port: u16,
    file: PathBuf,
}

impl Handler for KnownHosts {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = key else {
            return Ok(false);
        };
        Ok(keys::check_known_hosts_path(
            &self.host, self.port, key, &self.file,
        )?)
    }
}

/// Logs in with a private key that has no passphrase.
pub async fn log_in(
    (host, port): (&str, u16),
    user: &str,
    key: &Path,
    known_hosts: &Path,
) -> Result<Handle<KnownHosts>, Box<dyn Error>> {
    let key = PrivateKeyWithHashAlg::new(Arc::new(keys::load_secret_key(key, None)?), None);
    let mut config = client::Config::default();
    // Otherwise each command waits for a delayed acknowledgement.
    config.nodelay = true;
    // Otherwise a dead link shows only as commands that time out.
    config.keepalive_interval = Some(Duration::from_secs(15));
    let checker = KnownHosts {
        host: host.into(),
        port,
        file: known_hosts.into(),
    };
    let attempt = async {
        let mut session = client::connect(Arc::new(config), (host, port), checker).await?;
        if !session.authenticate_publickey(user, key).await?.success() {
            return Err(format!("{host} refuses that key for {user}").into());
        }
        Ok(session)
    };
    let result = tokio::time::timeout(LOGIN_WAIT, attempt).await;
    result.map_err(|_| format!("{host} did not answer in {LOGIN_WAIT:?}"))?
}

/// The user's shell, on a terminal of 80 by 24 or with stderr apart. One session can carry several.
pub async fn shell(
    session: &Handle<impl Handler>,
    terminal: bool,
) -> Result<Connection, russh::Error> {
    let channel = session.channel_open_session().await?;
    if terminal {
        channel
            .request_pty(false, "xterm-256color", 80, 24, 0, 0, &[])
            .await?;
    }
    // With a reply, so that a refusal ends the connection.
    channel.request_shell(true).await?;
    let (messages, requests) = channel.split();
    let ((stdout, to_stdout), (stderr, to_stderr)) = (duplex(BUFFER), duplex(BUFFER));
    let (to_status, status) = oneshot::channel();
    let requests = Arc::new(requests);
    let (for_resize, for_signal) = (Arc::clone(&requests), Arc::clone(&requests));
    // A request fails only if the channel has gone, which `sort` reports.
    let connection = Connection::new(stdout, requests.make_writer())
        .terminal(terminal)
        .on_resize(move |cols: u16, rows: u16| {
            let channel = Arc::clone(&for_resize);
            async move { _ = channel.window_change(cols.into(), rows.into(), 0, 0).await }
        })
        .on_signal(move |signal: Signal| {
            let channel = Arc::clone(&for_signal);
            async move {
                let name = signal.to_string().replacen("SIG", "", 1);
                _ = channel.signal(Sig::Custom(name)).await;
            }
        })
        .exit_status(async move { status.await.unwrap_or(Status::Unknown) });
    tokio::spawn(async move {
        sort(messages, [to_stdout, to_stderr], to_status).await;
        _ = requests.close().await;
    });
    Ok(if terminal {
        connection
    } else {
        connection.stderr(stderr)
    })
}

/// Sorts the channel's messages, until it closes or the shell has let go of it.
async fn sort(
    mut messages: ChannelReadHalf,
    [mut stdout, mut stderr]: [DuplexStream; 2],
    to_status: oneshot::Sender<Status>,
) -> Option<()> {
    let mut to_status = Some(to_status);
    loop {
        let message = tokio::select! {
            message = messages.wait() => message?,
            // Nothing is written this way, so the read ends when the other end is dropped.
            _ = stdout.read_u8() => return None,
        };
        // A status is told at once: output may follow it, and a job may keep the channel open.
        match message {
            ChannelMsg::Data { data } => _ = stdout.write_all(&data).await,
            ChannelMsg::ExtendedData { data, .. } => _ = stderr.write_all(&data).await,
            ChannelMsg::ExitStatus { exit_status } => {
                _ = to_status
                    .take()?
                    .send(Status::Code(exit_status.cast_signed()));
            }
            ChannelMsg::ExitSignal { signal_name, .. } => {
                let signal = Signal::from_name(&match signal_name {
                    Sig::Custom(name) => name,
                    known => format!("{known:?}"),
                });
                _ = to_status
                    .take()?
                    .send(signal.map_or(Status::Unknown, Status::Signal));
            }
            ChannelMsg::Close | ChannelMsg::Failure => return None,
            _ => {}
        }
    }
}
