"""`--approve`, `--allow` and `--deny`, the settings outside the entries, and the relay's entry."""

import json
import tomllib

import pytest
import yaml

from lzcres_cli import discover
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.install import export_for_relay
from lzcres_cli.project.hosts.registry import HOSTS
from support.project import write

RELAY = "http://127.0.0.1:9/k3y/mcp"
SETTINGS = ".claude/settings.json"


def claude_settings(box):
    return json.loads((box.home / SETTINGS).read_text())


def opencode_rules(box):
    return list(json.loads(box.config("opencode").read_text())["permission"].items())


def for_relay(box, host, *arguments, url=RELAY):
    report = export_for_relay(HOSTS[host], discover(box.root), Home(box.home), url, *arguments)
    assert report.failures == []
    return report


def test_codexs_approval_is_in_the_entry(box):
    box.export("codex", "--approve", "none")
    assert box.servers("codex")["todo"] == box.rows["codex"].entry | {"default_tools_approval_mode": "prompt"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_everything_that_was_added_goes_with_the_last_provider(box, host, newline):
    own = {
        box.rows[host].config: box.rows[host].own,
        SETTINGS: '{\n  "permissions": {"allow": ["Read"]}\n}\n',
    }
    own = {path: text.replace("\n", newline) for path, text in own.items()}
    write(box.home, own)
    flags = ["--ticket-file", "t", "--approve", "all", "--deny", "delete_task"]
    box.export(host, *flags)
    before = box.snapshot()
    assert "Nothing was changed." in box.export(host, *flags) and box.snapshot() == before
    box.uninstall()
    box.export(host, *flags)
    assert {path: (box.home / path).read_bytes().decode() for path in own} == own


def test_without_approve_the_report_says_what_the_agent_does(box, host):
    assert " ask" in box.export(host)
    assert " ask" not in box.export(host, "--approve", "all")


def test_claude_codes_rules_and_wait_are_in_its_settings(box):
    printed = box.export("claude", "--approve", "all", "--deny", "delete_*", "--ticket-file", "t")
    assert "`permissions.allow`" in printed
    assert claude_settings(box) == {
        "env": {"MCP_CONNECTION_NONBLOCKING": "0", "MCP_CONNECT_TIMEOUT_MS": "30000"},
        "permissions": {"allow": ["mcp__todo"]},
    }
    box.export("claude", "--reset", "--approve", "all")
    assert claude_settings(box) == {"permissions": {"allow": ["mcp__todo"]}}
    assert "Only settings were changed." in box.export("claude", "--reset")


def test_the_users_own_settings_are_neither_replaced_nor_removed(box):
    own = {"env": {"MCP_CONNECTION_NONBLOCKING": "1"}, "permissions": {"allow": ["mcp__todo"], "deny": []}}
    write(box.home, {SETTINGS: json.dumps(own)})
    printed = box.export("claude", "--approve", "all", "--deny", "x", "--ticket-file", "t")
    assert "Your own value of `env.MCP_CONNECTION_NONBLOCKING` was kept" in printed
    box.export("claude", "--reset")
    assert claude_settings(box) == own


def test_a_setting_that_the_user_changed_or_had_already_added_stays(box):
    box.export("codex", "--ticket-file", "t")
    box.replace("codex", "mcp_optional_startup_grace_ms = 30000", "mcp_optional_startup_grace_ms = 5")
    box.replace("codex", "command =", 'default_tools_approval_mode = "approve"\ncommand =')
    box.export("codex", "--ticket-file", "t", "--approve", "all")
    box.export("codex", "--ticket-file", "t", "--reset")
    assert box.servers("codex")["todo"]["default_tools_approval_mode"] == "approve"
    box.uninstall()
    box.export("codex")
    assert tomllib.loads(box.config("codex").read_text())["mcp_optional_startup_grace_ms"] == 5


@pytest.mark.parametrize("text", ["{", "[]", '{"permissions": {"allow": "x"}}', '{"permissions": 1}'])
def test_settings_that_cannot_be_edited_are_reported(box, text):
    write(box.home, {SETTINGS: text})
    assert "settings.json" in box.export("claude", "--approve", "all", code=2)
    assert (box.home / SETTINGS).read_text() == text and box.names("claude") == ["tasks"]


def test_an_entry_is_not_written_without_the_rule_that_asks(box):
    write(box.home, {box.rows["opencode"].config: '{"permission": "allow"}'})
    box.export("opencode", "--approve", "none", code=2)
    assert box.servers("opencode") == {}


@pytest.mark.parametrize("verdict", ["ask", "deny"])
def test_an_opencode_users_own_restriction_moves_behind_the_approval(box, verdict):
    own = {"todo_add": verdict, "bash": "ask"}
    write(box.home, {box.rows["opencode"].config: json.dumps({"permission": own})})
    box.export("opencode", "--approve", "all")
    assert opencode_rules(box) == [("bash", "ask"), ("todo_*", "allow"), ("todo_add", verdict)]
    assert "Nothing was changed." in box.export("opencode")
    box.export("opencode", "--reset")
    assert dict(opencode_rules(box)) == own


def test_a_read_only_record_leaves_no_drafts_for_the_agent_to_load(box):
    box.export("claude")
    (box.home / ".claude/lzcres-export.json").chmod(0o444)
    box.skill("notes")
    assert "read-only" in box.export("claude", code=2)
    assert box.names("claude") == ["tasks"]


def test_hermes_gets_a_server_that_is_named_like_one_of_its_toolsets(box):
    box.export("hermes")
    assert yaml.safe_load(box.config("hermes").read_text())["platform_toolsets"] == {
        "cli": ["hermes-cli", "mcp-todo"]
    }
    box.uninstall()
    box.export("hermes")
    assert "platform_toolsets" not in box.config("hermes").read_text()


def test_hermes_is_told_of_a_list_that_hides_the_server(box):
    config = "mcp_servers:\n  clock: {command: c}\nplatform_toolsets:\n  cli: [clock]\n  slack: [web]\n"
    write(box.home, {box.rows["hermes"].config: config})
    box.provider(package="cloud.lazycat.app.notes")
    printed = box.export("hermes")
    assert "Add `notes`, `mcp-todo` to `platform_toolsets.cli`." in printed and "slack" not in printed


def test_an_entry_that_is_left_to_the_user_keeps_its_rules(box):
    box.export("opencode", "--approve", "none")
    box.replace("opencode", "view=default", "view=mine")
    box.uninstall()
    for flags in ([], [], ["--remove"]):
        box.export("opencode", *flags)
        assert opencode_rules(box) == [("todo_*", "ask")]


def test_a_pattern_for_an_unknown_server_is_reported(box):
    assert "`mcp__tood__x` matches no server" in box.export("codex", "--deny", "mcp__tood__x")


def test_the_relay_replaces_the_entries_with_one_that_has_no_ticket(box, host):
    box.export(host)
    report = for_relay(box, host, "all")
    assert box.names(host) == ["tasks"] and list(box.servers(host)) == ["lazycat"]
    assert (
        "ticket" not in (box.config(host).read_text() + str(report.steps).replace(str(box.home), "")).lower()
    )
    assert not for_relay(box, host, "all").servers.changed
    box.uninstall()
    for_relay(box, host, url=RELAY + "2")
    assert box.names(host) == [] and box.servers(host)["lazycat"]["url"] == RELAY + "2"


def test_the_relay_approves_read_only_tools_by_name(box):
    for host in ("claude", "opencode"):
        for_relay(box, host, "read-only", ["todo__list", "todo__*"])
    assert claude_settings(box)["permissions"] == {"allow": ["mcp__lazycat__todo__list"]}
    assert opencode_rules(box) == [("lazycat_*", "ask"), ("lazycat_todo__list", "allow")]


@pytest.mark.parametrize(("toolsets", "is_hidden"), [("[hermes-cli, clock]", True), ("[hermes-cli]", False)])
def test_hermes_hides_a_new_server_only_if_its_list_names_another(box, toolsets, is_hidden):
    config = f"mcp_servers:\n  clock: {{command: c}}\nplatform_toolsets:\n  cli: {toolsets}\n"
    write(box.home, {".hermes/config.yaml": config})
    box.uninstall()
    box.provider(package="cloud.lazycat.app.notes")
    assert ("Add `notes` to `platform_toolsets.cli`." in box.export("hermes")) == is_hidden


def test_a_wildcard_for_a_server_is_checked_like_a_name(box):
    assert "`n*__x` matches no server" in box.export("codex", "--deny", "n*__x")
    assert "matches no server" not in box.export("codex", "--reset", "--deny", "t*__x")
