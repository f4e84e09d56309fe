"""Which changes to a tool are breaking."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from lzcres_cli.author.scenarios.snapshot import compare, take_snapshot
from lzcres_cli.core import jsontext
from lzcres_cli.project.tests import Snapshot

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def record(properties, required=(), **more):
    return {"type": "object", "properties": properties, "required": list(required), **more}


def snapshot(previous=None, name="t", **fields):
    return take_snapshot([{"name": name, "inputSchema": record({}), **fields}], previous or Snapshot())


def changes(old, new, key="inputSchema"):
    return compare("default", snapshot(**{key: old}), snapshot(**{key: new}))


# The second schema allows less than the first.
NARROWER = [
    ({"type": "number"}, INTEGER),
    ({}, TEXT),
    ({"anyOf": [TEXT, {"type": "null"}]}, TEXT),
    ({"type": ["string", "integer"]}, TEXT),
    (TEXT, TEXT | {"enum": ["a"]}),
    ({"enum": ["a", "b"]}, {"const": "a"}),
    ({"oneOf": [{"const": "a"}, {"const": "b"}]}, {"enum": ["a"]}),
    ({"type": "boolean"}, {"const": True}),
    (INTEGER, INTEGER | {"minimum": 1}),
    (INTEGER | {"minimum": 1}, INTEGER | {"exclusiveMinimum": 1}),
    (INTEGER | {"maximum": 9}, {"allOf": [INTEGER | {"maximum": 9}, {"maximum": 5}]}),
    (TEXT | {"maxLength": 9}, TEXT | {"maxLength": 5}),
    (TEXT, TEXT | {"pattern": "^a"}),
    ({"type": "array"}, {"type": "array", "minItems": 1}),
    ({"type": "array", "items": {"enum": [1, 2]}}, {"type": "array", "items": {"enum": [1]}}),
    (record({"x": TEXT}), record({"x": TEXT}, ["x"])),
    ({"type": "object"}, {"type": "object", "additionalProperties": TEXT}),
    (
        {"oneOf": [record({"k": {"const": "a"}}, ["k"]), record({"k": {"const": "b"}}, ["k"])]},
        record({"k": {"const": "b"}}, ["k"]),
    ),
]


@pytest.mark.parametrize(("wide", "narrow"), NARROWER)
@pytest.mark.parametrize("through_a_reference", [False, True])
def test_arguments_break_when_narrowed_and_results_when_widened(wide, narrow, through_a_reference):
    def wrap(schema):
        if through_a_reference:
            inner = record({"b": schema, "again": {"$ref": "#/$defs/A"}})
            return record({"a": {"type": "array", "items": {"$ref": "#/$defs/A"}}}, **{"$defs": {"A": inner}})
        return record({"a": schema})

    for old, new, key, breaking in (
        (wide, narrow, "inputSchema", True),
        (narrow, wide, "inputSchema", False),
        (wide, narrow, "outputSchema", False),
        (narrow, wide, "outputSchema", True),
    ):
        found = changes(wrap(old), wrap(new), key)
        assert found and any(change.breaking for change in found) == breaking, (key, found)
        assert not breaking or ("`a[].b" if through_a_reference else "`a") in found[0].message


@pytest.mark.parametrize(
    ("old", "new", "key", "breaking", "message"),
    [
        (record({"a": TEXT}), record({}), "inputSchema", True, "Argument `a` was removed."),
        (record({}), record({"a": TEXT}), "inputSchema", False, "Argument `a` was added."),
        (
            record({}),
            record({"a": TEXT}, "a"),
            "inputSchema",
            True,
            "Argument `a` was added and is required.",
        ),
        (record({"a": TEXT}), record({}), "outputSchema", True, "Result field `a` was removed."),
        (record({}), record({"a": TEXT}, "a"), "outputSchema", False, "Result field `a` was added."),
        (record({}), None, "outputSchema", True, "The output schema was removed."),
        ({"readOnlyHint": True}, None, "annotations", True, "The tool is no longer read-only."),
        (None, {"readOnlyHint": True}, "annotations", False, "The annotations changed."),
        ("Old.", "New.", "description", False, "The description changed."),
    ],
)
def test_messages(old, new, key, breaking, message):
    assert [(change.breaking, change.message) for change in changes(old, new, key)] == [(breaking, message)]


def test_moving_a_schema_behind_a_reference_is_safe():
    moved = record({"a": {"$ref": "#/$defs/A"}}, **{"$defs": {"A": record({"b": TEXT}, "b")}})
    assert [change.breaking for change in changes(record({"a": record({"b": TEXT}, "b")}), moved)] == [False]


def test_references_that_multiply_are_compared_once():
    def schema(leaf):
        defs = {str(n): record({key: {"$ref": f"#/$defs/{n + 1}"} for key in "ab"}) for n in range(40)}
        return record({"a": {"$ref": "#/$defs/0"}}, **{"$defs": defs | {"40": leaf}})

    assert changes(schema(TEXT), schema(INTEGER))[0].breaking


def test_the_order_of_a_list_does_not_change_the_snapshot():
    tools = [{"name": n, "inputSchema": record({"a": TEXT, "b": {"enum": [1, 2]}}, "ab")} for n in "xy"]
    other = [{"inputSchema": record({"b": {"enum": [2, 1]}, "a": TEXT}, "ba"), "name": n} for n in "yx"]
    assert take_snapshot(tools, Snapshot()).text() == take_snapshot(other, Snapshot()).text()


def test_removed_names_are_kept_until_they_return():
    first = snapshot(inputSchema=record({"a": TEXT, "b": TEXT}))
    third = snapshot(snapshot(first, inputSchema=record({"b": TEXT})))
    assert third.removed_arguments == {"t": {"a", "b"}}
    assert snapshot(third, inputSchema=record({"a": TEXT})).removed_arguments == {"t": {"b"}}
    renamed = snapshot(snapshot(first, name="u"), name="u")
    assert renamed.removed_tools == {"t"} and snapshot(renamed).removed_tools == {"u"}


def choices(count):
    return {"oneOf": [{"const": f"zone{n}", "title": str(n)} for n in range(count)]}


def test_a_value_with_too_many_forms_is_not_called_safe():
    (change,) = changes(record({"a": choices(300)}), record({"a": choices(299)}))
    assert change.breaking and "`a`" in change.message and "not checked" in change.message
    beside = changes(record({"a": choices(300)}), record({"a": choices(300), "b": TEXT}))
    assert [change.breaking for change in beside] == [False]


def test_a_long_chain_of_references_is_not_called_safe():
    def schema(leaf):
        links = {str(n): {"$ref": f"#/$defs/{n + 1}"} for n in range(30)}
        return record({"a": {"$ref": "#/$defs/0"}}, **{"$defs": links | {"30": leaf}})

    assert [change.breaking for change in changes(schema(TEXT), schema(INTEGER))] == [True]


def test_a_definition_under_a_condition_is_not_called_safe():
    def schema(leaf):
        return record({"a": TEXT | {"not": {"$ref": "#/$defs/A"}}}, **{"$defs": {"A": leaf}})

    assert [change.breaking for change in changes(schema({"const": "x"}), schema(TEXT))] == [True]


@pytest.mark.parametrize(
    "limit", [{"unevaluatedProperties": False}, {"dependencies": {"a": ["b"]}}, {"not": {}}]
)
def test_a_rare_constraint_is_breaking(limit):
    assert [change.breaking for change in changes(record({}), record({}) | limit)] == [True]


def test_a_snapshot_keeps_digits_and_agrees_with_one_that_rounded_them():
    exact = record({"a": jsontext.loads('{"enum": [0.50, 2], "default": 0.50}')})
    assert '"default": 0.50' in snapshot(inputSchema=exact).text()
    assert changes(record({"a": {"enum": [0.5, 2], "default": 0.5}}), exact) == []


SMALL = st.integers(0, 3)
LEAVES = st.one_of(
    st.fixed_dictionaries(
        {"type": st.just("integer")}, optional={"minimum": SMALL, "exclusiveMaximum": SMALL}
    ),
    st.fixed_dictionaries({"type": st.just("string")}, optional={"maxLength": SMALL}),
    st.fixed_dictionaries({"enum": st.lists(st.sampled_from([0, 2, "a", None]), min_size=1, unique=True)}),
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        inner.map(lambda items: {"type": "array", "items": items}),
        st.builds(record, st.fixed_dictionaries({"x": inner}), st.sampled_from(["", "x"])),
        st.lists(inner, min_size=2, max_size=2).map(lambda members: {"anyOf": members}),
    ),
    max_leaves=3,
)
SCALARS = [-1, 0, 1, 2, 3, "", "a", "abcd", None]
VALUES = [*SCALARS, [], {}, *([value] for value in SCALARS), *({"x": value} for value in SCALARS)]


@given(SCHEMAS, SCHEMAS)
def test_a_change_that_rejects_a_valid_argument_is_breaking(old, new):
    before, after = Draft202012Validator(old), Draft202012Validator(new)
    if any(before.is_valid(value) and not after.is_valid(value) for value in VALUES):
        assert any(change.breaking for change in changes(record({"a": old}), record({"a": new})))


def test_an_equal_bound_in_other_words_is_safe():
    forms = record({"a": INTEGER | {"exclusiveMinimum": 0}}), record({"a": INTEGER | {"minimum": 1}})
    assert [change.breaking for change in changes(*forms) + changes(*forms[::-1])] == [False, False]


def test_a_draft_7_tuple_is_compared():
    old, new = (record({"a": {"type": "array", "items": [TEXT, kind]}}) for kind in (TEXT, INTEGER))
    assert [(change.breaking, "`a[1]`" in change.message) for change in changes(old, new)] == [(True, True)]
