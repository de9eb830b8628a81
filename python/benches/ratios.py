"""Measures the installed package against subprocess and pexpect, and prints `NAME RATIO` for each pair.

Above 1, exitmark is the faster, but a `cost/` is better when lower. The figures behind each ratio go to stderr.
An argument runs only the group of that name.
"""

import asyncio
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import pexpect

import exitmark

BASH = ["bash", "--norc", "--noprofile"]
GIGABYTE = 10**9
# Lines of 80 bytes, as in a log.
STREAM = f"yes {'x' * 79} | head -c {GIGABYTE}"


def seconds(work: Callable[[], object], times: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(times):
        work()
    return (time.perf_counter() - start) / times


def compare(name: str, turns: int, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    """The sides take turns, so that both meet the same noise. Each returns its own time."""
    times = [(ours(), theirs()) for _ in range(turns)]
    our_time, their_time = (statistics.median(side) for side in zip(*times, strict=True))
    print(f"{name}: {our_time * 1e3:.3f} ms against {their_time * 1e3:.3f} ms", file=sys.stderr)
    print(f"{name} {statistics.median(their / our for our, their in times):.2f}", flush=True)


def pexpect_bash() -> pexpect.spawn:
    env = {"PATH": "/usr/bin:/bin", "TERM": "dumb", "PS1": "PROMPT>", "HISTFILE": "/dev/null"}
    child = pexpect.spawn(BASH[0], BASH[1:], env=env, timeout=600)
    child.delaybeforesend = None
    child.expect_exact("PROMPT>")
    return child


def round_trips() -> None:
    with exitmark.Shell(BASH) as shell, pexpect_bash() as child:

        def ours() -> float:
            return seconds(lambda: shell.run("true", check=True), 100)

        def ask_pexpect() -> None:
            for line in ("true", "echo $?"):
                child.sendline(line)
                child.expect_exact("PROMPT>")
            assert child.before.endswith(b"0\r\n")

        def spawn() -> None:
            subprocess.run(["bash", "-c", "true"], check=True)

        compare("python/roundtrip-subprocess", 41, ours, lambda: seconds(spawn, 20))
        compare("python/roundtrip-pexpect", 41, ours, lambda: seconds(ask_pexpect, 100))


def streaming() -> None:
    def ours(terminal: bool) -> None:
        with exitmark.Shell(BASH, terminal=terminal) as shell:
            updates = shell.start(STREAM)
            assert sum(len(it.data) for it in updates if isinstance(it, exitmark.Output)) == GIGABYTE

    def theirs() -> None:
        # This is pexpect's fastest way: large reads, and no search for a pattern.
        with pexpect.spawn("bash", ["-c", STREAM], timeout=600) as child:
            size = 0
            try:
                while True:
                    size += len(child.read_nonblocking(1 << 16))
            except pexpect.EOF:
                assert size == GIGABYTE + GIGABYTE // 80

    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    compare("python/stream-pexpect", 3, lambda: seconds(lambda: ours(True)), lambda: seconds(theirs))
    compare("python/stream-pipes-pexpect", 1, lambda: seconds(lambda: ours(False)), lambda: seconds(theirs))
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(f"cost/python-stream-megabytes {growth / 1024:.2f}", flush=True)


def many_shells() -> None:
    async def sleep_in(count: int) -> float:
        shells = await asyncio.gather(*(exitmark.AsyncShell(BASH) for _ in range(count)))
        start = time.perf_counter()
        await asyncio.gather(*(shell.run("sleep 1", check=True) for shell in shells))
        taken = time.perf_counter() - start
        await asyncio.gather(*(shell.close() for shell in shells))
        return taken

    compare("python/200-shells-one-shell", 3, lambda: asyncio.run(sleep_in(200)), lambda: asyncio.run(sleep_in(1)))


if __name__ == "__main__":
    groups = {"roundtrip": round_trips, "stream": streaming, "shells": many_shells}
    for group in sys.argv[1:] or groups:
        groups[group]()
