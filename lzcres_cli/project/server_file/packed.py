"""Finds the server files in a package's content archive."""

import gzip
import zlib
from contextlib import suppress
from typing import BinaryIO, cast

from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.project.lpk.archive import LpkTree
from lzcres_cli.project.lpk.member import ArchiveError
from lzcres_cli.project.lpk.tar_reader import TarReader
from lzcres_cli.project.project import Project
from lzcres_cli.project.server_file import SUFFIX
from lzcres_cli.project.server_file.folder import documents_in

_MAX_UNPACKED = 1 << 30  # of a compressed archive, which can only be searched by unpacking it


def packed_documents(project: Project) -> dict[str, Document]:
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
    return documents_in(LpkTree(label, file, size, "v2", TarReader(file, size).members()), "")
