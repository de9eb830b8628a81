"""The keyword arguments that several calls share. Times are in seconds, and `math.inf` means no limit."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, Protocol, TypedDict

Path = str | os.PathLike[str]
Data = str | bytes | bytearray | memoryview
Program = Path | Sequence[Path]
Progress = Callable[[int, int | None], object]


class Readable(Protocol):
    """A file that is open for reading bytes."""

    def read(self, size: int, /) -> bytes: ...


class Writable(Protocol):
    """A file that is open for writing bytes."""

    def write(self, data: bytes, /) -> int | None: ...


class CommandOptions(TypedDict, total=False):
    """How to run one command."""

    timeout: float | None
    """How long it may run. `None` means the shell's `timeout`, or no limit for a job."""
    input: Data | None
    """Its whole standard input."""
    stdin: IO[Any] | int | None
    """A file, a pipe or a descriptor, which it reads as its standard input while it runs."""
    cwd: Path | None
    """The folder to run it in. The shell's own folder and variables stay as they were."""
    env: Mapping[str, Data] | None
    """Variables to add to its environment. The shell's own folder and variables stay as they were."""
    user: str | None
    """The user to run it as, through `runuser`, `sudo -n`, `doas -n` or `su`. If that is refused, it fails with 126."""
    separate_stderr: bool
    """Keeps its stderr apart from its stdout, even on a terminal."""
    subshell: bool
    """Runs it in a subshell, so that `exit`, `cd` and assignments do not affect the shell."""
    scoped_options: bool
    """Puts `set -e`, `-u`, `-x` and `pipefail` back as they were when it ends."""
    queue_timeout: float | None
    """How long it may wait behind other commands."""
    interrupt_on_timeout: bool
    """Has `start` interrupt it when it times out, as `run` always does."""
    terminal: bool
    """Gives a job a terminal of its own, so that it prints each line at once and can be typed into."""


class ShellOptions(TypedDict, total=False):
    """The settings of a shell."""

    timeout: float | None
    """The time-out of a command that sets none. The default is 300."""
    handshake_timeout: float | None
    """How long the shell may take to start and answer. The default is 30."""
    interrupt_grace: float | None
    """How long an interrupted command gets before each harder signal. The default is 2."""
    silence: float | None
    """How long a remote command must be silent to be reported as perhaps waiting for input. The default is 10."""
    queue_timeout: float | None
    """How long a command that sets no limit may wait behind others."""
    capture_limit: int | None
    """Keeps only this many bytes of each stream in a result: half from the start, and half from the end."""
    prompt_ending: str | None
    """How the shell's prompt ends, if it would otherwise be taken for a question."""
    non_interactive: bool
    """Gives commands an empty standard input, and keeps git, apt, pip and editors from asking."""
    restart: bool
    """Starts a local shell that has died again for the next command."""
    checked: bool
    """Says that the link can lose or change bytes, as a serial line does."""
