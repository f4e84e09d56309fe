"""Prompts, resources and links to files pass through `bridge --all` and `relay`."""

import base64
import json
import sys
from contextlib import contextmanager

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters

from support.apps import install
from support.project import LZCRES, write
from support.relay import start_relay
from support.servers import TICKET, wait_until
from support.serving import ADMIN, Api, served

PDF = b"%PDF-1.4\n" + bytes(range(256)) * 4000
REST = "version: 1\napi: http://web\ntools: [{name: get_file, method: GET, path: /file}]\n"
PROMPTS = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("shelf")
server.tool(name="ping")(lambda: "pong")
server.prompt(name="review")(lambda: "Review it.")
server.resource("shelf://book", name="book")(lambda: "A book.")
server.run()
"""
IDENTITY = [word for name, value in ADMIN.items() for word in ("-H", f"{name}: {value}")]


def through_bridge(root, sidecar, use):
    address = [
        "--root",
        str(install(root, "notes")),
        "--gateway",
        sidecar.url.split("/")[2],
        "--ticket",
        TICKET,
    ]

    async def main():
        program = StdioServerParameters(command=LZCRES, args=["bridge", "--all", *address, *IDENTITY])
        with anyio.fail_after(60):
            async with Client(program) as client:
                while not (await client.list_tools()).tools:
                    await anyio.sleep(0.1)
                return await use(client)

    return anyio.run(main)


@pytest.fixture
def files(tmp_path):
    with Api() as api, served(tmp_path, REST, "--api", api.url) as sidecar:
        api.reply = (200, {"Content-Type": "application/pdf"}, PDF)
        yield sidecar


def test_a_link_through_the_bridge(tmp_path, files):
    async def use(client):
        [link] = [each for each in (await client.call_tool("notes__get_file")).content if each.type != "text"]
        return (await client.read_resource(link.uri)).contents[0].blob

    assert base64.b64decode(through_bridge(tmp_path / "root", files, use)) == PDF


def test_a_link_through_the_relay(tmp_path, files):
    with gateway(files.url) as address:
        root = install(tmp_path / "root", "notes")
        with start_relay(tmp_path, "--root", root, "--gateway", address) as relay:
            wait_until(lambda: "notes__get_file" in relay.tools(), "the tools")
            result = relay.mcp("tools/call", {"name": "notes__get_file"})["result"]
            link = json.loads(result["content"][-1]["text"])  # this agent's protocol version has no links
            [content] = relay.mcp("resources/read", {"uri": link["uri"]})["result"]["contents"]
    assert base64.b64decode(content["blob"]) == PDF


@contextmanager
def gateway(url):
    """Adds the identity headers, as a box does."""

    def forward(request):
        kept = {
            name: value for name, value in request["headers"].items() if name.startswith(("mcp-", "accept"))
        }
        headers = kept | ADMIN | {"Content-Type": "application/json"}
        reply = httpx2.request(
            request["method"], url, content=request["body"], headers=headers, trust_env=False
        )
        return reply.status_code, {"Content-Type": reply.headers.get("Content-Type", "")}, reply.content

    with Api() as api:
        api.answer = forward
        yield api.url.removeprefix("http://")


def test_prompts_and_resources_through_the_bridge(tmp_path):
    async def use(client):
        [prompt] = (await client.list_prompts()).prompts
        [resource] = (await client.list_resources()).resources
        message = (await client.get_prompt(prompt.name)).messages[0]
        return prompt.name, message.content.text, (await client.read_resource(resource.uri)).contents[0].text

    write(tmp_path, {"shelf.py": PROMPTS})
    with served(tmp_path, json.dumps({"version": 1, "command": [sys.executable, "shelf.py"]})) as sidecar:
        assert through_bridge(tmp_path / "root", sidecar, use) == ("notes__review", "Review it.", "A book.")


def test_a_url_needs_no_package(tmp_path, files):
    async def main():
        program = StdioServerParameters(command=LZCRES, args=["bridge", "--url", files.url, *IDENTITY])
        async with Client(program) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert anyio.run(main) == ["get_file"]
