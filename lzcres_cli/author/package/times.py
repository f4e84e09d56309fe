"""Chooses the modification times in content.tar.

Web servers derive `Last-Modified` and `ETag` from them, so a changed file needs another time, and a
reproducible build cannot ask the clock. So a time is made of the version and the file's checksum. It is
in the future, because a browser reuses a file for a tenth of its age without asking the server.
"""

import re
import zlib
from collections.abc import Callable, Mapping

from lzcres_cli.author.package.items import ArchiveItem
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _

_START = 2208988800  # 2040-01-01; the last time still fits in 32 bits
_VERSION_LIMITS = (50, 100, 400)  # major, minor and patch numbers wrap around at these
_SECONDS_PER_VERSION = 1021


def content_times(version: str, environ: Mapping[str, str]) -> Callable[[ArchiveItem], int]:
    """Return the function that gives an item its time."""
    if text := environ.get("SOURCE_DATE_EPOCH"):
        if not re.fullmatch("[0-9]{1,10}", text) or int(text) >= 8**11:
            message = _("SOURCE_DATE_EPOCH is not a valid timestamp: {value}.", value=text)
            raise UsageError(message, _("Set it to a whole number of seconds since 1970, or unset it."))
        return lambda _item: int(text)
    start = _START + _rank(version) * _SECONDS_PER_VERSION
    return lambda item: start + _checksum(item) % _SECONDS_PER_VERSION


def _rank(version: str) -> int:
    """A number that grows with the version, because some servers only send a file that is newer."""
    numbers = (int(digits) for digits in re.findall("[0-9]{1,18}", version))
    rank = 0
    for limit in _VERSION_LIMITS:
        rank = rank * limit + next(numbers, 0) % limit
    return rank


def _checksum(item: ArchiveItem) -> int:
    checksum = 0
    for chunk in item.chunks():
        checksum = zlib.crc32(chunk, checksum)
    return checksum
