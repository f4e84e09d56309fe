"""The probe's model of each client, against the real one in a network namespace."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.mock_mcp import mock, probe
from support.namespace import isolated
from support.picky_servers import CLAUDE, CODEX, PICKY, SDK

pytestmark = pytest.mark.extra
HERE = Path(__file__).parent
PROGRAMS = {CODEX: "codex/node_modules/.bin/codex", CLAUDE: "claude/node_modules/.bin/claude", SDK: "ts-sdk"}
TRANSPORT_HEADERS = ("host", "connection", "content-length")


def opening(posted, user_agent):
    """The requests of one client from `initialize` to `tools/list`, without what may differ."""
    found = []
    for headers, message in posted:
        if headers["user-agent"] == user_agent and message["method"] != "server/discover":
            headers = {name: value for name, value in headers.items() if name not in TRANSPORT_HEADERS}
            headers["accept-encoding"] = headers["accept-encoding"].removeprefix("zstd,")
            if user_agent == "node":  # each application has a name of its own
                message.get("params", {}).pop("clientInfo", None)
            found.append((headers, message))
    return found[:3]


@pytest.mark.parametrize("client", PROGRAMS)
def test_the_real_client_sends_the_same_and_fails_on_the_same_servers(client, tool, tmp_path):
    path = f"{tool('node/bin/node').parent}{os.pathsep}{os.environ['PATH']}"
    command = isolated(sys.executable, HERE / "ask_clients.py", client, tool(PROGRAMS[client]))
    env = {"PATH": path, "HOME": str(tmp_path), "PYTHONPATH": str(HERE.parents[1])}
    real = json.loads(subprocess.check_output(command, env=env, cwd=tmp_path, timeout=600))
    assert real["fails"] == [name for name, case in PICKY.items() if client in case.fails]
    with mock(PICKY["plain"].handlers()) as server:
        assert probe(server)["ok"]
    user_agent = real["sent"][0][0]["user-agent"]
    assert len(opening(real["sent"], user_agent)) == 3
    assert opening(server.posted, user_agent) == opening(real["sent"], user_agent)
