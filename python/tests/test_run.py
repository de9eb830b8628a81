"""`Shell.run`: its arguments, its results and its errors."""

import math
import os
import pickle
import subprocess
from pathlib import Path
from typing import Any

import pytest

import exitmark
from exitmark import Shell


def test_state_carries_over_and_the_status_is_true(any_shell: Shell) -> None:
    any_shell.run("cd /usr; v=5", check=True)
    result = any_shell.run('echo "$PWD $v"; (exit 3)', timeout=60)
    assert (result.returncode, result.text, result.cwd, result.success) == (3, "/usr 5\n", "/usr", False)


def test_output_is_exact_and_text_is_plain(any_shell: Shell) -> None:
    result = any_shell.run(r"printf '\033[31m10%%\r100%%\033[0m\n\377'")
    assert result.stdout == b"\x1b[31m10%\r100%\x1b[0m\n\xff"
    assert result.text == "100%\n\ufffd"


def test_stderr_can_be_kept_apart(any_shell: Shell) -> None:
    result = any_shell.run("echo out; echo err >&2", separate_stderr=True)
    assert (result.stdout, result.stderr, result.stderr_text) == (b"out\n", b"err\n", "err\n")


def test_a_command_has_its_own_input_folder_and_variables(any_shell: Shell, tmp_path: Path) -> None:
    data = bytes(range(256))
    result = any_shell.run('printf "%s %s " "$PWD" "$A"; cat', input=data, cwd=Path("/usr"), env={"A": "$b 'c"})
    assert result.stdout == b"/usr $b 'c " + data
    assert any_shell.run('echo "$PWD [$A]"').text == f"{tmp_path} []\n"


@pytest.mark.parametrize("data", ["é", "é".encode(), bytearray("é".encode()), memoryview("é".encode())])
def test_input_is_text_or_any_bytes(shell: Shell, data: Any) -> None:
    assert shell.run("cat", input=data).text == "é"


def test_input_has_no_limit() -> None:
    size = (64 << 20) + 1
    with Shell(terminal=False) as shell:
        assert int(shell.run("wc -c", input=bytes(size)).text) == size


def test_stdin_is_a_file_or_a_pipe(any_shell: Shell) -> None:
    Path("data").write_text("from a file")
    with open("data", "rb") as file:
        assert any_shell.run("cat", stdin=file).text == "from a file"
    reader, writer = os.pipe()
    with any_shell.start("cat", stdin=reader) as cat:
        os.close(reader)
        os.write(writer, b"early\n")
        cat.wait_for("early")
        os.close(writer)
        assert cat.wait().returncode == 0


def test_input_that_cannot_be_read_is_an_error(shell: Shell) -> None:
    folder = os.open(".", os.O_RDONLY)
    with pytest.raises(IsADirectoryError):
        shell.run("cat", stdin=folder)
    os.close(folder)


def test_check_raises_with_the_output(shell: Shell) -> None:
    with pytest.raises(subprocess.CalledProcessError) as caught:
        shell.run("echo so far; (exit 7)", check=True)
    error = caught.value
    assert isinstance(error, exitmark.Error)
    assert (error.returncode, error.stdout, error.output, error.text) == (7, b"so far\n", b"so far\n", "so far\n")
    assert str(error) == "the command failed with exit code 7: 'echo so far; (exit 7)'"


def test_a_time_out_interrupts_and_leaves_the_shell_usable(any_shell: Shell) -> None:
    with pytest.raises(TimeoutError) as caught:
        any_shell.run("sleep 600", timeout=0.5)
    assert isinstance(caught.value, subprocess.TimeoutExpired)
    assert isinstance(caught.value, exitmark.TimeoutExpired)
    assert (caught.value.result.timed_out, caught.value.timeout) == (True, 0.5)
    assert any_shell.run("echo next", timeout=math.inf).text == "next\n"


def test_an_unknown_status_is_no_integer(shell: Shell) -> None:
    with shell.start("exec env PS1=replaced: sh") as running:
        running.wait_for("replaced:")
    result = running.wait()
    assert (result.returncode, result.success) == (None, False)
    with pytest.raises(exitmark.CalledProcessError, match="unknown status"):
        result.check_returncode()


