"""An export that is killed, or that cannot write one of its files."""

import itertools
import os
import shutil
import subprocess
import sys

import pytest

from lzcres_cli.cli import main
from support.namespace import isolated
from support.project import LZCRES, write
from support.sampling import sample

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, modes and mounts")

NOTES, GONE = "cloud.lazycat.app.notes", "cloud.lazycat.app.gone"
FLAGS = {"claude": ["--approve", "all"], "codex": ["--ticket-file", "/t"], "99agent": ["--ticket-file", "/t"]}


def killed_at(number, box, host):
    """Export in a child that dies just before its `number`th write. False if there are fewer writes."""
    writes = itertools.count()

    def hook(event, arguments):
        creates = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (creates or event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir")) and next(
            writes
        ) == number:
            os._exit(9)

    if (child := os.fork()) == 0:
        try:
            sys.addaudithook(hook)
            os._exit(
                main.run(["export", host, "--root", str(box.root), "--dest", str(box.home), *FLAGS[host]])
            )
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def install(box, package, version):
    box.skill(package.rpartition(".")[2], files={"version.txt": version}, package=package)
    box.provider(f"/{version}", package=package)


def upgrade(box):
    for package in ("cloud.lazycat.app.todo", NOTES, GONE):
        install(box, package, "v3")


def uninstall(box):
    for package in ("cloud.lazycat.app.todo", NOTES):
        box.uninstall(package)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("host", "change"), [("claude", upgrade), ("codex", uninstall), ("99agent", lambda box: None)]
)
def test_after_a_kill_at_any_write_the_next_run_ends_as_a_clean_one(box, host, change, tmp_path):
    def restore(name):
        for folder in (box.root, box.home):
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / name / folder.name, folder)

    def finish():
        change(box)
        assert "changed it" not in (printed := box.export(host, *FLAGS[host])) and "kept" not in printed
        found = contents(box.home)
        found.pop(box.rows[host].config)  # the order of its entries depends on when each was added
        rules = found.pop(".claude/settings.json", b"").replace(b",", b"").split()
        return found, sorted(rules)

    box.uninstall()
    install(box, "cloud.lazycat.app.todo", "v1")
    install(box, GONE, "v1")
    box.export(host, *FLAGS[host])
    install(box, "cloud.lazycat.app.todo", "v2")
    install(box, NOTES, "v2")
    box.uninstall(GONE)
    for folder in (box.root, box.home):
        shutil.copytree(folder, tmp_path / "before" / folder.name)
    clean = finish(), box.servers(host)
    kills = 0
    numbers = sorted(sample(range(100)))
    for number in numbers:
        restore("before")
        if not killed_at(number, box, host):
            break
        assert (finish(), box.servers(host)) == clean, number
        kills += 1
    assert number > 20 and 5 <= kills < len(numbers)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_what_the_user_creates_after_a_kill_stays_theirs(box):
    own = {".claude/skills/tasks/SKILL.md": "Mine.", ".claude.json": '{"mcpServers": {"todo": {"url": "u"}}}'}
    for number in itertools.count():
        shutil.rmtree(box.home, ignore_errors=True)
        assert killed_at(number, box, "claude")
        if b"pending" in contents(box.home).get(".claude/lzcres-export.json", b""):
            break
    write(box.home, own)
    assert "2 added" in box.export("claude")
    assert box.names("claude") == ["tasks", "tasks-todo"]
    assert box.servers("claude")["todo"] == {"url": "u"} and len(box.servers("claude")) == 2


def test_a_read_only_config_is_named_and_the_skills_are_installed(box, host):
    write(box.home, {box.rows[host].config: box.rows[host].own})
    box.config(host).chmod(0o444)
    printed = box.export(host, code=2)
    assert "read-only" in printed and "1 added" in printed and box.names(host) == ["tasks"]
    box.config(host).chmod(0o644)
    assert "1 added" in box.export(host)


def test_skills_that_cannot_be_written_do_not_block_the_entries(box):
    write(box.home, {".agents/skills": "a file"})
    assert "Cannot update the skills" in box.export("codex", code=2)
    assert list(box.servers("codex")) == ["todo"]


@pytest.mark.extra
@pytest.mark.parametrize(("option", "code"), [("rw", 0), ("ro", 2)])
def test_a_mounted_config(box, tmp_path, option, code):
    write(tmp_path, {"mounted.json": "{}", "home/.claude.json": ""})
    script = f'mount --bind -o {option} "$0" "$1" && shift && exec "$@"'
    export = [LZCRES, "export", "claude", "--root", box.root, "--dest", box.home]
    command = isolated("sh", "-c", script, tmp_path / "mounted.json", box.config("claude"), *export)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code and box.names("claude") == ["tasks"], done.stderr
    assert ("todo" in (tmp_path / "mounted.json").read_text()) == (code == 0)
    assert code == 0 or "read-only" in done.stderr.lower()
