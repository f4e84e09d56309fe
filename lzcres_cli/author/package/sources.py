"""Collects the files that the build file refers to. `require_packable` has already checked its folders."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from lzcres_cli.author.package.blockers import raise_if_blocking
from lzcres_cli.author.package.items import CHUNK, ArchiveItem, file_item, quoted_path, scan
from lzcres_cli.author.package.tar import tar_chunks, tar_size
from lzcres_cli.author.package.times import content_times
from lzcres_cli.author.package.zip import write_zip
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.rules.project.exports import check_stray_entries
from lzcres_cli.lint.rules.resource.folder import check_resource
from lzcres_cli.project.project import MAX_KINDS, PACKAGE_FILE, PACKED_EXPORTS, Export, Project, Resource
from lzcres_cli.project.tree import MAX_WALK_DEPTH, join

_PNG = b"\x89PNG\r\n\x1a\n"
_INVALID_NAME = re.compile("[\\\\\ud800-\udfff]")


class Sources:
    def __init__(
        self, project: Project, root: Path, skip: Callable[[str], bool], temp_file: Callable[[], IO[bytes]]
    ) -> None:
        self._project = project
        self._root = root
        self._skip = skip
        self._temp_file = temp_file
        self.skipped: list[str] = []  # pipes, sockets and devices in the content

    def items(self) -> Iterator[ArchiveItem]:
        build = self._project.build
        for document in (PACKAGE_FILE, self._project.manifest_path):
            self._inside(document)
        if (path := build.path("ai-pod-service")) is not None:
            yield ArchiveItem("ai-pod-service", "dir")
            yield from self._plain_files(self._folder(path), "ai-pod-service/")
        if (path := build.path("contentdir")) is not None:
            yield self._content(self._folder(path))
        params = self._inside(build.path("deploy_params") or "lzc-deploy-params.yml")
        if params.is_file():
            yield file_item("deploy_params.yml", params)
        if (path := build.path("browser-extension")) is not None:
            yield self._extension(path)
        if (path := build.path("icon")) and self._is_icon(path):
            yield file_item("icon.png", self._inside(path))
        yield from self._exports()

    def _inside(self, path: str) -> Path:
        """Return the path of a file to pack, unless a symlink points outside the project."""
        if "\0" not in path and self._project.tree.escapes(path):
            message = _(
                "{path!s} points outside the project through a symlink.", path=quoted_path(self._root / path)
            )
            raise CheckFailed(message, _("Copy the files into the project, for example in the buildscript."))
        return self._root / path

    def _folder(self, path: str) -> str:
        return os.path.realpath(self._root / path)

    def _is_icon(self, path: str) -> bool:
        """Return whether the icon is a PNG file. Like the official builder, we skip any other icon."""
        if not path.lower().endswith(".png") or not self._inside(path).is_file():
            return False
        return self._project.tree.read(path, len(_PNG)).startswith(_PNG)

    def _content(self, folder: str) -> ArchiveItem:
        items = [ArchiveItem(".", "dir", source=folder)]
        pending = deque([(folder, "")])  # breadth first, as the official builder packs
        while pending:
            path, prefix = pending.popleft()
            for item in scan(path, prefix, self._skip):
                if item.kind == "special":
                    self.skipped.append(str(item.source))
                    continue
                items.append(item)
                if item.kind == "dir":
                    pending.append((str(item.source), item.name + "/"))
        times = content_times(self._project.version or "", self._project.environ)
        return ArchiveItem("content.tar", "file", tar_size(items), source=partial(tar_chunks, items, times))

    def _extension(self, path: str) -> ArchiveItem:
        if self._inside(path).is_file():
            return file_item("extension.zip", self._inside(path))
        file = self._temp_file()
        write_zip(file, self._plain_files(self._folder(path), ""))
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        return ArchiveItem("extension.zip", "file", size, source=lambda: iter(partial(file.read, CHUNK), b""))

    def _plain_files(self, folder: str, prefix: str) -> Iterator[ArchiveItem]:
        for item in scan(folder, prefix, self._skip):
            _require_plain(item)
            yield item
            if item.kind == "dir":
                yield from self._plain_files(str(item.source), item.name + "/")

    def _exports(self) -> Iterator[ArchiveItem]:
        exports = self._project.exports
        listed = self._project.build.top.get("resource_exports")
        # `exports` omits invalid entries, and a package must not silently lack them.
        if listed and (
            not isinstance(listed.value, list) or not len(exports) == len(listed.items) <= MAX_KINDS
        ):
            message = _("`resource_exports` must be a list of up to 100 kinds, each with a `source`.")
            raise CheckFailed(
                message, _("Write each entry as `- kind: skills` with `source: ./resources/skills`.")
            )
        if exports:
            yield ArchiveItem(PACKED_EXPORTS, "dir")
        for export in exports:
            yield from self._export(export)

    def _export(self, export: Export) -> Iterator[ArchiveItem]:
        name = f"{PACKED_EXPORTS}/{export.kind}"
        yield ArchiveItem(name, "dir")
        folders = scan(self._folder(export.source), name + "/", self._skip_in_source)
        if {folder.kind for folder in folders} != {"dir"}:
            raise_if_blocking(check_stray_entries(self._project.tree, export.source))
        for folder in folders:
            _require_plain(folder)
            items = list(self._plain_files(str(folder.source), folder.name + "/"))
            resource_id = folder.name.rpartition("/")[2]
            resource = Resource(export.kind, resource_id, join(export.source, resource_id))
            contents = [(resource.folder + item.name.removeprefix(folder.name), item.kind) for item in items]
            raise_if_blocking(check_resource(self._project, resource, contents, building=True))
            yield folder
            yield from items

    def _skip_in_source(self, path: str) -> bool:
        return os.path.basename(path).startswith(".") or self._skip(path)


def _require_plain(item: ArchiveItem) -> None:
    if item.kind not in ("file", "dir"):
        message = _(
            "{path!s} is a symlink, a pipe or a device. Only regular files can be "
            "packed outside `contentdir`.",
            path=quoted_path(item.source),
        )
        raise CheckFailed(message, _("Replace it with a regular file, or remove it."))
    if _INVALID_NAME.search(item.name):
        message = _(
            "The name of {path!s} contains a backslash or is not valid UTF-8.", path=quoted_path(item.source)
        )
        raise CheckFailed(message, _("Rename it."))
    if item.name.count("/") >= MAX_WALK_DEPTH:
        message = _(
            "{name} is nested more than {limit:d} folders deep.", name=item.name, limit=MAX_WALK_DEPTH
        )
        raise CheckFailed(message, _("Use fewer levels of folders."))
