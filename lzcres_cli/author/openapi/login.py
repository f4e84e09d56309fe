"""Finds the login that gives a security scheme its value: an OAuth flow, or one of the operations."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from lzcres_cli.author.openapi.address import is_own_origin, own_base
from lzcres_cli.author.openapi.arguments import Request
from lzcres_cli.author.openapi.document import ApiDocument, ApiOperation, Unsupported, mapping, string
from lzcres_cli.author.openapi.schemas import flatten
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.net import is_loopback

_FORM = "application/x-www-form-urlencoded"
_LOGIN_PATH = re.compile(r"(?i)(log|sign)[-_]?in|authenticate|/(auth|sessions?|token|access[-_]?token)/?$")
_USERNAME = re.compile(
    r"(?i)user[-_]?(name|id)?|login|e?mail|account|identi(ty|fier)|name|email_?or_?username"
)
_PASSWORD = re.compile(r"(?i)pass(word|wd)?|pwd?")
_TOKEN_FIELDS = ("accesstoken", "token", "jwt", "authtoken", "sessiontoken", "sessionid", "session", "sid")
_FIXED_TOKENS = re.compile(r"(?i)(api|access|personal)[-_]?(keys?|tokens)|/tokens\b|/keys\b")


def find_login(document: ApiDocument, scheme: JsonObject) -> JsonObject | None:
    """The `login` of a server file, or None if the scheme takes a fixed token, or nothing is known."""
    if scheme.get("type") == "oauth2":
        return _oauth(document, scheme)
    name = string(scheme.get("name"))
    is_cookie = scheme.get("in") == "cookie"
    is_bearer = string(scheme.get("scheme")).lower() == "bearer" or name.lower() == "authorization"
    is_session = is_bearer or re.search(r"(?i)session|auth[-_]?token", name)
    posts = [each for each in document.operations if each.method == "POST"]
    issues_tokens = any(_FIXED_TOKENS.search(each.path) for each in posts)
    if not (is_cookie or (is_session and not issues_tokens)):
        return None
    for operation in sorted(posts, key=lambda each: len(each.path)):
        with suppress(Unsupported):
            if _LOGIN_PATH.search(operation.path) and (request := _request(document, operation)):
                session = f"cookie.{name}" if is_cookie else _session(document, operation, name)
                if session:
                    return request | {"session": session}
    return None


def _oauth(document: ApiDocument, scheme: JsonObject) -> JsonObject | None:
    flows = mapping(scheme.get("flows")) or {string(scheme.get("flow")): scheme}  # the latter in Swagger 2
    password = mapping(flows.get("password"))
    flow = password or mapping(flows.get("clientCredentials") or flows.get("application"))
    url = string(flow.get("tokenUrl"))
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    is_own = is_own_origin(document, url) or is_loopback(parts.hostname or "")
    if not is_own or not re.fullmatch(r"[\w./~-]+", parts.path, re.ASCII):
        return None  # a login never leaves the API's origin
    login: JsonObject = {"path": "/" + parts.path.removeprefix("./").lstrip("/"), "body": _FORM}
    if parts.path.startswith("/"):
        login["base"] = "/"
    if password:
        send = {"grant_type": "password", "username": "{username}", "password": "{password}"}
    else:
        send = {"grant_type": "client_credentials"}
        login["headers"] = "Authorization: Basic {basic}"
    if scopes := " ".join(mapping(flow.get("scopes"))):
        send["scope"] = scopes
    return login | {"send": send, "session": "body.access_token"}


def _request(document: ApiDocument, operation: ApiOperation) -> JsonObject | None:
    """The keys of `login` for an operation whose body takes a password, and nothing that we cannot give."""
    request = Request(document, operation, set())
    fields = [each.name for each in request.arguments if each.place == "body"]
    password = next(filter(_PASSWORD.fullmatch, fields), None)
    username = next(filter(_USERNAME.fullmatch, fields), None)
    if password is None or "{" in request.path:
        return None
    send: JsonObject = {username: "{username}"} if username else {}
    send[password] = "{password}"
    for each in request.arguments:
        if each.required and each.name not in send:
            if each.place != "body" or not isinstance(each.schema.get("default"), str | int):
                return None
            send[each.name] = each.schema["default"]
    media_type = None if request.media_type == "application/json" else request.media_type
    login = {"path": request.path, "base": own_base(document, operation.servers), "body": media_type}
    return {key: value for key, value in login.items() if value} | {"send": send}


def _session(document: ApiDocument, operation: ApiOperation, header: str) -> str | None:
    """Where the reply has the session."""
    responses = mapping(operation.fields.get("responses"))
    response = document.resolve(responses.get("200") or responses.get("201") or responses.get("204"))
    if header in mapping(response.get("headers")) and header.lower() != "authorization":
        return f"header.{header}"
    holder = next(iter(mapping(response.get("content")).values()), response)
    level = [("body", flatten(document, mapping(holder).get("schema")))]
    for _depth in range(3):
        level = [
            (f"{path}.{name}", flatten(document, child))
            for path, schema in level
            for name, child in schema["properties"].items()
        ][:500]
        texts = [path for path, schema in level if not schema["properties"]]
        for wanted in _TOKEN_FIELDS:
            for path in texts:
                if re.sub("[-_]", "", path.rpartition(".")[2].lower()) == wanted:
                    return path
    return None
