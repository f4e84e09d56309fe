"""`lzcres serve` in front of a REST API."""

import base64
import gzip
import html
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, quote_plus

import anyio
import pytest

from lzcres_cli.core.secrets import HIDDEN
from support.project import LZCRES, PACKAGE, run
from support.servers import wait_until
from support.serving import ADMIN, GUEST, TOKEN, Api, sdk_client, served, text_of

FILE = """\
version: 1
name: Notes
instructions: Search first.
api: http://web:8080/api
auth: "Authorization: Bearer {token}"
tools:
  - {name: get_note, method: GET, path: "/notes/{id}", description: Get a note.}
  - {name: get_secrets, method: GET, path: "/notes/{id}/secrets", enabled: false}
  - {name: get_all, method: GET, path: /notes/all, enabled: false}
  - {name: delete_note, method: DELETE, path: "/notes/{id}", description: Delete a note.}
  - {name: get_tag, method: GET, path: "/tags/{id}", arguments: {id: {type: string, slashes: false}}}
  - name: read_file
    method: GET
    path: /files/{path}?raw=1
    description: Read a file.
    arguments:
      path: {slashes: true}
  - name: list_notes
    method: GET
    path: /notes
    description: List the notes.
    arguments:
      tag: {type: array, items: {type: string}}
      ids: {type: array, items: {type: integer}, separator: ","}
      size: {type: integer, as: "page[size]", maximum: 100}
      done: {type: boolean}
      where: {type: object, separator: "[]"}
      extra: {type: object}
      trace: {type: string, in: header, as: X-Trace}
  - name: add_note
    method: POST
    path: /notes
    description: Add a note.
    required: [title]
    arguments:
      title: {type: string}
      due: {type: [string, "null"]}
      parent: {$ref: "#/$defs/Link"}
      dry: {type: boolean, in: query}
  - name: login
    method: POST
    path: /login
    description: Log in.
    body: application/x-www-form-urlencoded
    arguments: {user: {type: string}, role: {type: array, items: {type: string}}}
  - name: send_form
    method: POST
    path: /form
    description: Send a form.
    body: multipart/form-data
    arguments: {user: {type: string}}
  - name: put_text
    method: PUT
    path: /text
    description: Replace the text.
    body: text/plain
    arguments: {text: {type: string, in: whole-body}}
$defs:
  Link: {type: object, properties: {id: {type: integer}}}
  Unused: {type: object}
"""
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Api() as api, served(tmp_path_factory.mktemp("rest"), FILE, "--api", f"{api.url}/v1/") as server:
        yield api, server


@pytest.fixture
def api(running):
    running[0].seen.clear()
    running[0].reply = None
    return running[0]


@pytest.fixture
def server(running, api):
    return running[1]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdk_lists_and_calls(server, mode):
    async def main():
        async with sdk_client(server.url, mode) as client:
            assert (client.protocol_version == "2026-07-28") == (mode == "auto")
            assert (client.instructions, client.server_info.name) == ("Search first.", "Notes")
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert "get_secrets" not in tools and list(tools["add_note"].input_schema["$defs"]) == ["Link"]
            hints = [tools[name].annotations for name in ("get_note", "add_note", "delete_note")]
            assert [(h.read_only_hint, h.destructive_hint) for h in hints] == [(1, 0), (0, 0), (0, 1)]
            assert (await client.call_tool("get_note", {"id": 7})).structured_content == {
                "path": "/v1/notes/7"
            }

    anyio.run(main)


