r"""Run commands in a live shell, and get each one's true exit status and exactly its output.

>>> import exitmark
>>> with exitmark.Shell("sh") as shell:
...     _ = shell.run("cd /usr; v=5", check=True)
...     result = shell.run('echo "$PWD $v"; (exit 3)', timeout=10)
>>> result.returncode, result.text
(3, '/usr 5\n')

`AsyncShell` has the same calls for asyncio, and `exitmark.agent` has tools for a model.
"""

from . import _native
from ._asyncio import AsyncRunning, AsyncShell
from ._blocking import Running, Shell
from ._connections import AsyncConnection, Connection
from ._errors import (
    CalledProcessError,
    Error,
    FileError,
    FileNotFound,
    InvalidArgument,
    IsADirectory,
    JobError,
    NoMatch,
    NotADirectory,
    OutputTooLarge,
    PermissionDenied,
    QuestionAsked,
    ShellClosed,
    TimeoutExpired,
)
from ._options import CommandOptions, ShellOptions
from ._values import DetachedJob, Match, Output, Prompt, Result, Screen, Skipped

__version__ = _native.VERSION

__all__ = [
    "AsyncConnection",
    "AsyncRunning",
    "AsyncShell",
    "CalledProcessError",
    "CommandOptions",
    "Connection",
    "DetachedJob",
    "Error",
    "FileError",
    "FileNotFound",
    "InvalidArgument",
    "IsADirectory",
    "JobError",
    "Match",
    "NoMatch",
    "NotADirectory",
    "Output",
    "OutputTooLarge",
    "PermissionDenied",
    "Prompt",
    "QuestionAsked",
    "Result",
    "Running",
    "Screen",
    "Shell",
    "ShellClosed",
    "ShellOptions",
    "Skipped",
    "TimeoutExpired",
]

# Tracebacks and help() then show the names that users write.
for _name in __all__:
    globals()[_name].__module__ = __name__
