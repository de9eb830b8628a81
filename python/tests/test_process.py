"""How the package behaves within its process: threads, Ctrl-C, `fork`, and the interpreter's exit."""

import subprocess
import sys
import sysconfig
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from waiting import eventually, is_alive

import exitmark
from exitmark import Shell

SLEEPER = "sh -c 'echo $$ >new; mv new pid; exec sleep 600'"


def python(code: str) -> subprocess.Popen[str]:
    # Tests may be started with SIGINT ignored, and Python would then leave it so.
    start = "import asyncio, exitmark, os, signal, threading\n"
    start += f"signal.signal(signal.SIGINT, signal.default_int_handler)\nSLEEPER = {SLEEPER!r}\n"
    words = [sys.executable, "-W", "ignore", "-c", start + textwrap.dedent(code)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def output_of(child: subprocess.Popen[str]) -> str:
    stdout, stderr = child.communicate(timeout=120)
    assert (child.returncode, stderr) == (0, "")
    return stdout


def test_other_threads_run_while_one_waits(shell: Shell) -> None:
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(shell.run, SLEEPER)
        eventually(Path("pid").exists)
        shell.interrupt()
        assert waiting.result().returncode == 130


def test_threads_share_a_shell_or_have_their_own(shell: Shell) -> None:
    def work(number: int) -> list[str]:
        with Shell("sh") as own:
            return [it.run(f"echo {number}").text for _ in range(20) for it in (shell, own)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == [[f"{number}\n"] * 40 for number in range(16)]


@pytest.mark.parametrize("wait", ["shell.run(SLEEPER)", "shell.start(SLEEPER).wait()", "list(shell.start(SLEEPER))"])
def test_ctrl_c_raises_and_interrupts(wait: str) -> None:
    child = python(f"""
        import sys, time

        def press_ctrl_c():
            waits = ("run", "wait", "__next__")
            while not os.path.exists("pid") or sys._current_frames()[main].f_code.co_name not in waits:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        # The other thread then runs only while this one waits without the GIL.
        sys.setswitchinterval(600)
        shell, main = exitmark.Shell(), threading.get_ident()
        threading.Thread(target=press_ctrl_c).start()
        try:
            {wait}
        except KeyboardInterrupt:
            print(shell.run("echo $?", queue_timeout=60).text, end="")
    """)
    assert output_of(child) == "130\n"


def test_a_child_after_fork_has_its_own_shells_and_spares_its_parents() -> None:
    child = python("""
        import gc, multiprocessing, sys

        async def in_a_loop(number):
            async with exitmark.AsyncShell() as own:
                return await own.run(f"echo {number}")

        def work(number):
            return asyncio.run(in_a_loop(number))

        shell = exitmark.Shell()
        shell.run("v=kept")
        work(0)
        job = shell.background("until [ -e stop ]; do sleep 0.05; done")
        if (pid := os.fork()) == 0:
            try:
                shell.run("v=changed")
            except exitmark.ShellClosed as error:
                print(error)
            shell.close()
            del shell, job
            gc.collect()
            print(exitmark.Shell().run("echo own").text, end="")
            sys.exit()
        assert os.waitpid(pid, 0)[1] == 0
        with multiprocessing.get_context("fork").Pool(3) as pool:
            print(*(result.text.strip() for result in pool.map(work, range(6))))
        print(shell.run("touch stop; echo $v").text.strip(), job.wait().returncode)
    """)
    refusal = "this shell belongs to the process that opened it; open a new one after fork"
    assert output_of(child).splitlines() == [refusal, "own", "0 1 2 3 4 5", "kept 0"]


@pytest.mark.parametrize(
    "code",
    [
        "running = exitmark.Shell().start(STUBBORN)",
        "shell = exitmark.Shell(terminal=False); shell.itself = shell; shell.background(STUBBORN)",
        "threading.Thread(target=exitmark.Shell().run, args=[STUBBORN], daemon=True).start()",
        "threading.Thread(target=asyncio.run, args=[exitmark.AsyncShell().run(STUBBORN)], daemon=True).start()",
        "nested = exitmark.Shell().enter('sh'); nested.start(STUBBORN)",
        "import exitmark.agent as a; agent = a.Agent(); agent.call('run', {'command': STUBBORN, 'wait_seconds': 0})",
    ],
)
def test_the_interpreter_exits_with_open_shells_and_leaves_no_process(code: str) -> None:
    child = python(f"""
        import time
        STUBBORN = SLEEPER.replace("echo", 'trap "" HUP INT TERM; echo')
        {code}
        while not os.path.exists("pid"):
            time.sleep(0.01)
    """)
    assert output_of(child) == ""
    eventually(lambda: not is_alive(Path("pid").read_text()))


def test_dropping_a_shell_ends_it() -> None:
    pid = Shell().run("echo $$").text
    assert not is_alive(pid)


def test_importing_starts_no_thread_and_loads_no_framework() -> None:
    child = python("""
        import sys
        print(len(os.listdir("/proc/self/task")), {"inspect_ai", "deepagents", "typing_extensions"} & set(sys.modules))
    """)
    assert output_of(child) == "1 set()\n"


def test_the_wheel_has_the_command() -> None:
    command = Path(sysconfig.get_path("scripts"), "exitmark")
    assert subprocess.check_output([command, "--version"], text=True) == f"exitmark {exitmark.__version__}\n"
    done = subprocess.run([command, "run", "echo hi; (exit 3)"], stdin=subprocess.DEVNULL, capture_output=True)
    assert (done.returncode, done.stdout) == (3, b"hi\n")