def test_a_batch_stops_at_a_failure_unless_told_not_to(any_shell: Shell) -> None:
    commands = ["echo one", "(exit 3)", "echo three"]
    results = [(it.returncode, it.text, it.started) for it in any_shell.run_batch(commands)]
    assert results == [(0, "one\n", True), (3, "", True), (None, "", False)]
    assert [it.returncode for it in any_shell.run_batch(iter(commands), keep_going=True)] == [0, 3, 0]
    assert any_shell.run_batch([]) == []


def test_a_batchs_error_has_all_results(shell: Shell) -> None:
    with pytest.raises(TypeError, match="list of commands"):
        shell.run_batch("ls")
    with pytest.raises(exitmark.CalledProcessError, match="false") as failed:
        shell.run_batch(["echo one", "false", "true"], check=True)
    assert [it.returncode for it in failed.value.results] == [0, 1, None]
    with pytest.raises(exitmark.ShellClosed) as closed:
        shell.run_batch(["echo one", "exit", "true"], keep_going=True)
    assert closed.value.results[0].text == "one\n"


def test_exit_ends_the_shell(shell: Shell) -> None:
    result = shell.run("exit 4")
    assert (result.returncode, result.ended_shell, shell.closed, shell.returncode) == (4, True, True, 4)
    with pytest.raises(ConnectionError, match="the shell has ended"):
        shell.run("true")


def test_a_shell_can_be_restarted() -> None:
    with Shell(restart=True) as shell:
        shell.run("exit")
        assert shell.run("true").restarted


def test_a_capture_limit_says_what_is_missing() -> None:
    with Shell(capture_limit=8) as shell:
        result = shell.run("printf 0123456789abcdef")
    assert (result.stdout, result.dropped) == (b"0123cdef", 8)
    assert result.text == "0123\n[... 8 bytes dropped ...]\ncdef"


def test_the_program_has_a_folder_variables_and_a_size(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GONE", "1")
    with Shell(Path("/bin/sh"), cwd="/usr", env={"A": "b", "GONE": None}, size=(100, 30)) as shell:
        assert shell.run('echo "$PWD $A [$GONE]"; stty size').text == "/usr b []\n30 100\n"
        shell.resize(50, 10)
        assert shell.run("stty size").text == "10 50\n"


def test_a_program_that_gives_no_shell_is_an_error() -> None:
    with pytest.raises(FileNotFoundError, match="no-such-program"):
        Shell("no-such-program")
    with pytest.raises(exitmark.ShellClosed, match="no way"):
        Shell(["sh", "-c", "echo no way"])
    with pytest.raises(TimeoutError):
        Shell("sleep 600", handshake_timeout=0.2)
    with pytest.raises(ValueError, match="quote"):
        Shell("'bash")


@pytest.mark.parametrize(
    ("command", "options", "error", "message"),
    [
        (["ls", "-l"], {}, TypeError, "expected str or bytes, not list"),
        ("a\0b", {}, ValueError, "NUL"),
        ("true", {"timeout": -1}, ValueError, "0 or more seconds"),
        ("true", {"timeout": math.nan}, ValueError, "0 or more seconds"),
        ("true", {"env": {"a-b": "1"}}, ValueError, "a-b"),
        ("true", {"input": 5}, TypeError, "not int"),
        ("true", {"input": "", "stdin": 0}, ValueError, "either input or stdin"),
        ("true", {"stdin": "name"}, TypeError, "a file or a descriptor"),
        ("true", {"stdin": -1}, OSError, "descriptor"),
        ("true", {"shell": True}, TypeError, "shell"),
    ],
)
def test_bad_arguments_are_named(shell: Shell, command: Any, options: Any, error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        shell.run(command, **options)
    assert shell.run("true").success


def test_results_and_errors_can_be_pickled(shell: Shell) -> None:
    result = shell.run("echo hi; false")
    assert pickle.loads(pickle.dumps(result)) == result
    errors = [
        exitmark.CalledProcessError("failed", result),
        exitmark.TimeoutExpired("late", result),
        exitmark.FileNotFound("gone", 2, "name"),
        exitmark.QuestionAsked("asks", exitmark.Prompt("Password: ", "", True, True)),
    ]
    for error in errors:
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
