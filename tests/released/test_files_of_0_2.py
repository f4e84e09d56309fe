"""Files that version 0.2 wrote still open.

`large` has a sidecar past the budget, so its snapshot has only the search tools and the pinned `list_notes`.
It was generated with `--exclude delete_shelf59`, and `delete_shelf0` was then disabled by hand.
`home` was exported with `--deny delete_task`.
"""

import shutil

import pytest
import yaml

from support.project import PACKAGE, read_files, run
from support.relay import start_relay
from support.released import unpack
from support.serving import Api, served, text_of

HOSTS = ["codex", "claude", "opencode", "openclaw", "hermes", "99agent"]
NOTES = ["--run", "web=python content/notes.py", "--param", "mcp_token=sample-token"]


@pytest.fixture
def stored(tmp_path):
    return unpack("af56821", tmp_path)


def export(stored, host):
    places = ["--root", stored / "root", "--dest", stored / "home"]
    done = run("export", host, *places, "--gateway", "127.0.0.1:9")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["server", "skills", "agent", "opencode", "wrapped", "large", "skills.lpk"])
def test_a_project_or_package_validates(stored, name):
    done = run("validate", stored / name)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_server_file_is_served_whole(stored):
    text = (stored / "large/content/default.server.yml").read_text("utf-8")
    with Api() as api, served(stored, text, "--api", api.url) as server:
        assert text_of(server.call("get_shelf59", {"id": "7"})) == '{"path":"/shelves/s59/7"}'
        assert not server.call("add_note", {"title": "Milk"})["isError"]
        assert server.call("call_tool", {"name": "delete_shelf0", "arguments": {"id": "7"}})["isError"]
    assert [request["method"] for request in api.seen] == ["GET", "POST"]


def test_a_server_file_keeps_its_edits_when_it_is_generated_again(stored):
    project = stored / "large"
    done = run("add", "mcp", "default", "--openapi", "api.yaml", "--service", "web", cwd=project)
    assert done.returncode == 0, done.stderr
    text = (project / "content/default.server.yml").read_text("utf-8")
    tools = {tool["name"]: tool for tool in yaml.safe_load(text)["tools"]}
    assert "# Not for agents." in text
    assert tools["delete_shelf0"]["enabled"] is False
    assert tools["list_notes"]["pinned"] is True


@pytest.mark.parametrize(("name", "flags"), [("server", ["--run", "python app/server.py"]), ("large", NOTES)])
def test_scenarios_and_snapshots_pass(stored, name, flags):
    done = run("dev", *flags, "--", "lzcres", "test", cwd=stored / name)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok tests/mcp/" in done.stdout


@pytest.mark.parametrize("host", HOSTS)
def test_an_export_record_says_what_to_remove(stored, host):
    def count_skills():
        return len(list((stored / "home").rglob("SKILL.md")))

    def count_mentions():
        return sum(PACKAGE.encode() in data for data in read_files(stored / "home").values())

    skills = count_skills()
    mentions = count_mentions()
    for kind in ("skills", "mcp-providers"):
        shutil.rmtree(stored / "root" / kind / PACKAGE)
    export(stored, host)
    assert count_skills() == skills - 1
    assert count_mentions() <= mentions - 2  # the configuration and the record


def test_a_relay_keeps_its_user(stored):
    home = stored / "home"
    shutil.copytree(stored / "relay", home / ".local/state/lzcres")
    with start_relay(home, "--root", stored / "root", "--gateway", "127.0.0.1:9") as relay:
        assert relay.get(user="bob").status_code == 403
        assert relay.get(user="alice").status_code == 200


def test_add_mcp_brings_a_sidecar_up_to_date(stored):
    project = stored / "wrapped"
    assert "sidecar-health-checked" in run("validate", cwd=project).stdout
    for file in project.glob("content/*.server.yml"):
        assert run("add", "mcp", file.name.partition(".")[0], cwd=project).returncode == 0
    assert "no findings" in run("validate", cwd=project).stdout
    assert "disable_auto_health_checking: true" in (project / "lzc-manifest.yml").read_text("utf-8")
    assert not list(project.rglob("references"))
