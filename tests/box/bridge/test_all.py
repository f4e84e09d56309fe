"""`lzcres bridge --all`, as the official SDK clients see it."""

import json
import shutil
import subprocess

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

import programs
from lzcres_cli.core.secrets import HIDDEN
from support.apps import install, mock_apps, notes_app, odd_tools
from support.project import LZCRES, run
from support.servers import TICKET, until

pytestmark = pytest.mark.anyio
NOTES = ["notes__list_notes", "notes__add_note", "notes__delete_note", "notes__reindex"]
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
DISCOVER = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": {"_meta": META}})


def command(root, server, *more):
    route = ["--gateway", server.address, "--ticket", TICKET, "--timeout", "60"]
    return [LZCRES, "bridge", "--all", "--root", str(root), *route, *more]


def client(root, server, *more, **options):
    program, *arguments = command(root, server, *more)
    return Client(StdioServerParameters(command=program, args=arguments), **options)


async def listed(agent):
    """The first list may be empty on a loaded machine, since it waits for two seconds at most."""
    with anyio.fail_after(60):
        while not (tools := (await agent.list_tools()).tools):
            await anyio.sleep(0.05)
    return tools


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("legacy", [False, True])
async def test_everything_passes_between_any_two_protocol_versions(tmp_path, mode, legacy):
    progress = []
    with notes_app(legacy) as server:
        async with client(install(tmp_path, "notes"), server, mode=mode) as agent:
            assert (agent.protocol_version == "2026-07-28") == (mode == "auto")
            tools = await listed(agent)
            assert [tool.name for tool in tools] == NOTES
            assert tools[0].annotations.read_only_hint and tools[0].output_schema
            assert [tool.description.endswith(f"List before you delete. {HIDDEN}") for tool in tools[:2]] == [
                True,
                False,
            ]
            assert (await agent.call_tool(NOTES[0])).structured_content == {"notes": ["milk", HIDDEN]}

            async with anyio.create_task_group() as calls:

                async def cancel(*report):
                    progress.append(report)
                    calls.cancel_scope.cancel()

                await agent.call_tool("notes__reindex", {"seconds": 600}, progress_callback=cancel)
            await until(lambda: server.events, "the cancellation")
            assert (progress, server.events) == ([(1, 2, f"half {HIDDEN}")], ["cancelled"])


async def test_search_never_finds_or_runs_a_hidden_tool(tmp_path):
    with notes_app() as server:
        options = ("--max-tools", "2", "--deny", "notes__delete_*")
        async with client(install(tmp_path, "notes"), server, *options) as agent:
            assert [tool.name for tool in await listed(agent)] == [
                "search_tools",
                "call_read_tool",
                "call_tool",
            ]

            async def search(query):
                return (await agent.call_tool("search_tools", {"query": query})).structured_content["tools"]

            (best, *_) = await search("待办")
            assert best["name"] == "notes__add_note" and "List before you delete." in best["description"]
            add = {"name": "notes__add_note", "arguments": {"title": "x"}}
            assert (await agent.call_tool("call_read_tool", add)).is_error
            assert (await agent.call_tool("call_tool", add)).content[0].text == "added x"
            for name in ("notes__delete_note", "notes__redraw"):
                assert name not in [tool["name"] for tool in await search(name)]
                assert (await agent.call_tool("call_tool", {"name": name, "arguments": {"id": 1}})).is_error
                with pytest.raises(MCPError, match="Unknown tool"):
                    await agent.call_tool(name, {"id": 1})
        assert server.events == []


