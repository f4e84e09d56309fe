"""`validate` compares skills with the snapshot of the tools."""

import json

import pytest

from lzcres_cli.author.scaffold.files import project_files
from lzcres_cli.author.scenarios.snapshot import take_snapshot
from lzcres_cli.core.i18n import set_language
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.tests import Snapshot, snapshot_path
from support.linting import check
from support.project import PACKAGE, write


def tool(name, *arguments):
    schemas = ({"type": "object", "properties": {key: {} for key in keys}} for keys in (arguments, ["title"]))
    return {"name": name, **dict(zip(("inputSchema", "outputSchema"), schemas, strict=True))}


OLD = [
    tool("add_task", "title", "due_date", "tag"),
    tool("finish_task"),
    tool("search"),
    tool("edit", "title"),
]
NEW = [tool("add_task", "name"), tool("complete_task"), tool("edit", "title")]
SNAPSHOT = take_snapshot(NEW, take_snapshot(OLD, Snapshot())).text()


def reported(project, files):
    findings = check(write(project, {snapshot_path("default"): SNAPSHOT, **files}))
    return [finding.place.marked for finding in findings if finding.rule.startswith("tool-")]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Use `finish_task` when it is done.", "finish_task"),
        ("Then finish_task marks it as done.", "finish_task"),
        ("Never call `finish_task` without asking.", "finish_task"),
        ("- **finish_task**: marks it as done", "finish_task"),
        ("## finish_task", "finish_task"),
        ("| done | `finish_task` with its id |", "finish_task"),
        ("Run `mcp__demo__finish_task(id)`.", "finish_task"),
        ('```json\n{"name": "finish_task"}\n```', "finish_task"),
        ("完成后用finish_task标记。", "finish_task"),
        ("通过 `search` 查找。", "search"),
        ("先调用 search，再回答。", "search"),
        ("Use the search tool.", "search"),
        ("### search", "search"),
        ("| search | finds tasks |", "search"),
        ("Set due_date if there is one.", "due_date"),
        ("Pass a `tag`.", "tag"),
        ("_finish_task_ marks it.", "finish_task"),
        ("Use add_task/finish_task.", "finish_task"),
        ("Use finish\\_task.", "finish\\_task"),
        ("Use **search** first.", "search"),
        ("Use search to find tasks.", "search"),
        ("用「search」查找。", "search"),
        ("Tools: add_task, search, complete_task", "search"),
        ("- search: finds tasks", "search"),
        ("- tag (optional): a label", "tag"),
        ("`add_task(name, tag)`", "tag"),
        ("| `add_task` | name, tag |", "tag"),
        ("`add_task` 需要传入 name 和 tag。", "tag"),
        ("Call `add_task` with a short `title`.", "title"),
        ("`add_task(title=...)`", "title"),
        ("把 `title` 传给 `add_task`。", "title"),
        ("## add_task\n\n- `title`: the text", "title"),
    ],
)
def test_a_removed_name_is_reported(demo, text, name):
    assert reported(demo, ex.skill(body=text + "\n")) == [name]


@pytest.mark.parametrize(
    "text",
    [
        "Call `complete_task`.",
        "Search the list, or search the web, and add a tag.",
        "Run `scripts/finish_task.py`, `finish_tasks` or `my_finish_task`.",
        "`finish_task` was renamed. Use `complete_task` instead of `finish_task`. `search` 已移除。",
        "Call `edit` with a `title`.",
        "Use the web search tool.",
        "Call add_task, search the list, and show the name and tag.",
        "```python\nre.search(x)\nrender(tag=1)\n```",
        "`add_task` returns the `title`.",
        "## add_task\n\n## Results\n\nShow each `title`.",
        "<!-- lzcres: ignore[tool-missing] -->\nCall `finish_task`.",
    ],
)
def test_other_words_are_not_reported(demo, text):
    assert reported(demo, ex.skill(body=text + "\n")) == []


def test_a_linked_file_is_checked(demo):
    files = {
        **ex.skill(body="See [more](ref/a.md).\n"),
        f"{ex.SKILL_FOLDER}/ref/a.md": "调用 `finish_task`。\n",
    }
    assert reported(demo, files) == ["finish_task"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_templates_own_table(tmp_path, language, request):
    request.addfinalizer(lambda: set_language(None))
    set_language(language)
    files = project_files("server", PACKAGE, "Todo")
    assert check(write(tmp_path, files)) == []
    text = files[snapshot_path("default")]
    old, new = (
        json.loads(each)["tools"]
        for each in (text, text.replace("finish_task", "complete_task").replace("include_done", "all"))
    )
    files = {snapshot_path("default"): take_snapshot(new, take_snapshot(old, Snapshot())).text()}
    assert reported(tmp_path, files) == ["include_done", "finish_task"]


def test_only_a_very_similar_tool_is_suggested(demo):
    old, new = [tool("finish_task"), tool("add_tasks")], [tool("list_tasks"), tool("add_task")]
    snapshot = take_snapshot(new, take_snapshot(old, Snapshot())).text()
    files = {snapshot_path("default"): snapshot, **ex.skill(body="Call `finish_task` or `add_tasks`.\n")}
    hints = [finding.hint for finding in check(write(demo, files)) if finding.rule == "tool-missing"]
    assert hints == ["Update the skill.", "Did you mean `add_task`?"]
