"""Commands that have been started: streaming, questions, screens, jobs and nested shells."""

import io
import tracemalloc
from pathlib import Path

import pytest
from sshd import Sshd

import exitmark
from exitmark import Output, Prompt, Shell

LOGIN = "sh -c 'printf \"Password: \"; stty -echo; read -r word; stty echo; [ $word = sesame ] && exec sh'"


def test_iterating_gives_every_byte(any_shell: Shell) -> None:
    running = any_shell.start("seq 100000; echo late >&2", separate_stderr=True)
    streams = {"stdout": b"", "stderr": b""}
    for update in running:
        if isinstance(update, Output):
            streams[update.stream] += update.data
    assert streams == {"stdout": b"".join(b"%d\n" % n for n in range(1, 100_001)), "stderr": b"late\n"}
    assert running.wait(check=True).args == "seq 100000; echo late >&2"


def test_streaming_keeps_little_of_the_output() -> None:
    with Shell(terminal=False) as shell:
        running = shell.start("head -c 100000000 /dev/zero")
        tracemalloc.start()
        size = sum(len(update.data) for update in running if isinstance(update, Output))
        result = running.wait()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert size == len(result.stdout) + result.dropped == 100_000_000
    assert peak < 30_000_000


def test_output_is_copied_to_files(shell: Shell) -> None:
    stdout, stderr = io.BytesIO(), io.BytesIO()
    result = shell.start("echo out; echo err >&2; false", separate_stderr=True).copy_to(stdout, stderr)
    assert (stdout.getvalue(), stderr.getvalue(), result.returncode) == (b"out\n", b"err\n", 1)


def test_a_writer_that_fails_loses_nothing(shell: Shell) -> None:
    running, second = shell.start("echo all of it"), io.BytesIO()
    with pytest.raises(TypeError, match="bytes"):
        running.copy_to(io.StringIO())
    running.copy_to(second)
    assert second.getvalue() == b"all of it\n"


def test_a_question_is_reported_and_a_secret_is_hidden(shell: Shell) -> None:
    running = shell.start("read -rp 'Name: ' name; read -rsp 'Password: ' word; echo $name $word")
    for update in running:
        if isinstance(update, Prompt) and update.is_secret:
            running.send_secret("sesame")
        elif isinstance(update, Prompt):
            assert (update.text, update.is_certain) == ("Name: ", True)
            running.send("Ada\r")
    assert running.wait().text.endswith("Ada [secret]\n")


def test_poll_tells_the_three_states(shell: Shell) -> None:
    with shell.start("sleep 600") as running:
        assert running.poll() is None
    asking = shell.start("read -rp 'Name: '")
    assert isinstance(asking.poll(60), Prompt)
    asking.press("Enter")
    asking.wait()
    assert isinstance(asking.poll(), exitmark.Result)


def test_waits_that_run_out_leave_the_command_alone(shell: Shell) -> None:
    running = shell.start("echo 'port 8080'; read -r; echo end")
    found = running.wait_for(r"port (?P<port>\d+)(x)?")
    assert (found[0], found[1], found["port"], found[2]) == ("port 8080", "8080", "8080", None)
    for wait in (lambda: running.wait(0.05), lambda: running.wait_for("never", 0.05)):
        with pytest.raises(TimeoutError) as caught:
            wait()
        assert (caught.value.text, caught.value.returncode) == ("port 8080\n", None)
    running.send("\r")
    with pytest.raises(EOFError, match="never") as ended:
        running.wait_for("never")
    assert ended.value.returncode == 0


def test_iterating_stops_at_the_time_out(shell: Shell) -> None:
    with shell.start("sleep 600", timeout=0.3) as running, pytest.raises(TimeoutError):
        list(running)
    assert shell.run("true").success


def test_a_with_block_interrupts(any_shell: Shell) -> None:
    with any_shell.start("sh -c 'echo up; exec sleep 600'") as running:
        running.wait_for("up")
    assert running.wait().interrupted
    assert any_shell.run("echo next").text == "next\n"


def test_the_screen_is_drawn(shell: Shell) -> None:
    menu = shell.start(r"printf 'one\n\033[7mtwo\033[0m\n'; read -r choice; echo got $choice")
    menu.wait_for_screen("two")
    menu.wait_for_still_screen(0.05)
    screen = menu.screen()
    assert (screen.text, screen.cursor, screen.highlighted) == ("one\ntwo", (2, 0), ((1, "two"),))
    with pytest.raises(ValueError, match="Entre"):
        menu.press("Entre")
    with pytest.raises(ValueError, match="unclosed"):
        menu.wait_for("(")
    menu.paste("a")
    menu.press("b", "Enter")
    assert menu.wait().text.endswith("got ab\n")


def test_a_command_keeps_its_shell_alive() -> None:
    assert Shell().start("echo alive").wait().text == "alive\n"


def test_a_job_leaves_the_shell_free(any_shell: Shell) -> None:
    job = any_shell.background("echo up; until [ -e stop ]; do sleep 0.05; done; exit 5")
    job.wait_for("up")
    any_shell.run("touch stop", check=True)
    assert (job.wait().returncode, job.token) == (5, None)


def test_a_job_with_a_terminal_takes_keys(any_shell: Shell) -> None:
    job = any_shell.background("printf 'Name: '; read -r name; echo hi $name", terminal=True)
    job.wait_for("Name:")
    job.send("Ada\r")
    assert job.wait().text.endswith("hi Ada\n")


def test_a_detached_job_outlives_its_shell() -> None:
    with Shell() as first:
        token = first.detach("until [ -e stop ]; do sleep 0.05; done; echo done; exit 6").token
    Path("stop").touch()
    with Shell() as second:
        result = second.attach(token).wait()
        assert (result.returncode, result.text) == (6, "done\n")
        (listed,) = (job for job in second.jobs() if job.token == token)
        assert (listed.state, listed.returncode, listed.cwd) == ("finished", 6, str(Path.cwd()))
        assert second.remove_job(token) is None
        with pytest.raises(exitmark.JobError, match="no job"):
            second.attach(token)
        with pytest.raises(ValueError, match="token"):
            second.attach("nonsense")


def test_a_nested_shell_is_left_at_the_end_of_its_block(shell: Shell, sshd: Sshd) -> None:
    shell.run("place=outer")
    with shell.enter(" ".join(sshd.command("-tt"))) as remote:
        assert remote.run("echo [$place]").text == "[]\n"
    assert shell.run("echo $place").text == "outer\n"
    with pytest.raises(exitmark.ShellClosed):
        remote.run("true")
    assert shell.enter("sh").leave().returncode is not None


def test_a_login_can_be_answered() -> None:
    with pytest.raises(exitmark.QuestionAsked):
        Shell(LOGIN)
    with Shell(LOGIN, wait=False) as shell:
        with pytest.raises(exitmark.QuestionAsked) as asked:
            shell.ready()
        assert asked.value.prompt.text == "Password: "
        shell.send_secret("sesame")
        shell.ready()
        login = shell.start(LOGIN)
        with pytest.raises(exitmark.QuestionAsked):
            login.enter()
        login.send_secret("sesame")
        assert login.enter().run("echo in").text == "in\n"
