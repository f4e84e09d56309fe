"""Paths, names and files that are in use, on Windows."""

import json

import pytest

from install_wine import PYTHON
from support.project import PACKAGE, run, write
from support.wine import windows_path

pytestmark = pytest.mark.extra


def verdict(done):
    return [(f["rule"], f["path"], f["severity"]) for f in json.loads(done.stdout)["findings"]]


@pytest.mark.parametrize("mistake", ["Package.yml", "./App", "./app.", "./App/web"])
def test_the_same_verdict_as_on_linux(windows, project, mistake):
    if mistake == "Package.yml":
        (project / "package.yml").rename(project / mistake)
    else:
        build_file = (project / "lzc-build.yml").read_text("utf-8") + f"contentdir: {mistake}\n"
        write(project, {"app/web/index.html": "", "lzc-build.yml": build_file})
    on_linux = run("validate", "--strict", "--format", "json", cwd=project)
    assert verdict(windows.lzcres("validate", "--strict", "--format", "json", code=1)) == verdict(on_linux)


def test_wildcards_and_the_home_folder_are_expanded(windows, project):
    assert "1 skill" in windows.lzcres("validate", "resources\\skills\\*").stdout
    windows.cmd("lzcres build -o ~\\[a].lpk")
    (windows.home / "[a].lpk").rename(project / "[a].lpk")
    assert PACKAGE in windows.lzcres("inspect", "[a]*.lpk").stdout
    write(project, {"b.lpk": ""})
    assert "matches 2 paths" in windows.lzcres("inspect", "*.lpk", code=2).stderr


def test_a_path_may_be_typed_in_any_case_or_end_in_a_backslash(windows, project):
    assert "1 skill" in windows.lzcres("validate", "RESOURCES\\Skills").stdout
    assert "1 skill" in windows.cmd('lzcres validate "..\\我的 项目\\"').stdout


def test_patterns_are_not_expanded(windows, root):
    write(windows.folder, {"delete_me": ""})
    target = ["--root", windows_path(root), "--dest", ".", "--gateway", "127.0.0.1:9"]
    windows.lzcres("export", "99agent", *target, "--deny", "delete_*")
    assert any(b"delete_*" in path.read_bytes() for path in windows.folder.rglob("*") if path.is_file())


def test_a_reserved_name_is_rejected(windows, project):
    assert "reserved device name" in windows.lzcres("add", "skill", "aux", code=2).stderr


def test_a_file_that_is_open_in_another_program(windows, project):
    before = sorted(project.iterdir()), (project / "package.yml").read_bytes()
    with windows.start(PYTHON, "-c", "file = open('package.yml'); print(flush=True); input()") as editor:
        editor.stdout.readline()
        assert "open in another program" in windows.lzcres("add", "import", "skills", code=2).stderr
        editor.communicate(b"\n")
    assert (sorted(project.iterdir()), (project / "package.yml").read_bytes()) == before


def test_a_file_that_is_open_only_briefly_is_written(windows):
    write(windows.folder, {"a": "old"})
    windows.python("""if 1:
    import pathlib, time
    from lzcres_cli.core.atomic import write_atomic
    scanner = open("a")
    time.sleep = lambda seconds: scanner.close()
    write_atomic(pathlib.Path("a"), b"new")
    assert scanner.closed""")
    assert [path.read_text() for path in windows.folder.iterdir()] == ["new"]


def test_the_lock_excludes_others_until_its_holder_is_killed(windows):
    lock = """if 1:
    import os, pathlib, sys
    from lzcres_cli.core.errors import UsageError
    from lzcres_cli.core.lock import locked
    try:
        with locked(pathlib.Path(sys.argv[1]), timeout=0.1):
            print("locked", flush=True)
            sys.stdin.read()
            os._exit(0)
    except UsageError:
        print("timed out")"""
    with windows.start(PYTHON, "-c", lock, "agent") as holder:
        assert holder.stdout.readline().strip() == b"locked"
        assert windows.python(lock, "AGENT").stdout == "timed out\n"
        holder.communicate()
    assert windows.python(lock, "agent").stdout == "locked\n"
