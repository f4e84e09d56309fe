"""Which folders count as a project."""

import pytest

from lzcres_cli.project.project import Project, is_project
from lzcres_cli.project.tree import FolderTree
from support.linting import lay


@pytest.mark.parametrize(
    ("name", "at_root", "in_subfolder"),
    [
        ("lzc-build.yml", True, True),
        ("lzc-manifest.yml", True, True),
        ("package.yml", True, False),
        ("lzc-build.yaml", True, True),
        ("README.md", False, False),
    ],
)
def test_marker_files(tmp_path, name, at_root, in_subfolder):
    tree = FolderTree(lay(tmp_path, {name: "", f"app/{name}": ""}))
    assert is_project(tree) == Project(tree).exists == at_root
    assert is_project(tree, "app") == in_subfolder


def test_a_named_build_file_marks_only_the_folder_that_contains_it(tmp_path):
    tree = FolderTree(lay(tmp_path, {"app/release.yml": ""}))
    assert is_project(tree, "app", "release.yml")
    assert not is_project(tree, "", "release.yml")
    assert not is_project(tree, "", str(tmp_path / "app/release.yml"))
