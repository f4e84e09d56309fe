"""The files, folders and tables that lzcres had to create. `--remove` deletes them if they are empty."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lzcres_cli.box.export.agent99_manifest import is_blank_manifest
from lzcres_cli.box.export.config_file import ConfigFile, read_config
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.record import ExportRecord
from lzcres_cli.formats.values import ABSENT, Keys, Uneditable
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.project.hosts.base import Agent


def missing_paths(agent: Agent, home: Home) -> list[Path]:
    """What lzcres may create, and does not exist now."""
    return [path for path in _paths(agent, home) if not os.path.lexists(path)]


def with_created(record: ExportRecord, missing: Iterable[Path]) -> ExportRecord:
    """The record, with those of the paths that exist now."""
    created = {str(path) for path in missing if path.exists()}
    return replace(record, created=sorted({*record.created, *created}))


def remove_files(agent: Agent, home: Home, record: ExportRecord) -> None:
    """Raises UsageError if a config file cannot be written."""
    for path in _settings_files(agent, home):
        with suppress(Uneditable):  # then it is not empty
            file = read_config(path, agent.config_format)
            _drop_table(file, agent.keys[: record.table_depth])
            is_blank = not file.text.strip("{} \r\n")
            if is_blank and str(path) in record.created and not path.is_symlink():
                path.unlink(missing_ok=True)
            else:
                file.save()
    if agent.manifest:
        manifest = home.path(agent.folder) / agent.manifest
        if str(manifest) in record.created and is_blank_manifest(manifest):
            manifest.unlink(missing_ok=True)


def remove_folders(agent: Agent, home: Home, created: Iterable[str]) -> None:
    for path in sorted(_paths(agent, home) & set(map(Path, created)), reverse=True):
        with suppress(OSError):  # it is not empty
            path.rmdir()


def _drop_table(file: ConfigFile, keys: Keys) -> None:
    if keys and _is_empty(at(file.table(), *keys)):
        file.edit({keys: ABSENT})


def _is_empty(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_is_empty, value.values()))


def _settings_files(agent: Agent, home: Home) -> Iterator[Path]:
    return map(home.path, filter(None, (*agent.configs, agent.settings_file)))


def _paths(agent: Agent, home: Home) -> set[Path]:
    folder = home.path(agent.folder)
    places = [folder, folder / (agent.manifest or ""), home.path(agent.skills), *_settings_files(agent, home)]
    return {path for place in places for path in (place, *place.parents)}
