"""Writes a tar with the same bytes as the official builder. `tarfile` formats and pads differently."""

import struct
from collections.abc import Callable, Iterable, Iterator

from lzcres_cli.author.package.items import ArchiveItem

BLOCK = 512
PACKAGE_TIME = 315532800  # 1980-01-01
_END = bytes(2 * BLOCK)
_TYPES = {"file": b"0", "dir": b"5", "link": b"2"}
_ZERO = b"000000 \0"
_MAGIC = b"ustar\x0000" + bytes(64) + _ZERO * 2
_LAYOUT = struct.Struct("100s48s8sc100s88s167s")
_FIXED_SUM = sum(_MAGIC) + sum(b" " * 8)


def tar_chunks(
    items: Iterable[ArchiveItem], time: Callable[[ArchiveItem], int] = lambda _item: PACKAGE_TIME
) -> Iterator[bytes]:
    for item in items:
        yield _headers(item, time(item))
        yield from item.chunks()
        yield bytes(-item.size % BLOCK)
    yield _END


def tar_size(items: Iterable[ArchiveItem]) -> int:
    size = len(_END)
    for item in items:
        simple = len(item.name) < 100 and item.name.isascii() and item.kind != "link"
        headers = BLOCK if simple else len(_headers(item, 0))
        padding = -item.size % BLOCK
        size += headers + item.size + padding
    return size


def _headers(item: ArchiveItem, time: int) -> bytes:
    path = item.name.encode(errors="surrogateescape") + (b"/" if item.kind == "dir" else b"")
    kind = _TYPES[item.kind]
    target = item.target
    # Leading folders move to the prefix field until the rest fits.
    split = path.find(b"/", len(path) - 101) if len(path) > 100 else -1
    prefix = path[: max(split, 0)]
    name = path[split + 1 :]
    if path.isascii() and len(name) <= 100 and len(prefix) <= 155 and len(target) <= 100:
        return _header(name, item.mode, item.size, time, kind, target, prefix)
    records = _record(b"path", path) + (_record(b"linkpath", target) if target else b"")
    placeholder = b"PaxHeader" if target else b""
    return (
        _header(b"PaxHeader", item.mode, len(records), time, b"x", placeholder)
        + records
        + bytes(-len(records) % BLOCK)
        + _header(b"PaxHeader", item.mode, item.size, time, kind, placeholder)
    )


def _header(
    name: bytes, mode: int, size: int, time: int, kind: bytes, target: bytes, prefix: bytes = b""
) -> bytes:
    length = b"%011o " % size if size < 8**11 else b"\x80" + size.to_bytes(11)
    numbers = b"%06o \0%b%b%b%011o " % (mode, _ZERO, _ZERO, length, time)
    checksum = _FIXED_SUM + sum(name + numbers + kind + target + prefix)
    return _LAYOUT.pack(name, numbers, b"%06o \0" % checksum, kind, target, _MAGIC, prefix)


def _record(key: bytes, value: bytes) -> bytes:
    """Encode a pax record. It starts with its length, which includes the digits of the length itself."""
    rest = b" %b=%b\n" % (key, value)
    digits = len(str(len(rest) + len(str(len(rest)))))
    return b"%d%b" % (len(rest) + digits, rest)