@pytest.mark.parametrize(("count", "listed"), [(40, "40 tools"), (400, "4 tools")])
def test_probe_finds_nothing(tmp_path, api, count, listed):
    tool = '  - {name: get_N, method: GET, path: "/N/{id}", description: Get item N., group: items}\n'
    tools = "".join(tool.replace("N", f"n{number}") for number in range(count))
    text = f"version: 1\napi: {api.url}\ntools:\n" + tools.replace("items}", "items, pinned: true}", 1)
    headers = [f"-H{name}: {value}" for name, value in ADMIN.items()]
    with served(tmp_path, text) as server:
        done = run("probe", PACKAGE, "--strict", "--url", server.url.replace("/mcp", "/any/path"), *headers)
    assert done.returncode == 0 and f" {listed}" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("tool", "arguments", "path", "body"),
    [
        ("get_note", {"id": "a b?c#d%e;f牛"}, "/notes/a%20b%3Fc%23d%25e%3Bf%E7%89%9B", ""),
        ("get_note", {"id": "..a..{token}"}, "/notes/..a..%7Btoken%7D", ""),
        ("read_file", {"path": "/a/b c.txt"}, "/files/a/b%20c.txt?raw=1", ""),
        ("list_notes", {"tag": ["a&b=c", "d"], "ids": [1, 2]}, "/notes?tag=a%26b%3Dc&tag=d&ids=1%2C2", ""),
        ("list_notes", {"size": 0, "done": False, "tag": None}, "/notes?page%5Bsize%5D=0&done=false", ""),
        ("list_notes", {"where": {"a": 1}, "extra": {"b": "x"}}, "/notes?where%5Ba%5D=1&b=x", ""),
        ("add_note", {"title": "牛", "dry": True}, "/notes?dry=true", '{"title": "牛"}'),
        ("add_note", {"title": "", "due": None, "parent": None}, "/notes", '{"title": "", "due": null}'),
        (
            "add_note",
            {"title": "", "parent": {"id": None}},
            "/notes",
            '{"title": "", "parent": {"id": null}}',
        ),
        ("login", {"user": "a b", "role": ["x", "y"]}, "/login", "user=a+b&role=x&role=y"),
        ("put_text", {"text": "一\n二"}, "/text", "一\n二"),
    ],
)
def test_each_argument_goes_to_its_place(server, api, tool, arguments, path, body):
    assert not server.call(tool, arguments)["isError"]
    assert [(seen["path"], seen["body"]) for seen in api.seen] == [("/v1" + path, body)]


def test_digits_arrive_as_they_were(server, api):
    numbers = '"a":1.000000000000000001,"b":19.90,"c":12345678901234567890123,"d":1e400'
    api.reply = (200, {}, f"{{{numbers}}}".encode())
    params = f'{{"name":"add_note","arguments":{{"title":"","parent":{{{numbers}}}}}}}'
    reply = server.http.post(
        server.url,
        content=f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}',
        headers=ADMIN | {"Content-Type": "application/json", "Accept": "application/json"},
    )
    assert numbers in api.seen[0]["body"].replace(" ", "")
    assert numbers in reply.text.replace(" ", "") and numbers in text_of(reply.json()["result"])


def test_health_sends_no_request(server, api):
    assert server.post("lzcres/health").json()["result"] == {"problems": []} and not api.seen


def test_a_tool_with_an_unknown_key_is_off_and_the_others_run(tmp_path, api):
    text = FILE.replace("description: Delete a note.", "disabled: true")
    with served(tmp_path, text, "--api", api.url) as server:
        assert server.call("call_tool", {"name": "delete_note", "arguments": {"id": 1}})["isError"]
        assert not api.seen and not server.call("list_notes")["isError"]
        assert "server-tool-unclear" in server.log.read_text()


def test_a_multipart_form(server, api):
    server.call("send_form", {"user": "牛"})
    boundary = api.seen[0]["headers"]["content-type"].removeprefix("multipart/form-data; boundary=")
    assert api.seen[0]["body"].endswith(f'name="user"\r\n\r\n牛\r\n--{boundary}--\r\n')


