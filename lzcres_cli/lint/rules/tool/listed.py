"""What the tool rules share: their subjects, and builders for their examples."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from lzcres_cli.core import jsontext
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.json_schema import SchemaPath
from lzcres_cli.mcp.protocol.replies import tool_mismatches
from lzcres_cli.mcp.protocol.shapes import Mismatch
from lzcres_cli.project.rules.rule import Example

STRING = {"type": "string"}
# Fields whose mismatches are reported by `tool-input-type` and `tool-output-type`.
_OWN_RULES = (("inputSchema",), ("inputSchema", "type"), ("outputSchema", "type"))


@dataclass
class ToolListSubject:
    """A tool list as a server sent it. Its entries may be anything."""

    families: ClassVar[tuple[str, ...]] = ("tool",)
    where: str
    tools: Sequence[Any]


@dataclass
class ToolSubject:
    """An entry of a tool list that has a name."""

    families: ClassVar[tuple[str, ...]] = ("tool",)
    where: str
    name: str
    definition: jsontext.JsonObject
    server: str  # the agent's name for the server
    classic: bool  # the protocol version is older than 2026-07-28
    copies: int  # how many tools have this name, if this is the first of them

    @cached_property
    def malformed_field(self) -> Mismatch | None:
        """The first field that an SDK rejects, apart from the types of the schemas."""
        mismatches = tool_mismatches(self.definition, modern=not self.classic)
        return next((each for each in mismatches if each.path not in _OWN_RULES), None)

    def is_object_schema(self, key: str) -> bool:
        schema = self.definition.get(key)
        return isinstance(schema, dict) and schema.get("type") == "object"

    @property
    def input_schema(self) -> jsontext.JsonObject | None:
        """The input schema, unless the tool has an error that would be reported again in it."""
        if self.malformed_field or not self.is_object_schema("inputSchema"):
            return None
        schema: jsontext.JsonObject = self.definition["inputSchema"]
        return schema


def name_of(tool: object) -> str | None:
    name = tool.get("name") if isinstance(tool, dict) else None
    return name if isinstance(name, str) else None


def dotted(path: SchemaPath) -> str:
    return ".".join(path)


def quoted_json(value: object) -> str:
    return quoted(jsontext.dumps(value, ensure_ascii=False), 40)


def example(name: object = "add_todo", title: object = STRING, copies: int = 1, **fields: object) -> Example:
    """Build a tool list. `title` is the schema of the tool's only argument, and None omits a field."""
    schema = {"type": "object", "properties": {"title": title}}
    hints = {"destructiveHint": False}
    tool = {"name": name, "description": "Add a todo.", "inputSchema": schema, "annotations": hints, **fields}
    line = json.dumps({key: value for key, value in tool.items() if value is not None})
    return {"tools.json": "[\n  " + ",\n  ".join([line] * copies) + "\n]\n"}
