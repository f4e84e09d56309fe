"""The generated skill is short and true, and follows the server file."""

import re

import pytest

from lzcres_cli.project.server_file.kinds import load
from support.linting import check
from support.project import run

SKILL = "resources/skills/notes/SKILL.md"


@pytest.mark.parametrize("name", ["komga.json", "memos.yaml", "gotify.json", "grocy.json", "go2rtc.yaml"])
def test_it_names_only_tools_that_are_on(app, corpus, name):
    app.add(corpus / "openapi" / name)
    text = (app.folder / SKILL).read_text("utf-8")
    on = {each.name for each in load(app.server_file).operations if each.enabled}
    tasks = re.findall(r"`(\w+) \{", text)
    assert len(tasks) >= 3 and set(tasks) <= on and len(text.splitlines()) < 60
    assert ("search_tools" in text) == (len(on) > 40)
    assert not re.search(r"(?m)^## .*\n\n(#|\Z)", text) and check(app.folder) == []


def test_it_says_what_the_app_is_for(app):
    app.write({"package.yml": (app.folder / "package.yml").read_text() + "description: Keeps your recipes\n"})
    app.add(app.document({"/recipes": {"get": {"summary": "List the recipes"}}}))
    description = (app.folder / SKILL).read_text("utf-8").splitlines()[2]
    assert "Keeps your recipes." in description and "list the recipes" in description


def test_a_tool_that_is_written_by_hand_reaches_it(app):
    app.add(app.document({"/notes": {"get": {}}}))
    own = "tools:\n  - {name: count_notes, method: GET, path: /count, description: Count them.}\n"
    app.server_file.write_text(app.server_file.read_text("utf-8").replace("tools:\n", own, 1), "utf-8")
    assert [each.rule for each in check(app.folder, notes=True)] == ["skill-outdated"]
    assert run("add", "mcp", "default", cwd=app.folder).returncode == 0
    assert "`count_notes {}`" in (app.folder / SKILL).read_text("utf-8")
    assert check(app.folder, notes=True) == []
