"""The resource view: exports in the layout of a box, with one shared root and one root per app."""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from lzcres_cli.author.dev.apps import AppConfig
from lzcres_cli.core.atomic import replacing_folder, write_atomic
from lzcres_cli.core.templates import render
from lzcres_cli.project import runtime
from lzcres_cli.project.address import is_resource_name
from lzcres_cli.project.payload import copy_tree, tree_digest
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree, Tree

OnStep = Callable[[], None]  # called for each resource that is read or written; may raise to cancel


class _ViewKey(NamedTuple):
    kind: str
    package: str
    id: str


_SYSTEM_SKILL = _ViewKey(runtime.SKILLS, runtime.SYSTEM_PACKAGE, runtime.SYSTEM_SKILL)


class ResourceFiles(NamedTuple):
    tree: Tree
    folder: str
    digest: str


class ResourceView:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._everything = _Root(self.root(), folder / "draft")
        self._importers: dict[str, tuple[_Root, frozenset[str]]] = {}
        self._lock = threading.Lock()
        (folder / "system").mkdir()
        for name, text in render("system-skill", {}).items():
            (folder / "system" / name).write_bytes(text.encode())
        self._everything.sync({_SYSTEM_SKILL: _payload(FolderTree(folder), "system")}, ())

    def root(self, package: str | None = None) -> Path:
        """The root that an app sees. Without a package, the root with every kind of resource."""
        return self._folder / "apps" / package if package else self._folder / "resources"

    def install(self, project: Project, config: AppConfig, step: OnStep = lambda: None) -> list[str]:
        """Install or update a project's resources, and return the paths of those that changed."""
        package = config.package
        own = {}
        for each in project.resources():
            step()
            named = is_resource_name(each.kind) and is_resource_name(each.id)
            if named and not project.tree.escapes(each.folder):
                own[_ViewKey(each.kind, package, each.id)] = _payload(project.tree, each.folder)
        with self._lock:
            installed = self._everything.contents().items()
            others = {
                key: files for key, files in installed if key.package != package or key == _SYSTEM_SKILL
            }
            changed = self._everything.sync(others | own, runtime.ENTRY_FILES, step)
            known = self._importers.get(package)
            root = known[0] if known else _Root(self.root(package), self._folder / "draft")
            self._importers[package] = root, config.imports
            # Copy from the shared root: by now an LPK may be closed, or a folder may have changed.
            copies = self._everything.contents()
            for root, kinds in self._importers.values():
                root.sync({key: files for key, files in copies.items() if key.kind in kinds}, kinds, step)
        return [runtime.resource_path(*key) for key in changed]


class _Root:
    """One resource root. Writes only what changed, and each digest after the files it describes."""

    def __init__(self, folder: Path, draft: Path) -> None:
        self._digests: dict[_ViewKey, str] = {}
        self._summaries: dict[str, str] = {}
        self._folder = folder
        self._draft = draft  # outside the root, so that no agent sees a half-written resource
        folder.mkdir(parents=True)

    def contents(self) -> dict[_ViewKey, ResourceFiles]:
        tree = FolderTree(self._folder)
        return {
            key: ResourceFiles(tree, runtime.resource_path(*key), value)
            for key, value in self._digests.items()
        }

    def sync(
        self, payloads: Mapping[_ViewKey, ResourceFiles], kinds: Iterable[str], step: OnStep = lambda: None
    ) -> list[_ViewKey]:
        """Make the root contain exactly these resources. `kinds` get a folder even if empty."""
        removed = [key for key in self._digests if key not in payloads]
        updated = [key for key, payload in payloads.items() if self._digests.get(key) != payload.digest]
        for key in removed:
            self._remove(key)
        for key in updated:
            step()
            self._put(key, payloads[key])
        self._write_summaries({*kinds, *(key.kind for key in payloads)})
        return sorted(removed + updated)

    def _put(self, key: _ViewKey, payload: ResourceFiles) -> None:
        with replacing_folder(self._folder / runtime.resource_path(*key), beside=self._draft) as draft:
            copy_tree(payload.tree, payload.folder, draft)
            # Hash the copy, because the source may have changed since it was read.
            value = tree_digest(FolderTree(draft.parent), draft.name)
        self._write(runtime.digest_path(*key), value)
        self._digests[key] = value

    def _remove(self, key: _ViewKey) -> None:
        del self._digests[key]
        digest_folder = (self._folder / runtime.digest_path(*key)).parent
        for folder in (self._folder / runtime.resource_path(*key), digest_folder):
            shutil.rmtree(folder, ignore_errors=True)
            if folder.parent.is_dir() and not os.listdir(folder.parent):
                folder.parent.rmdir()

    def _write_summaries(self, kinds: set[str]) -> None:
        for kind in self._summaries.keys() - kinds:
            del self._summaries[kind]
            shutil.rmtree(self._folder / kind, ignore_errors=True)
            shutil.rmtree((self._folder / runtime.summary_path(kind)).parent, ignore_errors=True)
        for kind in kinds:
            (self._folder / kind).mkdir(exist_ok=True)
            lines = sorted(
                f"{key.package}/{key.id} {value}\n"
                for key, value in self._digests.items()
                if key.kind == kind
            )
            summary = "sha256:" + hashlib.sha256("".join(lines).encode()).hexdigest()
            if self._summaries.get(kind) != summary:
                self._write(runtime.summary_path(kind), summary)
                self._summaries[kind] = summary

    def _write(self, path: str, value: str) -> None:
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomic(self._folder / path, f"{value}\n".encode())


def _payload(tree: Tree, folder: str) -> ResourceFiles:
    return ResourceFiles(tree, folder, tree_digest(tree, folder))
