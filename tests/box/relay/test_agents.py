"""Real agents behind `lzcres relay`, and the OpenCode template, against a scripted model."""

import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree
from support.agents import ANSWER, CONFIGS, PROGRAMS, URL
from support.emulator import beside_todo
from support.manual import code_blocks
from support.mock_mcp import mock
from support.packed import pip_from
from support.project import run, write

# Lets the model run `printenv`, which an agent would otherwise ask about or sandbox.
SHELL = {
    "claude": {".claude/settings.json": '{"permissions": {"allow": ["Bash"]}}'},
    "codex": {
        ".codex/config.toml": 'sandbox_mode = "danger-full-access"\n' + CONFIGS["codex"][".codex/config.toml"]
    },
}


@pytest.mark.extra
@pytest.mark.parametrize("host", PROGRAMS)
def test_the_first_turn_writes_with_a_tool_and_the_model_sees_no_ticket(tmp_path, tool, host):
    write(tmp_path / "home", CONFIGS[host] | SHELL.get(host, {}))
    script = [sys.executable, Path(__file__).with_name("turn_behind_relay.py"), host, tool(PROGRAMS[host])]
    seen = beside_todo(tmp_path, tool("node/bin"), "--", *script)
    tickets = seen.pop("tickets")
    assert len(seen["results"]) == 3 and ANSWER in seen["output"], (seen["tools"], seen["output"])
    _added, listed, environment = seen["results"]
    assert "Milk" in listed and "todo-assistant" in seen["prompt"]
    assert "REQUEST_HEADERS=" in environment and not [each for each in tickets if each in str(seen)]


@pytest.mark.extra
def test_the_template_asks_before_each_way_round_the_approval(tmp_path, tool):
    def bash(command):
        return {"bash": {"command": command, "description": "Run it."}}

    subagent = {"task": {"description": "Look.", "prompt": "Look.", "subagent_type": "explore"}}
    turns = [
        ("bash", bash("lzcres call --url $LZCRES_MCP_URL todo__delete_task id=1")),
        ("bash", bash("> opencode.json")),
        ("bash", subagent | bash("touch opencode.json")),
        ("edit", {"write": {"filePath": "opencode.json", "content": "{}"}}),
        ("webfetch", {"webfetch": {"url": URL, "format": "text"}}),
    ]
    project = tmp_path / "coder"
    run("init", project, "--template", "agent", "--host", "opencode", "--package", "cloud.lazycat.app.coder")
    command = Project(FolderTree(project)).services["agent"].command
    relay = shlex.join(command[command.index("lzcres") :])
    script = Path(__file__).with_name("decline_opencode.py")
    asked = beside_todo(
        tmp_path,
        f"{tool(PROGRAMS['opencode']).parent}:{tool('node/bin')}",
        *(project, "--run", f"{project}:agent={relay}"),
        *(f"--param=base_url={URL}/v1", "--param=model=m", "--param=api_key=none"),
        *("--", sys.executable, script, json.dumps([calls for _permission, calls in turns])),
        env={"OPENCODE_DISABLE_MODELS_FETCH": "1", "XDG_CONFIG_HOME": str(tmp_path / "home/.config")},
    )
    assert asked == [[permission] for permission, _calls in turns]
    assert not list(tmp_path.rglob("opencode.json"))  # nor has the relay used the user's own settings


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_template_passes_strict_and_needs_its_multi_instance(tmp_path, language):
    assert (
        run("init", "--template", "agent", "--host", "opencode", "--lang", language, cwd=tmp_path).returncode
        == 0
    )
    assert "no findings" in run("validate", "--strict", cwd=tmp_path).stdout
    for name in (
        "lzc-build.yml",
        "lzc-manifest.yml",
        "app/opencode.jsonc",
        "app/always-ask.js",
        "app/new-skills.js",
    ):
        comments = re.findall(r"(?m)^ *(?:#|//) (?!yaml-language).*", (tmp_path / name).read_text("utf-8"))
        assert {comment.isascii() for comment in comments} == {language == "en"}
    manifest = tmp_path / "lzc-manifest.yml"
    manifest.write_text(manifest.read_text("utf-8").replace("  multi_instance: true\n", ""), "utf-8")
    assert "relay-single-instance" in run("validate", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--template", "agent", "--host", "codex"], "`opencode`"),
        (["--host", "opencode"], "`--template agent`"),
    ],
)
def test_a_host_without_a_template_is_an_error(tmp_path, options, message):
    done = run("init", *options, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr and not os.listdir(tmp_path)


@pytest.fixture
def packed_opencode(tmp_path, tool):
    """Builds the guide's package. Returns a function that runs a script beside it, on a bare Python."""

    def download(call):
        name = "ripgrep" if "ripgrep" in call.path else "opencode"
        call.send(200, next(tool("opencode-tarball").glob(f"*{name}*.tgz")).read_bytes())

    guide = "".join(code_blocks("docs/guides/agent.md", "sh"))
    with mock({"GET": download}) as registry:
        env = {**os.environ, **pip_from(tool("box-wheels"))}
        env |= {"npm_config_registry": registry.url("/"), "no_proxy": "127.0.0.1"}
        subprocess.run(["bash", "-ec", guide], cwd=tmp_path, env=env, check=True)
    project, content = tmp_path / "coder", tmp_path / "content"
    with (
        tarfile.open(next(project.glob("*.lpk"))) as lpk,
        tarfile.open(fileobj=lpk.extractfile("content.tar")) as files,
    ):
        files.extractall(content, filter="data")
    service = Project(FolderTree(project)).services["agent"]
    command = shlex.join(service.command).replace("/lzcapp/pkg/content", str(content))
    return lambda *script: beside_todo(
        tmp_path,
        tool("image-python/bin"),
        *(project, "--run", f"{project}:agent={command}", "--data", tmp_path / "data"),
        *(f"--param=base_url={URL}/v1", "--param=model=m", "--param=api_key=none"),
        *("--", *script),
        env=pip_from(None),
    )


@pytest.mark.extra
def test_a_user_chats_from_the_first_screen(packed_opencode, tmp_path, tool):
    tool("chromium")
    script = Path(__file__).with_name("browse_opencode.py")
    seen = packed_opencode(tool("playwright/bin/python"), script, tmp_path / "data")
    skill, search, added = seen["results"]
    assert "Call `list_tasks`" in skill and "You have no ticket" in skill
    assert "ripgrep" not in search and "Milk" in added
    assert seen["max_tokens"] == 4096 and "restart this app" in seen["late"]


@pytest.mark.extra
def test_the_guides_package_works_on_a_bare_python_without_a_network(packed_opencode):
    seen = packed_opencode(sys.executable, Path(__file__).with_name("use_opencode.py"))
    assert "<title>OpenCode" in seen["page"] and "todo-assistant" in seen["prompt"]
    assert [name.rpartition("__")[2] for name in seen["asked"]] == ["add_task"]  # list_tasks is read-only
    assert "Milk" in seen["results"][1] and seen["sessions"] == [1, 0]
    assert "LZCRES_MCP_URL=" in seen["printenv"] and not re.search("TICKET|PYTHONPATH", seen["printenv"])
