"""Whatever `validate` does not read or check, it says so."""

import os

import pytest

from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Padded, Saved
from support.linting import check, fixed, lay, rules
from support.project import run

IGNORE = "ignore: [skill-name-mismatch]\n"
MISMATCH = ex.skill("name: other\n" + ex.DESCRIPTION)
APP = {**ex.manifest(), **ex.build("contentdir: app\n")}


def test_settings_with_the_long_extension_are_read(demo):
    assert rules(lay(demo, MISMATCH)) == ["skill-name-mismatch"]
    assert rules(lay(demo, {".lzcres.yaml": IGNORE})) == []
    (finding,) = check(lay(demo, {".lzcres.yml": IGNORE}))
    assert finding.rule == "file-not-read" and finding.path.endswith(".lzcres.yaml")


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("lzcres.yaml", IGNORE, ".lzcres.yml"),
        (".lzres.yml", IGNORE, ".lzcres.yml"),
        (".lzcres.yml.txt", IGNORE, ".lzcres.yml"),
        (".lzcres.toml", "host = 'codex'\n", ".lzcres.yml"),
        ("lzc-deploy-params.yaml", "params: [{id: a}]\n", "lzc-deploy-params.yml"),
        ("deploy_params.yml", "params: [{id: a}]\n", "lzc-deploy-params.yml"),
        ("lzc-build.dev.yaml", "envs: []\n", "lzc-build.dev.yml"),
        ("app/notes.server.yaml", "version: 1\ncommand: [a]\n", "notes.server.yml"),
        ("tests/mcp/default.tool.json", "{}\n", "default.tools.json"),
        ("lzcres.yml", "jobs: {}\n", None),
        (".lzcres.yml.bak", IGNORE, None),
        ("lzc-build.box.yml", "envs: []\n", None),
        ("package.json", "{}\n", None),
        ("app/web-server.yml", "port: 80\n", None),
    ],
)
def test_a_file_with_nearly_the_right_name(demo, name, text, wanted):
    findings = check(lay(demo, {**APP, "app/a.txt": "a\n", name: text}))
    assert [(f.rule, f.message.split("`")[3]) for f in findings] == [("file-not-read", wanted)] * bool(wanted)


@pytest.mark.parametrize(
    "files",
    [
        {f"{ex.SKILL_FOLDER}/a.md": Padded("a", 1_100_000)},
        {f"{ex.SKILL_FOLDER}/a.md": Saved("a", "UTF-16")},
        ex.skill(body="[a](SKILL.md)\n\n" * 2000 + "[b](missing.md)\n"),
        ex.skill(body="\n" * 10_000 + "[b](missing.md)\n"),
        ex.skill(body="a " * 30_000 + "[b](missing.md)\n"),
        ex.skill(body="a.py\n" * 500 + "`python3 scripts/missing.py`\n"),
        {
            "tests/mcp/default.tools.json": '{"version": 1, "tools": [{"name": "a"}]}',
            **ex.skill(body="a()" * 2001),
        },
        ex.build("manifest: out.yml\nbuildscript: make\n"),
        {
            **ex.service("    command: /lzcapp/pkg/content/a\n"),
            **ex.build("contentdir: out\nbuildscript: make\n"),
        },
        ex.manifest(
            "  injects:\n    - {id: a, on: request, when: [/*], do: 'ctx.proxy.to(a)'}\n" + ex.ROUTES
        ),
    ],
)
def test_what_was_not_checked_gets_a_note(demo, files):
    assert [f.rule for f in check(lay(demo, files), notes=True)].count("not-checked") == 1


def test_a_run_that_excludes_everything_says_so(demo):
    done = run("validate", ex.SKILL, cwd=lay(demo, {".lzcres.yml": "exclude: [resources]\n"}))
    assert done.returncode == 0 and "Nothing was checked" in done.stdout


def test_a_deep_skill_is_found(tmp_path):
    assert rules(lay(tmp_path, {"a/" * 12 + "b/SKILL.md": ex.skill_text()})) == ["skill-name-mismatch"]


def test_a_folder_that_cannot_be_searched(demo, monkeypatch):
    def scandir(path, real=os.scandir):
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    (demo.parent / "closed").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)  # modes do not stop root
    (finding,) = [f for f in check(demo.parent, notes=True) if f.rule == "not-checked"]
    assert finding.path.endswith("closed")


@pytest.mark.parametrize(
    ("named", "present"),
    [("scripts/install.py", "scripts/uninstall.py"), ("scripts/enable/run.py", "scripts/disable/run.py")],
)
def test_no_fix_picks_the_opposite_file(demo, named, present):
    body = f"Run `python3 {named}`, as [this]({named}) shows.\n"
    lay(demo, {**ex.skill(body=body), f"{ex.SKILL_FOLDER}/{present}": "pass\n"})
    assert fixed(demo, unsafe=True)[0].keys() <= {"package.yml"}
    assert not any(present in f.hint for f in check(demo, notes=True))
