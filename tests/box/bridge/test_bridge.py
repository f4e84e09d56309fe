import asyncio
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from typing import Annotated

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import Context
from pydantic import Field
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from lzcres_cli.box.bridge import single
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.target import make_target
from lzcres_cli.mcp.server import stdin
from support.project import HOST, LZCRES, PACKAGE, run, write
from support.servers import TICKET, free_port, guarded, sdk_app, serve, todo_server, wait_until

OPENING = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
OPENED = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
ADD = {"name": "add", "arguments": {"a": 2, "b": 3}}


def request(id, method, params=None):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


class Agent:
    """The agent's end of a running bridge."""

    def __init__(self, process):
        self.process, self.inbox, self.unasked, self.count = process, queue.Queue(), [], 0
        threading.Thread(target=lambda: [*map(self.inbox.put, process.stdout)], daemon=True).start()

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.inbox.get(timeout=60))

    def ask(self, method, params=None):
        self.count += 1
        self.send(request(self.count, method, params))
        while "method" in (message := self.receive()):
            self.unasked.append(message)
        assert message["id"] == self.count
        return message

    def open(self, **more):
        assert "result" in (reply := self.ask("initialize", OPENING | more)), reply
        self.send({"method": "notifications/initialized"})
        self.ask("ping")
        return self

    def add(self):
        return self.ask("tools/call", ADD)["result"]["content"][0]["text"]

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(60) == 0
        return self.process.stderr.read().decode()


def command(port, *more):
    endpoint = () if "--endpoint" in more or "--root" in more else ("--endpoint", "/mcp")
    return ["bridge", PACKAGE, "--gateway", f"127.0.0.1:{port}", *endpoint, *map(str, more)]


@contextmanager
def bridge(port, *more):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([LZCRES, *command(port, *more)], **pipes) as process:
        try:
            yield Agent(process)
        finally:
            process.kill()


