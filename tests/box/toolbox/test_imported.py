"""The source behind `bridge --all` and `relay` follows providers, the root and the ticket."""

import asyncio
from contextlib import asynccontextmanager

import anyio
import pytest

from lzcres_cli import LzcresError
from lzcres_cli.box.toolbox import imported, link
from lzcres_cli.core.secrets import HIDDEN
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.server.source import ToolCall
from lzcres_cli.project.runtime import PROVIDERS, digest_path
from support.apps import install, mock_apps, notes_app, uninstall
from support.mock_mcp import HELLO, STREAM, a_tool, mock
from support.project import write
from support.servers import TICKET

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(imported, "POLL", 0.02)
    monkeypatch.setattr(imported, "FIRST_WAIT", 60)
    monkeypatch.setattr(link, "FIRST_RETRY", 0.02)


@asynccontextmanager
async def running(root, server, **connection):
    problems, changed = [], asyncio.Event()
    route = Connection(gateway=server.address, timeout=600, **connection)
    source = imported.ImportedTools(route, root, Policy(), problems.append)
    source.problems, source.changed, source.on_change = problems, changed, lambda _user: changed.set()
    async with source.running():
        with anyio.fail_after(50):
            yield source


async def names(source):
    return [tool.name for tool in await source.tools("")]


async def announced(source):
    await source.changed.wait()
    source.changed.clear()
    return await names(source)


async def test_a_hung_provider_is_waited_for_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(imported, "FIRST_WAIT", 0.3)
    with mock_apps(stuck="hung") as server:
        async with running(
            install(tmp_path, "stuck", "todo"), server, ticket=lambda: server.ticket or "a"
        ) as source:
            assert (await names(source) or await announced(source)) == ["todo__add_todo"]
            monkeypatch.setattr(imported, "FIRST_WAIT", 600)
            assert await names(source) == ["todo__add_todo"]
            server.ticket = "renewed"
            assert await names(source) == ["todo__add_todo"]


async def test_a_dead_provider_joins_and_a_call_says_when_it_is_down_again(tmp_path):
    with mock_apps(todo=502) as server:
        async with running(install(tmp_path, "todo"), server) as source:
            assert await names(source) == []
            assert [problem.cause for problem in source.problems] == ["backend-down"]
            server.apps["todo"] = [a_tool()]
            assert await announced(source) == ["todo__add_todo"]
            call = ToolCall((await source.tools(""))[0], {})
            server.apps["todo"] = 502
            while len(source.problems) < 2:
                with pytest.raises(LzcresError, match="502"):
                    await source.call(call)
            server.apps["todo"] = [a_tool()]
            assert "add_todo" in (await source.call(call))["content"][0]["text"]


async def test_installed_and_removed_apps_are_announced(tmp_path):
    with mock_apps() as server:
        async with running(install(tmp_path, "todo"), server) as source:
            assert await names(source) == ["todo__add_todo"]
            assert await source.tools("") is await source.tools("")
            install(tmp_path, "books")
            assert await announced(source) == ["books__add_todo", "todo__add_todo"]
            uninstall(tmp_path, "todo")
            assert await announced(source) == ["books__add_todo"]


async def test_a_providers_own_change_is_announced(tmp_path):
    tools = [a_tool()]

    def stream(call):
        call.begin(200, STREAM)
        call.repeat('data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n\n', 0.05)

    hello = HELLO | {"capabilities": {"tools": {"listChanged": True}}}
    with mock(
        {"initialize": lambda _: hello, "tools/list": lambda _: {"tools": tools}, "GET": stream}
    ) as server:
        async with running(install(tmp_path, "todo"), server) as source:
            assert await names(source) == ["todo__add_todo"]
            tools.append(a_tool("more"))
            assert await announced(source) == ["todo__add_todo", "todo__more"]


async def test_the_first_list_after_a_ticket_arrives_or_is_renewed_has_the_tools(tmp_path):
    tickets = [None]
    with mock_apps() as server:
        server.ticket = TICKET
        async with running(install(tmp_path, "todo"), server, ticket=lambda: tickets[-1]) as source:
            assert (await names(source), server.seen) == ([], [])
            tickets.append("expired-ticket")
            assert await names(source) == []
            assert [problem.cause for problem in source.problems] == ["unauthorized"]
            assert "expired-ticket" not in repr(source.problems)
            tickets.append(TICKET)
            await source.refresh()
            assert source.changed.is_set() and await names(source) == ["todo__add_todo"]


async def test_a_ticket_file_may_appear_later(tmp_path):
    with mock_apps() as server:
        server.ticket = TICKET
        async with running(install(tmp_path, "todo"), server, ticket_file=tmp_path / "ticket") as source:
            assert await names(source) == [] and "does not exist" in source.problems[0].message
            (tmp_path / "ticket").write_text(TICKET)
            assert await announced(source) == ["todo__add_todo"]


async def test_a_renewed_ticket_does_not_abort_a_call_and_a_later_greeting_has_instructions(tmp_path):
    tickets = [TICKET]
    with notes_app(legacy=True) as server:
        async with running(install(tmp_path, "notes"), server, ticket=lambda: tickets[-1]) as source:
            slow = (await source.tools(""))[-1]
            call = ToolCall(slow, {"seconds": 0.5}, progress=lambda *_: tickets.append("renewed-ticket"))
            assert (await source.call(call))["content"][0]["text"] == "done"
            assert (await source.instructions("")).endswith(f"notes__*:\nList before you delete. {HIDDEN}")


async def test_an_upgrade_brings_new_instructions_and_a_result_is_always_json(tmp_path):
    hello = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "instructions": "old"}
    result = {"content": [], "structuredContent": {"mean": float("nan")}}
    with mock({"server/discover": lambda _: hello, "tools/call": lambda _: result}) as server:
        async with running(install(tmp_path, "todo"), server) as source:
            (tool,) = await source.tools("")
            assert (await source.call(ToolCall(tool, {})))["structuredContent"] == {"mean": None}
            hello["instructions"] = "new"
            write(tmp_path, {digest_path(PROVIDERS, "cloud.lazycat.app.todo", "default"): "2"})
            await source.changed.wait()
            assert (tool.instructions, (await source.tools(""))[0].instructions) == ("old", "new")


async def test_another_users_ticket_may_bring_other_tools(tmp_path):
    tickets = ["ann-ticket"]

    def tools(call):
        return {"tools": [a_tool(call.headers["X-HC-USER-TICKET"][:3])]}

    with mock({"tools/list": tools}) as server:
        async with running(install(tmp_path, "todo"), server, ticket=lambda: tickets[-1]) as source:
            assert await names(source) == ["todo__ann"]
            tickets.append("bob-ticket")
            assert await announced(source) == ["todo__bob"]
