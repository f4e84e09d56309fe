"""Rules for input schemas that are valid, but that some model APIs reject."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.formats.json_schema import COMBINATORS, Resolver, types_of, walk
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.tool.listed import STRING, ToolSubject, dotted, example

ROOT_COMBINATOR = Rule(
    "tool-root-combinator",
    "warning",
    N_("An input schema has `anyOf`, `oneOf` or `allOf` at the top level."),
    N_(
        "The model API rejects every request, or the agent ignores the tool. "
        "These keywords are fine in nested schemas."
    ),
    N_("Reported in makenotion/notion-mcp-server#340 and anthropics/claude-code#95504."),
    example(inputSchema={"type": "object", "properties": {}, "anyOf": [{"required": ["id"]}]}),
    example(title={"anyOf": [STRING, {"type": "null"}]}),
    "tool",
)
NO_PROPERTIES = Rule(
    "tool-no-properties",
    "warning",
    N_("An input schema has no `properties`."),
    N_("MCP allows this, but the OpenAI API has rejected it with `object schema missing properties`."),
    N_("Reported in github/copilot-cli#1825."),
    example(inputSchema={"type": "object", "additionalProperties": False}),
    example(inputSchema={"type": "object", "properties": {}, "additionalProperties": False}),
    "tool",
)
ARRAY_ITEMS = Rule(
    "tool-array-items",
    "warning",
    N_("An array in an input schema has no `items`."),
    N_("The OpenAI API returns the error `array schema missing items`, and VS Code rejects the tool."),
    N_("Reported in mark3labs/mcphost#35 and spacelift-io/spacectl#402."),
    example(title={"type": "array"}),
    example(title={"type": "array", "items": STRING}),
    "tool",
)
TYPE_LIST = Rule(
    "tool-type-list",
    "warning",
    N_("A `type` in an input schema is a list."),
    N_("This is valid JSON Schema, but the Gemini API has rejected it with `Proto field is not repeating`."),
    N_("Inferred from the error in zed-industries/zed#44875."),
    example(title={"type": ["string", "null"]}),
    example(),
    "tool",
)
REFERENCE = Rule(
    "tool-reference",
    "warning",
    N_("An input schema uses `$ref`."),
    N_("This is valid, and pydantic generates it for nested models, but the Gemini API has rejected it."),
    N_("Reported in google-gemini/gemini-cli#13326 and anomalyco/opencode#12295."),
    example(
        inputSchema={"type": "object", "properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": STRING}}
    ),
    example(),
    "tool",
)


@check
def check_top_level(tool: ToolSubject) -> Iterator[Finding]:
    root = tool.input_schema
    if root is None:
        return
    combinator = next((key for key in (*COMBINATORS, "enum", "not") if key in root), None)
    if combinator:
        message = _(
            "`inputSchema` of tool {tool} has {keyword} at the top level, "
            "which the Anthropic and OpenAI APIs reject.",
            tool=tool.name,
            keyword=combinator,
        )
        hint = _(
            "List every argument under `properties`, and check the allowed combinations in the tool's code."
        )
        yield ROOT_COMBINATOR.at(tool.where, message, hint)
    elif "properties" not in root:
        message = _(
            "`inputSchema` of tool {tool} has no `properties`. The OpenAI API is known to reject this.",
            tool=tool.name,
        )
        yield NO_PROPERTIES.at(tool.where, message, _("Add {example}.", example='"properties": {}'))


@check
def check_subschemas(tool: ToolSubject) -> Iterator[Finding]:
    root = tool.input_schema
    if root is None:
        return
    resolver = Resolver(root)
    for path, schema in walk(root, ("inputSchema",)):
        if "array" in types_of(schema) and "items" not in schema:
            message = _(
                "{field:.120} of tool {tool} is an array without `items`, "
                "which the OpenAI API and VS Code reject.",
                field=dotted(path),
                tool=tool.name,
            )
            hint = _(
                "Specify the type of the items, for example {example}.", example='"items": {"type": "string"}'
            )
            yield ARRAY_ITEMS.at(tool.where, message, hint)
        if isinstance(schema.get("type"), list):
            message = _(
                "{field:.120} of tool {tool} has a list as its `type`. "
                "The Gemini API is known to reject this.",
                field=dotted(path),
                tool=tool.name,
            )
            hint = _("Use a single type. To make an argument optional, omit it from `required`.")
            yield TYPE_LIST.at(tool.where, message, hint)
        reference = schema.get("$ref")
        if isinstance(reference, str) and resolver.resolve(reference) is not None:
            message = _(
                "{field:.120} of tool {tool} uses `$ref`. The Gemini API is known to reject this.",
                field=dotted(path),
                tool=tool.name,
            )
            yield REFERENCE.at(tool.where, message, _("Replace the `$ref` with the definition itself."))
