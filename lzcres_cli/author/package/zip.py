"""Writes a reproducible zip, for a v1 package or a browser extension."""

import stat
import zipfile
from collections.abc import Callable, Iterable
from typing import IO

from lzcres_cli.author.package.items import ArchiveItem, join_small_chunks

MAX_DEFLATED = 256 << 20  # larger files are stored, because deflating is over ten times slower
_UNIX = 3
_DOS_FOLDER = 0x10


def write_zip(
    file: IO[bytes], items: Iterable[ArchiveItem], advance: Callable[[int], None] = lambda count: None
) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for item in items:
            folder = item.kind == "dir"
            info = zipfile.ZipInfo(item.name + ("/" if folder else ""))  # dated 1980-01-01
            info.create_system = _UNIX
            info.external_attr = (item.mode | (stat.S_IFDIR if folder else stat.S_IFREG)) << 16
            if folder:
                info.external_attr |= _DOS_FOLDER
            stored = folder or item.size > MAX_DEFLATED
            info.compress_type = zipfile.ZIP_STORED if stored else zipfile.ZIP_DEFLATED
            info.file_size = item.size  # lets `zipfile` choose zip64 when needed
            with archive.open(info, "w") as member:
                for piece in join_small_chunks(item.chunks()):
                    member.write(piece)
                    advance(len(piece))
