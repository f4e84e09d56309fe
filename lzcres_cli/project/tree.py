"""A read-only tree of files: a folder on disk, or an LPK (see `lpk.archive`).

Paths are relative, separated by `/`, and have no `.` components. The root is the empty string.
"""

import errno
import io
import os
import posixpath
import stat
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from lzcres_cli.core.source import Source, Span

Kind = Literal["file", "dir", "link", "special"]
MAX_WALK_DEPTH = 100
_FIRST_READ = 64 * 1024
_IGNORES_CASE = sys.platform in ("win32", "darwin")


class Entry(NamedTuple):
    kind: Kind
    size: int = 0
    mode: int = 0o644


def join(*parts: str) -> str:
    """Join and normalize paths. A path outside the root keeps its leading `..`."""
    path = "/".join(parts)  # much faster than `posixpath.join`
    if path[:1] == "/" or "//" in path:  # a part may be empty or absolute, where the two differ
        path = posixpath.join(*parts)
    path = posixpath.normpath(path)
    return "" if path == "." else path


class Tree(ABC):
    @abstractmethod
    def listing(self, folder: str) -> Mapping[str, Kind]:
        """The sorted entries of a folder, or none if it is not a folder. Symlinks are not followed."""

    @abstractmethod
    def entry(self, path: str, follow: bool = True) -> Entry | None:
        """The entry at `path`, or None if it does not exist or is a broken symlink that was followed."""

    @abstractmethod
    def open(self, path: str) -> BinaryIO:
        """Open a regular file for reading. Raise OSError for anything else."""

    @abstractmethod
    def label(self, path: str) -> str:
        """The path as it is shown to the user."""

    def escapes(self, path: str) -> bool:
        """Whether a symlink in `path` points outside the tree."""
        return False

    def read(self, path: str, limit: int) -> bytes:
        """Read at most `limit + 1` bytes, so that the caller can detect a file that is too large."""
        with self.open(path) as file:
            # Asking for the whole limit at once would allocate it for every small file.
            data = file.read(min(limit + 1, _FIRST_READ))
            if len(data) == _FIRST_READ:
                data += file.read(limit + 1 - len(data))
            return data

    def place(self, path: str) -> Span | str:
        """The location for a finding about a whole path: a file's first character, or a folder."""
        entry = self.entry(path, follow=False)
        label = self.label(path)
        return Source(label, "").span(0, 0) if entry and entry.kind != "dir" else label

    def is_dir(self, path: str) -> bool:
        entry = self.entry(path)
        return entry is not None and entry.kind == "dir"

    def is_file(self, path: str) -> bool:
        entry = self.entry(path)
        return entry is not None and entry.kind == "file"

    def exists(self, path: str) -> bool:
        return self.entry(path, follow=False) is not None

    def walk(
        self, folder: str, skip: Callable[[str], bool] | None = None, _depth: int = 0
    ) -> Iterator[tuple[str, Kind]]:
        """Yield everything below `folder`, parents first. Symlinks are not followed.

        If `skip` returns True for a folder, the folder is yielded but its contents are not.
        """
        if _depth > MAX_WALK_DEPTH:
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG), self.label(folder))
        for name, kind in self.listing(folder).items():
            path = f"{folder}/{name}" if folder else name
            yield path, kind
            if kind == "dir" and not (skip and skip(path)):
                yield from self.walk(path, skip, _depth + 1)


