"""The files and folders to put in an archive. Their data is read in chunks while the archive is written."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import quoted
from lzcres_cli.project.tree import Kind, display_path, is_program

CHUNK = 1 << 20
# O_NOFOLLOW and O_NONBLOCK protect against a file being replaced by a symlink or a pipe during the build.
_READ = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))
_NATIVE_NAMES = sys.getfilesystemencoding() == "utf-8"


class ArchiveItem(NamedTuple):
    name: str  # without a trailing slash, even for a folder
    kind: Kind
    size: int = 0
    executable: bool = False
    source: str | Callable[[], Iterable[bytes]] = ""  # a path on disk, or a function that returns the data

    @property
    def mode(self) -> int:
        """755 or 644, so that the umask does not affect the package."""
        return 0o755 if self.executable or self.kind != "file" else 0o644

    @property
    def target(self) -> bytes:
        """The target of a symlink; empty for other kinds."""
        if self.kind != "link" or not isinstance(self.source, str):
            return b""
        return os.fsencode(os.readlink(self.source).replace(os.sep, "/"))

    def chunks(self) -> Iterable[bytes]:
        if self.kind != "file":
            return ()
        return _read(self.source, self.size) if isinstance(self.source, str) else self.source()


def text_item(name: str, text: str) -> ArchiveItem:
    data = text.encode(errors="surrogateescape")  # an environment variable may contain any bytes
    return ArchiveItem(name, "file", len(data), source=lambda: (data,))


def file_item(name: str, path: Path) -> ArchiveItem:
    return _item(name, os.path.realpath(path), path.stat())


def scan(folder: str, prefix: str, skip: Callable[[str], bool]) -> list[ArchiveItem]:
    """List a folder, sorted by name, with `prefix` added to each name. Symlinks are not followed."""
    with os.scandir(folder) as entries:
        items = [
            _item(prefix + _utf8(entry.name), entry.path, entry.stat(follow_symlinks=False))
            for entry in entries
            if not skip(entry.path)
        ]
    return sorted(items)


def _utf8(name: str) -> str:
    """Decode a file name as UTF-8, regardless of the locale."""
    return name if _NATIVE_NAMES else os.fsencode(name).decode(errors="surrogateescape")


def _item(name: str, path: str, status: os.stat_result) -> ArchiveItem:
    if stat.S_ISREG(status.st_mode):
        executable = is_program(path) if sys.platform == "win32" else bool(status.st_mode & 0o111)
        return ArchiveItem(name, "file", status.st_size, executable, path)
    junction = getattr(status, "st_reparse_tag", 0) == 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT
    if stat.S_ISLNK(status.st_mode) or junction:
        return ArchiveItem(name, "link", source=path)
    return ArchiveItem(name, "dir" if stat.S_ISDIR(status.st_mode) else "special", source=path)


def quoted_path(path: object) -> str:
    return quoted(display_path(Path(str(path))), 200)


def _read(path: str, size: int) -> Iterator[bytes]:
    handle = os.open(path, _READ)
    try:
        # Ask for one extra byte to detect a file that has grown.
        while data := os.read(handle, min(size + 1, CHUNK)):
            size -= len(data)
            if size < 0:
                break
            yield data
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(handle)
    if size:
        message = _("{file!s} changed while it was being packed.", file=quoted_path(path))
        raise CheckFailed(message, _("Stop the program that is writing to it, then build again."))


def join_small_chunks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Join small chunks, so that many small files need only a few writes."""
    pending: list[bytes] = []
    size = 0
    for chunk in chunks:
        pending.append(chunk)
        size += len(chunk)
        if size >= CHUNK // 4:
            yield b"".join(pending)
            pending = []
            size = 0
    yield b"".join(pending)
