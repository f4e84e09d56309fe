"""Picks the few tools of an API that people are most likely to want."""

import re
from collections import Counter
from collections.abc import Sequence

from lzcres_cli.author.openapi.names import segments
from lzcres_cli.project.server_file.meaning.wording import singular
from lzcres_cli.project.server_file.operation import Operation

_MAX_THINGS = 4
# What most APIs have, whatever they are for.
_PLUMBING = {
    "admin", "setting", "config", "system", "user", "me", "version", "health", "info", "auth", "org", "team",
    "hook", "webhook", "action", "key", "token", "plugin", "log", "client", "session", "notification",
    "thumbnail", "image", "icon", "avatar", "cover", "poster",
}  # fmt: skip


def main_tasks(tools: Sequence[Operation]) -> list[Operation]:
    """For each thing that the API is mostly about: how to list it, add one, and change one."""
    tools = [tool for tool in tools if not re.search(r"(?i)\btest(s|ing)?\b|debug", tool.group)] or tools
    # A thing is central if many other paths go through it.
    weights = Counter(thing for tool in tools for thing in set(_things(tool)))
    ranked = sorted(weights, key=lambda thing: (thing in _PLUMBING, -weights[thing], thing))
    chosen: list[Operation] = []
    covered = 0
    for thing in ranked:
        about = [tool for tool in tools if _is_about(tool, thing) and tool not in chosen]
        about.sort(key=lambda tool: (not _is_plain(tool), len(tool.required), len(tool.path)))
        lists = [tool for tool in about if _lists(tool)]
        adds = [tool for tool in about if tool.method == "POST" and not (tool.destructive or _lists(tool))]
        changes = [tool for tool in about if tool.method in ("PATCH", "PUT")]
        if lists:
            chosen += lists[:1] + adds[:1] + changes[:1]
            covered += 1
        if covered == _MAX_THINGS:
            break
    return chosen or list(tools[: 2 * _MAX_THINGS])


def main_things(tools: Sequence[Operation]) -> list[str]:
    """What the main tasks are about, in the API's own words."""
    lists = (tool for tool in main_tasks(tools) if _lists(tool))
    names = (part for tool in lists for part in _fixed(tool)[-1:])
    return list(dict.fromkeys(name.replace("_", " ").replace("-", " ") for name in names))


def _lists(tool: Operation) -> bool:
    """Some APIs search with POST."""
    return bool(tool.fields) or (tool.read_only and not tool.path.endswith("}"))


def _fixed(tool: Operation) -> list[str]:
    return [
        part.lower() for part in segments(tool.path) if "{" not in part and part not in ("search", "list")
    ]


def _things(tool: Operation) -> list[str]:
    return [singular(part) for part in _fixed(tool)]


def _is_about(tool: Operation, thing: str) -> bool:
    return _things(tool)[-1:] == [thing] and not tool.description.startswith("Deprecated")


def _is_plain(tool: Operation) -> bool:
    """Whether its path goes through no administration."""
    return (_PLUMBING - {"user", "me"}).isdisjoint(_things(tool)[:-1])
