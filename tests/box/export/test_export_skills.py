"""The copies of skills."""

import os
import shutil
import sys

import pytest
import yaml

from lzcres_cli.box.export import skill_copy as skill_copy
from support.project import read_files, write

NOTES = "cloud.lazycat.app.notes"
MINE = "---\nname: tasks\ndescription: Mine.\n---\n"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")


def front(folder):
    """As a strict agent reads it."""
    before, block, _body = (folder / "SKILL.md").read_bytes().decode().replace("\r", "").split("---\n", 2)
    assert before == ""
    return yaml.safe_load(block)


def test_a_valid_skill_is_copied_byte_for_byte_into_a_flat_folder(box, host):
    text = "---\r\n# why\r\nname: 'tasks'\r\ndescription: 待办\r\n---\r\nBody"
    source = box.skill("tasks", text, {"references/说明.md": "a", "logo.png": b"\x89\0\xff"})
    box.export(host)
    assert read_files(box.skills(host) / "tasks") == read_files(source)


def test_one_id_in_two_packages_gives_two_skills_whose_names_then_stay(box, host):
    box.export(host)
    box.skill("tasks", package=NOTES)
    box.export(host)
    assert box.names(host) == ["tasks", "tasks-notes"]
    for name, app in (("tasks", "cloud.lazycat.app.todo"), ("tasks-notes", NOTES)):
        assert front(box.skills(host) / name) == {"name": name, "description": f"[{app}] From {app}."}
    box.uninstall()
    box.export(host)
    assert box.names(host) == ["tasks-notes"]
    assert front(box.skills(host) / "tasks-notes")["description"] == f"From {NOTES}."


@pytest.mark.parametrize(
    ("host", "path"),
    [
        ("claude", ".claude/skills/tasks"),
        ("claude", ".claude/skills/Tasks"),
        ("hermes", ".hermes/skills/category/other-folder"),
        ("opencode", ".claude/skills/tasks"),
        ("openclaw", ".openclaw/workspace/skills/tasks"),
        ("codex", ".codex/skills/tasks"),
    ],
)
def test_the_users_skill_keeps_its_name_and_its_text(box, host, path):
    write(box.home / path, {"SKILL.md": MINE})
    box.export(host)
    assert front(box.skills(host) / "tasks-todo")["name"] == "tasks-todo"
    box.uninstall()
    box.export(host)
    assert not (box.skills(host) / "tasks-todo").exists()
    assert (box.home / path / "SKILL.md").read_text() == MINE


def test_a_copy_made_for_another_agent_takes_no_name(box):
    for host in ("codex", "claude", "opencode", "openclaw"):
        box.export(host)
        assert box.names(host) == ["tasks"]


@posix
def test_two_agents_may_share_one_linked_folder(box):
    box.export("codex")
    (box.home / ".claude").mkdir()
    box.skills("claude").symlink_to(box.skills("codex"))
    box.skill("tasks", files={"new.txt": "new"})
    assert "1 updated" in box.export("claude")
    assert "Nothing was changed" in box.export("codex")
    assert box.names("codex") == ["tasks"]


def test_an_upgrade_replaces_the_copy_and_follows_a_new_name(box):
    source = box.skill("tasks", files={"old.txt": "old"})
    box.export("claude")
    write(box.skills("claude") / "tasks", {"__pycache__/a.pyc": "left by running it"})
    (source / "old.txt").rename(source / "new.txt")
    box.export("claude")
    assert read_files(box.skills("claude") / "tasks") == read_files(source)
    box.skill("tasks", "---\nname: chores\ndescription: d\n---\n")
    box.export("claude")
    assert box.names("claude") == ["chores"]


@pytest.mark.parametrize("file", ["SKILL.md", "my-notes.md"])
def test_a_copy_that_the_user_changed_is_not_changed(box, file):
    box.export("claude")
    copy = write(box.skills("claude") / "tasks", {file: MINE})
    before = read_files(copy)
    box.skill("tasks", files={"new.txt": "new"})
    assert "so it was not updated" in box.export("claude")
    box.uninstall()
    assert "so it was not removed" in box.export("claude")
    assert read_files(copy) == before


