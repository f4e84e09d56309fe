"""Tickets, identity headers, proxy mode and forwarding."""

import http.client
import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import websockets
from support.emulator import TIMEOUT, app, echo_backend, start_dev
from support.project import HOST, PACKAGE
from support.servers import free_port

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(scope="module")
def backend():
    with echo_backend() as server:
        yield server


@pytest.fixture(scope="module")
def dev(tmp_path_factory, backend):
    trap = f"http://127.0.0.1:{free_port()}"
    env = {"HTTP_PROXY": trap, "http_proxy": trap, "ALL_PROXY": trap, "NO_PROXY": "", "no_proxy": ""}
    with start_dev(app(tmp_path_factory.mktemp("app")), "--backend", backend.url, env=env) as running:
        yield running


def identity(answer):
    return {name: value for name, value in answer.seen.headers.items() if "hc" in name}


def test_the_ticket_becomes_an_identity(dev):
    assert identity(dev.ask()) == {
        "x-hc-user-id": "owner",
        "x-hc-user-role": "ADMIN",
        "x-hc-source": "app:lzcres.dev",
    }
    guest = identity(dev.ask(ticket=dev.guest_ticket))
    assert (guest["x-hc-user-id"], guest["x-hc-user-role"]) == ("guest", "NORMAL")
    assert dev.ticket not in dev.log


def test_forged_identity_is_dropped(dev):
    names = ["X-HC-User-ID", "x-hc-user-role", "X-HC-SOURCE", "X_HC_User_ID", "X-HC-User-Groups"]
    forged = dict.fromkeys(names, "forged") | {"Connection": "X-HC-User-ID"}
    assert identity(dev.ask(ticket=dev.guest_ticket, headers=forged)) == identity(
        dev.ask(ticket=dev.guest_ticket)
    )


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"ticket": None}, 401, "Missing X-HC-USER-TICKET"),
        ({"ticket": "dev-from-another-run"}, 401, "Invalid ticket"),
        ({"ticket": "\xff"}, 401, "Invalid ticket"),
        ({"host": "app.cloud.lazycat.app.other.lzcx"}, 404, PACKAGE),
        ({"host": "127.0.0.1"}, 404, "Unknown host"),
        ({"host": "other.localhost"}, 404, "`demo`"),
        ({"host": "demo.localhost", "headers": {"Origin": "http://example.test"}}, 403, "Cross-site"),
        ({"host": "demo.localhost", "headers": {"Sec-Fetch-Site": "cross-site"}}, 403, "Cross-site"),
    ],
)
def test_error_responses_give_the_reason(dev, options, status, words):
    answer = dev.ask(**options)
    assert (answer.status, answer.seen) == (status, None)
    assert words in answer.text


@pytest.mark.parametrize("host", [HOST.upper(), f"{HOST}:80", f"{HOST}."])
def test_any_spelling_of_the_host(dev, host):
    assert dev.ask(host=host).seen.headers["host"] == host


def test_the_request_arrives_unchanged(dev):
    path, body = "/a/../b%2Fc//d?x=%E4%B8%AD&y=a+b&", bytes(range(256)) * 2000
    sent = {"Authorization": "Bearer own", "Cookie": "a=1", "Proxy-Authorization": "Basic x"}
    seen = dev.ask(path, method="POST", body=body, headers=sent).seen
    assert (seen.method, seen.path, seen.body.encode("latin-1")) == ("POST", path, body)
    others = {name for name in seen.headers if "hc" not in name}
    assert others == {"host", "accept-encoding", "content-length", "authorization", "cookie"}
    assert dev.ask(method="POST", body=iter([b"in ", b"pieces"])).seen.body == "in pieces"
    assert dev.ask(method="HEAD").status == 200


def test_the_response_arrives_unchanged(dev, backend):
    head = b"HTTP/1.1 307 Moved\r\nLocation: /mcp\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\n"
    backend.scripts["/moved"] = lambda h: h.wfile.write(head + b"Content-Encoding: gzip\r\n\r\nnot gzip")
    answer = dev.ask("/moved")
    assert (answer.status, answer.text) == (307, "not gzip")
    assert answer.headers.get_all("Set-Cookie") == ["a=1", "b=2"]
    assert "cookie" not in dev.ask().seen.headers


def test_a_proxy_for_lzcx_names_only(dev, backend):
    seen = dev.ask(f"http://{HOST}/mcp?a=1", host="ignored.test").seen
    assert (seen.path, seen.headers["host"]) == ("/mcp?a=1", HOST)
    assert dev.ask(f"http://{HOST}?a=1").seen.path == "/?a=1"
    for target in (f"{backend.url}/", "http://demo.localhost/", f"https://{HOST}/"):
        assert dev.ask(target).status == 403


def test_a_tunnel_for_lzcx_names_only(dev, backend):
    connection = dev.connect()
    connection.set_tunnel(HOST, 80)
    assert dev.ask(connection=connection).seen.headers["x-hc-user-id"] == "owner"
    for host, port in ((HOST, 443), ("127.0.0.1", backend.server_port)):
        connection = dev.connect()
        connection.set_tunnel(host, port)
        with pytest.raises(OSError, match="403"):
            connection.connect()


