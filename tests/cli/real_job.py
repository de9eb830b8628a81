"""The official MCP client makes a project through `exitmark mcp`, and prints its commit's subject."""

import asyncio
import re
import sys
from typing import Any

from mcp import Client, StdioServerParameters

APP = """from http.server import BaseHTTPRequestHandler, HTTPServer

def greet(name):
    return "Hello"

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(greet(self.path[1:]).encode())

if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print("port", server.server_port)
    server.serve_forever()
"""
TEST = """import unittest, app

class Greeting(unittest.TestCase):
    def test_name(self):
        self.assertEqual(app.greet("Ada"), "Hello, Ada")
"""


async def work(client: Client) -> str:
    async def call(tool: str, **arguments: Any) -> dict[str, Any]:
        result = await client.call_tool(tool, arguments)
        assert not result.is_error, result
        return result.structured_content

    async def run(command: str, code: int = 0, **arguments: Any) -> str:
        answer = await call("run", command=command, **arguments)
        assert answer.get("exitCode") == code, answer
        return answer["output"]

    async def ask_a_new_server() -> str:
        server = await call("run", command="python3 app.py", background=True, until=r"port \d+\n")
        assert server["state"] == "running", server
        url = "http://127.0.0.1:" + re.findall(r"port (\d+)", server["output"])[0] + "/Ada"
        body = await run(f"python3 -c 'import urllib.request as r; print(r.urlopen(\"{url}\").read().decode())'")
        stopped = await call("stop", id=server["id"])
        assert stopped["state"] == "finished" and "GET /Ada" in stopped["output"], stopped
        return body

    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["run", "read", "send", "screen", "stop", "jobs"]
    assert tools[0].input_schema["required"] == ["command"]
    fields = [field for tool in tools for field in tool.input_schema["properties"].values()]
    assert all(isinstance(field["type"], str) and "format" not in field for field in fields), fields

    await run("set -e; mkdir greeter; cd greeter; git init -q; export PYTHONDONTWRITEBYTECODE=1")
    await run("git config user.name Test && git config user.email test@example.invalid")
    await run(f"cat >app.py <<'END'\n{APP}END")
    await run("cat >test_app.py", stdin=TEST)
    assert await ask_a_new_server() == "Hello\n"
    assert "FAILED" in await run("python3 -m unittest", code=1)

    await run("""sed -i 's/return "Hello"/return f"Hello, {name}"/' app.py""")
    assert "OK" in await run("python3 -m unittest")
    assert await ask_a_new_server() == "Hello, Ada\n"

    editor = await call("run", command="git add . && EDITOR='vim -u NONE' git commit -q")
    assert editor["state"] == "waiting-for-input" and "test_app.py" in editor["output"], editor
    await call("send", text="iGreet by name", keys=["Escape"])
    saved = await call("send", text=":wq\n", until="never", wait_seconds=60)
    assert saved.get("exitCode") == 0, saved

    # A long command reports progress, and giving up on the call does not stop it.
    has_progressed = asyncio.Event()

    async def on_progress(*_: Any) -> None:
        has_progressed.set()

    slow = {"command": "sleep 600", "wait_seconds": 600}
    waiting = asyncio.create_task(client.call_tool("run", slow, progress_callback=on_progress))
    await has_progressed.wait()
    waiting.cancel()
    await asyncio.wait([waiting])
    assert (await call("read", wait_seconds=0))["state"] == "running"
    await call("stop")
    return await run("git log --format=%s")


async def main() -> None:
    async with Client(StdioServerParameters(command=sys.argv[1], args=["mcp"])) as client:
        print(await asyncio.wait_for(work(client), 120), end="")


asyncio.run(main())
