"""Waits for changes to the files that `validate` checks."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lzcres_cli.core import watch
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.lint.locate import Target
from lzcres_cli.lint.settings import SETTINGS_FILES, find_settings
from lzcres_cli.lint.validate import Validation
from lzcres_cli.project.buildfile import BUILD_FILE
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree

_UNWATCHED = {".git", ".venv", "node_modules", "__pycache__"}


def changes(validation: Validation) -> Iterator[set[Path]]:
    """Yield an empty set once the watch has started, and then the paths of each save."""
    watched = _watched(validation)

    def current() -> list[Path]:
        nonlocal watched
        with suppress(LzcresError):  # while the settings or the paths are invalid, keep the same watch
            watched = _watched(validation)
        return watched

    return watch.changes(current, _UNWATCHED)


def _watched(validation: Validation) -> list[Path]:
    paths = [path for path in validation.paths if path.is_dir()]
    for target in validation.targets():
        paths += _inputs(target)
    return paths


def _inputs(target: Target) -> Iterator[Path]:
    yield target.path
    yield from (find_settings(target.path).folder / name for name in SETTINGS_FILES)
    if target.kind == "project":
        project = Project(FolderTree(target.path), target.build_file or BUILD_FILE)
        yield target.path / project.manifest_path
        yield from (target.path / export.source for export in project.exports)
    # A skill can be a symlink to a folder elsewhere.
    yield from (target.path / resource.folder for resource in target.resources or ())
