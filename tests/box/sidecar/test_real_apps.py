"""Real apps behind `lzcres serve`, with the server files that `add mcp` writes."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

import anyio
import pytest

from lzcres_cli.core.secrets import HIDDEN
from lzcres_cli.project.rules import examples as ex
from support.linting import lay
from support.project import run
from support.servers import wait_until
from support.serving import sdk_client, served, text_of

pytestmark = pytest.mark.extra


def generated(demo, *flags):
    done = run("add", "mcp", "app", *flags, cwd=lay(demo, ex.manifest()))
    assert done.returncode == 0, done.stderr
    return next(demo.rglob("app.server.yml")).read_text("utf-8")


@contextmanager
def app(command, home):
    """Runs an app, with `{port}` in its command replaced by a free port, and yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    env = {**os.environ, "HOME": str(home), "DISABLE_VERSION_CHECK": "true"}
    with subprocess.Popen([str(word).format(port=port) for word in command], cwd=home, env=env) as process:
        try:
            wait_until(listens, "the app", 180)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def best(server, query):
    return server.call("search_tools", {"query": query})["structuredContent"]["tools"][0]["name"]


def test_jupyter(tool, corpus, demo, tmp_path):
    token, auth = "9f2c41d7e8b35a60c1d4", "Authorization: token {token}"
    text = generated(
        demo, "--openapi", corpus / "openapi/jupyter.yaml", "--service", "web:8000", "--auth", auth
    )
    (home := tmp_path / "home" / "笔记").mkdir(parents=True)
    (home / "a b.txt").write_text(f"{'x' * 45} {token} milk")
    options = ["--allow-root", "--ip=127.0.0.1", "--port={port}", f"--IdentityProvider.token={token}"]
    with (
        app([tool("jupyter/bin/jupyter-server"), *options], home.parent) as url,
        served(tmp_path, text, "--api", url, token=token) as server,
    ):
        read = best(server, "get contents of a file")
        assert server.call(read, {"path": "笔记/a b.txt"})["structuredContent"]["content"].endswith(
            f" {HIDDEN} milk"
        )
        assert HIDDEN in text_of(
            server.call(read, {"path": "笔记/a b.txt", "type": "file", "format": "base64"})
        )
        assert "笔记" in text_of(server.call(read, {"path": ""}))
        assert "cannot be empty" in text_of(server.call(best(server, "delete a file"), {"path": ""}))
        assert "HTTP 404" in text_of(server.call(read, {"path": "missing"}))
        assert not server.call(best(server, "delete a file"), {"path": "笔记/a b.txt"})["isError"]
        assert not (home / "a b.txt").exists()


def test_changedetection(tool, corpus, demo, tmp_path):
    text = generated(demo, "--openapi", corpus / "openapi/changedetection.yaml", "--service", "web:8000")
    (data := tmp_path / "data").mkdir()
    # With a store of its own, the app adds no sample watches, which it would fetch.
    store = {"settings": {"application": {"api_access_token": "5be1c07a9d3f4e68"}}, "watching": {}}
    (data / "changedetection.json").write_text(json.dumps(store))
    command = [tool("changedetection/bin/changedetection.io"), "-d", data, "-h", "127.0.0.1", "-p", "{port}"]
    with (
        app(command, data) as url,
        served(tmp_path, text, "--api", f"{url}/api/v1", token="5be1c07a9d3f4e68") as server,
    ):
        created = server.call(best(server, "create a tag"), {"title": "新闻"})
        assert not created["isError"], created
        assert "新闻" in text_of(server.call(best(server, "list all tags")))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_mcp_server_time(tool, tmp_path, mode):
    command = json.dumps([str(tool("mcp-server-time/bin/mcp-server-time")), "--local-timezone", "UTC"])

    async def main(url):
        async with sdk_client(url, mode) as client:
            result = await client.call_tool("get_current_time", {"timezone": "Asia/Shanghai"})
            assert "+08:00" in result.content[0].text

    with served(tmp_path, f"version: 1\ncommand: {command}") as server:
        anyio.run(main, server.url)
