"""What `add mcp` turns off or leaves out, and that it stays so."""

import re

import pytest

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.provider import Packaging
from lzcres_cli.author.scaffold.stdio_provider import StdioAddition
from lzcres_cli.cli.commands.add import add_mcp
from lzcres_cli.project.server_file.kinds import load
from lzcres_cli.project.vendored import Runtime
from support.linting import check

NOTES = {
    "/notes": {"get": {"operationId": "listNotes"}, "post": {"operationId": "addNote"}},
    "/notes/{id}": {"delete": {"operationId": "deleteNote", "summary": "Delete a note."}},
    "/tags": {"get": {"operationId": "listTags"}},
}
TOKENS = {"/tokens": {"post": {"operationId": "createToken"}}}


def replace(app, old, new):
    text = app.server_file.read_text("utf-8")
    assert old in text
    app.server_file.write_bytes(text.replace(old, new, 1).encode())


def extend(app, name, line):
    replace(app, f"- name: {name}\n", f"- name: {name}\n    {line}\n")


def enabled(app):
    return [tool.name for tool in load(app.server_file).operations if tool.enabled]


def returning(fields):
    schema = {"type": "array", "items": {"properties": {name: {"type": "string"} for name in fields}}}
    return {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}


def test_a_sensitive_tool_is_off_with_its_reason_until_it_is_enabled(app):
    document = app.document(NOTES | TOKENS)
    assert app.add(document).off == [("create_token", "it handles credentials or logins")]
    assert "    enabled: false  # it handles credentials or logins\n" in app.server_file.read_text("utf-8")
    assert "create_token" not in enabled(app) and check(app.folder) == []
    replace(app, "enabled: false", "enabled: true")
    summary = app.add(document)
    assert (summary.off, summary.changes.conflicts) == ([], [])
    assert "create_token" in enabled(app) and check(app.folder) == []
    replace(app, "enabled: true", "")
    assert [finding.rule for finding in check(app.folder)] == ["server-tool-sensitive"]


def test_a_reply_shows_that_a_collection_holds_credentials(app):
    paths = {
        "/clients": {"get": returning(["name", "token"]), "post": returning(["token"])},
        "/clients/{id}": {"delete": {}},
        "/clients/{id}/messages": {"get": returning(["text", "nextPageToken"])},
        "/me": {"get": returning(["email", "password"])},
    }
    app.add(app.document(paths))
    assert enabled(app) == ["list_client_messages", "get_me"]


def test_only_a_secret_of_the_replys_own_record_counts(app):
    def reply(schema):
        return {"get": {"responses": {"200": {"schema": schema}}}}

    user = {"properties": {"apiKey": {"type": "string"}}}
    wrapped = {"allOf": [{"properties": {"data": {}}}, {"properties": {"data": {"items": user}}}]}
    paths = {"/issues": reply({"properties": {"author": user}}), "/bots": reply(wrapped)}
    assert app.add(app.document(paths, swagger="2.0")).off == [
        ("list_bots", "its reply can contain a secret, `apiKey`")
    ]


def test_a_file_is_written_even_if_all_of_its_tools_are_off(app):
    app.add(app.document(TOKENS))
    assert app.tools()["create_token"]["enabled"] is False


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_update_turns_off_what_an_older_lzcres_left_on(app, newline):
    document = app.document(NOTES | TOKENS | {"/passwords": {"put": {"operationId": "setPassword"}}})
    app.add(document)
    text = re.sub(r"    enabled: false.*\n| (enabled|x-id)=\w+", "", app.server_file.read_text("utf-8"))
    text = text.replace("- name: set_password\n", "- name: set_password\n    enabled: true\n")
    app.server_file.write_bytes(text.encode().replace(b"\n", newline))
    assert [name for name, _reason in app.add(document).off] == ["create_token"]
    assert "create_token" not in enabled(app) and "set_password" in enabled(app)
    assert b"enabled: false  # it handles credentials or logins" + newline in app.server_file.read_bytes()
    assert app.add(document).off == [] and app.saved == {}


def test_an_update_turns_off_an_edited_tool_that_the_document_lost(app):
    app.add(app.document(NOTES))
    replace(app, "description: Delete a note.", "description: Delete a password.")
    summary = app.add(app.document({"/notes": NOTES["/notes"]}))
    assert summary.changes.orphans == ["delete_note"] and "delete_note" not in enabled(app)


def test_a_tool_stays_off_when_the_document_no_longer_shows_why(app):
    app.add(app.document(NOTES | {"/clients": {"get": returning(["token"])}}))
    for _run in range(2):
        app.add(app.document(NOTES | {"/clients": {"get": {}}}))
        assert "list_clients" not in enabled(app)


def test_filters_add_up(app):
    document = app.document(NOTES)
    app.add(document, exclude=["list_tags"])
    assert app.add(document, exclude=["add_note"]).filters == "--exclude list_tags"
    assert enabled(app) == ["list_notes", "delete_note"]
    app.add(document, read_only=True)
    app.add(document, include=["*"])
    assert enabled(app) == ["list_notes"]
    assert app.read()["excluded"] == ["GET /tags", "POST /notes", "DELETE /notes/{id}"]
    replace(app, "    - list_tags\n", "")
    app.add(document)
    assert enabled(app) == ["list_notes", "list_tags"]
    assert app.read()["excluded"] == ["POST /notes", "DELETE /notes/{id}"]


