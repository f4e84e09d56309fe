import json
import re
import shutil

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.author.scaffold import files as scaffold
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.reader import read_yaml
from support.project import PACKAGE, run, write

LAYOUT = [
    "lzc-build.yml",
    "package.yml",
    "resources/mcp-providers/default/mcp.yml",
    "resources/skills/todo-assistant/SKILL.md",
]


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_demo_passes_strict_with_one_note(tmp_path, language):
    made = run("init", "--lang", language, cwd=tmp_path)
    assert made.returncode == 0 and "lzcres validate" in made.stdout
    assert [path for path in files(tmp_path) if not path.startswith(".")] == ["AGENTS.md", *LAYOUT]
    assert yaml.safe_load((tmp_path / "package.yml").read_bytes())["package"] == PACKAGE
    assert (tmp_path / LAYOUT[3]).read_text("utf-8").isascii() == (language == "en")
    checked = run("validate", "--strict", "--format", "json", cwd=tmp_path)
    assert checked.returncode == 0
    assert [(f["rule"], f["severity"]) for f in json.loads(checked.stdout)["findings"]] == [
        ("endpoint-unserved", "note")
    ]


def test_says_that_the_provider_has_no_server_and_quotes_the_folder(tmp_path):
    made = run("init", "我的 app", cwd=tmp_path)
    assert "The provider has no MCP server yet" in made.stdout
    assert "cd '我的 app'" in made.stdout


@pytest.mark.parametrize("existing", [["package.yml", "lzc-build.yml"], ["resources"], ["lzc-manifest.yml"]])
def test_a_conflict_names_the_files_and_writes_none(tmp_path, existing):
    write(tmp_path, dict.fromkeys(existing, "mine"))
    made = run("init", cwd=tmp_path)
    assert made.returncode == 2
    assert all(name in made.stderr for name in existing)
    assert files(tmp_path) == sorted(existing)
    assert {(tmp_path / name).read_text() for name in existing} == {"mine"}


def test_a_failed_write_removes_the_other_files(tmp_path):
    with pytest.raises(OSError, match="too long"):
        scaffold.write_new(tmp_path / "new", {"a/first.txt": "1", "b/" + "x" * 300: "2"})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("package", ["Cloud.App", "a_b", "a.1b", "a..b", "a.b\n", "", "应用"])
def test_a_bad_package_id_is_rejected(tmp_path, package):
    made = run("init", "--package", package, cwd=tmp_path)
    assert made.returncode == 2 and "not a valid package id" in made.stderr
    assert files(tmp_path) == []


@given(
    st.text() | st.sampled_from(['a: "b"', "待办：清单 #1", "1.10", "no", "@@package@@", "it's", "- x", "a:"])
)
def test_any_name_reads_back_unchanged(name):
    text = scaffold.project_files("demo", "on", name)["package.yml"]
    root, problems = read_yaml(Source("package.yml", text))
    assert not problems
    assert root.plain()["name"] == yaml.safe_load(text)["name"] == name
    assert yaml.safe_load(text)["package"] == "on"


@pytest.mark.parametrize(
    ("template", "folder", "package", "name"),
    [
        ("skills", "My Skills", "my-skills", "My Skills"),
        ("node", "2048", "app-2048", "2048"),
        ("agent", "助手", r"app-[0-9a-f]{6}", "助手"),
        ("demo", "notes", "demo", "Demo App"),
        ("server", "notes", "demo", "Demo App"),
    ],
)
def test_a_project_is_named_after_its_folder(tmp_path, template, folder, package, name):
    (tmp_path / folder).mkdir()
    assert run("init", "--template", template, cwd=tmp_path / folder).returncode == 0
    metadata = yaml.safe_load((tmp_path / folder / "package.yml").read_bytes())
    assert re.fullmatch(rf"cloud\.lazycat\.app\.{package}", metadata["package"]) and metadata["name"] == name


def test_a_skill_can_be_added_after_the_example_is_removed(tmp_path):
    run("init", tmp_path, "--template", "server")
    shutil.rmtree(tmp_path / "resources/skills")
    assert run("add", "skill", "notes", cwd=tmp_path).returncode == 0
