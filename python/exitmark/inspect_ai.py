"""Makes any POSIX shell a sandbox for Inspect AI, under the name `exitmark`.

    Task(..., sandbox=SandboxEnvironmentSpec("exitmark", ExitmarkConfig(program="ssh host")))

exitmark adds no isolation: a sample can do all that the shell's user can do on the shell's machine.
"""

from __future__ import annotations

import errno
import io
import math
import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from pydantic import BaseModel

from . import AsyncShell, Error, FileError, FileNotFound, JobError, Output, ShellClosed, TimeoutExpired
from ._sandboxes import require_posix

if TYPE_CHECKING:
    from typing_extensions import Buffer

__all__ = ["ExitmarkConfig", "ExitmarkSandboxEnvironment"]

_CANNOT_RUN = 126
_USER_REFUSED = "exitmark: cannot run as "


class ExitmarkConfig(BaseModel, frozen=True, extra="forbid"):
    """How each sample gets its shell. The fields are arguments of `exitmark.Shell`."""

    program: str | tuple[str, ...] | None = None
    terminal: bool = True
    checked: bool = False


@sandboxenv(name="exitmark")
class ExitmarkSandboxEnvironment(SandboxEnvironment):
    """A sample's own shell, in a new temporary folder. Each `exec` is a job, so several can run at once."""

    def __init__(self, shell: AsyncShell, folder: str) -> None:
        super().__init__()
        self._shell, self._folder = shell, folder

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        """Reads the configuration back from a log."""
        return ExitmarkConfig(**config)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        """Opens the sample's shell, and makes its folder."""
        if config is None:
            config = ExitmarkConfig()
        if not isinstance(config, ExitmarkConfig):
            raise TypeError(f"the exitmark sandbox takes an ExitmarkConfig, not {config!r}")
        shell = await AsyncShell(config.program, terminal=config.terminal, checked=config.checked)
        try:
            require_posix(shell.dialect)
            made = await shell.run('__folder=$(mktemp -d) && cd "$__folder" && printf %s "$PWD"', check=True)
        except BaseException:
            await shell.close()
            raise
        return {"default": cls(shell, made.stdout.decode())}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        """Removes the sample's folder, and ends its shell with all that still runs there."""
        for environment in environments.values():
            sandbox = environment.as_type(ExitmarkSandboxEnvironment)
            async with sandbox._shell as shell:
                with suppress(Error):
                    await shell.run(f"cd / && rm -rf {shlex.quote(sandbox._folder)}")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        """Runs a program. Past Inspect's limit on output, it is stopped and `OutputLimitExceededError` is raised."""
        streams = {"stdout": bytearray(), "stderr": bytearray()}
        limit = math.inf if timeout is None else timeout
        with _inspect_errors():
            # `exec` finds the program on PATH, and never takes it for one of the shell's own commands.
            text = f"exec {shlex.join(cmd)}"
            job = await self._shell.background(
                text, input=input, cwd=cwd, env=env, user=user, timeout=limit, separate_stderr=True
            )
            async with job:
                async for update in job:
                    if isinstance(update, Output):
                        streams[update.stream] += update.data
                        _check_output_size(streams[update.stream])
                result = await job.wait()
        stdout, stderr = (stream.decode(errors="replace") for stream in streams.values())
        if result.returncode is None:
            raise SandboxUnavailableError("the command's exit status is unknown")
        if result.returncode == _CANNOT_RUN and user is not None and stderr.startswith(_USER_REFUSED):
            raise SandboxUserUnsupportedError(stderr.strip())
        if result.returncode == _CANNOT_RUN and _is_refusal(cmd[0], stderr):
            raise PermissionError(errno.EACCES, "Permission denied", cmd[0])
        return ExecResult(result.success, result.returncode, stdout, stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        """Writes a file, and makes its folder if that is missing."""
        with _inspect_errors():
            try:
                await self._shell.write_bytes(self._resolve(file), contents, user=user)
            except FileNotFound:
                made = await self.exec(["mkdir", "-p", posixpath.dirname(self._resolve(file))], user=user)
                if not made.success:
                    raise PermissionError(errno.EACCES, made.stderr.strip(), file) from None
                await self._shell.write_bytes(self._resolve(file), contents, user=user)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        """Reads a file, unless it is over Inspect's limit."""
        contents = _LimitedFile()
        with _inspect_errors():
            await self._shell.download(self._resolve(file), contents, user=user)
        return contents.getvalue().decode() if text else contents.getvalue()

    def _resolve(self, file: str) -> str:
        return posixpath.join(self._folder, file)


class _LimitedFile(io.BytesIO):
    def write(self, data: Buffer, /) -> int:
        count = super().write(data)
        if self.tell() > SandboxEnvironmentLimits.MAX_READ_FILE_SIZE:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return count


def _check_output_size(output: bytearray) -> None:
    limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
    if len(output) > limit:
        start = output[:limit].decode(errors="replace")
        raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, start)


def _is_refusal(program: str, stderr: str) -> bool:
    """Whether the shell says that it may not run this program. The program's own complaints name other files."""
    name = re.escape(posixpath.normpath(program))
    return bool(re.search(rf"(?i)[ /]{name}: (cannot execute: )?permission denied|denied: (\./)?{name}$", stderr))


@contextmanager
def _inspect_errors() -> Iterator[None]:
    """Turns exitmark's exceptions into those that Inspect expects."""
    try:
        yield
    except TimeoutExpired as error:
        is_command = error.result is not None and error.result.timed_out
        raise SandboxTimeoutError(str(error), error.text, reason="command" if is_command else "unknown") from error
    except FileError as error:
        if error.errno is None:
            raise
        # Inspect shows a model the system's own words for these errors.
        raise OSError(error.errno, os.strerror(error.errno), error.filename) from error
    except (ShellClosed, JobError) as error:
        raise SandboxUnavailableError(str(error)) from error
