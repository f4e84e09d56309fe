"""The record of what lzcres installed for one agent. Anything not listed belongs to the user."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from lzcres_cli.box.export.tool_rules import ToolRules
from lzcres_cli.core.atomic import write_atomic
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.hosts.base import Approval, Setting, present
from lzcres_cli.project.tree import FolderTree

FILE = "lzcres-export.json"
VERSION = 1
NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_MAX_BYTES = 64 << 20

ResourceKey = tuple[str, str]  # package and resource id
RELAY_ORIGIN = ("lzcres", "relay")


@dataclass(frozen=True, slots=True)
class OwnedItem:
    origin: ResourceKey
    written: JsonObject  # a server's entry, or a skill's digest and executable files
    # Recorded just before it is written. The next run after a kill checks whether that happened.
    pending: JsonObject | None = None


@dataclass(frozen=True, slots=True)
class ExportRecord:
    root: str = ""
    skills: dict[str, OwnedItem] = field(default_factory=dict)
    servers: dict[str, OwnedItem] = field(default_factory=dict)
    settings: list[Setting] = field(default_factory=list)
    rules: ToolRules | None = None  # see `earlier_rules` for a record that has none
    created: list[str] = field(default_factory=list)  # the files and folders that did not exist
    table_depth: int = 0  # how many of the keys to the MCP entries lead to the first table that did not exist


def settled(
    owned: Mapping[str, OwnedItem], has_arrived: Callable[[str, JsonObject, JsonObject], bool]
) -> dict[str, OwnedItem]:
    """The items with nothing pending. `has_arrived` gets a name, its last version and its pending one."""
    items = {}
    for name, item in owned.items():
        if item.pending is None:
            items[name] = item
        elif has_arrived(name, item.written, item.pending):
            items[name] = OwnedItem(item.origin, item.pending)
        elif item.written:
            items[name] = OwnedItem(item.origin, item.written)
    return items


def read_record(folder: Path) -> ExportRecord:
    tree = FolderTree(folder, any_case=True)
    path = folder / FILE
    if not tree.exists(FILE):
        return ExportRecord()
    try:
        data = json.loads(tree.read(FILE, _MAX_BYTES))
        if data["version"] > VERSION:
            message = _("{path:.200} was written by a newer version of lzcres.", path=path)
            raise UsageError(message, _("Upgrade lzcres."))
        settings = [_setting(item) for item in data.get("settings", ())]
        return ExportRecord(
            str(data["root"]),
            _owned(data["skills"]),
            _owned(data["servers"]),
            settings,
            _rules(data["tools"]) if "tools" in data else None,
            list(_strings(data.get("created", []))),
            int(data.get("table_depth", 0)),
        )
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise UsageError(
            _("The record {path:.200} is corrupt.", path=path),
            _("Restore or delete it. Without it, lzcres no longer updates or removes what it has installed."),
        ) from None


def _owned(table: Any) -> dict[str, OwnedItem]:
    if not all(map(NAME.fullmatch, table)):  # names become paths that may be deleted
        raise ValueError
    return {
        name: OwnedItem(
            (str(item["package"]), str(item["id"])),
            dict(item["written"]),
            dict(item["pending"]) if "pending" in item else None,
        )
        for name, item in table.items()
    }


def _setting(item: Any) -> Setting:
    if not item["keys"]:
        raise ValueError
    return Setting(tuple(map(str, item["keys"])), item["value"], bool(item["is_item"]))


def _rules(table: Any) -> ToolRules:
    if table.keys() - {"allow", "deny", "approve"} or table.get("approve") not in (None, *get_args(Approval)):
        raise ValueError
    return ToolRules(_strings(table.get("allow", [])), _strings(table.get("deny", [])), table.get("approve"))


def _strings(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError
    return tuple(value)


def write_record(folder: Path, record: ExportRecord) -> None:
    """Write the record if it has changed. It is private, because it may contain the relay's URL."""
    data: JsonObject = {
        "version": VERSION,
        "root": record.root,
        "skills": _as_table(record.skills),
        "servers": _as_table(record.servers),
    }
    data |= present(settings=[setting._asdict() for setting in record.settings])
    if rules := record.rules:
        data["tools"] = present(allow=rules.allow, deny=rules.deny, approve=rules.approve)
    data |= present(created=record.created, table_depth=record.table_depth)
    path = folder / FILE
    content = json.dumps(data, indent=2).encode() + b"\n"
    if path.exists():
        is_due = path.read_bytes() != content
    else:
        is_due = bool(record.skills or record.servers or record.settings or data.get("tools"))
    if is_due:
        write_atomic(path, content, 0o600)


def _as_table(owned: Mapping[str, OwnedItem]) -> JsonObject:
    table = {}
    for name, item in sorted(owned.items()):
        package, resource = item.origin
        table[name] = {
            "package": package,
            "id": resource,
            "written": item.written,
            **present(pending=item.pending),
        }
    return table
