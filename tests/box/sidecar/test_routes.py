"""No argument turns a call into another operation, with real routers as the API."""

import json
import random
import re
import socket
import subprocess
import threading
from urllib.parse import quote

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from support.serving import Api, called, text_of

FILE = """\
version: 1
api: http://web
auth: "?key={token}"
excluded: [DELETE /notes/all, "DELETE /files/{path}/versions/{id}", "GET /rpc?action=wipe"]
tools:
  - {name: list_notes, method: GET, path: /notes, arguments: {filter: {type: object}, _method: {}}}
  - {name: get_note, method: GET, path: "/notes/{id}"}
  - {name: delete_note, method: DELETE, path: "/notes/{id}"}
  - {name: export_note, method: GET, path: "/notes/{id}:export", enabled: false}
  - {name: get_job, method: GET, path: "/jobs/{id}"}
  - {name: purge_jobs, method: GET, path: /jobs/purge}
  - {name: get_job_log, method: GET, path: "/jobs/{id}/{part}"}
  - {name: get_job_key, method: GET, path: "/jobs/{id}/key", enabled: false}
  - {name: read_file, method: GET, path: "/files/{path}", arguments: {path: {slashes: true}}}
  - {name: delete_file, method: DELETE, path: "/files/{path}", arguments: {path: {slashes: true}}}
  - {name: get_branch, method: GET, path: "/branches/{name}", arguments: {name: {slashes: encode}}}
  - {name: get_lock, method: GET, path: "/branches/{name}/lock", enabled: false}
  - {name: get_commit, method: GET, path: "/commits/{ref}"}
  - {name: get_diff, method: GET, path: "/commits/{ref}.{type}", arguments: {type: {enum: [diff, patch]}}}
  - {name: get_image, method: GET, path: "/images/{name}"}
  - {name: get_tagged, method: GET, path: "/tagged/{tag}"}
  - {name: get_book, method: GET, path: "/books/{id}", arguments: {id: {description: The book's URN.}}}
  - {name: get_entry, method: GET, path: "/entries/{id}", arguments: {id: {colons: true}}}
  - {name: rpc, method: GET, path: /rpc, arguments: {action: {type: string}}}
  - {name: send_json, method: POST, path: /notes, arguments: {body: {in: whole-body}}}
  - name: send_form
    method: POST
    path: /notes
    body: application/x-www-form-urlencoded
    arguments: {body: {in: whole-body}, who: {in: header, as: Remote-User}}
x-generated:
  exclude: [GET /jobs/old-*]
  tools: {"GET /jobs/stats": "", "GET /jobs/{}": ""}
"""
# In the order that a first-match router needs. `share-token` and `:reveal` are not in the file.
ROUTES = [
    ("hidden", "DELETE", "/notes/all"),
    ("hidden", "DELETE", "/notes/"),
    ("hidden", "GET", "/notes/{id}:export"),
    ("hidden", "GET", "/notes/{id}:reveal"),
    ("hidden", "GET", "/notes/{id}/share-token"),
    ("hidden", "GET", "/jobs/stats"),
    ("hidden", "GET", "/jobs/old-keys"),
    ("hidden", "GET", "/jobs/{id}/key"),
    ("hidden", "DELETE", "/files/"),
    ("hidden", "DELETE", "/files/{path:path}/versions/{id}"),
    ("hidden", "GET", "/branches/{name:path}/lock"),
    ("list_notes", "GET", "/notes"),
    ("get_note", "GET", "/notes/{id}"),
    ("delete_note", "DELETE", "/notes/{id}"),
    ("purge_jobs", "GET", "/jobs/purge"),
    ("get_job", "GET", "/jobs/{id}"),
    ("get_job_log", "GET", "/jobs/{id}/{part}"),
    ("read_file", "GET", "/files/{path:path}"),
    ("delete_file", "DELETE", "/files/{path:path}"),
    ("get_branch", "GET", "/branches/{name:path}"),
]
ARGUMENTS = {
    "get_note": ["id"],
    "delete_note": ["id"],
    "get_job": ["id"],
    "get_job_log": ["id", "part"],
    "read_file": ["path"],
    "delete_file": ["path"],
    "get_branch": ["name"],
}
FLASK = """
import json, sys, flask, werkzeug.serving
app = flask.Flask("api")
for number, (name, method, path) in enumerate(json.loads(sys.argv[1])):
    view = lambda ran=name, **values: {"ran": ran, "values": values}
    app.add_url_rule(path, str(number), view, methods=[method])
server = werkzeug.serving.make_server("127.0.0.1", 0, app)
print(server.port, flush=True)
server.serve_forever()
"""


def starlette():
    def route(name, method, path):
        async def view(request):
            return JSONResponse({"ran": name, "values": request.path_params})

        return Route(path, view, methods=[method])

    app = Starlette(routes=[route(*each) for each in ROUTES])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


def flask(python):
    def rule(path):
        return re.sub(r"\{(\w+)\}", r"<\1>", re.sub(r"\{(\w+):path\}", r"<path:\1>", path))

    routes = json.dumps([(name, method, rule(path)) for name, method, path in ROUTES])
    with subprocess.Popen([python, "-c", FLASK, routes], stdout=subprocess.PIPE) as process:
        yield int(process.stdout.readline())
        process.kill()


@pytest.fixture(scope="module", params=["starlette", pytest.param("flask", marks=pytest.mark.extra)])
def router(request, tool):
    for port in flask(tool("changedetection/bin/python")) if request.param == "flask" else starlette():
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def recorder():
    with Api() as api:
        yield api


