"""Files that version 0.1 wrote still open."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import packages_distributions

import pytest

from support.project import PACKAGE, run, write
from support.released import unpack
from support.servers import TICKET, guarded, sdk_app, serve

USE_THE_LIBRARY = """
import asyncio, sys, sitecustomize
sys.modules.update(dict.fromkeys({hidden!r}))
import agent, lzcres_cli
from lzcres_cli import *

async def main():
    found = discover({root!r})
    async with open_toolbox(found.providers, {ticket!r}, gateway={gateway!r}) as toolbox:
        call = {{"id": "1", "function": {{"name": "mcp__demo__add", "arguments": '{{"a": 20, "b": 22}}'}}}}
        print(lzcres_cli.__file__, skills_prompt(found.skills), await toolbox.run(call))

asyncio.run(main())
"""


@pytest.fixture
def stored(tmp_path):
    return unpack("ea499dc", tmp_path)


@pytest.mark.parametrize("template", ["demo", "server", "agent"])
def test_a_scaffolded_project_validates_and_builds(stored, template):
    for arguments in (["validate", "--strict"], ["build", "-o", "app.lpk"], ["validate", "app.lpk"]):
        done = run(*arguments, cwd=stored / template)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["demo.lpk", "server.lpk"])
def test_a_built_package_opens(stored, name):
    done = run("inspect", stored / name, "--format", "json")
    assert done.returncode == 0
    assert {export["id"] for export in json.loads(done.stdout)["exports"]} == {"default", "todo-assistant"}


def test_settings_apply(stored):
    project = write(stored / "demo", {"resources/mcp-providers/default/mcp.yml": "endpoint: mcp\n"})
    assert run("validate", project).returncode == 1
    shutil.copy(stored / "settings.yml", project / ".lzcres.yml")
    assert run("validate", project).returncode == 0


@pytest.mark.parametrize("host", ["codex", "claude", "opencode", "openclaw", "hermes", "99agent"])
def test_an_export_record_says_what_to_remove(stored, host):
    def count_traces():
        files = [path for path in (stored / "home").rglob("*") if path.is_file()]
        skills = sum(path.name == "SKILL.md" for path in files)
        return skills, sum(PACKAGE in path.read_text("utf-8") for path in files if path.name != "SKILL.md")

    skills, mentions = count_traces()
    for kind in ("skills", "mcp-providers"):
        shutil.rmtree(stored / "root" / kind / PACKAGE)
    done = run("export", host, "--root", stored / "root", "--dest", stored / "home")
    assert done.returncode == 0, done.stderr
    assert count_traces() == (skills - 1, mentions - 2)  # the configuration and the record


def test_the_agent_template_runs_its_copy_of_the_library_on_its_own_requirements(stored):
    app = stored / "agent/app"
    subprocess.run([sys.executable, stored / "agent/vendor.py"], check=True)
    pinned = {line.partition("==")[0] for line in (app / "requirements.txt").read_text().splitlines()}
    hidden = [
        module
        for module, owners in packages_distributions().items()
        if module != "lzcres_cli" and not pinned & {owner.lower().replace("_", "-") for owner in owners}
    ]
    assert "typer" in hidden
    paths = [os.environ["PYTHONPATH"], app, app / "vendor", sysconfig.get_path("purelib")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    env |= {"OPENAI_BASE_URL": "http://127.0.0.1:9", "OPENAI_MODEL": "none"}
    with serve(guarded(sdk_app())) as server:
        program = USE_THE_LIBRARY.format(
            hidden=hidden, root=str(stored / "root"), ticket=TICKET, gateway=server.address
        )
        done = subprocess.run(
            [sys.executable, "-S", "-c", program], env=env, cwd=stored, capture_output=True, text=True
        )
    assert done.stdout.startswith(str(app / "vendor")), done.stderr
    assert "todo-assistant" in done.stdout and "42" in done.stdout
