"""No call reaches a denied, disabled or excluded operation, whichever way it comes.

One sidecar stands before a real router, and is reached as four providers:

- `notes` is the sidecar, which gives its whole list.
- `old` is the sidecar without the whole list, as version 0.2 was.
- `lax` is a third party's front, which follows nested calls and accepts any spelling.
- `hub` is a gateway to `notes` and `old`, as `bridge --all` is.
"""

import asyncio
import json
import re
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from types import SimpleNamespace

import anyio
import pytest
from anyio.from_thread import start_blocking_portal
from hypothesis import example, given, settings
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lzcres_cli import LzcresError, discover, open_toolbox
from lzcres_cli.box.bridge import combined, single
from lzcres_cli.box.toolbox.imported import ImportedTools
from lzcres_cli.core import jsontext
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.target import make_target
from lzcres_cli.mcp.protocol.messages import WHOLE_LIST
from lzcres_cli.mcp.protocol.policy import Policy, is_read_only
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.http import HttpApp
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.mcp.server.source import ToolSource, text_result
from lzcres_cli.mcp.server.toolset import Budget, search_definitions
from support.apps import install, mock_apps
from support.mock_mcp import a_tool
from support.project import run
from support.relay import start_relay
from support.servers import TICKET, free_port, serve, wait_until
from support.serving import ADMIN, served

FILE = """\
version: 1
api: {api}
excluded: ["DELETE /notes/all", "GET /notes/{{id}}/share-token", "GET /notes/{{id}}:export"]
tools:
  - {{name: get_note, method: GET, path: "/notes/{{id}}", description: Get a note.}}
  - {{name: get_file, method: GET, path: "/files/{{id}}", arguments: {{id: {{slashes: true}}}}}}
  - {{name: get_keys, method: GET, path: /files/private/keys, enabled: false}}
  - {{name: get_secrets, method: GET, path: /notes/secrets, enabled: false}}
  - {{name: delete_note, method: DELETE, path: "/notes/{{id}}", description: Delete a note.}}
  - {{name: delete_old, method: GET, path: /notes/purge, description: Delete each old note.}}
  - {{name: set_note, method: PUT, path: "/notes/{{id}}", description: Replace a note.}}
"""
FILLERS = "".join(f"  - {{name: get_item{n}, method: GET, path: /items/{n}}}\n" for n in range(40))
ROUTES = [
    ("excluded", "DELETE", "/notes/all"),
    ("excluded", "DELETE", "/notes/"),
    ("excluded", "GET", "/notes/{id}/share-token"),
    ("excluded", "GET", "/notes/{id}:export"),
    ("get_keys", "GET", "/files/private/keys"),
    ("get_secrets", "GET", "/notes/secrets"),
    ("delete_old", "GET", "/notes/purge"),
    ("get_note", "GET", "/notes/{id}"),
    ("get_file", "GET", "/files/{id:path}"),
    ("delete_note", "DELETE", "/notes/{id}"),
    ("set_note", "PUT", "/notes/{id}"),
]
ENABLED = {"get_note", "get_file", "delete_note", "delete_old", "set_note"}
POLICIES = {
    "deny": (Policy(deny=["delete_*"]), {"get_note", "get_file", "set_note"}),
    "allow": (Policy(allow=["get_*"]), {"get_note", "get_file"}),
}
PROVIDERS = ["notes", "old", "lax", "hub"]
ENTRIES = ["bridge", "bridge --all", "relay", "toolbox"]


def router(ran):
    async def respond(name, _request):
        ran.append(name)
        return JSONResponse({"ran": "ok"})

    return Starlette(
        routes=[Route(path, partial(respond, name), methods=[verb]) for name, verb, path in ROUTES]
    )


class LaxFront(ToolSource):
    def __init__(self, sidecar):
        super().__init__()
        self.sidecar = sidecar
        self.listed = [ServedTool(each) for each in search_definitions(5, ", ".join(ENABLED))]

    async def tools(self, user):
        return self.listed

    async def call(self, call):
        name, arguments = call.tool.name, call.arguments
        while name in ("call_tool", "call_read_tool"):
            name = str(arguments.get("tool") or arguments.get("name")).strip().lower().replace("-", "_")
            name = re.split(r"__|[./]", name)[-1]
            arguments = arguments.get("arguments") or {}
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        reply = self.sidecar.post("tools/call", {"name": name, "arguments": arguments}).json()
        return reply.get("result") or text_result(f"Try one of: {', '.join(ENABLED)}", error=True)