async def test_invalid_definitions_are_repaired_and_arguments_get_their_names_back(tmp_path):
    with mock_apps(odd=odd_tools()) as server:
        async with client(install(tmp_path, "odd"), server) as agent:
            found, *others = await listed(agent)
            assert (found.input_schema["required"], len(others)) == (["filter_id"], 3)
            assert [bool(tool.output_schema) for tool in others] == [False, False, True]
            result = await agent.call_tool(found.name, {"filter_id": "7"})
    assert json.loads(result.content[0].text) == ["查找", {"filter[id]": "7"}]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_client_is_told_of_a_new_app_while_another_hangs(tmp_path, mode):
    changed = anyio.Event()

    async def on_message(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            changed.set()

    with mock_apps(stuck="hung") as server, anyio.fail_after(50):
        root = install(tmp_path, "stuck", "todo")
        async with client(root, server, mode=mode, message_handler=on_message) as agent:
            await listed(agent)
            changed = anyio.Event()
            if mode == "auto":
                async with agent.listen(tools_list_changed=True) as events:
                    install(root, "books")
                    await anext(aiter(events))
            else:
                install(root, "books")
                await changed.wait()
            while len(tools := await listed(agent)) < 2:
                await anyio.sleep(0.05)
    assert [tool.name for tool in tools] == ["books__add_todo", "todo__add_todo"]


TYPESCRIPT = """
import { readFileSync } from "node:fs";
const load = (old, current) =>
  import(`@modelcontextprotocol/${current}`).catch(() => import(`@modelcontextprotocol/sdk/${old}`));
const { Client } = await load("client/index.js", "client");
const { StdioClientTransport } = await load("client/stdio.js", "client/stdio");
const { command: [command, ...args], options, call } = JSON.parse(readFileSync(0, "utf8"));
const client = new Client({ name: "test", version: "1" }, options);
await client.connect(new StdioClientTransport({ command, args }));
let tools = [];
while (!tools.length) ({ tools } = await client.listTools());
const result = await client.callTool({ name: tools[0].name, arguments: call });
await client.close();
console.log(JSON.stringify([tools.length, result]));
"""


@pytest.mark.extra
@pytest.mark.parametrize(
    ("sdk", "options"), [("ts-sdk", {}), ("ts-sdk2", {"versionNegotiation": {"mode": {"pin": "2026-07-28"}}})]
)
def test_the_typescript_clients(tmp_path, tool, sdk, options):
    node = shutil.which("node", path=programs.node_path()) or pytest.skip("needs Node.js")

    def ask(app, server, call):
        given = {"command": command(install(tmp_path / app, app), server), "options": options, "call": call}
        line = [node, "--input-type=module", "-e", TYPESCRIPT]
        return json.loads(
            subprocess.check_output(line, input=json.dumps(given).encode(), cwd=tool(sdk), timeout=120)
        )

    with notes_app() as server:
        count, result = ask("notes", server, {})
        assert (count, result["structuredContent"]) == (4, {"notes": ["milk", HIDDEN]})
    with mock_apps(odd=odd_tools()) as server:
        count, result = ask("odd", server, {"filter_id": "7"})
        assert count == 4 and "filter[id]" in result["content"][0]["text"]


def test_a_rejected_ticket_is_explained_and_not_shown(tmp_path):
    with mock_apps() as server:
        server.ticket = "another-ticket"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command(install(tmp_path, "todo"), server), text=True, **pipes) as bridge:
            print(DISCOVER, file=bridge.stdin, flush=True)
            warning = bridge.stderr.readline()
            hint = bridge.stderr.readline()
            rest = hint + "".join(bridge.communicate(timeout=60))
    assert "cloud.lazycat.app.todo" in warning and "401" in warning
    assert bridge.returncode == 0 and TICKET not in warning + rest
    assert hint.startswith("hint: ") and "\\n" not in hint


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "`--all`"),
        (["--all", "org.todo"], "cannot be used together"),
        (["--all", "--url", "http://127.0.0.1:1/mcp"], "cannot be used together"),
        (["org.todo", "--max-tools", "1", "--gateway", "127.0.0.1:1"], "only applies with `--all`"),
        (["--all", "--root", "absent", "--gateway", "127.0.0.1:1"], "is not a folder"),
        (["--all", "--max-tools", "-1"], "--max-tools"),
    ],
)
def test_wrong_usage(arguments, words):
    done = run("bridge", *arguments)
    assert done.returncode == 2 and words in done.stderr
