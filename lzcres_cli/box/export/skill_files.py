"""Selects a skill's files, and digests an installed copy."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.project.hosts.base import SkillLimits
from lzcres_cli.project.payload import PayloadFile, digest_files
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.tree import MAX_WALK_DEPTH, FolderTree

MAX_FILES = 10_000
MAX_BYTES = 256 << 20
# Created by running a skill or browsing its folder, so they do not count as changes.
_JUNK = {"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"}


@dataclass(slots=True)
class SkillFiles:
    """A skill's files other than SKILL.md, by relative path."""

    copied: dict[str, PayloadFile] = field(default_factory=dict)
    outside: list[str] = field(default_factory=list)  # links that lead elsewhere, pipes and devices
    over_limit: list[str] = field(default_factory=list)

    @property
    def executable(self) -> list[str]:
        return [name for name, file in self.copied.items() if file.executable]

    def with_entry(self, text: bytes) -> dict[str, PayloadFile]:
        """The files to copy. SKILL.md comes last, so that no agent loads half a skill."""
        return {**self.copied, SKILL_FILE: PayloadFile.of(text)}


def choose_files(folder: Path, root: Path, limits: SkillLimits) -> SkillFiles:
    """Select the files to copy. Raises CheckFailed if the skill exceeds lzcres's own limits."""
    files, total = SkillFiles(), 0
    bounds = (Path(os.path.realpath(folder)), Path(os.path.realpath(root)))
    found = []
    for count, (name, path) in enumerate(_walk(bounds[0], "", bounds, ()), 1):
        status = path.stat() if path else None
        total += status.st_size if status and stat.S_ISREG(status.st_mode) else 0
        if count > MAX_FILES or total > MAX_BYTES:
            message = _(
                "The skill is too large to copy. The limit is {files!s} files and folders, and {size:d} MiB.",
                files=f"{MAX_FILES:,}",
                size=MAX_BYTES >> 20,
            )
            raise CheckFailed(message)
        # On a case-insensitive file system, `skill.md` is SKILL.md, in the source or in the copy.
        if name.casefold() == SKILL_FILE.casefold() or (status and stat.S_ISDIR(status.st_mode)):
            continue
        if path and status and stat.S_ISREG(status.st_mode):
            found.append((name.count("/"), name, path, status))
        else:
            files.outside.append(name)
    for _depth, name, path, status in sorted(found):  # if there are too many, the deepest are skipped
        if (
            (not limits.dot_files and "/." in f"/{name}")
            or (limits.file_bytes and status.st_size > limits.file_bytes)
            or len(files.copied) + 1 == limits.files
        ):
            files.over_limit.append(name)
        else:
            files.copied[name] = PayloadFile.of(path, bool(status.st_mode & stat.S_IXUSR))
    return files


def _walk(
    folder: Path, prefix: str, bounds: tuple[Path, ...], above: tuple[Path, ...]
) -> Iterator[tuple[str, Path | None]]:
    """Walk a folder. Links are followed only within `bounds`, to keep the user's private files out."""
    above = (*above, folder)
    for name in sorted(set(os.listdir(folder)) - _JUNK):
        path = Path(os.path.realpath(folder / name)) if (folder / name).is_symlink() else folder / name
        looping = any(parent.is_relative_to(path) for parent in above) or len(above) > MAX_WALK_DEPTH
        if looping or not os.path.exists(path) or not any(map(path.is_relative_to, bounds)):
            yield prefix + name, None
            continue
        yield prefix + name, path
        if path.is_dir():
            yield from _walk(path, f"{prefix}{name}/", bounds, above)


def digest_of_copy(folder: Path) -> str | None:
    """The digest of an installed copy, or None if lzcres cannot have written it (a link, for example)."""
    if folder.is_symlink() or not folder.is_dir():
        return None
    tree = FolderTree(folder)
    try:
        found = [(name, kind) for name, kind in tree.walk("") if _JUNK.isdisjoint(name.split("/"))]
        if any(kind not in ("file", "dir") for _name, kind in found):
            return None
        return digest_files({name: PayloadFile.of(folder / name) for name, kind in found if kind == "file"})
    except OSError:
        return None