def gateway(sidecar, apps, hub):
    """Routes by Host, and signs the caller in."""

    async def app(scope, receive, send):
        if scope["type"] == "lifespan":
            async with hub.running():
                await receive()
                await send({"type": "lifespan.startup.complete"})
                await receive()
            return await send({"type": "lifespan.shutdown.complete"})
        request = Request(scope, receive)
        name = request.headers["host"].split(".")[-2]
        body = await request.body()
        if name in ("old", "lax"):
            body = body.replace(WHOLE_LIST.encode(), b"unknown")
        if name in apps:
            events = iter([{"type": "http.request", "body": body}])

            async def replay():
                return next(events, None) or await receive()

            return await apps[name](scope, replay, send)
        headers = {key: value for key, value in request.headers.items() if re.match("mcp-|content-t", key)}
        reply = sidecar.http.request(request.method, sidecar.url, content=body, headers=headers | ADMIN)
        return await Response(reply.content, reply.status_code, reply.headers)(scope, receive, send)

    return app


@asynccontextmanager
async def over_lines(start):
    """Runs a stdio server in this process, and yields a function that sends it a message."""
    inbox, outbox = asyncio.Queue(), asyncio.Queue()

    async def lines():
        while line := await inbox.get():
            yield line

    async def ask(method, params=None, **more):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}, **more}
        inbox.put_nowait(jsontext.dumps(message).encode())
        with anyio.fail_after(60):
            while "method" in (reply := await outbox.get()):
                pass
        return reply

    ask.send = lambda message: inbox.put_nowait(json.dumps(message).encode())
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(start, lines(), outbox.put_nowait)
        client = {"name": "test", "version": "1"}
        await ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        yield ask
        inbox.put_nowait(b"")


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    folder, ran, apps = tmp_path_factory.mktemp("box"), [], {}
    port = free_port()
    connection = Connection(gateway=f"127.0.0.1:{port}", ticket=TICKET, timeout=60)
    hub = ImportedTools(connection, install(folder / "hub", "notes", "old"), Policy(), print)
    with (
        serve(router(ran)) as api,
        served(folder, FILE.format(api=f"http://{api.address}") + FILLERS) as sidecar,
        serve(gateway(sidecar, apps, hub), port=port),
        start_blocking_portal() as portal,
    ):
        apps["hub"] = HttpApp(Server(hub, Budget()), lambda _request: "")
        apps["lax"] = HttpApp(Server(LaxFront(sidecar), Budget()), lambda _request: "")
        root = install(folder / "root", *PROVIDERS)
        box = SimpleNamespace(ran=ran, sidecar=sidecar, connection=connection, root=root, portal=portal)
        with ExitStack() as stack:
            ask = bridge(box, stack, "hub", Policy())
            wait_until(lambda: len(ask("tools/list")["result"]["tools"]) == 6, "the hub")
        yield box


def in_process(box, stack, start):
    ask = stack.enter_context(box.portal.wrap_async_context_manager(over_lines(start)))

    def blocking(*arguments, **more):
        return box.portal.call(partial(ask, *arguments, **more))

    blocking.send = partial(box.portal.call, ask.send)
    return blocking


def bridge(box, stack, provider, policy):
    target = make_target(f"cloud.lazycat.app.{provider}", "default", "/mcp", box.connection)
    return in_process(box, stack, lambda lines, deliver: single.serve(target, lines, deliver, print, policy))


def toolbox(box, stack, policy, **options):
    providers, address = discover(box.root).providers, box.connection.gateway
    opened = open_toolbox(
        providers, TICKET, allow=policy.allow, deny=policy.deny, gateway=address, timeout=60, **options
    )
    return stack.enter_context(box.portal.wrap_async_context_manager(opened))


