"""The record of the files that a server wrote into the content folder under `dev`."""

import hashlib
import json
from contextlib import suppress

from lzcres_cli.project.reading import read_source
from lzcres_cli.project.tree import Tree

WRITTEN_FILE = ".lzcres-written.json"


def file_digest(tree: Tree, path: str) -> str | None:
    with suppress(OSError), tree.open(path) as file:
        digest = hashlib.sha256()
        while chunk := file.read(1 << 20):
            digest.update(chunk)
        return digest.hexdigest()[:16]
    return None


def read_written(tree: Tree) -> dict[str, str]:
    """The digest of each recorded file that is still as the server left it, by its path in the project."""
    record = read_source(tree, WRITTEN_FILE)[0] if WRITTEN_FILE in tree.listing("") else None
    if record:
        with suppress(ValueError, AttributeError, RecursionError):
            entries = json.loads(record.text).items()
            return {path: digest for path, digest in entries if digest and file_digest(tree, path) == digest}
    return {}
