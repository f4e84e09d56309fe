"""Servers that work: the real SDK in each of its forms, and those that will fail some agent."""

import json

import anyio
import pytest

from lzcres_cli.author.probe import run
from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.lint.rules.catalog import all_rules
from support.mock_mcp import (
    HELLO,
    HTML,
    JSON,
    STREAM,
    a_tool,
    listing,
    mock,
    old_sse,
    only_at,
    probe,
    probe_mock,
    rules_of,
    target_of,
    usual,
)
from support.picky_servers import PICKY
from support.project import HOST
from support.servers import TICKET, guarded, sdk_app, serve, todo_server
from support.snapshots import assert_snapshot

CACHING = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
DISCOVERED = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, **CACHING}
BAD_RESOURCE = {
    "resources/list": lambda c: {"resources": [{"name": "a", "uri": "a://b", "description": None}]}
}


def hello(**changes):
    return {"initialize": lambda call: HELLO | changes}


@pytest.mark.parametrize("json_response", [False, True])
@pytest.mark.parametrize("stateless", [False, True])
def test_the_sdk_server_in_both_protocol_versions(json_response, stateless):
    seen = []
    app = sdk_app(hosts=[HOST], json_response=json_response, stateless_http=stateless)
    with serve(guarded(app, seen=seen)) as server:
        report = probe(server, ticket=TICKET)
    assert (report["ok"], report["findings"]) == (True, [])
    assert report["protocol_versions"] == ["2025-11-25", "2026-07-28"]
    assert report["server"]["name"] == "todo"
    assert [tool["name"] for tool in report["tools"]] == ["add", "add_todo", "fail"]
    used = {h["mcp-session-id"] for _, _, h in seen if "mcp-session-id" in h}
    assert bool(used) != stateless and used <= {h["mcp-session-id"] for m, _, h in seen if m == "DELETE"}
    assert not any("origin" in headers for _, _, headers in seen)


def test_the_sdk_server_over_legacy_sse():
    with serve(guarded(sdk_app(hosts=[HOST], sse=True))) as server:
        report = probe(server, "/sse", ticket=TICKET)
    assert (report["transport"], len(report["tools"]), rules_of(report)) == ("sse", 3, ["server-only-sse"])


def test_the_sdk_servers_own_redirect_is_followed_under_the_same_host():
    with serve(sdk_app(hosts=[HOST])) as server:
        report = probe(server, "/mcp/?view=all")
    assert (
        rules_of(report) == ["server-redirect"]
        and "`endpoint: /mcp?view=all`" in report["findings"][0]["hint"]
    )


def test_resources_and_prompts():
    sdk = todo_server()
    sdk.resource("todo://all", name="all")(lambda: "[]")
    sdk.prompt(name="plan")(lambda: "Plan my day.")
    with serve(sdk_app(sdk)) as server:
        report = probe(server)
    assert ([r["uri"] for r in report["resources"]], [p["name"] for p in report["prompts"]]) == (
        ["todo://all"],
        ["plan"],
    )


@pytest.mark.parametrize("sse", [False, True])
def test_the_printed_fix_opens_the_sdks_default_guard(sse):
    from mcp.server.transport_security import TransportSecuritySettings

    path = "/sse" if sse else "/mcp"
    with serve(sdk_app(hosts=None, sse=sse)) as server:
        report = probe(server, path)
    assert report["cause"] == "host-rejected"
    line = report["hint"].splitlines()[1]
    fix = eval(f"dict({line})", {"TransportSecuritySettings": TransportSecuritySettings})
    with serve(sdk_app(hosts=None, sse=sse, **fix)) as server:
        assert probe(server, path)["ok"] and probe(server, url=server.url(path))["ok"]


def test_a_server_on_its_own_port_is_asked_about_the_lzcx_host():
    with serve(sdk_app(hosts=None)) as default, serve(sdk_app()) as fixed:
        report = probe(default, url=default.url())
        assert probe(fixed, url=fixed.url())["findings"] == []
    assert (
        report["ok"] and rules_of(report) == ["server-host-guard"] and HOST in report["findings"][0]["hint"]
    )


