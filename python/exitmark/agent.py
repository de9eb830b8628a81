r"""A lasting shell for a model, as six tools whose answers are written for a model to read.

Give the model `TOOLS` and `Agent.instructions`, and pass each of its tool calls to `Agent.call`.

>>> with Agent() as agent:
...     answer = agent.call("run", {"command": "echo hello"})
>>> answer.exit_code, answer.output
(0, 'hello\n')
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import ShellClosed
from ._options import Path, Program, ShellOptions
from ._shared import close_at_exit
from ._waiting import wait

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = ["TOOLS", "Agent", "Answer", "AsyncAgent", "Tool"]


@dataclass(frozen=True)
class Tool:
    """What a model is told about one tool."""

    name: str
    description: str
    input_schema: dict[str, Any]
    """The JSON Schema of its arguments."""
    is_read_only: bool


TOOLS = tuple(Tool(name, text, json.loads(schema), reads) for name, text, schema, reads in _native.tools())
"""The tools `run`, `read`, `send`, `screen`, `stop` and `jobs`."""


@dataclass(frozen=True)
class Answer:
    """The result of a tool call. Give a model either its `text`, which `str` returns too, or its `data`."""

    text: str
    data: dict[str, Any] = field(repr=False)
    """The same as `text`, in the fields that the MCP server's structured answers have."""
    exit_code: int | None
    """The command's exit code, if it has finished."""
    is_error: bool
    """Whether the call was refused, or its command did not run. A command that fails is no error."""

    @property
    def output(self) -> str:
        """Only the command's plain text, or its screen."""
        return str(self.data["output"])

    def __str__(self) -> str:
        return self.text


def _answer(text: str, data: str, exit_code: int | None, is_error: bool) -> Answer:
    return Answer(text, json.loads(data), exit_code, is_error)


class _AgentBase:
    def __init__(
        self,
        program: Program | None = None,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str | None] | None = None,
        allow: Sequence[str] | None = None,
        max_output: int | None = None,
        max_wait: float | None = None,
        **options: Unpack[ShellOptions],
    ) -> None:
        started = _native.Program(program, terminal=True, env=None if env is None else dict(env))
        self._native = _native.Agent(started, _native.Options(**options), cwd, allow, max_output, max_wait)
        close_at_exit(self, self._native)

    @property
    def instructions(self) -> str:
        """What a model should be told about the tools as a whole, and about the allow-list."""
        return self._native.instructions()

    def _call(
        self, tool: str, arguments: Mapping[str, Any] | None
    ) -> _native.Operation[tuple[str, str, int | None, bool]]:
        return self._native.call(tool, json.dumps(dict(arguments or {})))


class Agent(_AgentBase):
    """A model's shell. It starts on first use, and again in its last folder if it has ended.

    Args:
        program: What gives the shell, as for `exitmark.Shell`.
        cwd: The folder in which the shell starts, on that shell's machine.
        env: Variables to add to the program's environment. A value of `None` removes one.
        allow: Refuses a command unless all that it would run is among these programs.
        max_output: The most bytes of output in one answer. The default is 16,000.
        max_wait: The most seconds that any call takes.
        options: See `exitmark.ShellOptions`.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Answer:
        """Calls one of the `TOOLS`. A model's mistake raises nothing, and gets an answer that says what to do."""
        return _answer(*self._call(tool, arguments).wait())

    def close(self) -> None:
        """Ends the shells, and removes their stored output."""
        with suppress(ShellClosed):
            self._native.close().wait()


class AsyncAgent(_AgentBase):
    """An `Agent` for asyncio. Cancelling a call ends only the wait: the model can still `read` or `stop` a command."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Answer:
        """Calls one of the `TOOLS`. See `Agent.call`."""
        return _answer(*await wait(self._call(tool, arguments)))

    async def close(self) -> None:
        """Ends the shells, and removes their stored output."""
        with suppress(ShellClosed):
            await wait(self._native.close())
