"""Rules for the fields that MCP defines for a tool."""

from collections.abc import Iterator
from typing import Any

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, listed, ngettext
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.tool.listed import ToolListSubject, ToolSubject, dotted, example, name_of
from lzcres_cli.lint.rules.tool.replies import describe, hint_for, name_clients

_MAX_NAMES = 5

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


def unnamed(where: str, number: int) -> Finding:
    message = _(
        "Tool {tool!s} has no name, so the Python and TypeScript SDKs reject the tool list.",
        tool=f"#{number}",
    )
    return MALFORMED.at(where, message, _("Give each tool a `name` and an `inputSchema`."))


@check
def check_types(tool: ToolSubject) -> Iterator[Finding]:
    if mismatch := tool.malformed_field:
        message = _(
            "{field:.120} of tool {tool} is {value!s}, so the tool list is rejected by {sdks!s}.",
            field=dotted(mismatch.path),
            tool=tool.name,
            value=describe(mismatch),
            sdks=name_clients(mismatch.clients),
        )
        yield MALFORMED.at(tool.where, message, hint_for(mismatch))


@check
def check_description(tool: ToolSubject) -> Iterator[Finding]:
    description = tool.definition.get("description", "")
    if isinstance(description, str) and not description.strip():
        message = _("Tool {tool} has no description, so a model has to guess when to use it.", tool=tool.name)
        yield NO_DESCRIPTION.at(tool.where, message, _("Describe what the tool does and when to use it."))


@check
def check_annotations(subject: ToolListSubject) -> Iterator[Finding]:
    """One finding for the whole list, because a server usually lacks them on every tool."""
    names = [tool["name"] for tool in subject.tools if name_of(tool) is not None and _lacks_hints(tool)]
    if names:
        shown = listed(names[:_MAX_NAMES]) + (", ..." if len(names) > _MAX_NAMES else "")
        message = ngettext(
            "{count:d} tool has no annotations, so agents ask before each call: {tools!s}.",
            "{count:d} tools have no annotations, so agents ask before each call: {tools!s}.",
            len(names),
            tools=shown,
        )
        hint = _("Set `readOnlyHint: true` on tools that only read, and `destructiveHint` on the others.")
        yield NO_ANNOTATIONS.at(subject.where, message, hint)


def _lacks_hints(tool: dict[str, Any]) -> bool:
    annotations = tool.get("annotations", {})  # a malformed value has a rule of its own
    return isinstance(annotations, dict) and not annotations.keys() & {"readOnlyHint", "destructiveHint"}