@pytest.mark.parametrize(
    ("id", "text", "wanted"),
    [
        ("a", "\ufeff---\nname: a\ndescription: d\n---\nBody", {"name": "a", "description": "d"}),
        ("a", "---\nname: a\ndescription: d\n---\nBody".encode("utf-16"), {"description": "d"}),
        ("a", "# Title\n\nUse: this\n\nBody", {"name": "a", "description": "Use: this"}),
        ("a", "\n---\nname: a\ndescription: d\n---\nBody", {"description": "d"}),
        ("a", "---\nname: a\ndescription: When: x\nk: [1]\n---\nBody", {"description": "When: x", "k": [1]}),
        ("a", "---\nname: a\ndescription: [x, y]\n---\nBody", {"description": "x, y"}),
        ("a", "---\nname: a\n---\nBody", {"description": "Body"}),
        ("a", "---\nname: a\ndescription: d\nmetadata: m\n---\nBody", {"metadata": None}),
        ("a", "---\ndescription: d\nk: no\n---\nBody", {"name": "a", "k": False}),
        ("a.skill", "---\nname: 待办\ndescription: d\n---\nBody", {"name": "a"}),
        ("a", f"---\nname: {'n' * 65}\ndescription: d\n---\nBody", {"name": "a"}),
        ("x", "---\nname: 12306\ndescription: d\n---\nBody", {"name": "12306"}),
        ("a", "---\nname: ../../x\ndescription: d\n---\nBody", {"name": "a"}),
    ],
)
def test_a_skill_that_some_agent_would_drop_is_fixed_in_the_copy(box, id, text, wanted):
    box.uninstall()
    box.skill(id, text)
    box.export("codex")
    (folder,) = box.skills("codex").iterdir()
    found = front(folder)
    assert found["name"] == folder.name and {key: found.get(key) for key in wanted} == wanted
    assert (folder / "SKILL.md").read_bytes().endswith(b"\nBody")


@pytest.mark.parametrize("encoding", ["gbk", "big5", "utf-16-le"])
def test_a_skill_that_cannot_be_decoded_is_skipped_and_its_last_copy_stays(box, encoding):
    box.export("codex")
    before = box.snapshot()
    box.skill("tasks", "---\nname: tasks\ndescription: 日程\n---\nBody".encode(encoding))
    assert "not UTF-8" in box.export("codex")
    assert box.snapshot() == before


@posix
def test_links_become_files_and_never_lead_to_the_users_own(box, tmp_path):
    secret = write(tmp_path / "private", {"key": "secret"})
    source = box.skill("tasks", files={"docs/a.md": "a", "run.sh": "true"})
    links = {
        "b.md": "docs/a.md",
        "more": "docs",
        "docs/up": "..",
        "key": secret / "key",
        "out": secret,
        "dead": "x",
    }
    for name, target in links.items():
        (source / name).symlink_to(target)
    os.mkfifo(source / "pipe")
    (source / "run.sh").chmod(0o555)
    printed = box.export("codex")
    copy = box.skills("codex") / "tasks"
    assert sorted(read_files(copy)) == ["SKILL.md", "b.md", "docs/a.md", "more/a.md", "run.sh"]
    assert not any(path.is_symlink() for path in copy.rglob("*"))
    assert (copy / "run.sh").stat().st_mode & 0o700 == 0o700
    assert "`dead`, `docs/up`, `key`" in printed


@posix
def test_a_skill_that_the_box_linked_in_is_copied_and_a_new_mode_is_an_update(box, tmp_path):
    source = box.skill("tasks", files={"run.sh": "true"})
    source.symlink_to(source.rename(tmp_path / "store"))
    box.export("openclaw")
    (source / "run.sh").chmod(0o755)
    assert "1 updated" in box.export("openclaw")
    assert not (box.skills("openclaw") / "tasks").is_symlink()
    assert os.access(box.skills("openclaw") / "tasks/run.sh", os.X_OK)


