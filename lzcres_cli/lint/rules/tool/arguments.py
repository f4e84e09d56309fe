"""Rules for arguments that are valid JSON Schema, but that some model APIs reject."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import (
    COMBINATORS,
    SchemaPath,
    implied_type,
    patterns_of,
    properties_of,
    type_of_value,
    types_of,
    value_schemas,
    walk,
)
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.tool.listed import (
    STRING,
    ToolSubject,
    dotted,
    example,
    quoted_json,
)
from lzcres_cli.mcp.protocol.javascript import javascript_error
from lzcres_cli.mcp.protocol.names import ARGUMENT_NAME, argument_names
from lzcres_cli.mcp.protocol.patterns import unsupported_by_apis

NAME = Rule(
    "tool-argument-name",
    "warning",
    N_("An argument's name does not match `^[a-zA-Z0-9_.-]{1,64}$`."),
    N_("The Anthropic API rejects the whole request, so Claude Code leaves the tool out."),
    N_("Reported in anthropics/claude-code#92648, and observed with Claude Code 2.1.358."),
    example(inputSchema={"type": "object", "properties": {"filter[id]": STRING}}),
    example(inputSchema={"type": "object", "properties": {"filter_id": STRING}}),
    "tool",
)
PATTERN = Rule(
    "tool-pattern",
    "warning",
    N_("A `pattern` uses syntax that a model API or a client cannot compile."),
    N_(
        "Model APIs have rejected look-around, Unicode properties and `[` inside a character class. "
        "JavaScript clients compile patterns with the `u` flag, and Python clients with `re`."
    ),
    N_("Reported in Dokploy/mcp#45 and #72, langfuse/langfuse#14770 and langchain-ai/langchainjs#11351."),
    example(title={"type": "string", "pattern": "^(?!trash$)[a-z]+$"}),
    example(title={"type": "string", "pattern": "^[a-z]+$"}),
    "tool",
)
UNTYPED = Rule(
    "tool-argument-untyped",
    "warning",
    N_("An argument has no `type`."),
    N_(
        "The Kimi and Gemini APIs have rejected the whole request. "
        "An argument that accepts any value is only a note, because it has no single type."
    ),
    N_("Reported in anomalyco/opencode#40127 and makenotion/notion-mcp-server#42."),
    example(title={"enum": ["newest", "oldest"]}),
    example(title={"type": "string", "enum": ["newest", "oldest"]}),
    "tool",
)
ENUM = Rule(
    "tool-enum",
    "warning",
    N_("An `enum` is empty, contains an empty string, or contains values that are not strings."),
    N_(
        "The Gemini API has rejected the whole request, and a value of the wrong type can never be used. "
        "Numbers that match the `type` are only a note, because they are common and agents convert them."
    ),
    N_("Reported in sbroenne/mcp-server-excel#607 and router-for-me/CLIProxyAPI#1076."),
    example(title={"type": "string", "enum": ["", "high"]}),
    example(title={"type": "string", "enum": ["low", "high"]}),
    "tool",
)
REQUIRED = Rule(
    "tool-required-unknown",
    "warning",
    N_("`required` names an argument that is not under `properties`."),
    N_("The model must send the argument, but nothing describes it. The name is often a typo."),
    N_("JSON Schema allows this, so the SDKs accept the tool."),
    example(inputSchema={"type": "object", "properties": {"title": STRING}, "required": ["titel"]}),
    example(inputSchema={"type": "object", "properties": {"title": STRING}, "required": ["title"]}),
    "tool",
)
MISPLACED = Rule(
    "tool-keyword-misplaced",
    "warning",
    N_("An argument that is not an object has `properties` or `required`."),
    N_("The keyword has no effect there, and the Gemini API has rejected it."),
    N_("Reported in anomalyco/opencode#11889."),
    example(title={"type": "array", "items": STRING, "required": ["id"]}),
    example(title={"type": "array", "items": STRING}),
    "tool",
)


@check
def check_names(tool: ToolSubject) -> Iterator[Finding]:
    illegal = [name for name in properties_of(tool.input_schema or {}) if not ARGUMENT_NAME.fullmatch(name)]
    if illegal:
        suggestion = argument_names(illegal[:1])[illegal[0]]
        message = _(
            "The Anthropic API rejects these argument names, so Claude Code ignores tool {tool}: {names!s}.",
            tool=tool.name,
            names=listed(illegal[:5]),
        )
        hint = _(
            "Use at most 64 ASCII letters, digits, `_`, `.` and `-`, for example {example}.",
            example=suggestion,
        )
        yield NAME.at(tool.where, message, hint)


@check
def check_patterns(tool: ToolSubject) -> Iterator[Finding]:
    for path, schema in walk(tool.input_schema, ("inputSchema",)):
        for keyword, pattern in patterns_of(schema):
            if part := javascript_error(pattern):
                template = N_(
                    "{field:.120} of tool {tool} contains {part}, which JavaScript clients cannot compile."
                )
            elif part := unsupported_by_apis(pattern):
                template = N_(
                    "{field:.120} of tool {tool} contains {part}. "
                    "The OpenAI API is known to reject such patterns."
                )
            else:
                continue
            message = _(template, field=dotted((*path, keyword)), tool=tool.name, part=part)
            hint = _("Simplify the pattern, or remove it and check the value in the tool's code.")
            yield PATTERN.at(tool.where, message, hint)


@check
def check_values(tool: ToolSubject) -> Iterator[Finding]:
    if tool.input_schema is None:
        return
    for path, schema in value_schemas(tool.input_schema, ("inputSchema",)):
        yield from _check_type(tool, path, schema)
        yield from _check_enum(tool, path, schema)
        yield from _check_members(tool, path, schema)


def _is_branch(path: SchemaPath) -> bool:
    """Whether a schema is a branch of a combinator, which may take keywords from its parent."""
    return len(path) >= 2 and path[-2] in COMBINATORS


def _check_type(tool: ToolSubject, path: SchemaPath, schema: JsonObject) -> Iterator[Finding]:
    if len(path) < 2 or _is_branch(path) or schema.keys() & {"type", "$ref", *COMBINATORS}:
        return
    implied = implied_type(schema)
    if implied or path[-2] == "properties":
        message = _(
            "{field:.120} of tool {tool} has no `type`. The Kimi and Gemini APIs are known to reject this.",
            field=dotted(path),
            tool=tool.name,
        )
        hint = _("Add a type, such as {example}.", example=f'"type": "{implied or "string"}"')
        yield UNTYPED.at(tool.where, message, hint, severity="warning" if implied else "note")


def _check_enum(tool: ToolSubject, path: SchemaPath, schema: JsonObject) -> Iterator[Finding]:
    values = schema.get("enum")
    if not isinstance(values, list):
        return
    field = dotted((*path, "enum"))
    if not values:
        message = _(
            "{field:.120} of tool {tool} is empty, so no value is valid.", field=field, tool=tool.name
        )
        yield ENUM.at(tool.where, message, _("List the allowed values, or remove `enum`."))
    types = set(types_of(schema))
    if "number" in types:
        types.add("integer")
    note_given = False  # an enum can have thousands of numbers
    for value in values:
        if value == "":
            hint = _("Remove the value. To make an argument optional, omit it from `required`.")
            yield ENUM.at(tool.where, _gemini_rejects(tool, field, value), hint)
            return
        if value is not None and types and type_of_value(value) not in types:
            message = _(
                "{field:.120} of tool {tool} contains {value!s}, which does not match its `type`.",
                field=field,
                tool=tool.name,
                value=quoted_json(value),
            )
            yield ENUM.at(tool.where, message, _("Change the value or the type."))
            return
        if not isinstance(value, str) and not note_given:
            hint = _("Use strings, or list the values in the description.")
            yield ENUM.at(tool.where, _gemini_rejects(tool, field, value), hint, severity="note")
            note_given = True


def _gemini_rejects(tool: ToolSubject, field: str, value: object) -> str:
    return _(
        "{field:.120} of tool {tool} contains {value!s}. The Gemini API is known to reject this.",
        field=field,
        tool=tool.name,
        value=quoted_json(value),
    )


def _check_members(tool: ToolSubject, path: SchemaPath, schema: JsonObject) -> Iterator[Finding]:
    keyword = next((key for key in ("properties", "required") if schema.get(key)), None)
    types = types_of(schema)
    if keyword and types and "object" not in types:
        if isinstance(schema[keyword], dict | list):
            message = _(
                "{field:.120} of tool {tool} applies only to objects. "
                "The Gemini API is known to reject this.",
                field=dotted((*path, keyword)),
                tool=tool.name,
            )
            yield MISPLACED.at(
                tool.where, message, _("Move it to the object that it describes, or remove it.")
            )
        return
    required = schema.get("required")
    inherits = _is_branch(path) or schema.keys() & {"$ref", "patternProperties", *COMBINATORS}
    if inherits or not isinstance(required, list):
        return
    unknown = [name for name in required if isinstance(name, str) and name not in properties_of(schema)]
    if unknown:
        message = _(
            "{field:.120} of tool {tool} names {names!s}, which `properties` does not list.",
            field=dotted((*path, "required")),
            tool=tool.name,
            names=listed(unknown[:5]),
        )
        hint = _("Describe the argument under `properties`, or remove it from `required`.")
        yield REQUIRED.at(tool.where, message, hint)
