"""`AsyncShell`: that it has the calls of `Shell`, that it never blocks the loop, and cancellation."""

import asyncio
import gc
import inspect
import io
import os
from pathlib import Path

import pytest
from waiting import eventually, is_alive

import exitmark
from exitmark import AsyncShell


def parameters(cls: type) -> dict[str, object]:
    members = {name: member for name, member in inspect.getmembers(cls) if not name.startswith("_")}
    return {
        name: callable(member) and [(it.name, it.default) for it in inspect.signature(member).parameters.values()]
        for name, member in {**members, "new": cls}.items()
    }


def test_the_calls_are_the_same() -> None:
    assert parameters(AsyncShell) == parameters(exitmark.Shell)
    assert parameters(exitmark.AsyncRunning) == parameters(exitmark.Running)


async def test_commands_run_and_fail_alike() -> None:
    async with AsyncShell() as shell:
        _, second = await asyncio.gather(shell.run("n=2"), shell.run("echo $((n * 21))"))
        assert second.text == "42\n"
        with pytest.raises(exitmark.CalledProcessError):
            await shell.run("false", check=True)
        with pytest.raises(TimeoutError):
            await shell.run("sleep 600", timeout=0.2)
    assert shell.closed
    with pytest.raises(exitmark.ShellClosed):
        await AsyncShell("false")


async def test_the_other_calls_work() -> None:
    shell = await AsyncShell()
    running = await shell.start("read -rp 'Name: ' name; echo hi $name")
    assert isinstance(await running.poll(60), exitmark.Prompt)
    await running.wait_for_screen("Name")
    await running.wait_for_still_screen(0.01)
    running.send("Ada\r")
    assert b"".join([it.data async for it in running if isinstance(it, exitmark.Output)]).endswith(b"hi Ada\n")
    async with await shell.background("echo up; sleep 600") as job:
        await job.wait_for("up")
    assert (await job.wait()).returncode == 143
    token, copy = (await shell.detach("echo detached")).token, io.BytesIO()
    await (await shell.attach(token)).copy_to(copy, check=True)
    await shell.remove_job(token)
    assert copy.getvalue() == b"detached\n"
    async with await shell.enter("sh") as nested:
        await nested.write_bytes("file", b"\0")
    nested = await (await shell.start("sh")).enter()
    assert await nested.read_bytes("file") == b"\0"
    await nested.leave()
    await shell.close()


async def test_cancelling_interrupts_only_that_command() -> None:
    async with AsyncShell() as shell:
        holder = asyncio.create_task(shell.run("sh -c 'echo $$ >new; mv new pid; exec sleep 600'"))
        queued = asyncio.create_task(shell.run("touch ran"))
        last = asyncio.create_task(shell.run("echo last"))
        await asyncio.to_thread(eventually, Path("pid").exists)
        queued.cancel()
        await asyncio.wait([queued])
        assert is_alive(Path("pid").read_text())
        holder.cancel()
        assert (await last).text == "last\n"
    assert holder.cancelled()
    assert not is_alive(Path("pid").read_text())
    assert not Path("ran").exists()


async def test_cancelling_a_batch_stops_all_of_it() -> None:
    async with AsyncShell() as shell:
        commands = ["true", "sh -c ': >up; exec sleep 600'", "touch ran"]
        running = asyncio.create_task(shell.run_batch(commands, keep_going=True))
        await asyncio.to_thread(eventually, Path("up").exists)
        running.cancel()
        assert (await shell.run("ls", queue_timeout=60)).text == "up\n"


async def test_cancelling_a_wait_interrupts_a_command_and_spares_a_job() -> None:
    async with AsyncShell() as shell:
        job = await shell.background("until [ -e stop ]; do sleep 0.05; done")
        command = await shell.start("sh -c 'echo up; exec sleep 600'")
        await command.wait_for("up")
        for running in (job, command):
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(running.wait(), 0.1)
        assert (await command.wait()).returncode == 130
        Path("stop").touch()
        assert (await job.wait()).returncode == 0


async def test_a_flood_of_output_lets_other_tasks_run() -> None:
    async with AsyncShell() as shell, await shell.start("yes") as flood:

        async def read() -> None:
            async for _ in flood:
                pass

        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(read(), 0.2)


async def test_200_shells_work_at_once() -> None:
    async def work(number: int) -> str:
        async with AsyncShell("sh", handshake_timeout=300) as shell:
            await shell.run(f"n={number}")
            opened.append(shell)
            if len(opened) == 200:
                all_open.set()
            await all_open.wait()
            return (await shell.run("echo $n")).text

    opened, all_open = [], asyncio.Event()
    assert await asyncio.gather(*map(work, range(200))) == [f"{number}\n" for number in range(200)]


async def test_a_blocking_shell_works_in_a_running_loop() -> None:
    with exitmark.Shell() as shell:
        assert shell.run("echo hi").text == "hi\n"


def test_one_shell_serves_many_loops_and_none_leaks() -> None:
    shell = AsyncShell()
    asyncio.run(shell.run("n=0"))
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        asyncio.run(shell.run("n=$((n + 1))"))
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) <= before
    assert asyncio.run(shell.run("echo $n")).text == "20\n"
