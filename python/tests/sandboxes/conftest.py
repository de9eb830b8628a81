"""Gives the suites a shell of the user `sandbox`, in the way that the script `run` has chosen."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from sshd import serve

from exitmark.inspect_ai import ExitmarkConfig


@pytest.fixture(scope="session")
def config() -> Iterator[ExitmarkConfig]:
    way = os.environ.get("EXITMARK_SANDBOX_WAY")
    assert way, "these tests change the system, so only sandboxes/run may start them"
    if way == "local":
        yield ExitmarkConfig(
            program="setpriv --reuid sandbox --regid sandbox --init-groups --reset-env env -C / bash -l"
        )
        return
    terminal = way == "ssh-terminal"
    with serve(Path("/home/sandbox"), "sandbox") as sshd:
        yield ExitmarkConfig(program=sshd.command("-tt" if terminal else "-T"), terminal=terminal)
