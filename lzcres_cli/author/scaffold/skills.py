"""Finds existing skills, and exports them where they are or from a copy.

A package has one source folder for skills, and every entry in it is a skill. So a skill can stay where it
is only if its parent can be that folder.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lzcres_cli.author.scaffold.changes import PendingChanges
from lzcres_cli.author.scaffold.instructions import OWN_SKILLS, SKILL_ID
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.filenames import windows_problem
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.source import Source
from lzcres_cli.lint.rules.skill.repairs import slug
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.project.address import is_resource_name
from lzcres_cli.project.buildfile import BUILD_FILE
from lzcres_cli.project.copies import (
    TOOL_FILES,
    Original,
    Payload,
    digests,
    payload,
    read_originals,
    record_text,
)
from lzcres_cli.project.payload import digest_files
from lzcres_cli.project.runtime import SKILL_FILE, SKILLS, entry_file
from lzcres_cli.project.skill import RECORD_FILE, read_skill
from lzcres_cli.project.tree import FolderTree, display_path, join

DEFAULT_SOURCE = f"resources/{SKILLS}"


def find_skills(folder: Path, depth: int = 8) -> list[Path]:
    """The skills in or below a folder, except those of other projects. The folder may be one itself."""
    tree = FolderTree(folder)

    def search(path: str, left: int) -> Iterator[Path]:
        names = tree.listing(path)
        if "pyvenv.cfg" in names or (path and BUILD_FILE in names) or path.endswith(OWN_SKILLS):
            return
        if entry_file(tree, path, SKILL_FILE):
            yield tree.root / path
            # Other SKILL.md files in a skill are its examples, but a repository may also have `skills`.
            names = {name: kind for name, kind in names.items() if name == SKILLS and not path}
        if not left:
            return
        for name, kind in names.items():
            if kind in ("dir", "link") and name not in TOOL_FILES:
                descends = kind == "dir" or name == SKILLS  # another link may only be a skill itself
                yield from search(join(path, name), left - 1 if descends else 0)

    return _unique(list(search("", depth)))


def _unique(skills: Sequence[Path]) -> list[Path]:
    """Drop repeats. Skills are often linked into an agent's folder: the real folder wins."""
    found: dict[str, Path] = {}
    for skill in sorted(skills, key=lambda each: str(each) != os.path.realpath(each)):
        found.setdefault(os.path.realpath(skill), skill)
    return list(found.values())


def named_skills(argument: str) -> list[Path]:
    """The skills that an argument of `add skill` names, or none if it is the id of a new skill."""
    path = Path(os.path.abspath(os.path.expanduser(argument)))
    if argument and entry_file(FolderTree(path), "", SKILL_FILE):
        return [path]
    if os.path.isfile(path) and entry_file(FolderTree(path.parent), "", SKILL_FILE) == path.name:
        return [path.parent]
    if os.path.basename(argument) == argument and argument not in (".", ".."):
        return []
    if not os.path.lexists(path):
        raise UsageError(_("No such file or folder: {path:.200}.", path=argument))
    skills = find_skills(path)
    if not skills:
        message = _("No skill found in {path:.200}.", path=argument)
        raise UsageError(message, _("Pass a folder that contains SKILL.md."))
    return skills


def choose_source(folder: Path, skills: Sequence[Path]) -> str:
    """The folder to export: the one that has these skills, if it has nothing else that a build rejects."""
    tree = FolderTree(folder)
    parents = {skill.parent for skill in skills if skill.is_relative_to(tree.root)}
    if len(parents) != 1:
        return DEFAULT_SOURCE
    parent = parents.pop()
    if not parent.is_relative_to(tree.root):
        return DEFAULT_SOURCE
    source = join(parent.relative_to(tree.root).as_posix())
    usable = all(
        kind == "dir" and is_resource_name(name) and SKILL_FILE in tree.listing(join(source, name))
        for name, kind in tree.listing(source).items()
        if not name.startswith(".")
    )
    has_instructions = join(source, SKILL_ID) in OWN_SKILLS and SKILL_ID in tree.listing(source)
    is_free = source not in ("", "resources") and not (tree.listing(DEFAULT_SOURCE) or has_instructions)
    is_plain = "$" not in source and parent.resolve() == tree.root.resolve() / source
    return source if usable and is_free and is_plain else DEFAULT_SOURCE


