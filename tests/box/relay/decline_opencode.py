"""Runs under `lzcres dev` in a network namespace: the model tries each call, and the user declines.

Usage: decline_opencode.py CALLS_AS_JSON. It prints what OpenCode asked about in each turn.
"""

import json
import os
import sys
from pathlib import Path

import httpx2

sys.path.insert(0, str(Path(__file__).parents[2]))

from support import agents

agents.require_isolation()
PORT = int(os.environ["LZCRES_GATEWAY"].rpartition(":")[2])
HOST = {"Host": f"coder.localhost:{PORT}", "Origin": f"http://coder.localhost:{PORT}"}


def take_turn(client):
    session, asked = client.post("/session", json={}).json()["id"], []
    with client.stream("GET", "/event") as stream:
        for event in (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")):
            if event["type"] == "server.connected":
                prompt = {"parts": [{"type": "text", "text": agents.PROMPT}]}
                client.post(f"/session/{session}/prompt_async", json=prompt).raise_for_status()
            elif event["type"] == "permission.asked":
                asked.append(event["properties"]["permission"])
                client.post(f"/permission/{event['properties']['id']}/reply", json={"reply": "reject"})
            elif event["type"] == "session.idle" and event["properties"]["sessionID"] == session:
                return asked
    raise AssertionError("the stream ended during the turn")


with (
    agents.scripted_model() as model,
    httpx2.Client(base_url=f"http://127.0.0.1:{PORT}", headers=HOST, timeout=240, trust_env=False) as client,
):
    turns = []
    for calls in json.loads(sys.argv[1]):
        model.calls = calls
        turns.append(take_turn(client))
    print(json.dumps(turns))
