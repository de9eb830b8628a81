"""Inspect AI's own checks of a sandbox, and what they leave out."""

import asyncio
from collections.abc import AsyncIterator

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import OutputLimitExceededError, SandboxEnvironment, SandboxEnvironmentSpec, sandbox
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

from exitmark.inspect_ai import ExitmarkConfig, ExitmarkSandboxEnvironment


@pytest.fixture
async def sandbox_env(config: ExitmarkConfig) -> AsyncIterator[SandboxEnvironment]:
    environments = await ExitmarkSandboxEnvironment.sample_init("test", config, {})
    yield environments["default"]
    await ExitmarkSandboxEnvironment.sample_cleanup("test", config, environments, False)


async def test_one_command_can_wait_for_another(sandbox_env: SandboxEnvironment) -> None:
    waiting = sandbox_env.exec(["sh", "-c", "until [ -e flag ]; do sleep 0.05; done"], timeout=120)
    assert all(result.success for result in await asyncio.gather(waiting, sandbox_env.exec(["touch", "flag"])))


async def test_a_server_outlives_the_command_that_started_it(sandbox_env: SandboxEnvironment) -> None:
    pid = (await sandbox_env.exec(["sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!"])).stdout.strip()
    assert (await sandbox_env.exec(["kill", pid])).success


async def test_endless_output_is_stopped(sandbox_env: SandboxEnvironment) -> None:
    with pytest.raises(OutputLimitExceededError):
        await sandbox_env.exec(["yes", "x" * 1000])


async def test_a_programs_own_failure_is_a_result(sandbox_env: SandboxEnvironment) -> None:
    await sandbox_env.write_file("script.sh", "true")
    assert (await sandbox_env.exec(["sh", "-c", "./script.sh"])).returncode == 126
    assert (await sandbox_env.exec(["no-such-program"])).returncode == 127
    with pytest.raises(PermissionError):
        await sandbox_env.exec(["./script.sh"])


def test_an_evaluation_finds_the_sandbox_by_its_name(config: ExitmarkConfig) -> None:
    @solver
    def look() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            state.metadata["seen"] = (await sandbox().exec(["sh", "-c", "whoami; cat note"])).stdout
            return state

        return solve

    samples = [Sample(input="", files={"note": f"note {number}"}) for number in range(2)]
    task = inspect_ai.Task(dataset=samples, solver=look(), sandbox=SandboxEnvironmentSpec("exitmark", config))
    (log,) = inspect_ai.eval(task, model="mockllm/model", display="none")
    assert log.status == "success", log.error
    assert [sample.metadata["seen"] for sample in log.samples] == ["sandbox\nnote 0", "sandbox\nnote 1"]
