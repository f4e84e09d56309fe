"""`--allow` and `--deny` are applied by the bridge that the entry starts."""

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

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
