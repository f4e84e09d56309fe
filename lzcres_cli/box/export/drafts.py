"""Replaces the copies of skills so that a kill at any point loses nothing.

A new copy is built as a draft, recorded as pending, and then renamed into place. The drafts are deleted only
after the record has been updated, so a pending copy is installed exactly if its draft is gone.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lzcres_cli.box.export.record import OwnedItem, settled
from lzcres_cli.box.export.skill_copy import digest_of_copy
from lzcres_cli.core.atomic import adopt, make_folders, rename, swap_folder
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.payload import PayloadFile, copy_files

_NEW = ".lzcres-draft"
_OLD = ".lzcres-draft-old"
DRAFT_FOLDERS = (_NEW, _OLD)


class Drafts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._new = folder / _NEW
        self._old = folder / _OLD

    def make(self, name: str, files: Mapping[str, PayloadFile]) -> str | None:
        """Build a draft, and return its digest."""
        make_folders(self._new)
        copy_files(files, self._new / name)
        adopt(self._new / name)
        return digest_of_copy(self._new / name)

    def install(self, name: str) -> None:
        make_folders(self._old)
        swap_folder(self._new / name, self._folder / name, self._old / name)

    def uninstall(self, name: str) -> None:
        # Renamed first: a half-deleted copy would look as if the user had changed it.
        make_folders(self._old)
        rename(self._folder / name, self._old / name)

    def restore(self) -> None:
        """Put back each copy that a killed run moved away but did not replace."""
        with suppress(OSError):
            for name in os.listdir(self._new):
                if (self._old / name).is_dir() and not os.path.lexists(self._folder / name):
                    rename(self._old / name, self._folder / name)

    def settled(self, owned: Mapping[str, OwnedItem]) -> dict[str, OwnedItem]:
        return settled(owned, self._is_installed)

    def _is_installed(self, name: str, old: JsonObject, new: JsonObject) -> bool:
        if (self._new / name).exists():
            return False
        if self._new.exists() or not old or old.get("digest") == new.get("digest"):
            return True
        return digest_of_copy(self._folder / name) != old.get("digest")  # someone has deleted the drafts

    def clear(self) -> None:
        for folder in (self._new, self._old):  # in this order, `restore` never finds a half-deleted copy
            shutil.rmtree(folder, ignore_errors=True)
