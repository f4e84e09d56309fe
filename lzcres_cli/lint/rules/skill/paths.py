"""Tells a real path in a skill from an example, and finds the file that a wrong path was meant for."""

import posixpath
import re

from lzcres_cli.core.opposites import opposites
from lzcres_cli.core.safe import nearest
from lzcres_cli.lint.rules.subjects import Contents
from lzcres_cli.project.skill import SkillFile
from lzcres_cli.project.tree import join

_PLACEHOLDER = (
    r"(?i)[{}<>$*\[\]|…\"'`]|\.\.\.|%s|xxx|path/to|your[-_]|^[^./]*$"  # the last: a bare word such as `url`
    r"|^(?:www\.|[\w.-]+\.(?:com|org|net|io|dev|cn)(?:/|$))"
)
_SAME_SUFFIXES = ({".yml", ".yaml"}, {".md", ".markdown"}, {".jpg", ".jpeg"})
_MAX_COMPARED = 200


def is_placeholder(path: str) -> bool:
    return bool(re.search(_PLACEHOLDER, path))


def intended_file(skill: SkillFile, path: str, contents: Contents) -> str | None:
    """The one file that a missing path nearly matches, relative to the skill. None if several do."""
    inside = len(skill.folder) + 1 if skill.folder else 0
    files = [file[inside:] for file, kind in contents if kind == "file" and file != skill.path]
    path = join(path.replace("\\", "/")).lower()
    folder, name = posixpath.split(path)
    nearby = [file for file in files if posixpath.dirname(file).lower() == folder][:_MAX_COMPARED]
    matches = (
        [file for file in files if file.lower() == path]
        or [file for file in files if _is_moved(path, file.lower())]
        or [file for file in nearby if _is_typo(name, posixpath.basename(file))]
    )
    return matches[0] if len(matches) == 1 else None


def _is_moved(written: str, real: str) -> bool:
    """Whether a file is in another folder. `install/run.sh` and `uninstall/run.sh` are different files."""
    *folders, name = written.split("/")
    *real_folders, real_name = real.split("/")
    if name != real_name or name == "readme.md":
        return False
    return all(opposites(folder[:100]).isdisjoint(folders) for folder in set(real_folders) - set(folders))


def _is_typo(written: str, real: str) -> bool:
    """Whether two file names differ by a typo. `part-1.md` and `part-2.md` are different files."""
    stem, suffix = posixpath.splitext(written[:100])
    real_stem, real_suffix = posixpath.splitext(real[:100])
    if suffix != real_suffix.lower():
        return stem == real_stem.lower() and {suffix, real_suffix.lower()} in _SAME_SUFFIXES
    same_numbers = re.findall(r"\d+", stem) == re.findall(r"\d+", real_stem)
    return same_numbers and nearest(stem, [real_stem], 0.85) is not None
