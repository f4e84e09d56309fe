"""`add mcp --openapi` and `serve`, beside themselves with a tenth of the operations."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import CLIENTS, LZCRES, Case, Job, Ratio, benchmark, says, sized
from servers import free_port

FEW = 200
MANY = 2000
_SEARCH = {"method": "tools/call", "params": {"name": "search_tools", "arguments": {"query": "delete item7"}}}


def _document(operations: int) -> str:
    """Five operations for each kind of item, which has eight fields."""
    paths = {}
    schemas = {}
    for number in range(operations // 5):
        name = f"item{number}"
        schemas[name] = {"type": "object", "properties": {f"field{n}": {"type": "string"} for n in range(8)}}
        schema = {"$ref": f"#/components/schemas/{name}"}
        body = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
        read = {"tags": [name], "summary": f"Read {name}"}
        write = {"tags": [name], **body}
        key = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
        paths[f"/{name}"] = {"get": read, "post": write}
        paths[f"/{name}/{{id}}"] = {
            "parameters": [key],
            "get": read,
            "put": write,
            "delete": {"tags": [name]},
        }
    return json.dumps({"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}})


def _jobs(folder: Path, count: int) -> tuple[Job, Job]:
    fresh = folder / "fresh"
    served = folder / "served"
    for project in (fresh, served):
        inputs.project(project, "server")
    (folder / "api.json").write_text(_document(count))
    add = [LZCRES, "add", "mcp", "api", "--openapi", folder / "api.json", "--service", "app:9000"]
    subprocess.run(add, cwd=served, check=True, capture_output=True)

    def added(_output: str) -> bool:
        complete = (fresh / "app/api.server.yml").read_text().count("\n    method: ") == count
        shutil.rmtree(fresh)  # so that no run is only an update
        inputs.project(fresh, "server")
        return complete

    serve = [LZCRES, "serve", "app/api.server.yml", "--api", "http://127.0.0.1:9"]
    search = [sys.executable, "-S", CLIENTS / "ask_server.py", free_port(), 1, json.dumps(_SEARCH), *serve]
    return (
        Job(f"add mcp, {count:,} operations", add, fresh, added),
        Job(f"serve, start to first search, {count:,} tools", search, served, says("delete_item7")),
    )


@benchmark()
def large_api(folder: Path) -> Iterator[Case]:
    """An API of 2,000 operations, beside 200"""
    many = _jobs(folder / "many", sized(MANY, 110))
    few = _jobs(folder / "few", sized(FEW, 40))
    yield Case([Ratio(whole, tenth, MANY / FEW) for whole, tenth in zip(many, few, strict=True)])
