"""The exceptions. Each derives from `Error`, and from the standard exception that fits it."""

from __future__ import annotations

import reprlib
import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._values import Prompt, Result

_excerpts = reprlib.Repr()
_excerpts.maxstring = _excerpts.maxother = 200


class Error(Exception):
    """The base of all of exitmark's exceptions.

    If it is about a command, `result` has what that did so far. The other attributes repeat parts of the result under
    the names that `subprocess` uses.
    """

    result: Result | None
    results: Sequence[Result] = ()
    """After `run_batch`, the results of all its commands."""
    cmd: Any
    returncode: Any
    """An integer, or `None` if the status is unknown."""
    stdout: Any
    stderr: Any
    output: Any

    def __init__(self, message: str, result: Result | None = None) -> None:
        Exception.__init__(self, message)
        self.result = result
        self.cmd = result.args if result else None
        self.returncode = result.returncode if result else None
        self.stdout = self.output = result.stdout if result else b""
        self.stderr = result.stderr if result else b""

    @property
    def text(self) -> str:
        """The plain text of the output so far."""
        return self.result.text if self.result else ""

    def __str__(self) -> str:
        return self.args[0] if self.cmd is None else f"{self.args[0]}: {_excerpts.repr(self.cmd)}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, self.__dict__


class CalledProcessError(Error, subprocess.CalledProcessError):
    """A command that was run with `check=True` did not succeed."""


class TimeoutExpired(Error, TimeoutError, subprocess.TimeoutExpired):
    """The time ran out. `run` has then interrupted its command, while the waits of `Running` leave it alone."""

    timeout: Any
    """The `timeout` that was given to `run` or `wait`, or else `None`."""

    def __init__(self, message: str, result: Result | None = None, timeout: float | None = None) -> None:
        super().__init__(message, result)
        self.timeout = timeout


class ShellClosed(Error, ConnectionError):
    """The shell, or the link to it, has ended. `result.started` tells whether the command may have run."""


class QuestionAsked(Error):
    """A program asks for a password or the like before it gives a shell. Answer `prompt`, and wait again."""

    def __init__(self, message: str, prompt: Prompt) -> None:
        super().__init__(message)
        self.prompt = prompt

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.prompt)


class NoMatch(Error, EOFError):
    """A command ended without printing the pattern that was awaited."""


class OutputTooLarge(Error):
    """A command printed more than the 1 GiB that a result holds. Stream its output, or set a `capture_limit`."""


class InvalidArgument(Error, ValueError):
    """An argument cannot be used, and nothing has run."""


class JobError(Error):
    """A job cannot be started, found, followed or removed."""


class FileError(Error, OSError):
    """A file cannot be copied, a program cannot be started, or another call to the system has failed."""

    def __init__(self, message: str, errno: int | None = None, filename: str | None = None) -> None:
        super().__init__(message)
        self.errno, self.strerror, self.filename = errno, message, filename

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.errno, self.filename)


class FileNotFound(FileError, FileNotFoundError):
    """There is no such file, folder or program."""


class PermissionDenied(FileError, PermissionError):
    """The user may not read, write or run the file."""


class IsADirectory(FileError, IsADirectoryError):
    """The path names a folder where a file is needed."""


class NotADirectory(FileError, NotADirectoryError):
    """The path names a file where a folder is needed."""
