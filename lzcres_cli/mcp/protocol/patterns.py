"""Checks whether model APIs and Python accept the `pattern` of a schema. `javascript` has the rest."""

import re
import warnings

CHARACTER_CLASS = r"\[(?:\\.|[^\]\\])*+\]"
UNICODE_PROPERTY = r"\\[pP]\{[^{}]*\}"
_PART = re.compile(
    rf"(?P<unsupported>\(\?<?[=!]|\\[1-9][0-9]*|\\k<[\w$]+>|{UNICODE_PROPERTY})"
    rf"|(?P<members>{CHARACTER_CLASS})|\\.|\[.*",
    re.DOTALL,
)
_MEMBER = re.compile(rf"(?P<unsupported>\[|{UNICODE_PROPERTY})|\\.", re.DOTALL)

# The syntax that every engine shares.
_ESCAPE = r"\\(?:[dDsSwWfnrtv^$\\.*+?()\[\]{}|/]|x[0-9A-Fa-f]{2}|u(?![dD][89a-fA-F])[0-9A-Fa-f]{4})"
_REPEATABLE = rf"{_ESCAPE}|\[\^?+(?:{_ESCAPE}|\\-|[^\\\[\]])++\]|[^\\\[\]({{}}*+?^$|]"
_QUANTIFIER = r"(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??"
_COMMON_SYNTAX = re.compile(rf"(?:(?:{_REPEATABLE})(?:{_QUANTIFIER})?|\((?:\?:)?|[$^|]|\\[bB])*+")


def unsupported_by_apis(pattern: str) -> str | None:
    """Return the first look-around, backreference, Unicode property or `[` inside a character class."""
    for part in _PART.finditer(pattern):
        if part["unsupported"]:
            return part[0]
        if part["members"]:
            for member in _MEMBER.finditer(part["members"], 1):
                if member["unsupported"]:
                    return member[0]
    return None


def compiles_in_python(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError):
        return False
    return True


def is_portable(pattern: str) -> bool:
    """Return whether every validator and model API is sure to accept the pattern.

    Unusual syntax counts as not portable: leaving a pattern out is safe, since the server checks the value.
    """
    return bool(_COMMON_SYNTAX.fullmatch(pattern)) and compiles_in_python(pattern)
