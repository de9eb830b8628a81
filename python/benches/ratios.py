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


def log_lines(size: int) -> str:
    """A command that prints this many bytes, in lines of 80."""
    return f"yes {'x' * 79} 2>/dev/null | head -c {size}"


def streaming() -> None:
    def ours(size: int, terminal: bool) -> float:
        def stream() -> None:
            assert sum(len(it.data) for it in shell.start(log_lines(size)) if isinstance(it, exitmark.Output)) == size

        with exitmark.Shell(BASH, terminal=terminal) as shell:
            return seconds(stream)

    def pexpect_reads() -> None:
        # This is pexpect's fastest way: large reads, and no search for a pattern.
        with pexpect.spawn("bash", ["-c", log_lines(GIGABYTE)], timeout=600) as child:
            size = 0
            try:
                while True:
                    size += len(child.read_nonblocking(1 << 16))
            except pexpect.EOF:
                assert size == GIGABYTE + GIGABYTE // 80

    def pexpect_expects() -> None:
        # This is its usual way. It keeps all output in memory, so it gets only a tenth as much.
        with pexpect.spawn("bash", ["-c", log_lines(GIGABYTE // 10)], timeout=600) as child:
            child.expect(pexpect.EOF)
            assert len(child.before) > GIGABYTE // 10

    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    compare("python/stream-pipes", 1, lambda: ours(GIGABYTE, terminal=False), lambda: seconds(pexpect_reads))
    compare("python/stream-terminal", 1, lambda: ours(GIGABYTE, terminal=True), lambda: seconds(pexpect_reads))
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(f"cost/python-stream-megabytes {growth / 1024:.2f}", flush=True)
    compare("python/stream-expect", 3, lambda: ours(GIGABYTE // 10, terminal=True), lambda: seconds(pexpect_expects))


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
