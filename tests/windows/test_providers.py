"""Making, testing and packing a provider on Windows."""

import json
import os
import shutil

import pytest
from starlette.responses import JSONResponse

from support.archives import members
from support.emulator import app
from support.project import PACKAGE, run, write
from support.scripted_model import calls, reads, scripted_model
from support.servers import serve
from support.serving import Api
from support.wine import windows_path

pytestmark = pytest.mark.extra
OPERATION = {
    "operationId": "listNotes",
    "summary": "列出笔记 😀",
    "responses": {"200": {"description": "OK"}},
}
API = {"openapi": "3.0.3", "info": {"title": "笔记", "version": "1"}, "paths": {"/notes": {"get": OPERATION}}}
ADD = ["add", "mcp", "notes", "--openapi", "接口 文档.json", "--service", "web:8080"]


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def notes(windows):
    """An app with a REST API, as the folder in which Windows programs start."""
    folder = app(windows.folder, application="routes:\n  - /=http://web:8080")
    shutil.rmtree(folder / "resources/mcp-providers/default")
    return write(folder, {"接口 文档.json": json.dumps(API, ensure_ascii=False)})


def test_scenarios_pass_and_the_snapshot_is_the_same_as_on_linux(windows):
    run("init", "--template", "server", "--package", PACKAGE, cwd=windows.folder)
    before = files(windows.folder / "tests")
    test = ["lzcres", "test", "tests\\mcp\\*.yml", "--update", "--format", "json"]
    report = json.loads(windows.lzcres("dev", "--run", "python app/server.py", "--", *test).data)
    assert [(each["path"], each["ok"]) for each in report["tests"]] == [("tests/mcp/tasks.yml", True)]
    assert files(windows.folder / "tests") == before


def test_add_mcp_and_vendor_give_the_same_bytes_as_on_linux(windows, notes, tool):
    linux, wheels = shutil.copytree(notes, windows.home / notes.name), tool("box-wheels")
    assert run(*ADD, cwd=linux).returncode == 0
    windows.lzcres(*ADD)
    assert files(notes) == files(linux)
    offline = {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": str(wheels)}
    assert run("build", "-o", "out.lpk", cwd=linux, env=offline).returncode == 0
    offline |= {"PIP_CONFIG_FILE": "nul", "PIP_FIND_LINKS": windows_path(wheels)}
    windows.lzcres("build", "-o", "out.lpk", env=offline)
    ours, theirs = ((folder / "out.lpk").read_bytes() for folder in (notes, linux))
    content = members(members(ours)["content.tar"])
    assert any(name.endswith("packages/serve.zip") for name in content)
    on_linux = members(members(theirs)["content.tar"])
    assert [name for name in content | on_linux if content.get(name) != on_linux.get(name)] == []
    assert hash(ours) == hash(theirs)  # a diff of the bytes would take minutes


def test_serve_answers_for_an_api(windows, notes):
    assert run(*ADD, cwd=notes).returncode == 0
    with serve(JSONResponse({"notes": ["买牛奶😀"]}), lifespan="off") as api:
        call = ["lzcres", "call", PACKAGE, "list_notes"]
        done = windows.lzcres(
            "dev", "--backend", api.url(""), "--", *call, env={"LZCRES_API_TOKEN": "token-of-the-api"}
        )
    assert json.loads(done.data) == {"notes": ["买牛奶😀"]}


def test_a_model_is_asked_and_tested(windows):
    run("init", "--template", "server", cwd=windows.folder)
    triggers = json.dumps([{"query": "记一下", "should_trigger": True}], ensure_ascii=False)
    scenario = (
        "steps:\r\n  - ask: 记一下\r\n    expect: {skill: todo-assistant, calls: [{tool: add_task}]}\r\n"
    )
    tests = {"tests/skills/todo-assistant.json": triggers.encode("utf-16"), "tests/mcp/问.yml": scenario}
    write(windows.folder, tests)
    dev = [
        "dev",
        "--run",
        "python app/server.py",
        "--data",
        "..\\数据",
        "--trace",
        "..\\记录.jsonl",
        "--",
        "lzcres",
    ]
    with scripted_model(
        reads("todo-assistant"), calls(("mcp__demo__add_task", {"title": "牛奶"})), "好了"
    ) as model:
        asked = windows.lzcres(*dev, "ask", "记一下", "--approve", "all", env=model.env).stdout
        tested = windows.lzcres(*dev, "test", env=model.env).stdout
    assert "skill todo-assistant" in asked and '"title":"牛奶"' in asked and "好了" in asked
    assert "3 passed, 0 failed." in tested
    assert "牛奶" in (windows.folder.parent / "记录.jsonl").read_text("utf-8")
    assert list((windows.folder.parent / "数据").rglob("todo.db"))


def test_a_file_goes_in_and_comes_out(windows, notes):
    data = b"%PDF-" + bytes(range(256))
    windows.lzcres("add", "mcp", "notes", "--service", "web")
    file = notes / "content/notes.server.yml"
    tool = "  - {name: copy, method: PUT, path: /a, arguments: {file: {format: binary, in: whole-body}}}\n"
    write(notes, {file: file.read_text("utf-8").replace("tools:\n", f"tools:\n{tool}", 1), "收据.pdf": data})
    with Api() as api:
        api.answer = lambda sent: (
            200,
            {"Content-Type": "application/pdf"},
            sent["body"].encode(errors="surrogateescape"),
        )
        call = ["lzcres", "call", "copy", "file=@.\\收据.pdf", "-o", "副本.pdf"]
        windows.lzcres("dev", "--backend", api.url, "--", *call)
    assert (notes / "副本.pdf").read_bytes() == data


def test_new_files_are_the_same_as_on_linux(windows):
    linux = windows.home / windows.folder.name
    run("init", linux, "--template", "node")
    windows.lzcres("init", "--template", "node")
    for folder in (linux, windows.folder):
        shutil.rmtree(folder / ".github")
        (folder / "AGENTS.md").unlink()
    for what in ("ci", "instructions"):
        run("add", what, cwd=linux)
        windows.lzcres("add", what)
    assert files(windows.folder) == files(linux)
