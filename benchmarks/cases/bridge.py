"""`bridge`: the time to the first reply, and the memory with every provider connected."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measure import CLIENTS, LZCRES, Case, Job, Ratio, benchmark, says, sized

from lzcres_cli.mcp.protocol.messages import META, MODERN_VERSION

FIELD = {"type": "string", "description": "A value that the record must have, as the app shows it."}
SCHEMA = {"type": "object", "properties": dict.fromkeys(("title", "owner", "tag", "since"), FIELD)}
TOOLS = [
    {
        "name": f"get_record_{n}",
        "description": f"Get the records of kind {n}, newest first.",
        "inputSchema": SCHEMA,
    }
    for n in range(25)
]
RESULTS = {
    "server/discover": {"supportedVersions": [MODERN_VERSION], "capabilities": {"tools": {}}},
    "tools/list": {"tools": TOOLS},
    "tools/call": {"content": [{"type": "text", "text": "called"}]},
}


class Provider(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        result = RESULTS[request["method"]] | {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Gateway(ThreadingHTTPServer):
    request_queue_size = 512


@contextmanager
def providers(folder: Path, count: int) -> Iterator[list[object]]:
    """Providers with 25 tools each. Yields the options that reach them."""
    for number in range(count):
        provider = folder / f"mcp-providers/cloud.lazycat.app.app{number}/default"
        provider.mkdir(parents=True)
        (provider / "mcp.yml").write_text("endpoint: /mcp\n")
    with Gateway(("127.0.0.1", 0), Provider) as gateway:
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{gateway.server_port}"
        try:
            yield ["--root", folder, "--gateway", address, "--ticket", "bench-ticket"]
        finally:
            gateway.shutdown()


def import_sdk(folder: Path) -> Job:
    return Job("import the mcp SDK", [sys.executable, "-c", "from mcp import Client"], folder, says())


def session(folder: Path, count: int, options: list[object]) -> Job:
    tools = count * len(TOOLS)
    command = [sys.executable, CLIENTS / "bridge_session.py", tools, LZCRES, "bridge", "--all", *options]
    name = f"bridge --all: list, search and call {tools} tools of {count} providers"
    return Job(name, command, folder, says("app7__get_record_3", "called"))


@benchmark()
def bridge_greeting(folder: Path) -> Iterator[Case]:
    """The first reply of a bridge"""
    meta = {META + "protocolVersion": MODERN_VERSION, META + "clientCapabilities": {}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": {"_meta": meta}})
    with providers(folder, 20) as options:

        def first_reply(target: str) -> Job:
            command = ["/bin/sh", CLIENTS / "first_reply.sh", request, LZCRES, "bridge", target, *options]
            return Job(f"bridge {target}", command, folder, says("supportedVersions"))

        every = first_reply("--all")
        one = first_reply("cloud.lazycat.app.app0")
        ratios = [Ratio(every, import_sdk(folder), 0.3), Ratio(one, import_sdk(folder))]
        yield Case(ratios, note=lambda: "The peak of a bridge here is only its shell's: see bridge-all.")


@benchmark()
def bridge_all(folder: Path) -> Iterator[Case]:
    """20 providers in one bridge"""
    count = sized(20, 8)
    with providers(folder, count) as options:
        yield Case([Ratio(session(folder, count, options), import_sdk(folder))], megabytes=80)


@benchmark()
def bridge_all_large(folder: Path) -> Iterator[Case]:
    """200 providers in one bridge"""
    count = sized(200, 8)
    with providers(folder, count) as options:
        yield Case([Ratio(session(folder, count, options), import_sdk(folder))])