ESCAPES = ["..", ".", "../admin", "a/../..", "%2e%2e", "%252e%252e%252fa", "..\\a", "..;x/a", "a\r\nX: 1"]


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        *(("get_note", {"id": value}, "`..`") for value in ESCAPES),
        *(("read_file", {"path": value}, "`..`") for value in ESCAPES),
        *(("delete_note", {"id": value}, "cannot be empty") for value in ("", "/", "%2F")),
        *(("get_note", {"id": value}, "another operation") for value in ("all", "ALL.json", "all;v=1")),
        ("get_note", {"id": "1/secrets"}, "a slash"),
        *(("get_tag", {"id": value}, "a slash") for value in ("a/b", "a%2Fb", "a\\b")),
        ("get_note", {}, "Missing required fields: `id`"),
        ("get_note", {"id": None}, "Missing required fields: `id`"),
        ("get_note", {"id": "x" * 100_000}, "too long"),
        ("list_notes", {"trace": "a\r\nX-Admin: 1"}, "line breaks"),
        ("list_notes", {"extra": {"_method": "DELETE"}}, "reserved"),
        ("list_notes", {"size": "many"}, "expected type `integer`"),
        ("list_notes", {"size": 101}, "maximum: 100"),
        ("add_note", {"titel": "a"}, "Did you mean `title`?"),
        ("add_note", {"title": "a", "parent": {"id": "x"}}, "`parent.id`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_arguments_never_reach_the_api(server, api, tool, arguments, words):
    result = server.call(tool, arguments)
    assert result["isError"] and words in text_of(result) and not api.seen


def test_a_disabled_tool_cannot_be_found_or_run(server, api):
    assert server.post("tools/call", {"name": "get_all"}).json()["error"]["code"] == -32602
    assert server.call("call_tool", {"name": "get_all"})["isError"] and not api.seen
    found = json.loads(text_of(server.call("search_tools", {"query": "get_secrets"})))
    assert "get_secrets" not in [tool["name"] for tool in found["tools"]]
    assert "`get_secrets` fits best, but the app's author has turned it off" in found["hint"]


def test_the_api_gets_only_our_headers_and_no_cookies(server, api):
    api.reply = (200, {"Set-Cookie": "session=1"}, b"{}")
    private = {"X-HC-USER-TICKET": "t", "Cookie": "HC-Auth-Token=c", "Authorization": "Basic a", "X-Own": "1"}
    for _call in range(2):
        server.call("list_notes", {"trace": "abc"}, ADMIN | private)
    headers = api.seen[1]["headers"]
    assert headers.pop("x-forwarded-proto") == "https"
    assert headers.keys() == {"host", "user-agent", "accept", "accept-encoding", "authorization", "x-trace"}
    assert (headers["authorization"], headers["x-trace"]) == (f"Bearer {TOKEN}", "abc")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"X-HC-User-ID": "owner"}, 401),
        ({"X-HC-User-Role": "ADMIN"}, 401),
        (GUEST, 403),
        (ADMIN | {"Origin": "https://other.example"}, 403),
        (ADMIN | {"Origin": "null"}, 403),
        (ADMIN | {"Origin": "http://127.0.0.1:1"}, 403),
        (ADMIN | {"Origin": "http://rebound.example", "Host": "rebound.example"}, 403),
        (ADMIN | {"Origin": "https://b.box.heiyu.space", "Host": "a.box.heiyu.space"}, 403),
        (ADMIN | {"Origin": "https://a.box.heiyu.space", "X-Forwarded-Host": "a.box.heiyu.space"}, 200),
        (ADMIN | {"Content-Type": "text/plain"}, 415),
    ],
)
def test_who_may_call(server, api, headers, status):
    assert server.post("tools/call", {"name": "list_notes"}, headers).status_code == status
    assert bool(api.seen) == (status == 200)


def test_a_file_with_users_and_no_token(tmp_path, api):
    auth = 'auth: ["Remote-User: {user}", "?key={token}"]'
    text = f"version: 1\napi: {api.url}\n{auth}\ntools: [{{name: me, method: GET, path: /me}}]"
    with served(tmp_path, text, token="<no value>") as server:
        assert not server.call("me", {}, GUEST)["isError"]
        assert (api.seen[0]["path"], api.seen[0]["headers"]["remote-user"]) == ("/me", "guest")
        assert "LZCRES_API_TOKEN is not set" in server.log.read_text()
        assert "LZCRES_API_TOKEN is not set" in server.post("lzcres/health").text


FORMS = {
    "plain": TOKEN,
    "url": quote(TOKEN, safe=""),
    "url-twice": quote(quote_plus(TOKEN)),
    "html": html.escape(TOKEN),
    "json": "".join(f"\\u{ord(char):04x}" for char in TOKEN),
    "hex": TOKEN.encode().hex(),
    **{f"base64-{n}": base64.b64encode(b"u" * n + TOKEN.encode() + b"!").decode() for n in range(3)},
    "base64url": base64.urlsafe_b64encode(TOKEN.encode()).decode(),
    "base64-lines": base64.encodebytes(b"u" * 45 + TOKEN.encode()).decode().replace("\n", "\\n"),
}


@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize("form", FORMS)
def test_the_token_is_masked_in_any_encoding(server, api, form, status):
    api.reply = (status, {"Link": FORMS[form]}, f'{{"echo": "{FORMS[form]}"}}'.encode())
    result = server.call("list_notes")
    assert text_of(result).count(HIDDEN) == 2 and FORMS[form][-14:] not in json.dumps(result)
    assert TOKEN not in server.log.read_text()


