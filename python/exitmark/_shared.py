"""What the blocking classes and the asyncio classes share: opening a shell, and the calls that never wait."""

from __future__ import annotations

import atexit
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol

from . import _native
from ._connections import AsyncConnection, Connection, open_shell
from ._errors import Error, InvalidArgument, ShellClosed, TimeoutExpired
from ._options import CommandOptions, Data, Path, Program, ShellOptions
from ._values import Result, Screen

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class _Closable(Protocol):
    def close(self) -> _native.Operation[Any]: ...


_open: weakref.WeakKeyDictionary[object, _Closable] = weakref.WeakKeyDictionary()


def close_at_exit(owner: object, native: _Closable) -> None:
    """Has the interpreter close `native` when it exits, if `owner` is still alive then."""
    _open[owner] = native


@atexit.register
def _close_all() -> None:
    closings = [native.close() for native in _open.copy().values()]
    # All are hung up on first, so that those that are slow to end take their time together.
    pending = [closing for closing in closings if closing.poll(None, 0) is None]
    for closing in pending:
        closing.wait()


os.register_at_fork(after_in_child=_open.clear)


def finished(result: Result, check: bool, timeout: float | None = None) -> Result:
    """Raises what `subprocess` would for the result of a wait."""
    if result.still_running:
        raise TimeoutExpired("the command did not end in time, and is still running", result, timeout)
    if check:
        result.check_returncode()
    return result


def in_time(result: Result, check: bool, timeout: float | None = None) -> Result:
    """Raises what `subprocess.run` would for this result."""
    if result.timed_out and not result.still_running:
        raise TimeoutExpired("the command timed out, and was interrupted", result, timeout)
    return finished(result, check, timeout)


def batch(commands: Iterable[str | bytes], options: CommandOptions) -> list[_native.Command]:
    """Makes the commands of a batch."""
    if isinstance(commands, str | bytes):
        raise TypeError("a batch is a list of commands, and not one text")
    return [_native.Command(command, **options) for command in commands]


def all_in_time(endings: list[Result | Error], check: bool) -> list[Result]:
    """Raises the first error that `run` would for the commands of a batch, with the results of all of them."""
    results = [ending.result if isinstance(ending, Error) else ending for ending in endings]
    known = [result for result in results if result]
    try:
        for ending in endings:
            if isinstance(ending, Error):
                raise ending
            in_time(ending, check)
    except Error as error:
        error.results = known
        raise
    return known


class ShellBase:
    _outer: ShellBase | None = None
    _resize_stream: Callable[[int, int], object] | None = None
    _close_stream: Callable[[], None] | None = None

    def __init__(
        self,
        program: Program | Connection | AsyncConnection | None,
        terminal: bool,
        cwd: Path | None,
        env: Mapping[str, str | None] | None,
        size: tuple[int, int] | None,
        **options: Unpack[ShellOptions],
    ) -> None:
        settings = _native.Options(**options)
        if isinstance(program, Connection | AsyncConnection):
            if cwd is not None or env is not None or not terminal:
                raise InvalidArgument("terminal, cwd and env are for a program, and not for a connection")
            self._native, self._close_stream = open_shell(program, settings)
            self._resize_stream = program.resize
            if size:
                self.resize(*size)
        else:
            variables = None if env is None else dict(env)
            started = _native.Program(program, terminal=terminal, cwd=cwd, env=variables, size=size)
            self._native = _native.Shell.open(started, settings)
        close_at_exit(self, self._native)

    def _nested(self, native: _native.Shell) -> Self:
        nested = object.__new__(type(self))
        nested._native, nested._outer, nested._resize_stream = native, self, self._resize_stream
        return nested

    def _closing(self) -> _native.Operation[Any] | None:
        """Gives the operation that ends this shell. A child after `fork` has none, since the shell is its parent's."""
        with suppress(ShellClosed):
            return self._native.leave() if self._outer else self._native.close()
        return None

    @property
    def dialect(self) -> str | None:
        """The name of the innermost shell's language, such as `"bash"`, once it has answered."""
        return self._native.dialect()

    @property
    def closed(self) -> bool:
        """Whether the outermost shell, or the link to it, has ended."""
        return self._native.exit_status()[0]

    @property
    def returncode(self) -> int | None:
        """The exit code of the outermost shell's program. It is `None` while that lives, or if it is unknown."""
        return self._native.exit_status()[1]

    def send(self, keys: Data) -> None:
        r"""Types raw keys, to the running command or to a login. Enter is `"\r"`."""
        self._native.send(keys)

    def send_secret(self, secret: Data, *, brief: bool = False) -> None:
        """Types a secret and Enter, once a program reads. It then reads `[secret]` in all output.

        With `brief`, it is hidden only until its command or its login ends.
        """
        self._native.send_secret(secret, brief)

    def interrupt(self) -> None:
        """Stops the command that holds the shell, with Ctrl-C and then with signals. Any thread can call this."""
        self._native.interrupt()

    def resize(self, columns: int, rows: int) -> None:
        """Sets the size of the terminal."""
        self._native.resize(columns, rows)
        if self._resize_stream:
            self._resize_stream(columns, rows)


class RunningBase:
    def __init__(self, native: _native.Running) -> None:
        self._native = native

    @property
    def token(self) -> str | None:
        """The text with which any shell on the same machine can `attach`, if this is a detached job."""
        return self._native.token()

    def send(self, keys: Data) -> None:
        r"""Types raw keys into the command. Enter is `"\r"`, and Ctrl-D is `"\x04"`."""
        self._native.send(keys)

    def send_secret(self, secret: Data, *, brief: bool = False) -> None:
        """Types a secret and Enter, once a program reads. It then reads `[secret]` in all output.

        With `brief`, it is hidden only until the command ends.
        """
        self._native.send_secret(secret, brief)

    def press(self, *keys: str) -> None:
        """Presses keys by name, such as `"Enter"`, `"Down"`, `"Ctrl-C"`, `"F5"` or `"q"`."""
        self._native.press(keys)

    def paste(self, text: str) -> None:
        """Pastes text, as a terminal does."""
        self._native.paste(text)

    def interrupt(self) -> None:
        """Stops the command with Ctrl-C and then with signals, or a job with SIGTERM and then SIGKILL."""
        self._native.interrupt()

    def screen(self) -> Screen:
        """Returns what the command shows on its terminal now, or showed last."""
        return self._native.screen()
