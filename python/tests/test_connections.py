"""A shell over the caller's own stream: paramiko and asyncssh against a real sshd, and plain sockets."""

import asyncio
import os
import select
import socket
import subprocess
from collections.abc import AsyncIterator, Iterator
from types import SimpleNamespace

import asyncssh
import paramiko
import pytest
from sshd import Sshd
from waiting import eventually

import exitmark
from exitmark import AsyncConnection, AsyncShell, Connection, Shell

DATA = os.urandom(1_000_000)


@pytest.fixture
def client(sshd: Sshd) -> Iterator[paramiko.SSHClient]:
    with paramiko.SSHClient() as opened:
        opened.load_host_keys(str(sshd.known_hosts))
        opened.connect("127.0.0.1", sshd.port, key_filename=str(sshd.key), allow_agent=False, look_for_keys=False)
        yield opened


@pytest.fixture
async def ssh(sshd: Sshd) -> AsyncIterator[asyncssh.SSHClientConnection]:
    keys = {"client_keys": [sshd.key], "known_hosts": str(sshd.known_hosts)}
    async with asyncssh.connect("127.0.0.1", sshd.port, config=None, agent_path=None, **keys) as opened:
        yield opened


def test_paramiko_with_a_terminal(client: paramiko.SSHClient) -> None:
    channel = client.invoke_shell()
    channel.settimeout(5)
    connection = Connection(
        channel.recv, channel.sendall, close=channel.close, terminal=True, resize=channel.resize_pty
    )
    with Shell(connection, size=(100, 30)) as shell:
        assert shell.run("stty size; (exit 3)").stdout == b"30 100\n"
        with pytest.raises(TimeoutError):
            shell.run("sleep 600", timeout=0.5)
        assert shell.run("cat", input=DATA).stdout == DATA
    assert channel.closed


def test_paramiko_without_a_terminal(client: paramiko.SSHClient) -> None:
    channel = client.get_transport().open_session()
    channel.invoke_shell()
    rest = {"read_stderr": channel.recv_stderr, "exit_status": channel.recv_exit_status}
    with Shell(Connection(channel.recv, channel.sendall, close=channel.close, **rest)) as shell:
        result = shell.run("echo out; echo err >&2")
        assert (result.stdout, result.stderr) == (b"out\n", b"err\n")
        assert shell.run("exit 6").returncode == 6
    assert shell.returncode == 6


def test_a_cut_link_gives_the_output_so_far_and_no_status(client: paramiko.SSHClient) -> None:
    channel = client.invoke_shell()
    with Shell(Connection(channel.recv, channel.sendall, exit_status=channel.recv_exit_status)) as shell:
        running = shell.start("echo so far; sleep 600")
        running.wait_for("so far\n")
        client.close()
        with pytest.raises(exitmark.ShellClosed) as caught:
            running.wait()
    assert (caught.value.returncode, caught.value.text, caught.value.result.started) == (None, "so far\n", True)


async def test_asyncssh_with_a_terminal(ssh: asyncssh.SSHClientConnection) -> None:
    process = await ssh.create_process(term_type="xterm", encoding=None)
    connection = AsyncConnection(process.stdout, process.stdin, terminal=True, resize=process.change_terminal_size)
    async with AsyncShell(connection, size=(100, 30)) as shell:
        assert (await shell.run("stty size")).stdout == b"30 100\n"
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(shell.run("sleep 600"), 0.5)
        assert (await shell.run("cat", input=DATA)).stdout == DATA
    await process.wait_closed()


async def test_asyncssh_without_a_terminal(ssh: asyncssh.SSHClientConnection) -> None:
    process = await ssh.create_process(encoding=None)

    async def exit_status() -> int | None:
        await process.wait_closed()
        return process.returncode

    connection = AsyncConnection(process.stdout, process.stdin, stderr=process.stderr, exit_status=exit_status)
    async with AsyncShell(connection) as shell:
        assert (await shell.run("echo err >&2")).stderr == b"err\n"
        assert (await shell.run("exit 6")).returncode == 6


def test_a_socket_is_closed_when_its_shell_is_dropped() -> None:
    ours, theirs = socket.socketpair()
    with ours, theirs, subprocess.Popen(["sh"], stdin=theirs, stdout=theirs, stderr=theirs) as sh:

        def read(size: int) -> bytes:
            if not select.select([ours], [], [], 0.01)[0]:
                raise TimeoutError  # An idle stream's time-out must not end the connection.
            return ours.recv(size)

        connection = Connection(read, ours.sendall, close=lambda: ours.shutdown(socket.SHUT_RDWR))
        assert Shell(connection).run("sleep 0.1; echo hi").text == "hi\n"
        eventually(lambda: sh.poll() is not None)


async def test_a_write_that_fails_ends_the_connection() -> None:
    def fail(_: bytes) -> None:
        raise BrokenPipeError

    ours, silent = socket.socketpair()
    writer = SimpleNamespace(write=fail, close=lambda: None)
    with ours, silent:
        for connection in (Connection(ours.recv, fail), AsyncConnection(asyncio.StreamReader(), writer)):
            with pytest.raises(exitmark.ShellClosed):
                await AsyncShell(connection)


def test_a_mistake_in_a_stream_is_shown(monkeypatch: pytest.MonkeyPatch) -> None:
    shown = []
    monkeypatch.setattr("threading.excepthook", shown.append)
    with pytest.raises(exitmark.ShellClosed):
        Shell(Connection(lambda _: "text", lambda _: None))
    eventually(lambda: shown)
    assert shown[0].exc_type is TypeError
    with pytest.raises(ValueError, match="not for a connection"):
        Shell(Connection(bytes, len), cwd="/")
