import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.edit import (
    append_item,
    append_items,
    can_edit,
    insert_first,
    remove_key,
    remove_keys,
    set_value,
    surround_lines,
)
from lzcres_cli.formats.yaml.emit import Commented
from lzcres_cli.formats.yaml.reader import parse_document


def edited(text, edit, place, *arguments):
    source = Source("", text)
    keys = [int(key) if key.isdigit() else key for key in place.split(".")]
    return source.edited(edit(parse_document(source), keys, *arguments)).text


def remove_items(document, keys, *indexes):
    return remove_keys(document, [(*keys, index) for index in indexes])


def prepend(document, keys, new):
    return insert_first(document.top.get(*keys), new)


def surround(document, keys, before, after):
    return surround_lines(document.top.get(*keys), before, after)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("a: 1 # c\nb: 2\n", (set_value, "a", "no"), 'a: "no" # c\nb: 2\n'),
        ("a: # c\n", (set_value, "a", 1), "a: 1 # c\n"),
        ("a: 1 # c\nb: 2\n", (set_value, "x", 3, "a"), "a: 1 # c\nx: 3\nb: 2\n"),
        ("a:\n    b: 1\n", (set_value, "a.c.d", [1]), "a:\n    b: 1\n    c:\n      d:\n        - 1\n"),
        ("a:\n- 1 # c\nb: 2\n", (set_value, "a", [2]), "# c\na:\n  - 2\nb: 2\n"),
        ("a: {b: 1}\n", (set_value, "a.c", "x, y"), 'a: {b: 1, c: "x, y"}\n'),
        ("a: 1\nb: |\n  x", (set_value, "c", 1), "a: 1\nc: 1\nb: |\n  x"),
        ("a: |+\n  x\n\n", (set_value, "c", 1), "a: |+\n  x\n\nc: 1\n"),
        (
            "a:\n- x\n# c\nb: 1\n",
            (append_item, "a", {"k": 1, "m": 2}),
            "a:\n- x\n- k: 1\n  m: 2\n# c\nb: 1\n",
        ),
        ("a: null # c\n", (append_item, "a", "x"), "a: # c\n  - x\n"),
        ("a: []\n", (append_item, "a", "x"), "a: [x]\n"),
        ("a: {b: }\n", (append_item, "a.b", "x"), "a: {b: [x]}\n"),
        ("a: 1\n# c\n...\n", (append_item, "list", "x"), "a: 1\n# c\nlist:\n  - x\n...\n"),
        ("a:\n  b: 1 # c\n", (remove_key, "a.b"), "a: {}\n  # c\n"),
        ("a: |+\n  x\nb: 1\n\n  # c\nd: 1\n", (remove_key, "b"), "a: |+\n  x\n# c\nd: 1\n"),
        ('{"a": 1, "b": 2}', (set_value, "v", "1.5.2", "a"), '{"a": 1, "v": "1.5.2", "b": 2}'),
        ('{\n  "a": 1\n}\n', (append_item, "list", {"k": "x"}), '{\n  "a": 1,\n  "list": [{"k": "x"}]\n}\n'),
        ("a: {b: 1, c: 2}\n", (remove_key, "a.c"), "a: {b: 1}\n"),
        ("a:\n- b: 1\n- b: 2\nc: 3\n", (set_value, "a.0.d", 4), "a:\n- b: 1\n  d: 4\n- b: 2\nc: 3\n"),
        ("a:\n- b: 1\n  c: 2\n", (set_value, "a.0.b", {"k": 1}), "a:\n- b:\n    k: 1\n  c: 2\n"),
        ("a:\n- b: 1\n- x\n", (set_value, "a.0", {"k": 1}), "a:\n- k: 1\n- x\n"),
        ("a: [{b: 1}]\n", (set_value, "a.0.c", Commented(2, "why")), "a: [{b: 1, c: 2}]\n"),
        ("a: 1\n", (set_value, "a", Commented(2, "two\nlines")), "a: 2  # two lines\n"),
        ("a: 1 # c\n", (set_value, "a", Commented(2, "why")), "a: 2 # c\n"),
        ("a:\n- x", (append_items, "a", [{"k": Commented(1, "why")}, 2]), "a:\n- x\n- k: 1  # why\n- 2"),
        ("a:\n- b: 1\n  c: 2\n", (remove_key, "a.0.b"), "a:\n-\n  c: 2\n"),
        ("a:\n  - x # c\n  - y\n  -\n    k: 1\n", (remove_items, "a", 0, 2), "a:\n  # c\n  - y\n"),
        ("a:\n- x\nb: 1\n", (remove_key, "a.0"), "a: []\nb: 1\n"),
        ("a: [x, y, z]\n", (remove_items, "a", 0, 2), "a: [y]\n"),
        ("a: # c\n    - x\n", (prepend, "a", ["w"]), "a: # c\n    - w\n    - x\n"),
        ("a: |\n  x\nb: 1\n", (surround, "a", ["("], [")"]), "a: |\n  (\n  x\n  )\nb: 1\n"),
    ],
)
def test_an_edit_changes_nothing_else(before, change, after, newline):
    assert edited(before.replace("\n", newline), *change) == after.replace("\n", newline)


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("a: &x [1]\nb: *x\n", (append_item, "a", 2)),
        ("a: &x [1]\nb: *x\n", (append_item, "b", 2)),
        ("a: &x {k: 1}\nb:\n  <<: *x\n", (set_value, "b.k", 2)),
        ("a: {b}\n", (set_value, "a.b", 2)),
        ("a: text\n", (append_item, "a", 2)),
        ("routs: []\n", (append_item, "routes", 2)),
        ("a: [\n", (set_value, "b", 2)),
        ("a: 1\n", (remove_key, "b")),
        ("a: [1]\n", (set_value, "a.1", 2)),
        ("a:\n- b: 1\n", (remove_key, "a.0.b")),
    ],
)
def test_an_unsafe_edit_is_not_made(text, change):
    assert edited(text, *change) == text


