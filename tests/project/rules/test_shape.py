"""Findings for schema keywords that have no message of their own."""

import pytest

from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.project.rules.shape import check_shape


def check(text, schema, critical=(), reporters=None):
    root, _problems = read_yaml(Source("a.yml", text))
    return list(check_shape(root, schema, critical, reporters or {}))


@pytest.mark.parametrize(
    ("value", "schema", "constraint"),
    [
        ("70000", {"maximum": 65535}, "maximum: 65535"),
        ("ab", {"minLength": 3}, "minLength: 3"),
        ("[a, a]", {"uniqueItems": True}, "uniqueItems: true"),
        ("{a: 1}", {"additionalProperties": False}, "additionalProperties: false"),
    ],
)
def test_any_keyword_gets_a_general_message(value, schema, constraint):
    text, schema = f"# comment\nport: {value}\n", {"properties": {"port": schema}}
    (finding,) = check(text, schema)
    assert (finding.rule, finding.severity, finding.line) == ("value-type", "warning", 2)
    assert finding.message == "`port` has an invalid value."
    assert finding.hint == f"The schema requires `{constraint}`."
    assert check(text, schema, critical=["port"])[0].severity == "error"


def test_a_keyword_on_the_whole_file():
    (finding,) = check("a: 1\n", {"minProperties": 2, "additionalProperties": True})
    assert (finding.severity, finding.message) == ("error", "The content of the file is invalid.")


def test_a_reporter_is_used_only_for_its_own_keyword():
    reporters = {("kind", "pattern"): lambda violation: pytest.fail("wrong reporter")}
    (finding,) = check("kind: abc\n", {"properties": {"kind": {"maxLength": 2}}}, reporters=reporters)
    assert "maxLength: 2" in finding.hint


def test_the_integer_type_has_a_name():
    (finding,) = check("port: x\n", {"properties": {"port": {"type": "integer", "examples": [80]}}})
    assert finding.message == "`port` must be an integer, but it is text."


def test_a_required_key_needs_no_schema_of_its_own():
    (finding,) = check("a: 1\n", {"required": ["b"]})
    assert finding.hint == "Add a line such as `b: ...`."
