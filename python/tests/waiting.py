"""Waits for what a command does outside its output."""

import time
from collections.abc import Callable
from pathlib import Path


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition did not come true"
        time.sleep(0.01)


def is_alive(pid: int | str) -> bool:
    """A process that has ended counts as gone, even if its parent has not collected it."""
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False