class FolderTree(Tree):
    """A folder on disk. Listings are cached, so create a new tree to see changes.

    Paths must be spelled as they are on disk, as on Linux and on a box, so that a project gets the same
    verdict on every system. Pass `any_case` for the files of other programs on this system.
    """

    def __init__(self, root: Path, any_case: bool = False) -> None:
        self.root = true_case(Path(os.path.abspath(root)))
        self._check_spelling = _IGNORES_CASE and not any_case
        self._base = os.path.join(self.root, "")
        self._label = display_path(self.root)
        self._listings: dict[str, dict[str, Kind]] = {}

    def disk_path(self, path: str) -> Path:
        return self.root / path

    def _on_disk(self, path: str) -> str:
        """The full path. Concatenation is measurably faster than `join` with thousands of skills."""
        is_absolute = path[:1] == "/" or path[1:2] == ":"
        return os.path.join(self._base, path) if is_absolute else self._base + path

    def _misspelled(self, path: str) -> bool:
        """Whether `path` can be found only because this system ignores case, backslashes or final dots."""
        if not path or os.path.isabs(path):
            return False
        folder, _slash, name = path.rpartition("/")
        if name not in ("", ".", ".."):
            with suppress(PermissionError):
                names = self.listing(folder)
                loose = name.rstrip(". ").casefold()
                if name not in names and ("\\" in name or any(n.casefold() == loose for n in names)):
                    return True
        return self._misspelled(folder)

    def listing(self, folder: str) -> Mapping[str, Kind]:
        if self._check_spelling and folder not in self._listings and self._misspelled(folder):
            return {}
        if folder not in self._listings:
            try:
                with os.scandir(self._on_disk(folder)) as entries:
                    names = sorted((entry.name, _listed_kind(entry)) for entry in entries)
            except PermissionError as error:
                error.filename = self.label(folder)
                raise  # an unreadable folder must not look like an empty one
            except (OSError, ValueError):
                names = []
            self._listings[folder] = dict(names)
        return self._listings[folder]

    def entry(self, path: str, follow: bool = True) -> Entry | None:
        try:
            status = os.stat(self._on_disk(path), follow_symlinks=follow)
        except (OSError, ValueError):
            return None
        if self._check_spelling and self._misspelled(path):
            return None
        kind = _KINDS.get(stat.S_IFMT(status.st_mode), "special")
        mode = stat.S_IMODE(status.st_mode)
        if sys.platform == "win32" and kind == "file":  # the mode that a build gives it
            with suppress(OSError):
                mode = 0o755 if is_program(self._on_disk(path)) else 0o644
        return Entry(kind, status.st_size, mode)

    def open(self, path: str) -> BinaryIO:
        folder, _slash, name = path.rpartition("/")
        listed = self._listings.get(folder, {}).get(name) == "file"
        if not listed and not self.is_file(path):  # opening a FIFO would block
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.label(path))
        return open(self._on_disk(path), "rb", buffering=io.DEFAULT_BUFFER_SIZE)  # saves a system call

    def label(self, path: str) -> str:
        return join(self._label, path) or "."

    def escapes(self, path: str) -> bool:
        root = Path(os.path.realpath(self.root))
        real = Path(os.path.realpath(root / path))
        # A path written with `..` leaves the project explicitly, which the builder allows.
        return not real.is_relative_to(root) and real != Path(os.path.normpath(root / path))


class DraftTree(FolderTree):
    """A folder as it would be once some files are saved, including files that do not exist yet.

    The keys of `drafts` are paths on disk: absolute, or relative to the current folder.
    """

    def __init__(self, root: Path, drafts: Mapping[Path, bytes]) -> None:
        super().__init__(root)
        self._drafts = {Path(os.path.abspath(path)): data for path, data in drafts.items()}
        self._folders: dict[Path, dict[str, Kind]] = {}  # what the drafts add to each folder
        for file in self._drafts:
            self._folders.setdefault(file.parent, {})[file.name] = "file"
            for folder in file.parents[:-1]:
                self._folders.setdefault(folder.parent, {})[folder.name] = "dir"

    def _absolute(self, path: str) -> Path:
        return Path(os.path.normpath(self._on_disk(path)))

    def _draft(self, path: str) -> bytes | None:
        return self._drafts.get(self._absolute(path)) if self._drafts else None

    def listing(self, folder: str) -> Mapping[str, Kind]:
        saved = super().listing(folder)
        if not self._drafts:
            return saved
        added = self._folders.get(self._absolute(folder), {})
        return dict(sorted({**added, **saved}.items()))

    def entry(self, path: str, follow: bool = True) -> Entry | None:
        saved = super().entry(path, follow)
        draft = self._draft(path)
        if draft is not None:
            return (saved or Entry("file"))._replace(size=len(draft))
        if saved is None and self._absolute(path) in self._folders:
            return Entry("dir", mode=0o755)
        return saved

    def open(self, path: str) -> BinaryIO:
        draft = self._draft(path)
        return super().open(path) if draft is None else io.BytesIO(draft)


_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "dir", stat.S_IFLNK: "link"}


def _listed_kind(entry: os.DirEntry[str]) -> Kind:
    if entry.is_symlink():
        return "link"
    if entry.is_dir():
        return "dir"
    return "file" if entry.is_file() else "special"


def is_program(path: str) -> bool:
    """Detect a script or an ELF program by its first bytes. Windows has no executable bit."""
    with open(path, "rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF"))


def true_case(path: Path) -> Path:
    """Spell an absolute path as it is on disk. On Windows, the user may have typed it in another case."""
    if sys.platform == "win32":
        with suppress(OSError, ValueError):
            real = Path(os.path.realpath(path))
            if real == path:  # equal except for case, so not a link
                return real
    return path


def display_path(path: Path) -> str:
    """Format a path relative to the current folder if possible, with `/` on every system."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except (ValueError, OSError):  # another drive, or the current folder is gone
        return path.as_posix()
