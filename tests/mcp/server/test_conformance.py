"""The official conformance suite's server scenarios that need no fixture tools."""

import asyncio
import json
import os
import subprocess
import threading

import pytest

import programs
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.proxy.listener import listen, serving
from lzcres_cli.mcp.server.http import HttpApp
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.mcp.server.source import ToolSource, text_result
from lzcres_cli.mcp.server.toolset import Budget

pytestmark = pytest.mark.extra

LEGACY = """server-initialize server-session-lifecycle ping logging-set-level completion-complete tools-list
resources-list prompts-list server-sse-multiple-streams dns-rebinding-protection"""
MODERN = """server-stateless tools-list caching http-header-validation http-custom-header-server-validation
completion-complete resources-list prompts-list server-sse-multiple-streams dns-rebinding-protection"""
SCENARIOS = [(name, "2025-11-25") for name in LEGACY.split()] + [
    (name, "2026-07-28") for name in MODERN.split()
]
SCHEMA = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}


class Source(ToolSource):
    async def tools(self, user):
        return [ServedTool({"name": "echo", "description": "Say ok.", "inputSchema": SCHEMA})]

    async def call(self, call):
        return text_result("ok")


@pytest.fixture(scope="module")
def url():
    """The suite cannot send the box's headers, so this server takes everyone as one user."""
    listener, done = listen(0), threading.Event()

    async def main():
        async with serving(HttpApp(Server(Source(), Budget()), lambda _request: "owner"), listener, print):
            await asyncio.to_thread(done.wait)

    address = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    (thread := threading.Thread(target=asyncio.run, args=(main(),))).start()
    yield address
    done.set()
    thread.join()


@pytest.mark.parametrize(("scenario", "version"), SCENARIOS)
def test_scenario(scenario, version, tool, url, tmp_path):
    options = ["--url", url, "--scenario", scenario, "--spec-version", version, "-o", tmp_path]
    done = subprocess.run(
        [tool("conformance/node_modules/.bin/conformance"), "server", *options],
        env={**os.environ, "PATH": programs.node_path()},
        capture_output=True,
        text=True,
    )
    reports = list(tmp_path.rglob("checks.json"))
    assert reports, done.stdout + done.stderr
    checks = json.loads(reports[0].read_text())
    failed = [f"{c['id']}: {c.get('errorMessage')}" for c in checks if c["status"] in ("FAILURE", "WARNING")]
    failed = [each for each in failed if "does not list the diagnostic tool" not in each]  # a fixture
    assert not failed, "\n".join(failed)
    assert any(check["status"] == "SUCCESS" for check in checks)
