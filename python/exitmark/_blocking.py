"""The blocking `Shell` and `Running`. Each call waits for one operation of the native module, without the GIL."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from . import _native
from ._connections import AsyncConnection, Connection
from ._errors import Error, InvalidArgument
from ._native import Command
from ._options import CommandOptions, Data, Path, Program, Progress, Readable, ShellOptions, Writable
from ._shared import RunningBase, ShellBase, all_in_time, batch, finished, in_time
from ._values import DetachedJob, Match, Output, Prompt, Result, Skipped

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Shell(ShellBase):
    """A live shell, in which the folder, variables and functions carry over from one command to the next.

    Threads can share it, and their commands run one after another. It ends with its `with` block, with `close`, with
    its last reference or with the interpreter, and so do the processes that it has started.

    Args:
        program: What gives the shell: a command line such as `"bash"` or `"ssh host"`, a list of words, or a
            `Connection`. The default is bash without its start-up files, or else sh.
        terminal: With `False` the program gets plain pipes. Stderr then stays apart, and nothing can be typed.
        cwd: The folder in which the program starts.
        env: Variables to add to the program's environment. A value of `None` removes one.
        size: The terminal's columns and rows. The default is 80 by 24.
        wait: With `False`, this does not wait for the shell. Call `ready` to answer the questions of a login.
        options: See `ShellOptions`.
    """

    def __init__(
        self,
        program: Program | Connection | None = None,
        *,
        terminal: bool = True,
        cwd: Path | None = None,
        env: Mapping[str, str | None] | None = None,
        size: tuple[int, int] | None = None,
        wait: bool = True,
        **options: Unpack[ShellOptions],
    ) -> None:
        if isinstance(program, AsyncConnection):
            raise InvalidArgument("an AsyncConnection needs an AsyncShell")
        super().__init__(program, terminal, cwd, env, size, **options)
        try:
            if wait:
                self.ready()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ready(self) -> None:
        """Waits until the shell has answered. After `QuestionAsked`, send the answer and call this again."""
        self._native.ready().wait()

    def run(self, command: str | bytes, *, check: bool = False, **options: Unpack[CommandOptions]) -> Result:
        """Runs shell code as if it were typed, and waits for its result. Ctrl-C interrupts it.

        Args:
            command: Shell code of any number of lines. Build it from untrusted words with `shlex.join`.
            check: Raises `CalledProcessError` unless it succeeds.
            options: `timeout`, `input`, `cwd`, `env` and the other `CommandOptions`.

        Raises:
            TimeoutExpired: Its time ran out, and it was interrupted.
            ShellClosed: The shell or the link ended, and nothing told the command's status.
        """
        return in_time(self._native.run(Command(command, **options)).wait(), check, options.get("timeout"))

    def run_batch(
        self,
        commands: Iterable[str | bytes],
        *,
        check: bool = False,
        keep_going: bool = False,
        **options: Unpack[CommandOptions],
    ) -> list[Result]:
        """Runs several commands in about one round trip, and returns the result of each.

        It stops at the first that fails, unless you pass `keep_going`. The results of the rest then have `started` set
        to `False`. The options apply to each command. It raises what `run` does, with `results` on the exception.
        """
        return all_in_time(self._native.run_batch(batch(commands, options), keep_going).wait(), check)

    def start(self, command: str | bytes, **options: Unpack[CommandOptions]) -> Running:
        """Starts a command without waiting, to read its output or type into it. It holds the shell until it ends."""
        return Running(self._native.start(Command(command, **options)), self)

    def background(self, command: str | bytes, **options: Unpack[CommandOptions]) -> Running:
        """Starts a job, which leaves the shell free and ends with it at the latest."""
        return Running(self._native.background(Command(command, **options)), self)

    def detach(self, command: str | bytes, **options: Unpack[CommandOptions]) -> Running:
        """Starts a job that outlives this shell and this process. Keep its `token`, and `remove_job` it in the end."""
        return Running(self._native.detach(Command(command, **options)).wait(), self)

    def attach(self, token: str) -> Running:
        """Follows a detached job of this shell's user and machine, from the start of its stored output."""
        return Running(self._native.attach(token).wait(), self)

    def remove_job(self, token: str) -> None:
        """Deletes the stored output and status of a detached job that has ended."""
        self._native.remove_job(token).wait()

    def jobs(self) -> list[DetachedJob]:
        """Lists the detached jobs of this shell's user and machine, oldest first, whether they have ended or not."""
        return self._native.jobs().wait()

    def upload(
        self, source: Path | Readable, path: Path, *, user: str | None = None, progress: Progress | None = None
    ) -> int:
        """Copies to the shell's machine as `scp -r` does, and returns the number of bytes moved.

        Args:
            source: A local file or folder, or a binary file object.
            path: Where it goes. A relative path counts from the shell's folder, and `~` is the home folder. If it is
                a folder that exists, the copy goes into it. An old file stays whole until the new one is verified.
            user: The user to write as.
            progress: Is called with the bytes moved so far and the total, if that is known.

        Raises:
            FileError: The copy has failed, as with `FileNotFound` or `PermissionDenied`.
        """
        return self._native.upload(source, path, user, progress).wait()

    def download(
        self, path: Path, target: Path | Writable, *, user: str | None = None, progress: Progress | None = None
    ) -> int:
        """Copies a file or a folder from the shell's machine, by the rules of `upload`."""
        return self._native.download(path, target, user, progress).wait()

    def write_bytes(self, path: Path, data: Data, *, user: str | None = None) -> int:
        """Writes a file on the shell's machine, and returns its size."""
        return self._native.write_bytes(path, data, user).wait()

    def read_bytes(self, path: Path, *, user: str | None = None) -> bytes:
        """Reads a whole file of the shell's machine into memory."""
        return self._native.read_bytes(path, user).wait()

    def enter(self, command: str | bytes, **options: Unpack[CommandOptions]) -> Self:
        """Runs a command that gives a shell, such as `ssh host` or `sudo -i`, and returns that nested shell.

        To answer a password prompt on the way, use `start` and `Running.enter`.
        """
        return self._nested(self._native.enter(Command(command, **options)).wait())

    def leave(self) -> Result:
        """Ends a nested shell, and returns the result of the command that gave it."""
        return self._native.leave().wait()

    def close(self) -> None:
        """Ends the shell and its processes. A nested shell is left, and its outer shell goes on."""
        if closing := self._closing():
            with suppress(Error):
                closing.wait()
            if self._close_stream:
                self._close_stream()