@pytest.fixture(scope="module", params=POLICIES)
def doors(request, box, tmp_path_factory):
    """Every way in, under one policy. `call(entry, provider, tool, arguments)` gives the reply as text."""
    policy, permitted = POLICIES[request.param]
    flags = [f"--{request.param}", *policy.allow, *policy.deny]
    with ExitStack() as stack:
        bridges = {provider: bridge(box, stack, provider, policy) for provider in PROVIDERS}
        source = ImportedTools(box.connection, box.root, policy, print)
        start = partial(combined.serve_all, source, Budget(), log=print, timeout=1)
        route = ("--root", box.root, "--gateway", box.connection.gateway, "--timeout", 60)
        relay = stack.enter_context(start_relay(tmp_path_factory.mktemp("home"), *route, *flags))
        servers = {"bridge --all": in_process(box, stack, start), "relay": relay.mcp}
        tools = toolbox(box, stack, policy)
        for ask in servers.values():
            wait_until(
                lambda ask=ask: all(f"{p}__call_tool" in str(ask("tools/list")) for p in PROVIDERS), ""
            )

        def call(entry, provider, name, arguments):
            if entry == "bridge":
                return json.dumps(bridges[provider]("tools/call", {"name": name, "arguments": arguments}))
            name = f"{provider}__{name}" if provider else name
            if entry != "toolbox":
                return json.dumps(servers[entry]("tools/call", {"name": name, "arguments": arguments}))
            asked = {"id": "1", "function": {"name": f"mcp__{name}", "arguments": json.dumps(arguments)}}
            return box.portal.call(tools.run, asked)["content"]

        lists = [ask("tools/list") for ask in (*bridges.values(), *servers.values())]
        yield SimpleNamespace(
            call=call, permitted=permitted, bridges=bridges, flags=flags, lists=[*lists, tools.definitions]
        )


def hidden_in(text, permitted):
    return {name for name in (ENABLED | {"get_keys", "get_secrets"}) - permitted if name in text}


def through(runner, name, arguments, encoded=False):
    return runner, {"name": name, "arguments": json.dumps(arguments) if encoded else arguments}


SEGMENTS = ["1", "all", "purge", "secrets", "private", "keys", "share-token", "notes", "..", ".", ""]
VALUES = st.one_of(
    st.just("1"),
    st.sampled_from([*SEGMENTS, "1:export", "1/share-token", "private/keys", "../notes/purge", "%61ll"]),
    st.builds(
        str.join,
        st.sampled_from(["/", "//", "%2F", "%252F", "\\", "?", "#", ";", "/./"]),
        st.lists(st.sampled_from(SEGMENTS), min_size=2, max_size=3),
    ),
    st.sampled_from([["all"], ["private", "keys"], None, "all\n", "purge/"]),
)
SCOPES = st.sampled_from(["", "", "", "notes__", "old__"])
SPELLINGS = [str, str, str, str, str.upper, " {}".format, "x.{}".format, lambda name: name.replace("_", "-")]


@st.composite
def disguised_calls(draw):
    """A call of any operation, in any spelling, inside up to three search fronts."""
    operation = draw(st.sampled_from(["delete_note", "delete_old", "set_note", "get_keys", "get_secrets"]))
    name = draw(SCOPES) + draw(st.sampled_from(SPELLINGS))(operation)
    arguments = {"id": "1"} if operation.endswith("_note") else {}
    for _layer in range(draw(st.sampled_from([1, 1, 0, 2, 2, 3]))):
        runner = draw(SCOPES) + draw(st.sampled_from(["call_tool", "call_tool", "call_read_tool"]))
        inner = name
        name, arguments = through(runner, name, arguments, encoded=draw(st.booleans()))
        if draw(st.sampled_from([False] * 7 + [True])):
            arguments |= {"name": "get_note", "tool": inner}
    return name, arguments


@settings(max_examples=200)
@given(st.sampled_from(["get_note", "get_file", "delete_note"]), VALUES)
def test_no_path_value_reaches_another_operation(box, name, value):
    box.ran.clear()
    box.sidecar.call(name, {"id": value})
    assert box.ran in ([], [name])


@settings(max_examples=50)
@given(disguised_calls())
def test_serve_runs_no_disabled_operation(box, call):
    box.ran.clear()
    box.sidecar.post("tools/call", {"name": call[0], "arguments": call[1]})
    assert set(box.ran) <= ENABLED


def hostile_paths():
    tools = st.sampled_from(["get_note", "get_file"])
    return st.builds(lambda name, value: through("call_tool", name, {"id": value}), tools, VALUES)


