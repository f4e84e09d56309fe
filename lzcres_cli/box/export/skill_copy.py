"""What goes into the copy of a skill: its files, and a SKILL.md that every agent can load."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.core.decode import is_garbled
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.emit import block
from lzcres_cli.formats.yaml.frontmatter import set_key
from lzcres_cli.formats.yaml.scalars import yaml_string
from lzcres_cli.project.hosts.base import Host, SkillLimits
from lzcres_cli.project.hosts.spec import MAX_DESCRIPTION
from lzcres_cli.project.payload import PayloadFile, digest_files
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.skill import SkillFile, read_skill
from lzcres_cli.project.tree import MAX_WALK_DEPTH, FolderTree

MAX_FILES = 10_000
MAX_BYTES = 256 << 20
# Created by running a skill or browsing its folder, so they do not count as changes.
_JUNK = {"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"}
# The model reads this, so it is not translated.
_BEHIND_A_RELAY = """

## In this agent

The apps' MCP tools are already connected, as `<app>__<tool>` or through `search_tools`. You have no ticket
and need none, so skip any step above that connects to an MCP server.
"""


@dataclass(frozen=True, slots=True)
class SkillCopy:
    files: dict[str, PayloadFile]  # SKILL.md comes last, so that no agent loads half a skill
    outside: list[str]  # links that lead elsewhere, pipes and devices
    over_limit: list[str]

    @property
    def executable(self) -> list[str]:
        return [name for name, file in self.files.items() if file.executable]

    def fingerprint(self) -> JsonObject:
        return {"digest": digest_files(self.files), "executable": self.executable}


def plan_copy(folder: Path, root: Path, host: Host, name: str, app: str | None, relayed: bool) -> SkillCopy:
    """The copy of the skill in `folder`, under this name. Raises CheckFailed if there can be none.

    If `app` is given, the description starts with it: some agents show only the first few words.
    """
    limits = host.limits
    loadable = _loadable(read_skill(FolderTree(folder), ""), name, limits, app)
    if relayed and re.search(r"(?i)x-hc-user-ticket|\.lzcx\b", loadable):
        loadable += _BEHIND_A_RELAY.replace("\n", "\r\n" if "\r\n" in loadable else "\n")
    text = loadable.encode(errors="replace")
    if limits.entry_bytes and len(text) > limits.entry_bytes:
        message = _(
            "SKILL.md is larger than {limit!s} bytes, so {host!s} would not load it.",
            limit=f"{limits.entry_bytes:,}",
            host=host.title,
        )
        raise CheckFailed(message)
    regular, outside = _list_files(folder, root)
    files: dict[str, PayloadFile] = {}
    over_limit = []
    # If there are too many, the deepest are skipped.
    for file_name in sorted(regular, key=lambda each: (each.count("/"), each)):
        path = regular[file_name]
        status = path.stat()
        is_hidden = not limits.dot_files and "/." in f"/{file_name}"
        is_large = limits.file_bytes and status.st_size > limits.file_bytes
        if is_hidden or is_large or len(files) + 1 == limits.files:
            over_limit.append(file_name)
        else:
            files[file_name] = PayloadFile.of(path, bool(status.st_mode & stat.S_IXUSR))
    files[SKILL_FILE] = PayloadFile.of(text)
    return SkillCopy(files, outside, over_limit)


def _loadable(skill: SkillFile, name: str, limits: SkillLimits, app: str | None) -> str:
    """The text of SKILL.md, with valid frontmatter that has a description and this name."""
    source = skill.source
    if source is None:
        raise CheckFailed(skill.problems[0].message)
    for problem in skill.problems:
        if problem.kind == "encoding" and is_garbled(source):
            raise CheckFailed(problem.message)
    if skill.front.root is None and "\0" in source.text:  # UTF-16 without a byte-order mark
        raise CheckFailed(_("The file is not UTF-8: invalid byte {byte!s}.", byte="0x00"))
    if not app and _has_sound_frontmatter(skill, limits):
        old = skill.field("name")
        if old and old.string == name:
            return source.text
        can_rename = old is None or old.text is not None
        if can_rename and (edits := set_key(source, skill.front, "name", yaml_string(name))):
            return source.edited(edits).text
    return _rewritten(skill, source, name, app)


def _has_sound_frontmatter(skill: SkillFile, limits: SkillLimits) -> bool:
    description = skill.field("description")
    metadata = skill.field("metadata")
    if description is None or not (description.string or "").strip():
        return False
    if any(problem.kind not in ("bom", "encoding") for problem in skill.problems):
        return False
    if metadata and not isinstance(metadata.value, dict):
        return False
    return limits.multiline_description or not any(end in description.span.text for end in "\r\n")


def _rewritten(skill: SkillFile, source: Source, name: str, app: str | None) -> str:
    description = skill.description
    if not description and (node := skill.field("description")):
        description = ", ".join(item.raw for item in node.items if item.raw)[:MAX_DESCRIPTION]
    description = description or skill.first_paragraph()
    if app:
        description = f"[{app}] {description}"[: max(MAX_DESCRIPTION, len(description))]
    fields: JsonObject = {"name": name, "description": description}
    entries = skill.front.root.entries if skill.front.root else {}
    for key, value in entries.items():
        if key not in fields and (key != "metadata" or isinstance(value.value, dict)):
            fields[key] = value.plain()
    head = source.newline.join(("---", *block(fields), "---"))
    gap = "" if skill.front.body_start else source.newline * 2
    return head + gap + skill.body


def _list_files(folder: Path, root: Path) -> tuple[dict[str, Path], list[str]]:
    """The regular files other than SKILL.md, and the names of what cannot be copied."""
    folder = Path(os.path.realpath(folder))
    bounds = (folder, Path(os.path.realpath(root)))
    regular = {}
    outside = []
    total = 0
    for count, (name, path) in enumerate(_walk(folder, "", bounds, ()), 1):
        # On a case-insensitive file system, `skill.md` is SKILL.md, in the source or in the copy.
        is_entry = name.casefold() == SKILL_FILE.casefold()
        if path and path.is_file():
            total += path.stat().st_size
            if not is_entry:
                regular[name] = path
        elif not is_entry and not (path and path.is_dir()):
            outside.append(name)
        if count > MAX_FILES or total > MAX_BYTES:
            message = _(
                "The skill is too large to copy. The limit is {files!s} files and folders, and {size:d} MiB.",
                files=f"{MAX_FILES:,}",
                size=MAX_BYTES >> 20,
            )
            raise CheckFailed(message)
    return regular, outside


def _walk(
    folder: Path, prefix: str, bounds: tuple[Path, ...], above: tuple[Path, ...]
) -> Iterator[tuple[str, Path | None]]:
    """Walk a folder. Links are followed only within `bounds`, to keep the user's private files out."""
    above = (*above, folder)
    for name in sorted(set(os.listdir(folder)) - _JUNK):
        path = folder / name
        if path.is_symlink():
            path = Path(os.path.realpath(path))
        looping = any(parent.is_relative_to(path) for parent in above) or len(above) > MAX_WALK_DEPTH
        if looping or not os.path.exists(path) or not any(map(path.is_relative_to, bounds)):
            yield prefix + name, None
            continue
        yield prefix + name, path
        if path.is_dir():
            yield from _walk(path, f"{prefix}{name}/", bounds, above)


def digest_of_copy(folder: Path) -> str | None:
    """The digest of an installed copy, or None if lzcres cannot have written it (a link, for example)."""
    if folder.is_symlink() or not folder.is_dir():
        return None
    tree = FolderTree(folder)
    try:
        found = [(name, kind) for name, kind in tree.walk("") if _JUNK.isdisjoint(name.split("/"))]
        if any(kind not in ("file", "dir") for _name, kind in found):
            return None
        return digest_files({name: PayloadFile.of(folder / name) for name, kind in found if kind == "file"})
    except OSError:
        return None
