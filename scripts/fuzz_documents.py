"""Fuzz targets for API documents, server files, scenarios and tool snapshots.

Changed bytes rarely leave valid YAML, so an input that starts with NUL changes the values of a seed instead.
"""

import copy
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from lzcres_cli.author.openapi import address, loading, security
from lzcres_cli.author.openapi.tools import Selection, convert
from lzcres_cli.author.scenarios import expect
from lzcres_cli.author.scenarios.snapshot import compare, take_snapshot
from lzcres_cli.box.agent.model import _tidy
from lzcres_cli.box.sidecar.authenticator import Identity
from lzcres_cli.box.sidecar.rest.arguments import InvalidArguments, checked_arguments
from lzcres_cli.box.sidecar.rest.definitions import served_tool
from lzcres_cli.box.sidecar.rest.fields import slimmed
from lzcres_cli.box.sidecar.rest.request import build_request
from lzcres_cli.box.sidecar.rest.routes import Routes
from lzcres_cli.box.sidecar.shrink import shrunk
from lzcres_cli.box.sidecar.source import Backend
from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.lint.rules.scenario.files import check_scenario, check_trigger_list
from lzcres_cli.lint.tools import lint_tools
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.checks import check_server_file
from lzcres_cli.project.server_file.rest import RestFile
from lzcres_cli.project.tests import UNIQUE, Snapshot
from lzcres_cli.project.tree import FolderTree
from lzcres_cli.project.triggers import read_triggers

API = b"""openapi: 3.1.0
info: {title: Notes, description: Keeps notes.}
servers: [{url: "{host}/api", variables: {host: {default: "http://a:80"}}}]
security: [{key: []}]
tags: [{name: notes, description: Notes}]
paths:
  /notes/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer, minimum: 1}}]
    get:
      tags: [notes]
      parameters:
        - {name: "filter[a]", in: query, explode: false, schema: {type: array, items: {enum: [a, 1]}}}
        - {name: X-Mode, in: header, type: string, pattern: ^a, default: a}
      responses:
        "200": {content: {"*/*": {schema: {type: array, items: {$ref: "#/components/schemas/Note"}}}}}
    put:
      operationId: putNote
      requestBody: {content: {"*/*": {schema: {$ref: "#/components/schemas/Note"}}}}
    post:
      consumes: [application/x-www-form-urlencoded]
      parameters: [{name: a, in: formData, type: file}, {name: b, in: body, schema: {type: string}}]
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    user: {type: oauth2, flows: {password: {tokenUrl: /token}}}
  schemas:
    Note:
      allOf: [{type: object, required: [text], properties: {text: {type: string, nullable: true}}}]
      properties: {next: {oneOf: [{$ref: "#/components/schemas/Note"}, {const: 1}]}}
"""
SERVER = b"""version: 1
api: http://web:80/api
auth: ["Authorization: Bearer {session}", "?key={token}"]
login: {path: /login, send: {a: "{username}", b: "x {password}"}, session: body.a, renew_on: [401, {code: 1}]}
ok: {code: 0}
groups: {notes: Notes}
tools:
  - {name: get, method: GET, path: "/notes/{id}", description: Get., group: notes, pinned: true}
  - name: put
    method: PUT
    path: /notes/{id}.{form}?a=1
    description: Put.
    body: application/x-www-form-urlencoded
    required: [text]
    arguments:
      text: {$ref: "#/$defs/Text"}
      tags: {in: query, as: "t[]", separator: ",", type: array, items: {type: string}}
      mode: {in: header, as: X-Mode, type: string}
  - name: rpc
    method: PROPFIND
    path: /rpc
    fields: [a.b]
    send: {params: ["t:{token}", "{a}", ["{file}"]]}
    arguments: {a: {type: integer}, file: {type: string, format: binary}}
$defs: {Text: {type: string}}
"""
SCENARIO = b"""provider: default
steps:
  - {call: add, args: {a: "x ${unique}", b: [1, 2026-01-02]}, save: {id: tasks.0.id}}
  - call: list
    as: guest
    expect: {result: {tasks: [{id: "${id}"}, "${any}"]}, contains: [a, 1], matches: "${id}$", error: false}
  - {ask: Hi, runs: 2, must_pass: 1, expect: {skill: a, calls: [{tool: a, args: {b: "${id}"}}], max_calls: 1}}
  - {ask: Hello, user: 7, always: true, expect: {not_contains: "$${a}"}}
"""
SCHEMA = b"""type: object
required: [a]
additionalProperties: false
properties:
  a: {anyOf: [{type: integer, minimum: 1, exclusiveMaximum: 9}, {enum: [a, null]}]}
  b: {type: array, items: {$ref: "#"}, prefixItems: [{const: 1}], minItems: 1}
  c: {allOf: [{$ref: "#/$defs/C"}, {properties: {d: {maxLength: 3, pattern: a}}}]}
$defs: {C: {properties: {d: {type: [string, "null"], maxLength: 5}}, required: [d]}}
"""
REPLY = b"""total: 2
items: [{id: 1, title: a, user: {login: b}, tags: [c, d]}, {id: 2, title: e}]
content: [{text: a}]
tool_calls: [{id: a, function: {name: b, arguments: "{}"}}, {function: {name: c, arguments: {d: 1}}}]
"""
TRIGGERS = b'[{"query": "a", "should_trigger": true}, {"query": "b", "should_trigger": false}]'
VALUES = [
    None, True, False, 0, -1, 1.5, 1e308, "", " ", "a", "名", "..", "/", "%2F", "a\r\nb", "{", "{id}", "(",
    "#", "#/a", "a.yml#/a", "${", "object", "array", "file", "path", "body", "header", [], [None], [[]], {},
    {"": {}}, {"$ref": "#"}, {"$ref": 1}, {"type": "array"}, {"enum": []}, {"allOf": [{"$ref": "#"}]},
]  # fmt: skip


