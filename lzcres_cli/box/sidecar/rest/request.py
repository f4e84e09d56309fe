"""Builds the request for a call. An argument stays in its own place, whatever its value."""

from urllib.parse import parse_qsl, quote, urlencode

import httpx2

from lzcres_cli import __version__
from lzcres_cli.box.sidecar.rest.arguments import InvalidArguments, rejecting_unusable_values
from lzcres_cli.box.sidecar.rest.body import build_body
from lzcres_cli.box.sidecar.rest.encoding import Given, as_text, joined, pairs
from lzcres_cli.box.sidecar.rest.overrides import check_overrides, comparable
from lzcres_cli.box.sidecar.rest.path import build_path, fill
from lzcres_cli.box.sidecar.rest.routes import Routes
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.server_file.argument import Argument
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.operation import Operation

_HEADERS = {
    "user-agent": f"lzcres/{__version__}",
    "accept": "application/json, */*;q=0.8",
    "accept-encoding": "identity",
}


def build_request(
    api: str, operation: Operation, values: JsonObject, auth: Auth, routes: Routes
) -> httpx2.Request:
    """`auth` has its placeholders filled in. Raises InvalidArguments."""
    given = [(operation.arguments[name], value) for name, value in values.items()]
    with rejecting_unusable_values():
        check_overrides(operation, given, auth)
        path_template, _sign, query_template = operation.path.partition("?")
        path = build_path(path_template, given)
        query = _query(query_template, given, auth)
        if routes.reach_another(operation, path, query):
            message = _("An argument would turn this call into another operation.")
            raise InvalidArguments(message, _("Pass only the id or name of one item."))
        url = api.rstrip("/") + path + (f"?{query}" if query else "")
        headers = _headers(given, auth)
        body = build_body(operation, given)
        if body and body.media_type:
            headers["content-type"] = body.media_type
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        return httpx2.Request(operation.method, url, headers=encoded, content=body.content if body else None)


def _query(template: str, given: Given, auth: Auth) -> str:
    """`template` is the fixed query at the end of the tool's path."""
    in_path = {each.key: quote(as_text(value), safe="") for each, value in given if each.place == "path"}
    fixed = fill(template, in_path)
    reserved = {comparable(key) for key, _value in parse_qsl(fixed, keep_blank_values=True)}
    in_query = [(each, value) for each, value in given if each.place == "query"]
    declared = {each.key for each, _value in in_query}
    chosen = [pair for each, value in in_query for pair in pairs(each, value)]
    for key, _value in chosen:  # the caller chooses the keys of an object
        if key not in declared and comparable(key) in reserved:
            raise InvalidArguments(_("The query parameter {name} is reserved.", name=key))
    credentials = [(each.name, each.value) for each in auth.credentials if each.place == "query"]
    return "&".join(filter(None, [fixed, urlencode(chosen + credentials, quote_via=quote)]))


def _headers(given: Given, auth: Auth) -> dict[str, str]:
    chosen = {each.key.lower(): _header(each, value) for each, value in given if each.place == "header"}
    credentials: dict[str, list[str]] = {}
    for credential in auth.credentials:
        if credential.place == "header":
            credentials.setdefault(credential.name.lower(), []).append(credential.value)
    return _HEADERS | chosen | {name: "; ".join(values) for name, values in credentials.items()}


def _header(argument: Argument, value: object) -> str:
    text = joined(argument, value)
    if not text.isprintable():
        message = _(
            "{name} is sent as a header, so it cannot contain line breaks or control characters.",
            name=argument.name,
        )
        raise InvalidArguments(message)
    return text.strip()
