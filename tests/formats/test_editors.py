"""The editors, checked against readers that are not theirs."""

import json
import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.box.export.agent99_env import EnvEditor
from lzcres_cli.formats.json5.editor import JsonEditor
from lzcres_cli.formats.toml import TomlEditor
from lzcres_cli.formats.values import Uneditable
from lzcres_cli.formats.yaml.editor import YamlEditor

JSON, JSONC, JSON5 = map(JsonEditor, ("JSON", "JSONC", "JSON5"))
TOML, YAML, ENV = TomlEditor(), YamlEditor(), EnvEditor()
KEYS = ("servers", "todo")
ENTRY = {"url": "http://x/mcp?a=b", "headers": {"T": "${T}"}, "args": ["a b", "#c"]}

# Files as people write them. Each `note` is a comment, and must survive.
FILES = [
    (JSON, ""),
    (JSON, "{}"),
    (JSON, '{"a":1,"servers":{"mine":{"url":"u"}}}'),
    (JSON, '{\n\t"servers": null,\n\t"a": [1e3, 1.10, "\\u00e9"]\n}\n'),
    (JSON, '{\n    "servers": {\n        "mine": {"url": "u"}\n    }\n}'),
    (JSONC, "// note 1"),
    (JSONC, '{ // note 1\n  "servers": { /* note 2 */ }\n} // note 3\n'),
    (JSONC, '{\n  "servers": {\n    // note 1\n  },\n}\n'),
    (JSONC, '{\n  "servers": {\n    "mine": {"url": "http://u"} // note 1\n    // note 2\n  }\n}\n'),
    (JSONC, '{\n  "servers": {\n    "mine": 1 /* note 1 */ , /* note 2\n */\n  }\n}\n'),
    (
        JSON5,
        "{a: +.5, b: 0xFF, c: 'it\\'s \\\n// text', 名: NaN, servers: {mine: {url: 'u',},}, /* note 1 */}",
    ),
    (TOML, ""),
    (TOML, "# note 1\nmodel = 'x' # note 2"),
    (TOML, "[servers.mine] # note 1\nurl = 'u'\n\n# note 2\n[other]\na = nan\n"),
    (TOML, "[servers]\n# note 1\nmine = { url = 'u' }\n"),
    (TOML, "servers = { mine = { url = 'u' } } # note 1\n"),
    (TOML, "servers.mine.url = 'u' # note 1\n"),
    (TOML, "[servers.a]\nx = 1\n[other]\ns = '''\n[servers.todo]\n'''\n# note 1\n[servers.b]\nx = 2\n"),
    (YAML, ""),
    (YAML, "# note 1"),
    (YAML, "---\n# note 1\n"),
    (YAML, "{}\n"),
    (YAML, "a: 1 # note 1"),
    (YAML, "servers: # note 1\nb: 2\n"),
    (YAML, "servers: null # note 1\n"),
    (YAML, "servers: {} # note 1\n# note 2\nb: 2\n"),
    (YAML, "servers:\n    mine:\n        args:\n        - a # note 1\n\n# note 2\nb: 2\n"),
    (YAML, "servers:\n  mine:\n    text: |\n      a\n\n# note 1\nb: 名字😀\n"),
    (YAML, "servers:\n  mine:\n    text: |\n      no line end"),
    (YAML, "servers:\n  mine:\n# note 1\nb:\n"),
    (YAML, "servers: {mine: {url: u}} # note 1\n"),
    (YAML, "{a: 1, servers: null}\n"),
    (YAML, "base: &b {t: 1}\nservers:\n  mine:\n    url: u\n    <<: *b\n...\n"),
    (ENV, ""),
    (ENV, "# note 1\nA=1"),
    (ENV, 'export MCP_SERVERS_JSON=\'{"servers":[{"name":"mine","url":"u"}],"x":1}\' # note 1\nB=2\n'),
    (ENV, "MCP_SERVERS_JSON=\n"),
    (ENV, 'MCP_SERVERS_JSON=""\n'),
    (ENV, "MCP_SERVERS_JSON='' # note 1\n"),
    (ENV, "MCP_SERVERS_JSON= # note 1\n"),
]
OTHER_READERS = {JSON: json.loads, TOML: tomllib.loads, YAML: yaml.safe_load}


