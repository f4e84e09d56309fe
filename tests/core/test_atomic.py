"""The writer keeps everything about a file except its content."""

import errno
import os
import stat
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from subprocess import run as run_process

import pytest

from lzcres_cli.core import atomic
from lzcres_cli.core.atomic import adopt, atomic_file, make_folders, replacing_folder, write_atomic
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.lock import locked
from lzcres_cli.core.oserrors import os_message
from support.namespace import isolated
from support.project import run, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs owners and file modes")
as_root = pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")
USER = (1000, 1001)


@pytest.fixture
def file(tmp_path):
    return write(tmp_path, {"config": "the old content"}) / "config"


def owner(path):
    return path.lstat().st_uid, path.lstat().st_gid


@contextmanager
def as_user(uid):
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


@as_root
def test_an_edit_keeps_owner_group_and_mode(file):
    os.chown(file, *USER)
    file.chmod(0o2750)
    write_atomic(file, b"new")
    assert (file.read_text(), owner(file), stat.S_IMODE(file.stat().st_mode)) == ("new", USER, 0o2750)


def test_an_edit_keeps_extended_attributes(file):
    try:
        os.setxattr(file, "user.note", b"kept")
    except (OSError, AttributeError):
        pytest.skip("needs extended attributes")
    write_atomic(file, b"new")
    assert os.getxattr(file, "user.note") == b"kept"


@as_root
def test_new_files_and_folders_follow_their_folder(tmp_path):
    os.chown(tmp_path, *USER)
    assert make_folders(tmp_path / "a/b") == [tmp_path / "a", tmp_path / "a/b"]
    write_atomic(tmp_path / "a/b/c", b"")
    adopt(write(tmp_path / "copy", {"d/e": ""}))
    assert {owner(path) for path in tmp_path.rglob("*")} == {USER}


@as_root
def test_adopting_does_not_follow_links(tmp_path):
    outside = write(tmp_path / "outside", {"a": ""})
    copy = write(tmp_path / "home/copy", {"b": ""})
    os.chown(copy.parent, *USER)
    (copy / "folder").symlink_to(outside)
    (copy / "file").symlink_to(outside / "a")
    adopt(copy)
    assert owner(copy / "b") == USER and owner(outside)[0] == owner(outside / "a")[0] == 0


@as_root
def test_commands_leave_nothing_to_root(demo, root):
    for path in (demo, *demo.rglob("*")):
        os.chown(path, *USER)
    export = ["export", "claude", "--root", root, "--dest", "home", "--gateway", "127.0.0.1:9"]
    for command in (
        ["add", "import", "skills"],
        ["add", "skill", "x"],
        ["build", "--force", "-o", "a/b/"],
        export,
    ):
        assert run(*command, cwd=demo).returncode == 0
    assert [path for path in demo.rglob("*") if owner(path) != USER] == []


@as_root
@pytest.mark.parametrize("folder_mode", [0o777, 0o755], ids=["shared folder", "read-only folder"])
def test_another_users_writable_file_stays_theirs(folder_mode):
    with tempfile.TemporaryDirectory() as folder:
        file = write(folder, {"config": "the old content"}) / "config"
        file.chmod(0o666)
        file.parent.chmod(folder_mode)
        with as_user(1000):
            write_atomic(file, b"new")
        assert (file.read_text(), owner(file)[0], os.listdir(folder)) == ("new", 0, ["config"])


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_links_are_kept(file, link):
    link(other := file.with_name("link"), file)
    write_atomic(other, b"new")
    assert file.read_text() == "new" and other.samefile(file) and len(os.listdir(file.parent)) == 2


def test_a_hard_link_can_keep_the_old_content(file):
    (backup := file.with_name("backup")).hardlink_to(file)
    with atomic_file(file, keep_hard_links=False) as new:
        new.write(b"new")
    assert (file.read_text(), backup.read_text()) == ("new", "the old content")


def test_a_failed_write_in_place_is_undone(file, monkeypatch):
    def fail_once(_handle):
        monkeypatch.undo()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    file.with_name("link").hardlink_to(file)
    monkeypatch.setattr(atomic.os, "fsync", fail_once)
    with pytest.raises(OSError) as failure, atomic_file(file) as new:
        new.write(b"new")
    assert os_message(failure.value) == f"{file}: No space left on device"
    assert file.read_text() == "the old content" and len(os.listdir(file.parent)) == 2


def test_a_read_only_file_is_not_replaced(file):
    file.chmod(0o444)
    with pytest.raises(OSError) as failure:
        write_atomic(file, b"new")
    assert os_message(failure.value) == f"{file}: The file is read-only"
    assert file.read_text() == "the old content"


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        write_atomic(tmp_path / "pipe", b"new")


@pytest.mark.extra
@pytest.mark.parametrize(("option", "content"), [("rw", "new"), ("ro", "the old content")])
def test_a_mounted_file(file, option, content):
    code = (
        "import pathlib; from lzcres_cli.core.atomic import *; write_atomic(pathlib.Path('mounted'), b'new')"
    )
    script = f'touch mounted && mount --bind -o {option} config mounted && "$0" -c "$1"'
    command = isolated("sh", "-c", script, sys.executable, code)
    done = run_process(command, cwd=file.parent, capture_output=True, text=True)
    assert file.read_text() == content and len(os.listdir(file.parent)) == 2
    assert ("Read-only file system: 'mounted'" in done.stderr) == (option == "ro")


def test_the_lock_is_exclusive_and_its_wait_is_bounded(tmp_path):
    folder = tmp_path / "agent"
    with locked(folder), pytest.raises(UsageError, match="another lzcres process"), locked(folder, timeout=0):
        pass
    with locked(folder, timeout=0):
        assert os.listdir(folder) == []


def test_a_folder_is_replaced_only_by_a_finished_draft(tmp_path):
    folder = tmp_path / "skills"
    with replacing_folder(folder) as draft:
        (draft / "old").touch()
    with pytest.raises(FileNotFoundError) as raised, replacing_folder(folder) as draft:
        (draft / "missing/new").touch()
    assert raised.value.filename == str(folder / "missing/new")
    assert (os.listdir(tmp_path), os.listdir(folder)) == (["skills"], ["old"])
    with replacing_folder(folder) as draft:
        (draft / "new").touch()
    assert (os.listdir(tmp_path), os.listdir(folder)) == (["skills"], ["new"])
