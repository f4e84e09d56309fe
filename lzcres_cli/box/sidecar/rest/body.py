"""Builds the body of a request."""

from typing import NamedTuple
from urllib.parse import urlencode

import httpx2

from lzcres_cli.box.sidecar.rest.encoding import Given, as_text, pairs, repeated
from lzcres_cli.core import jsontext
from lzcres_cli.project.server_file.operation import Operation


class Body(NamedTuple):
    content: bytes
    media_type: str


def build_body(operation: Operation, given: Given) -> Body | None:
    for argument, value in given:
        if argument.place == "whole-body":
            return _whole(operation.media_type, value)
    if all(argument.place != "body" for argument in operation.arguments.values()):
        return None
    fields = [(argument, value) for argument, value in given if argument.place == "body"]
    if not fields and operation.method in ("GET", "HEAD", "DELETE"):
        return None
    if _is_json(operation.media_type):
        return _json(operation.media_type, {argument.key: value for argument, value in fields})
    form: list[tuple[str, str]] = []
    for argument, value in fields:
        is_json_text = isinstance(value, dict) and argument.separator != "[]"
        form += pairs(argument, as_text(value) if is_json_text else value)
    return _form(operation.media_type, form)


def _whole(media_type: str, value: object) -> Body:
    if _is_json(media_type):
        return _json(media_type, value)
    if "form" in media_type and isinstance(value, dict):
        return _form(media_type, [pair for key, item in value.items() for pair in repeated(key, item)])
    return Body(as_text(value).encode(), "text/plain" if "*" in media_type else media_type)


def _is_json(media_type: str) -> bool:
    return "json" in media_type or media_type == "*/*"


def _json(media_type: str, value: object) -> Body:
    content = jsontext.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    return Body(content, "application/json" if "*" in media_type else media_type)


def _form(media_type: str, fields: list[tuple[str, str]]) -> Body:
    if not media_type.startswith("multipart/"):
        return Body(urlencode(fields).encode(), media_type)
    request = httpx2.Request("POST", "/", files=[(key, (None, text.encode())) for key, text in fields])
    return Body(request.read(), request.headers.get("content-type", ""))
