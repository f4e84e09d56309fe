"""The server over its stdio transport, with a source of the test's own."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.mcp.protocol.messages import META, MODERN_VERSION
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.mcp.server.source import ToolSource
from lzcres_cli.mcp.server.stdio import serve_stdio
from lzcres_cli.mcp.server.toolset import Budget

MODERN = {"_meta": {META + "protocolVersion": MODERN_VERSION, META + "clientCapabilities": {}}}
LINK = {"type": "resource_link", "name": "a", "uri": "file:///a"}


class Source(ToolSource):
    changing = True

    def __init__(self):
        super().__init__()
        self.ready, self.cancelled = asyncio.Event(), asyncio.Event()
        self.ready.set()

    async def tools(self, user):
        await self.ready.wait()
        schemas = {"inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}}
        return [ServedTool({"name": name, **schemas}) for name in ("rich", "hang", "crash")]

    async def call(self, call):
        if call.tool.name == "crash":
            raise KeyError("a secret")
        if call.tool.name == "hang":
            call.progress(1, None, "started")
            try:
                await asyncio.Event().wait()
            finally:
                self.cancelled.set()
        meta = {META + "serverInfo": {"name": "inner"}, "own": 1}
        return {"content": [LINK], "structuredContent": [1], "resultType": "complete", "_meta": meta}


@asynccontextmanager
async def connected():
    source, inbox, outbox = Source(), asyncio.Queue(), asyncio.Queue()

    async def lines():
        while (line := await inbox.get()) != b"":
            yield line

    def send(method, params=None, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        inbox.put_nowait(method if isinstance(method, bytes | None) else json.dumps(message).encode())

    async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        tasks.create_task(serve_stdio(Server(source, Budget()), lines(), outbox.put_nowait, grace=0))
        yield source, send, outbox.get
        send(b"")
    assert outbox.empty()


def scenario(test):
    """Runs `test(source, send, receive)` against a new server."""

    async def main():
        async with connected() as parts:
            await test(*parts)

    asyncio.run(main())


def test_the_greeting_does_not_wait_for_the_tools():
    @scenario
    async def _run(source, send, receive):
        source.ready.clear()
        send("tools/list", id=1)
        send("initialize", {"protocolVersion": "1999-01-01"}, id=2)
        assert (await receive())["result"]["protocolVersion"] == "2025-11-25"
        source.ready.set()
        assert (await receive())["id"] == 1


@pytest.mark.parametrize("version", ["2024-11-05", "2025-11-25", MODERN_VERSION])
def test_results_are_given_in_the_clients_version(version):
    modern = version == MODERN_VERSION

    @scenario
    async def _run(source, send, receive):
        send("initialize", {"protocolVersion": version}, id=0)
        send("tools/list", MODERN if modern else {}, id=1)
        send("tools/call", {"name": "rich", **(MODERN if modern else {})}, id=2)
        _greeting, listed, result = [(await receive())["result"] for _reply in range(3)]
        assert ("outputSchema" in listed["tools"][0]) == ("ttlMs" in listed) == modern
        assert ("structuredContent" in result) == ("resultType" in result) == modern
        assert result["content"][0]["type"] == ("text" if version == "2024-11-05" else "resource_link")
        assert result["_meta"]["own"] == 1 and "inner" not in str(result)


def test_progress_and_cancellation():
    @scenario
    async def _run(source, send, receive):
        send("tools/call", {"name": "hang", "_meta": {"progressToken": 0}}, id=0)
        assert (await receive())["params"] == {"progressToken": 0, "progress": 1, "message": "started"}
        send("notifications/cancelled", {"requestId": 0})
        await source.cancelled.wait()


def test_list_changes_reach_both_generations():
    @scenario
    async def _run(source, send, receive):
        send("notifications/initialized")
        send("subscriptions/listen", {"notifications": {"toolsListChanged": True}, **MODERN}, id="s")
        assert (await receive())["params"]["notifications"] == {"toolsListChanged": True}
        source.on_change("someone else")
        source.on_change(None)
        assert await receive() == {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
        assert (await receive())["params"] == {"_meta": {META + "subscriptionId": "s"}}


def test_errors_do_not_stop_the_server():
    @scenario
    async def _run(source, send, receive):
        for line, code in [(b"{", -32700), (b"[" * 100_000, -32700), (b"[]", -32600), (None, -32600)]:
            send(line)
            assert (await receive())["error"]["code"] == code
        send("tools/list", {"_meta": MODERN["_meta"] | {META + "protocolVersion": "2099-01-01"}}, id=1)
        assert (await receive())["error"]["data"]["supported"] == [MODERN_VERSION]
        send("tools/call", {"name": "crash"}, id=2)
        assert (await receive())["error"]["message"].endswith(": KeyError")


KEYS = st.sampled_from(["name", "arguments", "query", "limit", "_meta", "cursor", "protocolVersion"])
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 1e308, float("nan"), "", "rich", "牛"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


@given(VALUES, st.sampled_from(["search_tools", "call_tool", "call_read_tool"]))
def test_any_parameters_get_a_response(value, name):
    @scenario
    async def _run(source, send, receive):
        requests = [(method, value) for method in ("initialize", "tools/list", "tools/call")]
        for method, params in [*requests, ("tools/call", {"name": name, "arguments": value})]:
            send(method, params, id=1)
            assert (await receive()).get("error", {}).get("code") in (None, -32602)
