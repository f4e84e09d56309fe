"""Rules for the fields that MCP defines for a tool."""

from collections.abc import Iterator, Sequence
from typing import Any

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, listed, ngettext
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.tool.listed import ListedTool, example, quoted_json
from lzcres_cli.lint.rules.tool.replies import describe, hint_for, name_clients
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.mcp.protocol.replies import tool_mismatches

_MAX_NAMES = 5
_OWN_RULES = (("inputSchema",), ("inputSchema", "type"), ("outputSchema", "type"))
_NO_ARGUMENTS = {"type": "object", "properties": {}}

MALFORMED = Rule(
    "tool-malformed",
    "error",
    N_("A tool has no name, or one of its fields has the wrong type."),
    N_(
        "Typed clients validate the whole tool list at once, "
        "so one malformed tool makes all tools unavailable."
    ),
    N_("Observed with the Python SDK 2.4.1 or the TypeScript SDK 1.32.3 client, depending on the field."),
    example(name=None),
    example(),
    "tool",
)


def report_unnamed(tool: ListedTool) -> None:
    message = _("Tool {tool} has no name, so the Python and TypeScript SDKs reject the tool list.")
    tool.report(MALFORMED, message, _("Give each tool a `name` and an `inputSchema`."))


def check_types(tool: ListedTool, classic: bool) -> bool:
    """Return whether the SDKs accept every field that has no rule of its own."""
    for each in tool_mismatches(tool.definition, modern=not classic):
        if each.path not in _OWN_RULES:
            message = _("{field} of tool {tool} is {value}, so the tool list is rejected by {sdks}.")
            values = {"value": describe(each), "sdks": name_clients(each.clients), "advice": hint_for(each)}
            tool.report(MALFORMED, message, "{advice}", each.path, severity=None, **values)
            return False
    return True


NO_DESCRIPTION = Rule(
    "tool-no-description",
    "warning",
    N_("A tool has no description."),
    N_("A model uses the descriptions to choose a tool."),
    N_("The field is optional in MCP, so clients still accept the tool."),
    example(description=None),
    example(),
    "tool",
)


def check_description(tool: ListedTool) -> None:
    if isinstance(description := tool.definition.get("description", ""), str) and not description.strip():
        message = _("Tool {tool} has no description, so a model has to guess when to use it.")
        tool.report(NO_DESCRIPTION, message, _("Describe what the tool does and when to use it."))


NO_ANNOTATIONS = Rule(
    "tool-no-annotations",
    "note",
    N_("A tool's annotations do not say whether it only reads."),
    N_("Agents then assume that it can destroy data, and ask the user before each call, even of a search."),
    N_("In MCP, `readOnlyHint` is false and `destructiveHint` is true by default."),
    example(annotations=None),
    example(),
    "tool",
)


def check_annotations(where: str, tools: Sequence[Any]) -> Iterator[Finding]:
    """One finding for the whole list, because a server usually lacks them on every tool."""
    names = [tool["name"] for tool in tools if isinstance(at(tool, "name"), str) and _lacks_hints(tool)]
    if names:
        shown = listed(names[:_MAX_NAMES]) + (", ..." if len(names) > _MAX_NAMES else "")
        message = ngettext(
            "{count:d} tool has no annotations, so agents ask before each call: {tools!s}.",
            "{count:d} tools have no annotations, so agents ask before each call: {tools!s}.",
            len(names),
            tools=shown,
        )
        hint = _("Set `readOnlyHint: true` on tools that only read, and `destructiveHint` on the others.")
        yield NO_ANNOTATIONS.at(where, message, hint)


def _lacks_hints(tool: dict[str, Any]) -> bool:
    annotations = tool.get("annotations", {})  # a malformed value has a rule of its own
    return isinstance(annotations, dict) and not annotations.keys() & {"readOnlyHint", "destructiveHint"}


INPUT_TYPE = Rule(
    "tool-input-type",
    "error",
    N_("A tool's `inputSchema` does not have type `object`."),
    N_("The whole tool list fails to load. This mistake is common in tools that take no arguments."),
    N_("Observed with the Python SDK 2.4.1 and TypeScript SDK 1.32.3 clients."),
    example(inputSchema={}),
    example(inputSchema=_NO_ARGUMENTS),
    "tool",
)


def check_input_type(tool: ListedTool) -> bool:
    """Return whether the tool has an input schema that can be checked further."""
    schema = tool.definition.get("inputSchema")
    if isinstance(schema, dict) and schema.get("type") == "object":
        return True
    message = _(
        '`inputSchema` of tool {tool} is missing `"type": "object"`, so the Python and TypeScript SDKs '
        "reject the tool list."
    )
    hint = _("Set the type. For a tool without arguments, use {example}.")
    tool.report(INPUT_TYPE, message, hint, example=quoted_json(_NO_ARGUMENTS))
    return False


OUTPUT_TYPE = Rule(
    "tool-output-type",
    "error",
    N_("A tool's `outputSchema` does not have type `object`."),
    N_("Protocol versions before 2026-07-28 allow no other type, so the whole tool list fails to load."),
    N_("Reported in opentokenz/mcpx#28, and observed with the TypeScript SDK 1.32.3."),
    example(outputSchema={"description": "The new todo."}),
    example(outputSchema={"type": "object", "description": "The new todo."}),
    "tool",
)


def check_output_type(tool: ListedTool, classic: bool) -> bool:
    """Return whether the tool has an output schema that can be checked further."""
    if not isinstance(schema := tool.definition.get("outputSchema"), dict):
        return False
    if not classic or schema.get("type") == "object":
        return True
    message = _(
        '`outputSchema` of tool {tool} is missing `"type": "object"`, '
        "so the TypeScript SDK rejects the tool list."
    )
    tool.report(OUTPUT_TYPE, message, _("Wrap the result in an object, or remove `outputSchema`."))
    return False
