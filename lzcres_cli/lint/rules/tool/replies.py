"""Rules for results that an official SDK rejects, or that could not be checked."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, listed, sentences
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.tool.listed import quoted_json
from lzcres_cli.mcp.protocol.messages import MODERN_VERSION
from lzcres_cli.mcp.protocol.replies import clients, result_mismatches
from lzcres_cli.mcp.protocol.shapes import ABSENT, PYTHON, PYTHON_1, TYPESCRIPT, Mismatch

if TYPE_CHECKING:
    from lzcres_cli.mcp.protocol.validation import Verdict

MAX_FIELDS = 10

INVALID = Rule(
    "reply-invalid",
    "error",
    N_("A result has a missing field, or a value that an official SDK rejects."),
    N_(
        "The SDKs validate a whole result at once, so one invalid field loses all of it. "
        "This is an error if it makes the tools unavailable, and a warning otherwise."
    ),
    N_(
        "Compared field by field with the TypeScript SDKs 1.32.3 and 2.3.1, "
        "and the Python SDKs 2.4.1 and 1.30.0."
    ),
    {"resources.json": '{"resources": [{"name": "notes", "uri": "notes://all", "description": null}]}\n'},
    {"resources.json": '{"resources": [{"name": "notes", "uri": "notes://all"}]}\n'},
    "server",
)
NOT_CHECKED = Rule(
    "schema-not-checked",
    "warning",
    N_("A call's arguments or result could not be checked against the tool's schema."),
    N_(
        "A client may still reject the value. This is a note if only patterns were skipped, "
        "and a warning if the check did not finish."
    ),
    N_("lzcres stops a check after one second, and runs only patterns that match in linear time."),
    {"outputSchema": '{"type": "object", "properties": {"todo": {"$ref": "#/$defs/Todo"}}}\n'},
    {"outputSchema": '{"type": "object", "properties": {"todo": {"type": "string"}}}\n'},
    "server",
)


def check(where: str, method: str, result: Mapping[str, Any], version: str | None) -> list[Finding]:
    """Check one result. A field that is wrong in many items of a list is reported once.

    The tools in a list and its `nextCursor` have rules of their own.
    """
    result = {key: value for key, value in result.items() if key != "nextCursor"}
    if method == "tools/list":
        result["tools"] = []
    fields: dict[tuple[str, ...], Mismatch] = {}
    for each in result_mismatches(method, result, version == MODERN_VERSION):
        fields.setdefault(tuple(key for key in each.path if not key.isdigit()), each)
    severity: Severity = "error" if method in ("initialize", "tools/list") else "warning"
    findings = []
    for mismatch in list(fields.values())[:MAX_FIELDS]:
        message = _(
            "{field:.120} in the result of {method} ({version!s}) is {value!s}, "
            "so the result is rejected by {sdks!s}.",
            field=".".join(mismatch.path),
            method=method,
            version=version if version == MODERN_VERSION else _("before 2026-07-28"),
            value=describe(mismatch),
            sdks=name_clients(mismatch.clients),
        )
        findings.append(INVALID.at(where, message, hint_for(mismatch), severity=severity))
    return findings


def check_call(
    where: str, result: Mapping[str, Any], tool: Mapping[str, Any], version: str | None
) -> list[Finding]:
    """Check the result of a tool call, and its structured content against the tool's `outputSchema`."""
    findings = check(where, "tools/call", result, version)
    return findings + _check_structured(where, result, tool.get("outputSchema"), version)


def _check_structured(
    where: str, result: Mapping[str, Any], schema: object, version: str | None
) -> list[Finding]:
    if not isinstance(schema, dict):
        return []
    from lzcres_cli.mcp.protocol.validation import validate  # jsonschema is slow to import

    modern = version == MODERN_VERSION
    sdks: Sequence[str] = clients(modern)
    if result.get("isError"):
        if modern or "structuredContent" not in result:
            return []
        sdks = [TYPESCRIPT]  # only its 1.x checks the structured content of an error
    hint = _("Return `structuredContent` that matches the tool's `outputSchema`, or change the schema.")
    if "structuredContent" not in result:
        message = _(
            "`structuredContent` is missing, so the result is rejected by {sdks!s}.", sdks=name_clients(sdks)
        )
        return [INVALID.at(where, message, hint, severity="warning")]
    checking_formats = [sdk for sdk in sdks if sdk == TYPESCRIPT]
    for rejecting, check_formats in ((sdks, False), (checking_formats, True)):
        verdict = validate(schema, result["structuredContent"], check_formats)
        if error := verdict.worst_error():
            path, keyword = error
            message = _(
                "{field:.120} does not match {keyword}, so the result is rejected by {sdks!s}.",
                field=".".join(("structuredContent", *path)),
                keyword=keyword,
                sdks=name_clients(rejecting),
            )
            return [INVALID.at(where, message, hint, severity="warning")]
        if verdict.stopped:
            break
    return _not_checked(where, verdict, _("The result was not checked in full against `outputSchema`."))


def check_arguments(where: str, tool: Mapping[str, Any], arguments: Mapping[str, Any]) -> list[Finding]:
    """Report arguments that lzcres sends although it could not check them."""
    from lzcres_cli.mcp.protocol.validation import validate  # jsonschema is slow to import

    verdict = validate(tool["inputSchema"], arguments)
    return _not_checked(where, verdict, _("The arguments were not checked in full against `inputSchema`."))


def _not_checked(where: str, verdict: "Verdict", message: str) -> list[Finding]:
    if verdict.stopped:
        hint = _("Run `lzcres probe` to check the schema. If it is valid, simplify it.")
        return [NOT_CHECKED.at(where, sentences(message, verdict.stopped), hint)]
    if verdict.skipped:
        reason = _("lzcres cannot run {keywords!s}.", keywords=listed(sorted(verdict.skipped)[:3]))
        hint = _("Check these values in the server's own tests.")
        return [NOT_CHECKED.at(where, sentences(message, reason), hint, severity="note")]
    return []


def describe(mismatch: Mismatch) -> str:
    return _("missing") if mismatch.value is ABSENT else quoted_json(mismatch.value)


def hint_for(mismatch: Mismatch) -> str:
    if mismatch.required:
        return _("Use a value such as {example!s}.", example=quoted_json(mismatch.example))
    return _("Remove the field, or use a value such as {example!s}.", example=quoted_json(mismatch.example))


def name_clients(sdks: Sequence[str]) -> str:
    names = [sdk for sdk in sdks if sdk != PYTHON_1 or PYTHON not in sdks]
    if len(names) > 1:
        return _("the {first!s} and the {second!s}", first=names[0], second=names[1])
    return _("the {sdk!s}", sdk=names[0] if names else "")
