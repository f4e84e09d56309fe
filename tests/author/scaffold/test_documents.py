"""Documents are read as their authors meant: each test checks the request that a tool sends."""

import base64
import json
from urllib.parse import unquote

import pytest

from lzcres_cli.project.server_file.kinds import load
from support.linting import check
from support.project import run
from support.serving import Api, called

SECRETS = {"token": "a-token-123", "username": "alice", "password": "q7Lm2Zx9Rt4"}
STRING = {"type": "string"}


@pytest.fixture
def faults(corpus):
    return corpus / "faults/api"


def sent(app, *calls, answer=None):
    """The requests that these calls make, and their results."""
    base = "/" + "/".join(app.read()["api"].split("/")[3:])
    with Api() as api:
        api.answer = answer or api.answer
        text = app.server_file.read_text("utf-8")
        results = called(app.folder, text, api.url + base.rstrip("/"), calls, secrets=SECRETS)
    return api.seen, results


def added(app, document):
    done = run("add", "mcp", "default", "--openapi", document, cwd=app.folder)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "name",
    ["file-upload", "object-as-string", "operation-servers", "pdf-reply", "resource-name", "split-files"],
)
def test_a_reported_fault(app, faults, name):
    case = json.loads((faults / name / "case.json").read_bytes())
    app.add(faults / name / "api.yaml")
    reply = case.get("reply")
    answer = reply and (lambda _request: (200, reply["headers"], base64.b64decode(reply["body_base64"])))
    [request], [result] = sent(app, (case["tool"], case["arguments"]), answer=answer)
    expected = case["expect"]
    assert not result.get("isError") and expected.get("result_contains", "") in json.dumps(result)
    assert request["path"] == expected.get("target", request["path"])
    assert all(text in request["body"] for text in expected.get("body_contains", ()))
    assert "json" not in expected or json.loads(request["body"]) == expected["json"]


def test_servers_styles_and_encodings(app, faults):
    summary = app.add(faults / "documents/styles.yaml")
    query = {"color": {"R": 1, "G": 2}, "f": {"a": "b"}, "X-Obj": {"k": "v"}}
    calls = [("del_item", {"id": "7"}), ("q", query), ("form", {"tags": ["a", "b"], "meta": {"k": 1}})]
    (delete, search, form), _results = sent(app, *calls)
    assert delete["path"] == "/api/v2/items/7"
    assert (delete["headers"]["api-username"], delete["headers"]["api-key"]) == ("alice", "a-token-123")
    assert (unquote(search["path"]), search["headers"]["x-obj"]) == ("/api/v1/q?color=R,1,G,2&f[a]=b", "k,v")
    assert unquote(form["body"]) == "tags=a,b&meta[k]=1"
    assert sent(app, ("m", {"id": 5, "l": "a"}))[0][0]["path"] == "/api/v1/m/;id=5/.a"
    assert "sid" in " ".join(summary.notes)


def test_loose_scalars_keep_their_meaning(app, faults):
    app.add(faults / "documents/loose-scalars.yaml")
    [tool] = app.tools().values()
    arguments = tool["arguments"]
    assert arguments["on"]["enum"] == ["yes", "no", "on", "off"] and "q" in tool["required"]
    assert (arguments["ver"]["enum"], arguments["status"]["enum"]) == (["1.0", "1.10", "2"], [0, 1])
    assert (arguments["limit"]["maximum"], arguments["since"]["default"]) == (100, "2024-01-31")


@pytest.mark.parametrize(
    ("name", "words"), [("missing-ref", "Notee"), ("unquoted-ref", "8"), ("repeated-path", "/notes")]
)
def test_nothing_is_lost_silently(app, faults, name, words):
    assert words in added(app, faults / f"documents/{name}.yaml")[1]


def test_a_cookie_login_comes_from_the_document(app, faults):
    app.add(faults / "documents/cookie-login.yaml")
    assert check(app.folder) == [] and app.tools()["login"]["enabled"] is False
    assert [each["id"] for each in app.read("lzc-deploy-params.yml")["params"]] == [
        "mcp_username",
        "mcp_password",
    ]
    cookie = lambda _request: (200, {"Set-Cookie": "SID=s3ss10n-value"}, b"[]")  # noqa: E731
    (login, call), _results = sent(app, ("list_torrents", {}), answer=cookie)
    assert (login["path"], login["body"]) == ("/api/v2/auth/login", "username=alice&password=q7Lm2Zx9Rt4")
    assert call["headers"]["cookie"] == "SID=s3ss10n-value"


