"""Finds the server files in a folder, without loading their model."""

from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.server_file import SUFFIX
from lzcres_cli.project.tree import Tree, join


def documents_in(tree: Tree, folder: str) -> dict[str, Document]:
    """Each server file directly in the folder, by its name."""
    names = [name for name in tree.listing(folder) if name.endswith(SUFFIX) and not name.startswith(".")]
    return {name: read_document(tree, join(folder, name)) for name in names}