def piped(port, *lines, more=(), **options):
    text = "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines)
    done = run(*command(port, *more), input=text, **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def relayed(port, *messages, endpoint="/mcp", **connection):
    """As `piped`, without the cost of a process."""
    replies, errors = [], []

    async def lines():
        for message in messages:
            yield json.dumps(message).encode()

    target = make_target(PACKAGE, "default", endpoint, Connection(gateway=f"127.0.0.1:{port}", **connection))
    anyio.run(single.serve, target, lines(), replies.append, errors.append)
    return replies, "\n".join(error.message for error in errors)


def by_hand(handler, path="/mcp"):
    return Starlette(routes=[Route(path, handler, methods=["GET", "POST", "DELETE"])])


def stream(*events):
    return Response("".join(f"{event}\n\n" for event in events), media_type="text/event-stream")


@pytest.mark.parametrize(
    ("mode", "sse", "version"),
    [("legacy", False, "2025-11-25"), ("auto", False, "2026-07-28"), ("auto", True, "2025-11-25")],
)
def test_the_sdk_works_through_it_in_each_protocol_version(mode, sse, version, tmp_path):
    server, seen = todo_server(), []

    @server.tool(name="查询")
    async def search(city: Annotated[str, Field(json_schema_extra={"x-mcp-header": "City"})], ctx: Context):
        await ctx.report_progress(1, 2)
        return f"{city}：晴"

    endpoint = "/sse" if sse else "/mcp?view=default"
    write(tmp_path, {f"mcp-providers/{PACKAGE}/default/mcp.yml": f"endpoint: {endpoint}\n"})
    progress = []

    async def note(*report):
        progress.append(report[:2])

    async def use(port):
        arguments = command(port, "--root", tmp_path, "--ticket", TICKET)
        program = StdioServerParameters(command=LZCRES, args=arguments, env={**os.environ, "LC_ALL": "C"})
        async with Client(program, mode=mode) as client:
            assert client.protocol_version == version
            assert "add" in [tool.name for tool in (await client.list_tools()).tools]
            return await client.call_tool("查询", {"city": "武汉"}, progress_callback=note)

    with serve(guarded(sdk_app(server, sse=sse), seen=seen)) as provider:
        assert anyio.run(use, provider.port).content[0].text == "武汉：晴"
    assert progress == [(1, 2)]
    assert {headers["host"] for *_, headers in seen} == {HOST}
    assert seen[0][1] == endpoint
    assert any("mcp-param-city" in headers for *_, headers in seen) == (version == "2026-07-28")


def test_the_ticket_file_is_read_for_each_request(tmp_path):
    file, seen = write(tmp_path, {"ticket": "first-ticket\n"}) / "ticket", []
    app = guarded(sdk_app(), None, seen)
    with serve(app) as provider, bridge(provider.port, "--ticket-file", file) as agent:
        agent.open()
        assert seen[-1][2]["x-hc-user-ticket"] == "first-ticket"
        file.unlink()
        assert "ticket file" in agent.ask("tools/call", ADD)["error"]["message"]
        file.write_bytes("second-ticket\r\n".encode("utf-16"))
        assert agent.add() == "5"
        agent.finish()
    assert [(method, headers["x-hc-user-ticket"]) for method, _, headers in seen[-2:]] == [
        ("POST", "second-ticket"),
        ("DELETE", "second-ticket"),
    ]


@pytest.mark.parametrize("sse", [False, True])
def test_it_outlives_a_restart_of_the_provider(sse):
    port = free_port()
    with bridge(port, "--endpoint", "/sse" if sse else "/mcp") as agent:
        with serve(sdk_app(sse=sse), port=port):
            assert agent.open().add() == "5"
        assert f"127.0.0.1:{port}" in agent.ask("tools/call", ADD)["error"]["message"]
        with serve(sdk_app(sse=sse), port=port):
            assert agent.add() == "5"
            assert "error" in agent.finish()


@pytest.mark.parametrize(("status", "body"), [(404, ""), (400, "Bad Request: No valid session ID provided")])
def test_a_lost_session_is_restored_once_and_no_call_is_doubled(status, body):
    known, done = set(), []

    async def handler(http):
        if http.method != "POST":
            return Response(status_code=405)
        message = await http.json()
        opening = message["method"] == "initialize"
        if not opening and http.headers["mcp-session-id"] not in known:
            return Response(body, status)
        done.append(message["method"])
        known.add(session := str(done.count("initialize")))
        result = OPENED | {"capabilities": {"tools": {"listChanged": True}}} if opening else {}
        reply = {"jsonrpc": "2.0", "id": message.get("id"), "result": result}
        return JSONResponse(reply, headers={"mcp-session-id": session})

    with serve(by_hand(handler)) as provider, bridge(provider.port) as agent:
        agent.open().ask("resources/subscribe", {"uri": "todo://all"})
        known.clear()
        before = len(done)
        for id in "abc":
            agent.send(request(id, "tools/call", ADD))
        received = [agent.receive() for _ in range(4)]
    assert received[0] == {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
    assert sorted(reply["id"] for reply in received if "result" in reply) == ["a", "b", "c"]
    renewal = ["initialize", "notifications/initialized", "resources/subscribe"]
    assert done[before:] == [*renewal, *["tools/call"] * 3]


def test_a_call_that_may_have_run_is_not_sent_again():
    calls = []

    async def handler(http):
        if http.method == "POST":
            calls.append((await http.json())["method"])
        return Response(status_code=502)

    with serve(by_hand(handler)) as provider:
        (reply,), log = relayed(provider.port, request(7, "tools/call", ADD))
    assert calls.count("tools/call") == 1
    assert reply["id"] == 7 and "502" in reply["error"]["message"] and "502" in log


def test_the_provider_can_speak_first_and_a_slow_call_can_be_cancelled():
    server, seen, state = todo_server(), [], []

    @server.tool()
    async def chatty(ctx: Context):
        await ctx.session.send_tool_list_changed()
        await ctx.session.send_ping()
        return "answered"

    @server.tool()
    async def slow():
        state.append("started")
        try:
            await asyncio.sleep(600)
        finally:
            state.append("stopped")

    with serve(guarded(sdk_app(server), None, seen)) as provider, bridge(provider.port) as agent:
        agent.open().send(request("slow", "tools/call", {"name": "slow"}))
        wait_until(lambda: state and any(method == "GET" for method, *_ in seen), "the call and the stream")
        assert agent.add() == "5"
        agent.send(request("chatty", "tools/call", {"name": "chatty"}))
        unasked = {message["method"]: message for message in (agent.receive(), agent.receive())}
        assert unasked.keys() == {"notifications/tools/list_changed", "ping"}
        agent.send({"id": unasked["ping"]["id"], "result": {}})
        assert agent.receive()["result"]["content"][0]["text"] == "answered"
        agent.send({"method": "notifications/cancelled", "params": {"requestId": "slow"}})
        wait_until(lambda: "stopped" in state, "the cancellation")
        assert agent.finish() == "" and agent.inbox.empty()


def test_a_stream_that_closes_early_is_resumed():
    async def handler(http):
        if http.headers.get("last-event-id") == "e1":
            return stream('id: e2\ndata: {"jsonrpc": "2.0", "id": 1, "result": {"late": true}}')
        return stream("id: e1\nretry: 10\ndata:")

    with serve(by_hand(handler)) as provider:
        assert relayed(provider.port, request(1, "tools/call", ADD))[0][0]["result"] == {"late": True}


def test_a_redirect_is_followed_only_within_the_origin():
    elsewhere = []
    with ExitStack() as stack:
        provider = stack.enter_context(serve(sdk_app()))
        (reply,), _ = relayed(provider.port, request(1, "initialize", OPENING), endpoint="/mcp/")
        assert reply["result"]["serverInfo"]["name"] == "todo"
        other = stack.enter_context(serve(guarded(sdk_app(), None, elsewhere)))
        away = stack.enter_context(serve(by_hand(lambda http: RedirectResponse(other.url()))))
        (reply,), _ = relayed(away.port, request(1, "initialize", OPENING), ticket=TICKET)
    assert "error" in reply and not elsewhere


@pytest.mark.parametrize(
    "answer",
    [
        Response(f"bad ticket {TICKET}", 401),
        JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": TICKET}}, 400),
    ],
)
def test_an_echo_of_the_ticket_is_masked(answer, tmp_path):
    more = ("--ticket-file", write(tmp_path, {"ticket": TICKET}) / "ticket")
    with serve(by_hand(lambda http: answer)) as provider:
        (reply,), log = piped(provider.port, request("x", "initialize", OPENING), more=more)
    assert reply["id"] == "x" and reply["error"]["message"]
    assert TICKET not in json.dumps(reply) + log


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Response(status_code=401), "401"),
        (Response("Invalid Host header", 421), HOST),
        (RedirectResponse("/mcp"), "never end"),
        (HTMLResponse("<html>"), "web page"),
        (JSONResponse({"status": "ok"}), "not JSON-RPC"),
        (Response("[" * 100_000, media_type="application/json"), "not valid JSON"),
        (Response("{}", headers={"content-encoding": "gzip"}), "cannot be decoded"),
        (Response(status_code=202), "without a response"),
        (stream("data: {"), "not JSON-RPC"),
        (stream(": nothing"), "without a response"),
    ],
)
def test_a_bad_answer_becomes_an_error_reply_that_names_the_cause(answer, words):
    with serve(by_hand(lambda http: answer)) as provider:
        (reply,), log = relayed(provider.port, request("x", "initialize", OPENING))
    assert reply["id"] == "x" and words in reply["error"]["message"] and words in log


