"""Keeps only some fields of a reply. A path has dots, passes through lists, and may have `*` for any key."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lzcres_cli.core.i18n import _, listed, sentences

EVERYTHING = "*"
_MAX_NAMES = 40
_SAMPLE = 20  # items of a list that are enough to learn its fields


class Slim(NamedTuple):
    value: Any
    note: str  # empty if nothing was left out


def slimmed(value: Any, paths: Sequence[str], *, asked: bool) -> Slim:
    """`asked` is true if the paths are the caller's, and not the file's."""
    if not paths or EVERYTHING in paths or not isinstance(value, dict | list):
        return Slim(value, "")
    unknown = [path for path in paths if _is_unknown(value, path)]
    if len(unknown) == len(paths) and not asked:  # the API has changed, or this reply is another kind
        return Slim(value, "")
    kept = _selected(value, paths)
    others = list(dict.fromkeys(_left_out(value, paths, "")))[:_MAX_NAMES]
    if asked and unknown:
        message = _("The reply has no {names!s}.", names=listed(unknown[:10]))
        existing = _("Its other fields are: {names!s}.", names=", ".join(others)) if others else ""
        return Slim(kept, f"[{sentences(message, existing)}]")
    if not others:
        return Slim(kept, "")
    names = ", ".join(others)
    return Slim(
        kept, _('[Some fields only. Pass `_fields` for others, or ["*"] for all: {names!s}]', names=names)
    )


def _below(key: str, paths: Sequence[str]) -> list[str] | None:
    """The paths that continue below a key, or None if the key is wanted whole. A key may have dots."""
    if key in paths or EVERYTHING in paths:
        return None
    starts = (f"{key}.", f"{EVERYTHING}.")
    return [path.removeprefix(start) for path in paths for start in starts if path.startswith(start)]


def _selected(value: Any, paths: Sequence[str]) -> Any:
    if isinstance(value, list):
        return [_selected(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        below = _below(key, paths)
        if below is None:
            kept[key] = item
        elif below:
            kept[key] = _selected(item, below)
    return kept


def _outcomes(value: Any, path: str) -> Iterator[bool]:
    """For each record on the way, whether it has the path. An empty list or a null says nothing."""
    if isinstance(value, list):
        for item in value:
            yield from _outcomes(item, path)
    elif isinstance(value, dict) and value:
        steps = [(item, below) for key, item in value.items() if (below := _below(key, [path])) != []]
        if not steps:
            yield False
        for item, below in steps:
            if below is None:
                yield True
            else:
                yield from _outcomes(item, below[0])


def _is_unknown(value: Any, path: str) -> bool:
    return True not in _outcomes(value, path) and False in _outcomes(value, path)


def _left_out(value: Any, paths: Sequence[str], prefix: str) -> Iterator[str]:
    """The paths of what is not selected, those nearest to the top first."""
    if isinstance(value, list):
        for item in value[:_SAMPLE]:
            yield from _left_out(item, paths, prefix)
    elif isinstance(value, dict):
        deeper = []
        for key, item in value.items():
            below = _below(key, paths)
            if below == []:
                yield prefix + key
            elif below:
                deeper.append((key, item, below))
        for key, item, below in deeper[:_SAMPLE]:
            is_named = any(path.startswith(f"{key}.") for path in paths)
            yield from _left_out(item, below, f"{prefix}{key if is_named else EVERYTHING}.")
