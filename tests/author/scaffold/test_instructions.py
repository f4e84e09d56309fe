"""`add instructions`. The skill's own commands and files are run here."""

import json
import os
import re
import subprocess
import tarfile

import pytest

from support.box import app_project
from support.emulator import skill
from support.manual import code_blocks
from support.packed import pip_from
from support.project import REPOSITORY, read_files, run, write
from support.serving import Api

PAGE = "templates/instructions/SKILL.md"
SKILL = ".agents/skills/lzcres/SKILL.md"
CHOICES = re.findall(r"(?m)\| `(lzcres add mcp .*)` \|$", (REPOSITORY / PAGE).read_text("utf-8"))


def bash(script, folder, **variables):
    env = os.environ | pip_from(None) | variables
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("command", CHOICES)
def test_each_source_of_tools(tmp_path, command):
    write(app_project(tmp_path), {"api.yaml": "openapi: 3.0.0\npaths: {/notes: {get: {}}}\n"})
    assert "no findings" in bash(f"{command}\nlzcres validate --strict", tmp_path)


def test_an_agent_that_follows_it_gets_a_tested_package(tmp_path):
    def answer(request):
        if request["path"] == "/api/login":
            return 200, {}, b'{"token": "a-session-value"}'
        allowed = request["headers"].get("authorization") == "Bearer a-session-value"
        return (200, {}, json.dumps([{"id": 1, "title": "Milk"}]).encode()) if allowed else (401, {}, b"")

    start, *middle, finish = code_blocks(PAGE, "sh")
    server, scenario = code_blocks(PAGE, "yaml")
    bash(f"lzcres add instructions\n{start}", app_project(tmp_path))
    starter = (tmp_path / "content/default.server.yml").read_text("utf-8")
    files = {"content/default.server.yml": server + starter[starter.index("x-generated") :]}
    write(tmp_path, files | {"tests/mcp/notes.yml": scenario})
    with Api() as api:
        api.answer = answer
        printed = bash("".join(middle), tmp_path, APP_URL=api.url, APP_USER="ann", APP_PASSWORD="q7Lm2Zx9Rt4")
    assert "Milk" in printed and "1 passed" in printed
    bash(finish, write(tmp_path, {"resources/skills/tidy-notes/SKILL.md": skill("tidy-notes")}))
    with tarfile.open(next(tmp_path.glob("*.lpk"))) as lpk:
        assert not [name for name in lpk.getnames() if "lzcres" in name or "AGENTS" in name]
    assert run("validate", "--strict", tmp_path / SKILL).returncode == 0


def test_the_authors_text_stays(tmp_path):
    mine = "\ufeff# 规则\r\nUse tabs."
    write(app_project(tmp_path), {"AGENTS.md": mine, "CLAUDE.md": "@AGENTS.md\n"})
    run("add", "instructions", cwd=tmp_path)
    first = read_files(tmp_path)
    text = first["AGENTS.md"].decode()
    assert text.startswith(mine + "\r\n\r\n## ") and text.count("\n") == text.count("\r\n")
    assert first["CLAUDE.md"] == b"@AGENTS.md\n"
    run("add", "instructions", cwd=tmp_path)
    assert read_files(tmp_path) == first
    edited = first[SKILL].replace(b"## The loop", b"## My loop")
    done = run("add", "instructions", cwd=write(tmp_path, {SKILL: edited}))
    assert read_files(tmp_path)[SKILL] == edited and "Kept your edits" in done.stdout


def test_they_are_never_packed(tmp_path):
    skills = write(tmp_path / "skills", {".agents/skills/notes/SKILL.md": skill("notes")})
    run("init", "--template", "skills", cwd=skills)
    run("add", "skill", "./", cwd=skills)
    assert run("build", "-o", "a.lpk", cwd=skills).returncode == 0
    with tarfile.open(skills / "a.lpk") as lpk:
        assert [name for name in lpk.getnames() if name.endswith(".md")] == ["exports/skills/notes/SKILL.md"]
    assert (skills / ".agents/lzcres/SKILL.md").exists()
    whole = write(app_project(tmp_path / "whole"), {"lzc-build.yml": "contentdir: ./\n"})
    assert run("add", "instructions", cwd=whole).returncode == 2 and not (whole / "AGENTS.md").exists()
