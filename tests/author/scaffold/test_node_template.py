"""`init --template node`: its printed steps, and its package in a private root."""

import os
import subprocess

import pytest

from support.project import SCRIPTS, read_files, run


def test_it_shares_the_python_templates_skill_and_scenario(tmp_path):
    for template in ("node", "server"):
        run("init", tmp_path / template, "--template", template, "--package", "cloud.lazycat.app.todo")
    node, server = read_files(tmp_path / "node"), read_files(tmp_path / "server")
    for path in ("resources/skills/todo-assistant/SKILL.md", "tests/mcp/tasks.yml"):
        assert node[path].replace(b"node dist/server.cjs", b"python app/server.py") == server[path]
    assert run("validate", "--strict", cwd=tmp_path / "node").returncode == 0


@pytest.mark.extra
@pytest.mark.parametrize("language", ["en", "zh"])
def test_its_next_steps_work_and_its_package_starts_offline(tmp_path, box, mirrors, tool, language):
    printed = run("--lang", language, "init", "todo", "--template", "node", cwd=tmp_path).stdout
    steps = printed.rpartition("\n\n")[2].splitlines()[1:]
    script = "\n".join([*steps, "npm run check", "LZCRES_LANG=en lzcres validate --strict"])
    env = os.environ | mirrors | {"PATH": f"{SCRIPTS}{os.pathsep}{mirrors['PATH']}", "LZCRES_LANG": "en"}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 passed, 0 failed." in done.stdout and "(no changes)" in done.stdout
    box.install(tmp_path / "todo")
    for expected in (1, 2):  # the data outlasts a restart
        service = box.start_service([tool("node/bin/node")])
        assert box.call("add_task", "title=牛奶") == {"id": expected, "title": "牛奶", "done": False}
        box.stop(service)