def put(editor, text, keys, value):
    return editor.put(text, {keys: value})


def drop(editor, text, keys):
    return editor.drop(text, [keys])


def notes(text):
    return [number for number in "123" if f"note {number}" in text]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("editor", "text"), FILES)
def test_an_entry_is_added_changed_and_removed_and_the_rest_stays(editor, text, newline):
    text = text.replace("\n", newline)
    read = OTHER_READERS.get(editor, editor.parse)
    added = put(editor, text, KEYS, ENTRY)
    assert read(added)["servers"]["todo"] == ENTRY
    changed = put(editor, added, (*KEYS, "url"), "new")
    changed = put(editor, changed, (*KEYS, "headers", "Host"), "h")
    changed = put(editor, changed, (*KEYS, "tools"), {"deny": ["*"]})
    changed = drop(editor, changed, (*KEYS, "args"))
    wanted = {"url": "new", "headers": {"T": "${T}", "Host": "h"}, "tools": {"deny": ["*"]}}
    assert read(changed)["servers"]["todo"] == wanted
    removed = drop(editor, changed, KEYS)
    assert editor.table(removed, KEYS[:1]) == editor.table(text, KEYS[:1])
    for result in (added, changed, removed):
        assert notes(result) == notes(text)
        if "\r\n" in text:
            assert "\n" not in result.replace("\r\n", "")
    if "mine" in text and text.endswith("\n"):
        assert removed == text


@pytest.mark.parametrize("removed", ["abc", "a", "bc", "ac"])
@pytest.mark.parametrize(("editor", "text"), FILES)
def test_many_entries_change_in_one_edit(editor, text, removed):
    read = OTHER_READERS.get(editor, editor.parse)
    added = editor.put(text, {("servers", name): ENTRY for name in ("xa", "xb", "xc")})
    values = {("servers", "xa", "url"): "new", ("servers", "xc", "n"): 1, ("servers", "xd"): {"url": "u"}}
    changed = editor.put(added, values)
    places = [("servers", f"x{letter}") for letter in removed + "d"]
    result = editor.drop(changed, places)
    wanted = {"xa": ENTRY | {"url": "new"}, "xb": ENTRY, "xc": ENTRY | {"n": 1}}
    left = {name: entry for name, entry in wanted.items() if name[1] not in removed}
    assert (
        read(result).get("servers", {})
        == ((read(text or "{}" * (editor is JSON)) or {}).get("servers") or {}) | left
    )
    assert notes(result) == notes(text)


def test_json_is_added_in_the_files_own_style():
    text = '{\n    "servers": {\n        "mine": 1 // about mine\n    }\n}\n'
    assert put(JSONC, text, KEYS, {"a": 1}) == (
        '{\n    "servers": {\n        "mine": 1, // about mine\n'
        '        "todo": {\n            "a": 1\n        }\n    }\n}\n'
    )


def test_a_toml_table_does_not_separate_the_next_one_from_its_comment():
    text = "[servers.mine]\na = 1\n\n# about other\n[other]\n"
    assert put(TOML, text, KEYS, {"a": {"b": 1}}) == text + "\n[servers.todo]\na = {b = 1}\n"


@pytest.mark.parametrize(
    ("editor", "text"),
    [
        (TOML, '[servers.todo] # note 1\nurl = "#x" # note 2\n\n# note 3\n[other]\n'),
        (TOML, "[servers.todo]\n# note 1\n[other]\n# note 2\n[servers.todo.headers]\nT = 'x'\n# note 3"),
        (YAML, 'servers:\n  todo: # note 1\n    # note 2\n    url: "#x" # note 3\n'),
        (YAML, 'servers: {\n  todo: { # note 1\n    url: "#x"}, # note 2\n  b: 1}\n'),
        (JSONC, '{"servers": {"todo": { // note 1\n "url": "//x" /* note 2 */ } /* note 3 */ , "b": 1}}'),
        (JSONC, '{"servers": {"b": 1, // note 1\n "todo": { // note 2\n "url": "//x"}}}'),
    ],
)
def test_comments_stay_when_their_entry_is_removed(editor, text):
    removed = drop(editor, text, KEYS)
    assert notes(removed) == notes(text)
    assert "todo" not in removed and "x" not in removed


