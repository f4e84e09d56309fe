"""`send`, `ok`, `base` and other methods: the APIs that are not plain REST."""

import json

import pytest

from support.linting import lay
from support.project import run
from support.serving import TOKEN, Api, called, text_of

FILE = """version: 1
api: http://web/api
ok: {error: null, status: {code: 0}}
tools:
  - name: add
    method: POST
    path: /rpc
    send: {method: add, params: ["token:{token}", ["{url}"], {dir: "{dir}"}, "{position}", "{how}"]}
    required: [url]
    arguments:
      url: {type: string}
      dir: {type: string}
      position: {type: integer}
      how: {type: string}
  - name: find
    method: POST
    path: /graphql
    base: /
    send: {query: "query($title: String) { notes(title: $title) {title} }", variables: {title: "{title}"}}
    arguments: {title: {type: string}}
  - name: calendars
    method: PROPFIND
    path: /dav
    body: application/xml
    send: <propfind/>
    ok: fine
"""


def call(tmp_path, name, arguments, reply=None):
    with Api() as api:
        api.reply = reply and (200, {}, reply)
        [result] = called(tmp_path, FILE, f"{api.url}/api", [(name, arguments)])
    return result, api.seen


@pytest.mark.parametrize(
    ("arguments", "params"),
    [
        ({"url": "a"}, [["a"], {}]),
        ({"url": "{token}", "dir": 'x"', "position": 0}, [["{token}"], {"dir": 'x"'}, 0]),
    ],
)
def test_arguments_keep_their_type_and_are_never_filled_in(tmp_path, arguments, params):
    _result, [request] = call(tmp_path, "add", arguments)
    assert request["path"] == "/api/rpc"
    assert json.loads(request["body"]) == {"method": "add", "params": [f"token:{TOKEN}", *params]}


def test_an_item_cannot_take_the_position_of_one_that_is_left_out(tmp_path):
    result, seen = call(tmp_path, "add", {"url": "a", "how": "now"})
    assert result["isError"] and "`position` is required" in text_of(result) and not seen


def test_a_graphql_query_stays_as_written(tmp_path):
    _result, [request] = call(tmp_path, "find", {"title": "Milk"})
    body = json.loads(request["body"])
    assert (
        request["path"] == "/graphql"
        and "{title}" in body["query"]
        and body["variables"] == {"title": "Milk"}
    )


def test_any_method(tmp_path):
    _result, [request] = call(tmp_path, "calendars", {})
    assert (request["method"], request["body"]) == ("PROPFIND", "<propfind/>")


@pytest.mark.parametrize(
    ("name", "reply", "is_error"),
    [
        ("find", b'{"data": 1}', False),
        ("find", b'{"error": null, "status": {"code": 0, "text": "x"}}', False),
        ("find", b'{"error": {"message": "no"}}', True),
        ("find", b'{"status": {"code": false}}', True),
        ("find", b"[1]", False),
        ("calendars", b"fine\r\n", False),
        ("calendars", b"Fails.", True),
    ],
)
def test_ok(tmp_path, name, reply, is_error):
    assert call(tmp_path, name, {}, reply)[0]["isError"] == is_error


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('["{url}"]', "[{url}]", 8, "quotes"),
        ('["{url}"]', '["{ulr}"]', 8, "Unknown placeholder"),
        ('"token:{token}"', '"{dir}"', 8, "only the last items"),
        ('"{how}"]', '"{how}", "in {dir}"]', 8, "longer text"),
        (', "{how}"', "", 14, "goes nowhere"),
        ("base: /\n", "base: http://other/\n", 18, "`base`"),
        ("PROPFIND", "PSOT", 22, "`POST`"),
        ("<propfind/>", "{a: b}", 25, "cannot be sent"),
        ("ok: {error", 'auth: "X-Id: {session}"\nok: {error', 3, "no `login`"),
        ("ok: {error", "login: {path: /a, session: token}\nok: {error", 3, "`body.data.token`"),
        ("ok: {error", "login: {path: /a, session: cookie.a, renew: [401]}\nok: {error", 3, "`renew_on`"),
    ],
)
def test_validate_checks_the_file_by_itself(tmp_path, old, new, line, words):
    lay(tmp_path, {"good.server.yml": FILE, "bad.server.yml": FILE.replace(old, new)})
    assert run("validate", "--strict", "good.server.yml", cwd=tmp_path).returncode == 0
    findings = json.loads(run("validate", "bad.server.yml", "--format", "json", cwd=tmp_path).stdout)[
        "findings"
    ]
    assert any(each["line"] == line and words in each["message"] + each["hint"] for each in findings), (
        findings
    )
