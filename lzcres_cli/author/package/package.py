"""Packs a project into an LPK file."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.author.package.destination import OutputFilter, output_path
from lzcres_cli.author.package.documents import document_items, package_format, read_metadata
from lzcres_cli.author.package.items import ArchiveItem, join_small_chunks
from lzcres_cli.author.package.sources import Sources
from lzcres_cli.author.package.tar import tar_chunks, tar_size
from lzcres_cli.author.package.zip import write_zip
from lzcres_cli.core.atomic import atomic_file, make_folders
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.progress import Progress, no_progress
from lzcres_cli.core.safe import printable, shell_word
from lzcres_cli.project.buildfile import BUILD_FILE
from lzcres_cli.project.lpk.archive import LpkFormat
from lzcres_cli.project.project import Project


@dataclass(frozen=True, slots=True)
class BuiltPackage:
    path: Path
    format: LpkFormat
    size: int
    other_packages: list[str]  # skipped because they are in the output folder
    special_files: list[str]  # pipes, sockets and devices that were skipped in `contentdir`


def reject_images(project: Project, output: str | None = None) -> None:
    images = project.build.top.get("images")
    if images is None or not images.value:
        return
    words = ["lzc-cli", "project", "build"]
    folder = project.tree.label("")
    if folder != ".":
        words.append(folder)
    if project.build_file != BUILD_FILE:
        words += ["-f", project.build_file]
    if output:
        words += ["-o", output]
    hint = _(
        "Run `{command!s}`, then check the package with `lzcres validate FILE.lpk`.",
        command=printable(" ".join(map(shell_word, words))),
    )
    raise UsageError(
        _("lzcres cannot build a project that has `images`: building images requires a box or Docker."),
        hint,
    )


def pack(
    project: Project, root: Path, output: str | None = None, progress: Progress = no_progress
) -> BuiltPackage:
    """Write the package for the project in `root`. The caller runs the buildscript and validation."""
    reject_images(project, output)
    metadata = read_metadata(project)
    format = package_format(project)
    documents = list(document_items(project, metadata))
    path = output_path(root, project.build, metadata, output)
    # Create the folder first: if it is inside `contentdir`, the first build must match later ones.
    make_folders(path.parent)
    outputs = OutputFilter(path, root / (project.build.path("pkgout") or ""))
    with ExitStack() as stack:
        sources = Sources(
            project, root, outputs, lambda: stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
        )
        items = sorted([*documents, *sources.items()], key=lambda item: item.name.split("/"))
        size = _write(path, format, items, progress)
    return BuiltPackage(path, format, size, sorted(set(outputs.skipped)), sources.skipped)


def _write(path: Path, format: LpkFormat, items: list[ArchiveItem], progress: Progress) -> int:
    # A hard link to the earlier package is a backup of it, and must keep its content.
    with atomic_file(path, keep_hard_links=False) as file:
        if format == "v1":
            write_zip(file, items, _counter(progress, sum(item.size for item in items)))
        else:
            advance = _counter(progress, tar_size(items))
            for piece in join_small_chunks(tar_chunks(items)):
                advance(file.write(piece))
        return file.tell()


def _counter(progress: Progress, total: int) -> Callable[[int], None]:
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        progress(done, total)

    return advance
