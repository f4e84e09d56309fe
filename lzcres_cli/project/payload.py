"""Digests and copies the files of a resource."""

import hashlib
import io
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from lzcres_cli.project.tree import Tree


class PayloadFile(NamedTuple):
    open: Callable[[], BinaryIO]
    executable: bool = False

    @classmethod
    def of(cls, content: Path | bytes, executable: bool = False) -> "PayloadFile":
        if isinstance(content, bytes):
            return cls(lambda: io.BytesIO(content), executable)
        return cls(lambda: content.open("rb"), executable)


def content_digest(file: BinaryIO) -> bytes:
    return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").digest()


def digest_files(files: Mapping[str, PayloadFile]) -> str:
    """SHA-256 of the names and contents. lzcres-export.json stores it, so it must not change."""
    total = hashlib.sha256()
    for name in sorted(files):
        with files[name].open() as file:
            total.update(os.fsencode(name) + b"\0" + content_digest(file))
    return total.hexdigest()


def copy_files(files: Mapping[str, PayloadFile], target: Path) -> None:
    """Copy the files, in order, into a new folder. The copies are writable even if the sources are not."""
    target.mkdir(parents=True, exist_ok=True)
    for name, file in files.items():
        path = target / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with file.open() as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        if file.executable:
            mode = path.stat().st_mode
            path.chmod(mode | (mode & 0o444) >> 2)  # whoever can read it can run it


def tree_digest(tree: Tree, folder: str) -> str:
    """`sha256:...` of a folder's names, contents and executable bits, but not its timestamps."""
    members = dict(_members(tree, folder))
    layout = ascii(sorted((name, file and file.executable) for name, file in members.items()))
    files = {name: file for name, file in members.items() if file}
    return "sha256:" + digest_files({"": PayloadFile.of(layout.encode()), **files})


def copy_tree(tree: Tree, folder: str, target: Path) -> None:
    """Copy a folder, including its empty subfolders, to a new one."""
    members = dict(_members(tree, folder))
    copy_files({name: file for name, file in members.items() if file}, target)
    for name, file in members.items():
        if file is None:
            (target / name).mkdir(parents=True, exist_ok=True)


def _members(tree: Tree, folder: str) -> Iterator[tuple[str, PayloadFile | None]]:
    """The files, and the subfolders as None. Links are skipped, because a package cannot contain them."""
    for path, kind in tree.walk(folder):
        name = path.removeprefix(folder + "/")
        if os.name == "nt" and ("\\" in name or ":" in name):
            continue  # only an LPK can have such a name, and on Windows it would escape the folder
        if kind == "dir":
            yield name, None
        elif kind == "file" and (entry := tree.entry(path)):
            yield name, PayloadFile(partial(tree.open, path), bool(entry.mode & 0o100))
