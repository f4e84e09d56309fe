"""A hand-written MCP server on a real socket, to break in one way at a time.

    with mock({"tools/list": lambda call: call.send(502, "Bad Gateway")}) as server: ...

A handler is found under "METHOD /path", the JSON-RPC method, the HTTP method, or "*". It returns
the JSON-RPC result, or answers through `call`.
"""

import json
import queue
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio

from lzcres_cli.author.probe import run
from lzcres_cli.core.masking import masked
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.target import make_target
from support.project import PACKAGE
from support.servers import Served

STREAM = {"Content-Type": "text/event-stream"}
HTML = {"Content-Type": "text/html"}
JSON = {"Content-Type": "application/json"}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "mock", "version": "1"},
}


def a_tool(name="add_todo", **fields):
    schema = {"type": "object", "properties": {"title": {"type": "string"}}}
    hints = {"readOnlyHint": False}
    return {"name": name, "description": "Add a todo.", "inputSchema": schema, "annotations": hints, **fields}


def listing(*tools, **more):
    return {"tools/list": lambda call: {"tools": list(tools), **more}}


def answering(status, body="", headers=None):
    return {"*": lambda call: call.send(status, body, headers)}


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    answered = False

    def log_message(self, *arguments):
        pass

    def dispatch(self):
        self.answered = False
        self.message = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.rpc, self.params = self.message.get("method"), self.message.get("params") or {}
        self.server.seen.append((self.command, self.path, self.rpc, self.headers))
        if self.rpc:
            self.server.posted.append(({k.lower(): v for k, v in self.headers.items()}, self.message))
        keys = (f"{self.command} {self.path.partition('?')[0]}", self.rpc, self.command, "*")
        self.run(next((self.server.handlers[key] for key in keys if key in self.server.handlers), usual))

    do_GET = do_POST = do_DELETE = do_CONNECT = dispatch

    def handle(self):
        with suppress(OSError):
            super().handle()

    def run(self, handler):
        result = handler(self)
        if not self.answered:
            self.reply(result=result)

    def envelope(self, **fields):
        return json.dumps({"jsonrpc": "2.0", "id": self.message.get("id"), **fields})

    def reply(self, status=200, headers=None, **fields):
        self.send(status, self.envelope(**fields), JSON | (headers or {}))

    def reject(self, code, message, status=200, **more):
        self.reply(status, error={"code": code, "message": message, **more})

    def send(self, status, body="", headers=None):
        body = body if isinstance(body, bytes) else body.encode()
        self.begin(status, {"Content-Length": len(body), **(headers or {})})
        self.write(body)

    def begin(self, status, headers):
        self.answered = True
        self.send_response(status)
        if "Content-Length" not in headers:
            self.send_header("Connection", "close")
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def write(self, data):
        self.answered = True
        self.wfile.write(data if isinstance(data, bytes) else data.encode())

    def hang(self):
        self.server.stopping.wait()
        self.hang_up()

    def hang_up(self):
        self.answered = self.close_connection = True

    def repeat(self, data, pause=0.0):
        while not self.server.stopping.wait(pause):
            self.write(data)


def usual(call):
    if call.command != "POST":
        return call.send(405)
    if "id" not in call.message:
        return call.send(202)
    results = {"initialize": HELLO, "tools/list": {"tools": [a_tool()]}}
    if call.rpc == "tools/call":
        return {"content": [{"type": "text", "text": json.dumps(call.params.get("arguments"))}]}
    return results[call.rpc] if call.rpc in results else call.reject(-32601, "Method not found")


def only_at(path, elsewhere=lambda call: call.send(404, "404 page not found")):
    return {f"POST {path}": usual, "*": elsewhere}


def old_sse(endpoint="/messages?id=1", inbox="/messages", headers=None):
    """The old transport at /sse. Its first event names `endpoint`; it listens at `inbox`."""
    streams = []

    def stream(call):
        streams.append(outbox := queue.Queue())
        call.begin(200, STREAM | (headers or {}))
        call.write(f"event: endpoint\ndata: {endpoint}\n\n")
        while not call.server.stopping.is_set():
            with suppress(queue.Empty):
                call.write(f"event: message\ndata: {outbox.get(timeout=0.05)}\n\n")

    def receive(call):
        if "id" in call.message:
            streams[-1].put(call.envelope(result=usual(call)))
        call.send(202)

    return {
        "GET /sse": stream,
        f"POST {inbox}": receive,
        "*": lambda call: call.send(404, "Cannot POST", HTML),
    }


class Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def mock(handlers=None, tls=None):
    """The Served that is yielded has `seen` (HTTP method, path, JSON-RPC method and headers)
    and `posted` (headers and message).
    """
    with Server(("127.0.0.1", 0), Call) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.handlers, server.seen, server.stopping = handlers or {}, [], threading.Event()
        server.posted = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        served = Served(server.server_port)
        served.seen, served.posted = server.seen, server.posted
        try:
            yield served
        finally:
            server.stopping.set()
            server.shutdown()


def target_of(server, endpoint="/mcp", **connection):
    route = {} if {"url", "domain", "proxy"} & connection.keys() else {"gateway": server.address}
    return make_target(PACKAGE, "default", endpoint, Connection(**{"timeout": 60, **route, **connection}))


def probe(server, endpoint="/mcp", project=None, **connection):
    """Probe in this process, and give the provider's JSON as it is printed."""
    return masked(anyio.run(run.probe, target_of(server, endpoint, **connection), project).as_json())


def probe_mock(handlers, endpoint="/mcp", **connection):
    with mock(handlers) as server:
        return probe(server, endpoint, **connection)


def rules_of(report):
    return [finding["rule"] for finding in report["findings"]]
