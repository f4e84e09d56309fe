"""`fields`, and results past the limit."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.box.sidecar.results import MAX_TEXT, fitted
from lzcres_cli.core.jsontext import compact
from support.serving import Api, called

FILE = """version: 1
api: http://web
tools:
  - {name: slim, method: GET, path: /slim, fields: [total, items.id, items.owner.name]}
  - {name: whole, method: GET, path: /whole}
"""
ITEMS = [{"id": 1, "body": "x", "owner": {"name": "a", "url": "u"}, "a.b": 2}, {"id": 2, "owner": None}]
PAGE = {"total": 9, "items": ITEMS}


def call(tmp_path, name, reply, **arguments):
    with Api() as api:
        api.reply = (200, {}, json.dumps(reply).encode())
        [result] = called(tmp_path, FILE, api.url, [(name, arguments)])
    assert [each["path"] for each in api.seen] == [f"/{name}"]
    return json.loads(result["content"][0]["text"]), "".join(each["text"] for each in result["content"][1:])


def test_a_list_keeps_its_shape_and_says_what_else_exists(tmp_path):
    value, note = call(tmp_path, "slim", PAGE)
    assert value == {"total": 9, "items": [{"id": 1, "owner": {"name": "a"}}, {"id": 2, "owner": None}]}
    assert "_fields" in note and "items.body" in note and "items.owner.url" in note


@pytest.mark.parametrize(
    ("name", "reply", "fields", "expected"),
    [
        ("slim", PAGE, ["*"], PAGE),
        ("slim", PAGE, "items.a.b, total", {"total": 9, "items": [{"a.b": 2}, {}]}),
        ("whole", PAGE, None, PAGE),
        ("whole", ITEMS, ["id"], [{"id": 1}, {"id": 2}]),
        ("whole", {"x": ITEMS[0]}, ["*.id"], {"x": {"id": 1}}),
        ("slim", {"message": "Another kind of reply"}, None, {"message": "Another kind of reply"}),
    ],
)
def test_the_caller_chooses(tmp_path, name, reply, fields, expected):
    assert call(tmp_path, name, reply, _fields=fields)[0] == expected


def test_a_path_that_matches_nothing_gets_the_names_that_exist(tmp_path):
    _value, note = call(tmp_path, "slim", PAGE, _fields=["items.titel"])
    assert "no `items.titel`" in note and "items.body" in note
    assert call(tmp_path, "slim", {"items": []}, _fields=["items.titel"]) == ({"items": []}, "")


def test_a_long_list_loses_whole_items_and_keeps_its_cursor(tmp_path):
    items = [{"id": number, "body": "牛奶" * 500} for number in range(900)]
    value, note = call(tmp_path, "whole", {"data": {"items": items, "total": 5000}, "next": "abc"})
    shown = value["data"]["items"]
    assert shown == items[: len(shown)] and (value["data"]["total"], value["next"]) == (5000, "abc")
    assert f"Showing {len(shown)} of 900 items of `data.items`" in note
    assert MAX_TEXT * 0.95 < len(compact(value)) <= MAX_TEXT


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=20).map(lambda text: text * 60),
    lambda inner: st.lists(inner, max_size=15) | st.dictionaries(st.text(max_size=5), inner, max_size=15),
    max_leaves=60,
)


@given(VALUES)
def test_what_is_cut_fits_and_keeps_its_type(value):
    if found := fitted(value, 2000):
        kept, note = found
        assert len(compact(kept)) <= 2000 < len(compact(value)) and type(kept) is type(value)
        assert "Showing" in note
