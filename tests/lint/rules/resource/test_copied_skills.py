"""The originals of skills that `init` and `add skill` copied."""

import shutil

import pytest

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.project.rules import examples as ex
from support.linting import check, lay, rules
from support.project import run, write


def test_only_a_skill_without_an_exported_copy_is_reported(tmp_path):
    text = "---\nname: {}\ndescription: Does one thing. Use when asked.\n---\nDo it.\n"
    write(tmp_path, {"skills/a/SKILL.md": text.format("a"), "skills/README.md": "List\n"})
    assert run("init", "--template", "skills", cwd=tmp_path).returncode == 0
    assert "no findings" in run("validate", cwd=tmp_path).stdout
    write(tmp_path, {"skills/b/SKILL.md": text.format("b")})
    assert "resources-not-exported" in run("validate", cwd=tmp_path).stdout


TEXT = ex.skill_text("name: a\n" + ex.DESCRIPTION)


def copy(demo):
    addition = Addition(demo)
    addition.existing_skills([demo / "a"])
    addition.changes.save()


@pytest.mark.parametrize(
    ("file", "text"), [("SKILL.md", TEXT + "New.\n"), ("new.md", "New"), ("old.md", None)]
)
def test_an_edited_original_is_reported_until_it_is_copied_again(demo, file, text):
    copy(write(demo, {"a/SKILL.md": TEXT, "a/old.md": "Old"}))
    (finding,) = check(lay(demo, {f"a/{file}": text}))
    assert finding.rule == "skill-copy-outdated" and f"`{file}`" in finding.message
    shutil.rmtree(demo / "resources/skills/a")
    copy(demo)
    assert rules(demo) == []


def test_editing_the_copy_or_deleting_the_original_is_fine(demo):
    copy(write(demo, {"a/SKILL.md": TEXT}))
    write(demo, {"resources/skills/a/SKILL.md": TEXT + "New.\n", "a/SKILL.md": TEXT.replace("\n", "\r\n")})
    assert rules(demo) == []
    shutil.rmtree(demo / "a")
    assert rules(demo) == []
