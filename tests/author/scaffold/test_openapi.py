"""Reading a document, and the tools that come from it."""

import json
import random
import re

import pytest
from starlette.applications import Starlette
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from lzcres_cli.author.openapi.document import ApiDocument
from lzcres_cli.author.openapi.loading import MAX_BYTES
from lzcres_cli.author.openapi.security import guess_access
from lzcres_cli.core import i18n
from lzcres_cli.core.errors import UsageError
from lzcres_cli.lint.tools import lint_tools
from lzcres_cli.project.server_file.kinds import load
from support.linting import check
from support.servers import serve

STRING = {"type": "string"}
PLAIN = "openapi: 3.1.0\npaths:\n  /notes:\n    get: {summary: 列出笔记}\n"


def body(schema, media_type="application/json", **more):
    return {"requestBody": {"content": {media_type: {"schema": schema}}, **more}}


def problems(app):
    tools = [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": {
                "type": "object",
                "properties": {name: each.schema for name, each in tool.arguments.items()},
                "required": tool.required,
            },
        }
        for tool in load(app.server_file).operations
    ]
    findings = [*check(app.folder), *(each for tool in tools for each in lint_tools("", [tool], "s" * 24))]
    return [finding.message for finding in findings if finding.severity != "note"]


@pytest.mark.parametrize(
    ("name", "count", "api", "auth"),
    [
        ("changedetection.yaml", 22, "/api/v1", "x-api-key: {token}"),
        ("go2rtc.yaml", 56, "", None),
        ("gotify.json", 41, "", "X-Gotify-Key: {token}"),
        ("grocy.json", 85, "", "GROCY-API-KEY: {token}"),
        ("jupyter.yaml", 32, "", None),
        ("komga.json", 169, "", "X-API-Key: {token}"),
        ("mediamtx.yaml", 49, "", None),
        ("memos.yaml", 73, "", None),
    ],
)
def test_a_real_document_gives_valid_tools_and_a_second_run_changes_nothing(
    app, corpus, name, count, api, auth
):
    assert app.add(corpus / "openapi" / name).count >= count
    file = load(app.server_file)
    assert (file.url, file.auth.as_yaml() or None) == ("http://web:8080" + api, auth)
    assert problems(app) == []
    app.add(corpus / "openapi" / name)
    assert app.saved == {}


def test_names_do_not_depend_on_the_order_of_operations(app):
    paths = {
        "/api/v1/notes": {"get": {}, "post": {}},
        "/api/v1/notes/{id}": {"get": {}, "put": {}, "patch": {}, "delete": {"operationId": "删除"}},
        "/api/v1/notes/{id}/restore": {"post": {}},
        "/tags": {"get": {"operationId": "TagService_ListTags"}, "post": {"operationId": "add_tags_post"}},
        "/tools": {"get": {"operationId": "searchTools"}},
    }
    names = []
    for items in (paths, dict(reversed(paths.items()))):
        app.server_file.unlink(missing_ok=True)
        app.add(app.document(items))
        names.append({(tool["method"], tool["path"]): name for name, tool in app.tools().items()})
    assert names[0] == names[1]
    assert list(names[0].values()) == [
        "list_notes", "create_note", "get_note", "put_note", "patch_note", "delete_note", "restore_note",
        "list_tags", "add", "list_tools",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("method", "path", "fields", "name", "group"),
    [
        ("post", "/api/Library/scan-all", {}, "scan_library_all", "library"),
        ("delete", "/api/Library/delete", {"tags": ["api"]}, "delete_library", "library"),
        ("post", "/documents.list", {"tags": ["default"]}, "list_documents", "documents"),
        ("get", "/messages", {"operationId": "GetMessagesParams", "tags": ["Mail"]}, "get_messages", "mail"),
    ],
)
def test_names_and_groups_leave_out_noise(app, method, path, fields, name, group):
    app.add(app.document({path: {method: fields}}))
    assert {key: tool["group"] for key, tool in app.tools().items()} == {name: group}


@pytest.mark.parametrize(
    ("method", "name", "description", "options"),
    [
        ("get", "id", "", {}),
        ("get", "filepath", "", {"slashes": True}),
        ("delete", "path", "", {"slashes": True}),
        ("post", "path", "", {"slashes": True, "empty": True}),
        ("get", "branchName", "", {"slashes": "encode"}),
        ("get", "id", "The id, or the URL-encoded name.", {"slashes": "encode"}),
        ("get", "id", "文件路径，根目录为空", {"slashes": "encode", "empty": True}),
    ],
)
def test_path_arguments_that_take_slashes_or_nothing(app, method, name, description, options):
    parameter = {"in": "path", "name": name, "description": description}
    summary = "Create a file" if method == "post" else ""
    app.add(app.document({f"/files/{{{name}}}": {method: {"summary": summary, "parameters": [parameter]}}}))
    (tool,) = app.tools().values()
    argument = tool["arguments"][name]
    assert {key: argument[key] for key in ("slashes", "empty") if key in argument} == options


