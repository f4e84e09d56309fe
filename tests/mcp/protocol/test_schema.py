import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from mcp.shared import inbound

from lzcres_cli.formats.json_schema import Resolver
from lzcres_cli.mcp.protocol.headers import header_arguments, invalid_headers
from lzcres_cli.mcp.protocol.parameters import parameters, with_legal_names

TODO = {"$id": "urn:todo", "$anchor": "todo", "anyOf": [{"type": "null"}, {"$ref": "#"}]}
ROOT = {"$ref": "#todo", "$defs": {"a/b c": TODO}}


@pytest.mark.parametrize(
    ("reference", "target"),
    [
        ("#", ROOT),
        ("#/$defs/a~1b%20c", TODO),
        ("#todo", TODO),
        ("urn:todo", TODO),
        ("urn:todo#/anyOf/0", {"type": "null"}),
        ("urn:todo#/anyOf/2", None),
        ("#/$defs/missing", None),
        ("#missing", None),
        ("other.json#todo", None),
        ("other.json#/$defs", None),
    ],
)
def test_resolve(reference, target):
    assert Resolver(ROOT).resolve(reference) == target


def test_branches_follow_references_and_stop_at_cycles():
    assert Resolver(ROOT).branches(ROOT) == [ROOT, TODO, *TODO["anyOf"]]


ANNOTATED = st.recursive(
    st.fixed_dictionaries(
        {"type": st.sampled_from(["string", "integer", "number", ["string"]])},
        optional={"x-mcp-header": st.sampled_from(["A", "a", "B", "C", "a b", "", 1])},
    ),
    lambda inner: (
        st.fixed_dictionaries({"properties": st.dictionaries(st.sampled_from(["a", "items"]), inner)})
        | st.fixed_dictionaries({"items": inner})
    ),
    max_leaves=3,
)


@given(ANNOTATED)
def test_header_annotations_agree_with_the_python_sdk(schema):
    invalid = inbound.find_invalid_x_mcp_header(schema) is not None
    assert bool(list(invalid_headers(schema))) == invalid
    assert header_arguments(schema) == ({} if invalid else inbound.x_mcp_header_map(schema))


def test_parameters_never_become_stricter_through_not():
    schema = {"properties": {"a": {"not": {"type": "str"}}, "b": {"minLength": float("inf")}}}
    assert Draft202012Validator(parameters(schema)).is_valid({"a": 1, "b": ""})


def test_parameters_leave_out_what_model_apis_reject():
    given = {
        "a": {"type": "string", "pattern": "^(?!x)"},
        "b": {"enum": ["x", "y"]},
        "c": {"type": "string", "enum": ["", "x"]},
        "d": {"type": "string", "required": ["x"], "pattern": "^x"},
    }
    assert parameters({"properties": given})["properties"] == {
        "a": {"type": "string"},
        "b": {"type": "string", "enum": ["x", "y"]},
        "c": {"type": "string"},
        "d": {"type": "string", "pattern": "^x"},
    }


def test_illegal_argument_names_are_replaced_and_can_be_restored():
    names = ["$top", "top", "filter[id]", "标题", "日期", "x" * 70]
    schema, originals = with_legal_names({"properties": {name: {} for name in names}, "required": names})
    assert [originals[name] for name in schema["properties"]] == names
    assert schema["required"] == list(schema["properties"])
    assert schema["required"][1:3] == ["top", "filter_id"]
    assert all(name.isascii() and name.isidentifier() and len(name) <= 64 for name in originals)
