"""Builds the request for a call. An argument stays in its own place, whatever its value."""

from urllib.parse import parse_qsl, quote

import httpx2

from lzcres_cli.box.sidecar.authenticator import Identity
from lzcres_cli.box.sidecar.body import (
    NO_BODY,
    Body,
    Fields,
    as_text,
    fields_of,
    form_body,
    is_json,
    make_request,
    query_text,
    whole_body,
)
from lzcres_cli.box.sidecar.rest.arguments import InvalidArguments, rejecting_unusable_values
from lzcres_cli.box.sidecar.rest.encoding import Given, joined, pairs
from lzcres_cli.box.sidecar.rest.overrides import check_overrides, comparable
from lzcres_cli.box.sidecar.rest.path import build_path, fill
from lzcres_cli.box.sidecar.rest.routes import Routes
from lzcres_cli.box.sidecar.source import Backend
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.protocol.files import File
from lzcres_cli.project.server_file.argument import Argument
from lzcres_cli.project.server_file.operation import Operation
from lzcres_cli.project.server_file.send import LEFT_OUT, Gap, filled

_WITHOUT_BODY = ("GET", "HEAD")


def build_request(
    backend: Backend, operation: Operation, given: Given, identity: Identity, routes: Routes
) -> httpx2.Request:
    """Raises InvalidArguments."""
    with rejecting_unusable_values():
        check_overrides(operation, given, identity.auth)
        sent = _sent(operation, given, identity)
        in_query = operation.method in _WITHOUT_BODY and isinstance(sent, dict)
        path_template, _sign, query_template = operation.path.partition("?")
        path = build_path(path_template, given)
        query = _query(query_template, given, fields_of(sent) if in_query else [])
        if routes.reach_another(operation, path, query):
            message = _("An argument would turn this call into another operation.")
            raise InvalidArguments(message, _("Pass only the id or name of one item."))
        base = backend.path if operation.base is None else operation.base
        url = backend.origin + base.rstrip("/") + path + (f"?{query}" if query else "")
        headers = {each.key.lower(): _header(each, value) for each, value in given if each.place == "header"}
        if operation.send is None:
            body = _body(operation, given)
        elif in_query or sent is LEFT_OUT:
            body = NO_BODY
        else:
            body = whole_body(operation.media_type, sent)
        return make_request(operation.method, url, headers, body, identity.auth)


def _sent(operation: Operation, given: Given, identity: Identity) -> object:
    """The tool's `send`, filled in."""
    if operation.send is None:
        return LEFT_OUT
    keeps_files = operation.media_type.startswith("multipart/")
    values = {each.name: value if keeps_files else _without_files(value) for each, value in given}
    while True:
        try:
            return filled(operation.send, values, identity.fill)
        except Gap as gap:
            name = gap.args[0]
            schema = operation.arguments[name].schema
            if "default" not in schema:
                message = _("{name} is required with the arguments after it.", name=name)
                raise InvalidArguments(message) from None
            values[name] = schema["default"]


def _without_files(value: object) -> object:
    """In JSON, a file is its Base64."""
    if isinstance(value, list):
        return [_without_files(item) for item in value]
    return value.encoded if isinstance(value, File) else value


def _body(operation: Operation, given: Given) -> Body:
    media_type = operation.media_type
    for argument, value in given:
        if argument.place == "whole-body":
            return whole_body(media_type, value)
    if not operation.open_body and all(each.place != "body" for each in operation.arguments.values()):
        return NO_BODY
    fields = [(argument, value) for argument, value in given if argument.place == "body"]
    if not fields and operation.method in (*_WITHOUT_BODY, "DELETE"):
        return NO_BODY
    if is_json(media_type):
        return whole_body(media_type, {argument.key: _without_files(value) for argument, value in fields})
    form: Fields = []
    for argument, value in fields:
        is_json_text = isinstance(value, dict) and not argument.separator
        form += [(argument.key, value)] if is_json_text else pairs(argument, value)
    return form_body(media_type, form)


def _query(template: str, given: Given, sent: Fields) -> str:
    """`template` is the fixed query at the end of the tool's path."""
    in_path = {each.key: quote(as_text(value), safe="") for each, value in given if each.place == "path"}
    fixed = "&".join(filter(None, [fill(template, in_path), query_text(sent)]))
    reserved = {comparable(key) for key, _value in parse_qsl(fixed, keep_blank_values=True)}
    in_query = [(each, value) for each, value in given if each.place == "query"]
    declared = {each.key for each, _value in in_query}
    chosen = [pair for each, value in in_query for pair in pairs(each, value)]
    for key, _value in chosen:  # the caller chooses the keys of an object
        if key not in declared and comparable(key) in reserved:
            raise InvalidArguments(_("The query parameter {name} is reserved.", name=key))
    return "&".join(filter(None, [fixed, query_text(chosen)]))


def _header(argument: Argument, value: object) -> str:
    text = joined(argument, value)
    if not text.isprintable():
        message = _(
            "{name} is sent as a header, so it cannot contain line breaks or control characters.",
            name=argument.name,
        )
        raise InvalidArguments(message)
    return text.strip()
