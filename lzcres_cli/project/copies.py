"""The skills that `init` and `add skill` copied into a project, and what their originals were then."""

import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lzcres_cli.project import private
from lzcres_cli.project.payload import PayloadFile
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.runtime import SKILL_FILE
from lzcres_cli.project.skill import RECORD_FILE
from lzcres_cli.project.tree import FolderTree, Kind, Tree, join

TOOL_FILES = {
    ".git", ".hg", ".svn", ".tox", ".venv", ".DS_Store", "__MACOSX", "__pycache__", "node_modules",
    "site-packages",
}  # fmt: skip
_PROJECT_FILES = ("package.yml", "lzc-*.yml", "*.lpk", "AGENTS.md", ".*")


class Original(NamedTuple):
    folder: str  # relative to the project folder
    digests: dict[str, str]


class Payload(NamedTuple):
    files: dict[str, PayloadFile]
    secrets: list[str]
    skipped: list[str]  # what else the user may miss


def read_originals(tree: Tree, source: str) -> dict[str, Original]:
    """The original of each copy in a source folder, by the copy's name."""
    record = read_source(tree, join(source, RECORD_FILE))[0]
    if record:
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            entries = json.loads(record.text).items()
            return {name: Original(str(each["folder"]), dict(each["digests"])) for name, each in entries}
    return {}


def record_text(originals: Mapping[str, Original]) -> str:
    entries = {name: original._asdict() for name, original in originals.items()}
    return json.dumps(entries, indent=2, sort_keys=True) + "\n"


def digests(files: Mapping[str, PayloadFile]) -> dict[str, str]:
    """A digest of each file. Line ends do not count, because git may change them in a checkout."""
    found = {}
    for name, file in files.items():
        digest = hashlib.sha256()
        with file.open() as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk.replace(b"\r", b""))
        found[name] = digest.hexdigest()[:16]
    return found


def _is_secret(tree: Tree, path: str, kind: Kind) -> bool:
    text = private.read_text(tree, path)
    if private.why_private(tree, "", path, text):
        return True
    if kind == "link" and private.why_target_private(tree, path):
        return True
    # Without its entry file there would be no skill to fix. The build stops at the key.
    is_entry_file = path.lower() == SKILL_FILE.lower()
    return not is_entry_file and not private.may_have_samples(path) and bool(private.account_tokens(text))


def payload(skill: Path, target: Path, others: Collection[Path]) -> Payload:
    """What a copy of a skill in the folder `target` has. The `others` are skills of their own."""
    tree = FolderTree(skill)
    found = Payload({}, [], [])
    is_project_root = target.is_relative_to(skill)
    separate = {target, *others}

    def is_foreign(path: str) -> bool:
        return (
            path.rpartition("/")[2] in TOOL_FILES
            or skill / path in separate
            or (is_project_root and "/" not in path and any(map(Path(path).match, _PROJECT_FILES)))
        )

    for path, kind in tree.walk("", is_foreign):
        if kind == "dir":
            continue
        entry = tree.entry(path)
        if is_foreign(path):
            if kind == "file" and private.why_private(tree, "", path):
                found.secrets.append(path)
        elif not entry or entry.kind != "file" or tree.escapes(path) or Path(path).name == ".env":
            found.skipped.append(path)
        elif _is_secret(tree, path, kind):
            found.secrets.append(path)
        else:
            found.files[path] = PayloadFile.of(skill / path, bool(entry.mode & 0o100))
    return found
