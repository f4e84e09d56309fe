"""`add ci`. Each workflow's own commands are run."""

import os
import shutil
import subprocess

import pytest
import yaml

from support.box import app_project
from support.packed import pip_from
from support.project import read_files, run, write

FILE = ".github/workflows/lzcres.yml"


def commands(path):
    job = yaml.safe_load(path.read_bytes())["jobs"]["check"]
    return [step["run"] for step in job["steps"] if step.get("run", "").startswith("lzcres")]


def passes(path, folder):
    env = os.environ | pip_from(None)
    done = subprocess.run(
        ["bash", "-ec", "\n".join(commands(path))], cwd=folder, env=env, capture_output=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(commands(path))


@pytest.mark.parametrize("template", ["server", "node"])
def test_it_is_what_init_writes(tmp_path, template):
    run("init", tmp_path, "--template", template)
    written = (tmp_path / ".github/workflows/ci.yml").read_bytes()
    assert "Already" in run("add", "ci", cwd=tmp_path).stdout
    shutil.rmtree(tmp_path / ".github")
    run("add", "ci", cwd=tmp_path)
    assert (tmp_path / FILE).read_bytes() == written


def test_a_server_with_steps_for_a_model(tmp_path):
    run("init", tmp_path, "--template", "server")
    shutil.rmtree(tmp_path / ".github")
    run("add", "ci", cwd=write(tmp_path, {"tests/mcp/ask.yml": "steps: [{ask: Hello}]\n"}))
    assert "--skip-ask" in passes(tmp_path / FILE, tmp_path)


def test_a_sidecar_is_compared_with_its_snapshot(tmp_path):
    run("add", "mcp", "default", "--service", "web", cwd=app_project(tmp_path))
    assert run("dev", "--", "lzcres", "test", "--update", cwd=tmp_path).returncode == 0
    done = run("add", "ci", cwd=write(tmp_path, {"tests/mcp/a.yml": "steps: [{call: a}]\n"}))
    assert "runs no scenarios" in done.stdout and "default.tools.json" in passes(tmp_path / FILE, tmp_path)


def test_a_build_that_needs_other_tools_is_left_out(tmp_path):
    run("add", "ci", cwd=write(app_project(tmp_path), {"lzc-build.yml": "buildscript: cargo build\n"}))
    assert "build" not in passes(tmp_path / FILE, tmp_path)


@pytest.fixture
def nested(tmp_path):
    run("init", write(tmp_path, {".git/HEAD": ""}) / "apps/技能 1", "--template", "skills")
    run("add", "ci", cwd=tmp_path / "apps/技能 1")
    return tmp_path / ".github/workflows/lzcres-apps-技能-1.yml"


def test_a_project_inside_a_repository(nested, tmp_path):
    folder = yaml.safe_load(nested.read_bytes())["jobs"]["check"]["defaults"]["run"]["working-directory"]
    assert "--strict" in passes(nested, tmp_path / folder)
    before = read_files(tmp_path)
    run("add", "ci", cwd=tmp_path / folder)
    assert read_files(tmp_path) == before


@pytest.mark.extra
def test_actionlint_accepts_it(nested, tool):
    subprocess.run([tool("actionlint/bin/actionlint"), nested], check=True)
