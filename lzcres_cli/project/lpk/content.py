"""Open the archive of `contentdir` that is inside a package."""

import gzip
import tempfile
import zlib
from contextlib import ExitStack, suppress

from lzcres_cli.project.lpk.archive import LpkTree, read_lpk
from lzcres_cli.project.lpk.member import ArchiveError
from lzcres_cli.project.tree import Tree

CONTENT_FILES = ("content.tar", "content.tar.gz")
MAX_CONTENT_BYTES = 256 << 20


def open_content(package: Tree, name: str) -> LpkTree | None:
    """Return the content as a tree that the caller closes, or None if it is too large or cannot be read."""
    entry = package.entry(name)
    if entry is None or entry.size > MAX_CONTENT_BYTES:
        return None
    with suppress(ArchiveError, OSError, EOFError, zlib.error), ExitStack() as stack:
        copy = stack.enter_context(tempfile.TemporaryFile())  # a member of an archive cannot seek
        with package.open(name) as member:
            stream = gzip.GzipFile(fileobj=member) if name.endswith(".gz") else member
            while chunk := stream.read(1 << 20):
                copy.write(chunk)
                if copy.tell() > MAX_CONTENT_BYTES:
                    return None
        tree = read_lpk(package.label(name), copy)
        stack.pop_all()
        return tree
    return None