def test_a_list_that_hermes_wrote_out_as_a_block_is_replaced():
    text = "servers:\n  todo:\n    args:\n    - a # note 1\n    - b\n"
    changed = put(YAML, text, (*KEYS, "args"), ["c"])
    assert yaml.safe_load(changed) == {"servers": {"todo": {"args": ["c"]}}}
    assert notes(changed) == ["1"]


@pytest.mark.parametrize(
    ("editor", "text", "line", "words"),
    [
        (JSON, '{\n"a": 1,\n}', 2, "JSON does not allow `,`"),
        (JSON, "{\n// no\n}", 2, "JSON does not allow `/`"),
        (JSON, '{"a": NaN}', 1, "`N`"),
        (JSON, '{"a": [', 1, "ends in the middle"),
        (JSON, "{}\n{}", 2, "`{`"),
        (JSON, '{"a":' + "[" * 100_000, 1, "nested more than 100"),
        (JSON, "[]", None, "top level of the file is not a mapping"),
        (JSON, '{"servers": []}', None, "`servers` is not a mapping"),
        (JSONC, "{a: 1}", 1, "`a`"),
        (JSONC, '{"a": 1\n"b": 2}', 2, '`"`'),
        (JSON5, "{} /* open", 1, "`/`"),
        (TOML, "a = 1\nb =\n", 2, "Invalid TOML"),
        (TOML, "a = " + "[" * 5000, ..., "Invalid TOML"),
        (TOML, "[[servers]]\n", None, "not a mapping"),
        (YAML, "a: 1\nb: [\n", ..., "bracket"),
        (YAML, "a: 1\na: 2\n", 2, "Duplicate key"),
        (YAML, "- a\n", None, "top level of the file is not a mapping"),
        (YAML, "base: &b\n  mine: 1\nservers: *b\n", None, "without changing other values"),
        (YAML, "servers: &s\n  mine: 1\nsame: *s\n", None, "without changing other values"),
        (ENV, 'A=1\nMCP_SERVERS_JSON={"servers":[}\n', 2, "JSON does not allow"),
        (ENV, 'MCP_SERVERS_JSON={"servers":[{"url":"u"}]}\n', 1, "has a unique `name`"),
        (ENV, 'MCP_SERVERS_JSON={"mcpServers":{"a":{"url":"u"}}}\n', 1, "a `servers` list"),
        (ENV, 'MCP_SERVERS_JSON="{\\"servers\\":[]}"\n', 1, "in single quotes or without"),
        (ENV, "MCP_SERVERS_JSON='{\n}'\n", 1, "on one line"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "",
)
def test_what_cannot_be_edited_is_rejected_with_its_cause(editor, text, line, words):
    with pytest.raises(Uneditable) as error:
        put(editor, text, KEYS, ENTRY)
    assert words in error.value.reason
    assert line is ... or error.value.line == line


def test_json5_values_are_read_as_javascript_reads_them():
    text = "{a: [+1, .5, 5., -0x1F, 1e2], 'b': '\\x41\\u00e9\\ud83d\\ude00\\'\\\nz', $c_: -Infinity}"
    assert JSON5.parse(text) == {"a": [1, 0.5, 5, -31, 100], "b": "Aé😀'z", "$c_": float("-inf")}


@given(st.text(), st.sampled_from([JSON, TOML, YAML, ENV]))
def test_any_text_stays_that_text(value, editor):
    text = put(editor, "", KEYS, {"url": value, "args": [value]})
    found = OTHER_READERS.get(editor, editor.parse)(text)
    assert found == {"servers": {"todo": {"url": value, "args": [value]}}}


@given(
    st.sampled_from(FILES),
    st.integers(0, 200),
    st.integers(0, 4),
    st.text("{}[],:\"'#/*&-=|. \n\ra1", max_size=4),
)
def test_a_damaged_file_is_edited_or_rejected_and_never_crashes(file, at, cut, noise):
    editor, text = file
    at %= len(text) + 1
    try:
        added = put(editor, text[:at] + noise + text[at + cut :], KEYS, ENTRY)
        assert editor.table(added, KEYS) == ENTRY
        assert "todo" not in editor.table(drop(editor, added, KEYS), KEYS[:1])
    except Uneditable as error:
        assert error.reason
