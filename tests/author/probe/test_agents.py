"""Connecting as each agent does. test_real_clients.py checks the same table against the real ones."""

import pytest

from lzcres_cli.author.probe import compare
from support.mock_mcp import HELLO, a_tool, listing, mock, probe, probe_mock, rules_of, usual
from support.picky_servers import ALL, CLAUDE, CODEX, PICKY
from support.project import PACKAGE, run
from support.servers import TICKET

CACHING = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
DISCOVER = {
    "server/discover": lambda c: (
        {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}} | CACHING
    )
}


def failing(report):
    return tuple(client["name"] for client in report["clients"] if not client["ok"])


@pytest.mark.parametrize("name", PICKY)
def test_says_which_clients_fail_and_why(name, monkeypatch):
    handlers, fails, words = PICKY[name]
    if words in ("GET stream", "Compression"):  # these wait for a timeout
        monkeypatch.setattr(compare, "_MAX_WAIT", 1)
    report = probe_mock(handlers())
    assert [client["name"] for client in report["clients"]] == list(ALL)
    assert failing(report) == fails
    assert len(report["findings"]) == bool(fails)
    assert not fails or words in report["findings"][0]["message"]
    assert report["ok"] == (rules_of(report) != ["server-client-fails"])


def test_a_server_that_accepts_only_its_first_client():
    first = iter([HELLO])
    report = probe_mock(
        {"initialize": lambda c: next(first, None) or c.reject(-32600, "Already initialized")}
    )
    assert (failing(report), report["cause"]) == (ALL, "rpc-error")
    assert "only for the first client" in report["message"] and len(report["findings"]) == 1


def test_a_failure_that_does_not_happen_again_is_not_reported():
    outages = iter([False, True])
    report = probe_mock({"initialize": lambda c: c.send(502) if next(outages, False) else HELLO})
    assert (report["findings"], failing(report)) == ([], ())


def test_tools_that_only_some_clients_get_are_checked():
    def tools(call):
        return {"tools": [a_tool(), *([a_tool("ask", inputSchema={})] if "_meta" in call.params else [])]}

    report = probe_mock({"tools/list": tools})
    assert (report["cause"], rules_of(report)) == ("bad-tool-list", ["tool-input-type"])


@pytest.mark.parametrize(
    ("modern_list", "rule", "ok"),
    [
        ({"tools": [a_tool()]}, "reply-invalid", False),
        ({"tools": [a_tool(inputSchema={})], **CACHING}, "tool-input-type", False),
        ({"tools": [], **CACHING}, "server-list-failed", True),
    ],
)
def test_the_list_of_each_protocol_version_is_checked(modern_list, rule, ok):
    report = probe_mock(
        DISCOVER | {"tools/list": lambda c: modern_list if "Mcp-Method" in c.headers else usual(c)}
    )
    assert (set(rules_of(report)), report["ok"]) == ({rule}, ok)
    assert all("2026-07-28" in finding["message"] for finding in report["findings"])
    assert not ok or failing(report) == (CLAUDE,)


def test_claude_code_uses_the_modern_protocol_where_it_can():
    with mock(DISCOVER | listing(a_tool(), **CACHING)) as server:
        assert probe(server)["findings"] == []
    sent = [rpc for _, _, rpc, headers in server.seen if headers["User-Agent"].startswith("claude-code/")]
    assert sent == ["server/discover", "tools/list"]


def test_a_problem_of_initialize_does_not_count_against_a_modern_client():
    report = probe_mock(DISCOVER | listing(a_tool(), **CACHING) | PICKY["elicitation"].handlers())
    assert failing(report) == (CODEX,)


def test_an_invalid_greeting_fails_the_handshake():
    report = probe_mock({"initialize": lambda c: HELLO | {"instructions": None}})
    assert (report["cause"], report["stages"][-1]["name"]) == ("bad-response", "handshake")
    assert "`instructions`" in report["message"]


def test_json_has_the_instructions_capabilities_and_size():
    report = probe_mock({"initialize": lambda c: HELLO | {"instructions": f"Use {TICKET}."}}, ticket=TICKET)
    assert (report["instructions"], report["capabilities"]) == ("Use ***.", {"tools": {}})
    assert (report["tool_count"], report["tool_bytes"]) == (1, 159)


def test_the_command_fails_unless_the_rule_is_ignored():
    with mock(PICKY["elicitation"].handlers()) as server:
        failed, ignored = (
            run("probe", PACKAGE, "--gateway", server.address, "--timeout", "60", *flags)
            for flags in ([], ["--ignore", "server-client-fails"])
        )
    assert (failed.returncode, ignored.returncode) == (1, 0)
    assert "Codex (fails), Claude Code (fails), TypeScript SDK\n" in failed.stdout
    assert failed.stdout.count("Cannot connect as") == 1 and "1 tool, 0.2 KB" in failed.stdout


def test_agents_read_every_page():
    def page(call):
        if "cursor" not in call.params:
            return {"tools": [a_tool("first")], "nextCursor": "2"}
        is_codex = "codex" in call.headers.get("user-agent", "")
        return call.reject(-32603, "No such page") if is_codex else {"tools": [a_tool("second")]}

    assert failing(probe_mock({"tools/list": page})) == (CODEX,)