def chatty(call):
    if "id" not in call.message or call.rpc == "server/discover":
        return usual(call)
    log = json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": {}})
    reply = json.dumps(json.loads(call.envelope(result=usual(call))), indent=1)
    call.begin(200, STREAM)
    call.write(f"\ufeffid: 1\ndata:\n\n: ping\r\n\r\ndata: {log}\n\n")
    call.write("".join(f"data: {line}\r\n" for line in reply.split("\n")) + "\r\n")
    return call.hang()


FINE = {
    "plain": {},
    "Python 1.x": {"server/discover": lambda c: c.reject(-32600, "Bad Request: Missing session ID", 400)},
    "TypeScript 1.x": {"server/discover": lambda c: c.reject(-32000, "Unsupported protocol version", 400)},
    "not initialized": {"server/discover": lambda c: c.reject(-32000, "Server not initialized", 400)},
    "discover names only old versions": {"server/discover": lambda c: {"supportedVersions": ["2025-06-18"]}},
    "discover gets an empty result": {"server/discover": lambda c: {}},
    "discover gets 202": {"server/discover": lambda c: c.send(202)},
    "discover gets 500": {"server/discover": lambda c: c.send(500)},
    "notification gets 204": {"notifications/initialized": lambda c: c.send(204)},
    "notification gets an error": {"notifications/initialized": lambda c: c.reject(-32601, "no")},
    "no GET or DELETE": {"GET": lambda c: c.send(501, "<html>", HTML), "DELETE": lambda c: c.send(501)},
    "GET gives JSON": {"GET": lambda c: c.send(200, "{}", JSON)},
    "GET opens a stream": {"GET": lambda c: (c.begin(200, STREAM), c.hang())},
    "ids as text": {"tools/list": lambda c: c.reply(id=str(c.message["id"]), result=usual(c))},
    "a busy stream that stays open": {"POST": chatty},
}


@pytest.mark.parametrize("name", FINE)
def test_no_false_alarm(name):
    report = probe_mock(FINE[name])
    assert (report["cause"], report["findings"], report["tools"]) == (None, [], [a_tool()])
    assert report["protocol_versions"] == ["2025-06-18"]


WARNED = [
    (
        "server-only-discover",
        {"server/discover": lambda c: DISCOVERED, "initialize": lambda c: c.reject(-32601, "no", 404)}
        | listing(a_tool(), **CACHING),
    ),
    ("server-handshake", hello(serverInfo={"name": "mock"})),
    ("server-handshake", hello(capabilities={})),
    ("server-handshake", hello(protocolVersion="1.0")),
    ("server-handshake", {"notifications/initialized": lambda c: c.send(400)}),
    ("server-redirect", only_at("/mcp/", lambda c: c.send(307, "", {"Location": "/mcp/"}))),
    ("server-page-on-get", {"GET": lambda c: c.send(200, "<html>", HTML)}),
    ("server-reply-form", listing(a_tool(), nextCursor=None)),
    ("server-reply-form", listing(a_tool(description="Add \ud83d"))),
    ("server-reply-form", {"tools/list": lambda c: c.reply(result=usual(c), error=None)}),
    (
        "server-reply-form",
        {"tools/list": lambda c: c.send(200, "\ufeff" + c.envelope(result=usual(c)), JSON)},
    ),
    ("reply-invalid", hello(capabilities={"tools": {}, "resources": {}}) | BAD_RESOURCE),
    ("server-no-tools", listing()),
    ("server-no-tools", hello(capabilities={}) | {"tools/list": lambda c: c.reject(-32601, "no")}),
    ("server-empty-cursor", listing(a_tool(), nextCursor="")),
    ("server-list-failed", hello(capabilities={"tools": {}, "prompts": {}})),
    (
        "server-list-failed",
        {
            "server/discover": lambda c: DISCOVERED,
            "tools/list": lambda c: c.send(500) if "Mcp-Method" in c.headers else usual(c),
        },
    ),
]