def take_skills(changes: PendingChanges, folder: Path, source: str, skills: Sequence[Path]) -> list[str]:
    """Plan a copy of each skill that is not in `source` yet. Returns notices for the user."""
    tree = FolderTree(folder)
    notices = []
    duplicated = []
    target = Path(os.path.abspath(tree.root / source))
    taken = {_key(name): target / name for name in tree.listing(source)}
    originals = {}
    for skill in _unique(skills):
        in_source = skill.parent == target or skill.resolve().parent == target.resolve()
        if in_source and not skill.name.startswith("."):  # the builder skips a hidden folder
            continue
        name = _skill_id(skill, tree.root)
        files, secrets, skipped = _payload(skill, target, skills)
        shown = display_path(skill)
        if other := taken.get(_key(name)):
            if digest_files(files) == digest_files(_payload(other, target, skills).files):
                continue
            message = _(
                "The skills {path:.200} and {other:.200} would have the same name. No files were changed.",
                path=shown,
                other=display_path(other),
            )
            raise UsageError(message, _("Rename or remove one of the two folders."))
        taken[_key(name)] = skill
        changes.copies[join(source, name)] = files
        with suppress(ValueError):  # no relative path leads to another drive
            originals[name] = Original(Path(os.path.relpath(skill, tree.root)).as_posix(), digests(files))
        if secrets:
            message = _(
                "Not copied from {path:.200}, to keep secrets out of the package: {names!s}.",
                path=shown,
                names=listed(secrets),
            )
            notices.append(message)
        if skipped:
            notices.append(_("Not copied from {path:.200}: {names!s}.", path=shown, names=listed(skipped)))
        if skill.is_relative_to(tree.root):
            duplicated.append(skill)
    if originals:
        _record(changes, tree, source, originals)
    if duplicated:
        message = _(
            "A package exports skills from one folder that contains nothing else, so the skills were "
            "copied to {path:.200}. Edit the copies from now on: the originals are not packaged.",
            path=source,
        )
        notices.append(message)
    return notices


def _key(name: str) -> str:
    return name.casefold().removesuffix(".skill")


def _skill_id(skill: Path, root: Path) -> str:
    """The folder's name if a build accepts it. A repository's name says less than its skill's name."""
    name = read_skill(FolderTree(skill), "").name
    options = [skill.name, slug(skill.name) if skill.name.isascii() else "", slug(name)]
    if skill == root or (skill / ".git").exists():
        options.insert(0, slug(name))
    valid = (each for each in options if is_resource_name(each) and not windows_problem(each))
    return next(valid, f"skill-{short_hash(skill.name)}")


def _payload(skill: Path, target: Path, skills: Sequence[Path]) -> Payload:
    tree = FolderTree(skill)
    found = payload(skill, target, skills)
    name = entry_file(tree, "", SKILL_FILE)
    if name and name not in found.files:
        path = tree.label(name)
        if name in found.secrets:
            raise UsageError(_("Cannot copy {path:.200}: it contains a secret.", path=path))
        raise UsageError(
            _("Cannot copy {path:.200}: it is not a regular file in the skill's folder.", path=path)
        )
    return found


def _record(changes: PendingChanges, tree: FolderTree, source: str, added: dict[str, Original]) -> None:
    """Note the originals, so that `validate` can tell when one is edited instead of its copy."""
    path = join(source, RECORD_FILE)
    changes.edited[path] = Source(tree.label(path), record_text(read_originals(tree, source) | added))