class Running(RunningBase):
    """A command or a job that has been started.

    Iterating over it gives its `Output` as it comes, and a `Prompt` when it waits for input. That takes little memory
    for any amount, because the command waits whenever 1 MiB is unread.

    If a wait runs out of time it raises `TimeoutExpired`, and the command goes on. Ctrl-C during a wait interrupts a
    command, but not a job. The end of a `with` block interrupts either, and waits for its end.
    """

    def __init__(self, native: _native.Running, shell: Shell) -> None:
        super().__init__(native)
        self._shell = shell

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Error):
            self.interrupt()
            self.wait()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Output | Prompt | Skipped:
        update = self._native.next_update().wait()
        if update is None:
            raise StopIteration
        return update

    def wait(self, timeout: float | None = None, *, check: bool = False) -> Result:
        """Waits for the end, and returns the result. The default limit is the command's or the shell's time-out."""
        return finished(self._native.wait(timeout).wait(), check, timeout)

    def poll(self, timeout: float = 0) -> Result | Prompt | None:
        """Returns the result if it has ended, its question if it waits for input, or `None` after `timeout`."""
        return self._native.poll(timeout).wait()

    def wait_for(self, pattern: str, timeout: float = 30) -> Match:
        """Waits until the plain text after the last match matches a regular expression.

        The syntax is that of `re`, without look-around and backreferences.

        Raises:
            NoMatch: The command ended first.
        """
        return self._native.wait_for(pattern, timeout).wait()

    def wait_for_screen(self, pattern: str, timeout: float = 30) -> Match:
        """Waits until the text of the `screen` matches a regular expression, as `wait_for` does."""
        return self._native.wait_for_screen(pattern, timeout).wait()

    def wait_for_still_screen(self, quiet: float = 0.3, timeout: float = 30) -> None:
        """Waits until the `screen` has not changed for `quiet` seconds, or the command has ended."""
        self._native.wait_for_still_screen(quiet, timeout).wait()

    def copy_to(self, stdout: Writable, stderr: Writable | None = None, *, check: bool = False) -> Result:
        """Writes all unread output to a binary file as it comes, and returns the result as `wait` does."""
        return finished(self._native.copy_to(stdout, stderr).wait(), check)

    def enter(self) -> Shell:
        """Waits for the shell that this command gives. After `QuestionAsked`, send the answer and call this again."""
        return self._shell._nested(self._native.enter().wait())
