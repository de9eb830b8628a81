//! Builds the requests of one transfer, reads their replies, and turns a failure into an error with a kind.

use std::path::PathBuf;
use std::time::Duration;

use super::Transfer;
use crate::adapter::handle::{CommandHandle, Handle};
use crate::output::tail::excerpt;
use crate::wrap::{helper, user};
use crate::{Command, Error, Outcome, Result, TransferErrorKind as Kind};

/// A disk reads or writes at least this many bytes in a second.
const SLOWEST_DISK: u64 = 1 << 20;

/// What the tools of the shell's machine say in the C locale, and what that means.
const MESSAGES: [(&str, Kind); 11] = [
    (": cannot run as ", Kind::PermissionDenied),
    (": No space left", Kind::NoSpace),
    (": Disk quota exceeded", Kind::NoSpace),
    (": Quota exceeded", Kind::NoSpace),
    (": File too large", Kind::NoSpace),
    (": Wrote only ", Kind::NoSpace),
    (": Permission denied", Kind::PermissionDenied),
    (": Operation not permitted", Kind::PermissionDenied),
    (": Read-only file system", Kind::PermissionDenied),
    (": file changed as we read it", Kind::Changed),
    (": No such file", Kind::NotFound),
];

/// The way by which the bytes that a function prints come back.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route<'a> {
    /// They follow the fields of the reply.
    InReply,
    /// They follow the fields too, and the request also tests whether the link carries every byte value.
    InReplyWithByteTest,
    /// They come as they are, as the request's stderr. Other output can get mixed in.
    Raw,
    /// They stream as the request's stdout, before this separator and the reply.
    #[cfg_attr(not(feature = "files"), expect(dead_code))]
    BeforeReply(&'a str),
}

pub(super) struct Requests<'a> {
    pub(super) shell: &'a Handle,
    /// The path as the caller gave it, for errors.
    given: PathBuf,
    /// The path that requests name. Once a reply has told the absolute path, it is that.
    pub(super) path: Vec<u8>,
    user: Option<String>,
}

/// A request that is cancelled when this is dropped, unless it has started.
pub(super) struct Pending(pub(super) CommandHandle);

impl<'a> Requests<'a> {
    pub(super) fn new(shell: &'a Handle, transfer: &Transfer<'_>) -> Result<Self> {
        let requests = Self {
            shell,
            given: transfer.path.clone(),
            path: transfer.path.as_os_str().as_encoded_bytes().to_vec(),
            user: transfer.user.clone(),
        };
        if requests.path.is_empty() || requests.path.contains(&0) {
            return Err(requests.error(Kind::Other, "a file's name is not empty, and holds no NUL"));
        }
        match requests.user.as_deref().map(user::check_name) {
            Some(Err(error)) => Err(requests.error(Kind::Other, &error.to_string())),
            _ => Ok(requests),
        }
    }

    /// A request that calls `function` with the path and then with `arguments`.
    pub(super) fn command(&self, route: Route<'_>, function: &str, arguments: &[&[u8]]) -> Command {
        self.command_for(&self.path, route, function, arguments)
    }

    pub(super) fn command_for(
        &self,
        path: &[u8],
        route: Route<'_>,
        function: &str,
        arguments: &[&[u8]],
    ) -> Command {
        let mut words: Vec<Vec<u8>> = Vec::new();
        if let Route::BeforeReply(separator) = route {
            words.push(separator.into());
        }
        if let Some(name) = &self.user {
            let (switch, functions) = (user::script(), helper::file_functions());
            words.extend(["files_as", &switch, name, &functions].map(Vec::from));
        }
        words.extend([function.into(), path.into()]);
        words.extend(arguments.iter().map(|argument| argument.to_vec()));
        match route {
            Route::InReply => Command::request("files_call", words),
            Route::InReplyWithByteTest => Command::request("files_probe", words).with_raw_output(),
            Route::Raw => Command::request("files_raw", words).with_raw_output(),
            Route::BeforeReply(_) => Command::request("files_tagged", words),
        }
    }

    pub(super) fn submit(&self, command: Command) -> Result<Pending> {
        self.shell.submit(command, false).map(Pending)
    }

