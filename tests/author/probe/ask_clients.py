"""Runs in a network namespace: points a real client at each picky server, and prints what happened.

Usage: ask_clients.py CLIENT PROGRAM
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from support.mock_mcp import mock
from support.picky_servers import CLAUDE, CODEX, PICKY, SDK

CLIENT, PROGRAM = sys.argv[1:]
SECONDS = 15
ENV = {name: os.environ[name] for name in ("PATH", "HOME")}
SCRIPT = """
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
const [urls, timeout] = JSON.parse(process.argv[1]);
await Promise.allSettled(Object.entries(urls).map(async ([key, url]) => {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)), { timeout });
  await client.listTools(undefined, { timeout });
  console.log(key);
}));
process.exit(0);
"""


def codex(urls):
    (folder := Path.home() / ".codex").mkdir()
    entries = (
        f'[mcp_servers.{key}]\nurl = "{url}"\nstartup_timeout_sec = {SECONDS}\n' for key, url in urls.items()
    )
    (folder / "config.toml").write_text("".join(entries))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([PROGRAM, "app-server"], env=ENV, **pipes) as server:

        def ask(id, method, params):
            print(json.dumps({"id": id, "method": method, "params": params}), file=server.stdin, flush=True)
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == id)

        ask(1, "initialize", {"clientInfo": {"name": "lzcres-tests", "version": "1"}})
        return [
            each["name"] for each in ask(2, "mcpServerStatus/list", {})["result"]["data"] if each["tools"]
        ]


def claude(urls):
    servers = {key: {"type": "http", "url": url} for key, url in urls.items()}
    (Path.home() / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
    env = ENV | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "MCP_TIMEOUT": str(SECONDS * 1000)}
    listed = subprocess.check_output([PROGRAM, "mcp", "list"], env=env, stdin=subprocess.DEVNULL, text=True)
    return re.findall(r"(?m)^(\w+): .* Connected$", listed)


def sdk(urls):
    command = ["node", "--input-type=module", "-e", SCRIPT, json.dumps([urls, SECONDS * 1000])]
    return subprocess.check_output(command, cwd=PROGRAM, env=ENV, text=True).split()


with ExitStack() as stack:
    servers = {name: stack.enter_context(mock(case.handlers())) for name, case in PICKY.items()}
    keys = {name: f"s{number}" for number, name in enumerate(servers)}
    working = {CODEX: codex, CLAUDE: claude, SDK: sdk}[CLIENT]({keys[n]: s.url() for n, s in servers.items()})
    fails = [name for name in servers if keys[name] not in working]
    print(json.dumps({"fails": fails, "sent": servers["plain"].posted}))