def _places(value: Any) -> list[tuple[Any, Any]]:
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in ((value, key), *_places(value[key]))]


def _text(data: bytes, seed: bytes) -> str:
    if data[:1] != b"\0":
        return data.decode(errors="replace")
    root = yaml.load(seed, yaml.CSafeLoader)
    for where, choice in zip(data[1:13:2], data[2:13:2], strict=False):
        if not (places := _places(root)):
            break
        (parent, key), (other, other_key) = places[where % len(places)], places[choice % len(places)]
        if choice >= 240:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(VALUES[choice % len(VALUES)] if choice < 160 else other[other_key])
    return json.dumps(root, default=str)


def _document(text: str) -> Document:
    source = Source("a.yml", text)
    return Document(source.path, source, *read_yaml(source))


def _errors(file: RestFile) -> list[str]:
    return [finding.message for finding in check_server_file(file) if finding.severity == "error"]


def openapi(data: bytes) -> None:
    """A document is rejected with a message, or gives a valid server file whose tools have no findings."""
    Path("api.yml").write_text(_text(data, API), "utf-8")
    with suppress(UsageError):
        document = loading.load("api.yml")
        address.base_path(document), address.local_port(document), security.guess_access(document).auth
        if tools := convert(document, Selection(), security.credential_names(document, Auth()), {}, ()).tools:
            file = RestFile(_document(json.dumps({"version": 1, "api": "http://a", "tools": tools})))
            assert not _errors(file), _errors(file)
            listed = [served_tool(each, file.definitions).definition for each in file.operations]
            findings = [f.message for f in lint_tools("", listed, "a") if f.severity != "note"]
            assert not findings, findings


def server_file(data: bytes) -> None:
    """A valid file can be served, and no argument changes the origin or adds a header line."""
    file = RestFile(_document(_text(data, SERVER)))
    if _errors(file) or not file.top.get("api"):
        return
    for operation in file.operations:
        definition = served_tool(operation, file.definitions).definition
        json.dumps(definition, allow_nan=False)
        values = dict.fromkeys(operation.arguments, VALUES[len(data) % len(VALUES)])
        with suppress(InvalidArguments):
            given = checked_arguments(operation, definition["inputSchema"], values)
            backend = Backend("http://web/api", 1, True, Auth(), None)
            request = build_request(
                backend, operation, given, Identity(Auth(), str), Routes(file.operations, [], "/api")
            )
            assert request.url.host == "web" and (
                operation.base is not None or request.url.path.startswith("/api")
            )
            assert not any("\n" in value for value in request.headers.values())


def scenario(data: bytes) -> None:
    """A valid scenario runs: each step passes or has a mismatch."""
    document, saved = _document(_text(data, SCENARIO)), {UNIQUE: "u"}
    if list(check_scenario(document, ["default"])):
        return
    with suppress(expect.ExpectationFailed):
        for step in document.top.items_at("steps"):
            if arguments := step.get("args"):
                json.dumps(expect.fill(arguments, saved), allow_nan=False)
            outcome = expect.StepOutcome('{"tasks": [{"id": 1}, "a"]} 1', {"tasks": [{"id": 1}, "a"]})
            expect.check(step, outcome, saved)
            saved.update(expect.values_to_save(step, outcome))


def snapshot(data: bytes) -> None:
    """Any two schemas can be compared, and a difference is never silent."""
    texts = (_text(each, SCHEMA) for each in (b"\0" + data[12:], b"\0" + data))
    tools = (
        {"name": "a", "inputSchema": schema, "outputSchema": schema} for schema in map(json.loads, texts)
    )
    old, new = (take_snapshot([tool], Snapshot()) for tool in tools)
    assert bool(compare("default", old, new)) == (old != new)


def reply(data: bytes) -> None:
    """Any reply of an API can be slimmed and shortened, and any message of a model can be sent back."""
    try:
        value = jsontext.loads(_text(data, REPLY))
    except ValueError:
        return
    slimmed(value, ["total", "items.id", "items.user.login", "."], asked=True)
    room = 20 + len(data) % 200
    json.loads(jsontext.compact(shrunk(value, room)[0]))
    if isinstance(value, dict):
        calls = _tidy(value, 1).get("tool_calls", [])
        assert all(isinstance(call["function"]["arguments"], str) for call in calls)


def triggers(data: bytes) -> None:
    """A trigger list has queries or a problem, never both or neither."""
    Path("a.json").write_bytes(_text(data, TRIGGERS).encode(errors="replace") if data[:1] == b"\0" else data)
    file = read_triggers(FolderTree(Path()), "a.json")
    assert bool(file.triggers) != bool(list(check_trigger_list(file)))


TARGETS = {
    "reply": (reply, [b"\0", b"{}"]),
    "triggers": (triggers, [TRIGGERS, b"\0"]),
    "openapi": (openapi, [API, b"\0"]),
    "server-file": (server_file, [SERVER, b"\0"]),
    "scenario": (scenario, [SCENARIO, b"\0"]),
    "snapshot": (snapshot, [b""]),
}
