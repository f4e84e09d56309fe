"""One table of server behaviors, run through each user of the client: probe, call, bridge and Toolbox."""

import json
import subprocess
import sys
import threading
from collections import Counter

import anyio
import pytest

from lzcres_cli import Provider, open_toolbox
from lzcres_cli.author.probe import run as probe
from lzcres_cli.box.bridge import single
from lzcres_cli.box.call.arguments import read_given
from lzcres_cli.box.call.run import call_tool
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.opening import open_session
from lzcres_cli.mcp.client.wire import Identity
from support.mock_mcp import HELLO, STREAM, a_tool, listing, mock, old_sse, target_of, usual
from support.project import PACKAGE
from support.servers import sdk_app, serve, todo_server, until

pytestmark = pytest.mark.anyio
MODERN = {"server/discover": lambda call: {"supportedVersions": ["2026-07-28"], **HELLO}}
META = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}
ADD = {"name": "add_todo", "arguments": {"title": "milk"}}


def request(key, method, params=None):
    return {"jsonrpc": "2.0", "id": key, "method": method, "params": params or {}}


def count(server, method):
    return Counter(rpc for _, _, rpc, _ in server.seen)[method]


async def bridged(server, script, endpoint="/mcp"):
    """Run the bridge for an agent that answers pings. `script(send, received)` plays the agent."""
    received = []
    sender, lines = anyio.create_memory_object_stream(1000)

    def send(message):
        sender.send_nowait(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def deliver(message):
        if message.get("method") == "ping":
            send({"id": message["id"], "result": {}})
        else:
            received.append(message)

    with lines:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(single.serve, target_of(server, endpoint), lines, deliver, lambda error: None)
            with sender:
                await script(send, received)
    return received


async def initialize(send, received):
    send(request(0, "initialize"))
    await until(lambda: received)
    send({"method": "notifications/initialized"})


# Each user returns None if all went well, or else the error that it shows.
async def by_probe(server, endpoint):
    failure = (await probe.probe(target_of(server, endpoint))).failure
    return failure and failure.message


async def by_call(server, endpoint):
    try:
        outcome = await call_tool(
            target_of(server, endpoint), "add_todo", read_given(["title=milk"], None), print
        )
    except Failure as failure:
        return failure.message
    assert "milk" in outcome.result["content"][0]["text"]
    return None


async def by_bridge(server, endpoint):
    async def script(send, received):
        await initialize(send, received)
        for key, message in enumerate([("tools/list",), ("tools/call", ADD)], 1):
            if "error" not in received[-1]:
                send(request(key, *message))
                await until(lambda key=key: len(received) > key)

    last = (await bridged(server, script, endpoint))[-1]
    assert "error" in last or "milk" in last["result"]["content"][0]["text"]
    return json.dumps(last["error"]) if "error" in last else None


async def by_toolbox(server, endpoint):
    provider = Provider(PACKAGE, "default", endpoint, "demo")
    async with open_toolbox([provider], None, gateway=server.address, timeout=60) as toolbox:
        if toolbox.problems:
            return toolbox.problems[0].message
        function = {"name": "mcp__demo__add_todo", "arguments": ADD["arguments"]}
        content = (await toolbox.run({"function": function}))["content"]
    assert content.startswith("Error: ") or "milk" in content
    return content if content.startswith("Error: ") else None


def with_session(call):
    call.reply(result=HELLO, headers={"Mcp-Session-Id": f"s{len(call.server.seen)}"})


def resumable(broken=False, get=None):
    """Each list and call ends its stream early, and the response comes on a GET with Last-Event-ID."""
    pending = []

    def start(call):
        pending.append(call.envelope(result=usual(call)))
        call.begin(200, STREAM | ({"Content-Length": 9999} if broken else {}))
        call.write(f"id: {len(pending)}\nretry: 10\ndata:\n\n")
        call.hang_up()

    def resume(call):
        if "Last-Event-ID" not in call.headers:
            return call.send(405)
        return call.send(200, f"data: {pending[int(call.headers['Last-Event-ID']) - 1]}\n\n", STREAM)

    return {"tools/call": start, "GET": get or resume} | ({} if get else {"tools/list": start})


def pinging():
    answers = threading.Semaphore(0)

    def ask_first(call):
        call.begin(200, STREAM)
        call.write(f"data: {json.dumps(request('p', 'ping'))}\n\n")
        assert answers.acquire(timeout=60)
        call.write(f"data: {call.envelope(result=usual(call))}\n\n")
        call.hang_up()

    def post(call):
        if call.message.get("id") != "p":
            return usual(call)
        answers.release()
        return call.send(202)

    return {"initialize": ask_first, "tools/list": ask_first, "tools/call": ask_first, "POST": post}


def restarting(status, message):
    """Forgets the session just before the first call."""
    lost = []

    def post(call):
        if call.rpc == "tools/call" and not lost:
            lost.append(call.headers["Mcp-Session-Id"])
        return call.reject(-32000, message, status) if call.headers["Mcp-Session-Id"] in lost else usual(call)

    return {"POST": post}


def tool_error(*arguments, **more):
    return lambda: {"tools/call": lambda call: call.reject(*arguments, **more)}


NEEDS_ROOTS = {"requiredCapabilities": {"roots": {}}}
SIGN_IN = {"elicitations": [{"mode": "url", "url": "http://127.0.0.1/connect?token=a1b2c3d4e5"}]}
# name: handlers, words of the error (None if it works), and how many times the call is sent
BEHAVIORS = {
    "plain": (dict, None, 1),
    "legacy SSE": (old_sse, None, 1),
    "polled stream": (resumable, None, 1),
    "broken stream": (lambda: resumable(broken=True), None, 1),
    "ping in a stream": (pinging, None, 1),
    "restart, 404": (lambda: restarting(404, "Session not found"), None, 2),
    "restart, 400": (lambda: restarting(400, "Bad Request: No valid session ID provided"), None, 2),
    "session lost after the call": (lambda: resumable(get=lambda c: c.send(404)), "without a response", 1),
    "tool error about a session": (tool_error(-32602, "no workout session is open", 400), "workout", 1),
    "tool error like a lost session": (tool_error(-32602, "Session not found", 404), "Session not found", 1),
    "tool gives 404": (lambda: {"tools/call": lambda c: c.send(404, "Game session not found")}, "404", 1),
    "crash in the call": (lambda: {"tools/call": lambda c: c.hang_up()}, "closed it", 1),
    "502 for the call": (lambda: {"tools/call": lambda c: c.send(502)}, "502", 1),
    "sign-in needed": (tool_error(-32042, "More", data=SIGN_IN), "/connect?token=a1b2c3d4e5", 1),
    "capability needed": (tool_error(-32021, "No", 400, data=NEEDS_ROOTS), "roots", 1),
    "no ticket": (lambda: {"initialize": lambda c: c.send(401)}, "no ticket was sent", 0),
    "Host guard": (lambda: {"initialize": lambda c: c.send(421, "Invalid Host header")}, "DNS rebinding", 0),
    "web page": (lambda: {"initialize": lambda c: c.send(200, "<html>")}, "web page", 0),
    "wrong id": (lambda: {"tools/list": lambda c: c.reply(id=99, result={})}, "`99`", 0),
}  # fmt: skip


@pytest.mark.parametrize("user", [by_probe, by_call, by_bridge, by_toolbox])
@pytest.mark.parametrize("name", BEHAVIORS)
async def test_behavior(name, user):
    handlers, words, calls = BEHAVIORS[name]
    if user is by_probe and calls:  # it never calls a tool
        words, calls = None, 0
    sse = handlers is old_sse
    with mock(({} if sse else {"initialize": with_session}) | handlers()) as server:
        error = await user(server, "/sse" if sse else "/mcp")
    assert words in error if words else error is None
    assert count(server, "tools/call") == calls


@pytest.mark.parametrize("user", [by_call, by_toolbox])
@pytest.mark.parametrize(
    ("handlers", "words"),
    [
        (listing(a_tool(execution={"taskSupport": "required"})) | tool_error(-32601, "No")(), "MCP task"),
        ({"tools/call": lambda c: {"resultType": "input_required", "requestState": "x"}}, "10 times"),
        (
            {
                "tools/call": lambda c: {
                    "resultType": "input_required",
                    "inputRequests": {"a": request(1, "roots/list")},
                }
            },
            "`roots/list`",
        ),
    ],
)
async def test_says_what_the_server_wants(handlers, words, user):
    with mock(MODERN | handlers) as server:
        assert words in await user(server, "/mcp")


@pytest.mark.parametrize("modern", [False, True])
async def test_timeout_cancels_the_call(modern):
    with mock((MODERN if modern else {}) | {"tools/call": lambda call: call.hang()}) as server:
        async with open_session(target_of(server)) as session:
            with pytest.raises(Failure, match=r"within 0\.3 s") as raised:
                await session.call_tool("add_todo", {}, timeout=0.3)
        assert not raised.value.rejected
        await until(lambda: count(server, "notifications/cancelled") == (0 if modern else 1))


async def test_identity_is_sent():
    offers = []
    identity = Identity(
        {"name": "codex", "version": "1"}, {"roots": {}}, {"User-Agent": "codex"}, "2025-06-18"
    )
    with mock(
        {"initialize": lambda call: offers.append(call.params) or HELLO | {"instructions": "Hi"}}
    ) as server:
        async with open_session(target_of(server), identity) as session:
            assert session.instructions == "Hi"
    assert offers == [
        {"protocolVersion": "2025-06-18", "capabilities": {"roots": {}}, "clientInfo": identity.info}
    ]
    assert {headers["User-Agent"] for *_, headers in server.seen} == {"codex"}


async def test_listen_subscribes_in_the_modern_protocol():
    received = []
    with serve(sdk_app(todo_server())) as server:
        async with open_session(target_of(server)) as session:
            session.on_message = received.append
            session.listen()
            await until(lambda: received)
    assert received[0]["params"]["notifications"]["toolsListChanged"]


async def test_bridge_listens_without_a_session():
    changed = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}

    async def script(send, received):
        await initialize(send, received)
        await until(lambda: changed in received)

    with mock({"GET": lambda call: call.send(200, f"data: {json.dumps(changed)}\n\n", STREAM)}) as server:
        assert changed in await bridged(server, script)


