"""Sends a request until a server listens: ask_server.py PORT COUNT REQUEST [COMMAND...].

It sends COUNT requests in all and prints the last result. COMMAND is started first, and stopped at the end.
"""

import http.client
import json
import os
import subprocess
import sys
import time

port, count, request, *command = sys.argv[1:]
headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
headers |= {"X-HC-User-ID": "owner", "X-HC-User-Role": "ADMIN"}
server = subprocess.Popen(command, env={**os.environ, "PORT": port}) if command else None
try:
    connection = http.client.HTTPConnection(f"127.0.0.1:{port}")
    deadline = time.monotonic() + 120
    while connection.sock is None and time.monotonic() < deadline:
        try:
            connection.connect()
        except ConnectionRefusedError:
            time.sleep(0.005)
    for number in range(int(count)):
        message = {"jsonrpc": "2.0", "id": number, **json.loads(request)}
        connection.request("POST", "/mcp", json.dumps(message), headers)
        result = json.load(connection.getresponse())["result"]
        assert not result.get("isError"), result
    print(json.dumps(result))
finally:
    if server:
        server.kill()
        server.wait()
