"""Another MCP server behind the sidecar: an app's own, or a stdio one. The servers are the official SDK's."""

import json
import sys

import pytest
from starlette.responses import PlainTextResponse

from lzcres_cli.core.secrets import HIDDEN
from support.project import write
from support.servers import serve
from support.serving import GUEST, TOKEN, served, text_of

SERVER = f"""
from mcp.server.mcpserver import MCPServer

server = MCPServer("shelf")

@server.tool()
def key() -> str:
    return {TOKEN!r}

@server.prompt()
def review(title: str) -> str:
    return "Review " + title

@server.resource("shelf://books/{{number}}")
def book(number: str) -> str:
    return f"Book {{number}} " + {TOKEN!r}

if __name__ == "__main__":
    server.run()
"""
PROXY = 'version: 1\nmcp: http://web/mcp\nauth: "Authorization: Bearer {token}"\n'


@pytest.fixture(scope="module")
def app():
    """Yields its URL, and the headers of each request."""
    namespace = {"__name__": "shelf"}
    exec(SERVER, namespace)
    inner = namespace["server"].streamable_http_app()
    seen = []

    async def guarded(scope, receive, send):
        headers = {name.decode(): value.decode() for name, value in scope.get("headers", ())}
        seen.append(headers)
        allowed = scope["type"] != "http" or headers.get("authorization") == f"Bearer {TOKEN}"
        await (inner if allowed else PlainTextResponse("no", 401))(scope, receive, send)

    with serve(guarded) as running:
        yield f"http://127.0.0.1:{running.port}/mcp", seen


@pytest.mark.parametrize("kind", ["proxy", "stdio"])
def test_tools_prompts_and_resources_pass_without_the_token(tmp_path, app, kind):
    url, seen = app
    write(tmp_path, {"shelf.py": SERVER})
    stdio = json.dumps({"version": 1, "command": [sys.executable, "shelf.py"]})
    with served(tmp_path, PROXY, "--api", url) if kind == "proxy" else served(tmp_path, stdio) as server:
        assert text_of(server.call("key")) == HIDDEN
        assert [each["name"] for each in server.post("prompts/list").json()["result"]["prompts"]] == [
            "review"
        ]
        prompt = server.post("prompts/get", {"name": "review", "arguments": {"title": "Maps"}})
        assert "Review Maps" in prompt.text
        assert "shelf://books/{number}" in server.post("resources/templates/list").text
        [book] = server.post("resources/read", {"uri": "shelf://books/7"}).json()["result"]["contents"]
        assert book["text"] == f"Book 7 {HIDDEN}"
        assert "error" in server.post("prompts/get", {"name": "other"}).json()
        assert server.post("tools/list", headers=GUEST).status_code == 403
    assert not any(name.startswith("x-hc-") for headers in seen for name in headers)


def test_a_wrong_token_says_where_to_enter_it(tmp_path, app):
    with served(tmp_path, PROXY, "--api", app[0], token="wrong-token") as server:
        result = server.call("key")
        assert result["isError"] and "`mcp_app_token`" in text_of(result)
        assert "`mcp_app_token`" in server.post("lzcres/health").text
