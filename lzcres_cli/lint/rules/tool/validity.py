"""Rules for tool schemas that are invalid."""

from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.json_schema import Resolver, invalid_keywords, patterns_of, walk
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.tool.arguments import PATTERN
from lzcres_cli.lint.rules.tool.listed import STRING, ListedTool, example, quoted_json
from lzcres_cli.mcp.protocol.headers import invalid_headers
from lzcres_cli.mcp.protocol.output import compile_errors, has_unknown_dialect
from lzcres_cli.mcp.protocol.patterns import compiles_in_python
from lzcres_cli.mcp.protocol.shapes import PYTHON, TYPESCRIPT


def check_input(tool: ListedTool) -> None:
    message = _("{field} of tool {tool} has the invalid value {value}, which the Anthropic API rejects.")
    _check_keywords(tool, "inputSchema", message)
    _check_references(tool, "inputSchema")
    _check_headers(tool)


def check_output(tool: ListedTool, classic: bool) -> None:
    if classic and not _check_compiles(tool):
        return
    message = _(
        "{field} of tool {tool} has the invalid value {value}, so clients cannot validate its results."
    )
    _check_keywords(tool, "outputSchema", message)
    _check_references(tool, "outputSchema")
    _check_calls_compile(tool)


def _check_calls_compile(tool: ListedTool) -> None:
    """Check for the SDKs that compile an output schema only when the tool is called."""
    root = tool.definition["outputSchema"]
    message = _("The {sdk} cannot compile {field} of tool {tool}, so every call fails.")
    for path, schema in walk(root, ("outputSchema",)):
        for keyword, pattern in patterns_of(schema):
            if not compiles_in_python(pattern):
                hint = _("Simplify the pattern, or remove it and check the value in the tool's code.")
                tool.report(PATTERN, message, hint, (*path, keyword), sdk=PYTHON)
    paths = [("$schema",)] if has_unknown_dialect(root) else compile_errors(root)
    for path in paths:
        if path[-1] != "$ref":  # it has a rule of its own
            field = ("outputSchema", *path)
            tool.report(INVALID_SCHEMA, message, _compile_hint(path[-1]), field, sdk=f"{TYPESCRIPT} 2")


def _compile_hint(keyword: str) -> str:
    if keyword in ("pattern", "patternProperties"):
        return _("Use a pattern that JavaScript compiles with the `u` flag, or remove it.")
    if keyword in ("nullable", "id"):
        return _("Remove the keyword, which is not part of JSON Schema 2020-12.")
    return _("Make it valid JSON Schema 2020-12, or remove `outputSchema`.")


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


def _check_keywords(tool: ListedTool, key: str, message: str) -> None:
    for path, schema in walk(tool.definition[key], (key,)):
        for keyword, valid in invalid_keywords(schema).items():
            hint = _("JSON Schema 2020-12 expects a value such as {example}.")
            value = quoted_json(schema[keyword])
            tool.report(INVALID_SCHEMA, message, hint, (*path, keyword), value=value, example=quoted(valid))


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


def _check_references(tool: ListedTool, key: str) -> None:
    for path, reference in Resolver(tool.definition[key]).dangling():
        message = _(
            "{field} of tool {tool} refers to {reference}, which is not in the schema. "
            "The SDKs cannot validate against this schema, and the Gemini API rejects it."
        )
        hint = _("Replace the `$ref` with the definition itself.")
        tool.report(DANGLING_REFERENCE, message, hint, (key, *path), reference=quoted(reference))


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


def _check_headers(tool: ListedTool) -> None:
    for path in invalid_headers(tool.definition["inputSchema"]):
        message = _(
            "{field} of tool {tool} has an invalid `x-mcp-header`, so the Python SDK ignores the tool."
        )
        hint = _("Use a valid, unique HTTP header name, and only on a string, integer or boolean property.")
        tool.report(HEADER, message, hint, ("inputSchema", *path))


OUTPUT_INVALID = Rule(
    "tool-output-invalid",
    "error",
    N_("A tool's `outputSchema` cannot be compiled."),
    N_("A client that compiles output schemas while listing tools fails to load the whole tool list."),
    N_("Observed with the TypeScript SDK 1.32.3 client."),
    example(outputSchema={"type": "object", "properties": {"todo": {"$ref": "#/$defs/Todo"}}}),
    example(outputSchema={"type": "object", "properties": {"todo": STRING}}),
    "tool",
)


def _check_compiles(tool: ListedTool) -> bool:
    """Return whether the TypeScript SDK can compile the output schema."""
    for path in compile_errors(tool.definition["outputSchema"]):
        message = _("{field} of tool {tool} is invalid, so the TypeScript SDK rejects the tool list.")
        tool.report(OUTPUT_INVALID, message, _compile_hint(path[-1]), ("outputSchema", *path))
        return False
    return True
