"""Runs under `lzcres dev` in a network namespace: uses the OpenCode app through its web API.

It signs in as a browser does, at the emulator's domain for the app, and prints what it saw as JSON.
"""

import json
import os
import sys
from pathlib import Path

import httpx2

sys.path.insert(0, str(Path(__file__).parents[2]))

from support import agents, websockets

agents.require_isolation()
PORT = int(os.environ["LZCRES_GATEWAY"].rpartition(":")[2])
HOST = {"Host": f"coder.localhost:{PORT}", "Origin": f"http://coder.localhost:{PORT}"}
CALLS = {"add_task": {"title": "买牛奶 Milk"}, "list_tasks": {}}


def take_turn(client):
    """Approve each tool that OpenCode asks about, and return their names."""
    session, asked = client.post("/session", json={}).json()["id"], []
    with client.stream("GET", "/event") as stream:
        for event in (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")):
            if event["type"] == "server.connected":
                prompt = {"parts": [{"type": "text", "text": agents.PROMPT}]}
                client.post(f"/session/{session}/prompt_async", json=prompt).raise_for_status()
            elif event["type"] == "permission.asked":
                asked.append(event["properties"]["permission"])
                client.post(f"/permission/{event['properties']['id']}/reply", json={"reply": "once"})
            elif event["type"] in ("session.idle", "session.error"):
                return asked
    raise AssertionError("the stream ended during the turn")


def printenv(client):
    """Run it in the web terminal, which uses a WebSocket."""
    terminal = client.post("/pty", json={"command": "sh"}).json()["id"]
    with websockets.connect(PORT, f"/pty/{terminal}/connect", HOST) as (head, stream):
        assert " 101 " in head, head
        shown = websockets.exchange(stream, websockets.TEXT, b"printenv; echo end-$((1 + 1))\n")[1]
        while b"end-2" not in shown:
            shown += websockets.read_frame(stream)[1]
    return shown.decode(errors="replace")


with (
    agents.scripted_model(CALLS) as model,
    httpx2.Client(base_url=f"http://127.0.0.1:{PORT}", headers=HOST, timeout=240, trust_env=False) as client,
):
    seen = {"page": client.get("/").text, "asked": take_turn(client), "printenv": printenv(client)}
    guest = client.get(
        "/session",
        headers={"Host": f"coder.guest.localhost:{PORT}", "Origin": f"http://coder.guest.localhost:{PORT}"},
    )
    seen |= {"sessions": [len(client.get("/session").json()), len(guest.json())]}
    print(json.dumps(seen | {"prompt": model.prompt, "results": model.results}))
