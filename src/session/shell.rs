//! What a session knows about one shell that has answered its handshake: how to write for it,
//! whether it is on this machine, how its commands can be stopped, and how it has ended.

use super::escalation::{self, StopMethods};
use super::{Foreground, Link, Options, Stream};
use crate::Status;
use crate::marker::{Format, Marker};
use crate::wrap::probe::Hello;
use crate::wrap::{Dialect, Wiring, Wrapper};

/// What is known of one shell.
pub(super) struct Shell {
    pub(super) wrapper: Wrapper,
    pub(super) pid: u32,
    /// Why the shell can run no more commands, if that is so.
    pub(super) unfit: Option<String>,
    /// This is the shell at the end of the link, so the link's own status and signals refer to it.
    is_outermost: bool,
    /// What the adapter found when it first inspected the shell. It is `None` for a shell on another
    /// machine.
    local: Option<Foreground>,
    /// Markers have been seen on stderr, so a command's end must be awaited there too.
    marks_stderr: bool,
    /// The line that starts the link reader has been typed.
    #[cfg_attr(not(feature = "blocking"), expect(dead_code))]
    pub(super) has_started_link_reader: bool,
    /// There is no terminal between us and the shell that would act on the bytes meant for a link
    /// reader.
    #[cfg(feature = "blocking")]
    has_plain_link: bool,
    /// The shell drops what is typed, until it is told to keep it again.
    pub(super) is_dropping_keys: bool,
    /// How many programs on the way to it read a `~` at the start of a line as an escape, as ssh does.
    pub(super) escape_layers: usize,
    /// Its line editor took the probe as a bracketed paste, and has not been turned off since.
    pub(super) takes_pastes: bool,
    /// The status in the shell's exit marker, and whether the shell was sure of it.
    exit: Option<(Status, bool)>,
}

