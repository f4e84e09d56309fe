"""Reads a server file as the kind that it is."""

from pathlib import Path

from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.proxy import ProxyFile
from lzcres_cli.project.server_file.rest import RestFile
from lzcres_cli.project.server_file.stdio import StdioFile
from lzcres_cli.project.tree import FolderTree

KINDS: tuple[type[ServerFile], ...] = (RestFile, ProxyFile, StdioFile)


def server_file(document: Document) -> ServerFile:
    """A file that names no kind, which the checks report, reads as a REST API without tools."""
    for kind in KINDS:
        if document.top.get(kind.key):
            return kind(document)
    return RestFile(document)


def load(path: Path) -> ServerFile:
    return server_file(read_document(FolderTree(path.parent), path.name))
