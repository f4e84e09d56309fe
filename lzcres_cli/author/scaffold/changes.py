"""New files and YAML edits for an existing project, kept in memory and then saved together."""

import io
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from lzcres_cli.author.scaffold.editors import schema_for, with_schema
from lzcres_cli.author.scaffold.files import creating
from lzcres_cli.author.scaffold.legacy import is_conditional
from lzcres_cli.core.atomic import adopt, make_folders, rename, write_atomic
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit, Source, line_bounds
from lzcres_cli.formats.values import nested
from lzcres_cli.formats.yaml.edit import append_item, set_value
from lzcres_cli.formats.yaml.emit import block
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.project.manifest.manifest import read_manifest
from lzcres_cli.project.payload import PayloadFile, copy_files
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.tree import FolderTree


class _EditedTree(FolderTree):
    """A folder in which the edited files have their new text."""

    def __init__(self, root: Path, edited: Mapping[str, Source]) -> None:
        super().__init__(root)
        self._edited = edited

    def open(self, path: str) -> BinaryIO:
        return io.BytesIO(self._edited[path].encode()) if path in self._edited else super().open(path)


class PendingChanges:
    """Nothing is written before `save`, so an error in any step leaves the project unchanged."""

    def __init__(self, folder: Path, project: Project) -> None:
        self._folder = folder
        self._project = project
        self.new: dict[str, str] = {}
        self.edited: dict[str, Source] = {}
        self.copies: dict[str, dict[str, PayloadFile]] = {}  # new folders

    def document(self, path: str) -> Document:
        """Parse a file, including the edits made so far."""
        tree, build = self._project.tree, self._project.build
        if path == build.manifest_path and tree.exists(path):
            return read_manifest(
                _EditedTree(self._folder, self.edited), path, build.profile, build.envs
            ).document
        if path not in self.edited and tree.exists(path):
            return read_document(tree, path)
        source = self.edited.get(path) or Source(tree.label(path), "")
        return Document(source.path, source, *read_yaml(source))

    def edit(self, path: str, document: Document, edits: tuple[Edit, ...]) -> bool:
        """Apply the edits. Returns False if there are none, or if they belong to an included file."""
        if not edits or document.source is None or any(edit.path != document.source.path for edit in edits):
            return False
        self.edited[path] = document.source.edited(edits)
        return True

    def append(
        self, path: str, keys: tuple[str, ...], item: str | Mapping[str, Any], exact: bool = True
    ) -> None:
        """Add an item to the list at `keys`, creating it if needed. A template does not read back `exact`."""
        document = self.document(path)
        if keys[0] not in document.top.entries and nearest(keys[0], document.top.entries):
            raise invalid_file(document.path)  # the key exists, but is misspelled
        done = self.edit(
            path, document, _insert_first(document, keys, [item]) or append_item(document, keys, item)
        )
        if not done or (
            exact and item not in (node.plain() for node in self.document(path).top.items_at(*keys))
        ):
            message = _(
                "Cannot edit {key} in {path}: it is not a plain list. No files were changed.",
                key=".".join(keys),
                path=document.path,
            )
            text = item if isinstance(item, str) else ", ".join(f"{k}: {v}" for k, v in item.items())
            hint = _("Add {item:.200} to it manually.", item=text)
            raise UsageError(message, hint)

    def set(self, path: str, keys: tuple[str, ...], value: object) -> None:
        """Add or replace the value at `keys`."""
        document = self.document(path)
        done = self.edit(
            path, document, _insert_first(document, keys, value) or set_value(document, keys, value)
        )
        if not done or self.document(path).top.get(*keys) is None:
            message = _(
                "Cannot edit {key} in {path}. No files were changed.", key=".".join(keys), path=document.path
            )
            hint = _("Write that part of the file without anchors, includes or conditions, and try again.")
            raise UsageError(message, hint)

    def save(self) -> dict[str, bool]:
        """Write all files or none. Returns each path that was written, and whether it is new."""
        tree = self._project.tree
        old = {path: (self._folder / path).read_bytes() for path in self.edited if tree.exists(path)}
        new = self.new | {path: source.text for path, source in self.edited.items() if path not in old}
        for path, text in new.items():
            if (schema := schema_for(path)) and (schema in new or tree.is_file(schema)):
                new[path] = with_schema(path, text)
        written: list[str] = []
        with creating(self._folder, new), ExitStack() as copies:
            for path, files in self.copies.items():
                copies.enter_context(_copying(files, self._folder / path))
            try:
                for path in old:
                    write_atomic(self._folder / path, self.edited[path].encode())
                    written.append(path)
            except BaseException:
                for path in written:
                    write_atomic(self._folder / path, old[path])
                raise
        created = [*new, *(f"{path}/" for path in self.copies)]
        return dict.fromkeys(created, True) | dict.fromkeys(old, False)


@contextmanager
def _copying(files: Mapping[str, PayloadFile], target: Path) -> Iterator[None]:
    """Create a folder that appears only once it is complete, and remove it again if the block raises."""
    parents = make_folders(target.parent)
    copy = target.with_name(f".lzcres-{os.urandom(6).hex()}.tmp")
    try:
        try:
            copy_files(files, copy)
        except OSError as error:  # the temporary name means nothing to the user
            error.filename = str(error.filename or copy).replace(copy.name, target.name)
            raise
        adopt(copy)
        rename(copy, target)
        copy = target
        yield
    except BaseException:
        shutil.rmtree(copy, ignore_errors=True)
        with suppress(OSError):
            for parent in reversed(parents):
                parent.rmdir()
        raise


def _insert_first(document: Document, keys: tuple[str, ...], value: object) -> tuple[Edit, ...]:
    """Add to the start of a block whose end is conditional or included, where an addition could get lost."""
    node, source = document.top, document.source
    while keys and (child := node.get(keys[0])):
        node, keys = child, keys[1:]
    children = list(node.entries.values()) if keys else node.items if isinstance(value, list) else []
    if source is None or not children or node.key is None or node.style or node.key_span.source is not source:
        return ()
    end = node.origin.span(node.end - 1, node.end)
    if end.source is source and not is_conditional(end):
        return ()
    first = children[0].key_span
    line = first.source.text[line_bounds(first.source.text, first.start)[0] :]
    margin = (
        len(line) - len(line.lstrip(" "))
        if first.source is source
        else source.position(node.key_span.start)[1] + 1
    )
    at = line_bounds(source.text, node.key_span.end)[1]
    return (
        Edit(
            source.path, at, at, "".join(source.newline + each for each in block(nested(keys, value), margin))
        ),
    )


def invalid_file(path: str) -> UsageError:
    message = _("{path} has errors. No files were changed.", path=path)
    return UsageError(message, _("Run `lzcres validate` for details."))
