"""Real servers on free loopback ports.

with serve(guarded(sdk_app())) as server:
    run("probe", PACKAGE, "--gateway", server.address, "--ticket", TICKET)
"""

import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import anyio

from support.project import HOST

TICKET = "tk-7f3a9c1e5b2d4086a1c3"


@dataclass
class Served:
    port: int

    @property
    def address(self):
        """What `--gateway` takes."""
        return f"127.0.0.1:{self.port}"

    def url(self, path="/mcp"):
        return f"http://{self.address}{path}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(ready, what, timeout=90):
    deadline = time.monotonic() + timeout
    while not ready():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)


async def until(ready, what="the server"):
    await anyio.to_thread.run_sync(wait_until, ready, what)


@contextmanager
def serve(app, host="127.0.0.1", port=0, **config):
    """Serve an ASGI app from a thread. `config` goes to uvicorn."""
    import uvicorn

    settings = {"log_config": None, "log_level": "critical", "timeout_graceful_shutdown": 0.2, "ws": "none"}
    server = uvicorn.Server(uvicorn.Config(app, **settings | config))
    with socket.create_server((host, port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply takes 40 ms
        served = Served(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started or not thread.is_alive(), "the server")
            assert server.started, "the server did not start"
            yield served
        finally:
            server.should_exit = True
            thread.join(10)


@contextmanager
def serve_command(command, port, **options):
    """Start a program that will listen on `port` of loopback, and stop it afterwards."""

    def listening():
        assert process.poll() is None, f"{command} ended with {process.returncode}"
        with socket.socket() as knock:
            return knock.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options) as process:
        try:
            wait_until(listening, command)
            yield Served(port)
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def todo_server():
    """A real SDK server with the tools `add(a, b)`, `add_todo(title, done)` and `fail()`."""
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

    server = MCPServer("todo", version="1.2.3", log_level="CRITICAL")
    writes = ToolAnnotations(read_only_hint=False)

    @server.tool(annotations=writes)
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool(annotations=writes)
    def add_todo(title: str, done: bool = False) -> dict[str, object]:
        """Add a todo."""
        return {"title": title, "done": done}

    @server.tool(annotations=writes)
    def fail() -> str:
        """Always fails."""
        raise ToolError("the list is locked")

    return server


def sdk_app(server=None, hosts=(HOST, "127.0.0.1:*"), sse=False, **options):
    """The ASGI app of an SDK server: at /mcp, or with `sse` the old transport at /sse.

    It accepts only these Hosts; None leaves the SDK's default guard on.
    """
    from mcp.server.transport_security import TransportSecuritySettings

    server = server or todo_server()
    if hosts is not None:
        options["transport_security"] = TransportSecuritySettings(allowed_hosts=list(hosts))
    return server.sse_app(**options) if sse else server.streamable_http_app(**options)


def guarded(app, ticket=TICKET, seen=None):
    """Answers 401 without this ticket (None: lets all in). Adds (method, path, headers) to `seen`."""

    async def guard(scope, receive, send):
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            query = scope["query_string"].decode()
            if seen is not None:
                seen.append((scope["method"], scope["path"] + (f"?{query}" if query else ""), headers))
            if ticket is not None and headers.get("x-hc-user-ticket") != ticket:
                await send({"type": "http.response.start", "status": 401, "headers": []})
                return await send({"type": "http.response.body", "body": b"missing user ticket"})
        return await app(scope, receive, send)

    return guard
