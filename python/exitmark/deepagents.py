"""Makes any POSIX shell a sandbox backend for deepagents.

    create_deep_agent(model, backend=ExitmarkSandbox(exitmark.Shell("ssh host")))

exitmark adds no isolation: the agent can do all that the shell's user can do on the shell's machine.
"""

from __future__ import annotations

import posixpath
import shlex
import uuid

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from . import FileError, FileNotFound, IsADirectory, NotADirectory, Output, PermissionDenied, Shell, TimeoutExpired
from ._sandboxes import require_posix

__all__ = ["ExitmarkSandbox"]

_ERROR_CODES: dict[type[FileError], str] = {
    FileNotFound: "file_not_found",
    PermissionDenied: "permission_denied",
    IsADirectory: "is_directory",
    NotADirectory: "invalid_path",
}


class ExitmarkSandbox(BaseSandbox):
    """A backend whose commands run as jobs of a shell, so that several can run at once.

    Each command starts with the shell's folder and variables, and cannot change them. deepagents' own file tools need
    `python3` on the shell's machine.

    Args:
        shell: The shell, which stays yours to close.
        timeout: The seconds after which a command that sets no time-out is stopped.
        max_output: The most bytes of a command's output that are kept.
    """

    def __init__(self, shell: Shell, *, timeout: float = 300, max_output: int = 10 << 20) -> None:
        require_posix(shell.dialect)
        self._shell, self._timeout, self._max_output = shell, timeout, max_output
        self._id = f"exitmark-{uuid.uuid4().hex}"

    @property
    def id(self) -> str:
        """A name that no other backend has."""
        return self._id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        """Runs shell code. The output has stdout and stderr in the order in which they were printed."""
        limit = timeout or self._timeout
        output, is_truncated, note = bytearray(), False, ""
        with self._shell.background(f"exec 2>&1\n{command}", timeout=limit) as job:
            try:
                for update in job:
                    if isinstance(update, Output):
                        room = self._max_output - len(output)
                        output += update.data[:room]
                        is_truncated |= len(update.data) > room
            except TimeoutExpired:
                note = f"\nThe command timed out after {limit} seconds, and was stopped."
        return ExecuteResponse(output.decode(errors="replace") + note, job.wait().returncode, is_truncated)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        """Writes files by their absolute paths, and makes their folders if those are missing."""
        return [FileUploadResponse(path, self._upload(path, content)) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        """Reads files by their absolute paths."""
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> str | None:
        if not _is_valid(path):
            return "invalid_path"
        try:
            try:
                self._shell.write_bytes(path, content)
            except FileNotFound:
                if not self._shell.run(f"mkdir -p {shlex.quote(posixpath.dirname(path))}").success:
                    return "permission_denied"
                self._shell.write_bytes(path, content)
        except FileError as error:
            return _code(error)
        return None

    def _download(self, path: str) -> FileDownloadResponse:
        if not _is_valid(path):
            return FileDownloadResponse(path, error="invalid_path")
        try:
            return FileDownloadResponse(path, self._shell.read_bytes(path))
        except FileError as error:
            return FileDownloadResponse(path, error=_code(error))


def _is_valid(path: str) -> bool:
    return path.startswith("/") and "\0" not in path


def _code(error: FileError) -> str:
    return _ERROR_CODES.get(type(error), str(error))
