"""Runs in a network namespace: a real agent takes a turn with `bridge --all`. Usage: HOST PROGRAM"""

import json
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from support import agents
from support.apps import install, mock_apps, odd_tools
from support.project import write


def configs(host, arguments):
    """The user's config, with the bridge, its tools approved, and the setting that makes the agent wait."""
    ((path, own),) = agents.CONFIGS[host].items()
    if host == "codex":
        entry = f'command = "lzcres"\nargs = {json.dumps(arguments)}\ndefault_tools_approval_mode = "approve"'
        return {path: f"mcp_optional_startup_grace_ms = 30000\n{own}\n[mcp_servers.apps]\n{entry}\n"}
    if host == "claude":
        settings = {"permissions": {"allow": ["mcp__apps"]}, "env": {"MCP_CONNECTION_NONBLOCKING": "0"}}
        servers = {"mcpServers": {"apps": {"command": "lzcres", "args": arguments}}}
        return {path: json.dumps(servers), ".claude/settings.json": json.dumps(settings)}
    entry = {"type": "local", "command": ["lzcres", *arguments]}
    return {path: json.dumps(json.loads(own) | {"mcp": {"apps": entry}})}


def main(host, program):
    agents.require_isolation()
    root = install(Path.home() / "root", "todo", "odd", "stuck", "dead")
    with (
        mock_apps(odd=odd_tools(), stuck="hung", dead=502) as server,
        agents.scripted_model({"todo__add_todo": {"title": "Milk"}}) as model,
    ):
        write(
            Path.home(), configs(host, ["bridge", "--all", "--root", str(root), "--gateway", server.address])
        )
        output = agents.take_turn(host, program, agents.environment(Path.home(), os.environ["PATH"]))
    print(json.dumps({"output": output, "tools": model.tools, "results": model.results}))


main(*sys.argv[1:])
