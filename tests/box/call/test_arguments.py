import json

import pytest

from lzcres_cli.box.call.arguments import read_given, typed_arguments
from lzcres_cli.core.errors import UsageError
from lzcres_cli.mcp.protocol import validation
from support.mock_mcp import mock

SCHEMA = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "count": {"type": "integer", "minimum": 0},
        "ratio": {"type": "number"},
        "done": {"type": "boolean"},
        "maybe": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "ids": {"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "null"}]},
        "level": {"$ref": "#/$defs/Level"},
        "owner": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
        "free": {},
    },
    "$defs": {"Level": {"enum": [1, 2]}},
}


def typed(*pairs, json_option=None, schema=SCHEMA):
    return typed_arguments("tool", schema, read_given(pairs, json_option))


@pytest.mark.parametrize(
    ("pairs", "value"),
    [
        (["text=12"], "12"),
        (["text=true"], "true"),
        (["text=a=b"], "a=b"),
        (["text="], ""),
        (["text=" + "牛奶".encode().decode("ascii", "surrogateescape")], "牛奶"),  # as in a `C` locale
        (['text="a"'], '"a"'),
        (["count=007"], 7),
        (["ratio=1e-1"], 0.1),
        (["ratio=2"], 2),
        (["done=True"], True),
        (["maybe=null"], None),
        (["maybe=3"], 3),
        (["tags=1"], ["1"]),
        (["tags=a", "tags=b"], ["a", "b"]),
        (['tags=["a"]'], ["a"]),
        (["ids=1"], [1]),
        (["ids=null"], None),
        (["level=2"], 2),
        (['owner={"name":"张"}'], {"name": "张"}),
        (["free=[1]"], [1]),
        (["free=a b"], "a b"),
    ],
)
def test_values_are_typed_by_the_schema(pairs, value):
    assert json.dumps(list(typed(*pairs).values())) == json.dumps([value])


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        (["count=x"], 'Invalid value `"x"` for `count`: expected type `integer`'),
        (["count=-1"], "`minimum: 0`"),
        (["ratio=NaN"], "`number`"),
        (["maybe=x"], "`integer|null`"),
        (["level=3"], "one of `1`, `2`"),
        (["ids=x"], "`ids.0`"),
        (["owner={}"], "Missing required fields: `owner.name`"),
        (["cuont=1"], "Did you mean `count`"),
        (["text"], "KEY=VALUE"),
        (["text=a", "text=b"], "more than once"),
        (["text=\udcd5"], "not valid UTF-8"),
    ],
)
def test_bad_arguments(pairs, words):
    with pytest.raises(UsageError) as raised:
        typed(*pairs)
    assert words in raised.value.message + raised.value.hint


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_from_a_file_is_overridden_by_pairs(tmp_path, encoding):
    (tmp_path / "a.json").write_bytes('{"text": "明天买牛奶",\r\n"count": 1}'.encode(encoding))
    assert typed("count=2", json_option=f"@{tmp_path / 'a.json'}") == {"text": "明天买牛奶", "count": 2}


def test_the_encoding_of_a_file_is_not_guessed(tmp_path):
    (tmp_path / "a.json").write_bytes('{"text": "明天买牛奶"}'.encode("gbk"))
    with pytest.raises(UsageError, match="is not UTF-8: invalid byte 0xC3 on line 1"):
        typed(json_option=f"@{tmp_path / 'a.json'}")


def test_null_omits_an_argument_that_cannot_be_null():
    assert typed(json_option='{"done": null, "maybe": null, "free": null}') == {"maybe": None, "free": None}


@pytest.mark.parametrize("json_option", ["{text: a}", "[]", ""])
def test_bad_json(json_option):
    with pytest.raises(UsageError, match="--json"):
        typed(json_option=json_option)


def test_a_schema_that_cannot_be_used_leaves_the_check_to_the_server():
    with mock() as remote:
        for broken in (
            {"$ref": remote.url("/schema")},
            {"$ref": "#/properties/a"},
            {"pattern": "("},
            {"type": 7},
        ):
            assert typed("a=b", schema={"type": "object", "properties": {"a": broken}}) == {"a": "b"}
    assert remote.seen == []


BACKTRACKING = {"type": "object", "properties": {"title": {"pattern": "^(a+)+$"}}}
NEAR_MATCH = "a" * 60 + "!"


def test_a_pattern_that_would_backtrack_forever_is_still_checked():
    draft7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
    nested = draft7 | {"properties": {"title": draft7 | BACKTRACKING["properties"]["title"]}}
    for schema in (BACKTRACKING, nested):
        assert typed("title=aaa", schema=schema) == {"title": "aaa"}
        with pytest.raises(UsageError, match="pattern"):
            typed(f"title={NEAR_MATCH}", schema=schema)


def test_other_unbounded_checks_are_left_to_the_server(monkeypatch):
    monkeypatch.setattr(validation, "MAX_SECONDS", 0.1)
    doubling = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)} | {"60": {}}
    by_key = {"patternProperties": {"^(a+)+$": {}}, "additionalProperties": False}
    for schema in ({"$ref": "#/$defs/0", "$defs": doubling}, by_key):
        assert typed(f"{NEAR_MATCH}=b", schema=schema) == {NEAR_MATCH: "b"}


def test_a_pattern_that_cannot_be_used_does_not_hide_other_errors():
    schema = {"properties": {"a": {"pattern": "^(?!x)"}, "b": {"type": "integer"}}}
    with pytest.raises(UsageError, match="for `b`") as raised:
        typed("a=y", "b=c", schema=schema)
    assert "`a`" not in raised.value.message