def test_each_kind_of_argument_has_its_place(app):
    parameters = [
        {"name": "id", "in": "path", "schema": {"type": "integer"}},
        {"name": "tag[]", "in": "query", "explode": False, "schema": {"type": "array", "items": STRING}},
        {"name": "If-Match", "in": "header", "required": True},
        {"name": "Authorization", "in": "header"},
        {"name": "key", "in": "query"},
    ]
    fields = {"id": STRING, "at": {"readOnly": True}, "due": {"type": ["string", "null"]}}
    paths = {
        "/a/{id}/{path}": {
            "post": {"parameters": parameters, **body({"properties": fields, "required": ["at"]}, "*/*")}
        },
        "/form": {"post": body({"properties": {"a": STRING}}, "application/x-www-form-urlencoded")},
        "/text": {"put": body({}, "text/plain; charset=utf-8", required=True)},
        "/frame?src={src}&hd=1": {"get": {}},
    }
    app.add(app.document(paths), auth=["?key={token}"])
    first, form, text, frame = app.tools().values()
    assert first["arguments"] == {
        "id": {"type": "integer"},
        "path": {"type": "string", "slashes": True},
        "tag": {"in": "query", "as": "tag[]", "type": "array", "items": STRING, "separator": ","},
        "If-Match": {"in": "header", "type": "string"},
        "body_id": {"in": "body", "as": "id", "type": "string"},
        "due": {"anyOf": [STRING, {"type": "null"}]},
    }
    assert first["required"] == ["If-Match"] and "body" not in first
    assert (form["body"], form["arguments"]) == ("application/x-www-form-urlencoded", {"a": STRING})
    assert (text["body"], text["arguments"]) == ("text/plain", {"body": {"in": "whole-body", **STRING}})
    assert (frame["path"], frame["required"]) == ("/frame?hd=1", ["src"])
    assert problems(app) == []


def test_swagger_bodies_and_forms(app):
    paths = {
        "/a": {
            "post": {"parameters": [{"in": "body", "name": "x", "schema": {"properties": {"a": STRING}}}]}
        },
        "/b": {
            "post": {"parameters": [{"in": "formData", "name": "n", "type": "integer", "required": True}]}
        },
        "/c": {"post": {"parameters": [{"in": "formData", "name": "f", "type": "file"}]}},
    }
    summary = app.add(app.document(paths, swagger="2.0", basePath="{{AppSubUrl}}/api/v1"))
    first, second, upload = app.tools().values()
    assert (first["arguments"], second["required"]) == ({"a": STRING}, ["n"])
    assert (upload["body"], upload["arguments"]["f"]["format"]) == ("multipart/form-data", "binary")
    assert summary.skipped == []
    assert app.read()["api"] == "http://web:8080/api/v1"


def test_hints_and_read_only(app):
    document = app.document({"/logout": {"get": {}}, "/cache/purge": {"post": {}}, "/notes": {"get": {}}})
    app.add(document)
    hints = [(tool.read_only, tool.destructive) for tool in load(app.server_file).operations]
    assert hints == [(False, True), (False, True), (True, False)]
    app.add(document, read_only=True)
    assert list(app.tools()) == ["list_notes"]


def test_patterns_select_operations_and_are_remembered(app):
    document = app.document(
        {"/a": {"get": {"tags": ["Books"]}, "delete": {"tags": ["Books"]}}, "/b": {"get": {}}}
    )
    with pytest.raises(UsageError, match="No operation matches `bok`"):
        app.add(document, include=["bok"])
    app.add(document, include=["books"], exclude=["DELETE *"])
    app.add(document)
    assert list(app.tools()) == ["get_a"]


def test_cycles_and_wide_schemas_are_bounded(app):
    def reference(number):
        return {"$ref": f"#/components/schemas/S{number % 30}"}

    schemas = {
        f"S{n}": {"allOf": [reference(n)], "properties": {f"p{n}{i}": reference(n + i) for i in range(20)}}
        for n in range(30)
    }
    app.add(app.document({"/a": {"post": body(reference(0))}}, components={"schemas": schemas}))
    assert len(app.tools()["create_a"]["arguments"]) == 20
    assert app.server_file.stat().st_size < 20_000 and problems(app) == []


def test_what_cannot_be_carried_is_listed(app):
    paths = {
        "/ok": {"get": {"responses": {"200": {"$ref": "other.yml#/r"}}}},
        "/file": {"put": body(STRING, "application/octet-stream")},
        "/ref": {"post": body({"properties": {"a": {"items": {"$ref": "http://example.com/a.json"}}}})},
        "/part": {"$ref": "paths.yml"},
        "/events": {"get": {"responses": {"200": {"content": {"text/event-stream": {}}}}}},
    }
    summary = app.add(app.document(paths))
    assert summary.count == 2
    assert {name for name, _reason in summary.skipped} == {"POST /ref", "/part", "GET /events"}


