"""Times commands through `exitmark serve` from Python, and new `bash -c` processes for comparison.

The arguments are the command line of the server. It prints both times for each turn, in seconds.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable

TURNS = 41
MESSAGE = {"type": "command", "sessionId": "a", "commandId": "1", "command": "true"}


def seconds_per_call(call: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def main() -> None:
    with subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def through_serve() -> None:
            assert server.stdin and server.stdout
            server.stdin.write(json.dumps(MESSAGE).encode() + b"\n")
            server.stdin.flush()
            while (reply := json.loads(server.stdout.readline()))["type"] == "output":
                pass
            assert reply["exitCode"] == 0, reply

        def in_new_bash() -> None:
            subprocess.run(["bash", "-c", "true"], check=True)

        through_serve()
        for _ in range(TURNS):
            print(seconds_per_call(through_serve, 100), seconds_per_call(in_new_bash, 20))


main()
