"""Arguments and results arrive as they were, through every hop."""

import re
import subprocess

import pytest
from starlette.requests import Request
from starlette.responses import Response

from lzcres_cli import Provider, open_toolbox
from lzcres_cli.box.toolbox.functions import result_text
from lzcres_cli.core import jsontext
from lzcres_cli.core.secrets import HIDDEN
from lzcres_cli.mcp.server.versions import result_for
from support.apps import install
from support.mock_mcp import HELLO, a_tool
from support.project import LZCRES, run
from support.relay import start_relay
from support.servers import TICKET, serve, wait_until

PACKAGE = "cloud.lazycat.app.bank"
NUMBERS = f"[1.000000000000000001,19.90,{2**64 + 1},1E+2,-0,1e-400,{'9' * 5000}]"
ARGUMENTS = f'{{"n":{NUMBERS}}}'
OPENING = '{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}'


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    """Its tool `echo` copies the text of its arguments into its result, without parsing it."""

    async def app(scope, receive, send):
        body = (await Request(scope, receive).body()).decode()
        message = jsontext.loads(body or "{}")
        if message.get("method") == "tools/call":
            served.calls.append(body)
            arguments = re.search(r'\{"n": ?\[.*?\]\}', body)[0]
            result = f'{{"content":[],"structuredContent":{arguments}}}'
        elif message.get("method") == "tools/list":
            result = jsontext.dumps({"tools": [a_tool("echo", inputSchema=schema)]})
        elif message.get("method") == "initialize":
            result = jsontext.dumps(HELLO)
        else:
            status = 202 if "method" in message and "id" not in message else 405
            return await Response(status_code=status)(scope, receive, send)
        text = f'{{"jsonrpc":"2.0","id":{jsontext.dumps(message["id"])},"result":{result}}}'
        return await Response(text, media_type="application/json")(scope, receive, send)

    schema = {"type": "object", "properties": {"n": {"type": "array", "items": {"type": "number"}}}}
    with serve(app, lifespan="off") as served:
        served.calls = []
        served.root = install(tmp_path_factory.mktemp("root"), "bank")
        served.flags = ["--root", served.root, "--gateway", served.address, "--timeout", "60"]
        yield served


def squeezed(text):
    return re.sub(r"\s", "", text)


def request(id, method, params):
    return f'{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}\n'


@pytest.mark.parametrize(
    ("flags", "params"),
    [
        ([PACKAGE], f'{{"name":"echo","arguments":{ARGUMENTS}}}'),
        ([PACKAGE, "--deny", "x"], f'{{"name":"echo","arguments":{ARGUMENTS}}}'),
        (
            ["--all"],
            jsontext.dumps(
                {"name": "call_tool", "arguments": {"name": "bank__echo", "arguments": ARGUMENTS}}
            ),
        ),
    ],
    ids=["one", "restricted", "all"],
)
def test_the_bridges_keep_digits_and_reject_the_mask(bank, flags, params):
    command = [LZCRES, "bridge", *flags, *bank.flags, "--ticket", TICKET]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bridge:

        def ask(method, params):
            print(request(1, method, params), file=bridge.stdin, flush=True)
            return next(line for line in bridge.stdout if '"id":1' in line)

        ask("initialize", OPENING)
        wait_until(lambda: "echo" in ask("tools/list", "{}"), "the list")
        assert f'"structuredContent":{ARGUMENTS}' in ask("tools/call", params)
        bank.calls.clear()
        assert "stands for a secret" in ask("tools/call", re.sub(r'n(?=\\?":\[)', HIDDEN, params))
        assert bank.calls == []


def test_the_relay_keeps_digits(bank, tmp_path):
    with start_relay(tmp_path, *bank.flags) as relay:
        wait_until(lambda: "bank__echo" in relay.tools(), "the list")
        result = relay.mcp(
            "tools/call",
            {
                "name": "call_tool",
                "arguments": {"name": "bank__echo", "arguments": '{"n":[19.90,1.000000000000000001]}'},
            },
        )
    assert squeezed(result["result"]["content"][0]["text"]) == '{"n":[19.90,1.000000000000000001]}'


@pytest.mark.parametrize("form", ["text", "json"])
def test_call_keeps_digits(bank, form):
    numbers = NUMBERS.replace("9" * 5000, "9" * 500).replace(",-0,", ",-0.0,")
    words = [f"n={each}" for each in numbers.strip("[]").split(",")]
    given = words if form == "text" else ["--json", f'{{"n":{numbers}}}']
    done = run("call", PACKAGE, "echo", *given, *bank.flags, "--format", form)
    assert done.returncode == 0 and numbers in squeezed(done.stdout), done.stderr


@pytest.mark.anyio
async def test_the_toolbox_keeps_digits(bank):
    provider = Provider(PACKAGE, "default", "/mcp", "bank")
    async with open_toolbox([provider], TICKET, gateway=bank.address, timeout=60) as toolbox:
        reply = await toolbox.run({"function": {"name": "mcp__bank__echo", "arguments": ARGUMENTS}})
    assert squeezed(reply["content"]) == ARGUMENTS


def test_structured_content_is_dropped_only_if_the_text_repeats_it():
    def result(text, structured):
        return {"content": [{"type": "text", "text": text}], "structuredContent": jsontext.loads(structured)}

    assert result_text(result("Done.", '{"id": 7}')) == 'Done.\n{"id": 7}'
    assert result_text(result("[7]", '{"result": [7]}')) == "[7]"
    assert result_text(result("1.0", "1.000000000000000001")) == "1.0\n1.000000000000000001"
    assert result_for("2025-11-25", result("Done.", "[7]"))["content"][1]["text"] == "[7]"


def test_json_that_is_too_deep_to_pass_on_is_invalid():
    with pytest.raises(ValueError, match="nested too deeply"):
        jsontext.loads("[" * 900 + "1.10" + "]" * 900)
