"""What each agent's MCP entry says."""

import json
import os

import pytest

from support.project import LZCRES, run

PACKAGE = "cloud.lazycat.app.todo"
NAME = f"app.{PACKAGE}.lzcx"
URL = f"http://{NAME}/mcp?view=default"
SEARCH = ["search_tools", "call_read_tool", "call_tool"]
BRIDGE = ["bridge", PACKAGE, "--endpoint", "/mcp?view=default"]


def test_the_entry_has_the_lzcx_address_and_never_the_ticket(box, host, monkeypatch):
    monkeypatch.setenv("LZCRES_TICKET", "real-ticket-123")
    printed = box.export(host)
    assert box.servers(host) == {"todo": box.rows[host].entry}
    assert "real-ticket" not in printed + str(box.snapshot())
    assert ("Add the user's ticket" if host == "99agent" else "Set `LZCRES_TICKET`") in printed


@pytest.mark.parametrize("host", ["codex", "claude", "opencode", "hermes"])
def test_through_the_gateway_the_host_header_names_the_app(box, host):
    box.export(host, "--gateway", "127.0.0.1:81")
    entry = box.servers(host)["todo"]
    assert entry["url"] == "http://127.0.0.1:81/mcp?view=default"
    assert entry["http_headers" if host == "codex" else "headers"]["Host"] == NAME


@pytest.mark.parametrize(
    ("exempt", "flags", "direct"),
    [("lan", [], False), (".lzcx", [], True), ("127.0.0.1", ["--gateway", "127.0.0.1:81"], True)],
)
def test_the_ticket_does_not_go_to_a_proxy(box, monkeypatch, exempt, flags, direct):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", exempt)
    box.export("claude", *flags)
    assert ("url" in box.servers("claude")["todo"]) == direct


def test_openclaw_drops_the_host_header_so_it_gets_the_bridge(box, monkeypatch):
    monkeypatch.setenv("LZCRES_GATEWAY", "127.0.0.1:81")
    box.export("openclaw")
    entry = box.servers("openclaw")["todo"]
    assert os.path.samefile(entry.pop("command"), LZCRES)
    assert entry == {
        "args": [*BRIDGE, "--gateway", "127.0.0.1:81"],
        "env": {"LZCRES_TICKET": "${LZCRES_TICKET}"},
    }


@pytest.mark.parametrize("host", ["codex", "claude", "opencode", "openclaw", "hermes"])
def test_a_ticket_file_is_passed_to_the_bridge_and_not_read(box, host, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "票据 file").write_text("real-ticket-123")
    box.export(host)
    printed = box.export(host, "--ticket-file", "票据 file")
    entry = box.servers(host)["todo"]
    assert (entry.get("args") or entry["command"][1:]) == [
        *BRIDGE,
        "--ticket-file",
        str(tmp_path / "票据 file"),
    ]
    assert set(entry) <= {"type", "command", "args"}
    assert "real-ticket" not in printed + str(box.snapshot())
    box.export(host)
    assert box.servers(host) == {"todo": box.rows[host].entry}


def test_an_endpoint_cannot_make_the_agent_expand_its_secrets(box, host):
    box.provider('"/mcp/名?a=${API_KEY}&b={env:KEY}&c={file:~/.ssh/id}&d=%41"')
    box.export(host)
    query = "a=%24%7BAPI_KEY%7D&b=%7Benv:KEY%7D&c=%7Bfile:~/.ssh/id%7D&d=%41"
    assert box.servers(host)["todo"]["url"] == f"http://{NAME}/mcp/%E5%90%8D?{query}"


def test_99agent_gets_one_line_with_its_tool_filters(box):
    printed = box.export("99agent", "--allow", "list_*", "--allow", "add_task", "--deny", "delete_*")
    tools = {"allow": ["list_*", "add_task"], "deny": ["delete_*", *SEARCH]}
    server = {"name": "todo", "url": URL, "tools": tools}
    line = "MCP_SERVERS_JSON=" + json.dumps({"servers": [server]}, separators=(",", ":"))
    assert box.config("99agent").read_text() == line + "\n"
    assert line in printed.splitlines()
    assert "SANDBOX_SITE_SKILLS_DIR" in printed and "cannot filter the tools inside" in printed


def test_a_pattern_may_name_its_server(box):
    box.provider(package="cloud.lazycat.app.notes")
    box.export("99agent", "--allow", "todo__list_*", "--deny", "mcp__notes__x")
    tools = {name: entry["tools"] for name, entry in box.servers("99agent").items()}
    assert tools == {"todo": {"allow": ["list_*"], "deny": SEARCH}, "notes": {"deny": ["*"]}}
    box.export("99agent", "--reset", "--deny", "notes__drop")
    tools = {name: entry.get("tools") for name, entry in box.servers("99agent").items()}
    assert tools == {"todo": None, "notes": {"deny": ["drop", *SEARCH]}}


@pytest.mark.parametrize("pattern", ["mcp__no*", "*__drop", "*_task", "task?", "todo__a__b"])
def test_a_pattern_that_99agent_cannot_match_goes_to_the_bridge(box, pattern):
    box.export("99agent", "--deny", pattern)
    entry = box.servers("99agent")["todo"]
    assert entry["args"][-1] == f"--deny={pattern}" and "tools" not in entry


def test_plain_json_filters_through_the_bridge(box):
    assert '"--allow=list_*"' in box.export("json", "--allow", "list_*")


def test_the_ticket_that_99agents_user_added_is_kept_but_never_shown_or_recorded(box):
    box.export("99agent")
    box.replace("99agent", '"url"', '"headers":{"X-HC-USER-TICKET":"real-ticket-123"},"url"')
    printed = box.export("99agent", "--deny", "x")
    assert box.servers("99agent")["todo"]["headers"] == {"X-HC-USER-TICKET": "real-ticket-123"}
    assert "real-ticket" not in (box.home / "99agent/vertical.manifest.json").read_text()
    assert "real-ticket" not in printed + (box.home / "99agent/lzcres-export.json").read_text()
    assert "Add the user's ticket" not in printed
    box.export("99agent")
    assert box.servers("99agent")["todo"]["headers"] == {"X-HC-USER-TICKET": "real-ticket-123"}
    box.uninstall()
    box.export("99agent")
    assert box.servers("99agent") == {}


@pytest.mark.parametrize("name", ["json", "cursor"])
def test_other_agents_get_plain_json(box, name):
    done = run("export", name, "--root", box.root, "--dest", box.home)
    assert done.returncode == 0
    assert json.loads(done.stdout) == {"mcpServers": {"todo": box.rows["claude"].entry}}
    assert ("Nothing was installed" in done.stderr) == (name != "json")
    assert not box.home.exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["codx"], "Did you mean `codex`?"),
        (["claude-code"], "Did you mean `claude`?"),
        (["codex", "--dry-run", "--dest", __file__], "is not a folder"),
        (["claude", "--approve", "read-only"], "ignores `readOnlyHint`"),
        (["hermes", "--approve", "none"], "never asks"),
        (["opencode", "--deny", ""], "is empty"),
        (["json", "--approve", "all"], "is not supported for"),
        (["codex", "--deny", " ", "--ticket-file", "t"], "is empty"),
        (["codex", "--remove", "--deny", "x"], "cannot be used together"),
        (["json", "--remove"], "Nothing was installed"),
        (["codex", "--gateway", "a b"], "takes a host and an optional port"),
    ],
)
def test_wrong_usage_writes_nothing(box, words, message):
    assert message in box.export(*words, code=2)
    assert not box.home.exists()
