"""Reads an agent's config file, and writes it back unless another program has changed it."""

from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.box.export.agent99_env import EnvEditor
from lzcres_cli.core.atomic import make_folders, write_atomic
from lzcres_cli.core.decode import decode
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.source import Source
from lzcres_cli.formats.editor import Editor
from lzcres_cli.formats.json5.editor import JsonEditor
from lzcres_cli.formats.toml import TomlEditor
from lzcres_cli.formats.values import ABSENT, Keys, Uneditable, Values
from lzcres_cli.formats.yaml.editor import YamlEditor
from lzcres_cli.project.hosts.base import ConfigFormat
from lzcres_cli.project.tree import FolderTree

EDITORS: dict[ConfigFormat, Editor] = {
    "JSON": JsonEditor("JSON"),
    "JSONC": JsonEditor("JSONC"),
    "JSON5": JsonEditor("JSON5"),
    "TOML": TomlEditor(),
    "YAML": YamlEditor(),
    "env": EnvEditor(),
}
_MAX_BYTES = 1 << 20
_MAX_JSON_BYTES = 64 << 20  # Claude Code keeps its history in its config file


@dataclass(slots=True)
class ConfigFile:
    path: Path
    format: ConfigFormat
    data: bytes | None  # None if the file does not exist yet
    source: Source
    text: str  # with the changes that are not saved yet

    @property
    def changed(self) -> bool:
        return self.text != self.source.text

    def table(self, keys: Keys = ()) -> JsonObject:
        """The table under these keys, or raise Uneditable."""
        return EDITORS[self.format].table(self.text, keys)

    def edit(self, changes: Values) -> None:
        """Set values, and remove those that are ABSENT, or raise Uneditable."""
        editor = EDITORS[self.format]
        values = {keys: value for keys, value in changes.items() if value is not ABSENT}
        removed = [keys for keys in changes if keys not in values]
        self.text = editor.drop(editor.put(self.text, values), removed)

    def save(self) -> None:
        """Write the changes, if there are any, or raise UsageError."""
        if not self.changed:
            return
        source = Source("", self.text, self.source.bom)
        try:
            if _read(self.path, self.format) != self.data:
                message = _(
                    "{path:.200} was changed by another program just now, so it was not updated.",
                    path=self.path,
                )
                raise UsageError(message, _("Run the command again."))
            make_folders(self.path.parent)
            write_atomic(self.path, source.encode(), 0o600)  # a new file is private: users add keys to it
        except OSError as error:
            reason = _("Cannot write the file: {reason!s}.", reason=os_reason(error))
            raise not_updated(self.path, Uneditable(reason)) from None
        except Uneditable as error:
            raise not_updated(self.path, error) from None
        self.data = source.encode()
        self.source = source


def read_config(path: Path, config_format: ConfigFormat) -> ConfigFile:
    """Read and decode a config file, or raise Uneditable."""
    try:
        data = _read(path, config_format)
    except OSError as error:
        raise Uneditable(_("Cannot read the file: {reason!s}.", reason=os_reason(error))) from None
    source, problem = decode(str(path), data or b"")
    if problem:
        raise Uneditable(problem.message)
    return ConfigFile(path, config_format, data, source, source.text)


def _read(path: Path, config_format: ConfigFormat) -> bytes | None:
    tree = FolderTree(path.parent, any_case=True)
    if tree.entry(path.name) is None:
        return None
    if not tree.is_file(path.name):
        raise Uneditable(_("This is a folder, a pipe or a device, not a regular file."))
    limit = _MAX_JSON_BYTES if config_format == "JSON" else _MAX_BYTES
    data = tree.read(path.name, limit)
    if len(data) > limit:
        raise Uneditable(_("The file is larger than {size:d} MiB.", size=limit >> 20))
    return data


def not_updated(path: Path, error: Uneditable) -> UsageError:
    place = f"{path}:{error.line}" if error.line else path
    return UsageError(
        _("Cannot update the config file. {place:.200}: {reason!s}", place=place, reason=error.reason),
        _("Fix the file and run the command again to add the MCP entries."),
    )
