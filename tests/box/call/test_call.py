import gzip
import json

import anyio
import pytest
from mcp.server.mcpserver import Context

from lzcres_cli.box.call.arguments import read_given
from lzcres_cli.box.call.run import call_tool
from lzcres_cli.box.toolbox.sdk import connect
from lzcres_cli.core.errors import CheckFailed, UsageError
from support.mock_mcp import HELLO, JSON, a_tool, answering, listing, mock, old_sse, only_at, target_of
from support.project import HOST, PACKAGE, run
from support.servers import TICKET, Served, free_port, guarded, sdk_app, serve, todo_server


def call(server, *pairs, tool="add_todo", endpoint="/mcp", **connection):
    target = target_of(server, endpoint, **connection)
    outcome = anyio.run(call_tool, target, tool, read_given(pairs, None), print)
    if outcome.failure:
        raise outcome.failure
    return outcome.result


ENDLESS = {"type": "object", "properties": {"title": {"pattern": "^(a+)+$"}}}
ALMOST = "a" * 60 + "!"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda c: {"content": [], "structuredContent": {"title": ALMOST}}, "for `title`"),
        (lambda c: {"content": []}, "`structuredContent` is missing"),
        (lambda c: {"content": [{"type": "text", "text": [TICKET]}]}, "`content.0`"),
        (
            lambda c: c.send(200, gzip.compress(b" " * 70_000_000, 1), JSON | {"Content-Encoding": "gzip"}),
            "MiB",
        ),
    ],
)
def test_a_result_that_is_rejected(answer, words):
    handlers = listing(a_tool(outputSchema=ENDLESS)) | {"tools/call": answer}
    with mock(handlers) as server, pytest.raises(CheckFailed, match=words) as raised:
        call(server, ticket=TICKET)
    assert TICKET[-8:] not in raised.value.message


def test_a_packed_result_and_an_empty_one():
    def answer(call):
        body = gzip.compress(call.envelope(result={"content": []}).encode())
        call.send(200, body, JSON | {"Content-Encoding": "gzip"})

    with mock({"tools/call": answer}) as server:
        done = run("call", PACKAGE, "add_todo", "--gateway", server.address)
    assert (done.returncode, done.stdout) == (0, "") and "returned nothing" in done.stderr


def test_the_command_against_the_sdk_server():
    sdk = todo_server()

    @sdk.tool()
    async def slow(context: Context) -> str:
        await context.report_progress(1, 2, f"half \x1b[2J{TICKET}")
        return f"[/mcp] \x1b[2J{TICKET}"

    with serve(guarded(sdk_app(sdk, hosts=[HOST]))) as server:
        flags = ["--gateway", server.address, "--ticket", TICKET]
        done, failed = (run("call", PACKAGE, tool, *flags) for tool in ("slow", "fail"))
        as_json = run("call", PACKAGE, "add_todo", "title=12", "done=true", "--format", "json", *flags)
        rejected = run("call", PACKAGE, "add", *flags[:2])
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "[/mcp] \\x1b[2J***\n",
        "[1/2] half \\x1b[2J***\n",
    )
    assert failed.returncode == 1 and "the list is locked" in failed.stdout and "`fail`" in failed.stderr
    assert json.loads(as_json.stdout)["result"]["structuredContent"] == {"title": "12", "done": True}
    assert rejected.returncode == 1 and rejected.stderr.startswith("error[unauthorized]")


def test_each_kind_of_content_is_printed():
    content = [
        {"type": "text", "text": "Done."},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "todo://1", "text": "Milk"}},
        {"type": "resource_link", "uri": "todo://2", "name": "two"},
    ]
    with mock({"tools/call": lambda call: {"content": content, "structuredContent": {"n": 1}}}) as server:
        done = run("call", PACKAGE, "add_todo", "--gateway", server.address)
    assert done.stdout == (
        "Done.\n[image image/png, 3 bytes: `--format json` has the data]\nMilk\n[resource_link todo://2]\n"
        '{\n  "n": 1\n}\n'
    )


def test_nothing_is_called_after_a_typo():
    with mock() as server:
        with pytest.raises(UsageError, match="no tool") as rejection:
            call(server, tool="add_tood")
        with pytest.raises(UsageError, match="no argument"):
            call(server, "titel=a")
    assert "`add_todo`" in rejection.value.hint and "tools/call" not in [rpc for _, _, rpc, _ in server.seen]


