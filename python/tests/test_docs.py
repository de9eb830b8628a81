"""Runs the Python examples of the manual and of the docstrings."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sshd import Sshd

import exitmark
import exitmark.agent

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page: Path, sshd: Sshd, tmp_path: Path) -> None:
    # In the examples, `ssh host` leads to the test's own sshd.
    login = sshd.command("-q")
    ssh = tmp_path / "bin/ssh"
    ssh.parent.mkdir()
    ssh.write_text(
        f'#!/bin/sh\nexec {shutil.which("ssh")} {shlex.join(login[1:-1])} -l {sshd.user} -oHostName=127.0.0.1 "$@"\n'
    )
    ssh.chmod(0o755)
    (tmp_path / ".ssh").mkdir()
    shutil.copy(sshd.key, tmp_path / ".ssh/id_ed25519")
    shutil.copy(sshd.known_hosts, tmp_path / ".ssh/known_hosts")
    Path("examples.py").write_text(
        "\n".join([f"HOST, PORT = '127.0.0.1', {sshd.port}", *BLOCK.findall(page.read_text())])
    )
    env = {**os.environ, "PATH": f"{ssh.parent}:{os.environ['PATH']}", "SSH_AUTH_SOCK": ""}
    subprocess.run([sys.executable, "examples.py"], env=env, check=True, timeout=600)


@pytest.mark.parametrize("module", [exitmark, exitmark.agent])
def test_a_modules_examples_run(module: object) -> None:
    failed, attempted = doctest.testmod(module)
    assert attempted > 0
    assert failed == 0
