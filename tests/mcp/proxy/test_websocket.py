import asyncio
import json
import queue
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from starlette.requests import Request

from lzcres_cli.mcp.proxy.forward import Destination, Proxy, request_target
from lzcres_cli.mcp.proxy.listener import listen, serving
from lzcres_cli.mcp.proxy.websocket import UpgradableProtocol
from support.websockets import BINARY, CLOSE, TEXT, connect, echo, exchange, read_frame


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/private" or not self.headers["Upgrade"]:
            self.send_error(403)
            return
        echo(self, self.path.encode())
        self.server.closed.put(self.path)

    def log_message(self, *_arguments):
        pass


@pytest.fixture(scope="module")
def backend():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def through_proxy(backend, client):
    """Run `client(port)` in a thread, then stop the proxy. Returns the statuses and the client's result."""
    proxy, statuses, errors = Proxy(), [], []
    backend.closed = queue.Queue()

    async def app(scope, receive, send):
        request = Request(scope, receive)
        destination = Destination(f"http://127.0.0.1:{backend.server_port}", request_target(request), "web")
        await proxy.forward(request, send, destination, statuses.append)

    async def main():
        with listen(0) as listener:
            async with serving(app, listener, errors.append, UpgradableProtocol):
                return await asyncio.to_thread(client, listener.getsockname()[1])

    result = asyncio.run(main())
    assert errors == []
    return statuses, result


def test_messages_the_subprotocol_and_the_close_code_pass_through(backend):
    def client(port):
        with connect(port, "/chat?a=%2F", {"Sec-WebSocket-Protocol": "v2, v1"}) as (head, stream):
            assert head.startswith("HTTP/1.1 101 ") and "Sec-WebSocket-Protocol: v2\r\n" in head
            assert read_frame(stream) == (TEXT, b"/chat?a=%2F")  # it came in the same packet as the head
            for message in (
                (TEXT, "你好".encode()),
                (BINARY, bytes(range(256)) * 20_000),
                (CLOSE, b"\x0f\xa1bye"),
            ):
                assert exchange(stream, *message) == message
            assert stream.read() == b""

    assert through_proxy(backend, client)[0] == [101]


def test_the_backend_notices_a_client_that_vanishes(backend):
    def client(port):
        with connect(port, "/gone") as (_head, stream):
            read_frame(stream)
        return backend.closed.get(timeout=60)

    assert through_proxy(backend, client)[1] == "/gone"


@pytest.mark.parametrize(("path", "headers"), [("/private", {}), ("/", {"Upgrade": "h2c"})])
def test_a_rejected_or_other_upgrade_stays_http(backend, path, headers):
    def client(port):
        with connect(port, path, headers) as (head, _stream):
            return head.split()[1]

    assert through_proxy(backend, client) == ([403], "403")


def test_stopping_the_proxy_closes_an_open_websocket(backend):
    def client(port):
        connection = connect(port)
        stream = connection.__enter__()[1]
        read_frame(stream)
        return connection, stream

    connection, stream = through_proxy(backend, client)[1]
    assert stream.read() == b""
    connection.__exit__(None, None, None)


@pytest.mark.extra
def test_with_the_client_of_node(backend, tool):
    script = """
        const seen = [], socket = new WebSocket(process.argv[1], ["v2"]);
        socket.onopen = () => socket.send("你好");
        socket.onmessage = ({data}) => seen.push(data) == 2 && socket.close(4001, "bye");
        socket.onclose = ({code, reason}) =>
            console.log(JSON.stringify([...seen, socket.protocol, code, reason]));
    """
    node = tool("node/bin/node")

    def client(port):
        return subprocess.check_output([node, "-e", script, f"ws://127.0.0.1:{port}/a"], timeout=120)

    assert json.loads(through_proxy(backend, client)[1]) == ["/a", "你好", "v2", 4001, "bye"]
