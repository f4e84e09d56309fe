"""Tells which files an author keeps out of git. It reads git's files, so git need not be installed."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def is_singled_out(path: Path) -> bool:
    """Whether git ignores this very file. Build output, where the whole folder is ignored, does not count."""
    path = Path(os.path.realpath(path))
    repository, folders, lists = _ignore_lists(path)
    if not _is_ignored(path, lists) or _is_ignored(path.with_name("any other file"), lists):
        return False
    if any(_is_ignored(folder, lists, is_folder=True) for folder in folders):
        return False
    return not (repository and _is_tracked(path, repository))


def is_ignored_folder(path: Path) -> bool:
    """Whether git ignores a folder, or one above it. The folder need not exist."""
    path = Path(os.path.realpath(path))
    repository, folders, lists = _ignore_lists(path)
    return bool(repository) and any(_is_ignored(each, lists, is_folder=True) for each in (path, *folders))


def _ignore_lists(path: Path) -> tuple[Path | None, list[Path], list[tuple[Path, bytes]]]:
    """The repository, the folders above a path in it, and the patterns of each, nearest first."""
    repository = next((folder for folder in path.parents if os.path.lexists(folder / ".git")), None)
    folders = [folder for folder in path.parents if repository is None or folder.is_relative_to(repository)]
    files = [(folder, folder / ".gitignore") for folder in folders]
    if repository:
        files.append((repository, _git_folder(repository) / "info/exclude"))
    return repository, folders, [(folder, patterns) for folder, file in files if (patterns := _read(file))]


def _is_ignored(path: Path, lists: list[tuple[Path, bytes]], is_folder: bool = False) -> bool:
    """The nearest list that mentions the path decides."""
    for folder, patterns in lists:
        if folder in path.parents:
            name = path.relative_to(folder).as_posix()
            verdict = _parse(patterns).check_file(f"{name}/" if is_folder else name).include
            if verdict is not None:
                return verdict
    return False


@lru_cache(maxsize=64)
def _parse(patterns: bytes) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to import, and few projects have a file to ask about

    spec = GitIgnoreSpec.from_lines([])
    for line in patterns.decode("utf-8-sig", "replace").splitlines():
        with suppress(ValueError, re.error):  # git skips an invalid pattern too
            spec += GitIgnoreSpec.from_lines([line])
    return spec


def _is_tracked(path: Path, repository: Path) -> bool:
    """The index has each name between its length and a NUL."""
    name = os.fsencode(path.relative_to(repository).as_posix())
    return len(name).to_bytes(2) + name + b"\0" in _read(_git_folder(repository) / "index")


def _git_folder(repository: Path) -> Path:
    """In a work tree or a submodule, `.git` is a file that names the folder."""
    pointer = os.fsdecode(_read(repository / ".git")).removeprefix("gitdir:").strip()
    return repository / (pointer or ".git")


def _read(path: Path) -> bytes:
    with suppress(OSError, ValueError):
        if path.is_file():
            return path.read_bytes()
    return b""