@pytest.mark.parametrize(
    ("handlers", "endpoint"),
    [
        (old_sse(), "/sse"),
        (only_at("/mcp/", lambda call: call.send(307, "", {"Location": "/mcp/"})), "/mcp"),
        (listing(a_tool(), nextCursor=""), "/mcp"),
        (
            {
                "tools/list": lambda c: (
                    {"tools": [a_tool()]} if c.params.get("cursor") else {"tools": [], "nextCursor": "2"}
                )
            },
            "/mcp",
        ),
    ],
)
def test_other_working_servers(handlers, endpoint):
    with mock(handlers) as server:
        result = call(server, "title=牛奶", endpoint=endpoint, ticket=TICKET)
    assert json.loads(result["content"][0]["text"]) == {"title": "牛奶"}
    assert {(h["Host"], h["X-HC-USER-TICKET"]) for *_, h in server.seen} == {(HOST, TICKET)}


@pytest.mark.parametrize(
    ("handlers", "cause"),
    [
        (answering(421, "Invalid Host header"), "host-rejected"),
        (answering(200, "<html>"), "not-mcp"),
        (listing(a_tool(inputSchema={})), "bad-tool-list"),
        (listing(a_tool(), nextCursor="x"), "pagination-loop"),
        ({"tools/list": lambda c: c.reject(-32600, "Missing session ID", 400)}, "session-lost"),
        ({"initialize": lambda c: HELLO | {"serverInfo": {}}}, "bad-response"),
        ({"initialize": lambda c: HELLO | {"protocolVersion": "1.0"}}, "bad-response"),
        ({"tools/call": lambda c: c.send(502)}, "backend-down"),
        ({"tools/call": lambda c: c.send(401, TICKET)}, "unauthorized"),
        ({"tools/call": lambda c: c.reject(-32602, f"bad {TICKET}")}, "rpc-error"),
        ({"tools/call": lambda c: c.reject(-32000, "disk is full")}, "rpc-error"),
        ({"tools/call": lambda c: c.reject(-32602, "session_id is required")}, "rpc-error"),
        ({"tools/call": lambda c: c.reject(-32602, "Browser session not found")}, "rpc-error"),
        ({"tools/call": lambda c: c.reject(-32603, "Failed to parse the date")}, "rpc-error"),
        ({"tools/call": lambda c: c.reject(-32602, "invalid host: db", 400)}, "rpc-error"),
        ({"tools/call": lambda c: c.send(404, "no such task")}, "http-error"),
        ({"tools/call": lambda c: c.reject(-32600, "Session not found", 404)}, "session-lost"),
        ({"tools/call": lambda c: c.hang_up()}, "no-response"),
        ({"tools/call": lambda c: {"content": TICKET}}, "bad-response"),
        ({"tools/call": lambda c: (c.begin(200, JSON), c.repeat(b" " * 2**20))}, "bad-response"),
        (listing(a_tool(outputSchema={"type": "object"})), "bad-response"),
    ],
)
def test_a_failure_gets_a_diagnosis(handlers, cause):
    with mock(handlers) as server, pytest.raises(CheckFailed) as raised:
        call(server, ticket=TICKET)
    assert raised.value.cause == cause and TICKET not in raised.value.message
    assert [rpc for _, _, rpc, _ in server.seen].count("tools/call") <= 1


def test_an_error_over_legacy_sse_ends_the_call():
    handlers = old_sse()
    receive = handlers["POST /messages"]
    handlers["POST /messages"] = lambda call: call.send(502) if call.rpc == "tools/call" else receive(call)
    with mock(handlers) as server, pytest.raises(CheckFailed, match="502"):
        call(server, endpoint="/sse")


def test_a_tool_that_never_ends():
    with mock({"tools/call": lambda c: c.hang()}) as server, pytest.raises(CheckFailed, match="within 2 s"):
        call(server, timeout=2)


def test_nothing_listens():
    with pytest.raises(CheckFailed, match="Cannot connect"):
        call(Served(free_port()))


def test_the_callers_own_exception_is_not_wrapped():
    async def use(server):
        async with connect(target_of(server)):
            raise KeyError("mine")

    with mock() as server, pytest.raises(KeyError, match="mine"):
        anyio.run(use, server)
