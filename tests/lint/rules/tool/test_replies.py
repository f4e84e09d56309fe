import pytest

from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.core import jsontext
from lzcres_cli.lint.rules.tool import replies
from lzcres_cli.lint.tools import lint_tools
from lzcres_cli.mcp.protocol import validation
from support.mock_mcp import a_tool
from support.snapshots import assert_snapshot

LEGACY = "2025-11-25"


def check_structured(member, value):
    tool = {"outputSchema": {"type": "object", "properties": {"a": member}}}
    return replies.check_call("here", {"content": [], "structuredContent": {"a": value}}, tool, LEGACY)


def test_a_field_that_is_wrong_in_every_item_is_reported_once():
    resources = [{"name": "a", "uri": "notes://a", "title": None}] * 50
    (finding,) = replies.check("here", "resources/list", {"resources": resources}, LEGACY)
    assert "`resources.0.title`" in finding.message
    assert finding.message.endswith("rejected by the TypeScript SDK.")


def test_a_time_without_a_zone_fails_only_in_typescript():
    (finding,) = check_structured({"format": "date-time"}, "2026-01-31T08:00:00")
    assert finding.message == (
        "`structuredContent.a` does not match `format: date-time`, "
        "so the result is rejected by the TypeScript SDK."
    )


def test_a_pattern_that_backtracks_gets_a_verdict():
    (finding,) = check_structured({"pattern": "^(a+)+$"}, "a" * 100 + "!")
    assert "`structuredContent.a`" in finding.message


@pytest.mark.parametrize(
    ("member", "value", "severity", "words"),
    [
        ({"$ref": "#/$defs/Gone"}, 1, "warning", "refers to a definition"),
        ({"minimum": "1"}, 1, "warning", "is invalid"),
        ({"$ref": "#/properties/a"}, 1, "warning", "nested too deeply"),
        ({"pattern": "^(?!x)"}, "x", "note", "`pattern: ^(?!x)`"),
        ({"patternProperties": {"^b": {"type": "string"}}}, {"b": 1}, "note", "`patternProperties`"),
    ],
)
def test_a_check_that_cannot_run_says_so(member, value, severity, words):
    tool = {"inputSchema": {"type": "object", "properties": {"a": member}}}
    for findings in (check_structured(member, value), replies.check_arguments("here", tool, {"a": value})):
        assert [(each.rule, each.severity) for each in findings] == [("schema-not-checked", severity)]
        assert "not checked" in findings[0].message and words in findings[0].message


def test_a_check_that_runs_out_of_time_says_so(monkeypatch):
    monkeypatch.setattr(validation, "MAX_SECONDS", -1)
    (finding,) = check_structured({"type": "string"}, 1)
    assert finding.rule == "schema-not-checked" and "took more than" in finding.message


def test_the_report_of_a_check_that_cannot_run():
    assert_snapshot("schema-not-checked", render_findings(check_structured({"$ref": "#/$defs/Gone"}, 1)))


def test_an_error_before_the_check_stops_is_kept():
    (finding,) = check_structured({"type": "string", "$ref": "#/$defs/Gone"}, 1)
    assert finding.rule == "reply-invalid"


@pytest.mark.parametrize(("last", "unique"), [({"n": 7.0}, False), ({"n": True}, True), ([7], True)])
def test_a_long_list_is_checked_for_repeats(last, unique):
    items = [*({"n": n} for n in range(1000)), last]
    assert (check_structured({"uniqueItems": True}, items) == []) == unique


def test_a_number_with_exact_digits_is_a_number():
    half = jsontext.loads("0.50")
    result = {"content": [{"type": "text", "text": "", "annotations": {"priority": half}}]}
    tool = a_tool(outputSchema={"type": "object", "properties": {"a": {"type": "number", "minimum": half}}})
    assert replies.check("here", "tools/call", result, LEGACY) == []
    assert [each for each in lint_tools("here", [tool], "demo") if each.severity != "note"] == []
