"""New files and YAML edits for an existing project, kept in memory and then saved together."""

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from lzcres_cli.author.scaffold.editors import schema_for, with_schema
from lzcres_cli.author.scaffold.files import creating
from lzcres_cli.author.scaffold.legacy import is_conditional
from lzcres_cli.core.atomic import make_folders, replacing_folder, write_atomic
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Edit, Source
from lzcres_cli.formats.values import nested
from lzcres_cli.formats.yaml.edit import append_item, insert_first, set_value
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.project.manifest.manifest import read_manifest
from lzcres_cli.project.payload import PayloadFile, copy_files
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.tree import DraftTree


class PendingChanges:
    """Nothing is written before `save`, so an error in any step leaves the project unchanged."""

    def __init__(self, folder: Path, project: Project) -> None:
        self._folder = folder
        self._project = project
        self.new: dict[str, str] = {}
        self.edited: dict[str, Source] = {}
        self.copies: dict[str, dict[str, PayloadFile]] = {}  # new folders
        self.removed: list[str] = []  # generated files that nothing refers to any more

    def document(self, path: str) -> Document:
        """Parse a file, including the edits made so far."""
        tree = self._project.tree
        build = self._project.build
        if path == build.manifest_path and tree.exists(path):
            drafts = {self._folder / name: source.encode() for name, source in self.edited.items()}
            return read_manifest(DraftTree(self._folder, drafts), path, build.profile, build.envs).document
        if path not in self.edited and tree.exists(path):
            return read_document(tree, path)
        return parse_document(self.edited.get(path) or Source(tree.label(path), ""))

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
        edits = _insert_first(document, keys, [item]) or append_item(document, keys, item)
        done = self.edit(path, document, edits)
        if done and exact:
            done = item in (node.plain() for node in self.document(path).top.items_at(*keys))
        if not done:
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
        edits = _insert_first(document, keys, value) or set_value(document, keys, value)
        if not self.edit(path, document, edits) or self.document(path).top.get(*keys) is None:
            message = _(
                "Cannot edit {key} in {path}. No files were changed.", key=".".join(keys), path=document.path
            )
            hint = _("Write that part of the file without anchors, includes or conditions, and try again.")
            raise UsageError(message, hint)

    def planned(self) -> dict[str, bool]:
        """Each path that `save` would write, and whether it is new."""
        edited = {path: not self._project.tree.exists(path) for path in self.edited}
        return dict.fromkeys([*self.new, *(f"{path}/" for path in self.copies)], True) | edited

    def save(self) -> dict[str, bool]:
        """Write all files or none. Returns each path that was written, and whether it is new."""
        tree = self._project.tree
        old = {path: (self._folder / path).read_bytes() for path in self.edited if tree.exists(path)}
        new = self.new | {path: source.text for path, source in self.edited.items() if path not in old}
        for path, text in new.items():
            schema = schema_for(path)
            if schema and (schema in new or tree.is_file(schema)):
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
        for path in self.removed:
            with suppress(OSError):  # one that stays does no harm, and its folder may have other files
                (self._folder / path).unlink()
                (self._folder / path).parent.rmdir()
        created = [*new, *(f"{path}/" for path in self.copies)]
        return dict.fromkeys(created, True) | dict.fromkeys(old, False)


@contextmanager
def _copying(files: Mapping[str, PayloadFile], target: Path) -> Iterator[None]:
    """Create a folder that appears only once it is complete, and remove it again if the block raises."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    parents = make_folders(target.parent)
    try:
        with replacing_folder(target) as draft:
            copy_files(files, draft)
        yield
    except BaseException:
        shutil.rmtree(target, ignore_errors=True)
        with suppress(OSError):
            for parent in reversed(parents):
                parent.rmdir()
        raise


def _insert_first(document: Document, keys: tuple[str, ...], value: object) -> tuple[Edit, ...]:
    """Add to the start of a block whose end is conditional or included, where an addition could get lost."""
    node = document.top
    while keys and (child := node.get(keys[0])):
        node = child
        keys = keys[1:]
    new = nested(keys, value)
    if node.key is None or node.key_span.source is not document.source or not isinstance(new, dict | list):
        return ()
    end = node.origin.span(node.end - 1, node.end)
    if end.source is document.source and not is_conditional(end):
        return ()
    return insert_first(node, new)


def invalid_file(path: str) -> UsageError:
    message = _("{path} has errors. No files were changed.", path=path)
    return UsageError(message, _("Run `lzcres validate` for details."))
