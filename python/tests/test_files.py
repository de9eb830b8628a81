"""Files and folders through the shell."""

import asyncio
import errno
import io
import os
from pathlib import Path

import pytest

import exitmark
from exitmark import AsyncShell, Shell

DATA = os.urandom(2_000_000)


def test_bytes_and_file_objects_go_there_and_back(any_shell: Shell) -> None:
    assert any_shell.write_bytes("a name", DATA) == len(DATA)
    assert any_shell.read_bytes(Path("a name")) == DATA
    assert any_shell.upload(io.BytesIO(b"\0small"), "a name") == 6
    copy = io.BytesIO()
    any_shell.download("a name", copy)
    assert copy.getvalue() == b"\0small"


def test_files_and_folders_go_there_and_back(any_shell: Shell) -> None:
    Path("site/deep").mkdir(parents=True)
    Path("site/deep/run").write_bytes(b"#!/bin/sh\n")
    Path("site/deep/run").chmod(0o755)
    any_shell.upload("site", "there")
    any_shell.download("there", Path("back"))
    any_shell.download("there/deep/run", "one")
    any_shell.upload("one", "there")
    for copy in ("back/deep/run", "one", "there/one"):
        assert (Path(copy).read_bytes(), os.access(copy, os.X_OK)) == (b"#!/bin/sh\n", True)


def test_errors_are_the_usual_ones(shell: Shell) -> None:
    with pytest.raises(FileNotFoundError) as caught:
        shell.read_bytes("missing")
    assert isinstance(caught.value, exitmark.Error)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOENT, "missing")
    with pytest.raises(FileNotFoundError, match="missing"):
        shell.upload("missing", "there")
    with pytest.raises(IsADirectoryError):
        shell.read_bytes("/usr")
    with pytest.raises(PermissionError, match="no-such-user"):
        shell.write_bytes("file", b"", user="no-such-user")
    with pytest.raises(TypeError, match="use write_bytes"):
        shell.upload(b"data", "file")
    with pytest.raises(TypeError, match="binary mode"):
        shell.upload(io.StringIO("text"), "file")
    assert not Path("file").exists()


def test_progress_is_reported_and_can_stop_a_transfer(shell: Shell) -> None:
    def stop(done: int, total: int | None) -> None:
        if done:
            raise KeyboardInterrupt

    Path("source").write_bytes(DATA)
    reports = []
    shell.upload("source", "target", progress=lambda *report: reports.append(report))
    assert (reports[0], reports[-1]) == ((0, len(DATA)), (len(DATA), len(DATA)))
    with pytest.raises(KeyboardInterrupt):
        shell.upload(io.BytesIO(DATA * 10), "target", progress=stop)
    assert shell.read_bytes("target") == DATA


async def test_a_cancelled_upload_leaves_the_old_file() -> None:
    Path("target").write_text("old")
    async with AsyncShell() as shell:
        with open("/dev/zero", "rb") as endless:
            moved = asyncio.Event()
            upload = asyncio.create_task(shell.upload(endless, "target", progress=lambda n, _: n and moved.set()))
            await moved.wait()
            upload.cancel()
            await asyncio.wait([upload])
        await shell.download("target", "copy")
    assert Path("copy").read_text() == "old"