def test_99agents_folder_stays_within_its_limits(box):
    many = {f"deep/{number:03}.txt": "x" for number in range(205)}
    odd = {"big.bin": b"x" * (2 * 1024 * 1024 + 1), ".env": "x", ".git/a": "x", "run.sh": "true"}
    box.skill("tasks", "---\nname: tasks\ndescription: |\n  One\n  two\n---\n", many | odd)
    printed = box.export("99agent")
    copied = read_files(box.skills("99agent") / "tasks")
    assert len(copied) == 200 and copied.keys() & odd.keys() == {"run.sh"}
    assert b"\ndescription: One two\n" in copied["SKILL.md"]
    assert "exceed the limits of 99agent: `.env`, `big.bin`" in printed


def test_a_skill_over_a_limit_is_reported_and_the_rest_are_installed(box, monkeypatch):
    monkeypatch.setattr(skill_copy, "MAX_FILES", 3)
    box.skill("long", MINE.replace("tasks", "long") + "x" * 256_000)
    box.skill("many", files=dict.fromkeys("abc", ""))
    printed = box.export("openclaw")
    assert "larger than 256,000 bytes, so OpenClaw" in printed and "limit is 3 files" in printed
    assert box.names("openclaw") == ["tasks"]


def test_a_skill_that_vanishes_while_it_is_copied_does_not_affect_others(box, monkeypatch):
    source, copy = box.skill("early", files={"a.txt": "a", "b.txt": "b"}), shutil.copyfileobj

    def uninstall_then_copy(*files):
        copy(*files)
        shutil.rmtree(source, ignore_errors=True)

    monkeypatch.setattr(shutil, "copyfileobj", uninstall_then_copy)
    assert "skills/cloud.lazycat.app.todo/early" in box.export("claude")
    assert box.names("claude") == ["tasks"]


def test_real_skills_all_arrive_under_valid_names(box, corpus):
    sources = [path.parent for path in sorted((corpus / "skills").rglob("SKILL.md"))]
    box.uninstall()
    for number, source in enumerate(sources):
        shutil.copytree(source, box.root / f"skills/app.n{number}" / source.name)
    box.export("opencode")
    assert len(box.names("opencode")) == len(sources) > 80
    for folder in box.skills("opencode").iterdir():
        assert front(folder)["name"] == folder.name and front(folder)["description"]
    assert "Nothing was changed" in box.export("opencode")


def test_claude_codes_commands_are_not_hidden_and_its_reserved_names_not_used(box):
    write(box.home, {".claude/commands/Tasks.md": "Mine."})
    box.skill("synced")
    box.provider(package="cloud.lazycat.app.workspace")
    box.export("claude")
    assert box.names("claude") == ["synced-todo", "tasks-todo"]
    assert sorted(name[:10] for name in box.servers("claude")) == ["todo", "workspace-"]


def test_a_skill_without_a_latin_letter_is_named_after_its_app(box):
    box.skill("笔记", package=NOTES)
    box.export("codex")
    assert box.names("codex") == ["notes", "tasks"]


@posix
def test_in_a_shared_folder_the_other_agents_update_is_not_a_user_change(box):
    box.export("codex")
    (box.home / ".claude").mkdir()
    box.skills("claude").symlink_to(box.skills("codex"))
    for version, host in enumerate(("claude", "codex", "claude")):
        box.skill("tasks", files={"version.txt": str(version)})
        assert "1 updated" in box.export(host)
    box.uninstall()
    box.export("codex")
    assert box.names("codex") == []


def test_a_copy_never_has_two_spellings_of_the_entry_file(box):
    """On Windows and macOS they are one file, and each run would then update the copy."""
    box.skill("tasks", MINE, files={"skill.md": MINE})
    box.export("codex")
    assert os.listdir(box.skills("codex") / "tasks") == ["SKILL.md"]
