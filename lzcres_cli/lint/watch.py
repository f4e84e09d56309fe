"""Waits for changes to the files that `validate` checks."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from watchfiles import watch

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.lint.locate import Subject
from lzcres_cli.lint.settings import SETTINGS_FILES, find_settings
from lzcres_cli.lint.validate import Validation
from lzcres_cli.project.buildfile import BUILD_FILE
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree

_UNWATCHED = {".git", ".venv", "node_modules", "__pycache__"}
_TICK_MS = 300


def changes(validation: Validation) -> Iterator[set[Path]]:
    """Yield nothing changed once the watch has started, and then the paths of each save."""
    roots, polling = _roots(validation, set()), None
    while True:
        try:
            for changed in _watch(roots, polling):
                yield changed
                if (current := _roots(validation, roots)) != roots:
                    roots = current
                    break
        except (OSError, RuntimeError):  # the system has run out of watches, or a folder was just removed
            if polling:
                raise
            polling = True


def _watch(roots: set[Path], polling: bool | None) -> Iterator[set[Path]]:
    """Yield each batch of changes, until a root is created, removed or replaced."""

    def is_relevant(_change: object, path: str) -> bool:
        inside = (
            Path(path).relative_to(root).parts[:-1] for root in roots if Path(path).is_relative_to(root)
        )
        return any(_UNWATCHED.isdisjoint(parts) for parts in inside)

    def identities() -> dict[Path, int]:
        found = {}
        for root in roots:
            with suppress(OSError):
                found[root] = root.stat().st_ino
        return found

    watched = identities()
    batches = watch(
        *watched,
        watch_filter=is_relevant,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        force_polling=polling,
        ignore_permission_denied=True,
    )
    with closing(batches):
        # The first batch or timeout shows that the watch has started, so no later save is missed.
        for number, batch in enumerate(batches):
            if identities() != watched:
                return
            if batch or number == 0:
                yield {Path(path) for _change, path in batch}


def _roots(validation: Validation, previous: set[Path]) -> set[Path]:
    """The folders and files to watch. While the settings or paths are invalid, they stay the same."""
    roots = {Path(path) for path in validation.paths if path.is_dir()}
    try:
        for subject in validation.subjects():
            roots.update(_inputs(subject))
    except LzcresError:
        if not previous:
            raise
        return previous
    roots = {Path(os.path.realpath(root)) for root in roots}
    return {root for root in roots if roots.isdisjoint(root.parents)}


def _inputs(subject: Subject) -> Iterator[Path]:
    yield subject.path
    yield from (find_settings(subject.path).folder / name for name in SETTINGS_FILES)
    if subject.kind == "project":
        project = Project(FolderTree(subject.path), subject.build_file or BUILD_FILE)
        yield subject.path / project.manifest_path
        yield from (subject.path / export.source for export in project.exports)
    # A skill can be a symlink to a folder elsewhere.
    yield from (subject.path / resource.folder for resource in subject.resources or ())
