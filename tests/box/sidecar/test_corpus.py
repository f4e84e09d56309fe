"""Every tool of the real API documents can be turned into a request."""

import json

import pytest

from lzcres_cli.author.openapi import loading
from lzcres_cli.author.openapi.tools import Selection, convert
from lzcres_cli.box.sidecar.authenticator import Identity
from lzcres_cli.box.sidecar.rest.request import build_request
from lzcres_cli.box.sidecar.rest.routes import Routes
from lzcres_cli.box.sidecar.source import Backend
from lzcres_cli.mcp.protocol.files import File
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.kinds import load

DOCUMENTS = """changedetection.yaml go2rtc.yaml gotify.json grocy.json jupyter.yaml komga.json mediamtx.yaml
memos.yaml"""
SAMPLES = {"array": ["x", "y"], "object": {"x": 1}, "boolean": True, "integer": 1, "number": 1.5}


@pytest.mark.parametrize("name", DOCUMENTS.split())
def test_each_tool_makes_a_request(corpus, tmp_path, name):
    tools = convert(loading.load(str(corpus / "openapi" / name)), Selection(), set(), {}, ()).tools
    (file := tmp_path / "a.server.yml").write_text(json.dumps({"tools": tools}, ensure_ascii=False), "utf-8")
    operations = load(file).operations
    assert len(operations) == len(tools) > 20
    routes = Routes(operations, [], "/base")
    backend = Backend("http://web/base", 1, True, Auth(), None)
    for operation in operations:
        arguments = operation.arguments.values()
        given = [
            (
                each,
                File("a.txt", b"a") if each.takes_files else SAMPLES.get(str(each.schema.get("type")), "x"),
            )
            for each in arguments
        ]
        request = build_request(backend, operation, given, Identity(Auth(), str), routes)
        assert request.url.path.startswith(operation.base or "/base/") and "{" not in request.url.path
        has_body = int(request.headers.get("content-length", 0)) > 0
        assert has_body == any("body" in each.place for each in arguments)
