"""Decodes files. Any encoding other than UTF-8 is reported, but still decoded so that checks can go on."""

import codecs
import re

from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source

_BOMS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)
_UTF16_WITHOUT_BOM = (
    (re.compile(rb"[^\0]\0[^\0]\0"), "UTF-16LE"),
    (re.compile(rb"\0[^\0]\0[^\0]"), "UTF-16BE"),
)


def decode(path: str, data: bytes) -> tuple[Source, ReadProblem | None]:
    wide = next((name for mark, name in _BOMS if data.startswith(mark)), None)
    wide = wide or next((name for start, name in _UTF16_WITHOUT_BOM if start.match(data)), None)
    if wide:
        return _saved_as(Source(path, data.decode(wide, "replace")), 0, wide)
    bom = data.startswith(codecs.BOM_UTF8)
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return Source(path, data.decode(), bom), None
    except UnicodeDecodeError as error:
        bad = error.start
    if _looks_like_gbk(data):
        source = Source(path, data.decode("gb18030"), bom)
        return _saved_as(source, len(source.text) - len(re.sub(r"^[\0-\x7f]*", "", source.text)), "GBK")
    source = Source(path, data.decode(errors="replace"), bom)
    offset = len(data[:bad].decode())
    message = _("The file is not UTF-8: invalid byte {byte!s}.", byte=f"0x{data[bad]:02X}")
    return source, _problem(source, offset, message)


def _looks_like_gbk(data: bytes) -> bool:
    """Detect GBK. Latin-1 text often decodes as GBK too, but to rare characters outside GB 2312."""
    try:
        wide = re.sub(r"[\0-\x7f]+", "", data.decode("gb18030"))
    except UnicodeDecodeError:
        return False
    return len(wide.encode("gb2312", "ignore")) >= 1.6 * len(wide)


def _saved_as(source: Source, offset: int, encoding: str) -> tuple[Source, ReadProblem]:
    message = _("The file is saved as {encoding!s}, not UTF-8.", encoding=encoding)
    return source, _problem(source, offset, message)


def _problem(source: Source, offset: int, message: str) -> ReadProblem:
    hint = _("Save it as UTF-8. The builder and agents misread or reject other encodings.")
    return ReadProblem("encoding", source.span(offset, min(offset + 1, len(source.text))), message, hint)