@pytest.mark.parametrize(
    ("scheme", "grant", "header"),
    [
        ({"type": "http", "scheme": "basic"}, None, "Basic YWxpY2U6cTdMbTJaeDlSdDQ="),
        ({"type": "oauth2", "flows": {"password": {"tokenUrl": "/token"}}}, "password", "Bearer s3ss10n"),
        (
            {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}},
            "client_credentials",
            "Bearer s3ss10n",
        ),
    ],
)
def test_basic_and_oauth(app, scheme, grant, header):
    security = {"security": [{"a": []}], "components": {"securitySchemes": {"a": scheme}}}
    app.add(app.document({"/notes": {"get": {}}}, **security))
    requests, _results = sent(
        app, ("list_notes", {}), answer=lambda _: (200, {}, b'{"access_token": "s3ss10n"}')
    )
    assert requests[-1]["headers"]["authorization"] == header
    assert not grant or (requests[0]["path"], f"grant_type={grant}" in requests[0]["body"]) == (
        "/token",
        True,
    )


def test_subtypes_open_bodies_and_implied_values(app):
    def body(schema):
        return {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}

    kinds = [{"properties": {"bark": STRING}}, {"properties": {"purr": STRING}}]
    version = {"name": "v", "in": "query", "required": True, "schema": {"enum": ["2"]}}
    paths = {
        "/pets": body({"properties": {"name": STRING}, "oneOf": kinds}),
        "/tags": body({"properties": {"name": STRING}, "additionalProperties": True}),
        "/notes": {"get": {"parameters": [version]}},
    }
    app.add(app.document(paths))
    calls = [
        ("create_pet", {"body": {"name": "a", "purr": "b"}}),
        ("create_tag", {"x": 1}),
        ("list_notes", {}),
    ]
    requests, results = sent(app, *calls)
    assert not any(each.get("isError") for each in results), results
    pet, tag, notes = requests
    assert (json.loads(pet["body"]), json.loads(tag["body"])) == ({"name": "a", "purr": "b"}, {"x": 1})
    assert notes["path"] == "/notes?v=2"


def test_a_reference_stays_in_the_documents_folder(app):
    paths = {"/a": {"get": {}}, "/b": {"$ref": "../outside.json"}, "/c": {"$ref": "link.json"}}
    app.write({"docs/api.json": app.document(paths).read_text(), "outside.json": '{"get": {}}'})
    (app.folder / "docs/link.json").symlink_to(app.folder / "outside.json")
    assert [name for name, _reason in app.add(app.folder / "docs/api.json").skipped] == ["/b", "/c"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("openapi: 3.0.0\npaths:\n\t/a: {}\n", "tab"),
        ("```yaml\nopenapi: 3.0.0\npaths: {}\n```\n", "fence"),
        ('{"info": {"_postman_id": "1", "schema": "https://schema.getpostman.com/"}, "item": []}', "Postman"),
    ],
)
def test_the_cause_is_named(app, text, words):
    app.write({"api.txt": text})
    code, shown = added(app, "api.txt")
    assert code == 2 and words in shown


def test_a_document_behind_a_login(app):
    document = app.document({"/notes": {"get": {}}}).read_bytes()
    with Api() as api:
        api.answer = lambda request: (200, {}, document) if "x-key" in request["headers"] else (401, {}, b"")
        assert "-H" in added(app, api.url)[1]
        run("add", "mcp", "default", "--openapi", api.url, "-H", "X-Key: q7Lm2Zx9Rt4", cwd=app.folder)
    assert load(app.server_file).operations
    assert not any(b"q7Lm2Zx9Rt4" in data for data in app.snapshot().values() if data)


def test_a_dry_run_writes_nothing(app):
    document = app.document({"/notes": {"get": {}}})
    before = app.snapshot()
    done = run("add", "mcp", "default", "--openapi", document, "--tracked", "--dry-run", cwd=app.folder)
    assert (done.returncode, app.snapshot()) == (0, before) and "default.server.yml" in done.stdout


def test_a_body_under_a_key_that_is_no_media_type(app):
    content = {"json": {"schema": {"properties": {"a": STRING}}}}
    app.add(app.document({"/notes": {"post": {"requestBody": {"content": content}}}}))
    [request], _results = sent(app, ("create_note", {"a": "b"}))
    assert (request["headers"]["content-type"], json.loads(request["body"])) == (
        "application/json",
        {"a": "b"},
    )
