"""Fuzz targets for API documents, server files, scenarios and tool snapshots.

Changed bytes rarely leave valid YAML, so an input that starts with NUL changes the values of a seed instead.
"""

import copy
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import yaml

from lzcres_cli.author.openapi import address, loading, security
from lzcres_cli.author.openapi.tools import Selection, convert
from lzcres_cli.author.scenarios import expect
from lzcres_cli.author.scenarios.snapshot import compare, take_snapshot
from lzcres_cli.box.sidecar.rest.definitions import served_tool
from lzcres_cli.box.sidecar.rest.request import build_request
from lzcres_cli.box.sidecar.rest.routes import Routes
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.lint.rules.scenario.files import check_scenario
from lzcres_cli.lint.tools import lint_tools
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.checks import check_server_file
from lzcres_cli.project.server_file.rest import RestFile
from lzcres_cli.project.tests import UNIQUE, Snapshot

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
    put:
      operationId: putNote
      requestBody: {content: {"*/*": {schema: {$ref: "#/components/schemas/Note"}}}}
    post:
      consumes: [application/x-www-form-urlencoded]
      parameters: [{name: a, in: formData, type: file}, {name: b, in: body, schema: {type: string}}]
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Note:
      allOf: [{type: object, required: [text], properties: {text: {type: string, nullable: true}}}]
      properties: {next: {oneOf: [{$ref: "#/components/schemas/Note"}, {const: 1}]}}
"""
SERVER = b"""version: 1
api: http://web:80/api
auth: ["Authorization: Bearer {token}", "?key={token}"]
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
$defs: {Text: {type: string}}
"""
SCENARIO = b"""provider: default
steps:
  - {call: add, args: {a: "x ${unique}", b: [1, 2026-01-02]}, save: {id: tasks.0.id}}
  - call: list
    as: guest
    expect: {result: {tasks: [{id: "${id}"}, "${any}"]}, contains: [a, 1], matches: "${id}$", error: false}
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
    if _errors(file) or file.top.get("command"):
        return
    for operation in file.operations:
        json.dumps(served_tool(operation, file.definitions).definition, allow_nan=False)
        values = dict.fromkeys(operation.arguments, VALUES[len(data) % len(VALUES)])
        with suppress(CheckFailed, ValueError, httpx2.InvalidURL):
            request = build_request("http://web/api", operation, values, Auth(), Routes(file.operations, []))
            assert request.url.host == "web" and request.url.path.startswith("/api")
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
            expect.check(
                step, expect.StepOutcome('{"tasks": [{"id": 1}, "a"]} 1', {"tasks": [{"id": 1}, "a"]}), saved
            )


def snapshot(data: bytes) -> None:
    """Any two schemas can be compared, and a difference is never silent."""
    texts = (_text(each, SCHEMA) for each in (b"\0" + data[12:], b"\0" + data))
    tools = (
        {"name": "a", "inputSchema": schema, "outputSchema": schema} for schema in map(json.loads, texts)
    )
    old, new = (take_snapshot([tool], Snapshot()) for tool in tools)
    assert bool(compare("default", old, new)) == (old != new)


TARGETS = {
    "openapi": (openapi, [API, b"\0"]),
    "server-file": (server_file, [SERVER, b"\0"]),
    "scenario": (scenario, [SCENARIO, b"\0"]),
    "snapshot": (snapshot, [b""]),
}