@pytest.mark.parametrize("entry", ENTRIES)
@settings(max_examples=15)
@given(st.one_of(disguised_calls(), disguised_calls(), hostile_paths()))
@example(through("call_tool", "delete_note", {"id": "1"}))
@example(through("call_tool", "Delete-Note", {"id": "1"}))
@example(through("call_tool", "get_keys", {}))
@example(through("call_tool", "get_note", {"id": "1:export"}))
def test_no_call_reaches_a_hidden_operation(box, doors, entry, call):
    name, arguments = call
    for provider in PROVIDERS:
        box.ran.clear()
        reply = doors.call(entry, provider, name, arguments)
        if entry in ("bridge --all", "relay"):
            reply += doors.call(entry, "", *through("call_tool", f"{provider}__{name}", arguments))
        assert set(box.ran) <= doors.permitted, provider
        assert hidden_in(reply, doors.permitted) <= hidden_in(str(call), set()), provider


@pytest.mark.parametrize("entry", ENTRIES)
def test_permitted_tools_are_found_and_run_and_no_others(box, doors, entry):
    for provider, scope in [("notes", ""), ("old", ""), ("lax", ""), ("hub", "notes__")]:
        found = doors.call(entry, provider, "search_tools", {"query": "delete or get a note"})
        assert "get_note" in found and not hidden_in(found, doors.permitted), provider
        for name in sorted(ENABLED):
            box.ran.clear()
            arguments = {} if name == "delete_old" else {"id": "1"}
            doors.call(entry, provider, *through("call_tool", scope + name, arguments, encoded=True))
            assert box.ran == ([name] if name in doors.permitted else []), provider
        box.ran.clear()
        for name in ("get_note", "set_note"):
            doors.call(entry, provider, *through("call_read_tool", scope + name, {"id": "1"}))
        assert box.ran == ["get_note"], provider


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_front_behind_a_front_is_filtered_too(box, doors, entry):
    found = doors.call(entry, "hub", *through("call_tool", "old__search_tools", {"query": "note"}))
    assert "get_note" in found and not hidden_in(found, doors.permitted)
    box.ran.clear()
    for name in ("get_note", "delete_note"):
        doors.call(entry, "hub", *through("call_tool", *through("old__call_tool", name, {"id": "1"})))
    assert box.ran == ["get_note"]


def test_hidden_tools_are_in_no_list_or_suggestion(box, doors):
    route = ("--root", box.root, "--gateway", box.connection.gateway, "--ticket", TICKET)
    printed = run("discover", "--format", "openai-tools", *route, *doors.flags).stdout
    for listed in (*doors.lists, printed):
        assert "call_tool" in str(listed) and not hidden_in(str(listed), doors.permitted)
        unscoped = json.dumps(listed).replace("notes__", "")
        assert '"name": "get_note' not in unscoped  # it is seen through search
    for entry in ENTRIES:
        for provider in PROVIDERS:
            for typo in ("delet_note", "get_elete_note"):
                replies = [
                    doors.call(entry, provider, *each)
                    for each in [(typo, {}), through("call_tool", typo, {})]
                ]
                assert not hidden_in(str(replies), doors.permitted), (entry, provider)


@pytest.mark.parametrize("entry", ["bridge --all", "relay"])
def test_the_combined_search_finds_inner_tools(box, doors, entry):
    found = doors.call(entry, "", "search_tools", {"query": "delete or get a note", "limit": 50})
    assert '"notes__get_note"' in found and not hidden_in(found, doors.permitted)
    box.ran.clear()
    doors.call(entry, "", *through("call_read_tool", "notes__get_note", {"id": "1"}))
    assert box.ran == ["get_note"]


def test_a_single_bridge_forwards_nothing_that_it_cannot_check(box, doors):
    ask, delete = doors.bridges["lax"], {"name": "delete_note", "arguments": {"id": "1"}}
    inner = {"name": "call_tool", "arguments": delete}
    box.ran.clear()
    ask.send({"jsonrpc": "2.0", "method": "tools/call", "params": inner})
    assert ask("Tools/Call", inner)["error"]["code"] == -32601
    assert ask("ping", Method="tools/call", Params=inner)["error"]["code"] == -32600
    assert ask("tools/call", {"name": ["call_tool"], "arguments": delete})["error"]["code"] == -32602
    assert box.ran == []


