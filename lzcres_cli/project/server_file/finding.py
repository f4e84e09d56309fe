"""Finds the server files in a project's content folder, or in a package's content archive."""

import gzip
import zlib
from contextlib import suppress
from typing import BinaryIO, cast

from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.project.lpk.archive import LpkTree
from lzcres_cli.project.lpk.member import ArchiveError
from lzcres_cli.project.lpk.tar_reader import TarReader
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.server_file import SERVERS_FOLDER, SUFFIX
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.kinds import server_file
from lzcres_cli.project.tree import Tree, join

_MAX_UNPACKED = 1 << 30  # of a compressed archive, which can only be searched by unpacking it


def find_server_files(project: Project) -> list[ServerFile]:
    documents = _in_package(project) if project.packed else _in_project(project)
    return [server_file(document) for document in documents.values()]


def _in_project(project: Project) -> dict[str, Document]:
    content = project.build.path("contentdir")
    in_content = {} if content is None else _in_folder(project.tree, content)
    # If both folders have a file, the one in the content is a copy.
    return in_content | _in_folder(project.tree, SERVERS_FOLDER)


def _in_folder(tree: Tree, folder: str) -> dict[str, Document]:
    names = [name for name in tree.listing(folder) if name.endswith(SUFFIX) and not name.startswith(".")]
    return {name: read_document(tree, join(folder, name)) for name in names}


def _in_package(project: Project) -> dict[str, Document]:
    tree = project.tree
    # The content is the app's own. If it cannot be read, that says nothing about a server file.
    with suppress(ArchiveError, OSError, EOFError, zlib.error):
        if entry := tree.entry("content.tar"):
            with tree.open("content.tar") as file:
                return _in_archive(tree.label("content.tar"), file, entry.size)
        if any(SUFFIX in source.text for source in project.sources):
            with tree.open("content.tar.gz") as file, gzip.GzipFile(fileobj=file) as unpacked:
                size = unpacked.seek(_MAX_UNPACKED)
                return _in_archive(tree.label("content.tar.gz"), cast(BinaryIO, unpacked), size)
    return {}


def _in_archive(label: str, file: BinaryIO, size: int) -> dict[str, Document]:
    return _in_folder(LpkTree(label, file, size, "v2", TarReader(file, size).members()), "")
