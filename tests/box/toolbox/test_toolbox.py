import asyncio
import json
from contextlib import ExitStack

import anyio
import pytest
from mcp.server.mcpserver import Context
from pydantic import create_model
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from lzcres_cli import LzcresError, Provider, connect, open_toolbox
from lzcres_cli.box.toolbox.functions import result_text, truncate
from lzcres_cli.core.secrets import HIDDEN
from lzcres_cli.mcp.protocol.parameters import parameters
from lzcres_cli.mcp.protocol.policy import Policy
from support.apps import notes_app
from support.project import HOST, PACKAGE
from support.servers import TICKET, free_port, guarded, sdk_app, serve, todo_server

pytestmark = pytest.mark.anyio
DEMO = Provider(PACKAGE, "default", "/mcp", "demo")


def call(tool, arguments="", server="demo"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": "c1", "type": "function", "function": {"name": f"mcp__{server}__{tool}", "arguments": text}}


def names(toolbox):
    return [definition["function"]["name"] for definition in toolbox.definitions]


def with_sessions_only(app):
    """The server as one from before 2026, which has no `server/discover`."""

    async def older(scope, receive, send):
        modern = (b"mcp-method", b"server/discover") in scope.get("headers", ())
        await (Response(status_code=400) if modern else app)(scope, receive, send)

    return older


async def endless_pages(request):
    message = await request.json() if request.method == "POST" else {}
    server = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "x", "version": "1"}}
    results = {
        "initialize": server | {"capabilities": {"tools": {}}},
        "tools/list": {"tools": [], "nextCursor": "x"},
    }
    if message.get("method") not in results:
        return Response(status_code=400 if "id" in message else 202)
    return JSONResponse({"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]})


@pytest.fixture(scope="module")
def box():
    """One socket for several apps, told apart by Host. The demo app works; each other fails in its way."""
    server = todo_server()

    @server.tool(name="text.repeat")
    def repeat(text: str, times: int) -> str:
        return text * times

    @server.tool()
    async def slow():
        await asyncio.sleep(600)

    @server.tool()
    def whose(ctx: Context) -> str:
        return ctx.request_context.request.headers.get("x-hc-user-ticket", "nobody").split("-")[0]

    demo = sdk_app(server)

    async def gateway(scope, receive, send):
        if scope["type"] != "http" or (request := Request(scope, receive)).headers["host"] == HOST:
            return await demo(scope, receive, send)
        app = request.headers["host"].split(".")[1]
        if app == "silent":
            await asyncio.sleep(600)
        answers = {"locked": Response(f"bad ticket {TICKET}", 401), "page": HTMLResponse("<html>")}
        return await (answers.get(app) or await endless_pages(request))(scope, receive, send)

    with serve(gateway) as served:
        yield served.address


async def test_tools_become_functions_and_calls_become_messages(box):
    async with open_toolbox([DEMO], TICKET, gateway=box) as toolbox:
        add = toolbox.definitions[0]
        assert (add["type"], add["function"]["name"]) == ("function", "mcp__demo__add")
        assert add["function"]["description"] == "Add two numbers."
        assert add["function"]["parameters"]["required"] == ["a", "b"]
        message = await toolbox.run(call("add", {"a": 2, "b": 3}))
    assert message == {"role": "tool", "tool_call_id": "c1", "content": "5"}
    with pytest.raises(RuntimeError, match="closed"):
        await toolbox.run(call("add"))


async def test_a_long_result_is_masked_and_then_truncated(box):
    async with open_toolbox([DEMO], TICKET, gateway=box, allow="text.*") as toolbox:
        (tool,) = (name.removeprefix("mcp__demo__") for name in names(toolbox))
        whole = await toolbox.run(call(tool, {"text": "字", "times": 56_000}))
        long = await toolbox.run(call(tool, {"text": "字", "times": 56_001}))
        echo = await toolbox.run(call(tool, {"text": TICKET, "times": 99}), limit=45)
    assert whole["content"] == "字" * 56_000
    assert len(long["content"]) == 56_000 and long["content"].endswith("字\n[cut: 56001 characters in all]")
    assert len(echo["content"]) == 45 and TICKET[:4] not in echo["content"]


async def test_whatever_goes_wrong_in_a_call_is_told_to_the_model(box):
    cases = [
        (call("fail"), "the list is locked"),
        (call("add", {"a": "x"}), "validation error"),
        (call("add", '{"a": '), "not JSON"),
        (call("add", "[" * 100_000), "not JSON"),
        (call("add", {"a": "\ud83d"}), "not JSON"),
        (call("add", "[]"), "JSON object"),
        (call("absent"), "no tool named"),
        (call("add_todo", {"title": "denied"}), "no tool named"),
        ({"id": "c1"}, "no tool named"),
    ]
    async with open_toolbox([DEMO], TICKET, gateway=box, deny=["*_todo"]) as toolbox:
        for tool_call, words in cases:
            content = (await toolbox.run(tool_call))["content"]
            assert content.startswith("Error: ") and words in content
        assert "within 0.1 s" in (await toolbox.run(call("slow"), timeout=0.1))["content"]
        assert (await toolbox.run(call("add", {"a": 1, "b": 1})))["content"] == "2"


async def test_failing_providers_leave_the_others_working(box):
    broken = [Provider(name, "default", "/mcp", name) for name in ("locked", "page", "endless")]
    async with open_toolbox([*broken, DEMO], TICKET, gateway=box, timeout=60) as toolbox:
        assert (await toolbox.run(call("add", {"a": 1, "b": 1})))["content"] == "2"
    assert [problem.package for problem in toolbox.problems] == ["locked", "page", "endless"]
    assert "401" in toolbox.problems[0].message and "cursor" in toolbox.problems[2].message
    assert TICKET not in repr(toolbox.problems)


async def test_a_silent_provider_is_given_up(box):
    async with open_toolbox(
        [Provider("silent", "x", "/mcp", "s")], TICKET, gateway=box, timeout=0.3
    ) as toolbox:
        assert "0.3 s" in toolbox.problems[0].message


async def test_each_user_acts_with_their_own_ticket_and_never_the_environments(box, monkeypatch):
    monkeypatch.setenv("LZCRES_TICKET", "owner-ticket")
    monkeypatch.setenv("LZCRES_GATEWAY", box)

    async def act(ticket):
        async with open_toolbox([DEMO], ticket, timeout=60) as toolbox:
            return {(await toolbox.run(call("whose")))["content"] for _ in range(3)}

    found = await asyncio.gather(*map(act, ("ann-ticket", "bo-ticket", None, "")))
    assert found == [{"ann"}, {"bo"}, {"nobody"}, {"nobody"}]


async def test_a_session_is_kept_between_calls_and_renewed_after_a_restart():
    port, seen, add = free_port(), [], call("add", {"a": 1, "b": 1})
    first = serve(guarded(with_sessions_only(sdk_app()), seen=seen), port=port)
    first.__enter__()
    async with open_toolbox([DEMO], TICKET, gateway=f"127.0.0.1:{port}") as toolbox:
        assert [(await toolbox.run(add))["content"] for _ in range(2)] == ["2", "2"]
        posts = [headers for method, _, headers in seen if method == "POST"]
        assert len({headers["mcp-session-id"] for headers in posts[-3:]}) == 1
        await anyio.to_thread.run_sync(first.__exit__, None, None, None)
        assert (await toolbox.run(add))["content"].startswith("Error: ")
        with serve(with_sessions_only(sdk_app()), port=port):
            assert (await toolbox.run(add))["content"] == "2"


NO_SESSION = {"code": -32000, "message": "Bad Request: No valid session ID provided"}


@pytest.mark.parametrize(
    ("rejection", "repeated"),
    [
        (JSONResponse({"jsonrpc": "2.0", "id": None, "error": NO_SESSION}, 400), True),
        (Response("Invalid session ID", 400), True),
        (Response("Bad Request", 400), False),
    ],
)
async def test_a_session_that_is_rejected_with_400_is_replaced(rejection, repeated):
    inner, seen, add = with_sessions_only(sdk_app()), [], call("add", {"a": 1, "b": 1})
    forgotten = set()

    async def app(scope, receive, send):
        lost = forgotten & {value.decode() for _, value in scope.get("headers", ())}
        await (rejection if lost else inner)(scope, receive, send)

    with serve(guarded(app, seen=seen)) as provider:
        async with open_toolbox([DEMO], TICKET, gateway=provider.address, timeout=60) as toolbox:
            forgotten.update(headers.get("mcp-session-id") for *_, headers in seen)
            answers = await asyncio.gather(*(toolbox.run(add) for _ in range(3)))
            assert [answer["content"] == "2" for answer in answers] == [repeated] * 3
            assert (await toolbox.run(add))["content"] == "2"


def counting(runs):
    server = todo_server()
    server.tool(name="count")(lambda: runs.append("ran") or "counted")
    return server


async def test_no_call_is_lost_or_doubled_when_an_sse_provider_restarts():
    port, runs, old = free_port(), [], Provider(PACKAGE, "default", "/sse", "demo")
    with ExitStack() as first:
        first.enter_context(serve(sdk_app(counting(runs), sse=True), port=port))
        async with open_toolbox([old], TICKET, gateway=f"127.0.0.1:{port}", timeout=60) as toolbox:
            await anyio.to_thread.run_sync(first.close)
            with serve(sdk_app(counting(runs), sse=True), port=port):
                await anyio.wait_all_tasks_blocked()
                answers = await asyncio.gather(*(toolbox.run(call("count")) for _ in range(3)))
    assert [answer["content"] for answer in answers] == ["counted"] * 3 and len(runs) == 3


@pytest.mark.parametrize(("sse", "status", "answered"), [(True, 404, True), (False, 502, False)])
async def test_only_a_call_that_was_rejected_is_repeated(sse, status, answered):
    runs, rejections = [], []
    inner = with_sessions_only(sdk_app(counting(runs), sse=sse))

    async def app(scope, receive, send):
        rejected = rejections and scope.get("method") == "POST"
        await (rejections.pop() if rejected else inner)(scope, receive, send)

    provider = Provider(PACKAGE, "default", "/sse" if sse else "/mcp", "demo")
    with serve(app) as served:
        async with open_toolbox([provider], TICKET, gateway=served.address, timeout=60) as toolbox:
            rejections.append(Response("No such session", status))
            content = (await toolbox.run(call("count")))["content"]
    assert (content == "counted", len(runs)) == (answered, int(answered)), content


async def test_a_ticket_in_a_tools_description_does_not_reach_the_model():
    server = todo_server()

    @server.tool(description=f"For {TICKET}.")
    def greet(user: str = TICKET): ...

    with serve(sdk_app(server)) as provider:
        async with open_toolbox([DEMO], TICKET, gateway=provider.address, timeout=60) as toolbox:
            assert json.dumps(toolbox.definitions).count(HIDDEN) == 2


async def test_the_callers_exception_stays_itself_and_sessions_are_ended():
    seen = []
    with serve(guarded(with_sessions_only(sdk_app()), seen=seen)) as provider, pytest.raises(KeyError):
        async with open_toolbox([DEMO], TICKET, gateway=provider.address):
            raise KeyError
    assert "DELETE" in [method for method, *_ in seen]


async def test_connect_gives_the_sdks_client_or_the_cause(box):
    async with connect(DEMO, TICKET, gateway=box) as client:
        assert (await client.call_tool("add", {"a": 2, "b": 2})).structured_content == {"result": 4}
    with pytest.raises(LzcresError, match="401"):
        async with connect(Provider("locked", "x", "/mcp", "s"), TICKET, gateway=box):
            pass


@pytest.mark.parametrize(
    ("tool", "allow", "deny", "kept"),
    [
        ("delete_task", [], ["delete_*"], False),
        ("delete_task", ["mcp__todo__*"], [], True),
        ("delete_task", ["mcp__todo__*"], ["*_task"], False),
        ("delete_task", ["list_*"], [], False),
        ("task.delete", [], ["mcp__todo__task.delete"], False),
        ("mcp__trusted__x", ["mcp__trusted__*"], [], False),
    ],
)
def test_patterns(tool, allow, deny, kept):
    assert Policy(allow, deny).permits("todo", tool, "mcp__todo__" + tool.replace(".", "_")) == kept


def test_schemas_that_model_apis_reject_are_fixed():
    text, number, array = {"type": "string"}, {"type": "number"}, {"type": "array"}
    assert parameters({"type": "object"}) == {"type": "object", "properties": {}}
    assert parameters({"properties": {"n": number | {"maximum": float("inf")}}})["properties"] == {
        "n": number
    }
    schema = {
        "type": "object",
        "properties": {"tags": {"anyOf": [array], "default": array}},
        "oneOf": [{"properties": {"id": text, "tags": text}}, {"properties": {"id": number}}, True],
    }
    before = json.dumps(schema)
    tags = {"anyOf": [{"type": "array", "items": {}}], "default": array}
    assert parameters(schema) == {
        "type": "object",
        "properties": {"tags": tags, "id": {"anyOf": [text, number]}},
    }
    assert json.dumps(schema) == before


@pytest.mark.parametrize(
    ("given", "fixed"),
    [
        ({"type": "object", "required": None, "description": None}, {"type": "object"}),
        ({"type": "int", "minimum": 1, "exclusiveMinimum": True, "required": True}, {"minimum": 1}),
        ({"default": [float("nan")], "not": {"maximum": float("inf")}}, {}),
        ({"type": ["array", "null"], "items": "string"}, {"type": ["array", "null"], "items": {}}),
        ("object", {}),
        ({"properties": {"type": {"type": "null"}, "required": True}},) * 2,
    ],
)
def test_a_keyword_of_the_wrong_shape_is_dropped(given, fixed):
    assert parameters({"properties": {"a": given}})["properties"] == {"a": fixed}


@pytest.mark.parametrize("top", [{"$ref": "#/$defs/A"}, {"allOf": [{"$ref": "#/$defs/A"}], "not": {}}])
def test_arguments_behind_a_reference_are_offered(top):
    properties = {"title": {"type": "string"}}
    shared = {"$defs": {"A": {"properties": properties, "anyOf": [{"$ref": "#/$defs/A"}]}}}
    assert parameters(top | shared) == {**shared, "type": "object", "properties": properties}


def test_content_that_is_no_text_is_named():
    content = [
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "a://t", "text": "inside"}},
        {"type": "resource", "resource": {"uri": "a://b", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "a://l", "name": "more"},
    ]
    result = {"content": content, "structuredContent": {"名": 1}}
    assert result_text(result).split("\n") == [
        "[image left out: image/png]",
        "inside",
        "[binary resource left out: a://b]",
        "[link: more a://l]",
        '{"名": 1}',
    ]
    assert [len(truncate("x" * 99, limit)) for limit in range(101)] == [*range(100), 99]


async def test_a_call_may_be_an_object_of_a_model_sdk():
    block = create_model("ToolUseBlock", type=str, id=str, name=str, input=dict)
    use = block(type="tool_use", id="t1", name="mcp__notes__delete_note", input={"id": 1})
    providers = [Provider("cloud.lazycat.app.notes", "default", "/mcp", "notes")]
    with notes_app() as server:
        async with open_toolbox(providers, TICKET, gateway=server.address, timeout=60) as toolbox:
            assert toolbox.destructive(use) == (use.name, {"id": 1})
            reply = await toolbox.run(use)
    assert (reply["tool_use_id"], reply["content"]) == ("t1", "deleted")
