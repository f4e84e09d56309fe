"""The pre-commit hook and the GitHub Action, through the snippets in docs/reference/ci.md."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from lzcres_cli.project.rules.examples import MCP, manifest
from support.manual import code_blocks
from support.project import commit_all, write

pytestmark = pytest.mark.extra


def snippets(word):
    blocks = code_blocks("docs/reference/ci.md", "yaml")
    return [block for block in blocks if word in block]


@pytest.fixture
def offline(tool):
    return {**os.environ, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tool("locked-wheels"))}


def test_the_hooks_fail_fix_and_pass(tool, checkout, demo, offline, tmp_path):
    (config,) = map(yaml.safe_load, snippets("repos:"))
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True).strip()
    config["repos"][0] |= {"repo": str(checkout), "rev": head}
    config["repos"][0]["hooks"].append({"id": "lzcres-fix"})
    commit_all(write(demo, {".pre-commit-config.yaml": yaml.safe_dump(config), MCP: "endpoint: mcp\n"}))

    def hook(name):
        command = [tool("pre-commit/bin/pre-commit"), "run", name, "--all-files"]
        env = {**offline, "PRE_COMMIT_HOME": str(tmp_path / "home"), "VIRTUALENV_NO_PERIODIC_UPDATE": "1"}
        return subprocess.run(command, cwd=demo, env=env, capture_output=True, text=True)

    failed = hook("lzcres")
    assert failed.returncode == 1 and "endpoint-invalid" in failed.stdout, failed.stdout
    assert "files were modified" in hook("lzcres-fix").stdout
    assert "Passed" in hook("lzcres").stdout
    write(demo, manifest("  routes:\n    - /mcp=http://web:8000\n"))
    warned = hook("lzcres")
    assert warned.returncode == 0 and "endpoint-prefix-cut" in warned.stdout


def test_actionlint_accepts_the_action_and_its_snippets(tool, checkout, tmp_path):
    folder = shutil.copytree(checkout, tmp_path / "repository")
    workflows = [re.sub(r"OWNER/lzcres@\S+", "./", block) for block in snippets("jobs:")]
    assert len(workflows) == 1

    def lint(texts):
        write(folder, {f".github/workflows/{number}.yml": text for number, text in enumerate(texts)})
        return subprocess.run([tool("actionlint/bin/actionlint")], cwd=folder, capture_output=True, text=True)

    done = lint(workflows)
    assert done.returncode == 0, done.stdout
    assert "stritc" in lint([workflows[0].replace("strict:", "stritc:")]).stdout, "it does read action.yml"


def test_the_action_s_script_annotates_and_fails(checkout, demo, offline, tmp_path):
    write(demo, {MCP: "endpoint: mcp\n"}).rename(tmp_path / "my $app")
    step = yaml.safe_load((checkout / "action.yml").read_bytes())["runs"]["steps"][-1]
    inputs = {
        "PYTHON": sys.executable,
        "PATHS": "my $app\n",
        "STRICT": "true",
        "STORE": "false",
        "SARIF_FILE": "a.sarif",
    }
    assert inputs.keys() == step["env"].keys()
    runner = {"RUNNER_TEMP": str(tmp_path), "RUNNER_OS": "Linux", "GITHUB_ACTION_PATH": str(checkout)}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(
        command, cwd=tmp_path, env=offline | inputs | runner, capture_output=True, text=True
    )
    assert done.returncode == 1 and f"::error file=my $app/{MCP},line=1" in done.stdout, done.stderr
    assert (
        json.loads((tmp_path / "a.sarif").read_bytes())["runs"][0]["results"][0]["ruleId"]
        == "endpoint-invalid"
    )
