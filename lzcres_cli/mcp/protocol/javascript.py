"""Checks whether JavaScript compiles the `pattern` of a schema. Only the author's tools may import this."""

import re

import regress

from lzcres_cli.mcp.protocol.patterns import CHARACTER_CLASS, UNICODE_PROPERTY

_MAX_ALTERNATIVES = 500  # the engine recurses on each, and too many would crash the process
# Parts that compile or fail on their own. The engine does not say where an error is.
_SUSPECT = re.compile(rf"{CHARACTER_CLASS}|{UNICODE_PROPERTY}|\\[^0-9ckux]|\(\?[a-z]+\)|\(\?[P>#]")


def javascript_error(pattern: str) -> str | None:
    """Return the part of a pattern that JavaScript cannot compile, or None if none is known."""
    if pattern.count("|") > _MAX_ALTERNATIVES or _compiles(pattern):
        return None
    return next((part for part in _SUSPECT.findall(pattern) if not _compiles(part)), pattern)


def _compiles(pattern: str) -> bool:
    without_surrogates = pattern.encode(errors="backslashreplace").decode()
    try:
        regress.Regex(without_surrogates, "u")  # validators use this flag
    except regress.RegressError:
        return False
    return True
