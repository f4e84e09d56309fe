"""`--allow`, `--deny` and `--approve` stay until `--reset`, also those that version 0.2 wrote."""

import json

import pytest

from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.install import rules_for_relay
from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.project.hosts.registry import AGENTS, HOSTS
from support.project import write
from support.released import unpack

NOTES = "cloud.lazycat.app.notes"


def in_force(printed):
    return printed.partition("In force until `--reset`: ")[2].partition("\n")[0]


def record_path(box, host):
    return Home(box.home).path(AGENTS[host].folder) / "lzcres-export.json"


def earlier_export(box, host, entries, settings=()):
    """A record without `tools`, as version 0.2 wrote it."""
    servers = {
        name: {"package": f"cloud.lazycat.app.{name}", "id": "default", "written": entry}
        for name, entry in entries.items()
    }
    settings = [{"keys": keys, "value": value, "is_item": host == "claude"} for *keys, value in settings]
    record = {"version": 1, "root": str(box.root), "skills": {}, "servers": servers, "settings": settings}
    write(record_path(box, host).parent, {"lzcres-export.json": json.dumps(record)})


def test_rules_stay_and_add_up_until_reset(box, host):
    box.export(host, "--deny", "delete_*", "--allow", "*_task")
    before = box.snapshot()
    assert in_force(box.export(host)) == "--allow '*_task' --deny 'delete_*'"
    assert box.snapshot() == before
    box.provider(package=NOTES)
    printed = box.export(host, "--deny", "purge", "--approve", "all")
    assert in_force(printed) == "--allow '*_task' --deny 'delete_*' --deny purge --approve all"
    for entry in box.servers(host).values():
        words = entry.get("args") or entry["command"]
        assert words[-3:] == ["--allow=*_task", "--deny=delete_*", "--deny=purge"]
    box.uninstall(NOTES)
    assert in_force(box.export(host, "--reset")) == ""
    assert box.servers(host) == {"todo": box.rows[host].entry}


def test_an_approval_stays_until_another_is_given(box):
    box.export("opencode", "--approve", "none")
    box.export("opencode", "--deny", "x")
    assert json.loads(box.config("opencode").read_text())["permission"] == {"todo_*": "ask"}
    box.export("opencode", "--approve", "all")
    assert json.loads(box.config("opencode").read_text())["permission"] == {"todo_*": "allow"}


def test_rules_outlast_the_last_provider_and_a_dry_run(box):
    box.export("codex", "--deny", "x")
    box.export("codex", "--reset", "--dry-run")
    box.export("codex", "--deny", "y", "--dry-run")
    box.uninstall()
    box.export("codex")
    box.provider()
    assert in_force(box.export("codex")) == "--deny x"


def test_codex_passes_the_ticket_to_the_bridge(box):
    box.export("codex", "--deny", "x")
    assert box.servers("codex")["todo"]["env_vars"] == ["LZCRES_TICKET"]


@pytest.mark.parametrize("flags", [["--deny", "x"], ["--allow", "x"], ["--approve", "none"]])
@pytest.mark.parametrize("cause", ["changed", "broken"])
def test_a_restriction_that_cannot_reach_an_entry_is_an_error(box, flags, cause):
    box.export("codex")
    if cause == "changed":
        box.replace("codex", "view=default", "view=mine")
    else:
        box.provider(".broken")
    assert "do not apply to these entries, which were not updated: `todo`" in box.export(
        "codex", *flags, code=2
    )


def test_a_changed_entry_that_has_the_restriction_is_no_error(box, host):
    box.export(host, "--deny", "x")
    box.replace(host, "view=default", "view=mine")
    assert " kept " in box.export(host, "--approve", "all")


@pytest.mark.parametrize("tools", [[], {"deny": "x"}, {"deny": [1]}, {"approve": "some"}, {"hide": ["x"]}])
def test_rules_that_are_not_understood_stop_the_export(box, tools):
    box.export("codex")
    path = record_path(box, "codex")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tools": tools}))
    assert "is corrupt" in box.export("codex", code=2)


def test_a_released_export_keeps_its_rules(box, host, tmp_path):
    unpack("af56821", tmp_path / "stored")
    box.root = tmp_path / "stored/root"
    box.home = tmp_path / "stored/home"
    approval = " --approve all" if host in ("codex", "claude", "opencode") else ""
    for _run in range(2):
        assert in_force(box.export(host, "--gateway", "127.0.0.1:9")) == "--deny delete_task" + approval
        entry = box.servers(host)["demo"]
        assert (entry.get("args") or entry["command"])[-1] == "--deny=delete_task"


def test_a_released_rule_in_the_settings_stays_until_reset(box, tmp_path):
    unpack("af56821", tmp_path / "stored")
    box.root = tmp_path / "stored/root"
    box.home = tmp_path / "stored/home"
    box.export("opencode", "--approve", "none")
    rules = json.loads(box.config("opencode").read_text())["permission"]
    assert list(rules.items()) == [("demo_*", "ask"), ("demo_delete_task", "deny")]
    box.export("opencode", "--reset")
    assert "delete_task" not in box.config("opencode").read_text()


@pytest.mark.parametrize(
    ("host", "entries", "settings", "rules"),
    [
        ("codex", {"todo": {"enabled_tools": ["a"], "default_tools_approval_mode": "writes"}}, [],
         "--allow todo__a --approve read-only"),
        ("codex", {"todo": {"enabled_tools": []}, "notes": {}}, [], "--deny 'todo__*'"),
        ("codex", {"todo": {"args": ["bridge", "--allow=*a*", "--deny=b=c"]}}, [],
         "--allow '*a*' --deny b=c"),
        ("hermes", {"todo": {"tools": {"include": ["a"]}}, "notes": {"enabled": False}}, [],
         "--allow todo__a --deny 'notes__*'"),
        ("openclaw", {"todo": {"toolFilter": {"include": ["a"], "exclude": ["b"]}}, "notes": {}}, [],
         "--allow todo__a --allow 'notes__*' --deny todo__b"),
        ("99agent", {"todo": {"tools": {"allow": ["a"]}}, "notes": {"tools": {"allow": ["a"]}}}, [],
         "--allow a"),
        ("claude", {"todo": {}}, [("permissions", "deny", "mcp__todo")], "--deny 'todo__*'"),
        ("opencode", {"todo": {}}, [("permission", "todo_*", "deny"), ("permission", "todo_get_*", "ask")],
         "--allow 'todo__get_*' --approve none"),
    ],
)  # fmt: skip
def test_each_form_of_version_0_2_is_read(box, host, entries, settings, rules):
    box.provider(package=NOTES)
    earlier_export(box, host, entries, settings)
    assert in_force(box.export(host)) == rules


def test_a_relay_takes_over_the_restrictions_but_no_approval(box):
    def rules(given):
        return rules_for_relay(HOSTS["opencode"], Home(box.home), given)

    box.export("opencode", "--allow", "a*", "--deny", "b", "--approve", "none")
    assert rules(ToolRules(deny=("c",))) == ToolRules(("a*",), ("b", "c"), "none")
    box.export("opencode", "--approve", "all")
    assert rules(ToolRules(allow=("add",))) == ToolRules(("add",), ("b",))
