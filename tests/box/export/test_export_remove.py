"""`lzcres export --remove`."""

import shutil

import pytest

from lzcres_cli import discover
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.install import export_for_relay
from lzcres_cli.project.hosts.registry import HOSTS
from support.project import write
from support.released import unpack

FLAGS = ["--approve", "all", "--deny", "delete_*", "--ticket-file", "t"]
OTHER_SETTINGS = {
    "codex": '# mine\nmodel = "m"\n',
    "claude": '{\n  "n": 1.10\n}\n',
    "opencode": '{\n  // mine\n  "share": "disabled"\n}\n',
    "openclaw": "// mine\n{\n  gateway: {mode: 'local'},\n}\n",
    "hermes": "# mine\nmodel: m\n",
    "99agent": "# mine\nPORT=1\n",
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("own", ["nothing", "an empty file", "other settings", "an entry"])
def test_the_home_is_as_it_was(box, host, own):
    texts = {"an empty file": "", "other settings": OTHER_SETTINGS[host], "an entry": box.rows[host].own}
    box.home.mkdir()
    if own in texts:
        write(box.home, {box.rows[host].config: texts[own]})
    before = contents(box.home)
    assert f"`lzcres export {host} --remove --dest {box.home}`" in box.export(host, *FLAGS)
    shutil.rmtree(box.root)
    installed = box.snapshot()
    assert "2 to remove" in box.export(host, "--remove", "--dry-run") and box.snapshot() == installed
    assert "2 removed" in box.export(host, "--remove")
    after = contents(box.home)
    if own == "an empty file":
        assert after.pop(box.config(host)).strip() in (b"", b"{}")
        del before[box.config(host)]
    assert after == before


def test_with_nothing_installed_nothing_is_made(box, host):
    assert "Nothing was changed." in box.export(host, "--remove")
    assert not box.home.exists()


def test_what_the_user_changed_or_added_stays(box):
    box.skill("notes")
    box.export("claude", "--deny", "x")
    write(box.skills("claude"), {"notes/mine.md": "Mine.", "own/SKILL.md": "Mine."})
    box.replace("claude", '"command"', '"timeout": 5, "command"')
    entries = box.servers("claude")
    printed = box.export("claude", "--remove")
    assert printed.count("so it was not removed") == 2
    assert box.names("claude") == ["notes", "own"] and box.servers("claude") == entries


def test_a_relays_entry_goes_too(box, host):
    export_for_relay(HOSTS[host], discover(box.root), Home(box.home), "http://127.0.0.1:9/key/mcp", "all")
    box.export(host, "--remove")
    assert not box.home.exists()


def test_the_record_stays_while_the_config_cannot_be_edited(box):
    box.export("codex", "--deny", "x")
    text = box.config("codex").read_text()
    box.config("codex").write_text("[broken")
    box.export("codex", "--remove", code=2)
    box.config("codex").write_text(text)
    assert "1 removed" in box.export("codex", "--remove")
    assert not box.home.exists()


def test_a_released_export_is_removed(box, host, tmp_path):
    box.home = unpack("af56821", tmp_path / "stored") / "home"
    box.export(host, "--remove")
    assert box.names(host) == [] and "demo" not in box.servers(host)
    assert "delete_task" not in box.config(host).read_text()
