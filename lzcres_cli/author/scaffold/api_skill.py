"""The skill that describes a generated provider: keeps it up to date, and keeps the author's edits."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lzcres_cli.author.openapi.document import mapping, string
from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.skill_text import Subject, skill_files
from lzcres_cli.core.filenames import windows_problem
from lzcres_cli.core.i18n import _, language, normalise, set_language
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import Source
from lzcres_cli.mcp.protocol.names import fingerprint
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.runtime import SKILL_FILE, SKILLS
from lzcres_cli.project.tree import join


def add_skill(
    addition: Addition, server_id: str, endpoint: str, subject: Subject, record: JsonObject
) -> JsonObject:
    """Write the files that the author has not edited or deleted, and return the new record of them."""
    source = addition.export_source(SKILLS)
    skill_id = string(record.get("id")) or _free_id(addition.project, source, server_id)
    folder = join(source, skill_id)
    old_hashes = mapping(record.get("files"))
    skill_language = normalise(string(record.get("language"))) or language()
    with _written_in(skill_language):
        files = skill_files(addition.project, skill_id, endpoint, subject)
        gone = [
            name for name in old_hashes.keys() - files.keys() if re.fullmatch(r"references/[\w-]+\.md", name)
        ]
        if not _is_unedited(addition, folder, SKILL_FILE, old_hashes):  # it may still link to them
            files |= dict.fromkeys(gone, _("This group no longer has any tools.") + "\n")
    for name in sorted(gone):
        if name not in files and _is_unedited(addition, folder, name, old_hashes):
            addition.changes.removed.append(join(folder, name))
            addition.notices.append(_("Removed {path!s}", path=join(folder, name)))
    _write(addition, folder, files, old_hashes)
    hashes = {name: fingerprint(files[name]) for name in sorted(files)}
    return {"id": skill_id, "language": skill_language, "files": hashes}


def _is_unedited(addition: Addition, folder: str, name: str, hashes: JsonObject) -> bool:
    old, _problems = read_source(addition.project.tree, join(folder, name))
    return old is not None and fingerprint(old.text.replace("\r\n", "\n")) == hashes.get(name)


def _write(addition: Addition, folder: str, files: dict[str, str], old_hashes: JsonObject) -> None:
    tree = addition.project.tree
    was_deleted = bool(old_hashes) and not tree.exists(join(folder, SKILL_FILE))
    has_edits = False
    for name, text in files.items():
        path = join(folder, name)
        old = read_source(tree, path)[0] if tree.exists(path) else None
        if old is None:
            # A deleted reference file is written again only if a generated SKILL.md would link to it.
            if not was_deleted and not (name in old_hashes and has_edits):
                addition.changes.new[path] = text
            continue
        current = old.text.replace("\r\n", "\n")
        if current == text:
            continue
        if fingerprint(current) == old_hashes.get(name):
            addition.changes.edited[path] = Source(old.path, text.replace("\n", old.newline), old.bom)
            continue
        has_edits = True
        if fingerprint(text) != old_hashes.get(name):
            message = _("Kept your edits in {path!s}. Check that it still matches the tools.", path=path)
            addition.notices.append(message)


@contextmanager
def _written_in(name: str) -> Iterator[None]:
    """Use the skill's language, which may not be that of whoever updates it."""
    previous = language()
    set_language(name)
    try:
        yield
    finally:
        set_language(previous)


def _free_id(project: Project, source: str, server_id: str) -> str:
    label = (project.package or "").rpartition(".")[2]
    if server_id != "default":
        label += f"-{server_id}"
    words = [word for word in re.findall(r"[a-z0-9]+", label.lower()) if word not in ("claude", "anthropic")]
    base = "-".join(words)[:50].rstrip("-") or "app"
    options = (base, f"{base}-api", *(f"{base}-api-{number}" for number in range(2, 1000)))
    taken = {name.removesuffix(".skill") for name in project.tree.listing(source)}
    return next(option for option in options if option not in taken and not windows_problem(option))
