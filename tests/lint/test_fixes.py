"""Unsafe fixes, and how fixes reach the disk."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys

import pytest

from lzcres_cli.lint import fixes
from lzcres_cli.lint.project import LintOptions
from lzcres_cli.lint.rules.catalog import all_rules
from lzcres_cli.lint.validate import Validation
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Symlink
from support.linting import check, fixed, lay
from support.project import run

FRONT = "---\nname: notes\ndescription: Keep notes.\n---\n"
GENERATED = '---\nname: notes\ndescription: "Keep notes."\n---\n'
TEXTS = {
    "another name": (
        "---\nname: Other # why\ndescription: a\n---\n",
        "---\nname: notes # why\ndescription: a\n---\n",
    ),
    "no name": ("---\n# c\ndescription: a\n---\n", "---\n# c\nname: notes\ndescription: a\n---\n"),
    "empty name": ("---\nname:\ndescription: a\n---\n", "---\nname: notes\ndescription: a\n---\n"),
    "indented keys": ("---\n  description: a\n---\n", "---\n  name: notes\n  description: a\n---\n"),
    "misspelled keys": ("---\nNmae: notes\ndescripton: Keep notes.\n---\n", FRONT),
    "no description": ("---\nname: notes\n---\nKeep notes.\n", GENERATED + "Keep notes.\n"),
    "empty frontmatter": ("---\n---\nKeep notes.\n", GENERATED + "Keep notes.\n"),
    "no frontmatter": ("# Notes\n\nKeep\n**notes**.\n", GENERATED + "\n# Notes\n\nKeep\n**notes**.\n"),
    "only a title": ("# Keep notes.\n\n- a\n", GENERATED + "\n# Keep notes.\n\n- a\n"),
    "a BOM too": ("\ufeffKeep notes.\n", GENERATED + "\nKeep notes.\n"),
    "no fences": ("name: notes\ndescription: Keep notes.\n\nText\n", FRONT + "\nText\n"),
    "no opening fence": (FRONT[4:] + "Text\n", FRONT + "Text\n"),
    "no closing fence": (FRONT[:-4] + "\n# Title\n", FRONT + "\n# Title\n"),
    "long fences": (FRONT.replace("---", "-----") + "Text\n", FRONT + "Text\n"),
    "a code fence": ("```yaml\n" + FRONT + "```\nText\n", FRONT + "Text\n"),
    "after a title": ("# Title\n\n" + FRONT + "Text\n", FRONT + "# Title\n\nText\n"),
    "a dead link": (
        FRONT + "[a](./docs/gudie.md#x) `[a](docs/gudie.md)` [b](docs/gudie.md)\n",
        FRONT + "[a](./docs/guide.md#x) `[a](docs/gudie.md)` [b](docs/guide.md)\n",
    ),
    "a label": (FRONT + "[`guide.md`](guide.md)\n", FRONT + "[`docs/guide.md`](docs/guide.md)\n"),
    "a moved file": (FRONT + "[a](Guide.md)\n", FRONT + "[a](docs/guide.md)\n"),
    "a backslash": (FRONT + "[a](docs\\guide.md)\n", FRONT + "[a](docs/guide.md)\n"),
    "a local path": (FRONT + "[a](/Users/me/notes/docs/guide.md)\n", FRONT + "[a](docs/guide.md)\n"),
    "a name with spaces": (FRONT + "[a](my-plan(1).md)\n", FRONT + "[a](my%20plan%281%29.md)\n"),
    "an unknown rule": (
        FRONT + "<!-- lzcres: ignore[skill-bomb] -->\n",
        FRONT + "<!-- lzcres: ignore[skill-bom] -->\n",
    ),
}
FILES = dict.fromkeys(("docs/guide.md", "my plan(1).md", "a/twice.md", "b/twice.md", "part-1.md"), "x")


def fix(*paths):
    return fixes.apply_fixes(Validation(list(paths), LintOptions()), unsafe=True)


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mode) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", TEXTS)
def test_an_unsafe_fix_keeps_the_rest_of_the_file(tmp_path, case, newline):
    before, after = (text.replace("\n", newline) for text in TEXTS[case])
    folder = lay(tmp_path / "notes", {"SKILL.md": before, **FILES})
    assert fixed(folder)[1], "a safe fix is not enough"
    assert fixed(folder, unsafe=True) == ({"SKILL.md": after.encode()}, [])


@pytest.mark.parametrize(
    "content",
    [
        FRONT + "[a](twice.md)",
        FRONT + "[a](part-2.md)",
        FRONT + "[a](../other/docs/guide.md)",
        "",
        '+++\nname = "notes"\n+++\nText\n',
        "---\nname: 笔记本\ndescription: 记录笔记\n---\n".encode("gbk"),
    ],
)
def test_nothing_is_guessed(tmp_path, content):
    after, remaining = fixed(lay(tmp_path / "notes", {"SKILL.md": content, **FILES}), unsafe=True)
    assert not after and remaining


@pytest.mark.parametrize(
    "rule", [r for r in all_rules().values() if r.scope == "project" and not r.flags], ids=lambda r: r.name
)
def test_a_fix_removes_its_finding_and_adds_none(demo, rule):
    before = check(lay(demo, rule.bad), notes=True)
    unfixable = {finding.rule for finding in before if not (finding.edits or finding.unsafe_edits)}
    written, remaining = fix(demo)
    assert {finding.rule for finding in remaining if finding.severity != "note"} <= unfixable
    assert not any(step.error for step in written) and fix(demo)[0] == []


def test_a_file_and_its_folder_are_renamed_in_one_run(tmp_path):
    lay(tmp_path, {"My Notes/skill.md": "---\nname: My Notes\ndescription: a\n---\n"})
    before = contents(tmp_path)
    shown = run("validate", "My Notes/skill.md", "--diff", "--unsafe-fixes", cwd=tmp_path)
    assert (
        "+name: my-notes\n" in shown.stdout and "rename from My Notes\nrename to my-notes\n" in shown.stdout
    )
    assert shown.returncode == 1 and contents(tmp_path) == before
    done = run("validate", "My Notes/skill.md", "--fix", "--unsafe-fixes", "--strict", cwd=tmp_path)
    assert done.returncode == 0 and "Renamed My Notes to my-notes." in done.stderr
    assert [path.relative_to(tmp_path).as_posix() for path in contents(tmp_path)] == ["my-notes/SKILL.md"]


def test_a_rename_never_replaces_anything(tmp_path):
    lay(tmp_path, {"Notes_1/SKILL.md": FRONT, "Notes_2/SKILL.md": FRONT + "second"})
    written, remaining = fix(tmp_path)
    assert [step.error for step in written] == ["", "notes already exists"]
    assert (tmp_path / "Notes_2/SKILL.md").read_text().endswith("second") and remaining


def test_a_skill_is_not_renamed_through_a_symlink(tmp_path):
    lay(
        tmp_path,
        {"notes/SKILL.md": "\n" + FRONT, "a": Symlink("notes"), "b/SKILL.md": Symlink("../notes/SKILL.md")},
    )
    assert not any(step.error for step in fix(tmp_path)[0])
    assert (tmp_path / "notes/SKILL.md").read_text() == FRONT


def test_the_current_folder_is_not_renamed(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := lay(tmp_path / "My_Notes", {"SKILL.md": FRONT}))
    assert fix(folder)[0] == [] and folder.exists()


def test_fixable_in_json_still_means_a_safe_fix(demo):
    lay(demo, ex.skill("name: other\n" + ex.DESCRIPTION))
    (finding,) = json.loads(run("validate", ex.SKILL, "--fix", "--format", "json", cwd=demo).stdout)[
        "findings"
    ]
    assert (finding["rule"], finding["fixable"]) == ("skill-name-mismatch", False)
    assert "1 fixable with `--fix --unsafe-fixes`." in run("validate", ex.SKILL, cwd=demo).stdout


@pytest.mark.skipif(
    os.name == "nt" or (os.geteuid() == 0 and not shutil.which("setpriv")), reason="root can write anything"
)
def test_an_unwritable_file_does_not_block_other_fixes(tmp_path):
    lay(tmp_path, {f"{name}/notes/SKILL.md": "\n" + FRONT for name in "ab"})
    (tmp_path / "a/notes/SKILL.md").chmod(0o444)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*unprivileged, sys.executable, "-m", "lzcres_cli", "validate", "--fix", "--format", "json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "error: Cannot fix a/notes/SKILL.md: " in done.stderr
    assert [finding["path"] for finding in json.loads(done.stdout)["findings"]] == ["a/notes/SKILL.md"]
    assert (tmp_path / "b/notes/SKILL.md").read_text() == FRONT


def test_a_file_saved_during_the_check_is_kept(tmp_path):
    path = lay(tmp_path / "notes", {"SKILL.md": "\n" + FRONT}) / "SKILL.md"
    plan = fixes.plan_fixes(Validation([path], LintOptions()).check)
    path.write_text("saved later")
    (step,) = fixes.write_fixes(plan)
    assert "changed" in step.error and path.read_text() == "saved later"


def test_fixes_settle_on_the_whole_corpus(corpus, tmp_path):
    for name in ("projects", "broken", "skills", "reports", "faults"):
        shutil.copytree(corpus / name, tmp_path / name, symlinks=True)
    for path in tmp_path.rglob("*"):
        if not path.is_symlink():
            path.chmod(path.stat().st_mode | stat.S_IWUSR)
    before, found = contents(tmp_path), check(tmp_path)
    written, remaining = fix(tmp_path)
    assert len(written) >= 10 and not any(step.error for step in written)
    assert remaining == check(tmp_path, notes=True)
    assert not any(finding.edits or finding.unsafe_edits for finding in remaining)
    assert {(f.path, f.rule) for f in remaining if f.severity == "error"} <= {(f.path, f.rule) for f in found}
    for path, (new, _mode) in contents(tmp_path).items():
        old = before.get(path, (new,))[0]
        assert (b"\r\n" in old) == (b"\r\n" in new) or path.suffix == ".sh"
        assert all(comment in new for comment in re.findall(rb"(?m)^ *(# [^\r\n]*)", old)), path


def test_a_permission_is_granted_only_by_an_unsafe_fix(demo):
    lay(demo, ex.package("import_resources: [{kind: mcp-providers}]\npermissions: {required: []}\n"))
    assert fixed(demo) == ({}, ["delegate-missing"])
    after, remaining = fixed(demo, unsafe=True)
    assert b"{required: [lzcapp.user_delegate]}" in after["package.yml"] and remaining == []
