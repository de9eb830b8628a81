"""The plain values that calls return. The native module fills their fields by position."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from . import _native
from ._errors import CalledProcessError


@dataclass
class Result:
    """What a command did. It is the counterpart of `subprocess.CompletedProcess`."""

    args: str | bytes | None
    """The command's text, or `None` if another call has started it."""
    returncode: int | None
    """The exit code as `$?` gives it, which is 128+n after signal n. `None` means that it is unknown."""
    stdout: bytes
    """The exact output. On a terminal it holds stderr too, unless the command had `separate_stderr`."""
    stderr: bytes
    """The exact standard error, where that is kept apart."""
    signal: int | None = field(repr=False)
    """The signal that ended it, where the shell tells that apart from an exit code."""
    duration: float = field(repr=False)
    """How many seconds it took."""
    cwd: str | None = field(repr=False)
    """The shell's folder afterwards, if the shell lived to tell."""
    dropped: int = field(repr=False)
    """How many bytes are missing from the middle, after a `capture_limit` or more than 4 MiB of streaming."""
    _texts_with_gap: tuple[str | None, str | None] = field(repr=False)
    success: bool = field(repr=False)
    """Whether it exited with 0 in time, and no interrupt cut it short."""
    started: bool = field(repr=False)
    """`False` only if it has not run and never will, so that it is safe to try again."""
    still_running: bool = field(repr=False)
    """Whether it has not ended."""
    timed_out: bool = field(repr=False)
    """Whether its time ran out."""
    interrupted: bool = field(repr=False)
    """Whether it was sent Ctrl-C or a signal."""
    rest_may_have_run: bool = field(repr=False)
    """Whether an interrupt killed one of its programs, and yet the shell may have gone on with the rest."""
    output_may_be_missing: bool = field(repr=False)
    """Whether an interrupt may have discarded some output, as it does on a remote terminal."""
    input_unread: bool = field(repr=False)
    """Whether keys were sent to it that it did not read. They were dropped."""
    ended_shell: bool = field(repr=False)
    """Whether the shell ended while it ran, as by `exit`. The exit code is then the shell's."""
    restarted: bool = field(repr=False)
    """Whether the shell had died, and was restarted for this command."""

    @cached_property
    def text(self) -> str:
        """`stdout` as a terminal would show it: without escape sequences, and with progress bars collapsed."""
        return self._texts_with_gap[0] or _native.plain_text(self.stdout)

    @cached_property
    def stderr_text(self) -> str:
        """`stderr` as a terminal would show it."""
        return self._texts_with_gap[1] or _native.plain_text(self.stderr)

    def check_returncode(self) -> None:
        """Raises `CalledProcessError` unless the command has succeeded."""
        if self.success:
            return
        if not self.started:
            cause = "did not run"
        elif self.returncode is None:
            cause = "is still running" if self.still_running else "ended with an unknown status"
        else:
            cause = f"failed with exit code {self.returncode}" if self.returncode else "was interrupted"
        raise CalledProcessError(f"the command {cause}", self)


@dataclass
class Output:
    """A piece of a running command's exact output. It can end in the middle of a line or a character."""

    data: bytes
    stream: Literal["stdout", "stderr"]


@dataclass
class Skipped:
    """A gap in a running command's output, which a `capture_limit` or a detached job's full store has left."""

    count: int
    """How many bytes are missing."""


@dataclass
class Prompt:
    """What a program asks while it waits for input."""

    text: str
    """The unfinished last line of output, which may be empty."""
    context: str
    """The last few lines of output, the question included."""
    is_secret: bool
    """Whether it wants a password."""
    is_certain: bool
    """`False` if this is a guess from silence, and the program may only be busy."""


@dataclass
class Match:
    """The text that a pattern matched. As with `re.Match`, `match[1]` and `match["name"]` give a group."""

    text: str
    groups: tuple[str | None, ...]
    named: dict[str, str | None]

    def __getitem__(self, group: int | str) -> str | None:
        return self.named[group] if isinstance(group, str) else (self.text, *self.groups)[group]


@dataclass
class Screen:
    """What a command shows on its terminal at one moment. Rows and columns count from 0."""

    text: str
    """The lines as one text, without the empty ones at the end."""
    lines: tuple[str, ...] = field(repr=False)
    cursor: tuple[int, int]
    """The cursor's row and column."""
    highlighted: tuple[tuple[int, str], ...]
    """The row and the text of whatever stands out by its background, as a menu's choice does."""
    is_full_screen: bool
    """Whether a program has taken the whole screen, as editors and pagers do."""


@dataclass
class DetachedJob:
    """One entry in the list of a machine's detached jobs. It holds no arguments, which could be secrets."""

    token: str
    state: Literal["running", "finished", "lost"]
    returncode: int | None
    """Its exit code, if it has finished."""
    started: float | None
    """When it was started, in seconds since 1970 by the clock of its machine."""
    programs: tuple[str, ...]
    """The names of the first few programs in its text."""
    cwd: str | None
    """The folder in which it was started."""
