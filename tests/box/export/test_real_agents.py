"""The real agents, each in a network namespace with only loopback, a throwaway home and a bare environment.

The provider is the server template under `lzcres dev`, whose gateway checks Host and the ticket.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.agents import ANSWER, CONFIGS, PROGRAMS
from support.namespace import isolated
from support.project import LZCRES, SCRIPTS, run, write

pytestmark = pytest.mark.extra

PACKAGE = "cloud.lazycat.app.todo"
# A second address of the namespace's loopback device. The .lzcx name resolves to it, like a
# gateway's, because OpenClaw takes a private address for a name but rejects 127.0.0.1.
PRIVATE = "10.0.0.1"
# What each prints once it has the provider's tools, or has at least finished the handshake.
CONNECTED = {
    "codex": r'"add_task"',
    "claude": r"todo: .* Connected",
    "opencode": r"todo \S*connected",
    "openclaw": r"todo__add_task",
    "hermes": r"add_task",
}
# The user's own file, so that the agent reads one that lzcres has edited.
OWN = {
    "codex": {".codex/config.toml": "# mine\n[tui]\nnotifications = false\n"},
    "claude": {".claude.json": '{\n  "numStartups": 1\n}'},
    "opencode": {".config/opencode/opencode.jsonc": '{\n  // mine\n  "autoupdate": false,\n}\n'},
    "openclaw": {".openclaw/openclaw.json": "// mine\n{\n  gateway: {mode: 'local'},\n}\n"},
    "hermes": {".hermes/config.yaml": "# mine\nmcp_servers: {}\ndisplay:\n  compact: true\n"},
}
# Unless they are fixed, some agent would drop each of these.
AWKWARD = {
    "app.other/todo-assistant/SKILL.md": "---\nname: todo-assistant\ndescription: The same name.\n---\n",
    "app.other/with-bom/SKILL.md": "\ufeff---\nname: with-bom\ndescription: Use when: asked\n---\nText\n",
    "app.other/bare.skill/SKILL.md": "# 标题\n\n没有 frontmatter。\n",
}
SKILLS = ["lazycat-local-resource", "todo-assistant", "todo-assistant-[0-9a-f]{6}", "with-bom", "bare"]


ROUTES = ["lzcx", "gateway", "ticket-file"]
FILTERS = ["--allow", "*_task", "--allow", "list_*", "--deny", "delete_*", "--deny", "mcp__todo__*ish_task"]


def under_dev(tmp_path, node, route, script, *arguments):
    """Run a script beside the server template, in a new namespace, and return the answers that it wrote."""
    project, home = tmp_path / "todo", tmp_path / "home"
    assert run("init", project, "--template", "server", "--package", PACKAGE).returncode == 0
    name = f"{PRIVATE} app.{PACKAGE}.lzcx\n" if route == "lzcx" else ""
    write(tmp_path, {"hosts": f"127.0.0.1 localhost\n{name}", "tmp/.keep": ""})
    setup = f'ip address add {PRIVATE}/32 dev lo && mount --bind "$0" /etc/hosts && exec "$@"'
    command = isolated(
        "sh", "-c", setup, tmp_path / "hosts",
        LZCRES, "dev", project, "--run", shlex.join([sys.executable, "app/server.py"]),
        "--", sys.executable, Path(__file__).with_name(script), *arguments,
    )  # fmt: skip
    path = f"{node}:{SCRIPTS}:/usr/bin:/bin:/usr/sbin:/sbin"
    env = {"PATH": path, "HOME": str(home), "TMPDIR": str(tmp_path / "tmp"), "LANG": "C.UTF-8"}
    done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((tmp_path / "answers.json").read_text())


@pytest.fixture
def turn(tool, tmp_path):
    def take(host, route, *flags):
        write(tmp_path / "home", CONFIGS[host])
        arguments = (host, tool(PROGRAMS[host]), tmp_path / "answers.json", route, *flags)
        return under_dev(tmp_path, tool("node/bin"), route, "take_turn.py", *arguments)

    return take


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("host", PROGRAMS)
def test_the_first_turn_writes_with_a_tool(turn, host, route):
    seen = turn(host, route, "--approve", "all", *FILTERS)
    offered = {found[0] for name in seen["tools"] if (found := re.search(r"(?<=todo_).*_tasks?$", name))}
    assert {name.lstrip("_") for name in offered} == {"add_task", "list_tasks"}, seen["output"]
    _added, listed = seen["results"]
    assert "Milk" in listed and ANSWER in seen["output"] and "todo-assistant" in seen["prompt"]


@pytest.mark.parametrize(
    ("host", "flags", "reads", "writes"),
    [
        ("codex", [], True, False),
        ("codex", ["--approve", "read-only"], True, False),
        ("codex", ["--approve", "none"], False, False),
        ("claude", [], False, False),
        ("opencode", [], True, True),
        ("opencode", ["--approve", "none"], False, False),
    ],
)
def test_a_tool_that_is_not_approved_does_not_run(turn, host, flags, reads, writes):
    seen = turn(host, "ticket-file", *flags)
    assert any(name.endswith("add_task") for name in seen["tools"]), seen["output"]
    results = "".join(seen["results"])
    assert (bool(re.search(r'tasks\\?":', results)), "Milk" in results) == (reads, writes), results


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("host", PROGRAMS)
def test_the_agent_lists_the_skills_and_connects(host, route, tool, tmp_path):
    write(tmp_path / "root/skills", AWKWARD)
    home = write(tmp_path / "home", OWN[host])
    arguments = (host, tool(PROGRAMS[host]), route, tmp_path / "answers.json")
    reply = under_dev(tmp_path, tool("node/bin"), route, "ask_agent.py", *arguments)
    assert re.search(CONNECTED[host], reply["connected"]), reply["connected"]
    assert not re.search(CONNECTED[host], reply["rejected"]), reply["rejected"]
    assert "Nothing was changed." in reply["again"] and " kept " not in reply["again"]
    assert "0 added, 0 updated, 1 removed." in reply["uninstalled"]
    (config,) = OWN[host]
    left = (home / config).read_text()
    assert "theirs" in left and PACKAGE not in left, reply["saved"]
    for name in SKILLS if route == "lzcx" else ():
        assert re.search(rf'"{name}"|│ {name} ', reply["skills"]), reply["skills"]
