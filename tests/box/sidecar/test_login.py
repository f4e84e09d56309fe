"""Logging in to an app, and again when the session has expired."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest

from lzcres_cli.box.sidecar import authenticator
from lzcres_cli.core.secrets import HIDDEN
from support.serving import Api, called, served, text_of

SECRETS = {"username": "alice", "password": "密 p@ss&word"}
TOOLS = "tools:\n  - {name: list_notes, method: GET, path: /notes}\n"
FORM = """version: 1
api: http://web/api
login:
  path: /login
  body: application/x-www-form-urlencoded
  send: {user: "{username}", pass: "{password}"}
  session: cookie.SID
"""
JSON = """version: 1
api: http://web/api
login:
  path: /login
  send: {user: "{username}", pass: "{password}"}
  session: body.data.token
  renew_on: [{code: 401}]
auth: "Authorization: {session}"
ok: {code: 200}
"""
LIST = ("list_notes", {})


class App(Api):
    """Its sessions last for `uses` calls. It answers as the form or the JSON file expects."""

    def __init__(self, uses=100, password=SECRETS["password"], login_status=200):
        super().__init__()
        self.logins = 0
        self._left = {}
        self._uses, self._password, self.login_status = uses, password, login_status
        self._lock = threading.Lock()

    def answer(self, request):
        with self._lock:
            return self._log_in(request) if request["path"] == "/api/login" else self._list(request)

    def _log_in(self, request):
        self.logins += 1
        is_json = "json" in request["headers"]["content-type"]
        given = json.loads(request["body"])["pass"] if is_json else parse_qs(request["body"])["pass"][0]
        if given != self._password or self.login_status != 200:
            return self.login_status, {}, b'{"code": 400, "data": null}'
        session = f"session-{self.logins}-Zx9Rt4"
        self._left[session] = self._uses
        return (
            200,
            {"Set-Cookie": f"SID={session}; Secure"},
            json.dumps({"data": {"token": session}}).encode(),
        )

    def _list(self, request):
        headers = request["headers"]
        session = headers.get("authorization") or headers.get("cookie", "").removeprefix("SID=")
        if self._left.get(session, 0) < 1:
            return (200, {}, b'{"code": 401}') if "authorization" in headers else (403, {}, b"Forbidden")
        self._left[session] -= 1
        return 200, {}, json.dumps({"code": 200, "echo": [session, self._password]}).encode()


@pytest.mark.parametrize("file", [FORM, JSON], ids=["form", "json"])
def test_an_expired_session_is_renewed_and_never_shown(tmp_path, file):
    with App(uses=2) as app:
        results = called(tmp_path, file + TOOLS, f"{app.url}/api", [LIST] * 5, secrets=SECRETS)
    assert [each["structuredContent"]["echo"] for each in results] == [[HIDDEN, HIDDEN]] * 5
    assert app.logins == 3


def test_calls_at_once_share_a_login(tmp_path):
    variables = {f"LZCRES_API_{name.upper()}": value for name, value in SECRETS.items()}
    with App() as app, served(tmp_path, FORM + TOOLS, "--api", f"{app.url}/api", **variables) as server:
        with ThreadPoolExecutor(8) as threads:
            results = list(threads.map(lambda _number: server.call("list_notes"), range(8)))
        assert server.post("lzcres/health").json()["result"] == {"problems": []}
    assert not any(each["isError"] for each in results) and app.logins == 1


@pytest.mark.parametrize(("pause", "logins"), [(60, 2), (0, 4)])
def test_a_call_that_a_new_session_does_not_help_pauses_the_renewal(tmp_path, monkeypatch, pause, logins):
    monkeypatch.setattr(authenticator, "RENEWAL_PAUSE", pause)
    with App(uses=0) as app:
        results = called(tmp_path, FORM + TOOLS, f"{app.url}/api", [LIST] * 3, secrets=SECRETS)
    assert all("HTTP 403" in text_of(each) for each in results) and app.logins == logins


@pytest.mark.parametrize(
    ("options", "logins", "words"),
    [({"password": "other"}, 1, "`mcp_username`, `mcp_password`"), ({"login_status": 503}, 3, "HTTP 503")],
)
def test_a_rejected_login_waits_but_a_server_error_does_not(tmp_path, options, logins, words):
    with App(**options) as app:
        results = called(tmp_path, JSON + TOOLS, f"{app.url}/api", [LIST] * 3, secrets=SECRETS)
    assert all(each["isError"] and words in text_of(each) for each in results)
    assert app.logins == len(app.seen) == logins


def test_no_login_is_tried_without_the_password(tmp_path):
    with App() as app:
        [result] = called(tmp_path, FORM + TOOLS, f"{app.url}/api", [LIST], secrets={"username": "alice"})
    assert "`mcp_password`" in text_of(result) and app.logins == 0


def test_basic_is_encoded_and_masked_but_the_name_is_not(tmp_path):
    file = 'version: 1\napi: http://web\nauth: "Authorization: Basic {basic}"\n' + TOOLS
    basic = base64.b64encode("alice:密 p@ss&word".encode()).decode()
    with Api() as api:
        api.reply = (200, {}, json.dumps(["alice", basic]).encode())
        [result] = called(tmp_path, file, api.url, [LIST], secrets=SECRETS)
    assert api.seen[0]["headers"]["authorization"] == f"Basic {basic}"
    assert result["structuredContent"] == {"result": ["alice", HIDDEN]}


def test_client_credentials_go_to_the_login_only(tmp_path):
    file = """version: 1
api: http://web/api
login:
  path: /oauth/token
  base: /
  body: application/x-www-form-urlencoded
  headers: {Authorization: "Basic {basic}"}
  send: {grant_type: client_credentials}
  session: body.access_token
auth: "Authorization: Bearer {session}"
"""
    with Api() as api:
        api.reply = (200, {}, b'{"access_token": "Zx9Rt4Vb8Nk"}')
        called(tmp_path, file + TOOLS, f"{api.url}/api", [LIST], secrets=SECRETS)
    login, call = api.seen
    assert (login["path"], login["body"]) == ("/oauth/token", "grant_type=client_credentials")
    assert login["headers"]["authorization"].startswith("Basic ")
    assert (call["path"], call["headers"]["authorization"]) == ("/api/notes", "Bearer Zx9Rt4Vb8Nk")
