"""`lzcres serve` in front of a stdio server."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import pytest

from lzcres_cli.core.secrets import HIDDEN
from support.servers import until, wait_until
from support.serving import ADMIN, GUEST, TOKEN, sdk_client, served, text_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SERVER = """
import json, os, sys, time
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def tool(name, **more): return {"name": name, "inputSchema": {"type": "object"}, **more}
tools = [tool(name) for name in ("info", "exit", "hang", "grow")]
tools.append(tool("big", outputSchema={"type": "object", "required": ["rows"]}))
tools.append(tool("widget", _meta={"ui": {"visibility": ["app"]}}))
print("a log line on stdout", flush=True)
print("starting with", os.environ["KEY"], file=sys.stderr, flush=True)
for line in sys.stdin:
    message = json.loads(line)
    method, params, result = message["method"], message.get("params", {}), {"content": []}
    name = params.get("name")
    if method == "notifications/cancelled":
        open("cancelled", "w").close()
    if name == "hang":
        open("hanging", "w").close()
    if "id" not in message or name == "hang":
        continue
    if method == "initialize":
        result = {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "instructions": "Be kind.",
                  "serverInfo": {"name": "s", "version": "1"}}
    elif method == "tools/list":
        result = {"tools": tools}
    elif name == "exit":
        sys.exit(3)
    elif name == "grow":
        tools.append(tool("grown"))
        send(method="notifications/tools/list_changed")
    elif name == "big":
        result = {"content": [{"type": "text", "text": "x" * 200_000}], "structuredContent": {"rows": []}}
    elif name == "info":
        if token := params.get("_meta", {}).get("progressToken"):
            send(method="notifications/progress", params={"progressToken": token, "progress": 1, "total": 2})
        result["structuredContent"] = {"pid": os.getpid(), "env": dict(os.environ)}
    send(id=message["id"], result=result)
"""


def stdio(folder, more="", user="", script=SERVER):
    (folder / "server.py").write_text(script)
    command, env = json.dumps([sys.executable, "server.py"]), json.dumps({"KEY": "{token}", "WHO": user})
    return served(folder, f"version: 1\ncommand: {command}\nenv: {env}\naccess: users\n{more}", PRIVATE="1")


def pid(server, headers=ADMIN):
    return server.call("info", {}, headers)["structuredContent"]["pid"]


def restarted(server, headers=ADMIN):
    result = server.call("info", {}, headers)
    noted = "was restarted" in text_of(result)
    assert noted == ("lzcres/note" in result["structuredContent"])
    return noted


def exists(number):
    return Path(f"/proc/{number}").exists()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with stdio(tmp_path_factory.mktemp("stdio")) as server:
        yield server


def test_the_environment_is_clean_and_the_token_is_masked(server):
    env = server.call("info")["structuredContent"]["env"]
    assert env["KEY"] == HIDDEN and not env.keys() & {"PRIVATE", "LZCRES_API_TOKEN", "PYTHONPATH"}
    assert f"KEY={TOKEN}\0" in Path(f"/proc/{pid(server)}/environ").read_text()
    assert f"starting with {HIDDEN}" in server.log.read_text()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_instructions_progress_and_cancellation_pass_through(server, mode):
    folder, reports = server.log.parent, []
    for name in ("hanging", "cancelled"):
        (folder / name).unlink(missing_ok=True)

    async def on_progress(*report):
        reports.append(report)

    async def main():
        async with sdk_client(server.url, mode) as client:
            assert client.instructions == "Be kind."
            assert "widget" not in [tool.name for tool in (await client.list_tools()).tools]
            await client.call_tool("info", {}, progress_callback=on_progress)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(client.call_tool, "hang", {})
                await until((folder / "hanging").exists, "the call")
                tasks.cancel_scope.cancel()
            await until((folder / "cancelled").exists, "the cancellation")

    anyio.run(main)
    assert reports == [(1, 2, None)]


def test_a_changed_list_is_announced(server):
    with server.http.stream("GET", server.url, headers=GUEST | {"Mcp-Session-Id": "a"}) as stream:
        server.call("grow", {}, GUEST)
        assert "list_changed" in next(line for line in stream.iter_lines() if line.startswith("data"))
    assert "grown" in server.post("tools/list", {}, GUEST).text
    assert "grown" not in server.post("tools/list").text


def test_a_truncated_result_is_a_success(server):
    async def main():
        async with sdk_client(server.url, "legacy") as client:
            return await client.call_tool("big", {})

    result = anyio.run(main)
    assert not result.is_error and result.meta == {"lzcres/truncated": True}
    assert len(result.content[0].text) == 50_000 and "truncated" in result.content[1].text


def test_the_mask_is_not_written_back(server):
    result = server.call("info", {"env": server.call("info")["structuredContent"]["env"]})
    assert result["isError"] and "did not run" in text_of(result)


def test_a_server_that_runs_is_healthy(server):
    assert server.post("lzcres/health").json()["result"] == {"problems": []}


def test_each_user_has_a_process_that_is_restarted(server):
    first, guests = pid(server), pid(server, GUEST)
    assert pid(server) == first != guests
    crashed = server.call("exit")
    assert "exited without answering" in text_of(crashed) and "may have made the change" in text_of(crashed)
    assert crashed["_meta"] == {"lzcres/unreachable": True}
    assert [restarted(server), restarted(server), restarted(server, GUEST)] == [True, False, False]
    assert pid(server) != first and pid(server, GUEST) == guests
    os.kill(guests, 9)
    wait_until(lambda: not exists(guests), "the process to exit")
    assert pid(server, GUEST) != guests


def test_the_number_of_processes_is_bounded(tmp_path):
    with ThreadPoolExecutor() as threads, stdio(tmp_path, "max_processes: 1", user="{user}") as server:
        first = pid(server)
        guest = server.call("info", {}, GUEST)["structuredContent"]
        assert guest["env"]["WHO"] == "guest" and not exists(first)
        assert restarted(server)
        guest = server.call("info", {}, GUEST)["structuredContent"]
        threads.submit(server.call, "hang", {}, GUEST)
        wait_until((tmp_path / "hanging").exists, "the call")
        assert "busy with other users" in text_of(server.call("info"))
    assert not exists(guest["pid"])


def test_an_idle_process_is_stopped(tmp_path):
    with stdio(tmp_path, "idle: 0.3") as server:
        first = pid(server)
        wait_until(lambda: not exists(first), "the process to exit")
        assert restarted(server) and pid(server) != first


def test_a_server_that_cannot_start_says_why(tmp_path):
    with stdio(tmp_path, script="import no_such_module") as server:
        assert "No module named 'no_such_module'" in server.post("tools/list").json()["error"]["message"]
        assert "No module named 'no_such_module'" in server.post("lzcres/health").text
        result = server.call("info")
        assert result["isError"] and result["_meta"] == {"lzcres/unreachable": True}
