"""Repairs a tool's definition. A client or a model API rejects a whole list for one bad entry."""

from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import Resolver, invalid_keywords, walk
from lzcres_cli.mcp.protocol.messages import TOOL_HINTS
from lzcres_cli.mcp.protocol.parameters import parameters, with_legal_names
from lzcres_cli.mcp.protocol.patterns import is_portable

_FIELDS = {"title": str, "description": str, "annotations": dict, "outputSchema": dict, "_meta": dict}
_ANNOTATIONS = {"title": str} | dict.fromkeys(TOOL_HINTS, bool)
# These name the provider's resources, which are not passed on.
_UI_KEYS = ("ui", "ui/resourceUri", "openai/outputTemplate")


def portable(tool: JsonObject) -> tuple[JsonObject, dict[str, str]]:
    """The definition without its invalid parts, and the original name of each renamed argument."""
    kept = {key: tool[key] for key, kind in _FIELDS.items() if isinstance(tool.get(key), kind)}
    if not kept.get("description"):
        kept["description"] = kept.get("title") or tool["name"]
    if "annotations" in kept:
        hints = kept["annotations"].items()
        kept["annotations"] = {
            key: value for key, value in hints if isinstance(value, _ANNOTATIONS.get(key, object))
        }
    if "_meta" in kept:
        kept["_meta"] = {key: value for key, value in kept["_meta"].items() if key not in _UI_KEYS}
    if "outputSchema" in kept and not _compiles(kept["outputSchema"]):
        del kept["outputSchema"]
    schema, originals = with_legal_names(parameters(tool["inputSchema"]))
    schema["properties"] = _as_objects(schema["properties"])
    renamed = {legal: name for legal, name in originals.items() if legal != name}
    return {"name": tool["name"], **kept, "inputSchema": schema}, renamed


def _as_objects(properties: JsonObject) -> JsonObject:
    """The TypeScript SDK rejects a property whose schema is `true` or `false`."""
    return {name: {} if each is True else each for name, each in properties.items() if each is not False}


def _compiles(schema: JsonObject) -> bool:
    """Whether clients can validate results with this schema. Some compile it as soon as it is listed."""
    for _path, each in walk(schema):
        if invalid_keywords(each) or not is_portable(each.get("pattern", "")):
            return False
    objects = all(isinstance(each, dict) for each in schema.get("properties", {}).values())
    return objects and not any(Resolver(schema).dangling())
