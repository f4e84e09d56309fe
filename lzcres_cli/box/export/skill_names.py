"""The skills that an agent already has, whose names an export must not take."""

import os
from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from lzcres_cli.box.export.drafts import DRAFT_FOLDERS
from lzcres_cli.box.export.home import Home
from lzcres_cli.project.hosts.base import Agent
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.skill import read_skill
from lzcres_cli.project.tree import FolderTree

_SKIPPED = (".git", "node_modules", *DRAFT_FOLDERS)
_MAX_DEPTH = 6  # as far as Codex and OpenClaw look
_MAX_FOLDERS = 20_000


def names_in_use(agent: Agent, home: Home, ours: Collection[str]) -> set[str]:
    """The names that are taken, in lower case. `ours` lists the real paths of lzcres's own copies."""
    names = {*agent.reserved_skills, *_skills(map(home.path, (agent.skills, *agent.other_skills)), ours)}
    if agent.commands:
        names.update(path.stem.casefold() for path in home.path(agent.commands).glob("*.md"))
    return names


def _skills(folders: Iterable[Path], ours: Collection[str]) -> set[str]:
    """Folder names and declared names."""
    names: set[str] = set()
    queue, seen = deque((folder, 0) for folder in folders), set(ours)
    while queue and len(seen) < len(ours) + _MAX_FOLDERS:
        folder, depth = queue.popleft()
        if (real := os.path.realpath(folder)) in seen:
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
