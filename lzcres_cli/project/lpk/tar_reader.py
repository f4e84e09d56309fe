"""Reads the members of a tar archive.

`tarfile` only decodes the headers. Its own loop treats a truncated or corrupt archive as a
shorter valid one, and trusts every size.
"""

import errno
import io
import os
import re
import tarfile
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from lzcres_cli.core.i18n import _
from lzcres_cli.project.lpk.member import ArchiveError, Member, damaged, over_limit
from lzcres_cli.project.tree import Entry, Kind

BLOCK = 512
MAX_EXTENSION_BYTES = 16 << 10
_MAX_EXTENSIONS = 4  # before one member: global, pax, long name, long link
_MAX_PADDING = 16 << 20
_PAX = (tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE)
_EXTENSIONS = (*_PAX, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_KINDS: dict[bytes, Kind] = {
    tarfile.REGTYPE: "file",
    tarfile.AREGTYPE: "file",
    tarfile.CONTTYPE: "file",
    tarfile.SYMTYPE: "link",
    tarfile.LNKTYPE: "link",
    tarfile.DIRTYPE: "dir",
}
_NO_DATA = (
    tarfile.DIRTYPE,
    tarfile.SYMTYPE,
    tarfile.LNKTYPE,
    tarfile.CHRTYPE,
    tarfile.BLKTYPE,
    tarfile.FIFOTYPE,
)
_RECORD = re.compile(rb"([0-9]{1,6}) ([^=]+)=")


def _padded(size: int) -> int:
    """Round a size up to whole blocks."""
    return size + -size % BLOCK


class TarReader:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file = file
        self._size = size
        self._lock = threading.Lock()
        self._at = 0

    def read_at(self, offset: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(count)

    def members(self) -> Iterator[Member]:
        while found := self._next():
            header, extras = found
            name = extras.get(b"path", b"").decode(errors="surrogateescape") or header.name
            kind = _KINDS.get(header.type, "special")
            if any(key.startswith(b"GNU.sparse.") for key in extras):
                kind = "special"
            size = 0 if header.type in _NO_DATA else self._data_size(header, extras.get(b"size"))
            start = self._at
            self._at += _padded(size)
            if self._at > self._size:
                raise damaged(_("The package is truncated in the middle of {name}.", name=name))
            yield Member(name, Entry(kind, size, header.mode & 0o7777), partial(self._open, start, size))
        self._check_end()

    def _open(self, start: int, size: int) -> BinaryIO:
        return io.BufferedReader(_Window(self, start, size))

    def _next(self) -> tuple[tarfile.TarInfo, dict[bytes, bytes]] | None:
        """Return the next entry's header, and the fields of the extended headers before it."""
        extras: dict[bytes, bytes] = {}
        for count in range(_MAX_EXTENSIONS + 1):
            header = self._header()
            if header is None:
                if count:
                    raise self._corrupt()
                return None
            if header.type not in _EXTENSIONS:
                return header, extras
            if header.size > MAX_EXTENSION_BYTES:
                raise over_limit(_("An entry in the package has an extended header larger than 16 KiB."))
            data = self._take(_padded(header.size))[: header.size]
            if header.type in _PAX:
                extras |= self._records(data)
            elif header.type == tarfile.GNUTYPE_LONGNAME:
                extras[b"path"] = data.partition(b"\0")[0]
        raise over_limit(_("An entry in the package has too many extended headers."))

    def _take(self, count: int) -> bytes:
        data = self.read_at(self._at, count)
        if len(data) < count:
            raise damaged(
                _("The package is truncated: it has no end-of-archive marker. Files may be missing.")
            )
        self._at += count
        return data

    def _header(self) -> tarfile.TarInfo | None:
        block = self._take(BLOCK)
        if block == bytes(BLOCK):
            return None
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
        except (tarfile.HeaderError, ValueError):
            raise self._corrupt() from None
        if header.size < 0:
            raise self._corrupt()
        return header

    def _records(self, data: bytes) -> dict[bytes, bytes]:
        records = {}
        at = 0
        while at < len(data):
            match = _RECORD.match(data, at)
            if match is None:
                raise self._corrupt()
            end = at + int(match[1])
            if end <= match.end() or data[end - 1 : end] != b"\n":
                raise self._corrupt()
            records[match[2]] = data[match.end() : end - 1]
            at = end
        return records

    def _data_size(self, header: tarfile.TarInfo, extended: bytes | None) -> int:
        if extended and not re.fullmatch(rb"[0-9]{1,19}", extended):
            raise self._corrupt()
        return int(extended) if extended else header.size

    def _check_end(self) -> None:
        """Check that only zeros follow the end marker, because a zeroed header looks like one."""
        end = self._at - BLOCK
        if (
            any(self._take(BLOCK))
            or self._size - end > _MAX_PADDING
            or self._take(self._size - self._at).strip(b"\0")
        ):
            message = _(
                "The package has data after its end-of-archive marker at byte {offset:,d}. "
                "It may contain hidden files.",
                offset=end,
            )
            raise damaged(message)

    def _corrupt(self) -> ArchiveError:
        message = _(
            "The header at byte {offset:,d} is corrupt, so the rest of the package cannot be read.",
            offset=self._at - BLOCK,
        )
        return damaged(message)


class _Window(io.RawIOBase):
    """A read-only stream over one member's data."""

    def __init__(self, reader: TarReader, start: int, size: int) -> None:
        self._reader = reader
        self._start = start
        self._end = start + size
        self._at = start

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        origin = {os.SEEK_SET: self._start, os.SEEK_CUR: self._at, os.SEEK_END: self._end}[whence]
        self._at = min(max(origin + offset, self._start), self._end)
        return self._at - self._start

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._end - self._at)
        data = self._reader.read_at(self._at, count)
        if len(data) < count:  # the file has shrunk since it was opened
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        buffer[:count] = data
        self._at += count
        return count
