import posixpath
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.project.tree import DraftTree, Entry, join


@given(st.lists(st.text("a./", max_size=4), min_size=1, max_size=4))
def test_join_agrees_with_posixpath(parts):
    assert (join(*parts) or ".") == posixpath.normpath(posixpath.join(*parts))


def test_a_draft_replaces_its_file_however_the_path_is_written(tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/a.yml").write_bytes(b"old")
    monkeypatch.chdir(tmp_path)
    tree = DraftTree(tmp_path / "app", {Path("app/a.yml"): b"newer"})
    for path in ("a.yml", "../app/a.yml", (tmp_path / "app/a.yml").as_posix()):
        assert tree.read(path, 100) == b"newer"
        assert tree.entry(path).size == 5
    assert (tmp_path / "app/a.yml").read_bytes() == b"old"


def test_a_new_draft_appears_with_its_folders(tmp_path):
    (tmp_path / "z.yml").write_bytes(b"saved")
    tree = DraftTree(tmp_path, {tmp_path / "a/b/new.yml": b""})
    assert list(tree.walk("")) == [("a", "dir"), ("a/b", "dir"), ("a/b/new.yml", "file"), ("z.yml", "file")]
    assert tree.is_dir("a/b")
    assert tree.entry("a/b/new.yml") == Entry("file", 0)
    assert tree.read("a/b/new.yml", 100) == b""
    assert not tree.exists("a/other.yml")
