"""Each broken server gets its own cause, told from its neighbours, with the fix."""

# ruff: noqa: E501 - one server a line reads best
import gzip
import itertools
import json
import socket
import time
import typing
from concurrent.futures import ThreadPoolExecutor

import pytest

from lzcres_cli.mcp.client import network
from lzcres_cli.mcp.client.failure import Cause
from support.mock_mcp import (
    HELLO,
    HTML,
    JSON,
    STREAM,
    a_tool,
    answering,
    listing,
    mock,
    old_sse,
    only_at,
    probe,
    probe_mock,
    usual,
)
from support.project import HOST, REPOSITORY
from support.servers import TICKET, Served, free_port

LOGIN = "https://box.example/sys/login?redirect=x"
NUMBERS = itertools.count()


def ts_error(message):
    return json.dumps({"jsonrpc": "2.0", "error": {"code": -32000, "message": message}, "id": None})


def streaming(text, then=lambda call: None):
    return lambda call: (call.begin(200, STREAM), call.write(text), then(call))


def with_session(call):
    call.reply(result=HELLO, headers={"Mcp-Session-Id": "s1"})


# name: handlers, cause, the stage that fails, and words of the message or hint
BROKEN = {
    "302 to login": (answering(302, "", {"Location": LOGIN}), "login-required", "login", "/sys/login"),
    "307 to a login on the same origin": (answering(307, "", {"Location": "/login"}), "login-required", "login", "--ticket"),
    "401": (answering(401, "missing user ticket"), "unauthorized", "login", "no ticket was sent"),
    "401 for a token": (answering(401, "", {"WWW-Authenticate": "Bearer"}), "unauthorized", "login", "Authorization"),
    "403 for a ticket": (answering(403, "ticket is not valid for this host"), "unauthorized", "login", "--ticket"),
    "401 only for tools": ({"tools/list": lambda c: c.send(401)}, "unauthorized", "tools", "tools/list"),
    "Python guard": (answering(421, "Invalid Host header"), "host-rejected", "handshake", f'allowed_hosts=["{HOST}"'),
    "fastmcp guard": (answering(421, "Misdirected Request"), "host-rejected", "handshake", f"HOSTS='[\"{HOST}\"]'"),
    "TypeScript guard": (answering(403, ts_error(f"Invalid Host: {HOST}"), JSON), "host-rejected", "handshake", f'App({{ allowedHosts: ["{HOST}"'),
    "TypeScript transport's guard": (answering(403, ts_error("Invalid Host header: todo:3000"), JSON), "host-rejected", "handshake", f'["todo:3000", "{HOST}"]'),
    "Go guard": (answering(403, f'Forbidden: invalid Host header "{HOST}"\n'), "host-rejected", "handshake", "DisableLocalhostProtection"),
    "Starlette guard": (answering(400, "Invalid host header"), "host-rejected", "handshake", "TrustedHostMiddleware"),
    "another guard": (answering(403, f'Blocked request. This host ("{HOST}") is not allowed.'), "host-rejected", "handshake", f"Add `{HOST}`"),
    "404": (answering(404, "404 page not found"), "not-found", "handshake", "mcp.yml"),
    "404 in JSON": (answering(404, '{"error": {"code": 404}}', JSON), "not-found", "handshake", "404"),
    "405": (answering(405), "not-found", "handshake", "405"),
    "unknown method": ({"POST": lambda c: c.reject(-32601, "no", 404)}, "rpc-error", "handshake", "path is right"),
    "unknown version": ({"POST": lambda c: c.reject(-32022, "no", 400, data={"supported": ["2031-01-01"]})}, "rpc-error", "handshake", "2031-01-01"),
    "tools/list fails": ({"tools/list": lambda c: c.reject(-32603, "database is down")}, "rpc-error", "tools", "database is down"),
    "a database's session": ({"tools/list": lambda c: c.reject(-32603, "This Session's transaction was rolled back")}, "rpc-error", "tools", "rolled back"),
    "500": (answering(500, "oops"), "http-error", "handshake", "log"),
    "502": (answering(502, "<html>Bad Gateway</html>", HTML), "backend-down", "handshake", "0.0.0.0"),
    "503": (answering(503), "backend-down", "handshake", "503"),
    "504": (answering(504), "backend-down", "handshake", "504"),
    "a page": (answering(200, "<!doctype html><p>Hi", HTML), "not-mcp", "handshake", "web page"),
    "other JSON": (answering(200, '{"code":0,"msg":"ok"}', JSON), "not-mcp", "handshake", "not JSON-RPC"),
    "plain text": (answering(200, "OK"), "not-mcp", "handshake", "not JSON-RPC"),
    "no HTTP": ({"*": lambda c: (c.write("SSH-2.0-x\r\n\r\n"), c.hang_up())}, "not-mcp", "handshake", "valid HTTP"),
    "hangs up": ({"*": lambda c: c.hang_up()}, "no-response", "handshake", "closed it"),
    "wrong id": ({"POST": lambda c: c.reply(id=999, result=HELLO)}, "bad-response", "handshake", "`999`"),
    "wrong id on a stream": ({"POST": streaming('data: {"jsonrpc":"2.0","id":999,"result":{}}\n\n', lambda c: c.hang())}, "bad-response", "handshake", "Copy `id`"),
    "truncated JSON": (answering(200, '{"jsonrpc": "2.0", "id', JSON), "bad-response", "handshake", "not valid JSON"),
    "NaN": (listing(a_tool(_meta={"a": float("nan")})), "bad-response", "tools", "NaN"),
    "deep JSON": (answering(200, "[" * 50_000 + "]" * 50_000, JSON), "bad-response", "handshake", "deeply"),
    "no result": ({"initialize": lambda c: c.reply()}, "bad-response", "handshake", "malformed"),
    "no version": ({"initialize": lambda c: {}}, "bad-response", "handshake", "protocolVersion"),
    "202 for a request": (answering(202), "bad-response", "handshake", "without a response"),
    "stream ends": ({"POST": streaming(": hello\n\n")}, "bad-response", "handshake", "without a response"),
    "wrong type": ({"initialize": lambda c: c.send(200, c.envelope(result=HELLO), {"Content-Type": "text/plain"})}, "bad-response", "handshake", "application/json"),
    "truncated body": ({"*": lambda c: (c.send(200, "{", JSON | {"Content-Length": 9}), c.hang_up())}, "bad-response", "handshake", "interrupted"),
    "endless body": ({"tools/list": lambda c: (c.begin(200, JSON), c.repeat(b" " * 65536))}, "bad-response", "tools", "16 MiB"),
    "endless event": ({"tools/list": streaming("data: ", lambda c: c.repeat(b"x" * 65536))}, "bad-response", "tools", "16 MiB"),
    "gzip bomb": ({"tools/list": lambda c: c.send(200, gzip.compress(b" " * 20_000_000), JSON | {"Content-Encoding": "gzip"})}, "bad-response", "tools", "16 MiB"),
    "session id hidden": ({"tools/list": lambda c: c.reject(-32600, "Bad Request: Missing session ID", 400)}, "session-lost", "tools", "forward the Mcp-Session-Id"),
    "Go SDK without its session": ({"tools/list": lambda c: c.reject(0, 'method "tools/list" is invalid during session initialization')}, "session-lost", "tools", "Mcp-Session-Id"),
    "too many tools": (listing(*[a_tool()] * 10_001), "bad-response", "tools", "10000 tools"),
    "another replica": ({"initialize": with_session, "tools/list": lambda c: c.send(404)}, "session-lost", "tools", "one worker"),
    "same cursor": (listing(a_tool(), nextCursor="x"), "pagination-loop", "tools", "same cursor"),
    "endless cursors": ({"tools/list": lambda c: {"tools": [], "nextCursor": str(next(NUMBERS))}}, "pagination-loop", "tools", "100 pages"),
    "tools is null": ({"tools/list": lambda c: {"tools": None}}, "bad-tool-list", "tools", "array"),
    "empty inputSchema": (listing(a_tool(), a_tool("ping", inputSchema={})), "bad-tool-list", "tools", "`ping`"),
    "untyped outputSchema": (listing(a_tool(outputSchema={"description": "x"})), "bad-tool-list", "tools", "outputSchema"),
    "301": (only_at("/mcp/", lambda c: c.send(301, "", {"Location": "/mcp/"})), "redirected", "handshake", "--endpoint /mcp/`"),
    "301 to nothing": (answering(301, "", {"Location": "/v2"}), "redirected", "handshake", "`/v2` in mcp.yml"),
    "a route adds a slash": (answering(307, "", {"Location": "http://web:8000/mcp"}), "redirected", "handshake", "a route probably changes it"),
    "a guard at a near path": ({"POST /mcp/mcp": lambda c: c.send(421), "*": lambda c: c.send(404)}, "not-found", "handshake", "answers at `/mcp/mcp`"),
    "redirect loop": (answering(307, "", {"Location": "/mcp"}), "redirected", "handshake", "never end"),
    "redirect to nowhere": (answering(307), "redirected", "handshake", "no usable address"),
}  # fmt: skip


