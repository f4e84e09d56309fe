"""What a search says about operations that are off or were skipped."""

import json

import pytest

from support.project import PACKAGE, run, write
from support.serving import served

FILLERS = "".join(f"  - {{name: get_{n}, method: GET, path: /{n}}}\n" for n in range(45))
FILE = f"""
version: 1
api: http://web:8080
tools:
  - {{name: list_notes, method: GET, path: /notes}}
  - {{name: create_token, method: POST, path: /tokens, enabled: false}}
{FILLERS}
x-generated:
  skipped: {{stream_events: Stream the events.}}
"""


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory):
    with served(tmp_path_factory.mktemp("absent"), FILE) as running:
        yield running


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("make a token", "`create_token` fits best, but the app's author has turned it off."),
        ("创建令牌", "`create_token` fits best"),
        ("stream events", "`stream_events` fits best, but it cannot be offered"),
    ],
)
def test_it_is_explained_and_not_offered(sidecar, query, hint):
    found = sidecar.call("search_tools", {"query": query})["structuredContent"]
    assert hint in found["hint"]
    assert not {"create_token", "stream_events"} & {each["name"] for each in found["tools"]}
    assert sidecar.call("call_tool", {"name": "create_token"})["isError"]


def test_another_request_gets_no_hint(sidecar):
    assert "hint" not in sidecar.call("search_tools", {"query": "my notes"})["structuredContent"]


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize(
    ("flags", "mentioned"),
    [(["--deny", "get_1"], True), (["--deny", "create_*"], False), (["--allow", "get_*"], False)],
)
def test_a_bridge_explains_it_unless_a_filter_removes_it(sidecar, tmp_path, everything, flags, mentioned):
    write(tmp_path, {f"mcp-providers/{PACKAGE}/default/mcp.yml": "endpoint: /mcp\n"})
    greeting = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    search = {"name": "search_tools", "arguments": {"query": "make a token"}}
    requests = [("initialize", greeting), ("tools/list", {}), ("tools/call", search)]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        for number, (method, params) in enumerate(requests)
    ]
    address = ["--gateway", sidecar.url.split("/")[2], "--root", tmp_path, "--ticket", "a-ticket"]
    address += ["-H", "X-HC-User-ID: owner", "-H", "X-HC-User-Role: ADMIN"]
    done = run("bridge", "--all" if everything else PACKAGE, *address, *flags, input="\n".join(lines) + "\n")
    replies = {reply.get("id"): reply for reply in map(json.loads, done.stdout.splitlines())}
    assert "result" in replies[2], done.stdout + done.stderr
    assert ("create_token" in done.stdout) == mentioned