async def test_bridge_sends_the_headers_of_the_modern_protocol():
    schema = {"type": "object", "properties": {"title": {"type": "string", "x-mcp-header": "Title"}}}
    handlers = listing(a_tool(inputSchema=schema)) | {
        "tools/call": lambda c: usual(c) if "Mcp-Param-Title" in c.headers else c.reject(-32020, "No", 400),
        "tasks/get": lambda c: {"name": c.headers["Mcp-Name"]},
    }

    async def script(send, _received):
        send(request(1, "tools/call", ADD | META))
        send(request(2, "tasks/get", {"taskId": "t1"} | META))

    with mock(handlers) as server:
        results = {message["id"]: message["result"] for message in await bridged(server, script)}
    assert "milk" in results[1]["content"][0]["text"] and results[2] == {"name": "t1"}


async def test_bridge_does_not_limit_concurrent_calls():
    everyone = threading.Barrier(120, timeout=60)

    async def script(send, _received):
        for key in range(120):
            send(request(key, "tools/call", ADD))

    with mock({"tools/call": lambda call: (everyone.wait(), usual(call))[1]}) as server:
        assert sum("result" in message for message in await bridged(server, script)) == 120


def test_only_connect_imports_the_sdk():
    code = (
        "import sys, lzcres_cli.box.call.run, lzcres_cli.box.bridge.single, "
        "lzcres_cli.box.toolbox.toolbox;"
        "print({'mcp', 'mcp_types', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