@pytest.mark.extra
def test_node_fetch_through_the_proxy(dev, tool):
    script = f"""
        const answer = await fetch("http://{HOST}/mcp", {{headers: {{"X-HC-USER-TICKET": "{dev.ticket}"}}}});
        console.log(await answer.text());
    """
    # If Node ignores the proxy, it must still not resolve the name.
    guard = 'import dns from "node:dns"; dns.lookup = () => { throw new Error("a look-up") };'
    env = {"NODE_USE_ENV_PROXY": "1", "HTTP_PROXY": f"http://{dev.gateway}"}
    command = [tool("node/bin/node"), "--input-type=module", "-e", guard + script]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["headers"]["host"] == HOST


def test_a_stream_is_not_buffered(dev, backend):
    turn = threading.Semaphore(0)

    def stream(handler):
        handler.wfile.write(STREAM)
        for piece in (b"2\r\n1\n\r\n", b"2\r\n2\n\r\n", b"0\r\n\r\n"):
            assert turn.acquire(timeout=TIMEOUT)
            handler.wfile.write(piece)

    backend.scripts["/stream"] = stream
    connection = dev.send("/stream")
    response = connection.getresponse()
    for line in (b"1\n", b"2\n", b""):
        turn.release()
        assert response.readline() == line
    connection.close()


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("head", [b"", STREAM], ids=["before-headers", "in-a-stream"])
def test_a_client_disconnect_closes_the_backends_request(dev, backend, method, head):
    arrived, closed = threading.Event(), threading.Event()

    def wait(handler):
        handler.body()
        handler.wfile.write(head)
        arrived.set()
        handler.rfile.read()
        closed.set()

    backend.scripts["/wait"] = wait
    connection = dev.send("/wait", method=method, body=b"{}" if method == "POST" else None)
    assert arrived.wait(TIMEOUT)
    if head:
        connection.getresponse().close()
    assert not closed.is_set()
    connection.close()
    assert closed.wait(TIMEOUT)


def test_a_truncated_response_stays_truncated(dev, backend):
    backend.scripts["/cut"] = lambda handler: handler.wfile.write(STREAM + b"2\r\n1\n\r\n")
    with pytest.raises(http.client.IncompleteRead):
        dev.ask("/cut")


@pytest.mark.parametrize("reply", [b"", b"SSH-2.0\r\n\r\n", b"HTTP/1.1 999 What\r\n\r\n"])
def test_an_invalid_backend_response_gives_502(dev, backend, reply):
    backend.scripts["/odd"] = lambda handler: handler.wfile.write(reply)
    assert dev.ask("/odd").status == 502


@pytest.mark.parametrize(
    "data",
    [
        b"\x16\x03\x01 no http\r\n\r\n",
        b"CONNECT \xff\r\n\r\n",
        b"GET / HTTP/1.0\r\n\r\n",
        b"OPTIONS * HTTP/1.0\r\n\r\n",
        b"GET / HTTP/1.0\r\nHost: \x1b[31m\xe4\r\n\r\n",
    ],
)
def test_a_bad_request_is_rejected_and_the_gateway_keeps_working(dev, data):
    with socket.create_connection(("127.0.0.1", dev.port), TIMEOUT) as client:
        client.sendall(data)
        assert client.recv(100).startswith(b"HTTP/1.1 4")
    assert dev.ask().status == 200
    assert "\x1b" not in dev.log


def test_200_requests_are_in_flight_at_once(dev, backend):
    everyone = threading.Barrier(200, timeout=TIMEOUT)

    def together(handler):
        body = handler.body()
        everyone.wait()
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + body)

    backend.scripts["/together"] = together
    numbers = [str(number) for number in range(200)]
    with ThreadPoolExecutor(200) as pool:
        assert list(pool.map(lambda n: dev.ask("/together", method="POST", body=n).text, numbers)) == numbers


def test_a_dead_backend_gives_502_until_it_is_back(tmp_path):
    port = free_port()
    with start_dev(app(tmp_path), "--backend", f"http://127.0.0.1:{port}") as dev:
        answer = dev.ask()
        assert answer.status == 502 and f"127.0.0.1:{port}" in answer.text
        with echo_backend(port):
            assert dev.ask().status == 200


def test_an_open_stream_does_not_delay_shutdown(tmp_path, backend):
    backend.scripts["/endless"] = lambda handler: (handler.wfile.write(STREAM), handler.rfile.read())
    with start_dev(app(tmp_path), "--backend", backend.url) as dev:
        response = dev.send("/endless").getresponse()
        dev.process.terminate()
        dev.process.wait(TIMEOUT)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()


def test_a_websocket_is_passed_through(dev, backend):
    backend.scripts["/socket"] = lambda handler: websockets.echo(
        handler, handler.headers["X-HC-User-ID"].encode()
    )
    with websockets.connect(dev.port, "/socket", {"Host": "demo.guest.localhost"}) as (head, stream):
        assert " 101 " in head and websockets.read_frame(stream) == (websockets.TEXT, b"guest")
        assert websockets.exchange(stream, websockets.BINARY, b"ping") == (websockets.BINARY, b"ping")
    with websockets.connect(dev.port, "/socket", {"Host": HOST}) as (head, _stream):
        assert " 401 " in head