    pub(super) async fn run(&self, command: Command) -> Result<Outcome> {
        self.submit(command)?.0.outcome().await
    }

    /// The time-out of a request that has to go through `size` bytes on the disk.
    pub(super) fn time_for(&self, size: u64) -> Duration {
        let usual = (self.shell.driver).with(|driver, _| Command::quiet_timeout(&driver.options));
        usual.saturating_add(Duration::from_secs(size / SLOWEST_DISK))
    }

    /// Gives a running request this much time from now on.
    pub(super) fn restart_timeout(&self, request: &Pending, timeout: Duration) {
        (self.shell.driver)
            .with(|driver, now| driver.session.restart_timeout(now, request.0.id, timeout));
    }

    /// The `N` fields of a request's reply, and the bytes that follow them.
    pub(super) fn fields<'o, const N: usize>(
        &self,
        outcome: &'o Outcome,
    ) -> Result<([&'o [u8]; N], &'o [u8])> {
        self.check_ended(outcome)?;
        self.parse(outcome.bytes())
    }

    pub(super) fn check_ended(&self, outcome: &Outcome) -> Result<()> {
        if outcome.timed_out() {
            Err(self.error(Kind::Other, "the shell took too long over it"))
        } else if outcome.interrupted() {
            Err(self.error(Kind::Other, "it was interrupted"))
        } else if outcome.ended_shell() {
            Err(self.error(Kind::Other, "the shell has ended"))
        } else {
            Ok(())
        }
    }

    pub(super) fn parse<'o, const N: usize>(
        &self,
        printed: &'o [u8],
    ) -> Result<([&'o [u8]; N], &'o [u8])> {
        let (messages, reply) = split_field(printed).unwrap_or((printed, b""));
        match split_field(reply) {
            Some((b"ok", fields)) => split_fields(fields).ok_or_else(|| self.damaged()),
            Some((b"refused", fields)) => {
                let ([kind, cause], _) = split_fields(fields).ok_or_else(|| self.damaged())?;
                Err(self.error(kind_named(kind), &String::from_utf8_lossy(cause)))
            }
            _ if messages.trim_ascii().is_empty() => {
                Err(self.error(Kind::Other, "the shell's machine gave no answer"))
            }
            _ => Err(self.error(kind_of_messages(messages), &excerpt(messages))),
        }
    }

    pub(super) fn number(&self, field: &[u8]) -> Result<u64> {
        let number = str::from_utf8(field).ok().and_then(|it| it.parse().ok());
        number.ok_or_else(|| self.damaged())
    }

    pub(super) fn error(&self, kind: Kind, cause: &str) -> Error {
        Error::Transfer {
            path: self.given.clone(),
            kind,
            cause: cause.to_owned(),
        }
    }

    pub(super) fn damaged(&self) -> Error {
        self.error(Kind::Damaged, "the link has damaged the answer")
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        // A request that runs is left to end. Stopping it could leave a file half written.
        self.0.driver.with(|driver, now| {
            if !driver.session.is_typed(self.0.id) {
                driver.interrupt(now, self.0.id);
            }
        });
    }
}

fn split_field(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(0, bytes).map(|end| (&bytes[..end], &bytes[end + 1..]))
}

fn split_fields<const N: usize>(mut rest: &[u8]) -> Option<([&[u8]; N], &[u8])> {
    let mut fields = [&[][..]; N];
    for field in &mut fields {
        (*field, rest) = split_field(rest)?;
    }
    Some((fields, rest))
}

fn kind_named(name: &[u8]) -> Kind {
    match name {
        b"not-found" => Kind::NotFound,
        b"is-a-folder" => Kind::IsAFolder,
        b"not-a-folder" => Kind::NotAFolder,
        b"permission-denied" => Kind::PermissionDenied,
        b"changed" => Kind::Changed,
        b"damaged" => Kind::Damaged,
        _ => Kind::Other,
    }
}

fn kind_of_messages(messages: &[u8]) -> Kind {
    let messages = String::from_utf8_lossy(messages);
    let known = MESSAGES.iter().find(|(text, _)| messages.contains(text));
    known.map_or(Kind::Other, |(_, kind)| *kind)
}
