"""An LPK as a read-only tree. Nothing is ever extracted."""

import errno
import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, BinaryIO, Literal, Self, cast

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.progress import Progress, no_progress
from lzcres_cli.core.safe import printable
from lzcres_cli.project.lpk.member import ArchiveError, Member, damaged, over_limit
from lzcres_cli.project.lpk.tar_reader import TarReader
from lzcres_cli.project.lpk.zip_reader import zip_members
from lzcres_cli.project.tree import MAX_WALK_DEPTH, Entry, Kind, Tree, display_path

MAX_ENTRIES = 200_000
_MAX_NAME_TOTAL = 32 << 20
_FOLDER = Entry("dir", 0, 0o755)
# Backslashes and drive letters are unsafe too, because the files may be copied out on Windows.
_UNSAFE = re.compile(r"\A(?:[/\\]|[A-Za-z]:)|(?:\A|[/\\])\.\.(?:[/\\]|\Z)|\0")
_COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}

LpkFormat = Literal["v1", "v2"]


class LpkTree(Tree):
    """The entries of an LPK. Links are listed but never followed, and unsafe names are skipped."""

    def __init__(
        self, name: str, file: BinaryIO, size: int, format: LpkFormat, members: Iterable[Member]
    ) -> None:
        self.format = format
        self.size = size
        self.unsafe: list[str] = []  # names that could be extracted outside the target folder
        self.repeated: list[str] = []
        self.entries: dict[str, Entry] = {"": _FOLDER}
        self._name = name
        self._file = file
        self._openers: dict[str, Callable[[], IO[bytes]]] = {}
        self._listings: dict[str, dict[str, Kind]] = {"": {}}
        self._name_total = 0
        for count, member in enumerate(members, 1):
            self._add(member)
            if max(count, len(self.entries) - 1) > MAX_ENTRIES or self._name_total > _MAX_NAME_TOTAL:
                message = _(
                    "The package has more than {count:,d} entries, or their names total more than 32 MiB.",
                    count=MAX_ENTRIES,
                )
                raise over_limit(message)
        self._listings = {folder: dict(sorted(names.items())) for folder, names in self._listings.items()}

    def _add(self, member: Member) -> None:
        self._name_total += len(member.name)
        parts = [part for part in member.name.split("/") if part not in ("", ".")]
        backslash = self.format == "v1" and "\\" in member.name
        if backslash or _UNSAFE.search(member.name) or not (parts or member.entry.kind == "dir"):
            self.unsafe.append(member.name)
        elif len(parts) > MAX_WALK_DEPTH:
            message = _(
                "{name} is nested more than {limit:d} folders deep.", name=member.name, limit=MAX_WALK_DEPTH
            )
            raise over_limit(message)
        elif parts:
            path = "/".join(parts)
            was_placed = self._place(path, member.entry)
            if was_placed and member.entry.kind == "file":
                self._openers[path] = member.open

    def _place(self, path: str, entry: Entry) -> bool:
        """Add an entry. The last file wins, as in extraction; files and folders never replace each other."""
        folder, _slash, name = path.rpartition("/")
        if folder not in self._listings and not self._place(folder, _FOLDER):
            return False
        if old := self.entries.get(path):
            if (old.kind, entry.kind) != ("dir", "dir"):
                self.repeated.append(path)
            if "dir" in (old.kind, entry.kind):
                return False
        if entry is _FOLDER:  # an implied parent, whose name has not been counted yet
            self._name_total += len(path)
        self.entries[path] = entry
        self._listings[folder][name] = entry.kind
        if entry.kind == "dir":
            self._listings[path] = {}
        return True

    def listing(self, folder: str) -> Mapping[str, Kind]:
        return self._listings.get(folder, {})

    def entry(self, path: str, follow: bool = True) -> Entry | None:
        entry = self.entries.get(path)
        return None if entry and follow and entry.kind == "link" else entry

    def open(self, path: str) -> BinaryIO:
        if not self.is_file(path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.label(path))
        return cast(BinaryIO, self._openers[path]())

    def label(self, path: str) -> str:
        return f"{self._name}/{path}" if path else self._name

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def open_lpk(path: Path, progress: Progress = no_progress) -> LpkTree:
    """Open a package. Raise ArchiveError if it is not an LPK, is damaged, or exceeds a limit."""
    name = display_path(path)
    if not stat.S_ISREG(path.stat().st_mode):  # opening a FIFO would block
        message = _("{path!s} is a folder, a pipe or a device, not a package file.", path=printable(name))
        raise UsageError(message, _("Pass an `.lpk` file. Run `lzcres build` to create one."))
    file = path.open("rb")
    try:
        return read_lpk(name, file, progress)
    except BaseException as error:
        file.close()
        if isinstance(error, ArchiveError):
            error.message = f"{printable(name)}: {error.reason}"
        raise


def read_lpk(name: str, file: BinaryIO, progress: Progress = no_progress) -> LpkTree:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(512)
    # Check only the first bytes: by its last bytes, a tar that ends with a zip file looks like a zip.
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return LpkTree(name, file, size, "v1", zip_members(file, size, progress))
    if start[257:262] == b"ustar":
        return LpkTree(name, file, size, "v2", TarReader(file, size).members())
    raise _not_a_package(start)


def _not_a_package(start: bytes) -> ArchiveError:
    if not start:
        return damaged(_("The file is empty."))
    for magic, program in _COMPRESSORS.items():
        if start.startswith(magic):
            reason = _(
                "The file is compressed with {program!s}, but an LPK must be an uncompressed tar or a zip.",
                program=program,
            )
            return ArchiveError("format", reason, _("Decompress it, or pack it again without compression."))
    if start.startswith(b"version https://git-lfs"):
        reason = _("The file is a Git LFS pointer, not the package itself.")
        return ArchiveError("format", reason, _("Run `git lfs pull`."))
    if start.lstrip().startswith(b"<"):
        reason = _("The file is a web page, not a package.")
        return ArchiveError("format", reason, _("Download it again, using a direct link to the file."))
    reason = _("The file is not an LPK: it is not a tar or zip archive.")
    return ArchiveError("format", reason, _("Pass an `.lpk` file. Run `lzcres build` to create one."))
