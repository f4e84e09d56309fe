"""Change each field of what a server sends. No user of the client may crash or hang."""

import json
from contextlib import suppress

import anyio
import pytest

from lzcres_cli import Provider, open_toolbox
from lzcres_cli.author.probe.run import probe
from lzcres_cli.box.bridge import single
from lzcres_cli.box.call.arguments import read_given
from lzcres_cli.box.call.run import call_tool
from lzcres_cli.core.errors import LzcresError
from support.mock_mcp import HELLO, STREAM, a_tool, mock, target_of, usual
from support.project import PACKAGE
from support.sampling import sample
from support.valid_replies import changes

pytestmark = pytest.mark.anyio
PROGRESS = {"progressToken": "TOKEN", "progress": 1, "total": 2, "message": "half"}
ERROR = {"code": -32042, "message": "no", "data": {"supported": ["1"], "elicitations": [{"url": "u"}]}}
INPUT = {"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}}
# The request to answer, and the first message of the response's stream.
MESSAGES = {
    "request": ("tools/list", {"id": "p", "method": "ping", "params": {}}),
    "progress": ("tools/call", {"method": "notifications/progress", "params": PROGRESS}),
    "greeting": ("initialize", {"id": "ID", "result": HELLO}),
    "list": ("tools/list", {"id": "ID", "result": {"tools": [a_tool()]}}),
    "result": ("tools/call", {"id": "ID", "result": {"content": [{"type": "text", "text": "a"}]}}),
    "error": ("tools/call", {"id": "ID", "error": ERROR}),
    "input": ("tools/call", {"id": "ID", "result": INPUT}),
}


async def by_probe(server):
    report = (await probe(target_of(server))).as_json()
    assert report["ok"] or report["message"]


async def by_call(server):
    with suppress(LzcresError):
        await call_tool(target_of(server), "add_todo", read_given([], None), lambda *_progress: None)


async def by_bridge(server):
    async def lines():
        for key, method in enumerate(("initialize", "tools/list", "tools/call")):
            params = {"name": "add_todo", "_meta": {"progressToken": 1}}
            yield json.dumps({"jsonrpc": "2.0", "id": key, "method": method, "params": params}).encode()

    received = []
    await single.serve(target_of(server), lines(), received.append, lambda _error: None)
    assert sorted(each["id"] for each in received if "method" not in each) == [0, 1, 2]
    assert all(isinstance(each.get("method", ""), str) for each in received)


async def by_toolbox(server):
    provider = Provider(PACKAGE, "default", "/mcp", "demo")
    async with open_toolbox([provider], None, gateway=server.address, timeout=60) as toolbox:
        answer = await toolbox.run({"function": {"name": "mcp__demo__add_todo", "arguments": {}}})
        assert "hit a bug" not in f"{answer} {toolbox.problems}"


@pytest.mark.parametrize(
    ("user", "kind"),
    [
        (user, kind)
        for user in (by_probe, by_call, by_bridge, by_toolbox)
        for kind, (method, _valid) in MESSAGES.items()
        if not (user is by_probe and method == "tools/call")
    ],
)
async def test_each_changed_field(user, kind):
    method, valid = MESSAGES[kind]

    def answer(call):
        token = call.params.get("_meta", {}).get("progressToken")
        first = json.dumps(changed).replace('"ID"', json.dumps(call.message["id"]))
        events = [first.replace('"TOKEN"', json.dumps(token)), call.envelope(result=usual(call))]
        call.send(200, "".join(f"data: {event}\n\n" for event in events), STREAM)

    with mock({method: answer}) as server:
        for label, changed in sample(changes({"jsonrpc": "2.0", **valid})):  # noqa: B007 - `answer` reads it
            print(label)  # shown if it fails
            with anyio.fail_after(60):
                await user(server)