impl Shell {
    pub(super) fn new(
        hello: Hello,
        number: u64,
        is_outermost: bool,
        (options, link, format): (&Options, &Link, &Format),
    ) -> Self {
        let wiring = match (hello.terminal, link.separate_stderr && is_outermost) {
            (true, _) => Wiring::Terminal,
            (false, true) => Wiring::Split,
            (false, false) => Wiring::Joined,
        };
        let mut wrapper = Wrapper::new(hello.dialect, format.clone())
            .wiring(wiring)
            .watched(options.watched);
        wrapper.shell = number;
        wrapper.is_non_interactive = options.non_interactive;
        // Keys that pass through the session are erased by a barrier. But other input can reach these
        // terminals unseen: a person's keys, or the answer to a query in some command's output.
        wrapper.erases =
            link.is_shared || link.answers_queries || hello.dialect.quirks().always_edits;
        wrapper.relayed = !is_outermost || link.process != Some(hello.pid);
        wrapper.is_checked = options.checked;
        wrapper.pid = hello.pid;
        wrapper.token = format!("k{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
        // Loading the helper later takes round trips, which are cheap only for a local shell. A
        // checked link is so slow that it gets only what it needs. PowerShell would take seconds to
        // read the helper through its line editor, which only the set-up bypasses.
        let is_slow_later = wrapper.relayed || hello.dialect == Dialect::PowerShell;
        wrapper.has_helper = cfg!(feature = "blocking") && is_slow_later && !options.checked;
        let may_lose_end = options.checked || wrapper.relayed || !link.keeps_output;
        wrapper.announce = hello.terminal && (options.watched || may_lose_end);
        Self {
            wrapper,
            pid: hello.pid,
            unfit: None,
            is_outermost,
            local: None,
            marks_stderr: false,
            has_started_link_reader: false,
            #[cfg(feature = "blocking")]
            has_plain_link: is_outermost && !hello.terminal && (!link.terminal || link.is_ours()),
            is_dropping_keys: false,
            escape_layers: 0,
            takes_pastes: false,
            exit: None,
        }
    }

    /// Takes a ready marker, and says whether another is still expected on stderr.
    pub(super) fn on_ready(&mut self, stream: Stream, marker: &Marker<'_>) -> bool {
        self.wrapper.takes_data = marker.status().success();
        self.marks_stderr |= stream == Stream::Stderr && self.wrapper.marks_stderr();
        self.wrapper.marks_stderr() && !self.marks_stderr
    }

    #[cfg(feature = "blocking")]
    pub(super) fn takes_link_reader(&self) -> bool {
        self.has_plain_link && self.wrapper.has_helper && !self.has_started_link_reader
    }

    pub(super) fn marks_stderr(&self) -> bool {
        self.marks_stderr
    }

    pub(super) fn first_seen(&self) -> Option<&Foreground> {
        self.local.as_ref()
    }

    pub(super) fn on_first_inspection(&mut self, seen: Foreground) {
        self.local = Some(seen);
    }

    /// Whether an adapter can say which process group has the shell's terminal.
    pub(super) fn can_be_inspected(&self) -> bool {
        self.wrapper.on_terminal() && self.local.is_some()
    }

    /// Whether the kernel also says if that terminal is being read.
    pub(super) fn shows_readers(&self) -> bool {
        self.local.as_ref().is_some_and(|seen| seen.image.is_some())
    }

    /// Whether the shell's terminal drops pending output at a signal key.
    pub(super) fn discards_output(&self, link: &Link) -> bool {
        !link.keeps_output || self.wrapper.relayed && self.local.is_none()
    }

    /// Whether the shell's terminal may keep unread input at Ctrl-C. `ssh` and `sudo` copy that setting
    /// from our terminal to theirs. No adapter could drop that input, and the shell would run it.
    pub(super) fn may_keep_input(&self, link: &Link) -> bool {
        link.keeps_output && self.wrapper.relayed && self.wrapper.on_terminal()
    }

    pub(super) fn stop_methods(&self, link: &Link, has_link_reader: bool) -> StopMethods {
        match (self.wrapper.on_terminal(), self.local.is_some()) {
            (false, false) if has_link_reader => escalation::LOCAL_PIPES,
            (true, true) => escalation::LOCAL_TERMINAL,
            (true, false) => escalation::REMOTE_TERMINAL,
            (false, true) => escalation::LOCAL_PIPES,
            (false, false) if link.carries_signals && self.is_outermost => escalation::REMOTE_PIPES,
            (false, false) => &[],
        }
    }

    pub(super) fn on_exit_marker(&mut self, marker: &Marker<'_>) {
        self.exit = Some((marker.status(), marker.detail() == b"sure"));
    }

    /// It has ended a command, so an exit marker that it was not sure of was a false alarm.
    pub(super) fn on_end_marker(&mut self) {
        self.exit = None;
    }

    /// Whether it has said that it exits, on a terminal. What follows there comes from a relay.
    #[inline]
    pub(super) fn has_left_terminal(&self) -> bool {
        self.exit.is_some() && self.wrapper.on_terminal()
    }

    /// Whether the shell may have printed a begin marker that never arrived, now that it has ended.
    pub(super) fn may_have_lost_tail(&self, link: &Link) -> bool {
        let is_remote = self.wrapper.relayed && self.local.is_none();
        self.exit.is_none() && (is_remote || link.loses_tail)
    }

    /// Works out the shell's exit status. A relay's status is not the shell's: `ssh` gives 255 for a
    /// cut connection. So behind a relay only an exit marker counts, and only if the relay agrees with
    /// it.
    pub(super) fn exit_status(&self, link: &Link, seen: Status) -> Status {
        match self.exit {
            _ if !self.wrapper.relayed => seen,
            Some((told, true)) if seen == Status::Unknown => told,
            _ if link.tells_status && self.is_outermost => seen,
            Some((told, _)) if seen.code() == told.code() => told,
            _ => Status::Unknown,
        }
    }
}
