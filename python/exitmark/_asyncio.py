"""`AsyncShell` and `AsyncRunning`. Each call awaits the same operation that its blocking namesake waits for."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import _native
from ._connections import AsyncConnection, Connection
from ._errors import Error
from ._native import Command
from ._options import CommandOptions, Data, Path, Program, Progress, Readable, ShellOptions, Writable
from ._shared import RunningBase, ShellBase, all_in_time, batch, finished, in_time
from ._values import DetachedJob, Match, Output, Prompt, Result, Skipped
from ._waiting import wait

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class AsyncShell(ShellBase):
    """A live shell for asyncio, with the arguments and the calls of `Shell`. It also takes an `AsyncConnection`.

    Open it with `async with AsyncShell(...) as shell`, or with `shell = await AsyncShell(...)`. Cancelling a task
    interrupts the command that it waits for.
    """

    _waits = False

    def __init__(
        self,
        program: Program | Connection | AsyncConnection | None = None,
        *,
        terminal: bool = True,
        cwd: Path | None = None,
        env: Mapping[str, str | None] | None = None,
        size: tuple[int, int] | None = None,
        wait: bool = True,
        **options: Unpack[ShellOptions],
    ) -> None:
        super().__init__(program, terminal, cwd, env, size, **options)
        self._waits = wait

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        try:
            if self._waits:
                await self.ready()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def ready(self) -> None:
        """Waits until the shell has answered. See `Shell.ready`."""
        await wait(self._native.ready())

    async def run(self, command: str | bytes, *, check: bool = False, **options: Unpack[CommandOptions]) -> Result:
        """Runs shell code, and waits for its result. See `Shell.run`."""
        return in_time(await wait(self._native.run(Command(command, **options))), check, options.get("timeout"))

    async def run_batch(
        self,
        commands: Iterable[str | bytes],
        *,
        check: bool = False,
        keep_going: bool = False,
        **options: Unpack[CommandOptions],
    ) -> list[Result]:
        """Runs several commands in about one round trip. See `Shell.run_batch`."""
        return all_in_time(await wait(self._native.run_batch(batch(commands, options), keep_going)), check)

    async def start(self, command: str | bytes, **options: Unpack[CommandOptions]) -> AsyncRunning:
        """Starts a command without waiting for its end. See `Shell.start`."""
        return AsyncRunning(self._native.start(Command(command, **options)), self)

    async def background(self, command: str | bytes, **options: Unpack[CommandOptions]) -> AsyncRunning:
        """Starts a job, which leaves the shell free. See `Shell.background`."""
        return AsyncRunning(self._native.background(Command(command, **options)), self)

    async def detach(self, command: str | bytes, **options: Unpack[CommandOptions]) -> AsyncRunning:
        """Starts a job that outlives this shell. See `Shell.detach`."""
        return AsyncRunning(await wait(self._native.detach(Command(command, **options))), self)

    async def attach(self, token: str) -> AsyncRunning:
        """Follows a detached job. See `Shell.attach`."""
        return AsyncRunning(await wait(self._native.attach(token)), self)

    async def remove_job(self, token: str) -> None:
        """Deletes a detached job that has ended. See `Shell.remove_job`."""
        await wait(self._native.remove_job(token))

    async def jobs(self) -> list[DetachedJob]:
        """Lists the detached jobs. See `Shell.jobs`."""
        return await wait(self._native.jobs())

    async def upload(
        self, source: Path | Readable, path: Path, *, user: str | None = None, progress: Progress | None = None
    ) -> int:
        """Copies to the shell's machine. See `Shell.upload`. A file object is read on the event loop's thread."""
        return await wait(self._native.upload(source, path, user, progress))

    async def download(
        self, path: Path, target: Path | Writable, *, user: str | None = None, progress: Progress | None = None
    ) -> int:
        """Copies from the shell's machine. See `Shell.download`. A file object is written on the loop's thread."""
        return await wait(self._native.download(path, target, user, progress))

    async def write_bytes(self, path: Path, data: Data, *, user: str | None = None) -> int:
        """Writes a file on the shell's machine. See `Shell.write_bytes`."""
        return await wait(self._native.write_bytes(path, data, user))

    async def read_bytes(self, path: Path, *, user: str | None = None) -> bytes:
        """Reads a whole file of the shell's machine. See `Shell.read_bytes`."""
        return await wait(self._native.read_bytes(path, user))

    async def enter(self, command: str | bytes, **options: Unpack[CommandOptions]) -> Self:
        """Runs a command that gives a shell, and returns that nested shell. See `Shell.enter`."""
        return self._nested(await wait(self._native.enter(Command(command, **options))))

    async def leave(self) -> Result:
        """Ends a nested shell. See `Shell.leave`."""
        return await wait(self._native.leave())

    async def close(self) -> None:
        """Ends the shell and its processes. See `Shell.close`."""
        if closing := self._closing():
            with suppress(Error):
                await wait(closing)
            if self._close_stream:
                self._close_stream()


class AsyncRunning(RunningBase):
    """A command or a job that has been started, with the calls of `Running`. Use `async for` and `async with`.

    Cancelling a wait interrupts a command, but not a job. To limit only the wait, use its `timeout`.
    """

    def __init__(self, native: _native.Running, shell: AsyncShell) -> None:
        super().__init__(native)
        self._shell = shell

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(Error):
            self.interrupt()
            await self.wait()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Output | Prompt | Skipped:
        update = await wait(self._native.next_update())
        if update is None:
            raise StopAsyncIteration
        return update

    async def wait(self, timeout: float | None = None, *, check: bool = False) -> Result:
        """Waits for the end, and returns the result. See `Running.wait`."""
        return finished(await wait(self._native.wait(timeout)), check, timeout)

    async def poll(self, timeout: float = 0) -> Result | Prompt | None:
        """Returns the result, the command's question, or `None`. See `Running.poll`."""
        return await wait(self._native.poll(timeout))

    async def wait_for(self, pattern: str, timeout: float = 30) -> Match:
        """Waits until the plain text matches a regular expression. See `Running.wait_for`."""
        return await wait(self._native.wait_for(pattern, timeout))

    async def wait_for_screen(self, pattern: str, timeout: float = 30) -> Match:
        """Waits until the screen matches a regular expression. See `Running.wait_for_screen`."""
        return await wait(self._native.wait_for_screen(pattern, timeout))

    async def wait_for_still_screen(self, quiet: float = 0.3, timeout: float = 30) -> None:
        """Waits until the screen has stopped changing. See `Running.wait_for_still_screen`."""
        await wait(self._native.wait_for_still_screen(quiet, timeout))

    async def copy_to(self, stdout: Writable, stderr: Writable | None = None, *, check: bool = False) -> Result:
        """Writes all unread output to a binary file, on the event loop's thread. See `Running.copy_to`."""
        return finished(await wait(self._native.copy_to(stdout, stderr)), check)

    async def enter(self) -> AsyncShell:
        """Waits for the shell that this command gives. See `Running.enter`."""
        return self._shell._nested(await wait(self._native.enter()))
