"""An agent that is also its own user. Usage: RELAY_PORT COUNT PAGES MEGABYTES

It loads pages and a large file through the relay, waits until it is offered COUNT tools, and calls one.
"""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

port, count, pages, megabytes = map(int, sys.argv[1:])


class Web(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(200)
        self.end_headers()
        for _ in range(int(self.path[1:])):
            self.wfile.write(bytes(10_000))


def load(pieces: int, ticket: str) -> int:
    headers = {"X-HC-User-ID": "owner", "X-HC-USER-TICKET": ticket}
    with urlopen(Request(f"http://127.0.0.1:{port}/{pieces}", headers=headers)) as response:
        size = 0
        while chunk := response.read(1 << 16):
            size += len(chunk)
        return size


def ask(method: str, **params: object) -> str:
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    with urlopen(Request(os.environ["LZCRES_MCP_URL"], body, headers)) as response:
        return response.read().decode()


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Web)
threading.Thread(target=server.serve_forever, daemon=True).start()
assert all(load(1, f"bench-ticket-{number}") == 10_000 for number in range(pages))
assert load(megabytes * 100, "bench-ticket") == megabytes * 1_000_000
deadline = time.monotonic() + 120
while f"Search {count} tools" not in ask("tools/list"):
    if time.monotonic() > deadline:
        sys.exit("Some tools are missing.")
    time.sleep(0.1)
found = json.loads(ask("tools/call", name="search_tools", arguments={"query": "app7 record 3"}))
name = found["result"]["structuredContent"]["tools"][0]["name"]
print(name, ask("tools/call", name=name, arguments={}))