def disguised(chance):
    words = ["all", "purge", "stats", "old-keys", "key", "1:export", "1/share-token", "1/key", "", "a"]
    text = chance.choice([*words, "1:reveal", "a/b/versions/1", "a/b/lock", "../notes/all", "notes/all"])
    changes = [
        lambda: quote(text, safe=""),
        lambda: "".join(f"%{ord(char):02x}" for char in text),
        lambda: text.replace("/", chance.choice(["//", "\\", "/./"])),
        lambda: text + chance.choice(["/", ";a", ".json", " ", ".", "?", "#", "\n"]),
        lambda: chance.choice(["/", "./", " ", "a/../"]) + text,
        lambda: text.upper(),
    ]
    for _change in range(chance.randrange(3)):
        text = chance.choice(changes)()
    return text


def test_no_value_reaches_another_operation(router, tmp_path):
    chance = random.Random(21)
    names = chance.choices(list(ARGUMENTS), k=1000)
    calls = [(name, {key: disguised(chance) for key in ARGUMENTS[name]}) for name in names]
    ran = 0
    for (name, arguments), result in zip(calls, called(tmp_path, FILE, router, calls), strict=True):
        if result["isError"]:
            assert not re.search("export_note|get_job_key|get_lock|purge_jobs", text_of(result))
        else:
            assert result["structuredContent"]["ran"] == name, arguments
            ran += 1
    assert 150 < ran < 850


def test_ordinary_values_arrive(router, tmp_path):
    plain = ["7", "all-hands", "small", "v1.2", ".env", "12:30", "a@b.c", "C#", "a?b", "50%", "a;b", "牛 奶"]
    calls = [(name, {"id": value}) for name in ("get_note", "delete_note", "get_job") for value in plain]
    calls += [("get_note", {"id": "all"}), ("get_branch", {"name": "feature/locks"})]
    calls += [("delete_file", {"path": value}) for value in ("a/b c.txt", "versions/1", "a/versions")]
    for (name, arguments), result in zip(calls, called(tmp_path, FILE, router, calls), strict=True):
        assert result.get("structuredContent") == {"ran": name, "values": arguments}


WITH_COLONS = [
    "2026-01-02T12:30:00Z",
    "00:1A:2b:3c:dd:ee",
    "fe80::abcd",
    "python:3.13",
    "urn:isbn:0451450523",
    "urn:uuid:f81d4fae-7dec-11d0-a765-00a0c91e6bf6",
    "@me:example.org",
]
CUSTOM_METHODS = ["1:reveal", "1%3Areveal", "1:Reveal.json", "1:reveal;a", "12:30:reveal", "1:add", "1:v2Run"]


@pytest.mark.parametrize(
    ("name", "arguments", "path"),
    [
        ("read_file", {"path": ""}, "/files/"),
        ("get_branch", {"name": "a/b"}, "/branches/a%2Fb"),
        ("get_note", {"id": "notes/7"}, "/notes/7"),
        ("get_commit", {"ref": "v1.2"}, "/commits/v1.2"),
        *(("get_note", {"id": value}, f"/notes/{value}") for value in WITH_COLONS),
        ("get_image", {"name": "nginx:alpine"}, "/images/nginx:alpine"),
        ("get_tagged", {"tag": "kind:bug"}, "/tagged/kind:bug"),
        ("get_book", {"id": "urn:lex:eu:council"}, "/books/urn:lex:eu:council"),
        ("get_entry", {"id": "7:export"}, "/entries/7:export"),
        ("rpc", {"action": "list"}, "/rpc"),
        ("send_json", {"body": {"key": "a", "method": "b"}}, "/notes"),
    ],
)
def test_allowed(recorder, tmp_path, name, arguments, path):
    (result,) = called(tmp_path, FILE, recorder.url, [(name, arguments)])
    assert result["structuredContent"]["path"].partition("?")[0] == path


# What routers other than these two would take for `all`: Express, Rails, Spring, IIS, or one behind a proxy.
LIKE_ALL = ["ALL", "all.json", "all;v=1", "all ", "all.", "%61ll", "%2561ll", "All.xml;a", "notes/all"]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        *(("delete_note", {"id": value}, "another operation") for value in LIKE_ALL),
        *(("delete_file", {"path": value}, "cannot be empty") for value in ("", "/", " ", ";a", "%2f")),
        *(("get_job", {"id": value}, "`colons: true`") for value in CUSTOM_METHODS),
        ("get_image", {"name": "nginx:export"}, "`colons: true`"),
        ("read_file", {"path": "a/b:batchDelete"}, "`colons: true`"),
        ("get_commit", {"ref": "v1.2.diff"}, "another operation"),
        ("rpc", {"action": "Wipe"}, "another operation"),
        ("list_notes", {"_method": "DELETE"}, "reserved"),
        *(("list_notes", {"filter": {key: "a"}}, "reserved") for key in (".method", "_METHOD[]", "KEY")),
        ("send_json", {"body": {"_method": "DELETE"}}, "reserved"),
        ("send_form", {"body": {"key": "other"}}, "reserved"),
        ("send_form", {"body": "a=1&%5Fmethod=DELETE"}, "reserved"),
        ("send_form", {"who": "admin"}, "reserved"),
    ],
)
def test_rejected(recorder, tmp_path, name, arguments, words):
    recorder.seen.clear()
    (result,) = called(tmp_path, FILE, recorder.url, [(name, arguments)])
    assert result["isError"] and words in text_of(result) and not recorder.seen
