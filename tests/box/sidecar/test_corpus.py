"""Every tool of the real API documents can be turned into a request."""

import json

import pytest

from lzcres_cli.author.openapi import loading
from lzcres_cli.author.openapi.document import ApiDocument
from lzcres_cli.author.openapi.tools import Selection, convert
from lzcres_cli.box.sidecar.rest.request import build_request
from lzcres_cli.box.sidecar.rest.routes import Routes
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.kinds import load

DOCUMENTS = """changedetection.yaml go2rtc.yaml gotify.json grocy.json jupyter.yaml komga.json mediamtx.yaml
memos.yaml"""
SAMPLES = {"array": ["x", "y"], "object": {"x": 1}, "boolean": True, "integer": 1, "number": 1.5}


@pytest.mark.parametrize("name", DOCUMENTS.split())
def test_each_tool_makes_a_request(corpus, tmp_path, name):
    tools = convert(
        ApiDocument(loading.load(str(corpus / "openapi" / name))), Selection(), set(), {}, ()
    ).tools
    (file := tmp_path / "a.server.yml").write_text(json.dumps({"tools": tools}, ensure_ascii=False), "utf-8")
    operations = load(file).operations
    assert len(operations) == len(tools) > 20
    routes = Routes(operations, [])
    for operation in operations:
        arguments = operation.arguments
        values = {key: SAMPLES.get(str(each.schema.get("type")), "x") for key, each in arguments.items()}
        request = build_request("http://web/base", operation, values, Auth(), routes)
        assert request.url.path.startswith("/base/") and "{" not in request.url.path
        assert bool(request.content) == any("body" in each.place for each in arguments.values())
