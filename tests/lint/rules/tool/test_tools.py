import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.formats import json_schema as tool_schema
from lzcres_cli.lint.rules.catalog import all_rules
from lzcres_cli.lint.rules.tool.listed import STRING
from lzcres_cli.lint.rules.usage import tool_mentions
from lzcres_cli.lint.tools import lint_tools
from lzcres_cli.project.skill import read_skill
from lzcres_cli.project.tree import FolderTree
from support.mock_mcp import a_tool, listing, probe_mock, rules_of
from support.project import PACKAGE, write
from support.snapshots import assert_snapshot

RULES = {name: rule for name, rule in all_rules().items() if rule.scope == "tool"}
WORDS = st.sampled_from(["object", "array", "string", "#", "#/$defs/a", "{x}", "a"])
KEYS = st.sampled_from([*tool_schema.KEYWORDS, "x-mcp-header", "$anchor", "a"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.just(1.5) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


def found(*listed, **options):
    return [finding.rule for finding in lint_tools("here", listed, "demo", **options)]


def with_argument(argument, **more):
    return a_tool(inputSchema={"type": "object", "properties": {"a": argument}, **more})


def mentioned(tmp_path, text, listed=None):
    skill = read_skill(FolderTree(write(tmp_path, {"SKILL.md": text})), "")
    return list(tool_mentions.check(skill, listed or [a_tool()], PACKAGE))


@pytest.mark.parametrize("name", RULES)
def test_the_examples_of_each_rule_on_a_real_socket(name, tmp_path):
    for example, expected in ((RULES[name].bad, [name]), (RULES[name].good, [])):
        report = probe_mock(listing(*json.loads(example["tools.json"])))
        of_skill = mentioned(tmp_path, example.get("SKILL.md", ""), report["tools"])
        assert rules_of(report) + [finding.rule for finding in of_skill] == expected
        assert report["cause"] == ("bad-tool-list" if expected and RULES[name].severity == "error" else None)


@pytest.mark.parametrize("name", RULES)
def test_the_report_of_the_bad_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = RULES[name].bad
    tools = json.loads(example["tools.json"])
    findings = lint_tools(f"{PACKAGE}/default", tools, "demo")
    assert_snapshot(name, render_findings(findings + mentioned(tmp_path, example.get("SKILL.md", ""), tools)))


def test_seven_portability_problems_in_one_run():
    bare = a_tool("twice", inputSchema={"type": "object"})
    listed = [a_tool("x" * 70), a_tool("todo.list"), a_tool("添加 待办"), bare, bare]
    listed += [
        with_argument(STRING, anyOf=[{"required": ["a"]}]) | {"name": "b"},
        with_argument({"type": "array"}) | {"name": "c"},
    ]
    listed += [with_argument({"$ref": "#/$defs/Gone"})]
    assert rules_of(probe_mock(listing(*listed))) == [
        "tool-name-long",
        "tool-name-characters",
        "tool-name-characters",
        "tool-name-repeated",
        "tool-no-properties",
        "tool-root-combinator",
        "tool-array-items",
        "tool-dangling-reference",
    ]


def test_server_and_tool_name_share_57_characters():
    assert (found(a_tool("x" * 53)), found(a_tool("x" * 54))) == ([], ["tool-name-long"])


def test_any_output_schema_is_allowed_from_2026_07_28():
    assert found(a_tool(outputSchema={"type": "array"}), classic=False) == []


@pytest.mark.parametrize(
    "tool",
    [
        with_argument(
            {"type": "object", "default": {"type": "array", "$ref": "x"}, "examples": [{"type": 1}]}
        ),
        a_tool(
            inputSchema={"type": "object", "properties": dict.fromkeys(("type", "anyOf", "items"), STRING)}
        ),
        with_argument({"type": "array", "items": {}}),
        with_argument(
            {"type": "string", "pattern": r"^[\w\-\[]+\(?=\\p$"},
            **{"$schema": "http://json-schema.org/draft-07/schema#"},
        ),
        a_tool(
            outputSchema={
                "type": "object",
                "properties": {"a": {"$ref": "#/$defs/a~1b"}},
                "$defs": {"a/b": {}},
            }
        ),
        a_tool(
            outputSchema={
                "type": "object",
                "properties": {"a": {"$ref": "#x"}},
                "$defs": {"b": {"$anchor": "x"}},
            }
        ),
    ],
)
def test_no_false_alarm(tool):
    assert found(tool) == []


@given(st.dictionaries(KEYS.filter(lambda key: key not in ("$anchor", "$id")), VALUES, max_size=2))
def test_invalid_keywords_agree_with_the_metaschema(schema):
    ours = [
        keyword for _path, each in tool_schema.walk(schema) for keyword in tool_schema.invalid_keywords(each)
    ]
    errors = Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(schema)
    theirs = [e for e in errors if not {"$anchor", "$id"} & set(e.absolute_path)]
    assert bool(ours) == bool(theirs) or "$id" in ours


@given(VALUES, st.dictionaries(KEYS, VALUES), st.sampled_from(["name", "annotations", "outputSchema", "a"]))
def test_no_tool_list_crashes_the_checks(value, schema, key):
    listed = [value, a_tool(inputSchema=schema | {"type": "object"}) | {key: value}]
    assert all(finding.message and finding.hint for finding in lint_tools("here", listed, "demo"))


@pytest.mark.parametrize(
    "text",
    [
        "Over MCP, call `finish_task`.",
        "Use the `finish_task` tool of the MCP server.",
        "通过 MCP 调用 `finish_task(id)`。",
        "MCP: use `finish_task` when it is done.",
        "MCP: call finish_task when it is done.",
        "Call `add_todo`, then `finish_task`.",
        "If `add_todo` did not help, call `finish_task`.",
        "MCP: never call `finish_task` without asking.",
        "- `finish_task`: ends it\n- `add_todo`: adds one",
        "### add_todo\n\n### finish_task",
        "Action | Tool to use\n---|---\nadd | `add_todo`\nend | `finish_task`",
        "| 对应工具 | 用途 |\n|---|---|\n| add_todo | 添加 |\n| finish_task | 完成 |",
        "| a | b |\r\n|-|-|\r\n\r\nUse | Tool\r\n-|-\r\nadd | `add_todo`\r\nend | `finish_task`\r\n",
        "先用add_todo添加，完成后用finish_task标记。",
        "如果 `add_todo` 没有成功，调用 `finish_task`。",
        "先用 `add_todo`，再用 `finish_task` 工具。",
        "| Tool | Use |\n|---|---|\n| `add_todo` | add |\n| `finish_task` | end |\n",
    ],
)
def test_a_skill_calls_a_missing_tool(tmp_path, text):
    (finding,) = mentioned(tmp_path, text)
    assert (finding.rule, finding.place.marked) == ("tool-missing", "finish_task")


@pytest.mark.parametrize(
    "text",
    [
        "MCP: call `add_todo`, or call `mcp__demo__add_todo`, with `due_date`.",
        "MCP: call `curl`, the `Bash` tool, call `scripts/x.py`, call `run_it.sh`, the `web_fetch` tool.",
        "Call `make_report` in the script.",
        "MCP: use `page_token`, use `snake_case`, use `create_time`, run `git_sync`.",
        "MCP: in the script, use `read_csv`.",
        "- `add_todo`: adds one\n  - `send_mail`: whether to tell the user\n- `created_at`: when",
        "Call `add_todo` (formerly `create_todo`).",
        "MCP: do not call `delete_all`. 不要调用 `drop_all`。",
        "MCP\n```\ncall `in_code`\n```\n",
        "At the MCP server http://app.cloud.lazycat.app.notes.lzcx/mcp, call `add_note_text`.",
    ],
)
def test_ambiguous_mentions_are_not_reported(tmp_path, text):
    assert mentioned(tmp_path, text) == []


def test_a_misspelled_tool_gets_the_nearest_name(tmp_path):
    assert "`add_todo`" in mentioned(tmp_path, "MCP: call `add-todos`.")[0].hint


def severities(*listed):
    return [(finding.rule, finding.severity) for finding in lint_tools("here", listed, "demo")]


@pytest.mark.parametrize(
    ("argument", "rule", "severity"),
    [
        *(
            ({"type": "string", "pattern": pattern}, "tool-pattern", "warning")
            for pattern in ("(?<=a)b", r"(a)\1", r"[\p{L}]", "[a[]", r"^https\:", "(?P<a>b)", "(")
        ),
        ({"type": "object", "patternProperties": {"^(?!x)": STRING}}, "tool-pattern", "warning"),
        ({"const": "a"}, "tool-argument-untyped", "warning"),
        ({"type": "array", "items": {"properties": {"b": STRING}}}, "tool-argument-untyped", "warning"),
        ({"description": "Any value."}, "tool-argument-untyped", "note"),
        ({"type": "string", "enum": []}, "tool-enum", "warning"),
        ({"type": "string", "enum": [1]}, "tool-enum", "warning"),
        ({"type": "string", "enum": [None, ""]}, "tool-enum", "warning"),
        ({"anyOf": [{"type": "string", "enum": [""]}, {"type": "null"}]}, "tool-enum", "warning"),
        ({"type": "number", "enum": [1, 1.5]}, "tool-enum", "note"),
        ({"type": "object", "properties": {}, "required": ["b"]}, "tool-required-unknown", "warning"),
    ],
)
def test_arguments_that_a_model_api_rejects(argument, rule, severity):
    assert severities(with_argument(argument)) == [(rule, severity)]


@pytest.mark.parametrize(
    "argument",
    [
        {"anyOf": [STRING, {"type": "null"}], "default": None},
        {"type": "string", "oneOf": [{"const": "a"}, {"const": "b"}], "not": {"enum": [""]}},
        {"type": "object", "properties": {"标题": STRING}, "anyOf": [{"required": ["标题"]}]},
        {"type": "object", "additionalProperties": {}, "if": {"properties": {"b": {"const": 1}}}},
        {"type": "object", "propertyNames": {"pattern": "^[a-z]+$"}},
    ],
)
def test_arguments_that_need_no_change(argument):
    assert found(with_argument(argument)) == []


@pytest.mark.parametrize("name", ["标题", "$top", "a b", "", "x" * 65, "a\n"])
def test_illegal_argument_names(name):
    assert found(a_tool(inputSchema={"type": "object", "properties": {name: STRING}})) == [
        "tool-argument-name"
    ]


def test_the_limits_of_a_list():
    assert found(*(a_tool(f"t{n}") for n in range(128))) == []
    large = [a_tool(f"t{n}", description="待" * 2000) for n in range(40)]
    assert found(*large) == ["tool-list-large"]


@given(VALUES, st.dictionaries(KEYS, VALUES), st.booleans())
def test_no_schema_crashes_the_checks(member, schema, classic):
    schema = {"properties": {"a": member, "b": schema}, "type": "object"}
    findings = lint_tools("here", [a_tool(inputSchema=schema, outputSchema=schema)], "demo", classic)
    assert all(finding.message and finding.hint for finding in findings)