@pytest.mark.parametrize("name", BROKEN)
def test_broken_server(name):
    handlers, cause, stage, words = BROKEN[name]
    report = probe_mock(handlers)
    assert (report["ok"], report["cause"]) == (False, cause), report
    assert [s["name"] for s in report["stages"] if not s["ok"]] == [stage] == [report["stages"][-1]["name"]]
    assert report["hint"] and words in report["message"] + report["hint"]


SLOW = {
    "silent": ({"*": lambda c: c.hang()}, "no-response", "accepted the connection"),
    "headers held back": ({"initialize": lambda c: c.hang()}, "no-response", "answers other requests"),
    "never flushes": ({"POST": streaming("", lambda c: c.hang())}, "stream-stalled", "X-Accel-Buffering"),
    "only pings": ({"tools/list": streaming("", lambda c: c.repeat(": ping\n\n", 0.05))}, "stream-stalled", "tools/list"),
    "no endpoint event": ({"POST": lambda c: c.send(405), "GET": streaming("", lambda c: c.hang())}, "stream-stalled", "GET /mcp"),
    "drips a body": ({"POST": lambda c: (c.begin(200, JSON), c.repeat(" ", 0.05))}, "bad-response", "did not end"),
    "drips headers": ({"POST": lambda c: (c.write("HTTP/1.1 200 OK\r\nA: "), c.repeat("a", 0.05))}, "no-response", "sent nothing"),
    "drips an error": ({"POST": lambda c: (c.begin(502, {}), c.repeat(".", 0.05))}, "backend-down", "502"),
    "ignores discover": ({"server/discover": lambda c: c.hang()}, None, ""),
    "ignores GET and DELETE": ({"initialize": with_session, "GET": lambda c: c.hang(), "DELETE": lambda c: c.hang()}, None, ""),
}  # fmt: skip