@pytest.mark.parametrize("filters", [{"read_only": True}, {"include": ["list_*"]}, {"exclude": ["DELETE *"]}])
def test_a_new_filter_also_holds_for_edited_and_handwritten_tools(app, filters):
    document = app.document(NOTES)
    app.add(document)
    extend(app, "delete_note", "enabled: true")
    replace(app, "tools:\n", "tools:\n  - {name: own, method: DELETE, path: /own}\n")
    assert [name for name, _reason in app.add(document, **filters).off] == ["own", "delete_note"]
    assert not {"own", "delete_note"}.intersection(enabled(app))
    replace(app, "enabled: false", "enabled: true")
    app.add(document, **filters)
    assert "own" in enabled(app)


def test_read_only_follows_the_authors_word(app):
    document = app.document(NOTES)
    app.add(document)
    extend(app, "list_tags", "read_only: false")
    extend(app, "add_note", "read_only: true")
    app.add(document, read_only=True)
    assert enabled(app) == ["list_notes", "add_note"]


@pytest.mark.parametrize(
    ("path", "method", "fields"),
    [
        ("/memos/{id}", "delete", {"operationId": "deleteNote"}),
        ("/v2/notes/{id}", "delete", {"operationId": "drop"}),
        ("/notes/{id}", "delete", {"operationId": "drop"}),
        ("/notes/{id}/remove", "post", {"operationId": "drop", "summary": "Delete a note."}),
    ],
)
@pytest.mark.parametrize("restriction", ["disable", "exclude", "delete"])
def test_a_restriction_follows_an_operation_that_moves(app, restriction, path, method, fields):
    app.add(app.document(NOTES), exclude=["delete_note"] if restriction == "exclude" else [])
    if restriction == "disable":
        extend(app, "delete_note", "enabled: false")
    elif restriction == "delete":
        text = app.server_file.read_text("utf-8")
        replace(app, re.search(r"(?s)  - name: delete_note.*?(?=  - name)", text)[0], "")
    moved = {key: value for key, value in NOTES.items() if key != "/notes/{id}"} | {path: {method: fields}}
    for _run in range(2):
        app.add(app.document(moved))
        assert enabled(app) == ["list_notes", "add_note", "list_tags"]
    routes = [f"{tool['method']} {tool['path']}" for tool in app.tools().values()]
    assert f"{method.upper()} {path}" in routes + app.read().get("excluded", [])


def test_excluded_has_every_other_route_and_keeps_the_authors(app):
    stream = {"get": {"responses": {"200": {"content": {"text/event-stream": {}}}}}}
    app.add(app.document(NOTES | {"/events?since={time}": stream}), exclude=["list_tags"])
    assert app.read()["excluded"] == ["GET /tags", "GET /events"]
    replace(app, "excluded:\n", "excluded:\n  - DELETE /notes/all  # undocumented\n")
    app.add(app.document(NOTES | {"/notes/all": {"delete": {}}}), exclude=["add_note"])
    assert app.read()["excluded"] == ["DELETE /notes/all", "GET /tags", "GET /events", "POST /notes"]
    assert "# undocumented" in app.server_file.read_text("utf-8")
    assert enabled(app) == ["list_notes", "delete_note"] and check(app.folder) == []


def add_stdio(app, command, *requirements):
    addition = Addition(app.folder)
    server = StdioAddition(addition, "default")
    server.from_command(command, list(requirements), False)
    server.finish(Packaging(None, None, Runtime(), tracked=False))
    addition.changes.save()
    return " ".join(server.warnings)


def test_an_edited_command_and_its_packages_are_kept(app):
    add_stdio(app, "db --old", "db==1")
    assert add_stdio(app, "db", "db==1") == "" and app.read()["command"] == ["db"]
    replace(app, "command:\n  - db\n", "command:\n  - db\n  - --read-only\n")
    replace(app, "with:\n  - db==1\n", "with:\n  - db==1\n  - driver\n")
    for command in ("db", "db --verbose"):
        assert "Kept `command`" in add_stdio(app, command, "db==2")
        assert (app.read()["command"], app.read()["with"]) == (["db", "--read-only"], ["driver", "db==2"])


@pytest.mark.parametrize(
    ("name", "off", "on", "writes"),
    [
        (
            "gotify.json",
            ["GET /client", "DELETE /client/{id}", "POST /user/{id}", "POST /current/user/password"],
            ["GET /current/user", "POST /message", "GET /application/{id}/message"],
            [],
        ),
        ("changedetection.yaml", [], ["POST /watch"], ["GET /watch", "GET /watch/{uuid}"]),
        (
            "grocy.json",
            ["GET /system/config", "POST /users", "GET /calendar/ical/sharing-link"],
            ["GET /user", "PUT /user/settings/{settingKey}"],
            ["GET /stock/barcodes/external-lookup/{barcode}", "GET /print/shoppinglist/thermal"],
        ),
    ],
)
def test_real_documents(app, corpus, name, off, on, writes):
    app.add(corpus / "openapi" / name)
    tools = {f"{tool.method} {tool.path}": tool for tool in load(app.server_file).operations}
    assert [route for route in off + on if not tools[route].enabled] == off
    assert not any(tools[route].read_only for route in writes)


def test_the_command_ends_with_what_it_turned_off(app, monkeypatch, capsys):
    app.document(NOTES | TOKENS)
    monkeypatch.chdir(app.folder)
    add_mcp("default", openapi="api.json", service="web")
    *_earlier, title, names, advice, _next = capsys.readouterr().out.splitlines()
    assert title == "Tools that were turned off: 1"
    assert names == "  it handles credentials or logins: create_token"
    assert "`enabled: true` in content/default.server.yml" in advice
