"""Finds the projects, packages and resources that command-line paths refer to."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.project.buildfile import BUILD_FILE, DEFAULT_MANIFEST
from lzcres_cli.project.project import PACKAGE_FILE, Project, Resource, is_project
from lzcres_cli.project.runtime import ENTRY_FILES, SKILLS, entry_file
from lzcres_cli.project.server_file import SERVERS_FOLDER, SUFFIX
from lzcres_cli.project.tree import MAX_WALK_DEPTH, FolderTree, display_path, join, true_case

_SKIPPED = {".git", ".hg", ".svn", ".tools", ".tox", "node_modules", "__pycache__", "site-packages"}
_BUILD_NAME = re.compile(r"lzc-build[\w.-]*\.ya?ml")


class Target(NamedTuple):
    """A project, a built package, what stands outside any project, or a folder that is closed."""

    kind: Literal["project", "package", "standalone", "server-file", "unsearched"]
    path: Path
    build_file: str | None = None  # None: the default build file, and the dev build file next to it
    resources: tuple[Resource, ...] | None = None  # check only these
    part: str | None = None  # check only this file or folder of the project

    @property
    def folder(self) -> Path:
        """The folder whose settings apply."""
        return self.path.parent if self.kind in ("package", "unsearched") else self.path


def locate(path: Path, build_file: str | None = None) -> list[Target]:
    absolute = true_case(Path(os.path.abspath(path)))
    if not os.path.lexists(absolute):
        raise UsageError(_("No such file or folder: {path:.200}.", path=path))
    targets = _in_folder(absolute, build_file) if absolute.is_dir() else _for_file(absolute, build_file)
    if all(target.kind == "unsearched" for target in targets):
        hint = _("Pass a project, a skill folder or an LPK, or run `lzcres init` to create a project.")
        raise UsageError(_("Found nothing to check in {path:.200}.", path=path), hint)
    return targets


def resolve_build_file(folder: Path, name: str) -> str | None:
    """Resolve `-f` relative to the project, as the official builder does, then to the current folder."""
    for candidate in (folder / name, Path(name)):
        if candidate.is_file():
            return Path(os.path.relpath(candidate, folder)).as_posix()
    return None


def _resource_at(tree: FolderTree, folder: str) -> Resource | None:
    kind = next((kind for kind, file in ENTRY_FILES.items() if entry_file(tree, folder, file)), None)
    return Resource(kind, folder.rpartition("/")[2], folder) if kind else None


def _project(folder: Path, build_file: str | None) -> Target:
    if build_file is None:
        return Target("project", folder)
    found = resolve_build_file(folder, build_file)
    if found is None:
        message = _("Build file {name} not found in {folder}.", name=build_file, folder=display_path(folder))
        raise UsageError(message)
    return Target("project", folder, found)


def _in_folder(path: Path, build_file: str | None) -> list[Target]:
    tree = FolderTree(path)
    if not is_project(tree, "", build_file) and (part := _part_of_project(path, build_file)):
        return [part]
    found = list(_search(tree, "", build_file, packed=frozenset(), in_project=False))
    projects = [item for item in found if isinstance(item, str)]
    if build_file:  # with several projects, check those that have this file
        with_file = [folder for folder in projects if resolve_build_file(path / folder, build_file)]
        projects = with_file or projects
    standalone = [item for item in found if isinstance(item, Resource)]
    if projects:  # skills in `.claude` and similar folders are development aids, and are not packed
        standalone = [resource for resource in standalone if not re.search(r"(?:^|/)\.", resource.folder)]
    targets = [_project(path / folder, build_file) for folder in projects]
    targets += [Target("unsearched", item) for item in found if isinstance(item, Path)]
    if standalone:
        targets.append(Target("standalone", path, resources=tuple(standalone)))
    return targets


def _search(
    tree: FolderTree, folder: str, build_file: str | None, packed: frozenset[str], in_project: bool
) -> Iterator[str | Resource | Path]:
    """Yield each project's folder, each resource outside a project, and each path that was not searched.

    `packed` has the folders that the projects above pack, which are checked with those projects.
    """
    if folder.count("/") >= MAX_WALK_DEPTH:
        yield tree.disk_path(folder)
        return
    try:
        names = tree.listing(folder)
    except PermissionError:
        if not folder:
            raise
        yield tree.disk_path(folder)
        return
    if is_project(tree, folder, build_file) and (not in_project or BUILD_FILE in names):
        yield folder
        in_project = True
        project = Project(FolderTree(tree.root / folder))
        inside = [project.build.path("contentdir"), *(export.source for export in project.exports)]
        packed |= {join(folder, path) for path in inside if path}
    elif not in_project and (resource := _resource_at(tree, folder)):
        yield resource
        # A repository can be a skill and also contain more skills, or projects.
        names = {
            name: kind
            for name, kind in names.items()
            if name == SKILLS or BUILD_FILE in tree.listing(join(folder, name))
        }
    if "pyvenv.cfg" in names:
        return
    for name, kind in names.items():
        child = f"{folder}/{name}" if folder else name
        if name in _SKIPPED or child in packed or (in_project and name.startswith(".")):
            continue
        if kind == "dir":
            yield from _search(tree, child, build_file, packed, in_project)
        elif kind == "link" and not in_project and (resource := _resource_at(tree, child)):
            yield resource  # installed skills are often symlinks


def _projects_above(folder: Path, build_file: str | None) -> Iterator[Project]:
    for candidate in folder.parents:
        name = (build_file and resolve_build_file(candidate, build_file)) or BUILD_FILE
        if os.path.isfile(candidate / BUILD_FILE):
            yield Project(FolderTree(candidate), name)


def _part_of_project(path: Path, build_file: str | None) -> Target | None:
    """The target for a folder that is, or contains, resources exported by a project above it."""
    for project in _projects_above(path, build_file):
        root = Path(os.path.abspath(project.tree.label("")))
        folder = path.relative_to(root).as_posix()
        resources = tuple(each for each in project.resources() if f"{each.folder}/".startswith(f"{folder}/"))
        if resources:
            return Target("project", root, project.build_file, resources, folder)
    return None


def _for_file(path: Path, build_file: str | None) -> list[Target]:
    folder = path.parent
    name = path.name
    if path.suffix.lower() == ".lpk":
        return [Target("package", path)]
    tree = FolderTree(folder)
    for kind, wanted in ENTRY_FILES.items():
        if entry_file(tree, "", wanted) == name:
            part = _part_of_project(folder, build_file)
            return [part or Target("standalone", folder, resources=(Resource(kind, folder.name, ""),))]
    if _BUILD_NAME.fullmatch(name):
        return [Target("project", folder, name, part=name)]
    if name in (PACKAGE_FILE, DEFAULT_MANIFEST):
        return [Target("project", folder, build_file or BUILD_FILE, part=name)]
    for project in _projects_above(path, build_file):
        root = Path(os.path.abspath(project.tree.label("")))
        if root / project.manifest_path == path:
            return [Target("project", root, project.build_file, part=project.manifest_path)]
        folders = (SERVERS_FOLDER, project.build.path("contentdir"))
        if name.endswith(SUFFIX) and any(each is not None and root / each == folder for each in folders):
            return [Target("project", root, project.build_file, part=path.relative_to(root).as_posix())]
    return [Target("server-file", folder, part=name)] if name.endswith(SUFFIX) else []