def test_servers_that_never_finish():
    """Side by side, since each takes the whole timeout. Without it, none of them would ever end."""
    with ThreadPoolExecutor(len(SLOW)) as pool:
        reports = pool.map(lambda case: probe_mock(case[0], timeout=6), SLOW.values())
    for (name, (_handlers, cause, words)), report in zip(SLOW.items(), reports, strict=True):
        assert report["cause"] == cause, (name, report)
        assert words in f"{report['message']} {report['hint']}", name
        rules = [finding["rule"] for finding in report["findings"]]
        assert rules == (["server-discover-ignored"] if name == "ignores discover" else []), name


def test_a_slow_server_is_not_said_to_hang():
    report = probe_mock({"*": lambda call: (time.sleep(1), usual(call))[1]}, timeout=4)
    assert report["cause"] == "no-response" and "so slowly" in report["message"]


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (
            ConnectionRefusedError(22, "The remote computer refused the network connection."),
            "refused",
        ),  # Windows
        (socket.gaierror(8, "nodename nor servname provided, or not known"), "nodename"),  # macOS
    ],
)
def test_another_systems_error_keeps_its_words(error, words):
    assert words in network._reason(error)


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [
        ("gbk", "GBK"),
        ("big5", "Big5"),
        ("utf-16", "utf-8"),
        ("utf-8", "none"),
        ("utf-8", "hex"),
        ("utf-8", "idna"),
    ],
)
def test_evidence_is_read_by_its_mark_or_its_declared_charset(encoding, declared):
    headers = {"Content-Type": f"text/plain; charset={declared}"}
    report = probe_mock(answering(403, "禁止存取".encode(encoding), headers))
    assert report["evidence"]["body"] == "禁止存取"


