"""Data arrives as it was, or the result says what changed."""

import base64
import json
from urllib.parse import quote

import pytest

from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.core.secrets import HIDDEN
from support.serving import TOKEN, Api, called, text_of

FILE = """\
version: 1
api: http://web
auth: "X-Key: {token}"
tools:
  - {name: get_settings, method: GET, path: /settings}
  - {name: save, method: POST, path: /settings, arguments: {body: {type: object, in: whole-body}}}
"""


@pytest.fixture(scope="module")
def api():
    with Api() as api:
        yield api


@pytest.fixture
def answered(api, tmp_path):
    def call(body, headers=None, status=200, name="get_settings", arguments=None, more="", token=TOKEN):
        api.seen.clear()
        api.reply = (status, headers or {}, body)
        return called(tmp_path, FILE + more, api.url, [(name, arguments)], token)[0]

    return call


def b64(text):
    return base64.b64encode(text.encode()).decode()


def test_settings_that_were_read_cannot_overwrite_the_key(answered, api):
    settings = answered(json.dumps({"theme": "light", "apiKey": TOKEN}).encode())["structuredContent"]
    assert settings == {"theme": "light", "apiKey": HIDDEN}
    forms = [settings, [[{"a": f"Bearer {HIDDEN}"}]], {HIDDEN: 1}, quote(HIDDEN), b64(f"key: {HIDDEN}\n")]
    for value in forms:
        result = answered(b"{}", name="save", arguments={"body": {"gui": value}})
        assert result["isError"] and "leave this one out" in text_of(result) and not api.seen
    assert not answered(b"{}", name="save", arguments={"body": {"text": "*** hidden secret"}})["isError"]


@pytest.mark.parametrize(
    ("token", "text", "expected"),
    [
        ("admin", "administrator, sysadmin, is_admin", "administrator, sysadmin, is_admin"),
        ("admin", "admin:admin 密码是admin。", "#:# 密码是#。"),
        ("admin", r"a%20admin a\nadmin", r"a%20# a\n#"),
        ("admin", f"Basic {b64('me:admin')} {b64('administrator')}", f"Basic bWU6# {b64('administrator')}"),
        ("admin", f"/a/{b64('admin')} {b'admin'.hex()}", "/a/# #"),
        ("admin", f"{b64('you:admin')} {b64('I:admin!')}", "# #"),
        ("x7", f"{b'me:x7!'.hex()} {b'0x7f'.hex()}", f"# {b'0x7f'.hex()}"),
        ("password", "passwords: password", "passwords: #"),
        ("secret", "a secret", "a #"),
        ("x7", "x7 0x7f", "# 0x7f"),
        ("1234", "1234 12345 a1234", "# 12345 a1234"),
        (b64("me:p@s"), "p@s p%40s", "# #"),
        (b64("me:牛奶"), "牛奶 %E7%89%9B%E5%A5%B6", "# #"),
        ("q7Lm2Zx9Rt4V", "keyq7Lm2Zx9Rt4Vs", "key#s"),
    ],
)
def test_short_secrets_are_masked_and_words_stay_whole(token, text, expected):
    assert Secrets({"token": token}).hide(text) == expected.replace("#", HIDDEN)


@pytest.mark.parametrize(
    ("token", "body", "expected"),
    [
        ("1234", '{"pin": 1234, "id": 12345, "x": 0.1234}', {"pin": HIDDEN, "id": 12345, "x": 0.1234}),
        ("true", '{"on": true, "key": "true"}', {"on": True, "key": HIDDEN}),
        ('a"b\\', r'{"key": "a\"b\\"}', {"key": HIDDEN}),
    ],
)
def test_masked_json_is_valid(answered, token, body, expected):
    result = answered(body.encode(), token=token)
    assert json.loads(text_of(result)) == result["structuredContent"] == expected


@pytest.mark.parametrize(
    ("encoding", "declared", "charset"),
    [
        ("gbk", "", "gb18030"),
        ("big5", "; charset=big5", "gb18030"),
        ("utf-8-sig", "", "gb18030"),
        ("utf-16", "; charset=utf-8", "utf-8"),
        ("gb18030", "; charset=GB2312", "utf-8"),
    ],
)
def test_text_is_decoded_as_stated(answered, encoding, declared, charset):
    headers = {"Content-Type": f"application/json{declared}"}
    result = answered('{"a": "牛奶們"}'.encode(encoding), headers, more=f"charset: {charset}")
    assert result["structuredContent"] == {"a": "牛奶們"}


@pytest.mark.parametrize("media_type", ["application/json", "text/plain; charset=utf-8", ""])
def test_other_text_is_an_error(answered, media_type):
    result = answered('"牛奶"'.encode("gbk"), {"Content-Type": media_type}, name="save")
    assert result["isError"] and "\ufffd" not in text_of(result)
    assert "`charset`" in text_of(result) and "do not send it again" in text_of(result)


@pytest.mark.parametrize(
    ("name", "status", "location", "failed", "unsure"),
    [
        ("save", 303, "/settings/1", False, False),
        ("save", 303, "/user/login?next=/settings", True, True),
        ("save", 302, "/settings/1", True, True),
        ("save", 307, "/settings/", True, False),
        ("save", 504, "/", True, True),
        ("save", 400, "/", True, False),
        ("get_settings", 303, "/other", True, False),
        ("get_settings", 504, "/", True, False),
    ],
)
def test_a_write_is_reported_as_it_went(answered, api, name, status, location, failed, unsure):
    result = answered(b"", {"Location": location}, status, name)
    assert (result["isError"], "may have made the change" in text_of(result)) == (failed, unsure)
    assert f"HTTP {status}" in text_of(result) and location in text_of(result) and len(api.seen) == 1


def test_a_write_whose_reply_breaks_off_may_have_run(answered):
    assert "may have made the change" in text_of(answered(b"{", {"Content-Length": 9}, name="save"))


PAGING = """X-Total X-Total-Pages X-WP-TotalPages Content-Range X-Next-Cursor X-Pagination-Page-Count
X-HasMore X-Per-Page X-Ms-Continuation X-Result-Count Next-Page-Token"""


@pytest.mark.parametrize("name", PAGING.split())
def test_paging_is_passed_on(answered, name):
    result = answered(b"[1, 2]", {name: "900", "X-RateLimit-Limit": "5", "X-Account": "a"})
    assert [block["text"] for block in result["content"]] == ["[1,2]", f"{name}: 900"]
    assert result["structuredContent"] == {"result": [1, 2], "lzcres/note": f"{name}: 900"}


def test_a_partial_or_truncated_result_says_so(answered):
    assert "HTTP 206" in text_of(answered(b"[1]", status=206))
    result = answered(b"x" * 60_000)
    assert not result["isError"] and result["_meta"] == {"lzcres/truncated": True}


def test_json_that_compacting_would_change_stays_as_it_is(answered):
    assert text_of(answered(b'{"a": 1, "a": 2}')) == '{"a": 1, "a": 2}'


def test_an_object_may_be_sent_as_its_text(answered, api):
    answered(b"{}", name="save", arguments={"body": '{"a": 19.90}'})
    assert api.seen[0]["body"] == '{"a": 19.90}'
