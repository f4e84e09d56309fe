"""What the editors of YAML and of the other config formats have in common."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

Keys = tuple[str, ...]
Splice = tuple[int, int, str]  # a range of the text, and what replaces it

_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|(#.*)""")


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Replace the ranges. Insertions at one offset keep their order, and overlapping ranges are joined."""
    parts, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done:start], new]
        done = max(done, end)
    return "".join(parts) + text[done:]


def nested(keys: Sequence[str], value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


def put(table: Any, keys: Sequence[str], value: Any) -> Any:
    """Set a value in nested dicts, creating those that are absent or null. Return the innermost dict."""
    for key in keys[:-1]:
        if table.get(key) is None:
            table[key] = {}
        table = table[key]
    table[keys[-1]] = value
    return table


def hash_comments(lines: str, max_indent: int | None = None) -> str:
    """The `#` comments in whole lines of YAML or TOML, each on its own line."""
    kept = []
    for body, end in re.findall(r"([^\r\n]+)(\r\n?|\n|\Z)", lines):
        if comment := next((match[1] for match in _COMMENT.finditer(body) if match[1]), None):
            kept.append(body[: len(body) - len(body.lstrip())][:max_indent] + comment + end)
    return "".join(kept)
