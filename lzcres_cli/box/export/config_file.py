"""Reads an agent's config file, and writes it back unless another program has changed it."""

from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.core.atomic import make_folders, write_atomic
from lzcres_cli.core.decode import decode
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.safe import quoted
from lzcres_cli.core.source import Source
from lzcres_cli.formats.editor import Editor
from lzcres_cli.formats.values import Uneditable
from lzcres_cli.project.tree import FolderTree


@dataclass(slots=True)
class ConfigFile:
    path: Path
    editor: Editor
    data: bytes | None  # None if the file does not exist yet
    source: Source
    text: str  # with the changes that are not saved yet

    def save(self) -> None:
        """Write the changes, if there are any, or raise UsageError."""
        if self.text == self.source.text:
            return
        try:
            if _read(self.path, _max_bytes(self.editor)) != self.data:
                message = _(
                    "{path:.200} was changed by another program during the export, so it was not updated.",
                    path=self.path,
                )
                raise UsageError(message, _("Run the export again."))
            source = Source("", self.text, self.source.bom)
            make_folders(self.path.parent)
            write_atomic(self.path, source.encode(), 0o600)  # a new file is private: users add keys to it
        except OSError as error:
            reason = _("Cannot write the file: {reason!s}.", reason=os_reason(error))
            raise not_updated(self.path, Uneditable(reason)) from None
        except Uneditable as error:
            raise not_updated(self.path, error) from None
        self.data, self.source = source.encode(), source


def read_config(path: Path, editor: Editor) -> ConfigFile:
    """Read and decode a config file, or raise Uneditable."""
    try:
        data = _read(path, _max_bytes(editor))
    except OSError as error:
        raise Uneditable(_("Cannot read the file: {reason!s}.", reason=os_reason(error))) from None
    if data and len(data) > _max_bytes(editor):
        raise Uneditable(_("The file is larger than {size:d} MiB.", size=_max_bytes(editor) >> 20))
    source, problem = decode(str(path), data or b"")
    if problem:
        raise Uneditable(problem.message)
    return ConfigFile(path, editor, data, source, source.text)


def _max_bytes(editor: Editor) -> int:
    return 64 << 20 if getattr(editor, "dialect", "") == "JSON" else 1 << 20


def _read(path: Path, limit: int) -> bytes | None:
    tree = FolderTree(path.parent, any_case=True)
    if tree.entry(path.name) is None:
        return None
    if not tree.is_file(path.name):
        raise Uneditable(_("This is a folder, a pipe or a device, not a regular file."))
    return tree.read(path.name, limit)


def not_updated(path: Path, error: Uneditable) -> UsageError:
    place = quoted(f"{path}:{error.line}" if error.line else path, 200)
    return UsageError(
        _("Cannot update the config file. {place!s}: {reason!s}", place=place, reason=error.reason),
        _("Fix the file and run the export again to add the MCP entries."),
    )
