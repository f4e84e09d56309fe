"""Rules for a tool's `outputSchema`."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import patterns_of, walk
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.tool.arguments import PATTERN
from lzcres_cli.lint.rules.tool.listed import (
    STRING,
    ToolSubject,
    dotted,
    example,
)
from lzcres_cli.lint.rules.tool.validity import INVALID_SCHEMA, check_keywords, check_references
from lzcres_cli.mcp.protocol.output import compile_errors, has_unknown_dialect
from lzcres_cli.mcp.protocol.patterns import compiles_in_python
from lzcres_cli.mcp.protocol.shapes import PYTHON, TYPESCRIPT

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


@check
def check_output_schema(tool: ToolSubject) -> Iterator[Finding]:
    schema = tool.definition.get("outputSchema")
    if not isinstance(schema, dict):
        return
    if tool.classic and not tool.is_object_schema("outputSchema"):
        message = _(
            '`outputSchema` of tool {tool} is missing `"type": "object"`, '
            "so the TypeScript SDK rejects the tool list.",
            tool=tool.name,
        )
        yield OUTPUT_TYPE.at(
            tool.where, message, _("Wrap the result in an object, or remove `outputSchema`.")
        )
        return
    if tool.malformed_field:
        return
    if tool.classic and (path := next(iter(compile_errors(schema)), None)):
        message = _(
            "{field:.120} of tool {tool} is invalid, so the TypeScript SDK rejects the tool list.",
            field=dotted(("outputSchema", *path)),
            tool=tool.name,
        )
        yield OUTPUT_INVALID.at(tool.where, message, _compile_hint(path[-1]))
        return
    template = N_(
        "{field:.120} of tool {tool} has the invalid value {value!s}, so clients cannot validate its results."
    )
    yield from check_keywords(tool, "outputSchema", template)
    yield from check_references(tool, "outputSchema")
    yield from _check_calls(tool, schema)


def _check_calls(tool: ToolSubject, root: JsonObject) -> Iterator[Finding]:
    """Check for the SDKs that compile an output schema only when the tool is called."""
    for path, schema in walk(root):
        for keyword, pattern in patterns_of(schema):
            if not compiles_in_python(pattern):
                hint = _("Simplify the pattern, or remove it and check the value in the tool's code.")
                yield PATTERN.at(tool.where, _calls_fail(tool, PYTHON, (*path, keyword)), hint)
    paths = [("$schema",)] if has_unknown_dialect(root) else compile_errors(root)
    for path in paths:
        if path[-1] != "$ref":  # it has a rule of its own
            message = _calls_fail(tool, f"{TYPESCRIPT} 2", path)
            yield INVALID_SCHEMA.at(tool.where, message, _compile_hint(path[-1]))


def _calls_fail(tool: ToolSubject, sdk: str, path: tuple[str, ...]) -> str:
    return _(
        "The {sdk!s} cannot compile {field:.120} of tool {tool}, so every call fails.",
        sdk=sdk,
        field=dotted(("outputSchema", *path)),
        tool=tool.name,
    )


def _compile_hint(keyword: str) -> str:
    if keyword in ("pattern", "patternProperties"):
        return _("Use a pattern that JavaScript compiles with the `u` flag, or remove it.")
    if keyword in ("nullable", "id"):
        return _("Remove the keyword, which is not part of JSON Schema 2020-12.")
    return _("Make it valid JSON Schema 2020-12, or remove `outputSchema`.")
