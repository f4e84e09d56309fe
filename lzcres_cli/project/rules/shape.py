"""Turn schema violations into findings."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import line_bounds
from lzcres_cli.formats.yaml.edit import rename_key, set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import Timestamp, double_quoted
from lzcres_cli.formats.yaml.typos import punctuation
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.fixes import convert_type, meant_value
from lzcres_cli.project.rules.rule import Rule
from lzcres_cli.project.rules.spelling import misspelled_keys, misspelling
from lzcres_cli.project.schema import Violation, allowed_types, violations

KEY_MISSING = Rule(
    "key-missing",
    "error",
    N_("A required key is missing or empty."),
    N_(
        "Without the key, the build fails or importing apps skip the resource. "
        "This is only a warning if neither depends on the key."
    ),
    N_("Lazycat's documentation."),
    bad={"package.yml": "package: cloud.lazycat.app.demo\n"},
    good=ex.package(),
)
KEY_UNSUPPORTED = Rule(
    "key-unsupported",
    "warning",
    N_("A key comes from another format, such as Compose or an agent's MCP settings."),
    N_("Nothing reads the key. This is only a note for a Compose key that apps usually work without."),
    N_("Lazycat's documentation, and its Skill / MCP specification."),
    bad={ex.MCP: "endpoint: /mcp\ncommand: npx\n"},
    good={ex.MCP: "endpoint: /mcp\n"},
)
VALUE_TYPE = Rule(
    "value-type",
    "error",
    N_("A value has the wrong type or format, such as a list instead of a mapping."),
    N_(
        "The value is rejected or ignored. "
        "This is only a warning if neither the build nor the resources depend on the value."
    ),
    N_("Lazycat's documentation and the Agent Skills specification."),
    bad=ex.package("import_resources: [skills]\n"),
    good=ex.package("import_resources:\n  - kind: skills\n"),
)
VALUE_RETYPED = Rule(
    "value-retyped",
    "error",
    N_("Unquoted text is read as a number, a date or a boolean."),
    N_("The builder rewrites `1.10` as `1.1`. This is only a warning if the meaning does not change."),
    N_("Observed with js-yaml 4, which the builder uses."),
    bad={"package.yml": "package: cloud.lazycat.app.demo\nversion: 1.10\n"},
    good={"package.yml": 'package: cloud.lazycat.app.demo\nversion: "1.10"\n'},
)

# Functions that report a violation with a specific message, by key and schema keyword.
Reporters = Mapping[tuple[str, str], Callable[[Violation], Finding]]
_TYPE_WORDS = {
    "string": N_("text"),
    "object": N_("a mapping"),
    "array": N_("a list"),
    "boolean": N_("true or false"),
    "number": N_("a number"),
    "integer": N_("an integer"),
}


def check_shape(
    root: Node, schema: JsonObject, critical: Collection[str], reporters: Reporters
) -> Iterator[Finding]:
    """Check `root` against a schema. An invalid value is an error only under the `critical` keys."""
    explained: set[Node] = set()
    for violation in violations(root, schema):
        node = violation.node
        path = violation.path
        if UNKNOWN in node.raw or "${LAZYCAT_" in node.raw:
            continue
        is_critical = not path or path[0] in critical or violation.key in critical
        severity: Severity = "error" if is_critical else "warning"
        if violation.keyword == "required":
            if typo := misspelling(node, violation.schema, violation.missing):
                explained.add(typo)
            if violation.missing in critical:
                severity = "error"
            yield replace(_missing(violation, typo), severity=severity)
        elif violation.keyword == "minLength" and not node.raw:
            message = _("{key} is empty.", key=violation.key)
            yield KEY_MISSING.at(node, message, _format_hint(violation), severity=severity)
        elif reporter := reporters.get((violation.key, violation.keyword)):
            yield reporter(violation)
        elif violation.keyword == "type":
            yield from _wrong_type(violation, severity)
        else:
            yield invalid_value(violation, severity)
    yield from misspelled_keys(root, schema, explained)


def invalid_value(violation: Violation, severity: Severity) -> Finding:
    """The general finding for a value that the schema rejects."""
    node = violation.node
    schema = violation.schema
    if violation.key and node.text is not None and (hint := _value_hint(violation)):
        message = _("{value} is not a valid value for {key}.", value=node.raw, key=violation.key)
        meant = meant_value(node.raw, schema)
        return VALUE_TYPE.at(
            node,
            message,
            did_you_mean(meant) if meant else hint,
            severity=severity,
            unsafe_edits=set_text(node, meant),
        )
    if violation.key:
        message = _("{key} has an invalid value.", key=violation.key)
    else:
        message = _("The content of the file is invalid.")
    constraint = f"{violation.keyword}: {json.dumps(schema[violation.keyword], ensure_ascii=False)}"
    hint = _("The schema requires {constraint:.200}.", constraint=constraint)
    if violation.path and "examples" in schema:
        hint = _format_hint(violation)
    where = node.key_span if node.entries or node.items else node
    return VALUE_TYPE.at(where, message, hint, severity=severity)


def _value_hint(violation: Violation) -> str | None:
    schema = violation.schema
    if violation.keyword == "enum":
        return _("Use one of: {values!s}.", values=listed(v for v in schema["enum"] if v not in ("", None)))
    if violation.keyword in ("minimum", "maximum") and {"minimum", "maximum"} <= schema.keys():
        return _("Use a number from {least!s} to {most!s}.", least=schema["minimum"], most=schema["maximum"])
    return _format_hint(violation) if "examples" in schema else None


def _example(schema: JsonObject) -> str:
    example = (schema.get("examples") or schema.get("enum") or [""])[0]
    return example if isinstance(example, str) else json.dumps(example, ensure_ascii=False).replace('"', "")


def _example_line(schema: JsonObject, key: str) -> str:
    return f"{key}: {_example(schema.get('properties', {}).get(key, {})) or '...'}"


def _format_hint(violation: Violation) -> str:
    if not violation.path:
        key = violation.schema.get("required", ["resource_exports"])[0]
        line = _example_line(violation.schema, key)
    elif violation.node.string and "kind" in violation.schema.get("properties", ()):
        kind = violation.node.string
        is_export = violation.key == "resource_exports"
        line = f"- {{kind: {kind}, source: ./resources/{kind}}}" if is_export else f"- kind: {kind}"
    else:
        prefix = "- " if isinstance(violation.path[-1], int) else f"{violation.key}: "
        line = prefix + (_example(violation.schema) or "text")
    return _("Use this format: {example:.120}.", example=line)


def _missing(violation: Violation, typo: Node | None) -> Finding:
    key = violation.missing
    node = violation.node
    message = _("The required key {key} is missing.", key=key)
    if typo:
        return KEY_MISSING.at(
            typo.key_span, message, did_you_mean(key), unsafe_edits=rename_key(node, typo, key)
        )
    line = _example_line(violation.schema, key)
    hint = _("Add a line such as {example:.120}.", example=line)
    if key in node.entries:
        return KEY_MISSING.at(node.entries[key].key_span, _("{key} is empty.", key=key), hint)
    return KEY_MISSING.at(node.key_span, message, hint)


def type_word(node: Node) -> str:
    """The type of a value, as it is named in messages."""
    if isinstance(node.value, Timestamp):
        return _("a date")
    if node.value is None:
        return _("empty")
    kinds = {str: "string", dict: "object", list: "array", bool: "boolean"}
    return _(_TYPE_WORDS[kinds.get(type(node.value), "number")])


def must_be(violation: Violation, wanted: str) -> str:
    """The message for a value of the wrong type."""
    found = type_word(violation.node)
    return _("{key} must be {wanted!s}, but it is {found!s}.", key=violation.key, wanted=wanted, found=found)


def _wrong_type(violation: Violation, severity: Severity) -> Iterator[Finding]:
    node = violation.node
    wanted = [name for name in allowed_types(violation.schema) if name != "null"]
    if "string" in wanted and node.text is not None:
        yield from _retyped(violation, severity)
        return
    if "object" in wanted and node.string and not node.style:
        # `kind：skills` is valid YAML text. Only the schema shows that a mapping was intended.
        typo = punctuation(node.origin, *line_bounds(node.origin.text, node.start))
        if typo:
            yield from files.report([typo.problem])
            return
    if not violation.path and node.value is None:
        yield KEY_MISSING.at(node, _("The file is empty."), _format_hint(violation))
        return
    words = _(" or ").join(_(_TYPE_WORDS[name]) for name in wanted)
    found = type_word(node)
    if not violation.path:
        message = _(
            "The file must contain {wanted!s}, but its content is {found!s}.", wanted=words, found=found
        )
    elif isinstance(violation.path[-1], int):
        message = _(
            "Each item of {key} must be {wanted!s}, but this one is {found!s}.",
            key=violation.key,
            wanted=words,
            found=found,
        )
    else:
        message = must_be(violation, words)
    where = node.key_span if node.entries or node.items else node
    edits = convert_type(violation, wanted)
    yield VALUE_TYPE.at(where, message, _format_hint(violation), severity=severity, unsafe_edits=edits)


def _retyped(violation: Violation, severity: Severity) -> Iterator[Finding]:
    node = violation.node
    changed = node.text != node.raw or isinstance(node.value, Timestamp)
    if violation.key in ("version", "min_os_version"):
        harmless = not changed or re.fullmatch(r"[0-9]+\.0", node.raw)
        yield retyped(node, "warning" if harmless else severity)
    elif "pattern" in violation.schema and not re.search(violation.schema["pattern"], node.raw):
        message = must_be(violation, _("text"))
        meant = meant_value(node.raw, violation.schema)
        hint = did_you_mean(meant) if meant else _format_hint(violation)
        yield VALUE_TYPE.at(node, message, hint, severity=severity, unsafe_edits=set_text(node, meant))
    elif "enum" in violation.schema:
        yield invalid_value(violation._replace(keyword="enum"), severity)
    elif changed or violation.key == "user":
        yield retyped(node, "warning")


def retyped(node: Node, severity: Severity, more: str = "") -> Finding:
    """Report an unquoted value that YAML does not read as text, with a fix that quotes it."""
    if node.text == node.raw:
        message = _("{value} is read as {type!s}, not as text.", value=node.raw, type=type_word(node))
    else:
        message = _(
            "{value} is read as {type!s} and becomes {result}.",
            value=node.raw,
            type=type_word(node),
            result=node.text,
        )
    fixed = double_quoted(node.raw)
    hint = _("Add quotes: {fixed}.", fixed=fixed)
    return VALUE_RETYPED.at(
        node, sentences(message, more), hint, severity=severity, edits=node.rewrite(fixed)
    )