@pytest.mark.parametrize(
    ("headers", "body", "words"),
    [
        ({"Content-Type": "text/plain; charset=gbk"}, "牛奶".encode("gbk"), "牛奶"),
        ({"Content-Type": "text/plain; charset=zlib"}, b"milk", "milk"),
        ({"Content-Type": "text/plain"}, f"a {TOKEN}".encode("utf-16"), f"a {HIDDEN}"),
        ({"Content-Type": "application/octet-stream"}, b"milk", "milk"),
        ({"Content-Encoding": "gzip"}, gzip.compress(b'{"a": [1, 2]}', mtime=0), '{"a":[1,2]}'),
        ({}, b'{"a": NaN}', '{"a": NaN}'),
        ({}, b'"\\ud800"', '"\\ud800"'),
        ({}, b"", "HTTP 200 OK"),
        ({"Content-Type": "application/zip"}, b"PK\3\4\xff\0", "the file `notes.zip` (6 bytes)"),
        ({"Content-Type": "image/png"}, PNG * 10_000, "the file `notes.png` (2640000 bytes)"),
        ({}, "牛".encode() * 3_000_000, "truncated"),
        ({}, b"x" * 49_977 + TOKEN.encode() + b"x" * 100, f"x{HIDDEN}x\n\n[The result was truncated"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bodies(server, api, headers, body, words):
    api.reply = (200, headers, body)
    result = server.call("list_notes")
    assert not result["isError"] and words in text_of(result) and len(str(result)) < 51_000


def test_an_image_and_a_list(server, api):
    api.reply = (200, {"Content-Type": "image/png"}, PNG)
    assert base64.b64decode(server.call("list_notes")["content"][0]["data"]) == PNG
    api.reply = (200, {}, b"[1]")
    assert server.call("list_notes")["structuredContent"] == {"result": [1]}


@pytest.mark.parametrize("status", [302, 307, 401, 404, 500])
def test_an_api_error_is_the_tools_error_and_no_redirect_is_followed(server, api, status):
    api.reply = (status, {"Location": f"{api.url}/elsewhere"}, b"no such note")
    result = server.call("list_notes")
    assert result["isError"] and f"HTTP {status}" in text_of(result) and "no such note" in text_of(result)
    assert len(api.seen) == 1


def test_slow_calls_hold_up_no_other(server, api):
    with ThreadPoolExecutor(40) as threads:
        slow = [threads.submit(server.call, "get_note", {"id": "slow"}) for _call in range(40)]
        wait_until(lambda: len(api.seen) == 40, "40 requests")
        assert not server.call("list_notes")["isError"] and not any(call.done() for call in slow)
        api.release.set()
        assert not any(call.result()["isError"] for call in slow)


def test_a_silent_or_dead_api(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with served(tmp_path, FILE + "timeout: 0.5\n", "--api", url) as server:
            assert "within 0.5 s. It may have made the change" in text_of(
                server.call("delete_note", {"id": 1})
            )
            silent.close()
            result = server.call("list_notes")
            assert "Cannot connect to the API" in text_of(result) and result["_meta"]["lzcres/unreachable"]
            assert "Cannot connect to the API" in server.post("lzcres/health").text
        assert server.process.returncode == 0


def test_the_sdk_over_stdio(tmp_path, api):
    from mcp import Client, StdioServerParameters

    (file := tmp_path / "a.server.yml").write_text(FILE, "utf-8")
    command = StdioServerParameters(
        command=str(LZCRES), args=["serve", str(file), "--stdio", "--api", api.url]
    )

    async def main():
        async with Client(command) as client:
            assert (await client.call_tool("get_note", {"id": "a"})).structured_content == {
                "path": "/notes/a"
            }

    anyio.run(main)


@pytest.mark.parametrize(
    ("text", "flags", "code", "words"),
    [
        (None, [], 2, "Cannot find the server file"),
        (FILE.replace("method: PUT", "method: PUTT"), [], 1, "Did you mean `PUT`?"),
        (FILE, ["--api", "web:8080"], 2, "not a valid base URL"),
        ("version: 1\ncommand: [no-such-program]", [], 2, "Cannot find the program `no-such-program`"),
    ],
    ids=["missing", "invalid", "api", "program"],
)
def test_it_does_not_start(tmp_path, text, flags, code, words):
    file = tmp_path / "a.server.yml"
    if text:
        file.write_text(text, "utf-8")
    done = subprocess.run(
        [LZCRES, "serve", file, "--port", "0", *flags], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == code and words in done.stderr
