"""Takes a snapshot of a provider's tools, and lists the changes between two snapshots."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from lzcres_cli.author.scenarios.schema_diff import SchemaChange, SchemaDiff
from lzcres_cli.core import jsontext
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import property_names, walk
from lzcres_cli.mcp.protocol import fronts
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.project.tests import Snapshot

_FIELDS = ("name", "title", "description", "annotations", "inputSchema", "outputSchema")


@dataclass(frozen=True, slots=True)
class ToolChange:
    provider: str
    tool: str
    breaking: bool
    message: str


def take_snapshot(listed: Iterable[JsonObject], previous: Snapshot, version: str | None = None) -> Snapshot:
    """A snapshot of these tools, which remembers the names that `previous` had and they lack."""
    tools = {tool["name"]: _stable(tool) for tool in listed}
    arguments = {}
    for name in tools:
        before = property_names(at(previous.tools, name, "inputSchema"))
        now = property_names(at(tools, name, "inputSchema"))
        if removed := before.union(previous.removed_arguments.get(name, ())) - now:
            arguments[name] = removed
    removed_tools = _without_front({*previous.removed_tools, *previous.tools}).difference(tools)
    return Snapshot(tools, removed_tools, arguments, version or previous.package_version)


def is_partial(snapshot: Snapshot) -> bool:
    """Whether it has a server's search tools in place of the tools that they find."""
    return fronts.is_search_front(snapshot.tools.values())


def _without_front(names: Collection[str]) -> frozenset[str]:
    """The names without those of a search front, which comes and goes with the number of tools."""
    if not fronts.is_search_front({"name": name} for name in names):
        return frozenset(names)
    return frozenset(name for name in names if not fronts.role(name))


def _stable(tool: JsonObject) -> JsonObject:
    """The fields that matter to callers, in an order that does not depend on the server."""
    kept = {
        key: jsontext.loads(jsontext.dumps(tool[key], sort_keys=True)) for key in _FIELDS if tool.get(key)
    }
    for key in ("inputSchema", "outputSchema"):
        for _path, schema in walk(kept.get(key)):
            for values in (schema.get("required"), schema.get("enum")):
                if isinstance(values, list):
                    values.sort(key=json.dumps)
    return kept


def compare(provider: str, old: Snapshot, new: Snapshot) -> list[ToolChange]:
    """The changes, breaking ones first."""
    changes = [
        ToolChange(provider, name, breaking, message)
        for name in sorted(_comparable(old, new))
        for breaking, message in _compare_tool(name, old.tools.get(name), new.tools.get(name))
    ]
    return sorted(changes, key=lambda change: not change.breaking)


def _comparable(old: Snapshot, new: Snapshot) -> set[str]:
    """The names whose presence or absence means something."""
    names = old.tools.keys() & new.tools.keys()
    names |= _without_front(old.tools) if new.tools else old.tools.keys()
    if not is_partial(old):  # otherwise, they may have been there all along
        names |= _without_front(new.tools)
    return names


def _compare_tool(name: str, old: JsonObject | None, new: JsonObject | None) -> list[tuple[bool, str]]:
    if new is None:
        return [(True, _("Tool {tool} was removed.", tool=name))]
    if old is None:
        return [(False, _("Tool {tool} was added.", tool=name))]
    old = _stable(old)
    if old == new:
        return []
    found = [*_compare_fields(old, new), *_compare_schemas(old, new)]
    return found or [(False, _("The definition changed in a way that does not affect callers."))]


def _compare_fields(old: JsonObject, new: JsonObject) -> Iterator[tuple[bool, str]]:
    if at(old, "annotations", "readOnlyHint") is True and at(new, "annotations", "readOnlyHint") is not True:
        yield True, _("The tool is no longer read-only.")
    elif old.get("annotations") != new.get("annotations"):
        yield False, _("The annotations changed.")
    if any(old.get(key) != new.get(key) for key in ("title", "description")):
        yield False, _("The description changed.")


def _compare_schemas(old: JsonObject, new: JsonObject) -> Iterator[tuple[bool, str]]:
    for found in SchemaDiff(old.get("inputSchema", {}), new.get("inputSchema", {}), True).differences():
        yield _describe(found, _("Argument {name:.200}", name=found.name) if found.path else _("The input"))
    if "outputSchema" in old and "outputSchema" in new:
        for found in SchemaDiff(old["outputSchema"], new["outputSchema"], False).differences():
            yield _describe(
                found, _("Result field {name:.200}", name=found.name) if found.path else _("The result")
            )
    elif "outputSchema" in old:
        yield True, _("The output schema was removed.")
    elif "outputSchema" in new:
        yield False, _("An output schema was added.")


def _describe(found: SchemaChange, subject: str) -> tuple[bool, str]:
    return found.breaking, _(found.template, subject=subject, **found.fields)
