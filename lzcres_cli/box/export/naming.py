"""Chooses stable names that do not conflict with the user's own."""

import itertools
import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from lzcres_cli.box.discovery.resources import Problem
from lzcres_cli.box.export.drafts import DRAFT_FOLDERS
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.record import OwnedItem, ResourceKey
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.project.hosts.base import Agent
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.skill import read_skill
from lzcres_cli.project.tree import FolderTree

_ATTEMPTS = 20
_SKIPPED = (".git", "node_modules", *DRAFT_FOLDERS)
_MAX_DEPTH = 6  # as far as Codex and OpenClaw look
_MAX_FOLDERS = 20_000


def slug(text: str, limit: int) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:limit].rstrip("-")


def candidates(base: str, origin: ResourceKey, limit: int) -> Iterator[str]:
    """Yield `notes`, then `notes-todo` (from the package), then endless names like `notes-5d1c0e`."""
    yield base
    app = slug(origin[0].rpartition(".")[2], limit)
    if app and app not in base and len(base) + len(app) < limit:
        yield f"{base}-{app}"
    for attempt in itertools.count():
        mark = short_hash(*origin, attempt)
        yield f"{slug(base, limit - len(mark) - 1)}-{mark}"


def assign(
    bases: Mapping[ResourceKey, str],
    limit: int,
    owned: Mapping[str, OwnedItem],
    free: Callable[[str, ResourceKey], bool],
) -> dict[ResourceKey, str]:
    """Name each resource. It keeps its current name unless its app has renamed it."""
    names = {}
    for name, item in owned.items():
        if item.origin in bases:
            possible = candidates(bases[item.origin], item.origin, limit)
            if name in itertools.islice(possible, _ATTEMPTS):
                names[item.origin] = name
    used = set(owned)
    for origin, base in bases.items():
        if origin not in names:
            unused = (name for name in candidates(base, origin, limit) if name not in used)
            names[origin] = next(name for name in unused if free(name, origin))
            used.add(names[origin])
    return names


def skill_names_in_use(agent: Agent, home: Home, ours: Collection[str]) -> set[str]:
    """The names that are taken, in lower case. `ours` lists the real paths of lzcres's own copies."""
    folders = [home.path(location) for location in (agent.skills, *agent.other_skills)]
    names = {*agent.reserved_skills, *_skill_names(folders, ours)}
    if agent.commands:
        names.update(path.stem.casefold() for path in home.path(agent.commands).glob("*.md"))
    return names


def _skill_names(folders: Iterable[Path], ours: Collection[str]) -> set[str]:
    """Folder names and declared names."""
    names: set[str] = set()
    queue = deque((folder, 0) for folder in folders)
    seen = set(ours)
    while queue and len(seen) < len(ours) + _MAX_FOLDERS:
        folder, depth = queue.popleft()
        real = os.path.realpath(folder)
        if real in seen:
            continue
        seen.add(real)
        tree = FolderTree(folder, any_case=True)
        with suppress(OSError):
            if depth and tree.is_file(SKILL_FILE):
                names |= {folder.name.casefold(), read_skill(tree, "").name.casefold()}
            elif depth < _MAX_DEPTH:
                below = (name for name in tree.listing("") if name not in _SKIPPED)
                queue += ((folder / name, depth + 1) for name in below if tree.is_dir(name))
    return names


def is_broken(kind: str, origin: ResourceKey, problems: Iterable[Problem]) -> bool:
    """Whether a resource is absent because it could not be read, and not because it was uninstalled."""
    return any(
        problem.kind == kind and problem.package in (None, origin[0]) and problem.id in (None, origin[1])
        for problem in problems
    )
