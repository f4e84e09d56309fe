"""Checks which regular expression engines accept the `pattern` of a schema."""

import re
import warnings

# The grammar of JavaScript with the `u` flag, which is how validators compile a pattern. The property
# names that it excludes are the ones that authors bring from Go, Java and PHP.
_FOREIGN_PROPERTY = (
    r"(?:Han|Latin|Greek|Cyrillic|Hiragana|Katakana|Hangul"
    r"|Alnum|Digit|Punct|Print|I[sn][A-Z]\w*)\}"
)
_SET = rf"\\[dDsSwW]|\\[pP]\{{(?!{_FOREIGN_PROPERTY})\w+(?:=\w+)?\}}"
_ESCAPE = (
    r"\\(?:[fnrtv^$\\.*+?()\[\]{}|/]|c[A-Za-z]|0(?![0-9])"
    r"|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|u\{[0-9A-Fa-f]{1,6}\})"
)
_SURROGATES = r"\\u[dD][89abAB][0-9A-Fa-f]{2}\\u[dD][c-fC-F][0-9A-Fa-f]{2}"  # one character
_MEMBER = rf"{_SET}|{_SURROGATES}|{_ESCAPE}|\\[b-]|[^\\]"
_RANGE = rf"(?s)({_MEMBER})(?:-({_MEMBER}))?|."
_TOKEN = (
    r"(?s)(?P<set>\[(?:\\.|[^\]\\])*+\])"
    r"|(?P<look>\(\?<?[=!])"
    r"|(?P<open>\((?:\?(?:[ims]*(?:-[ims]+)?:|<(?!\d)[\w$]+>)|(?!\?)))"
    r"|(?P<close>\))"
    r"|(?P<repeat>(?:[*+?]|\{(?P<least>[0-9]{1,10})(?:,(?P<most>[0-9]{0,10}))?\})\??)"
    r"|(?P<anchor>[$^|]|\\[bB])"
    r"|(?P<back>\\[1-9][0-9]{0,5}|\\k<[\w$]+>)"
    rf"|(?P<atom>{_SET}|{_ESCAPE}|[^\\(\[\]{{}}])"
    r"|(?P<invalid>\[.*|\(\?.?|\\.?|.)"
)
_CONTROLS = {"b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "0": 0}


def javascript_error(pattern: str) -> str | None:
    """Return the first part of a pattern that JavaScript cannot compile, or None if it compiles."""
    tokens = list(re.finditer(_TOKEN, pattern))
    groups = [t[0] for t in tokens if t.lastgroup == "open" and not t[0].endswith(":")]
    opened: list[re.Match[str]] = []
    repeatable = False
    for token in tokens:
        kind, text = token.lastgroup, token[0]
        if kind == "invalid" or (kind == "close" and not opened):
            return text
        if kind == "repeat" and (
            not repeatable or (token["most"] and int(token["most"]) < int(token["least"]))
        ):
            return text
        if kind == "back" and not (
            f"(?{text[2:]}" in groups if text[1] == "k" else int(text[1:]) <= len(groups)
        ):
            return text
        if kind == "set" and (error := _set_error(text[1:-1].removeprefix("^"))):
            return error
        if kind in ("open", "look"):
            opened.append(token)
        repeatable = opened.pop().lastgroup == "open" if kind == "close" else kind in ("atom", "set", "back")
    return opened[0][0] if opened else None


def _set_error(members: str) -> str | None:
    for match in re.finditer(_RANGE, members):
        low, high = match.groups()
        if low is None:
            return members[match.start() : match.start() + 2]
        if high and (re.match(_SET, low) or re.match(_SET, high) or _code(low) > _code(high)):
            return match[0]
    return None


def _code(member: str) -> int:
    if re.match(_SURROGATES, member):
        return ord(bytes.fromhex(member.replace("\\u", "")).decode("utf-16-be"))
    if len(member) <= 2:
        return _CONTROLS.get(member[1:], ord(member[-1]))
    return ord(member[2]) % 32 if member[1] == "c" else int(member[2:].strip("{}"), 16)


def unsupported_by_apis(pattern: str) -> str | None:
    """Return the first look-around, backreference, Unicode property or `[` inside a character class."""
    for token in re.finditer(_TOKEN, pattern):
        if token.lastgroup in ("look", "back"):
            return token[0]
        parts = re.findall(r"\\[pP]\{[^}]*\}|\\.|\[", token[0][1:] if token["set"] else token[0])
        if part := next((part for part in parts if part == "[" or part[1] in "pP"), None):
            return str(part)
    return None


def compiles_in_python(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError):
        return False
    return True


def is_portable(pattern: str) -> bool:
    """Return whether JavaScript validators and model APIs accept the pattern."""
    return not (javascript_error(pattern) or unsupported_by_apis(pattern))
