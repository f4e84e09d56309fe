"""Rules for tool schemas that are invalid."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.json_schema import Resolver, invalid_keywords, walk
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.tool.listed import ToolSubject, dotted, example, quoted_json
from lzcres_cli.mcp.protocol.headers import invalid_headers

_NO_ARGUMENTS = {"type": "object", "properties": {}}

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
INVALID_SCHEMA = Rule(
    "tool-invalid-schema",
    "warning",
    N_("A tool's schema is not valid JSON Schema 2020-12."),
    N_("A model API that validates schemas rejects the whole request, including all other tools."),
    N_("Reported for the Anthropic API in anthropics/claude-code#586 and Kuadrant/mcp-gateway#662."),
    example(title={"type": "str"}),
    example(),
    "tool",
)
DANGLING_REFERENCE = Rule(
    "tool-dangling-reference",
    "warning",
    N_("A `$ref` points to a definition that is not in the schema."),
    N_("Clients are not allowed to fetch references, so they cannot validate the arguments or the result."),
    N_("MCP 2026-07-28 forbids fetching references. For Gemini, see google-gemini/gemini-cli#13326."),
    example(title={"$ref": "#/$defs/Title"}),
    example(),
    "tool",
)
HEADER = Rule(
    "tool-header",
    "warning",
    N_("An `x-mcp-header` annotation is invalid."),
    N_("MCP 2026-07-28 requires clients to ignore the tool. At most, they log a warning."),
    N_("Observed with the Python SDK 2.4.1 client."),
    example(title={"type": "string", "x-mcp-header": "My Title"}),
    example(title={"type": "string", "x-mcp-header": "Title"}),
    "tool",
)


@check
def check_input_type(tool: ToolSubject) -> Iterator[Finding]:
    if not tool.is_object_schema("inputSchema"):
        message = _(
            '`inputSchema` of tool {tool} is missing `"type": "object"`, so the Python and TypeScript SDKs '
            "reject the tool list.",
            tool=tool.name,
        )
        hint = _(
            "Set the type. For a tool without arguments, use {example!s}.", example=quoted_json(_NO_ARGUMENTS)
        )
        yield INPUT_TYPE.at(tool.where, message, hint)


@check
def check_input_schema(tool: ToolSubject) -> Iterator[Finding]:
    if tool.input_schema is None:
        return
    template = N_(
        "{field:.120} of tool {tool} has the invalid value {value!s}, which the Anthropic API rejects."
    )
    yield from check_keywords(tool, "inputSchema", template)
    yield from check_references(tool, "inputSchema")
    for path in invalid_headers(tool.input_schema):
        message = _(
            "{field:.120} of tool {tool} has an invalid `x-mcp-header`, so the Python SDK ignores the tool.",
            field=dotted(("inputSchema", *path)),
            tool=tool.name,
        )
        hint = _("Use a valid, unique HTTP header name, and only on a string, integer or boolean property.")
        yield HEADER.at(tool.where, message, hint)


def check_keywords(tool: ToolSubject, key: str, template: str) -> Iterator[Finding]:
    """Check the schema under `key`. `template` is the message, with `field`, `tool` and `value`."""
    for path, schema in walk(tool.definition[key], (key,)):
        for keyword, valid in invalid_keywords(schema).items():
            message = _(
                template, field=dotted((*path, keyword)), tool=tool.name, value=quoted_json(schema[keyword])
            )
            hint = _("JSON Schema 2020-12 expects a value such as {example}.", example=valid)
            yield INVALID_SCHEMA.at(tool.where, message, hint)


def check_references(tool: ToolSubject, key: str) -> Iterator[Finding]:
    for path, reference in Resolver(tool.definition[key]).dangling():
        message = _(
            "{field:.120} of tool {tool} refers to {reference}, which is not in the schema. "
            "The SDKs cannot validate against this schema, and the Gemini API rejects it.",
            field=dotted((key, *path)),
            tool=tool.name,
            reference=reference,
        )
        yield DANGLING_REFERENCE.at(tool.where, message, _("Replace the `$ref` with the definition itself."))
