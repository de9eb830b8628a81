//! The shells that have answered: the outermost, and those that run within its commands.

use super::stopping::{self, Ladder};
use super::task::Task;
use super::{CommandId, Foreground, Link, Options, Refusal, Stream};
use crate::Status;
use crate::marker::{Format, Marker};
use crate::wrap::probe::Hello;
use crate::wrap::{Wiring, Wrapper};

/// What is known of one shell.
pub(super) struct Shell {
    pub(super) wrapper: Wrapper,
    pub(super) pid: u32,
    /// Why it can run no more commands.
    pub(super) unfit: Option<String>,
    /// The link's own status and signals are this shell's.
    is_outermost: bool,
    /// What an adapter first saw of it; `None` if it is on another machine.
    local: Option<Foreground>,
    /// Markers have been seen on stderr, so a command's end must be awaited there too.
    marks_stderr: bool,
    /// The line that starts the link reader has been typed.
    pub(super) has_started_link_reader: bool,
    /// No terminal stands between us and it, which would act on the bytes for a link reader.
    #[cfg(feature = "blocking")]
    has_plain_link: bool,
    /// It drops what is typed, until it is told to keep it again.
    pub(super) is_dropping_keys: bool,
    /// How many programs on the way to it read a `~` at the start of a line as an escape, as ssh does.
    pub(super) escape_layers: usize,
    /// Its line editor took the probe as a bracketed paste, and has not been turned off since.
    pub(super) takes_pastes: bool,
    /// What its exit marker said, and whether the shell was sure of it.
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
        // Keys that pass through the session are erased by a barrier. Others may be a person's, or
        // the terminal's answer to a query in some command's output.
        wrapper.erases =
            link.is_shared || link.answers_queries || hello.dialect.quirks().always_edits;
        wrapper.relayed = !is_outermost || link.process != Some(hello.pid);
        wrapper.is_checked = options.checked;
        wrapper.pid = hello.pid;
        wrapper.token = format!("k{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
        // Loading the helper later takes round trips, which are cheap only for a local shell. A
        // checked link is so slow that it gets only what it needs.
        wrapper.has_helper = cfg!(feature = "blocking") && wrapper.relayed && !options.checked;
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

    /// Takes a ready marker, and says whether one is still owed on stderr.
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

    pub(super) fn on_first_sight(&mut self, seen: Foreground) {
        self.local = Some(seen);
    }

    /// Whether an adapter can say who has its terminal.
    pub(super) fn is_in_sight(&self) -> bool {
        self.wrapper.on_terminal() && self.local.is_some()
    }

    /// Whether the kernel also says who reads that terminal.
    pub(super) fn shows_readers(&self) -> bool {
        self.local.as_ref().is_some_and(|seen| seen.image.is_some())
    }

    /// Whether its terminal drops pending output at a key that signals.
    pub(super) fn discards_output(&self, link: &Link) -> bool {
        !link.keeps_output || self.wrapper.relayed && self.local.is_none()
    }

    /// Whether its terminal may be a copy of ours, as `ssh` and `sudo` make, that keeps unread input
    /// at Ctrl-C. No adapter could drop that, and the shell would run it.
    pub(super) fn may_keep_input(&self, link: &Link) -> bool {
        link.keeps_output && self.wrapper.relayed && self.wrapper.on_terminal()
    }

    pub(super) fn ladder(&self, link: &Link, has_link_reader: bool) -> Ladder {
        match (self.wrapper.on_terminal(), self.local.is_some()) {
            (false, false) if has_link_reader => stopping::LOCAL_PIPES,
            (true, true) => stopping::LOCAL_TERMINAL,
            (true, false) => stopping::REMOTE_TERMINAL,
            (false, true) => stopping::LOCAL_PIPES,
            (false, false) if link.carries_signals && self.is_outermost => stopping::REMOTE_PIPES,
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

    /// Whether, having ended, it may have printed a begin marker that never arrived.
    pub(super) fn may_have_lost_tail(&self, link: &Link) -> bool {
        let is_remote = self.wrapper.relayed && self.local.is_none();
        self.exit.is_none() && (is_remote || link.loses_tail)
    }

    /// How it ended. A relay's status is not the shell's (`ssh` gives 255 for a cut connection), so
    /// behind one only an exit marker counts, and only if the relay agrees.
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

struct Level {
    shell: Shell,
    /// The command that it runs within, if it is nested.
    outer: Option<Task>,
    /// The commands to end it that are still to try, once it is to be left.
    leaving: Option<&'static [&'static str]>,
}

/// Outermost first.
#[derive(Default)]
pub(super) struct Levels(Vec<Level>);

impl Levels {
    pub(super) fn push(&mut self, shell: Option<Shell>, outer: Option<Task>) {
        let leaving = None;
        self.0.extend(shell.map(|shell| Level {
            shell,
            outer,
            leaving,
        }));
    }

    /// One that was to be left still is, by its new dialect's means.
    pub(super) fn replace_innermost(&mut self, shell: Option<Shell>) {
        if let (Some(level), Some(shell)) = (self.0.last_mut(), shell) {
            level.leaving = level.leaving.map(|_| shell.wrapper.exits());
            level.shell = shell;
        }
    }

    /// Takes the innermost shell away, and gives the command that it ran within.
    pub(super) fn pop(&mut self) -> Option<Task> {
        self.0.pop()?.outer
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn innermost(&self) -> Option<&Shell> {
        self.0.last().map(|level| &level.shell)
    }

    pub(super) fn innermost_mut(&mut self) -> Option<&mut Shell> {
        self.0.last_mut().map(|level| &mut level.shell)
    }

    /// The command that the innermost shell runs within.
    pub(super) fn outer(&self) -> Option<&Task> {
        self.0.last()?.outer.as_ref()
    }

    pub(super) fn inside(&self) -> Option<CommandId> {
        self.outer().map(|outer| outer.id)
    }

    /// How many shells are around the one that `outer` started.
    pub(super) fn depth_of(&self, outer: CommandId) -> Option<usize> {
        let is_its = |level: &Level| level.outer.as_ref().is_some_and(|task| task.id == outer);
        self.0.iter().position(is_its)
    }

    /// Marks the shell at `depth` as to be left, and all within it.
    pub(super) fn leave(&mut self, depth: usize) {
        for level in &mut self.0[depth..] {
            level.leaving.get_or_insert(level.shell.wrapper.exits());
        }
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.0.last().is_some_and(|level| level.leaving.is_some())
    }

    /// The next command to try for ending the innermost shell, if that is to be left.
    pub(super) fn next_exit(&mut self) -> Option<&'static str> {
        let exits = self.0.last_mut()?.leaving.as_mut()?;
        exits.split_off_first().copied()
    }

    /// Whether a command may be queued for the shell within `inside`.
    pub(super) fn check(&self, inside: Option<CommandId>) -> Result<(), Refusal> {
        let depth = match inside {
            Some(outer) => self.depth_of(outer).ok_or(Refusal::Closed)?,
            None => 0,
        };
        match self.0.get(depth..).unwrap_or_default() {
            [own, ..] if own.leaving.is_some() => Err(Refusal::Closed),
            [_, inner, ..] if inner.leaving.is_none() => Err(Refusal::Nested),
            _ => Ok(()),
        }
    }
}
