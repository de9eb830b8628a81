"""The fixtures that the tests share. Every test gets its own home folder and working folder."""

import getpass
from collections.abc import Iterator
from pathlib import Path

import pytest
from sshd import Sshd, serve

import exitmark


@pytest.fixture(autouse=True)
def private_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def sshd(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Sshd]:
    with serve(tmp_path_factory.mktemp("sshd"), getpass.getuser()) as server:
        yield server


@pytest.fixture
def shell() -> Iterator[exitmark.Shell]:
    with exitmark.Shell(timeout=60) as opened:
        yield opened


@pytest.fixture(params=["terminal", "pipes", "ssh-terminal", "ssh-pipes"])
def any_shell(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[exitmark.Shell]:
    """A shell in the test's folder, in each of the ways to reach one."""
    terminal = request.param.endswith("terminal")
    is_remote = request.param.startswith("ssh")
    program = request.getfixturevalue("sshd").command("-tt" if terminal else "-T") if is_remote else None
    with exitmark.Shell(program, terminal=terminal, timeout=60) as opened:
        opened.run(f"cd '{tmp_path}'; export TMPDIR=$PWD", check=True)
        yield opened
