"""Waits for the native module's operations in an asyncio event loop.

An operation is polled on the loop's own thread. When it can go on, a thread of the crate's writes to a descriptor that
the loop watches. So no other thread ever touches the loop or a Python object.
"""

from __future__ import annotations

import asyncio
import itertools
import weakref
from typing import TypeVar

from . import _native

T = TypeVar("T")


class _Waiters:
    """The operations that wait in one event loop. The loop keeps this alive, until it is closed."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.wakeups = _native.Wakeups()
        self.futures: dict[int, asyncio.Future[None]] = {}
        loop.add_reader(self.wakeups.fileno(), self._wake)

    def _wake(self) -> None:
        for key in self.wakeups.take():
            future = self.futures.get(key)
            if future is not None and not future.done():
                future.set_result(None)


_by_loop: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, weakref.ref[_Waiters]] = weakref.WeakKeyDictionary()
_keys = itertools.count()


def _waiters_of(loop: asyncio.AbstractEventLoop) -> _Waiters:
    known = _by_loop.get(loop)
    waiters = known() if known else None
    if waiters is None:
        waiters = _Waiters(loop)
        _by_loop[loop] = weakref.ref(waiters)
    return waiters


async def wait(operation: _native.Operation[T]) -> T:
    """Gives the operation's result. If the task is cancelled, so is the operation."""
    loop = asyncio.get_running_loop()
    waiters, key = _waiters_of(loop), next(_keys)
    try:
        while (result := operation.poll(waiters.wakeups, key)) is None:
            waiters.futures[key] = woken = loop.create_future()
            await woken
    except BaseException:
        operation.cancel()
        raise
    finally:
        waiters.futures.pop(key, None)
    return result[0]
