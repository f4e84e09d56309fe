"""The files that an app has in /lzcapp/pkg/content, and which of them its manifest uses."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lzcres_cli.core.safe import nearest
from lzcres_cli.project.buildfile import Build, project_path
from lzcres_cli.project.manifest.mentions import Mention, Script, content_path, mentions, script_uses
from lzcres_cli.project.manifest.services import CONTENT_MOUNT
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.sidecar import VENDOR_FOLDER
from lzcres_cli.project.tree import Tree, join

_ONLY_VENDOR = re.compile(r"lzcres vendor ([\w.][\w./-]*)(?: [^;&|\n]*)?")
_MAX_SCRIPTS = 50


class UsedFile(NamedTuple):
    mention: Mention
    path: str  # in the content's tree
    in_manifest: bool  # False if a script names it
    missing: str | None = None  # the first part of `path` that does not exist
    script: str | None = None  # its text, if it is a shell script that was followed
    skipped: bool = False  # a shell script that was not followed, because there are too many


@dataclass
class Content:
    project: Project
    tree: Tree
    folder: str | None  # None if nothing is packed
    final: bool  # no step is left that could change it

    def may_generate(self, path: str) -> bool:
        """Whether the buildscript may still create or change `path`."""
        script = self.project.build.script
        if self.final or not script:
            return False
        if vendor := _ONLY_VENDOR.fullmatch(script.strip()):  # it writes nothing outside its folder
            folder = join(project_path(vendor[1]), VENDOR_FOLDER)
            return f"{path}/".startswith(f"{folder}/") or folder.startswith(f"{path}/")
        return True

    def is_started(self, mention: Mention, path: str) -> bool:
        """Whether `path` is a packed file that is run directly or by a shell."""
        return mention.use in ("program", "shell") and self.tree.is_file(path) and not self.tree.escapes(path)

    @property
    def scripts(self) -> list[Script]:
        return [Script(file.mention, file.script) for file in self.used_files if file.script]

    @cached_property
    def used_files(self) -> list[UsedFile]:
        """The files that the manifest names, and then those that its shell scripts run."""
        if self.folder is None:
            return []
        pending = deque((mention, True) for mention in named_files(self.project))
        found: dict[tuple[str, str, str], UsedFile] = {}
        followed = 0
        while pending:
            mention, in_manifest = pending.popleft()
            key = (mention.path, mention.use, mention.service.name)
            if key in found:
                continue
            path = join(self.folder, mention.path)
            missing = _first_missing(self.tree, self.folder, mention.path)
            script = None if missing else self._shell_script(mention, path)
            if script and followed < _MAX_SCRIPTS:
                followed += 1
                found[key] = UsedFile(mention, path, in_manifest, script=script)
                pending += ((inner, False) for inner in _run_by(mention, script))
            else:
                found[key] = UsedFile(mention, path, in_manifest, missing, skipped=bool(script))
        return list(found.values())

    def _shell_script(self, mention: Mention, path: str) -> str | None:
        if not self.is_started(mention, path):
            return None
        if mention.use != "shell" and not re.match(rb"#![^\n]*sh\b", self.tree.read(path, 64)):
            return None
        source, _problems = read_source(self.tree, path)
        return source.text if source else None


def named_files(project: Project) -> list[Mention]:
    """The packed files that the manifest names. Those that it runs come first."""
    found = mentions(project.manifest, project.services) if project.manifest else ()
    return sorted(found, key=lambda mention: not mention.is_run)


@contextmanager
def opened_content(project: Project, building: bool) -> Iterator[Content | None]:
    """A project's content, or None if it is not known. `building` says that the buildscript has run."""
    if not project.packed:
        yield _folder_content(project, building)
        return
    # The archive readers are slow to import, and a project folder does not need them.
    from lzcres_cli.project.lpk.content import CONTENT_FILES, open_content

    name = next(filter(project.tree.is_file, CONTENT_FILES), None)
    if name is None:
        yield Content(project, project.tree, None, final=True)
    elif tree := open_content(project.tree, name):
        with tree:
            yield Content(project, tree, "", final=True)
    else:
        yield None


def _folder_content(project: Project, building: bool) -> Content | None:
    tree = project.tree
    folder = project.build.path("contentdir")
    if folder is None:
        return Content(project, tree, None, final=True) if _packs_nothing(project.build) else None
    if tree.is_dir(folder) and not tree.escapes(folder):
        return Content(project, tree, folder, final=building)
    return None


def _packs_nothing(build: Build) -> bool:
    """Whether a build file really has no `contentdir`, as opposed to a broken or misspelled one."""
    if not build.documents or not build.parsed or build.top.get("contentdir"):
        return False
    misspelled = nearest("contentdir", build.top.entries.keys() - {"contentdir"})
    return not misspelled and build.profile != "dev"  # `lzc-cli project` supplies a dev build's files


def _first_missing(tree: Tree, folder: str, path: str) -> str | None:
    """The first part of `path` that does not exist. Names are compared exactly, as on the box."""
    for name in filter(None, path.split("/")):
        kind = tree.listing(folder).get(name)
        if kind is None:
            return join(folder, name)
        if kind == "link":  # it may point into the image
            return None
        folder = join(folder, name)
    return None


def _run_by(script: Mention, text: str) -> Iterator[Mention]:
    own_folder = posixpath.dirname(f"{CONTENT_MOUNT}/{script.path}")
    for word, use in script_uses(text, own_folder=own_folder):
        path = content_path(word, script.service)
        if path:
            mention = script._replace(path=path, use=use)
            if mention.is_run:
                yield mention
