"""Finds an app's content folder, which a box mounts at `/lzcapp/pkg/content`."""

import shutil
from pathlib import Path

from lzcres_cli.author.dev.apps import open_project
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.project.lpk.content import CONTENT_FILES, MAX_CONTENT_BYTES, open_content
from lzcres_cli.project.tree import Tree, display_path


def content_folder(path: Path, spare: Path) -> Path:
    """A project's `contentdir`. For an LPK, the folder `spare`, which the first call unpacks it into."""
    if spare.is_dir():
        return spare
    with open_project(path) as project:
        folder = project.build.path("contentdir")
        if folder is not None:
            return path.absolute() / folder
        spare.mkdir(parents=True)
        if project.packed and (name := next(filter(project.tree.is_file, CONTENT_FILES), None)):
            content = open_content(project.tree, name)
            if content is None:
                message = _(
                    "Cannot unpack the content of {path}: it is damaged, or larger than {limit:d} MiB.",
                    path=display_path(path),
                    limit=MAX_CONTENT_BYTES >> 20,
                )
                raise CheckFailed(message, _("Pass the project folder instead."))
            with content:
                _unpack(content, spare)
    return spare


def _unpack(content: Tree, folder: Path) -> None:
    """Write the folders and regular files. Links are skipped, because they could lead out of the folder."""
    for path, kind in content.walk(""):
        if kind == "dir":
            (folder / path).mkdir(exist_ok=True)
        elif kind == "file" and (entry := content.entry(path)):
            with content.open(path) as source, (folder / path).open("wb") as target:
                shutil.copyfileobj(source, target)
            (folder / path).chmod(0o755 if entry.mode & 0o100 else 0o644)
