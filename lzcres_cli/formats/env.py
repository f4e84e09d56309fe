"""Reads and edits the variables of an environment file."""

import re
from typing import NamedTuple

from lzcres_cli.core.source import spliced
from lzcres_cli.formats.splice import hash_comments, line_end, line_of, terminated

_BEFORE_NAME = r"(?<![^\r\n])[ \t]*+(?:export[ \t]++)?"
_AFTER_NAME = (
    r"[ \t]*+=[ \t]*+"
    r"(?P<written>(?P<quote>['\"]?)(?P<value>\{[^\r\n]*\}|[^\r\n]*?)(?P=quote))"  # JSON may contain a `#`
    r"(?P<rest>[ \t]*+(?:#[^\r\n]*+)?(?:\r\n?|\n|\Z))"
)


class Variable(NamedTuple):
    value: str
    quote: str
    line: int


def read_variable(text: str, name: str) -> Variable | None:
    match = _assignment(text, name)
    return Variable(match["value"], match["quote"], line_of(text, match.start())) if match else None


def set_variable(text: str, name: str, written: str) -> str:
    """Add or replace a variable. `written` has its quotes, if it needs any."""
    match = _assignment(text, name)
    if match is None:
        return f"{terminated(text)}{name}={written}{line_end(text)}"
    gap = " " if match["rest"].startswith("#") else ""
    return spliced(text, [(*match.span("written"), written + gap)])


def remove_variable(text: str, name: str) -> str:
    """Remove a variable. A comment after it stays."""
    match = _assignment(text, name)
    return spliced(text, [(*match.span(), hash_comments(match["rest"].lstrip()))]) if match else text


def env_string(value: str) -> str:
    return value if re.fullmatch(r"[\w/.,:+@-]*", value) else f"'{value}'"


def _assignment(text: str, name: str) -> re.Match[str] | None:
    """The last assignment of a variable, which is the one that takes effect."""
    matches = list(re.finditer(_BEFORE_NAME + re.escape(name) + _AFTER_NAME, text))
    return matches[-1] if matches else None
