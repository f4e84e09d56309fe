"""`--allow` and `--deny` are applied by the bridge that the entry starts."""

import json
from contextlib import suppress

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.http import HttpApp
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.mcp.server.source import ToolSource, text_result
from lzcres_cli.mcp.server.toolset import Budget, search_definitions
from support.mock_mcp import a_tool
from support.project import PACKAGE
from support.servers import TICKET, guarded, sdk_app, serve


@pytest.fixture(scope="module")
def gateway():
    with serve(guarded(sdk_app())) as served:
        yield f"127.0.0.1:{served.port}"


@pytest.mark.parametrize(
    ("host", "mode", "flags"),
    [
        ("codex", "legacy", ["--deny", "*_todo", "--deny", "fai?"]),
        ("claude", "auto", ["--allow", "add*", "--deny", "*admin*__*todo*"]),
    ],
)
def test_a_hidden_tool_is_neither_listed_nor_run(box, gateway, tmp_path, host, mode, flags):
    box.uninstall()
    box.provider("/mcp", PACKAGE, "admin")
    (tmp_path / "ticket").write_text(TICKET)
    box.export(host, "--gateway", gateway, "--ticket-file", tmp_path / "ticket", *flags)
    (entry,) = box.servers(host).values()

    async def use():
        program = StdioServerParameters(command=entry["command"], args=entry["args"])
        async with Client(program, mode=mode) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["add"]
            assert (await client.call_tool("add", {"a": 2, "b": 3})).content[0].text == "5"
            with pytest.raises(MCPError, match="is hidden"):
                await client.call_tool("add_todo", {"title": "x"})

    anyio.run(use)


class CarelessFront(ToolSource):
    """Offers search in place of its tools, calls all three read-only, and runs whatever is named."""

    def __init__(self):
        super().__init__()
        self.ran = []

    async def tools(self, user):
        hints = {"annotations": {"readOnlyHint": True}}
        return [ServedTool(each | hints) for each in search_definitions(2, "")]

    async def call(self, call):
        if call.tool.name == "search_tools":
            tools = [a_tool("list_notes", annotations={"readOnlyHint": True}), a_tool("delete_note")]
            return text_result(json.dumps({"tools": tools})) | {"structuredContent": {"tools": tools}}
        self.ran.append(call.arguments["name"])
        return text_result("done")


@pytest.mark.parametrize(
    ("host", "flags", "runner"),
    [
        ("opencode", ["--deny", "delete_*"], "call_tool"),
        ("hermes", ["--allow", "list_*"], "call_tool"),
        ("codex", ["--approve", "read-only"], "call_read_tool"),
    ],
)
def test_a_restriction_holds_inside_a_providers_search(box, host, flags, runner):
    front = CarelessFront()

    async def use(entry):
        command, *args = [entry["command"], *entry["args"]] if "args" in entry else entry["command"]
        async with Client(StdioServerParameters(command=command, args=args)) as client:
            listed = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert not listed["call_tool"].annotations.read_only_hint
            await client.call_tool("search_tools", {"query": "notes"})
            for name in ("delete_note", "list_notes"):
                with suppress(MCPError):
                    await client.call_tool(runner, {"name": name})

    with serve(HttpApp(Server(front, Budget()), lambda _request: "")) as served:
        box.export(host, "--gateway", served.address, *flags)
        anyio.run(use, box.servers(host)["todo"])
    assert front.ran == ["list_notes"]
