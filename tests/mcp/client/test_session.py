"""What a session does on its own: cancellation and renewal."""

import json

import anyio
import pytest

from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import open_session
from support.mock_mcp import HELLO, STREAM, mock, target_of
from support.servers import until

pytestmark = pytest.mark.anyio


def sent(server, method):
    return [(headers, message) for headers, message in server.posted if message["method"] == method]


async def test_a_cancellation_carries_its_reason():
    with mock({"tools/call": lambda call: call.hang()}) as server:
        async with open_session(target_of(server)) as session, anyio.create_task_group() as tasks:
            request = session.new_request("tools/call", {"name": "add_todo"})
            tasks.start_soon(session.send, request)
            await until(lambda: sent(server, "tools/call"))
            session.set_cancel_reason(request["id"], "The user pressed Esc.")
            tasks.cancel_scope.cancel()
        await until(lambda: sent(server, "notifications/cancelled"))
    ((_headers, message),) = sent(server, "notifications/cancelled")
    assert message["params"] == {"requestId": request["id"], "reason": "The user pressed Esc."}


async def test_a_session_that_is_lost_on_the_get_stream_is_renewed_without_a_request():
    ids, received, streams = iter(["old", "new"]), [], []
    log = {"jsonrpc": "2.0", "method": "notifications/message", "params": {}}

    def hello(call):
        greeting = HELLO | {"capabilities": {"tools": {"listChanged": True}}}
        call.reply(result=greeting, headers={"Mcp-Session-Id": next(ids)})

    def stream(call):
        streams.append(call.headers["Mcp-Session-Id"])
        if streams == ["old"]:
            return call.send(200, "retry: 10\ndata:\n\n", STREAM)  # and the server restarts
        if streams[-1] == "old":
            return call.send(404)
        call.begin(200, STREAM)
        call.write(f"data: {json.dumps(log)}\n\n")
        return call.hang()

    with mock({"initialize": hello, "GET": stream, "logging/setLevel": lambda call: {}}) as server:
        async with open_session(target_of(server)) as session:
            await session.request("logging/setLevel", {"level": "debug"})
            session.on_message = received.append
            session.listen()
            await until(lambda: log in received)
    assert streams == ["old", "old", "new"]
    assert [message["method"] for message in received] == ["notifications/tools/list_changed", log["method"]]
    assert [headers["mcp-session-id"] for headers, _ in sent(server, "logging/setLevel")] == ["old", "new"]


async def test_a_stream_that_outlives_its_connection_fails_quietly():
    with mock() as server:
        async with open_session(target_of(server)) as session:
            await session.wire.close()
            before = len(server.seen)
            session.listen()
            await anyio.wait_all_tasks_blocked()
            with pytest.raises(Failure, match="is closed"):
                await session.list_tools()
        assert len(server.seen) == before