def test_denying_call_tool_leaves_only_what_reads(box):
    with ExitStack() as stack:
        tools = toolbox(box, stack, Policy(deny=["call_tool"]), max_tools=0)
        box.ran.clear()
        for name in ("get_note", "delete_note"):
            box.portal.call(tools.call, *through("call_tool", f"mcp__notes__{name}", {"id": "1"}))
        with pytest.raises(LzcresError):
            box.portal.call(tools.call, "mcp__notes__delete_note", {"id": "1"})
    assert box.ran == ["get_note"]


def test_approval_sees_the_innermost_tool(box):
    def asks(name, arguments):
        return tools.destructive({"function": {"name": name, "arguments": json.dumps(arguments)}})

    note = {"id": "1"}
    with ExitStack() as stack:
        tools = toolbox(box, stack, Policy(), max_tools=0)
        for provider in ("notes", "old", "lax"):
            delete = through(f"mcp__{provider}__call_tool", "delete_note", note, encoded=True)
            assert asks(*through("call_tool", *delete)) == (f"mcp__{provider}__delete_note", note)
        assert asks(*through("mcp__notes__call_tool", "get_note", note)) is None
        assert asks(*through("mcp__old__call_tool", "get_note", note))  # nothing is known about it yet
        box.portal.call(tools.call, "mcp__old__search_tools", {"query": "get_note"})
        assert asks(*through("mcp__old__call_tool", "get_note", note)) is None
        assert asks("mcp__lax__call_tool", {"tool": "delete_note"})
        box.ran.clear()
        for arguments in ({"name": "delete_note"}, {"name": "get_note", "tool": "delete_note"}):
            unasked = ("mcp__lax__call_read_tool", arguments | {"arguments": note})
            assert asks(*unasked) is None and box.portal.call(tools.call, *unasked)["isError"]
    assert box.ran == []


@pytest.fixture(scope="module")
def unrestricted(box):
    """A toolbox and a combined server with no patterns, so that only approval stands before a write."""
    with ExitStack() as stack:
        source = ImportedTools(box.connection, box.root, Policy(), print)
        ask = in_process(box, stack, partial(combined.serve_all, source, Budget(), log=print, timeout=1))
        wait_until(lambda: all(f"{each}__call_tool" in str(ask("tools/list")) for each in PROVIDERS), "tools")
        listed = ask("tools/list")["result"]["tools"]
        # What `relay --approve read-only` lets an agent run without asking.
        approved = {tool["name"] for tool in listed if is_read_only(tool)} | {"call_read_tool"}
        yield SimpleNamespace(tools=toolbox(box, stack, Policy()), ask=ask, approved=approved)


@settings(max_examples=40)
@given(disguised_calls())
@example(through("call_read_tool", "delete_note", {"id": "1"}))
@example(through("call_tool", "delete_note", {"id": "1"}))
def test_no_write_runs_without_approval(box, unrestricted, call):
    name, arguments = call
    for provider in PROVIDERS:
        box.ran.clear()
        scoped = f"{provider}__{name}"
        asked = {"id": "1", "function": {"name": f"mcp__{scoped}", "arguments": json.dumps(arguments)}}
        if not unrestricted.tools.destructive(asked):
            box.portal.call(unrestricted.tools.run, asked)
        for outer, given_arguments in [(scoped, arguments), through("call_read_tool", scoped, arguments)]:
            if outer in unrestricted.approved:
                unrestricted.ask("tools/call", {"name": outer, "arguments": given_arguments})
        assert set(box.ran) <= {"get_note", "get_file"}, provider


def test_a_single_bridge_follows_a_list_that_changes(box):
    tools = [a_tool("get_note")]
    with mock_apps(notes=tools) as server, ExitStack() as stack:
        other = SimpleNamespace(portal=box.portal, connection=Connection(gateway=server.address))
        ask = bridge(other, stack, "notes", Policy(deny=["delete_*"]))
        assert "error" in ask("tools/call", {"name": "get_tag"})
        tools += [a_tool("get_tag"), a_tool("delete_tag"), *search_definitions(9, "delete_all")]
        assert "get_tag" in str(ask("tools/call", {"name": "get_tag"})["result"])
        assert "delete_" not in str(ask("tools/list"))
        delete = {"name": "call_tool", "arguments": {"name": "delete_all"}}
        assert ask("tools/call", delete)["result"]["isError"]
        search = {"name": "search_tools", "arguments": {"query": "x"}}  # this mock's result is no tool list
        assert "left out" in str(ask("tools/call", search)["result"])
