"""Reads the members of a zip archive, with the safety checks that `zipfile` lacks."""

import io
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from lzcres_cli.core.i18n import _
from lzcres_cli.core.progress import Progress
from lzcres_cli.project.lpk.member import Member, damaged, over_limit
from lzcres_cli.project.tree import Entry, Kind

MAX_INDEX_BYTES = 8 << 20
MAX_RATIO = 200
_ANY_RATIO_BELOW = 256 << 20
_ENCRYPTED = 0x1
_UTF8 = 0x800
_END_RECORD_BYTES = 22
_KINDS: dict[int, Kind] = {0: "file", stat.S_IFREG: "file", stat.S_IFDIR: "dir", stat.S_IFLNK: "link"}
# A bad offset causes a failed seek, and an unknown version or flag raises NotImplementedError.
_FAILURES = (
    zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OverflowError, RuntimeError, OSError,
)  # fmt: skip


class _LimitedReader(io.RawIOBase):
    """Limits the size of each read, because `zipfile` reads the whole index at once, however large."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        if size > MAX_INDEX_BYTES:
            raise over_limit(_("The package's file index is larger than 8 MiB."))
        return self._file.read(size)


def zip_members(file: BinaryIO, size: int, progress: Progress) -> Iterator[Member]:
    """Yield each member after reading all its data, because only the checksum reveals damage."""
    truncated = _("The package is truncated or corrupt: its file index cannot be read.")
    try:
        archive = zipfile.ZipFile(_LimitedReader(file))
    except _FAILURES:
        raise damaged(truncated) from None
    infos = archive.infolist()
    # A file that is truncated right after a nested zip ends with the nested zip's index.
    if min((info.header_offset for info in infos), default=size - _END_RECORD_BYTES) != 0:
        raise damaged(truncated)
    total = sum(info.file_size for info in infos)
    if total > max(_ANY_RATIO_BELOW, MAX_RATIO * size):
        message = _(
            "The package expands to {ratio:,d} times its size. It may be a zip bomb.", ratio=total // size
        )
        raise over_limit(message)
    if sum(info.compress_size for info in infos) > size:
        raise damaged(_("The package's file index lists more data than the package contains."))
    done = 0
    for info in infos:
        for count in _verify(archive, info):
            done += count
            progress(done, total)
        yield Member(_name(info), _entry(info), partial(archive.open, info))


def _verify(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[int]:
    name = _name(info)
    # `zipfile` does not limit memory use for other compression methods.
    if info.flag_bits & _ENCRYPTED or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise damaged(_("{name} is encrypted or uses a compression method other than deflate.", name=name))
    left = info.file_size
    with suppress(*_FAILURES), archive.open(info) as member:
        while chunk := member.read(1 << 20):
            left -= len(chunk)
            yield len(chunk)
        if left == 0:
            return
    raise damaged(_("The data of {name} is corrupt.", name=name))


def _name(info: zipfile.ZipInfo) -> str:
    """Decode the full name; `filename` stops at a NUL. Many tools write UTF-8 without setting the flag."""
    if info.flag_bits & _UTF8:
        return info.orig_filename
    return info.orig_filename.encode("cp437").decode(errors="surrogateescape")


def _entry(info: zipfile.ZipInfo) -> Entry:
    mode = info.external_attr >> 16
    if info.orig_filename.endswith("/"):
        return Entry("dir", 0, 0o755)
    return Entry(_KINDS.get(stat.S_IFMT(mode), "special"), info.file_size, stat.S_IMODE(mode) or 0o644)
