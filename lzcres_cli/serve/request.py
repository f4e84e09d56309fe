"""Builds the request for a call. An argument stays in its own place, whatever its value."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import parse_qsl, quote, unquote, urlencode

import httpx2

from lzcres_cli import __version__
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import quoted
from lzcres_cli.project.server_file import PLACEHOLDER, Argument, Operation
from lzcres_cli.protocol.messages import Message
from lzcres_cli.serve.arguments import InvalidArguments
from lzcres_cli.server.toolset import compact

Pairs = list[tuple[str, str]]
_PATH_SIGNS = "/%:@!$&'()*+,;=~"  # what the author's part of a path may contain as it is
_HEADERS = {
    "user-agent": f"lzcres/{__version__}",
    "accept": "application/json, */*;q=0.8",
    "accept-encoding": "identity",
}


def build_request(
    api: str, operation: Operation, values: Message, auth: dict[str, Pairs], others: Sequence[Operation]
) -> httpx2.Request:
    """`auth` has the credentials for `header` and `query`. `others` are all operations in the file."""
    given = [(operation.arguments[name], value) for name, value in values.items()]
    template, _sign, fixed = operation.path.partition("?")
    in_path = {argument.key: (argument, value) for argument, value in given if argument.place == "path"}
    path = _fill(
        template, {key: _segment(*each) for key, each in in_path.items() if f"{{{key}}}" in template}
    )
    _check_path(path, operation, others)
    fixed = _fill(fixed, {key: quote(_text(value), safe="") for key, (_each, value) in in_path.items()})
    query = _query(given, auth["query"], fixed)
    headers = _HEADERS | {
        each.key.lower(): _header(each, value) for each, value in given if each.place == "header"
    }
    for name in dict.fromkeys(name.lower() for name, _value in auth["header"]):
        headers[name] = "; ".join(value for key, value in auth["header"] if key.lower() == name)
    url = api.rstrip("/") + path + (f"?{query}" if query else "")
    body, media_type = _body(operation, given)
    headers |= {"content-type": media_type} if media_type else {}
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    return httpx2.Request(operation.method, url, headers=encoded, content=body)


def _text(value: object) -> str:
    return value if isinstance(value, str) else compact(value)


def _joined(argument: Argument, value: object) -> str:
    separator = argument.separator or ","
    return separator.join(map(_text, value)) if isinstance(value, list) else _text(value)


def _fill(template: str, values: dict[str, str]) -> str:
    parts = PLACEHOLDER.split(template)  # text and placeholder names, in turn
    return "".join(values[part] if n % 2 else quote(part, safe=_PATH_SIGNS) for n, part in enumerate(parts))


def _segment(argument: Argument, value: object) -> str:
    text = _joined(argument, value)
    if argument.slashes == "keep":
        return quote(text.lstrip("/"), safe="/,:@")
    if not _decoded(text).strip("/ "):  # `DELETE /notes/` may delete them all
        raise InvalidArguments(_("{name} cannot be empty.").format(name=quoted(argument.name)))
    if argument.slashes == "reject" and "/" in _decoded(text):
        raise InvalidArguments(_("{name} cannot contain a slash.").format(name=quoted(argument.name)))
    return quote(text, safe=",:@")


def _decoded(path: str) -> str:
    """The path as the most lenient chain of proxies and frameworks would read it."""
    for _layer in range(4):
        path = unquote(path)
    return path.replace("\\", "/")


def _check_path(path: str, operation: Operation, others: Iterable[Operation]) -> None:
    """Many frameworks decode `%2F` before they route, so encoding alone does not keep a value in place."""
    decoded, template = _decoded(path), operation.path.partition("?")[0]
    if re.search(r"/\.\.?(?:[/;]|$)|[\x00-\x1f]", decoded):
        raise InvalidArguments(
            _("A path argument cannot contain `.` or `..` segments, or control characters.")
        )
    longer = decoded.count("/") > template.count("/")
    for other in others:
        theirs = other.path.partition("?")[0]
        if other.method != operation.method or theirs == template:
            continue
        # Without extra segments, only a fixed path takes the request away: `/notes/all` from `/notes/{id}`.
        if longer or (not other.enabled and theirs.count("{") < template.count("{")):
            pattern = "[^/]+".join(map(re.escape, PLACEHOLDER.split(theirs.rstrip("/"))[::2]))
            if re.fullmatch(pattern, re.sub("/+", "/", decoded).rstrip("/")):
                raise InvalidArguments(_("A path argument would turn this call into another operation."))


def _header(argument: Argument, value: object) -> str:
    text = _joined(argument, value)
    if not text.isprintable():
        message = _("{name} is sent as a header, so it cannot contain line breaks or control characters.")
        raise InvalidArguments(message.format(name=quoted(argument.name)))
    return text.strip()


def _query(given: list[tuple[Argument, object]], auth: Pairs, fixed: str) -> str:
    pairs = [pair for each, value in given if each.place == "query" for pair in _pairs(each, value)]
    declared = {each.key for each, _value in given if each.place == "query"}
    reserved = {
        "_method",
        *(key.lower() for key, _value in [*auth, *parse_qsl(fixed, keep_blank_values=True)]),
    }
    for key, _value in pairs:  # the caller chooses the keys of an object
        if key not in declared and key.lower().partition("[")[0].strip() in reserved:
            raise InvalidArguments(_("The query parameter {name} is reserved.").format(name=quoted(key)))
    return "&".join(filter(None, [fixed, urlencode([*pairs, *auth], quote_via=quote)]))


def _pairs(argument: Argument, value: object) -> Iterator[tuple[str, str]]:
    """An argument's keys and values in a query or a form."""
    nested = argument.separator == "[]"
    if isinstance(value, dict):
        named = {f"{argument.key}[{key}]" if nested else key: item for key, item in value.items()}
    elif isinstance(value, list) and value and argument.separator and not nested:
        named = {argument.key: _joined(argument, value)}
    else:
        named = {argument.key: value}
    for key, item in named.items():
        yield from (
            (key, _text(each)) for each in (item if isinstance(item, list) else [item]) if each is not None
        )


def _body(operation: Operation, given: list[tuple[Argument, object]]) -> tuple[bytes | None, str]:
    """The body and its media type."""
    whole = [value for each, value in given if each.place == "whole-body"]
    fields = [(each, value) for each, value in given if each.place == "body"]
    if not whole and not any(each.place == "body" for each in operation.arguments.values()):
        return None, ""
    if not whole and not fields and operation.method in ("GET", "HEAD", "DELETE"):
        return None, ""
    media_type = operation.media_type
    if "json" in media_type or media_type == "*/*":
        value = whole[0] if whole else {each.key: value for each, value in fields}
        encoded = json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        return encoded, "application/json" if "*" in media_type else media_type
    if "form" not in media_type or (whole and not isinstance(whole[0], dict)):
        return _text(whole[0]).encode(), "text/plain" if "*" in media_type else media_type
    fields = fields or [(Argument("", "body", "", {}), value) for value in whole]
    pairs = [pair for each, value in fields for pair in _form_pairs(each, value)]
    if not media_type.startswith("multipart/"):
        return urlencode(pairs).encode(), media_type
    form = httpx2.Request("POST", "/", files=[(key, (None, text.encode())) for key, text in pairs])
    return form.read(), form.headers.get("content-type", "")


def _form_pairs(argument: Argument, value: object) -> Iterator[tuple[str, str]]:
    as_json = argument.key and isinstance(value, dict) and argument.separator != "[]"
    return _pairs(argument, _text(value) if as_json else value)
