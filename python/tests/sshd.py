"""A real sshd on loopback, with its own keys and home folder."""

import os
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Sshd:
    port: int
    key: Path
    known_hosts: Path
    user: str

    def command(self, flag: str) -> list[str]:
        """The command line that logs in, with `flag` for or against a terminal."""
        options = ["IdentitiesOnly=yes", "IdentityAgent=none", f"UserKnownHostsFile={self.known_hosts}"]
        words = ["ssh", flag, "-F", "/dev/null", "-p", str(self.port), "-i", str(self.key)]
        return [*words, *(f"-o{option}" for option in options), f"{self.user}@127.0.0.1"]


@contextmanager
def serve(folder: Path, user: str) -> Iterator[Sshd]:
    """Starts one sshd for each connection, as inetd does, so that no port has to be guessed."""
    for name in ("host", "key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "config").write_text(
        f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\nUsePAM no\n"
        f"PasswordAuthentication no\nPermitUserRC no\nSetEnv HOME={folder}\n"
    )
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    sessions: list[subprocess.Popen[bytes]] = []

    def accept() -> None:
        sshd = [os.environ.get("SSHD", "/usr/sbin/sshd"), "-i", "-f", str(folder / "config")]
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    sessions.append(subprocess.Popen(sshd, stdin=client, stdout=client))

    thread = threading.Thread(target=accept, daemon=True)
    thread.start()
    try:
        yield Sshd(port, folder / "key", folder / "known_hosts", user)
    finally:
        with listener:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()
        for session in sessions:
            session.terminate()
            session.wait()
