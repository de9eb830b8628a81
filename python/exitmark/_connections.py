"""Runs a shell over the caller's own stream, such as a channel of an ssh library.

The crate's threads never call Python. They use sockets, and this file copies between those and the caller's stream:
with daemon threads for a `Connection`, and with tasks for an `AsyncConnection`.
"""

from __future__ import annotations

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from typing import Protocol

from . import _native

_READ_SIZE = 64 * 1024
# Once nothing more can be written, the last output gets this many seconds to arrive.
_LAST_OUTPUT = 2

# An event loop holds its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


@dataclass(frozen=True)
class Connection:
    """Your own way to a shell, as functions that may block. Give it to `Shell` or `AsyncShell`.

    An `OSError` or an `EOFError` from any of them ends the connection. Other exceptions do too, and are printed.
    """

    read: Callable[[int], bytes]
    """Returns at most that many bytes as soon as there are any, and `b""` at the end, as `socket.recv` does."""
    write: Callable[[bytes], object]
    """Writes all of the bytes at once, as `socket.sendall` does."""
    _: KW_ONLY
    close: Callable[[], object] | None = None
    """Is called once, when the shell has ended. It should make a pending `read` return."""
    terminal: bool = False
    """Says that the shell is on a terminal, which keeps the first lines cleaner."""
    read_stderr: Callable[[int], bytes] | None = None
    """Reads the standard error of a shell that has no terminal."""
    resize: Callable[[int, int], object] | None = None
    """Sets the terminal's columns and rows."""
    exit_status: Callable[[], int | None] | None = None
    """Waits for the shell's own exit code, after its output has ended. `None` or a negative number means unknown."""


class _Reader(Protocol):
    def read(self, size: int, /) -> Awaitable[bytes]: ...


class _Writer(Protocol):
    def write(self, data: bytes, /) -> object: ...
    def drain(self) -> Awaitable[object]: ...
    def close(self) -> object: ...


@dataclass(frozen=True)
class AsyncConnection:
    """Your own way to a shell, as byte streams of asyncio or asyncssh. Give it to `AsyncShell`.

    The writer is closed when the shell has ended. The other fields are as in `Connection`.
    """

    reader: _Reader
    writer: _Writer
    _: KW_ONLY
    terminal: bool = False
    stderr: _Reader | None = None
    resize: Callable[[int, int], object] | None = None
    exit_status: Callable[[], Awaitable[int | None]] | None = None


def open_shell(
    connection: Connection | AsyncConnection, options: _native.Options
) -> tuple[_native.Shell, Callable[[], None]]:
    """Starts a shell on the connection. It also returns a function that closes the caller's stream."""
    is_blocking = isinstance(connection, Connection)
    if not is_blocking:
        asyncio.get_running_loop()  # It fails before anything has been opened.
    reads_stderr = connection.read_stderr if isinstance(connection, Connection) else connection.stderr
    with ExitStack() as native_ends:

        def pair() -> tuple[socket.socket, socket.socket]:
            ours, native = socket.socketpair()
            ours.setblocking(is_blocking)
            native.setblocking(True)
            return ours, native_ends.enter_context(native)

        stdin, stdout = pair(), pair()
        stderr = pair() if reads_stderr else (None, None)
        status = pair() if connection.exit_status else (None, None)
        shell = _native.Shell.over(stdin[1], stdout[1], stderr[1], status[1], connection.terminal, options)
    sockets = _Sockets(stdin[0], stdout[0], stderr[0], status[0])
    if isinstance(connection, Connection):
        return shell, _start_threads(connection, sockets)
    return shell, _start_tasks(connection, sockets)


@dataclass
class _Sockets:
    """Python's ends of the sockets."""

    stdin: socket.socket
    stdout: socket.socket
    stderr: socket.socket | None
    status: socket.socket | None


def _start_threads(connection: Connection, sockets: _Sockets) -> Callable[[], None]:
    close = _once(connection.close)

    def copy_input() -> None:
        try:
            with _ending(sockets.stdin):
                while data := sockets.stdin.recv(_READ_SIZE):
                    connection.write(data)
                close()
        finally:
            stdout_thread.join(_LAST_OUTPUT)
            with suppress(OSError):
                sockets.stdout.shutdown(socket.SHUT_RDWR)
            close()

    def copy_output(read: Callable[[int], bytes], target: socket.socket) -> None:
        with _ending(target):
            while (data := _read_patiently(read)) != b"":
                target.sendall(data)

    def copy_stdout() -> None:
        with _ending(sockets.status):
            copy_output(connection.read, sockets.stdout)
            if sockets.status and connection.exit_status:
                sockets.status.sendall(_encode_status(connection.exit_status()))

    def copy_stderr() -> None:
        if sockets.stderr and connection.read_stderr:
            copy_output(connection.read_stderr, sockets.stderr)

    stdout_thread = _start_thread(copy_stdout)
    _start_thread(copy_stderr)
    _start_thread(copy_input)
    return close


def _start_thread(copy: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=copy, name="exitmark-link", daemon=True)
    thread.start()
    return thread


def _start_tasks(connection: AsyncConnection, sockets: _Sockets) -> Callable[[], None]:
    loop = asyncio.get_running_loop()

    @_once
    def close() -> None:
        for task in output_tasks:
            task.cancel()
        connection.writer.close()

    async def copy_input() -> None:
        try:
            with _ending(sockets.stdin):
                while data := await loop.sock_recv(sockets.stdin, _READ_SIZE):
                    connection.writer.write(data)
                    await connection.writer.drain()
                close()
        finally:
            if not loop.is_closed():
                loop.call_later(_LAST_OUTPUT, close)

    async def copy_output(reader: _Reader | None, target: socket.socket | None) -> None:
        with _ending(target):
            while reader and target and (data := await reader.read(_READ_SIZE)):
                await loop.sock_sendall(target, data)

    async def copy_stdout() -> None:
        with _ending(sockets.status):
            await copy_output(connection.reader, sockets.stdout)
            if sockets.status and connection.exit_status:
                sockets.status.sendall(_encode_status(await connection.exit_status()))

    output_tasks = [_start_task(copy_stdout()), _start_task(copy_output(connection.stderr, sockets.stderr))]
    _start_task(copy_input())
    return close


def _start_task(copy: Coroutine[None, None, None]) -> asyncio.Task[None]:
    task = asyncio.create_task(copy, name="exitmark-link")
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


def _read_patiently(read: Callable[[int], bytes]) -> bytes:
    """A stream that has a time-out of its own is only idle when that runs out. The kernel's time-out has an errno."""
    while True:
        try:
            return read(_READ_SIZE)
        except TimeoutError as error:
            if error.errno is not None:
                raise


def _encode_status(code: int | None) -> bytes:
    return b"" if code is None or code < 0 else b"%d" % code


def _once(close: Callable[[], object] | None) -> Callable[[], None]:
    """Returns a function that calls `close` only the first time, on whichever thread that is."""
    first = threading.Lock()

    def call() -> None:
        if close and first.acquire(blocking=False):
            with suppress(OSError, EOFError):
                close()

    return call


@contextmanager
def _ending(end: socket.socket | None) -> Iterator[None]:
    """Tells the shell that one direction has ended, once the block is over. The shell reports that to the caller."""
    try:
        with suppress(OSError, EOFError):
            yield
    finally:
        if end:
            # A child after `fork` may have a copy of the descriptor, so closing is not enough.
            with end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