def test_a_value_of_the_wrong_type_anywhere_gives_valid_tools_or_an_error(app):
    field = {"type": "integer", "enum": [1], "default": 1, "minimum": 0, "items": STRING, "format": "x"}
    schema = {"properties": {"a": field, "b": {"oneOf": [STRING, field]}}, "required": ["a"], "allOf": [{}]}
    parameter = {
        "name": "id",
        "in": "query",
        "style": "form",
        "schema": {**STRING, "pattern": "a", "maxLength": 1},
    }
    operation = {"operationId": "x", "summary": "X", "tags": ["t"], "parameters": [parameter], **body(schema)}
    original = json.dumps({
        "openapi": "3.1.0", "info": {"title": "T"},
        "servers": [{"url": "/{v}", "variables": {"v": {"default": "a"}}}],
        "security": [{"k": []}], "tags": [{"name": "t", "description": "d"}],
        "components": {"securitySchemes": {"k": {"type": "apiKey", "in": "header", "name": "K"}}},
        "paths": {"/a/{b}": {"post": operation | {"responses": {"200": {"content": {"a/b": {}}}}}}},
    })  # fmt: skip

    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from places(value[key])

    choices = [None, True, -1, 1.5, float("nan"), "", "\ud800 {{ x }} `a` \n", [], [[]], [{}], {}, {"a": []}]
    generator, before, accepted = random.Random(1), app.snapshot(), 0
    for _run in range(50):
        document = json.loads(original)
        for parent, key in generator.sample(list(places(document)), 3):
            parent[key] = generator.choice(choices)
        app.write({"api.json": json.dumps(document)})
        try:
            app.add(app.folder / "api.json")
        except UsageError as error:
            assert "would be invalid" not in error.message, document
        else:
            accepted += 1
            assert problems(app) == [], document
        for path in sorted(app.snapshot().keys() - before.keys(), reverse=True):
            path.rmdir() if path.is_dir() else path.unlink()
        app.write({path: data for path, data in before.items() if data})
    assert accepted > 30


@pytest.mark.parametrize(
    "data",
    [PLAIN.encode("utf-8-sig"), PLAIN.encode("utf-16"),
     PLAIN.replace("\n", "\r\n").encode(),
     '{"openapi": 3.2, "paths": {"notes": {"GET": {"summary": "列出笔记",},},}}'.encode()],
)  # fmt: skip
def test_files_as_people_save_them(app, data):
    app.write({"api": data})
    app.add(app.folder / "api")
    assert app.tools()["list_notes"]["description"] == "列出笔记"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "not an OpenAPI document"),
        ("<!doctype html>", "is a web page"),
        (PLAIN.encode("gbk"), "is not UTF-8: invalid byte 0xC1 on line 4"),
        ("a: [", "not valid JSON or YAML"),
        ("swaggerVersion: '1.2'", "has version `1.2`"),
        ("openapi: 3.0.0", "no operation"),
        ("[" * 100_000, "nested too deeply"),
        ("a: " + "[" * 100_000, "nest"),
        (" " * (MAX_BYTES + 1), "larger than 16 MiB"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_bad_document_changes_nothing(app, data, message):
    app.write({"api": data})
    before = app.snapshot()
    with pytest.raises(UsageError, match=re.escape(message)):
        app.add(app.folder / "api")
    assert app.snapshot() == before


def test_only_the_given_origin_is_fetched(app):
    seen = []

    def answer(request):
        seen.append(request.url.path)
        if request.url.path == "/moved":
            return RedirectResponse("/api.yml")
        if request.url.path == "/away":
            return RedirectResponse(f"http://localhost:{server.port}/api.yml")
        if request.url.path == "/more.yml":
            return Response("get: {}")
        other = f"http://localhost:{server.port}/other.yml"
        return Response(PLAIN + f"  /more: {{$ref: /more.yml}}\n  /other: {{$ref: '{other}'}}\n")

    with serve(Starlette(routes=[Route("/{path}", answer)])) as server:
        with pytest.raises(UsageError, match="HTTP 307") as raised:
            app.add(f"http://127.0.0.1:{server.port}/away?token=secret")
        assert "/api.yml" in raised.value.hint and "secret" not in raised.value.message
        summary = app.add(f"http://127.0.0.1:{server.port}/moved")
    assert (summary.count, [name for name, _reason in summary.skipped]) == (2, ["/other"])
    assert seen == ["/away", "/moved", "/api.yml", "/more.yml"]


def test_the_skill_keeps_its_language(app, monkeypatch):
    for language in ("zh", "en"):
        monkeypatch.setattr(i18n, "_chosen", language)
        app.add(app.document({"/notes": {"get": {}}}))
    assert app.saved == {} and i18n.language() == "en"


def test_the_default_security_counts_for_each_operation_that_inherits_it():
    # As in Grafana's document, where only the admin operations name a scheme of their own.
    paths = {f"/admin/{n}": {"get": {"security": [{"basic": []}]}} for n in range(12)}
    paths |= {f"/dashboards/{n}": {"get": {}} for n in range(12)}
    schemes = {"basic": {"type": "basic"}, "key": {"type": "apiKey", "name": "Authorization", "in": "header"}}
    root = {"paths": paths, "securityDefinitions": schemes, "security": [{"basic": []}, {"key": []}]}
    assert guess_access(ApiDocument(root)).auth.as_yaml() == "Authorization: Bearer {token}"
