"""The record of the files that a server wrote into the content folder under `dev`."""

import json

from lzcres_cli.project.reading import read_source
from lzcres_cli.project.tree import Tree

WRITTEN_FILE = ".lzcres-written.json"


def file_digest(tree: Tree, path: str) -> str | None:
    from lzcres_cli.project.payload import content_digest  # hashlib is slow to import

    try:
        with tree.open(path) as file:
            return content_digest(file).hex()[:16]
    except OSError:
        return None


def read_written(tree: Tree) -> dict[str, str]:
    """The digest of each recorded file that is still as the server left it, by its path in the project."""
    if WRITTEN_FILE not in tree.listing(""):
        return {}
    source, _problems = read_source(tree, WRITTEN_FILE)
    try:
        record = json.loads(source.text) if source else None
    except (ValueError, RecursionError):
        return {}
    if not isinstance(record, dict):
        return {}
    return {path: digest for path, digest in record.items() if digest and file_digest(tree, path) == digest}
