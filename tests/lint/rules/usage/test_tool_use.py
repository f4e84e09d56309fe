"""`validate` compares the examples in a skill with the tools."""

import json

import pytest

from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.tests import snapshot_path
from support.linting import check, lay

PRIORITY = {"anyOf": [{"$ref": "#/$defs/Priority"}, {"type": "null"}]}
MODE = {"enum": ["get_task"]}
ADD = {
    "properties": {"title": {"type": "string"}, "priority": PRIORITY, "tags": {"items": {"enum": ["home"]}}},
    "$defs": {"Priority": {"enum": ["low", "high"]}},
}
TOOLS = [
    {"name": "add_task", "inputSchema": ADD},
    {"name": "list_tasks", "inputSchema": {"properties": {}}},
    {"name": "set_options", "inputSchema": {"properties": {"mode": MODE}, "additionalProperties": True}},
]
SERVER = """\
version: 1
api: http://web:8000
tools:
  - {name: list_notes, method: GET, path: /notes, arguments: {state: {enum: [open, closed]}}}
  - {name: purge_notes, method: DELETE, path: /notes, enabled: false}
"""


def reported(demo, text, tools=TOOLS, files=None):
    snapshot = {snapshot_path("default"): json.dumps({"version": 1, "tools": tools})}
    findings = check(lay(demo, {**snapshot, **ex.skill(body=text + "\n"), **(files or {})}))
    return [(each.rule, each.place.marked) for each in findings if each.rule.startswith("tool-")]


FORMS = [
    '`NAME(title="a, b)", KEY="VALUE")`',
    "```js\nawait mcp__todo__NAME({\n  title: 'Milk', // what to buy\n  KEY: 'VALUE',\n});\n```",
    '```json\n{"name": "NAME", "arguments": {"title": "Milk", "KEY": "VALUE"}}\n```',
    '{"name": "call_tool", "arguments": {"name": "NAME", "arguments": {"KEY": "VALUE"}}}',
    'call_tool(name="NAME", arguments={"KEY": "VALUE"})',
    "```sh\nlzcres call cloud.lazycat.app.demo NAME title='a b' \\\n  KEY=VALUE\n```",
    'Call `NAME` with `{"KEY": "VALUE"}`.',
    'Call `NAME` with:\n\n```json\n{"KEY": "VALUE"}\n```',
    "Call `NAME` with `title` and `KEY: VALUE`.",
    "Call `NAME` with `KEY` set to `VALUE`.",
    "调用 `NAME`，传入 `title` 和 `KEY=VALUE`。",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "key", "value", "expected"),
    [
        ("add_task", "priority", "high", []),
        ("add_task", "priority", "urgent", [("tool-value-invalid", "urgent")]),
        ("add_task", "urgency", "high", [("tool-argument-missing", "urgency")]),
        ("create_task", "priority", "high", [("tool-missing", "create_task")]),
    ],
)
def test_each_form_of_example(demo, form, name, key, value, expected):
    text = "Use the MCP tools.\n\n" + form.replace("NAME", name).replace("KEY", key).replace("VALUE", value)
    assert reported(demo, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        '`add_task(title, priority="<priority>")`, `add_task(priority="low|high")`',
        "`add_task(priority=level)`",
        '`add_task(title=make(kind="x"), tags=["home"], _fields=["id"])`',
        "Call `add_task` with `high` if it is urgent, or `add_task` with `list_tasks` first.",
        'Do not write `add_task(priority="urgent")`.',
        'Wrong:\n\n```\nadd_task(name="Milk")\n```',
        '`set_options(theme="dark")`',
        'Call `set_options` with `mode: "get_task"`.',
        '`list_tasks` returns `{"tasks": []}`.',
        "```python\ndef print_task(task): ...\ndef get_task(id): ...\nget_task(id=1)\n```",
        "Find others with `search_tools`, and call `call_read_tool`.",
    ],
)
def test_no_false_alarm(demo, text):
    assert reported(demo, text) == []


def test_a_list_and_a_reference_file(demo):
    files = {f"{ex.SKILL_FOLDER}/references/a.md": '`add_task(tags=["home", "work"])`\n'}
    assert reported(demo, "", files=files) == [("tool-value-invalid", "work")]


def test_nothing_is_unknown_while_some_tools_are_not_known(demo):
    text = "Call `create_task`, or `add_task(name=1)`."
    wrong_argument = [("tool-argument-missing", "name")]
    assert reported(demo, text, [*TOOLS, {"name": "search_tools"}, {"name": "call_tool"}]) == wrong_argument
    assert reported(demo, text) == [("tool-missing", "create_task"), *wrong_argument]
    other = {"resources/mcp-providers/other/mcp.yml": "endpoint: /other\n"}
    assert reported(demo, text, files=other) == wrong_argument


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('`list_notes(state="all")`', [("tool-value-invalid", "all")]),
        ("Call `purge_notes` at the end.", [("tool-missing", "purge_notes")]),
        ("Call `list_notes`, then call `add_task`.", [("tool-missing", "add_task")]),
        ("`purge_notes` is disabled. Never call `purge_notes`.", []),
    ],
)
def test_the_server_file_wins_over_the_snapshot(demo, text, expected):
    assert reported(demo, text, files={"mcp-servers/default.server.yml": SERVER}) == expected
