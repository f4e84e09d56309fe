"""Finds the server files in a project's content folder, or in a package's content archive."""

from contextlib import suppress
from typing import BinaryIO, cast

from lzcres_cli.project.project import Project
from lzcres_cli.project.server_file import SERVERS_FOLDER, SUFFIX, ServerFile, server_files
from lzcres_cli.project.tree import Tree

_MAX_UNPACKED = 1 << 30  # of a compressed archive, which can only be searched by unpacking it


def find_server_files(project: Project) -> list[ServerFile]:
    return _packed(project) if project.packed else _unpacked(project)


def _unpacked(project: Project) -> list[ServerFile]:
    # A file in the last folder is the original, and one of the same name in the content is its copy.
    folders = (folder for folder in (project.build.path("contentdir"), SERVERS_FOLDER) if folder is not None)
    return list(dict(each for folder in folders for each in server_files(project.tree, folder)).values())


def _packed(project: Project) -> list[ServerFile]:
    import gzip
    import zlib

    from lzcres_cli.project.lpk.archive import LpkTree
    from lzcres_cli.project.lpk.member import ArchiveError
    from lzcres_cli.project.lpk.tar_reader import TarReader

    def read(tree: Tree, name: str, file: BinaryIO, size: int) -> list[ServerFile]:
        content = LpkTree(tree.label(name), file, size, "v2", TarReader(file, size).members())
        return [each for _id, each in server_files(content, "")]

    tree = project.tree
    # The content is the app's own. If it cannot be read, that says nothing about a server file.
    with suppress(ArchiveError, OSError, EOFError, zlib.error):
        if (entry := tree.entry("content.tar")) is not None:
            with tree.open("content.tar") as file:
                return read(tree, "content.tar", file, entry.size)
        if any(SUFFIX in source.text for source in project.sources):
            with tree.open("content.tar.gz") as file, gzip.GzipFile(fileobj=file) as unpacked:
                return read(tree, "content.tar.gz", cast(BinaryIO, unpacked), unpacked.seek(_MAX_UNPACKED))
    return []
