"""Runs in a network namespace: takes one turn with a real agent, and writes what the model saw as JSON.

Usage: take_turn.py HOST PROGRAM ANSWERS_FILE [ROUTE EXPORT_FLAG...]

With a route, it must run under `lzcres dev`. It then exports first, and the model adds a task and lists them.
Without one, the model lists the skills if the agent has a tool for that.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from support import agents


def export(host, env, route, *flags):
    gateway, ticket = os.environ["LZCRES_GATEWAY"], os.environ["LZCRES_TICKET"]
    if route == "lzcx":
        agents.forward_port_80(gateway)
    else:
        flags += ("--gateway", gateway)
    if route == "ticket-file":
        (Path.home() / "ticket").write_text(ticket)
        flags += ("--ticket-file", Path.home() / "ticket")
    else:
        env["LZCRES_TICKET"] = ticket
    subprocess.run(
        ["lzcres", "export", host, "--root", os.environ["LZCRES_ROOT"], *flags], env=env, check=True
    )


def main(host, program, answers, *route):
    agents.require_isolation()
    env = agents.environment(Path.home(), os.environ["PATH"])
    if route:
        export(host, env, *route)
    calls = {"add_task": {"title": "买牛奶 Milk"}, "list_tasks": {}} if route else {"skills_list": {}}
    with agents.scripted_model(calls) as model:
        output = agents.take_turn(host, program, env)
    seen = {"output": output, "tools": model.tools, "prompt": model.prompt, "results": model.results}
    Path(answers).write_text(json.dumps(seen))


main(*sys.argv[1:])
