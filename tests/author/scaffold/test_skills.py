"""`init --template skills` and `add skill FOLDER...`."""

import os
import re
import shutil
import subprocess
import tarfile

import pytest

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.skills import named_skills
from lzcres_cli.core.errors import UsageError
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree
from support.project import run, write

BESIDE = {"README.md": "# Mine\n", "LICENSE": "MIT\n", ".git/HEAD": "ref: refs/heads/main\n"}


def skills(*folders, body="Do it.\n"):
    text = "---\nname: {}\ndescription: Does one thing. Use when asked.\n---\n"
    return {
        f"{each}/SKILL.md": text.format(each.rpartition("/")[2].lower().lstrip(".")) + body
        for each in folders
    }


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def packed(folder, *options):
    done = run("build", *options, "-o", folder.parent / "out.lpk", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    with tarfile.open(folder.parent / "out.lpk") as archive:
        names = {member.name for member in archive if member.isfile()} - {"package.yml"}
    return {name.removeprefix("exports/skills/") for name in names}


def add(folder, *paths):
    addition = Addition(folder)
    addition.existing_skills([skill for path in paths for skill in named_skills(str(path))])
    return addition.changes.save()


@pytest.mark.parametrize(
    ("files", "source"),
    [
        (skills("a", "b"), "resources/skills"),
        (skills("skills/a", "skills/b"), "skills"),
        (skills("skills/a", "skills/.b"), "skills"),
        (skills(".claude/skills/a", ".claude/skills/b"), ".claude/skills"),
        (skills("技能 #1/a", "技能 #1/b"), "技能 #1"),
        (skills("skills/a", "skills/b") | {"skills/README.md": "List\n"}, "resources/skills"),
        (skills("skills/a", ".claude/skills/a", "x/y/b", "node_modules/c"), "resources/skills"),
        (skills("resources/skills/a", "skills/.curated/B"), "resources/skills"),
    ],
)
def test_init_packages_exactly_the_skills_in_the_folder(tmp_path, files, source):
    folder = write(tmp_path / "mine", BESIDE | files)
    before = snapshot(folder)
    assert run("init", "--template", "skills", cwd=folder).returncode == 0
    assert before.items() <= snapshot(folder).items()
    assert [export.source for export in Project(FolderTree(folder)).exports] == [source]
    assert packed(folder) == {"a/SKILL.md", "b/SKILL.md"}


def test_the_folder_itself_can_be_the_skill(tmp_path):
    files = {"SKILL.md": skills("pdf")["pdf/SKILL.md"], "scripts/run.sh": "#!/bin/sh\n", ".env": "KEY=1\n"}
    folder = write(tmp_path / "pdf-skill-main", BESIDE | files)
    (folder / "scripts/run.sh").chmod(0o755)
    run("init", "--template", "skills", cwd=folder)
    assert packed(folder) == {"pdf/SKILL.md", "pdf/scripts/run.sh", "pdf/README.md", "pdf/LICENSE"}
    assert os.access(folder / "resources/skills/pdf/scripts/run.sh", os.X_OK)
    assert add(folder, folder) == {}


def test_a_linked_skill_counts_once(tmp_path):
    folder = write(tmp_path / "mine", skills("skills/a") | {".claude/skills/.keep": ""})
    (folder / ".claude/skills/a").symlink_to("../../skills/a")
    assert "skills in `skills`" in run("init", "--template", "skills", cwd=folder).stdout


def test_init_writes_nothing_if_two_skills_clash(tmp_path):
    before = snapshot(write(tmp_path, skills("one/a") | skills("two/A", body="Other.\n")))
    done = run("init", "--template", "skills", cwd=tmp_path)
    assert done.returncode == 2 and "one/a" in done.stderr and "two/A" in done.stderr
    assert snapshot(tmp_path) == before


def test_plain_init_points_to_the_skills_template(tmp_path):
    assert "--template skills" in run("init", cwd=write(tmp_path / "a", skills("pdf"))).stdout
    assert "--template skills" not in run("init", tmp_path / "b").stdout


def test_real_collections_build_with_all_their_skills(corpus, tmp_path):
    for original in sorted((corpus / "skills").iterdir()):
        folder = shutil.copytree(original, tmp_path / original.name, copy_function=shutil.copyfile)
        folder.chmod(0o755)
        assert run("init", "--template", "skills", cwd=folder).returncode == 0
        left = run("validate", "--fix", "--unsafe-fixes", cwd=folder).stdout
        errors = set(re.findall(r"error\[(.*?)\]", left))
        assert errors <= {"skill-description-long"}  # only its author can shorten a description
        names = packed(folder, "--force") if errors else packed(folder)
        entries = [name for name in names if re.fullmatch(r"[^/]+/SKILL\.md", name)]
        assert len(entries) == len(list(original.glob("*/SKILL.md")))


def test_add_copies_folders_and_creates_ids(demo, tmp_path):
    write(tmp_path, skills("out/a", "out/b") | {"out/a/.env": "KEY=1\n", "out/a/.git/HEAD": ""})
    write(demo, skills("c") | {"d/notes.txt": ""})
    done = run("add", "skill", "../out", "c", "d", cwd=demo)
    assert done.returncode == 0 and "Not copied from `../out/a`: `.env`" in done.stdout
    assert {name for name in packed(demo) if name[1] == "/"} == {f"{name}/SKILL.md" for name in "abcd"}
    assert add(demo, tmp_path / "out/a/SKILL.md") == {}


def test_add_exports_in_place_and_moves_a_legacy_project(tmp_path):
    manifest = "package: a.b\nversion: 1.0.0\napplication:\n  subdomain: b\n"
    write(tmp_path, {"lzc-manifest.yml": manifest} | skills("skills/a", "skills/b"))
    assert "now exported too: `b`" in run("add", "skill", "skills/a", cwd=tmp_path).stdout
    project = Project(FolderTree(tmp_path))
    assert project.package_file and [export.source for export in project.exports] == ["skills"]
    assert not (tmp_path / "resources").exists()


@pytest.mark.parametrize(
    ("path", "error"),
    [("missing", "No such file"), ("empty", "No skill found"), ("Todo-Assistant", "the same name")],
)
def test_a_bad_path_changes_nothing(demo, tmp_path, path, error):
    before = snapshot(write(tmp_path, skills("good", "Todo-Assistant") | {"empty/README.md": ""}))
    with pytest.raises(UsageError, match=error):
        add(demo, tmp_path / "good", tmp_path / path)
    assert snapshot(tmp_path) == before


def test_an_unwritable_file_undoes_the_copies(tmp_path):
    files = {"app/package.yml": "package: a.b\nversion: 1.0.0\n", "app/lzc-build.yml": "pkgout: ./\n"}
    before = snapshot(write(tmp_path, files | skills("a", "b")))
    (tmp_path / "app/package.yml").chmod(0o444)
    done = run("add", "skill", "../a", "../b", cwd=tmp_path / "app")
    assert done.returncode == 2 and "package.yml" in done.stderr and "read-only" in done.stderr
    assert snapshot(tmp_path) == before


def test_real_legacy_projects_keep_every_field_and_line(corpus, tmp_path):
    moved = 0
    for original in sorted((corpus / "projects").iterdir()):
        old = Project(FolderTree(original), environ={})
        if old.package_file or not old.manifest:
            continue
        for method in (Addition.skill, Addition.provider):
            folder = shutil.copytree(original, tmp_path / method.__name__ / original.name, symlinks=True)
            subprocess.run(["chmod", "-R", "u+w", folder], check=True)
            method(addition := Addition(folder), "extra", None)
            addition.changes.save()
            new, raised = Project(FolderTree(folder), environ={}), {"min_os_version": ""}
            assert new.package_file, original.name
            assert new.metadata.plain() | raised == old.metadata.plain() | raised
            lines = new.manifest.document.source.text.splitlines() + new.package_file.source.text.splitlines()
            lost = set(old.manifest.document.source.text.splitlines()) - set(lines)
            assert all(line.startswith("min_os_version") for line in lost), original.name
            moved += 1
    assert moved > 40
