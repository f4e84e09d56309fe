"""Rules for arguments that are valid JSON Schema, but that some model APIs reject."""

from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import quoted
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
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.tool.listed import STRING, ListedTool, example, quoted_json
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


def check(tool: ListedTool) -> None:
    root = tool.definition["inputSchema"]
    if illegal := [name for name in properties_of(root) if not ARGUMENT_NAME.fullmatch(name)]:
        message = _(
            "The Anthropic API rejects these argument names, so Claude Code ignores tool {tool}: {names}."
        )
        hint = _("Use at most 64 ASCII letters, digits, `_`, `.` and `-`, for example {example}.")
        suggestion = argument_names(illegal[:1])[illegal[0]]
        tool.report(NAME, message, hint, names=listed(illegal[:5]), example=quoted(suggestion))
    for path, schema in walk(root, ("inputSchema",)):
        _check_patterns(tool, path, schema)
    for path, schema in value_schemas(root, ("inputSchema",)):
        _check_type(tool, path, schema)
        _check_enum(tool, path, schema)
        _check_members(tool, path, schema)


def _check_patterns(tool: ListedTool, path: SchemaPath, schema: JsonObject) -> None:
    for keyword, pattern in patterns_of(schema):
        if part := javascript_error(pattern):
            message = _("{field} of tool {tool} contains {part}, which JavaScript clients cannot compile.")
        elif part := unsupported_by_apis(pattern):
            message = _(
                "{field} of tool {tool} contains {part}. The OpenAI API is known to reject such patterns."
            )
        else:
            continue
        hint = _("Simplify the pattern, or remove it and check the value in the tool's code.")
        tool.report(PATTERN, message, hint, (*path, keyword), part=quoted(part))


def _check_type(tool: ListedTool, path: SchemaPath, schema: JsonObject) -> None:
    # A branch of a combinator may take its type from its parent.
    if len(path) < 2 or schema.keys() & {"type", "$ref", *COMBINATORS} or path[-2] in COMBINATORS:
        return
    implied = implied_type(schema)
    message = _("{field} of tool {tool} has no `type`. The Kimi and Gemini APIs are known to reject this.")
    if implied or path[-2] == "properties":
        hint, fix = _("Add a type, such as {example}."), f'`"type": "{implied or "string"}"`'
        tool.report(UNTYPED, message, hint, path, severity=None if implied else "note", example=fix)


def _check_enum(tool: ListedTool, path: SchemaPath, schema: JsonObject) -> None:
    if not isinstance(values := schema.get("enum"), list):
        return
    path, types = (*path, "enum"), set(types_of(schema))
    types |= {"integer"} if "number" in types else set()
    if not values:
        message = _("{field} of tool {tool} is empty, so no value is valid.")
        tool.report(ENUM, message, _("List the allowed values, or remove `enum`."), path)
    for value in values:
        if value == "":
            message = _("{field} of tool {tool} contains {value}. The Gemini API is known to reject this.")
            hint = _("Remove the value. To make an argument optional, omit it from `required`.")
            tool.report(ENUM, message, hint, path, value=quoted_json(value))
        elif value is not None and types and type_of_value(value) not in types:
            message = _("{field} of tool {tool} contains {value}, which does not match its `type`.")
            tool.report(ENUM, message, _("Change the value or the type."), path, value=quoted_json(value))
        elif not isinstance(value, str):
            message = _("{field} of tool {tool} contains {value}. The Gemini API is known to reject this.")
            hint = _("Use strings, or list the values in the description.")
            tool.report(ENUM, message, hint, path, severity="note", value=quoted_json(value))


def _check_members(tool: ListedTool, path: SchemaPath, schema: JsonObject) -> None:
    keyword = next((key for key in ("properties", "required") if schema.get(key)), None)
    if keyword and types_of(schema) and "object" not in types_of(schema):
        if isinstance(schema[keyword], dict | list):
            message = _(
                "{field} of tool {tool} applies only to objects. The Gemini API is known to reject this."
            )
            hint = _("Move it to the object that it describes, or remove it.")
            tool.report(MISPLACED, message, hint, (*path, keyword))
        return
    inherits = schema.keys() & {"$ref", "patternProperties", *COMBINATORS} or set(path[-2:-1]) & {
        *COMBINATORS
    }
    if isinstance(required := schema.get("required"), list) and not inherits:
        unknown = [name for name in required if isinstance(name, str) and name not in properties_of(schema)]
        if unknown:
            message = _("{field} of tool {tool} names {names}, which `properties` does not list.")
            hint = _("Describe the argument under `properties`, or remove it from `required`.")
            tool.report(REQUIRED, message, hint, (*path, "required"), names=listed(unknown[:5]))
