"""The one writer. A file is fully written or left unchanged, and keeps its owner, mode and links.

Failures are OSErrors that name the path and the cause. Show them with `oserrors.os_message`.
"""

import errno
import hashlib
import os
import re
import shutil
import signal
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lzcres_cli.core.i18n import _

TEMPORARY_NAME = re.compile(r"\.lzcres-[0-9a-f]{12}\.tmp")  # only a kill leaves such a file behind
_RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8)
_IN_USE = (5, 32, 33)  # Windows: access denied, sharing violation, lock violation
_CREATE = os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def write_atomic(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Write `data` to `path` and flush it to disk. `mode` applies only to a new file."""
    with atomic_file(path, mode) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def atomic_file(path: Path, mode: int = 0o666, *, keep_hard_links: bool = True) -> Iterator[BinaryIO]:
    """Open a temporary file whose content becomes that of `path` if the block finishes without an error.

    It is renamed over the file where possible. A file that is mounted, has hard links, or belongs to
    another user is overwritten in place, because a rename would fail or would lose something.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".lzcres-{os.urandom(6).hex()}.tmp")
    try:
        old = _writable_status(target)
        in_place = old is not None and old.st_nlink > 1 and keep_hard_links
        try:
            handle = os.open(temporary, _CREATE, 0o600 if old else mode)
        except OSError as error:
            if not old or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise
            temporary = Path(tempfile.gettempdir(), temporary.name)
            in_place = True
            handle = os.open(temporary, _CREATE, 0o600)
        with open(handle, "wb") as file:
            yield file
            file.flush()
            if old is None:
                adopt(temporary)
            elif not in_place:
                in_place = not _copy_attributes(target, old, handle)
        if in_place or not _replace(temporary, target):
            _overwrite(temporary, target)
    except OSError as error:
        if error.filename is None or str(error.filename) in (str(temporary), str(target)):
            error.filename = str(path)  # the temporary name means nothing to the user
            error.filename2 = None
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def _writable_status(target: Path) -> os.stat_result | None:
    """Return the status of an existing file, or raise OSError if it must not be written."""
    try:
        status = target.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, _("It is a folder, a pipe or a device, not a regular file"))
    if not status.st_mode & 0o222:  # a rename would succeed, and root could write, but the intent is clear
        raise PermissionError(errno.EACCES, _("The file is read-only"))
    if not os.access(target, os.W_OK):
        os.close(os.open(target, os.O_WRONLY))  # raises the exact cause
    return status


def _copy_attributes(target: Path, old: os.stat_result, handle: int) -> bool:
    """Give the new file the owner, mode and ACL of the old one. Return False if that is not allowed."""
    if sys.platform == "win32":
        return True
    try:
        new = os.fstat(handle)
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.fchown(handle, old.st_uid, old.st_gid)
        os.fchmod(handle, stat.S_IMODE(old.st_mode))
    except OSError:
        return False
    if sys.platform == "linux":
        with suppress(OSError):  # not every file system has extended attributes
            for name in os.listxattr(target):
                with suppress(OSError):
                    os.setxattr(handle, name, os.getxattr(target, name))
    return True


def _replace(temporary: Path, target: Path) -> bool:
    """Rename over the target. Return False if it is a mount point."""
    try:
        rename(temporary, target)
    except OSError as error:
        if error.errno in (errno.EBUSY, errno.EXDEV):
            return False
        raise
    return True


def _overwrite(source: Path, target: Path) -> None:
    """Copy `source` into the existing file, and restore the old content if that fails."""

    def fill(content: BinaryIO) -> None:
        content.seek(0)
        with target.open("r+b") as file:  # truncating first could give away the space that we need
            shutil.copyfileobj(content, file, 1 << 20)
            file.truncate()
            os.fsync(file.fileno())

    with tempfile.SpooledTemporaryFile(1 << 24) as backup, source.open("rb") as new:
        with target.open("r+b") as old:
            shutil.copyfileobj(old, backup)
        with _uninterrupted():
            try:
                fill(new)
            except BaseException:
                fill(backup)  # type: ignore[arg-type]
                raise


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Delay the signals that stop a program until the block has finished."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def replacing_folder(path: Path, *, beside: Path | None = None) -> Iterator[Path]:
    """Yield an empty draft, which replaces the folder `path` if the block finishes without an error.

    The draft is made next to `path`, or next to `beside`, which must be on the same file system.
    """
    draft = _temporary_for(beside or path, "new")
    old = _temporary_for(beside or path, "old")
    if not beside and old.is_dir() and not os.path.lexists(path):  # a run was killed between the renames
        rename(old, path)
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        make_folders(draft)
        yield draft
        adopt(draft)
        make_folders(path.parent)
        swap_folder(draft, path, old)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        if error.filename:  # the temporary name means nothing to the user
            error.filename = str(error.filename).replace(str(draft), str(path))
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _temporary_for(path: Path, role: str) -> Path:
    """A temporary name that is the same in each run, so that a run finds what a killed one left."""
    digest = hashlib.sha256(os.fsencode(f"{role} {path.name}")).hexdigest()
    return path.with_name(f".lzcres-{digest[:12]}.tmp")


def swap_folder(draft: Path, path: Path, old: Path) -> None:
    """Rename `draft` to `path`. What was there is moved to `old`, and moved back if the rename fails."""
    with _uninterrupted():
        existed = os.path.lexists(path)
        if existed:
            rename(path, old)
        try:
            rename(draft, path)
        except OSError:
            if existed:
                rename(old, path)
            raise


def rename(source: Path, target: Path) -> None:
    """Rename a file or folder, replacing a file at `target`.

    Windows rejects this while another program has either open. Virus scanners do so briefly, so it retries.
    """
    for delay in (*_RETRY_DELAYS, None):
        try:
            return os.replace(source, target)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            if delay is None:
                reason = _("It is open in another program, or protected. Close that program and try again")
                blocked = target if target.exists() else source
                raise PermissionError(errno.EACCES, reason, str(blocked)) from None
            time.sleep(delay)
    return None


def make_folders(path: Path) -> list[Path]:
    """Create a folder and its missing parents. Return those that were created, outermost first."""
    if path.is_dir():
        return []
    created = make_folders(path.parent) if path.parent != path else []
    try:
        path.mkdir()
    except FileExistsError:
        if path.is_dir():  # another process was faster
            return created
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(path)) from None
    adopt(path)
    return [*created, path]


def adopt(path: Path) -> None:
    """When running as root, give a new file or folder, with its contents, to the owner of its parent."""
    if sys.platform == "win32" or os.geteuid() != 0:
        return
    parent = path.parent.stat()
    if parent.st_uid == 0:
        return
    with suppress(OSError):  # some file systems and containers do not allow it
        if path.is_dir() and not path.is_symlink():
            for _folder, folders, files, handle in os.fwalk(path, topdown=False):
                for name in folders + files:
                    os.chown(name, parent.st_uid, parent.st_gid, dir_fd=handle, follow_symlinks=False)
        os.chown(path, parent.st_uid, parent.st_gid, follow_symlinks=False)
