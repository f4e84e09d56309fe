"""Replaces the copies of skills so that a kill at any point loses nothing.

A new copy is built as a draft, recorded as pending, and then renamed into place. The drafts are deleted only
after the record has been updated, so a pending copy is installed exactly if its draft is gone.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lzcres_cli.box.export.record import OwnedItem
from lzcres_cli.box.export.skill_files import digest_of_copy
from lzcres_cli.core.atomic import adopt, make_folders, rename
from lzcres_cli.project.payload import PayloadFile, copy_files

DRAFT_FOLDERS = (".lzcres-draft", ".lzcres-draft-old")


class Drafts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._new, self._old = (folder / name for name in DRAFT_FOLDERS)

    def make(self, name: str, files: Mapping[str, PayloadFile]) -> str | None:
        """Build a draft, and return its digest."""
        make_folders(self._new)
        copy_files(files, self._new / name)
        adopt(self._new / name)
        return digest_of_copy(self._new / name)

    def install(self, name: str) -> None:
        if os.path.lexists(self._folder / name):
            self.uninstall(name)
        try:
            rename(self._new / name, self._folder / name)
        except OSError:
            self._restore(name)
            raise

    def uninstall(self, name: str) -> None:
        # Renamed first: a half-deleted copy would look as if the user had changed it.
        make_folders(self._old)
        rename(self._folder / name, self._old / name)

    def restore(self) -> None:
        """Put back each copy that a killed run moved away but did not replace."""
        with suppress(OSError):
            for name in os.listdir(self._new):
                self._restore(name)

    def _restore(self, name: str) -> None:
        if (self._old / name).is_dir() and not os.path.lexists(self._folder / name):
            rename(self._old / name, self._folder / name)

    def settle(self, owned: dict[str, OwnedItem]) -> None:
        """Record, for each pending copy, whether it was installed."""
        for name, item in list(owned.items()):
            if item.pending is None:
                continue
            written = item.pending if self._is_installed(name, item.written, item.pending) else item.written
            if written:
                owned[name] = OwnedItem(item.origin, written)
            else:
                del owned[name]

    def _is_installed(self, name: str, old: Mapping[str, object], new: Mapping[str, object]) -> bool:
        if (self._new / name).exists():
            return False
        if self._new.exists() or not old or old.get("digest") == new.get("digest"):
            return True
        return digest_of_copy(self._folder / name) != old.get("digest")  # someone has deleted the drafts

    def clear(self) -> None:
        for folder in (self._new, self._old):  # in this order, `restore` never finds a half-deleted copy
            shutil.rmtree(folder, ignore_errors=True)
