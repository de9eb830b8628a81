"""langchain-tests' own checks of a deepagents sandbox, and what they leave out."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox
from langchain_tests.integration_tests import SandboxIntegrationTests

from exitmark import Shell
from exitmark.deepagents import ExitmarkSandbox
from exitmark.inspect_ai import ExitmarkConfig

# These expect other behaviour than deepagents' own `BaseSandbox` has, so no backend that builds on it passes them.
FAIL_WITH_ANY_BACKEND = [
    "test_glob",
    "test_glob_basic_pattern",
    "test_glob_hidden_files_explicitly",
    "test_glob_with_character_class",
    "test_glob_with_directories",
    "test_glob_with_question_mark",
    "test_write_existing_file_fails",
]


@pytest.fixture(scope="module")
def shell(config: ExitmarkConfig) -> Iterator[Shell]:
    with Shell(config.program, terminal=config.terminal) as opened:
        yield opened


@pytest.fixture(autouse=True)
def expect_the_known_failures(request: pytest.FixtureRequest) -> None:
    if request.node.originalname in FAIL_WITH_ANY_BACKEND:
        request.applymarker(pytest.mark.xfail(reason="it fails with plain subprocess too", strict=True))


class TestSuite(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self, shell: Shell) -> ExitmarkSandbox:
        return ExitmarkSandbox(shell)


class SubprocessSandbox(BaseSandbox):
    """The plainest backend, to compare with."""

    id = "subprocess"

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return ExecuteResponse(done.stdout, done.returncode)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        for path, content in files:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(content)
        return [FileUploadResponse(path) for path, _ in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [FileDownloadResponse(path, Path(path).read_bytes()) for path in paths]


def test_the_known_failures_fail_with_plain_subprocess(tmp_path: Path) -> None:
    for name in FAIL_WITH_ANY_BACKEND:
        with pytest.raises(AssertionError):
            getattr(TestSuite(), name)(SubprocessSandbox(), str(tmp_path / name))


def test_a_command_is_limited_in_time_and_output(shell: Shell) -> None:
    sandbox = ExitmarkSandbox(shell, max_output=8)
    assert sandbox.execute("echo out; echo err >&2; echo more; exit 3") == ExecuteResponse("out\nerr\n", 3, True)
    late = sandbox.execute("sleep 600", timeout=1)
    assert (late.exit_code, late.output.strip()) == (143, "The command timed out after 1 seconds, and was stopped.")