def test_a_node_has_a_place_that_can_be_edited_unless_it_is_shared():
    document = parse_document(Source("", "a:\n- &x {k: 1}\n- {k: 2}\nb: *x\n"))
    places = [document.top.place_of(item.get("k")) for item in document.top.items_at("a")]
    assert places == [("a", 0, "k"), ("a", 1, "k")]
    assert [can_edit(document, place) for place in places] == [False, True]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@given(VALUES, st.sampled_from(["a:\n  b: [0]\n", "a: {b: [0]}\n", "a:\n  b:\n  - 0"]))
def test_pyyaml_reads_back_any_value(value, text):
    assert yaml.safe_load(edited(text, set_value, "a.b", value)) == {"a": {"b": value}}
    assert yaml.safe_load(edited(text, append_item, "a.b", value)) == {"a": {"b": [0, value]}}


# Each is the value of a key, as people write it. `@` is the indentation below that key.
WRITTEN = st.sampled_from(
    [
        *(" 1", "", " ~ # c", " 'a # b'", " two\n@lines", ' "a\n@b"', " [x, y]", " {k: v} # c", " {}"),
        *(f" {style}{chomp}\n@text\n@# text" for style in "|>" for chomp in ("", "+", "-")),
        *("\n@- x\n@- k: |+\n@    text", "\n@k: |\n@  text", "\n@k: 1\n@  # c\n@m: 2"),
    ]
)
GAPS = st.sampled_from(["\n", "\n\n", "\n\n\n", "\n# c\n", "\n\n# c\n\n"])


@st.composite
def files(draw):
    def pair(key, indent):
        return f"{indent}{key}:" + draw(WRITTEN).replace("@", indent + "  ") + draw(GAPS)

    pairs = [pair("a", ""), "map:\n" + pair("p", "  ") + pair("q", "  "), "list:\n-\n" + pair("k", "  ")]
    text = "".join(draw(st.permutations(pairs)))
    if draw(st.integers(0, 5)) == 0:
        return json.dumps(yaml.safe_load(text), indent=draw(st.sampled_from([None, 2])))
    return draw(st.sampled_from([text, text.rstrip("\n"), text.replace("\n", "\r\n"), text + "...\n"]))


@given(files(), st.sampled_from(["a", "map.p", "map.q", "map", "new", "map.new", "list"]), st.booleans())
def test_every_edit_keeps_the_value_of_everything_else(text, place, remove):
    *above, key = place.split(".")
    # The builder ends the last line before it parses, and only its files have lists to extend.
    wanted = yaml.safe_load(text + "\n" if place == "list" and not remove and text[-1] != "\n" else text)
    table = wanted[above[0]] if above else wanted
    if remove and key in table:
        del table[key]
        result = edited(text, remove_key, place)
    elif place == "list" and not remove:
        table[key].append("x")
        result = edited(text, append_item, place, "x")
        result += "" if result[-1] == "\n" else "\n"
    else:
        table[key] = {"k": ["x"]}
        result = edited(text, set_value, place, table[key])
    assert (json.loads if text[0] == "{" else yaml.safe_load)(result) == wanted
    assert result.count("# c") >= text.count("# c")
