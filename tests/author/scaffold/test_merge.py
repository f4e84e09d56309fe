"""Running `add mcp --openapi` again."""

import re

import pytest

from support.linting import check


def get(summary, *names):
    return {"get": {"summary": summary, "parameters": [{"name": name, "in": "query"} for name in names]}}


OLD = {f"/{name}": get(f"Old {name}.", "p", "q") for name in "abcdef"}


def edit(path, *replacements):
    text = path.read_text("utf-8")
    for pattern, replacement in replacements:
        text, count = re.subn(pattern, replacement, text, count=1, flags=re.DOTALL)
        assert count, pattern
    path.write_bytes(text.encode())


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_edits_are_kept_and_changes_are_reported(app, newline):
    app.add(app.document(OLD))
    edit(
        app.server_file,
        ("  - name: get_a\n", "  # Most used.\n  - name: find  # renamed\n    pinned: true\n"),
        (r"Old b\.", "Mine."),
        (r"  - name: get_c\n.*?(?=  - name)", ""),
        (r"Old e\.", "Still wanted."),
        ("tools:\n", "tools:\n  - {name: own, method: GET, path: /own, description: By hand.}\n"),
    )
    app.server_file.write_bytes(app.server_file.read_bytes().replace(b"\n", newline))
    skill = app.folder / "resources/skills/notes/SKILL.md"
    edit(skill, ("## Rules", "## My rules"))
    new = app.document({f"/{name}": get(f"New {name}.", "q", "r") for name in "abcfg"})

    changes = app.add(new).changes
    assert (changes.added, changes.updated, changes.removed) == (
        ["get_g"],
        ["find", "get_b", "get_f"],
        ["get_d"],
    )
    assert (changes.conflicts, changes.orphans) == (["get_b: description"], ["get_e"])
    tools, data = app.tools(), app.server_file.read_bytes()
    assert list(tools) == ["own", "find", "get_b", "get_e", "get_f", "get_g"]
    assert (tools["find"]["description"], tools["find"]["pinned"]) == ("New a.", True)
    assert (tools["get_b"]["description"], list(tools["get_b"]["arguments"])) == ("Mine.", ["q", "r"])
    assert b"# Most used." in data and b"# renamed" in data and data.count(b"\n") == data.count(newline)
    assert "My rules" in skill.read_text("utf-8") and "Kept your edits" in app.notices
    assert check(app.folder) == []
    app.add(new)
    assert app.saved == {}


def test_a_name_survives_a_new_operation_id_and_a_renamed_path_argument(app):
    app.add(app.document({"/notes/{id}": {"get": {}}}))
    app.add(
        app.document(
            {"/notes/{noteId}": {"get": {"operationId": "read"}}, "/x": {"get": {"operationId": "getNote"}}}
        )
    )
    tool, other = app.tools().values()
    assert (tool["name"], tool["path"], list(tool["arguments"])) == (
        "get_note",
        "/notes/{noteId}",
        ["noteId"],
    )
    assert other["name"] == "get_note_x"


def test_settings_change_only_when_asked(app):
    document = app.document(OLD)
    app.add(document)
    edit(app.server_file, ("web:8080", "web:81/api"), ("access: admins", "access: users"))
    app.add(document, auth=["X-Key: {token}"])
    assert [app.read()[key] for key in ("api", "access", "auth")] == [
        "http://web:81/api",
        "users",
        "X-Key: {token}",
    ]
    assert app.read("lzc-deploy-params.yml")["params"][0]["type"] == "secret"
    app.add(document, service="web:82")
    assert app.read()["api"] == "http://web:82/api" and check(app.folder) == []


def test_tools_can_lose_and_gain_all_of_their_arguments(app):
    for names in (["p"], [], ["q"]):
        app.add(app.document({"/a": get("A.", *names)}))
        assert list(app.tools()["get_a"].get("arguments", ())) == names
