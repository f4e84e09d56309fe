"""`dev` starts the sidecars that `add mcp` writes, also in front of real apps."""

import json
import os
import re
import shlex
import sys
import zipfile
from pathlib import Path

import pytest

from support.emulator import app, echo_backend, start_dev
from support.project import PACKAGE, run, write

TOKEN = "9f2c41d7e8b35a60c1d4"
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""}
API = """\
openapi: 3.0.0
info: {title: Notes, version: "1"}
servers: [{url: /api/v1}]
paths:
  /notes:
    get: {operationId: listNotes, summary: List the notes, responses: {"200": {description: OK}}}
"""
STDIO_SERVER = """\
import json, sys
def main():
    for line in sys.stdin:
        message = json.loads(line)
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "tiny", "version": "1"}},
            "tools/list": {"tools": [{"name": "where", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": sys.prefix}]},
        }.get(message["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


def with_sidecar(folder, *flags):
    write(app(folder, application="routes: [/=http://web:8000]"), {"api.yaml": API})
    done = run("add", "mcp", "app", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def call(dev, tool, *arguments, guest=False):
    env = dev.variables | ({"LZCRES_TICKET": dev.guest_ticket} if guest else {})
    return run("call", PACKAGE, tool, "--provider=app", *arguments, env=env)


def output(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def call_best(dev, query, **arguments):
    name = json.loads(output(call(dev, "search_tools", f"query={query}")))["tools"][0]["name"]
    return output(call(dev, "call_tool", f"name={name}", f"arguments={json.dumps(arguments)}"))


def assert_guest_is_denied(dev):
    done = call(dev, "search_tools", guest=True)
    assert done.returncode == 1 and "403" in done.stdout + done.stderr


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return with_sidecar(tmp_path_factory.mktemp("notes"), "--openapi", "api.yaml", "--auth", "X-Key: {token}")


@pytest.mark.parametrize("packed", [False, True])
def test_a_rest_sidecar_calls_its_services_backend(notes, tmp_path, packed):
    if packed:
        output(run("build", "-o", tmp_path / "a.lpk", cwd=notes, env=OFFLINE))
    with echo_backend() as web, echo_backend() as other:
        options = [f"--backend=web={web.url}", f"--backend={other.url}", f"--param=mcp_app_token={TOKEN}"]
        with start_dev(tmp_path / "a.lpk" if packed else notes, *options) as dev:
            seen = json.loads(output(call(dev, "list_notes")))
            assert (seen["backend"], seen["path"], seen["headers"]["x-key"]) == (
                web.url,
                "/api/v1/notes",
                "[lzcres:hidden-secret]",
            )
            assert_guest_is_denied(dev)


def test_without_a_backend_the_api_is_never_contacted(notes):
    with start_dev(notes) as dev:
        dev.shows("`mcp-app` calls `web`, which has no backend")
        done = call(dev, "list_notes")
        assert done.returncode == 1 and "`--backend`" in done.stdout + done.stderr


def test_a_named_backend_replaces_the_sidecar(notes):
    with echo_backend() as own, start_dev(notes, f"--backend=mcp-app={own.url}") as dev:
        assert dev.ask("/mcp-app").seen.backend == own.url and "Serving" not in dev.log


def test_a_missing_server_file(tmp_path):
    next(with_sidecar(tmp_path, "--openapi", "api.yaml").rglob("app.server.yml")).unlink()
    done = run("dev", cwd=tmp_path)
    assert done.returncode == 1 and "Cannot start the service `mcp-app`" in done.stderr


@pytest.mark.parametrize("packed", [False, True])
def test_box_paths_in_a_stdio_servers_command_and_env_are_local(tmp_path, packed):
    command = f"{shlex.quote(Path(sys.executable).as_posix())} /lzcapp/pkg/content/tiny.py"
    target = with_sidecar(tmp_path / "app", "--stdio", command)
    file = next(target.rglob("app.server.yml"))
    file.write_text(file.read_text("utf-8") + "env: {DATA: /lzcapp/var}\n", "utf-8")
    answer = "str([os.path.isdir(os.environ['DATA']), os.path.isfile('tiny.py')])"
    write(file.parent, {"tiny.py": f"import os\n{STDIO_SERVER.replace('sys.prefix', answer)}main()\n"})
    if packed:
        output(run("build", "-o", tmp_path / "a.lpk", cwd=target, env=OFFLINE))
    with start_dev(tmp_path / "a.lpk" if packed else target) as dev:
        assert "[True, True]" in output(call(dev, "where"))


@pytest.mark.extra
def test_a_stdio_servers_packages_are_installed_once(tmp_path):
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", STDIO_SERVER)
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("tiny-1.dist-info/entry_points.txt", "[console_scripts]\ntiny-server = tiny:main\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    folder = with_sidecar(tmp_path / "app", "--stdio", "tiny-server", "--with", "tiny")
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    for first in (True, False):
        with start_dev(folder, env=env) as dev:
            assert str(tmp_path / "cache") in output(call(dev, "where"))
            assert ("Installing `tiny`" in dev.log) == first


@pytest.mark.extra
def test_mcp_server_time(tool, tmp_path):
    command = "mcp-server-time --local-timezone UTC"
    path = f"{tool('mcp-server-time/bin')}{os.pathsep}{os.environ['PATH']}"
    folder = with_sidecar(tmp_path, "--stdio", command, "--with", "mcp-server-time")
    file = next(folder.rglob("app.server.yml"))
    file.write_text(file.read_text("utf-8").replace("access: admins", "access: users"), "utf-8")
    with start_dev(folder, env={"PATH": path}) as dev:
        for guest in (False, True):
            assert "+08:00" in output(call(dev, "get_current_time", "timezone=Asia/Shanghai", guest=guest))


@pytest.mark.extra
def test_jupyter(tool, corpus, tmp_path):
    document, auth = corpus / "openapi/jupyter.yaml", "Authorization: token {token}"
    folder = write(with_sidecar(tmp_path, "--openapi", document, "--auth", auth), {"笔记.txt": "milk"})
    server = shlex.quote(str(tool("jupyter/bin/jupyter-server")))
    server += f" --allow-root --ip=127.0.0.1 --port=$PORT --IdentityProvider.token={TOKEN}"
    options = [f"--run=web={server}", f"--param=mcp_app_token={TOKEN}"]
    with start_dev(folder, *options, env={"HOME": str(tmp_path)}) as dev:
        assert "milk" in output(call(dev, "get_content", "path=笔记.txt"))
        assert_guest_is_denied(dev)
        assert TOKEN not in dev.log


@pytest.mark.extra
def test_changedetection(tool, corpus, tmp_path):
    # With a store of its own, the app adds no sample watches, which it would fetch.
    store = {"settings": {"application": {"api_access_token": TOKEN}}, "watching": {}}
    folder = with_sidecar(tmp_path, "--openapi", corpus / "openapi/changedetection.yaml")
    write(folder, {"data/changedetection.json": json.dumps(store)})
    server = shlex.quote(str(tool("changedetection/bin/changedetection.io")))
    options = [f"--run=web={server} -d $PWD/data -h 127.0.0.1 -p $PORT", f"--param=mcp_app_token={TOKEN}"]
    with start_dev(folder, *options, env={"HOME": str(tmp_path), "DISABLE_VERSION_CHECK": "true"}) as dev:
        call_best(dev, "create a tag", title="新闻")
        assert "新闻" in call_best(dev, "list all tags")
        assert_guest_is_denied(dev)


def test_each_call_is_one_line_and_the_trace_has_everything(tmp_path):
    folder = with_sidecar(tmp_path / "app", "--openapi", "api.yaml", "--auth", "X-Key: {token}")
    trace = tmp_path / "trace.jsonl"
    with (
        echo_backend() as api,
        start_dev(
            folder, "--backend", f"web={api.url}", f"--param=mcp_app_token={TOKEN}", "--trace", trace
        ) as dev,
    ):
        call(dev, "list_notes")
        call(dev, "list_notes", "--json", json.dumps({"wrong": TOKEN}))
        dev.shows("list_notes", 2)
        good, bad = (line for line in dev.log.splitlines() if "list_notes" in line)
        assert "POST" not in dev.log and TOKEN not in dev.log
    assert re.search(r"owner +list_notes +ok +\d+ ms +\d+ B", good) and " error" in bad and "wrong" in bad
    text = trace.read_text("utf-8")
    assert len([json.loads(line) for line in text.splitlines()]) >= 4 and "/api/v1/notes" in text
    assert TOKEN not in text and dev.ticket not in text


def test_a_saved_server_file_is_reloaded(tmp_path):
    folder = with_sidecar(tmp_path, "--openapi", "api.yaml")
    file = folder / "content/app.server.yml"
    text = file.read_text("utf-8")
    with echo_backend() as api, start_dev(folder, "--backend", f"web={api.url}") as dev:
        file.write_text(text.replace("method: GET", "method: [GET"), "utf-8")
        dev.shows("was not reloaded")
        assert call(dev, "list_notes").returncode == 0
        file.write_text(text.replace("name: list_notes", "name: all_notes"), "utf-8")
        dev.shows("Reloaded app.server.yml")
        assert call(dev, "all_notes").returncode == 0


@pytest.mark.extra
def test_a_server_from_npm_keeps_its_data(tmp_path, mirrors):
    folder = with_sidecar(tmp_path / "app", "--stdio", "npx -y @modelcontextprotocol/server-memory@2026.1.26")
    entities = json.dumps({"entities": [{"name": "Cat", "entityType": "pet", "observations": []}]})
    for arguments in (("create_entities", "--json", entities), ("read_graph",)):
        with start_dev(folder, "--data", tmp_path / "data", env=mirrors) as dev:
            assert "Cat" in output(call(dev, *arguments))