def test_a_ticket_that_the_server_truncates_is_masked():
    report = probe_mock(answering(401, f"unknown: {TICKET[:15]}..., sorry"), ticket=TICKET)
    assert report["evidence"]["body"] == "unknown: ***..., sorry"


def test_the_modern_protocol_does_not_hide_a_failure_of_the_legacy_one():
    modern = {"server/discover": lambda call: {"supportedVersions": ["2026-07-28"], "capabilities": {}}}
    lost = {"notifications/initialized": lambda call: call.reject(-32600, "Missing session ID", 400)}
    assert probe_mock(modern | lost)["cause"] == "session-lost"
    assert probe_mock(modern | {"initialize": lambda call: call.send(502)})["cause"] == "backend-down"


def test_nothing_listens():
    report = probe(Served(free_port()))
    assert (report["cause"], report["stages"][-1]["name"]) == ("unreachable", "connection")
    assert "refused" in report["message"] and "lzcres dev" in report["hint"]


def test_evidence():
    report = probe_mock(answering(502, "<html>\n  Bad Gateway " + "x" * 999, HTML | {"Retry-After": "5"}))
    evidence = report["evidence"]
    assert (evidence["request"], evidence["status"]) == ("POST /mcp (initialize)", 502)
    assert evidence["headers"]["retry-after"] == "5"
    assert evidence["body"].startswith("<html> Bad Gateway x") and len(evidence["body"]) == 300


def test_a_rejected_ticket_is_told_from_a_missing_one():
    report = probe_mock(answering(403), ticket=TICKET)
    assert "although a ticket was sent" in report["message"] and "lzcapp.user_delegate" in report["hint"]


def test_a_provider_whose_name_has_a_login_word_is_only_redirected():
    assert probe_mock(only_at("/auth/v2", lambda c: c.send(307, "", {"Location": "/auth/v2"})), "/auth/v1")[
        "ok"
    ]


@pytest.mark.parametrize(
    ("asked", "served"),
    [("/mcp", "/mcp/"), ("/mcp/", "/mcp"), ("/api", "/mcp"), ("/api", "/api/mcp"), ("/mcp", "/")],
)
def test_near_path(asked, served):
    report = probe_mock(only_at(served), asked + "?view=all")
    assert report["cause"] == "not-found" and f"--endpoint '{served}?view=all'`" in report["hint"]
    assert report["evidence"]["request"].startswith(f"POST {asked}?view=all")


def test_near_path_behind_a_catch_all_page():
    report = probe_mock(only_at("/mcp/", lambda call: call.send(200, "<html>", HTML)))
    assert report["cause"] == "not-mcp" and "answers at `/mcp/`" in report["hint"]


def test_near_path_over_legacy_sse():
    assert "answers at `/sse`" in probe_mock(old_sse())["hint"]


def test_the_endpoint_event_lacks_the_prefix():
    report = probe_mock(old_sse("/messages?id=1", inbox="/api/messages"), "/sse")
    assert (
        report["cause"] == "sse-endpoint"
        and "`/messages`" in report["message"]
        and "prefix" in report["hint"]
    )


def test_the_endpoint_event_names_another_origin():
    with mock() as other:
        report = probe_mock(old_sse(other.url("/messages")), "/sse", ticket=TICKET)
    assert report["cause"] == "sse-endpoint" and other.address in report["message"]
    assert other.seen == []


def test_a_session_is_closed_after_a_failure_too():
    with mock({"initialize": with_session, "tools/list": lambda call: call.send(500), "*": usual}) as server:
        assert probe(server)["cause"] == "http-error"
    assert [(method, h["Mcp-Session-Id"]) for method, _, _, h in server.seen][-1] == ("DELETE", "s1")


@pytest.mark.parametrize("cause", typing.get_args(Cause))
def test_every_cause_is_in_the_manual(cause):
    assert f"`{cause}`" in (REPOSITORY / "docs/reference/troubleshooting.md").read_text("utf-8")
