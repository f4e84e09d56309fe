"""Turns bytes into text, without guessing: it is UTF-8 unless a byte-order mark says otherwise."""

import codecs

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source

_MARKS = {
    codecs.BOM_UTF8: "UTF-8-SIG",
    codecs.BOM_UTF32_LE: "UTF-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


def marked_encoding(data: bytes, default: str = "UTF-8") -> str:
    """The encoding that a byte-order mark shows, or `default`. Decoding with it drops the mark."""
    return next((name for mark, name in _MARKS.items() if data.startswith(mark)), default)


def decode_document(path: str, data: bytes) -> str:
    """Decode a file that only lzcres reads, honoring a byte-order mark. Raises UsageError."""
    encoding = marked_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        message = _(
            "{path:.200} is not {encoding!s}: invalid byte {byte!s} on line {line:d}.",
            path=path,
            encoding=encoding.removesuffix("-SIG"),
            byte=_invalid_byte(error),
            line=before.count("\n") + 1,
        )
        raise UsageError(message, _("Save it as UTF-8.")) from None


def decode(path: str, data: bytes) -> tuple[Source, ReadProblem | None]:
    """Decode a file that a box or an agent reads, which must be UTF-8.

    If it is not, the text is what can be read of it, so that the problem can be shown in its place.
    """
    encoding = marked_encoding(data)
    bom = data.startswith(codecs.BOM_UTF8)
    if not encoding.startswith("UTF-8"):
        source = Source(path, data.decode(encoding, "replace"))
        message = _("The file is saved as {encoding!s}, not UTF-8.", encoding=encoding)
        return source, _problem(source, 0, message)
    try:
        return Source(path, data.decode(encoding), bom), None
    except UnicodeDecodeError as error:
        source = Source(path, data.decode(encoding, "replace"), bom)
        offset = len(error.object[: error.start].decode())
        message = _("The file is not UTF-8: invalid byte {byte!s}.", byte=_invalid_byte(error))
        return source, _problem(source, offset, message)


def is_garbled(source: Source) -> bool:
    """Whether a file with an encoding problem has lost text. One with a byte-order mark is read whole."""
    return "\ufffd" in source.text


def _invalid_byte(error: UnicodeDecodeError) -> str:
    return f"0x{error.object[error.start]:02X}"


def _problem(source: Source, offset: int, message: str) -> ReadProblem:
    hint = _("Save it as UTF-8. The builder and agents misread or reject other encodings.")
    return ReadProblem("encoding", source.span(offset, min(offset + 1, len(source.text))), message, hint)