@pytest.mark.parametrize(("rule", "handlers"), WARNED)
def test_warning(rule, handlers):
    report = probe_mock(handlers)
    assert (report["ok"], rules_of(report), report["findings"][0]["severity"]) == (True, [rule], "warning")
    assert len(report["tools"]) == (rule != "server-no-tools")


def test_a_handler_that_crashes_on_an_unknown_method_is_only_a_note():
    report = probe_mock({"server/discover": lambda call: call.hang_up()})
    assert (report["ok"], rules_of(report)) == (True, ["server-discover-ignored"])


def test_legacy_sse_by_hand():
    report = probe_mock(old_sse(), "/sse")
    assert (rules_of(report), report["tools"]) == (["server-only-sse"], [a_tool()])


SIDECAR = hello(capabilities={"tools": {}, "experimental": {"lzcres/health": {}}})
NO_TOKEN = {"message": "The token is not set.", "hint": "Enter it in the app's settings."}
FIRST_CASES = dict(reversed(WARNED)) | {
    "server-only-sse": old_sse(),
    "server-discover-ignored": {"server/discover": lambda call: call.hang_up()},
    "server-client-fails": PICKY["id 0"].handlers(),
    "server-client-skipped": {"initialize": lambda c: HELLO if c.message["id"] else c.send(429)},
    "server-host-guard": {"ping": lambda call: call.send(421, "Invalid Host header")},
    "server-unhealthy": SIDECAR | {"lzcres/health": lambda call: {"problems": [NO_TOKEN]}},
    "server-not-checked": hello(capabilities={"tools": {}, "prompts": {}})
    | {"prompts/list": lambda call: {"prompts": [], "nextCursor": str(call.message["id"])}},
}


@pytest.mark.parametrize("rule", FIRST_CASES)
def test_report_snapshot(rule):
    with mock(FIRST_CASES[rule]) as server:
        target = target_of(server, url=server.url("/sse" if rule == "server-only-sse" else "/mcp"))
        assert_snapshot(rule, render_findings(anyio.run(run.probe, target).findings))


def test_every_server_rule_has_a_case():
    declared = {name for name, rule in all_rules().items() if rule.scope == "server"}
    assert declared == {*FIRST_CASES, "server-redirect-to-http", "schema-not-checked"}


def test_cookies_are_not_kept():
    with mock(
        {"initialize": lambda call: call.reply(result=HELLO, headers={"Set-Cookie": "a=\xe9"})}
    ) as server:
        assert probe(server)["ok"]
    assert not any("Cookie" in headers for *_, headers in server.seen)


def test_a_great_many_resources_are_not_an_error():
    page = {"resources": [{"name": "a", "uri": "a://b"}]}
    pages = {"resources/list": lambda call: page | {"nextCursor": str(call.message["id"])}}
    report = probe_mock(hello(capabilities={"tools": {}, "resources": {}}) | pages)
    assert (report["ok"], rules_of(report), len(report["resources"])) == (True, ["server-not-checked"], 10)


def test_no_tools_is_a_note_where_there_are_prompts():
    prompts = {"prompts/list": lambda call: {"prompts": [{"name": "plan"}]}}
    report = probe_mock(hello(capabilities={"prompts": {}}) | listing() | prompts)
    assert [(f["rule"], f["severity"]) for f in report["findings"]] == [("server-no-tools", "note")]


@pytest.mark.parametrize("second", ["two", ""])
def test_pages_are_followed_and_no_tool_is_called(second):
    pages = {
        None: {"tools": [a_tool("a")], "nextCursor": second},
        second: {"tools": [], "nextCursor": "页"},
        "页": {"tools": [a_tool("b")]},
    }
    with mock({"tools/list": lambda call: pages[call.params.get("cursor")]}) as server:
        assert probe(server)["tools"] == [a_tool("a"), a_tool("b")]
    asked = {rpc for _, _, rpc, _ in server.seen}
    assert asked == {"server/discover", "initialize", "notifications/initialized", "tools/list", None}