def test_a_silent_provider_does_not_leave_requests_unanswered():
    async def silent(http):
        await asyncio.sleep(600)

    with serve(by_hand(silent)) as provider:
        asked = request(1, "initialize", OPENING), request(2, "tools/call", ADD)
        replies, _ = relayed(provider.port, *asked, timeout=0.3)
    assert [(reply["id"], "0.3 s" in reply["error"]["message"]) for reply in replies] == [
        (1, True),
        (2, True),
    ]


def test_bad_lines_are_answered_and_the_next_one_still_works():
    bad = ["{", "[" * 100_000, "[]", '{"jsonrpc": "2.0", "id": [], "method": "ping"}', '{"id": 1}']
    good = "\ufeff" + json.dumps(request(0, "initialize", OPENING)) + "\r"
    with serve(sdk_app()) as provider:
        replies, _ = piped(provider.port, *bad, "", good)
    assert [reply["error"]["code"] for reply in replies[:-1]] == [-32700, -32700, -32600, -32600, -32600]
    assert replies[-1]["id"] == 0 and "result" in replies[-1]


def test_half_an_emoji_in_a_name_does_not_end_the_bridge():
    meta = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}
    with serve(sdk_app()) as provider:
        (reply,), _ = relayed(provider.port, request(1, "tools/call", {"name": "\ud83d", **meta}))
    assert reply["id"] == 1 and "error" in reply


def test_a_line_past_the_limit_is_skipped_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(stdin, "MAX_LINE_BYTES", 8)

    async def read(file):
        return [line async for line in stdin.read_lines(file.fileno())]

    with (write(tmp_path, {"in": "one\n" + "x" * 99 + "\nlast"}) / "in").open() as file:
        assert anyio.run(read, file) == [b"one\n", None, b"last"]


def test_a_missing_ticket_file_is_a_usage_error(tmp_path):
    done = run(*command(free_port(), "--ticket-file", tmp_path / "none"), input="")
    assert (done.returncode, done.stdout) == (2, "") and "ticket file" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_it_quietly_while_stdin_is_open():
    with serve(sdk_app()) as provider, bridge(provider.port) as agent:
        agent.open().process.send_signal(signal.SIGINT)
        assert agent.process.wait(60) == 130
        assert agent.process.stderr.read().strip() == b""


def test_it_stops_when_the_agent_no_longer_reads():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        serve(sdk_app()) as provider,
        subprocess.Popen([LZCRES, *command(provider.port)], **pipes) as process,
    ):
        process.stdout.close()
        process.stdin.write(json.dumps(request(1, "initialize", OPENING)).encode() + b"\n")
        process.stdin.flush()
        assert (process.wait(60), process.stderr.read()) == (141, b"")
