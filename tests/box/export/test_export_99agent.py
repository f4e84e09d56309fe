"""99agent cannot be run here, so these tests check the formats that its source reads."""

import json
import os
import re
import subprocess
import sys

from lzcres_cli.box.export import entries
from support.project import LZCRES, REPOSITORY, write

MANIFEST = "99agent/vertical.manifest.json"


def manifest(box):
    return json.loads((box.home / MANIFEST).read_text())


def variables(box):
    return dict(line.split("=", 1) for line in box.config("99agent").read_text().splitlines())


def test_the_manifest_lists_the_skills_and_servers(box):
    printed = box.export("99agent", "--deny", "delete_*")
    found = manifest(box)
    assert found["manifestVersion"] == 1 and re.fullmatch(r"[a-z0-9-]{2,64}", found["name"])
    assert [(box.home / "99agent" / path / "SKILL.md").is_file() for path in found["sandbox"]["skills"]] == [
        True
    ]
    (server,) = found["mcpServers"]
    assert server.items() >= {"name": "todo", **box.servers("99agent")["todo"]}.items()
    assert "vertical:import" in printed and "act with one ticket" in printed


def test_what_the_user_adds_to_the_manifest_stays(box):
    box.export("99agent")
    mine = manifest(box) | {"name": "mine", "site": {"siteName": "我的"}}
    mine["mcpServers"] = [{"name": "docs", "url": "u"}, mine["mcpServers"][0] | {"identitySecret": "s"}]
    mine["sandbox"]["skills"].append("../own")
    write(box.home, {MANIFEST: json.dumps(mine)})
    box.export("99agent", "--ticket-file", "t")
    assert manifest(box)["mcpServers"][1].keys() == {
        "name",
        "command",
        "args",
        "description",
        "identitySecret",
    }
    box.uninstall()
    box.export("99agent")
    assert manifest(box) == mine | {"mcpServers": mine["mcpServers"][:1], "sandbox": {"skills": ["../own"]}}


def test_the_bridge_comes_with_its_two_settings(box):
    write(box.home, {"99agent/mcp.env": 'MCP_SERVERS_JSON=""\nMCP_STDIO_COMMAND_ALLOWLIST=/bin/mine\n'})
    printed = box.export("99agent", "--ticket-file", "t")
    command = box.servers("99agent")["todo"]["command"]
    assert os.path.isabs(command) and os.path.samefile(command, LZCRES)
    assert variables(box)["MCP_STDIO_ENABLED"] == "true" and "MCP_STDIO_ENABLED=true" in printed.splitlines()
    assert variables(box)["MCP_STDIO_COMMAND_ALLOWLIST"].strip("'") == f"/bin/mine,{command}"
    box.export("99agent")
    assert variables(box).keys() == {"MCP_SERVERS_JSON", "MCP_STDIO_COMMAND_ALLOWLIST"}
    assert variables(box)["MCP_STDIO_COMMAND_ALLOWLIST"] == "/bin/mine"


def test_the_gateway_is_reached_through_the_bridge(box):
    assert "`LZCRES_TICKET` to the `env`" in box.export("99agent", "--gateway", "127.0.0.1:81")
    assert box.servers("99agent")["todo"]["args"][-2:] == ["--gateway", "127.0.0.1:81"]
    box.replace("99agent", '"command"', '"env":{"LZCRES_TICKET":"real-ticket-123"},"command"')
    printed = box.export("99agent", "--gateway", "127.0.0.1:82")
    assert "1 updated" in printed and "Add the user's ticket" not in printed and "real-ticket" not in printed


def test_a_copy_of_lzcres_on_pythonpath_starts_without_that_variable(box, monkeypatch, tmp_path):
    package = {"lzcres_cli/__init__.py": "", "lzcres_cli/__main__.py": "import sys; print(sys.argv[1])"}
    with monkeypatch.context() as patch:
        patch.setattr(entries.shutil, "which", lambda name: None)
        patch.setenv("PYTHONPATH", str(write(tmp_path / "副本 copy", package)))
        box.export("99agent", "--ticket-file", "t")
    entry = box.servers("99agent")["todo"]
    assert entry["command"] == sys.executable
    assert (
        subprocess.check_output([entry["command"], *entry["args"]], cwd=REPOSITORY, text=True) == "bridge\n"
    )


def test_its_limits_are_reported(box):
    write(box.home, {"99agent/mcp.env": 'MCP_SERVERS_JSON={"servers":[{"name":"my docs","url":"u"}]}\n'})
    for number in range(100):
        box.skill(f"skill-{number}")
    printed = box.export("99agent", "--dry-run")
    assert "101 skills were installed, but 99agent shows the model only 100." in printed
    assert "disables all MCP servers" in printed and "`my docs`" in printed
