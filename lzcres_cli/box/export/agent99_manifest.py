"""Keeps 99agent's vertical manifest in step with what is installed. What the user adds to the file stays."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lzcres_cli.box.export.config_file import ConfigFile, not_updated, read_config
from lzcres_cli.box.export.record import OwnedItem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.values import Keys, Uneditable, descend

_HEADER = {"manifestVersion": 1, "name": "lazycat"}
_SKILLS = "skills/"
_MARK = " (exported by lzcres)"  # ends the description of each of our servers
_OUR_KEYS = ("url", "command", "args", "tools")


def plan_manifest(path: Path, skills: Sequence[str], servers: Mapping[str, OwnedItem] | None) -> ConfigFile:
    """The manifest with these skills and servers, not yet saved. With None, its servers stay as they are."""
    try:
        file = read_config(path, "JSON")
        if file.data is None and not (skills or servers):
            return file
        data = file.table()
        values: dict[Keys, Any] = {(key,): value for key, value in _HEADER.items() if key not in data}
        old_servers = _list(data, "mcpServers", dict)
        if servers is not None:
            new_servers = _servers(old_servers, servers)
            if new_servers != old_servers or "mcpServers" not in data:
                values[("mcpServers",)] = new_servers
        sandbox = descend(data, ("sandbox",))
        old_folders = _list(sandbox, "skills", str)
        folders = [folder for folder in old_folders if _is_the_users(folder, path.parent, skills)]
        folders += [_SKILLS + name for name in skills]
        if folders != old_folders or "skills" not in sandbox:
            values["sandbox", "skills"] = folders
        file.edit(values)
    except Uneditable as error:
        raise not_updated(path, error) from None
    return file


def is_blank_manifest(path: Path) -> bool:
    try:
        file = read_config(path, "JSON")
        return file.table() == {**_HEADER, "mcpServers": [], "sandbox": {"skills": []}}
    except Uneditable:
        return False


def _list(table: JsonObject, key: str, kind: type) -> list[Any]:
    found = table.get(key) or []
    if not isinstance(found, list) or not all(isinstance(item, kind) for item in found):
        raise Uneditable(_("{key} is not a valid list.", key=key))
    return found


def _is_the_users(folder: str, base: Path, ours: Sequence[str]) -> bool:
    name = folder.removeprefix(_SKILLS)
    return name == folder or (name not in ours and (base / folder).is_dir())


def _servers(old: list[JsonObject], servers: Mapping[str, OwnedItem]) -> list[JsonObject]:
    ours = {str(entry.get("name")): entry for entry in old if str(entry.get("description")).endswith(_MARK)}
    entries = [entry for entry in old if str(entry.get("name")) not in ours]
    taken = {str(entry.get("name")) for entry in entries}
    for name, item in sorted(servers.items()):
        if name not in taken:
            added = {key: value for key, value in ours.get(name, {}).items() if key not in _OUR_KEYS}
            description = "/".join(item.origin) + _MARK
            entries.append({"name": name, **item.written, **added, "description": description})
    return entries
