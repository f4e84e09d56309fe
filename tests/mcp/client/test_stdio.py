"""The session over the pipes of a child process."""

import sys
from contextlib import asynccontextmanager

import anyio
import pytest
from anyio.streams.buffered import BufferedByteReceiveStream

from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.stdio import open_stdio

SDK_SERVER = """
import os, anyio
from mcp.server.mcpserver import Context, MCPServer
print("starting", flush=True)
server, started, cancelled = MCPServer("child"), anyio.Event(), anyio.Event()

@server.tool()
async def wait(ctx: Context) -> str:
    try:
        await ctx.report_progress(1, 2, "half")
        await anyio.sleep_forever()
    finally:
        cancelled.set()

@server.tool()
async def was_cancelled() -> bool:
    await cancelled.wait()
    return True

@server.tool()
def crash() -> str:
    os._exit(1)

server.run()
"""
ONLY_DISCOVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {"server/discover": {"supportedVersions": ["2026-07-28"]}, "tools/list": {"tools": []}}
    body = {"result": results[request["method"]]} if "_meta" in request["params"] else {"error": {"code": 1}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
"""


@asynccontextmanager
async def child(code, timeout=90):
    async with await anyio.open_process([sys.executable, "-c", code]) as process:

        async def lines():
            stream = BufferedByteReceiveStream(process.stdout)
            while True:
                try:
                    yield await stream.receive_until(b"\n", 1 << 20)
                except anyio.IncompleteRead:
                    return

        async with open_stdio("child", process.stdin.send, lines(), timeout=timeout) as session:
            yield session


def test_progress_cancellation_and_exit_with_the_sdk_server():
    async def use():
        async with child(SDK_SERVER) as session:
            assert [tool["name"] for tool in await session.list_tools()] == ["wait", "was_cancelled", "crash"]
            with anyio.CancelScope() as scope:
                await session.call_tool("wait", {}, on_progress=lambda *_: scope.cancel())
            result = await session.call_tool("was_cancelled", {}, timeout=60)
            assert result["structuredContent"] == {"result": True}
            for _during_and_after in range(2):
                with pytest.raises(Failure, match="child exited"):
                    await session.call_tool("crash", {})
            assert session.channel.closed

    anyio.run(use)


def test_a_server_that_rejects_initialize():
    async def use():
        async with child(ONLY_DISCOVER) as session:
            return session.version, await session.list_tools()

    assert anyio.run(use) == ("2026-07-28", [])


@pytest.mark.parametrize(
    ("code", "timeout", "text"),
    [("pass", 90, "exited"), ("import sys; sys.stdin.read()", 0.1, "within 0.1 s")],
)
def test_a_server_that_never_answers(code, timeout, text):
    async def use():
        async with child(code, timeout):
            pass

    with pytest.raises(Failure, match=text):
        anyio.run(use)
