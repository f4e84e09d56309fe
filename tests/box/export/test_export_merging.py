"""Running an export again, and beside what the user has."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from lzcres_cli.box.export import config_file
from support.project import LZCRES, run, write

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")


def own_config(box, host, content):
    write(box.config(host).parent, {box.config(host).name: content})


def test_a_dry_run_shows_the_plan_and_writes_nothing(box, host):
    plan = box.export(host, "--dry-run")
    assert not box.home.exists()
    assert "2 to add, 0 to update, 0 to remove" in plan
    assert box.export(host).splitlines()[:-1] == plan.splitlines()[:-1]
    box.uninstall()
    before = box.snapshot()
    assert "2 to remove" in box.export(host, "--dry-run")
    assert box.snapshot() == before


def test_a_second_run_changes_nothing(box, host):
    box.export(host)
    before = box.snapshot()
    assert "Nothing was changed." in box.export(host)
    assert box.snapshot() == before


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_the_users_file_is_the_same_after_an_app_is_installed_and_uninstalled(box, host, saved):
    own_config(box, host, saved(box.rows[host].own))
    box.export(host)
    servers = box.servers(host)
    assert servers.pop("todo") == {"url": "u"}
    assert [name[:5] for name in servers] == ["todo-"]
    box.provider("/v2")
    assert "0 added, 1 updated" in box.export(host)
    box.uninstall()
    assert "2 removed" in box.export(host)
    assert box.config(host).read_bytes() == saved(box.rows[host].own)
    assert box.names(host) == []


def test_only_the_uninstalled_app_is_removed(box, host):
    box.skill("notes", package="cloud.lazycat.app.notes")
    box.provider(package="cloud.lazycat.app.notes")
    box.export(host)
    box.uninstall()
    box.export(host)
    assert (box.names(host), list(box.servers(host))) == (["notes"], ["notes"])


def test_a_broken_resource_keeps_its_last_good_export_and_does_not_affect_others(box, host):
    box.export(host)
    box.skill("tasks", "---\nname: [\n---\n")
    box.provider(".elsewhere/mcp")
    box.skill("notes", package="cloud.lazycat.app.notes")
    printed = box.export(host)
    assert "skills/cloud.lazycat.app.todo/tasks" in printed and "is not a path" in printed
    assert (box.names(host), list(box.servers(host))) == (["notes", "tasks"], ["todo"])


def test_a_setting_added_to_an_entry_survives_updates_and_uninstalling(box):
    box.export("hermes")
    box.replace("hermes", "    url:", "    timeout: 5 # slow\n    url:")
    box.provider("/v2")
    box.export("hermes")
    assert box.servers("hermes")["todo"]["url"].endswith("/v2")
    assert "timeout: 5 # slow" in box.config("hermes").read_text()
    assert "You changed the entry `todo`" in box.export("hermes", "--ticket-file", "t")
    box.uninstall()
    assert "so it was not removed" in box.export("hermes")
    assert box.servers("hermes")["todo"]["timeout"] == 5


def test_an_entry_that_the_user_changed_is_not_changed(box, host):
    box.export(host)
    box.replace(host, "view=default", "view=mine")
    before = box.config(host).read_bytes()
    assert "You changed" not in box.export(host)
    box.provider("/v2")
    assert "You changed the entry `todo`" in box.export(host)
    box.uninstall()
    box.export(host)
    assert box.config(host).read_bytes() == before


def test_a_manual_setup_is_neither_duplicated_nor_removed(box):
    box.export("claude")
    (box.home / ".claude/lzcres-export.json").unlink()
    before = box.snapshot()
    box.export("claude")
    box.uninstall()
    box.export("claude")
    assert box.snapshot() == before


@pytest.mark.parametrize("content", [b"MCP_SERVERS_JSON={\n[: {", "# 我的配置文件\n".encode("gbk")])
def test_a_file_that_does_not_parse_is_not_changed_and_named(box, host, content):
    own_config(box, host, content)
    printed = box.export(host, code=2)
    assert "Cannot update the config file" in printed and str(box.config(host)) in printed
    assert box.config(host).read_bytes() == content
    assert box.names(host) == ["tasks"]
    box.config(host).unlink()
    box.export(host)
    assert list(box.servers(host)) == ["todo"]


def test_an_oversized_file_and_a_folder_are_rejected(box):
    own_config(box, "codex", "#" * (2 << 20))
    assert "larger than 1 MiB" in box.export("codex", code=2)
    box.config("claude").mkdir()
    assert "not a regular file" in box.export("claude", code=2)


def test_opencodes_commented_file_is_used_and_both_files_count(box):
    folder = box.config("opencode").parent
    write(folder, {"opencode.jsonc": "{} // mine\n"})
    box.export("opencode")
    assert '"todo"' in (folder / "opencode.jsonc").read_text() and not box.config("opencode").exists()
    write(folder, {"opencode.json": '{"mcp": {"Notes": {}}}'})
    box.provider(package="cloud.lazycat.app.notes")
    assert "1 added" in box.export("opencode")
    assert '"notes-' in (folder / "opencode.jsonc").read_text()


def test_beside_an_openclaw_include_the_name_is_one_that_no_user_picks(box):
    own_config(box, "openclaw", "{mcp: {$include: './mine.json5'}}")
    box.export("openclaw")
    assert [name[:5] for name in box.servers("openclaw")] == ["todo-"]


@posix
def test_a_linked_file_stays_linked_and_a_new_one_is_private(box, tmp_path):
    dotfile = write(tmp_path / "dotfiles", {"claude.json": "{}"}) / "claude.json"
    dotfile.chmod(0o640)
    box.home.mkdir()
    box.config("claude").symlink_to(dotfile)
    box.export("claude")
    box.export("codex")
    assert "todo" in dotfile.read_text() and dotfile.stat().st_mode & 0o777 == 0o640
    assert box.config("codex").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("host", "variable", "made"),
    [
        ("codex", "CODEX_HOME", "config.toml"),
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
        ("openclaw", "OPENCLAW_STATE_DIR", "openclaw.json"),
        ("openclaw", "OPENCLAW_HOME", ".openclaw/skills/tasks"),
        ("openclaw", "OPENCLAW_CONFIG_PATH", ""),
        ("hermes", "HERMES_HOME", "config.yaml"),
        ("99agent", "SANDBOX_SITE_SKILLS_DIR", "tasks/SKILL.md"),
    ],
)
def test_an_agents_variable_moves_its_files_but_not_out_of_dest(
    box, host, variable, made, tmp_path, monkeypatch
):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    box.export(host)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "root"]
    box.export(host, dest=False)
    assert (tmp_path / "moved" / made).exists()


def test_a_mistyped_root_removes_nothing_but_an_emptied_one_does(box, tmp_path):
    box.export("codex")
    (tmp_path / "other").mkdir()
    assert "lzcres bridge --url" in box.export("codex", "--root", tmp_path / "other", code=2)
    box.export("codex", "--root", tmp_path / "absent", code=2)
    assert box.names("codex") == ["tasks"]
    for kind in ("skills", "mcp-providers"):
        shutil.rmtree(box.root / kind)
    assert "2 removed" in box.export("codex")


def test_a_missing_kind_names_its_import(box):
    shutil.rmtree(box.root / "mcp-providers")
    assert "- kind: mcp-providers" in box.export("codex")
    assert box.names("codex") == ["tasks"] and not box.config("codex").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer version of lzcres"),
        ({"skills": []}, "is corrupt"),
        ({"skills": {"../../.ssh": {"package": "a", "id": "b", "written": {}}}}, "is corrupt"),
    ],
)
def test_a_record_that_cannot_be_trusted_stops_the_export(box, change, message):
    box.export("codex")
    path = box.home / ".codex/lzcres-export.json"
    assert json.loads(path.read_text())["version"] == 1
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    box.uninstall()
    before = box.snapshot()
    assert message in box.export("codex", code=2)
    assert box.snapshot() == before


def test_a_record_of_version_1_is_understood(box):
    owned = {"package": "cloud.lazycat.app.gone", "id": "default", "written": {"url": "u"}}
    record = {"version": 1, "root": "/r", "skills": {}, "servers": {"gone": owned}}
    write(box.home, {".codex/lzcres-export.json": json.dumps(record)})
    own_config(box, "codex", '[mcp_servers.gone]\nurl = "u"\n')
    box.export("codex")
    assert list(box.servers("codex")) == ["todo"]


def test_what_the_agent_writes_meanwhile_is_not_lost(box, monkeypatch):
    def read_then_lose_the_race(path, editor):
        file = config_file.read_config(path, editor)
        path.write_text('{"new": 1}')
        return file

    with monkeypatch.context() as patch:
        patch.setattr("lzcres_cli.box.export.servers.read_config", read_then_lose_the_race)
        assert "changed by another program" in box.export("claude", code=2)
    assert box.config("claude").read_text() == '{"new": 1}'
    box.export("claude")
    assert list(box.servers("claude")) == ["todo"]


def test_an_interrupted_update_leaves_the_old_copy_and_is_finished_next_time(box, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    box.export("claude")
    box.skill("tasks", files={"new.txt": "new"})
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", interrupt)
        box.export("claude", code=130)
    assert os.listdir(box.skills("claude") / "tasks") == ["SKILL.md"]
    assert "1 updated" in box.export("claude") and box.names("claude") == ["tasks"]


def test_concurrent_exports_run_one_at_a_time(box):
    for number in range(30):
        box.skill(f"skill-{number}")
    command = [LZCRES, "export", "hermes", "--root", box.root, "--dest", box.home]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _number in range(3)]
    ends = sorted(process.communicate()[0].splitlines()[-1] for process in runs)
    assert ends == ["32 added, 0 updated, 0 removed.", "Nothing was changed.", "Nothing was changed."]


def test_the_report(box):
    done = run("export", "claude", "--root", box.root, "--dest", box.home)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == (
        f"Skills in {box.skills('claude')}\n"
        "  add  tasks  cloud.lazycat.app.todo/tasks\n\n"
        f"MCP entries in {box.config('claude')}\n"
        "  add  todo  cloud.lazycat.app.todo/default\n"
        "  Claude Code asks before it runs any of these tools, and `claude -p` denies them. "
        "Use `--approve all` to run tools without asking.\n\n"
        "Next steps:\n"
        "  1. Set `LZCRES_TICKET` to the user's ticket in the environment that starts the agent.\n"
        "  2. Restart Claude Code if it is running.\n\n"
        f"To uninstall, run `lzcres export claude --remove --dest {box.home}`.\n"
        "2 added, 0 updated, 0 removed.\n"
    )


def test_an_entry_in_opencodes_older_file_keeps_its_name(box):
    mine = '{"mcp": {"todo": {"type": "local", "command": ["mine"]}}}'
    folder = write(box.config("opencode").parent, {"config.json": mine, "opencode.json": "{}"})
    box.export("opencode")
    assert [name[:5] for name in box.servers("opencode")] == ["todo-"]
    assert (folder / "config.json").read_text() == mine


def test_99agents_own_entries_keep_their_formatting(box):
    mine = """MCP_SERVERS_JSON='{"v": 1, "servers": [{"url": "u#a", "name": "docs", "n": 1.10}]}'\n"""
    own_config(box, "99agent", mine)
    box.export("99agent")
    box.uninstall()
    box.export("99agent")
    assert box.config("99agent").read_text() == mine


def test_a_tilde_that_no_shell_expanded_is_the_home(box, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    box.export("claude", "--dest=~/x", "--ticket-file=~/t", dest=False)
    entry = json.loads((tmp_path / "real-home/x/.claude.json").read_text())["mcpServers"]["todo"]
    assert entry["args"][-1] == str(tmp_path / "real-home/t")
