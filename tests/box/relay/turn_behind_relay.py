"""Runs under `lzcres dev` in a network namespace: one turn of a real agent behind a relay.

Usage: turn_behind_relay.py HOST PROGRAM. It prints what the model saw as JSON. The relay runs this file
too, as a web interface that takes a turn for each request.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from support import agents

PRINTENV = {
    "codex": {"exec_command": {"cmd": "printenv"}},
    "claude": {"Bash": {"command": "printenv"}},
    "opencode": {"bash": {"command": "printenv", "description": "Print the environment"}},
    "openclaw": {"exec": {"command": "printenv"}},
    "hermes": {"terminal": {"command": "printenv"}},
}


class Web(BaseHTTPRequestHandler):
    def do_GET(self):
        headers = {"REQUEST_HEADERS": " ".join(self.headers.values())}  # as CGI would pass them on
        output = agents.take_turn(*sys.argv[1:], {**os.environ, **headers})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(output.encode())


def main(host, program):
    from support.relay import start_relay

    agents.require_isolation()
    ticket, other = os.environ.pop("LZCRES_TICKET"), os.environ["LZCRES_GUEST_TICKET"]
    options = ["--export", host, *(["--approve", "all"] if host not in ("openclaw", "hermes") else [])]
    command = [sys.executable, __file__, host, program]
    calls = {"add_task": {"title": "买牛奶 Milk"}, "list_tasks": {}, **PRINTENV[host]}
    env = agents.environment(Path.home(), os.environ["PATH"])
    with (
        agents.scripted_model(calls) as model,
        start_relay(Path.home(), *options, command=command, env=env) as relay,
    ):
        relay.client.timeout = 400
        output = relay.get(user="owner", ticket=ticket).text + relay.log
    seen = {"output": output, "tools": model.tools, "prompt": model.prompt, "results": model.results}
    print(json.dumps(seen | {"tickets": [ticket, other]}))


if "LZCRES_MCP_URL" in os.environ:
    HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Web).serve_forever()
else:
    main(*sys.argv[1:])
