"""Escapes, quotes and measures untrusted text for display in a terminal."""

import re
import sys
import unicodedata
from collections.abc import Iterable

from lzcres_cli.core.masking import masked
from lzcres_cli.core.opposites import opposites
from lzcres_cli.core.shell import quote

# The flag of a region such as Scotland is the one ordinary use of tag characters.
FLAG = r"\U0001f3f4[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,4}\U000e007f"
TAGS = r"[\U000e0000-\U000e007f]+"
# Emoji and some scripts need a joiner or a variation selector, but a long run of them encodes data.
INVISIBLE_RUN = r"[\u200b-\u200d\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]{8,}"
# Control characters, direction overrides, invisible separators, and bytes that did not decode.
_CONTROL = r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
_HIDDEN = re.compile(f"(?P<flag>{FLAG})|{TAGS}|{INVISIBLE_RUN}|{_CONTROL}")


def _escape(match: re.Match[str]) -> str:
    return match["flag"] or match[0].encode("unicode_escape").decode()


def printable(text: str) -> str:
    """Escape text into one line that cannot move the cursor or reorder the text around it."""
    return _HIDDEN.sub(_escape, masked(text))


def printable_lines(text: str) -> str:
    """Like `printable`, but keep line breaks and tabs."""
    return _HIDDEN.sub(lambda m: m[0] if m[0] in "\n\t" else _escape(m), masked(text).replace("\r\n", "\n"))


def shorten(text: str, limit: int = 80) -> str:
    text = masked(text)  # first, since a part of a secret would not be recognized
    return text if len(text) <= limit else text[: limit - 3] + "..."


def quoted(value: object, limit: int = 80) -> str:
    """Format a value for a message: shortened, on one line, and in backticks."""
    return f"`{printable(shorten(str(value), limit))}`"


def shell_word(text: str) -> str:
    """Quote one argument for the shell that the user is likely to paste it into."""
    # PowerShell gives `@` and `,` a meaning.
    if re.fullmatch(r"[\w+=:./-]+" if sys.platform == "win32" else r"[\w@+=:,./-]+", text):
        return text
    # Double quotes work in cmd, PowerShell and Git Bash alike, unless one of them expands the text.
    if sys.platform == "win32" and not re.search(r'[$`"%!“”„]|\\$', text):
        return f'"{text}"'
    return quote(text)


def shell_path(path: str) -> str:
    """Quote a path for a command line, so that it cannot be mistaken for an option."""
    return printable(shell_word("./" + path if path.startswith("-") else path))


def argument_text(text: str) -> str:
    """Decode a command-line argument as UTF-8. In the `C` locale, Python leaves it undecoded."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def width(text: str) -> int:
    """Return the width in terminal columns. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if not unicodedata.combining(char)
    )


def nearest(word: str, known: Iterable[str], cutoff: float = 0.8) -> str | None:
    """Return the known word that `word` is probably a misspelling of, or None. It is never an opposite."""
    import difflib

    typed = _bare(word)
    by_bare = {_bare(name): name for name in known}
    swapped = [name for name in by_bare if sorted(name) == sorted(typed)]
    close = swapped or difflib.get_close_matches(typed, by_bare, cutoff=cutoff)
    return next((by_bare[name] for name in close if not _is_opposite(typed, by_bare[name])), None)


def _bare(name: str) -> str:
    return re.sub(r"[-_ ]", "", name[:100].lower())


def _is_opposite(typed: str, name: str) -> bool:
    """Whether `typed` is closer to an opposite of `name` than to `name`, as `uninstal` is to `install`."""
    distance = _distance(typed, _bare(name))
    return any(_distance(typed, _bare(other)) < distance for other in opposites(name[:100]))


def _distance(first: str, second: str) -> int:
    """The number of characters that are in only one of the two."""
    import difflib

    shared = sum(block.size for block in difflib.SequenceMatcher(None, first, second).get_matching_blocks())
    return len(first) + len(second) - 2 * shared
