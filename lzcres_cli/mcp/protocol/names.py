"""Server and function names that every agent and model API accepts.

A name depends only on the provider or tool itself, so installing another app never renames a tool.
The only exception is a hash collision: the name that sorts later gets a different hash.
"""

import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

MAX_FUNCTION_NAME = 64
MAX_SERVER_NAME = 24
_HASH = 6
_USUAL_PREFIX = "cloud.lazycat.app."
# No underscore: `__` separates the server from the tool, and some agents turn `-` into `_`.
_PLAIN_SERVER = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_HASHED = re.compile(rf"-[0-9a-f]{{{_HASH}}}\Z")
ILLEGAL_IN_FUNCTION = re.compile(r"[^A-Za-z0-9_-]+")
ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")

Key = TypeVar("Key", str, tuple[str, str])


def short_hash(*parts: object) -> str:
    data = "\0".join(map(str, parts)).encode(errors="backslashreplace")
    return hashlib.sha256(data).hexdigest()[:_HASH]


def server_names(providers: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Return a server name for each pair of package id and provider id.

    The default provider of `cloud.lazycat.app.todo` is named `todo`. A name that omits or changes
    anything else ends in a hash, such as `todo-admin-a19805`.
    """

    def plain(key: tuple[str, str]) -> str | None:
        package, provider = key
        label = package.removeprefix(_USUAL_PREFIX)
        fits = len(label) <= MAX_SERVER_NAME and _PLAIN_SERVER.fullmatch(label) and not _HASHED.search(label)
        return label if fits and label != package and provider == "default" else None

    def hashed(key: tuple[str, str], attempt: int) -> str:
        package, provider = key
        words = package.rpartition(".")[2] + ("" if provider == "default" else f"-{provider}")
        stem = "-".join(re.findall(r"[a-z0-9]+", words.lower()))[: MAX_SERVER_NAME - _HASH - 1]
        return f"{stem.rstrip('-') or 'app'}-{short_hash(*key, attempt)}"

    return _assign(providers, plain, hashed)


def function_names(server: str, tools: Iterable[str]) -> dict[str, str]:
    """Return `mcp__<server>__<tool>` for each tool. A truncated or sanitized name ends in a hash."""
    prefix = f"mcp__{server}__"
    room = MAX_FUNCTION_NAME - len(prefix)

    def plain(tool: str) -> str | None:
        return prefix + tool if 0 < len(tool) <= room and not ILLEGAL_IN_FUNCTION.search(tool) else None

    def hashed(tool: str, attempt: int) -> str:
        stem = ILLEGAL_IN_FUNCTION.sub("_", tool)[: room - _HASH - 1].strip("_")
        return f"{prefix}{stem or 'tool'}_{short_hash(tool, attempt)}"

    return _assign(tools, plain, hashed)


def argument_names(names: Iterable[str]) -> dict[str, str]:
    """Return a distinct name that model APIs accept for each argument: `filter[id]` becomes `filter_id`."""

    def plain(name: str) -> str | None:
        return name if ARGUMENT_NAME.fullmatch(name) else None

    def changed(name: str, attempt: int) -> str:
        stem = ILLEGAL_IN_FUNCTION.sub("_", name).strip("_")
        if attempt == 0 and plain(stem):
            return stem
        return f"{stem[: MAX_FUNCTION_NAME - _HASH - 1] or 'arg'}_{short_hash(name, attempt)}"

    return _assign(names, plain, changed)


def _assign(
    keys: Iterable[Key], plain: Callable[[Key], str | None], hashed: Callable[[Key, int], str]
) -> dict[Key, str]:
    """Assign plain names first, then the rest in sorted order, so the order of `keys` does not matter."""
    ordered = sorted(set(keys))
    names = {key: name for key in ordered if (name := plain(key))}
    taken = set(names.values())
    for key in ordered:
        if key not in names:
            candidates = (hashed(key, attempt) for attempt in itertools.count())
            names[key] = next(name for name in candidates if name not in taken)
            taken.add(names[key])
    return names


def fingerprint(value: object) -> str:
    """A hash of a value. Like YAML, it does not distinguish `1` from `1.0`."""
    return short_hash(re.sub(r"(?<=\d)\.0\b", "", json.dumps(value, sort_keys=True, default=str)))
