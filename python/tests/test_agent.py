"""The agent's tools, as a model calls them."""

import asyncio

from exitmark.agent import TOOLS, Agent, AsyncAgent


def test_a_model_is_told_about_the_tools() -> None:
    assert [tool.name for tool in TOOLS] == ["run", "read", "send", "screen", "stop", "jobs"]
    assert TOOLS[0].input_schema["required"] == ["command"]
    assert "uname" in Agent(allow=["uname"]).instructions


def test_a_question_is_answered() -> None:
    with Agent(cwd="/usr", env={"GREETING": "hello"}) as agent:
        asking = agent.call("run", {"command": "read -p 'Name: ' name; echo $GREETING $name from $PWD"})
        assert (asking.data["state"], asking.exit_code) == ("waiting-for-input", None)
        done = agent.call("send", {"text": "Ada\n", "wait_seconds": 60})
    assert (done.exit_code, done.output) == (0, "Ada\nhello Ada from /usr\n")
    assert done.output in str(done)


def test_a_models_mistakes_get_answers() -> None:
    with Agent(allow=["echo"]) as agent:
        calls = [("nonsense", None), ("run", {"command": 5}), ("run", {"command": "touch file"})]
        assert all(agent.call(*call).is_error for call in calls)
        assert not agent.call("run", {"command": "echo hi"}).is_error


async def test_a_cancelled_call_leaves_its_command_to_the_model() -> None:
    async with AsyncAgent() as agent:
        await agent.call("run", {"command": "echo up; sleep 600", "until": "up"})
        reading = asyncio.create_task(agent.call("read"))
        await asyncio.sleep(0)
        reading.cancel()
        assert (await agent.call("stop")).data["interrupted"]
