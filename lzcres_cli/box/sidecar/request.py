"""Builds the request for a call. An argument stays in its own place, whatever its value."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, quote, urlencode

import httpx2

from lzcres_cli import __version__
from lzcres_cli.box.sidecar.arguments import InvalidArguments
from lzcres_cli.box.sidecar.routes import Routes, decoded, trimmed
from lzcres_cli.core import jsontext
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import quoted
from lzcres_cli.project.server_file import PLACEHOLDER, Argument, Operation

Pairs = list[tuple[str, str]]
_PATH_SIGNS = "/%:@!$&'()*+,;=~"  # what the author's part of a path may contain as it is
_MAX_SEGMENT = 4096  # characters of one path argument
# Names that replace the method or the caller, in the form that `_comparable` gives.
_METHOD_KEY = re.compile(r"_+(?:http)?method|\$httpmethod|x_(?:http_|original_)?method(?:_override)?")
_CALLER_HEADER = re.compile(
    r"sudo|(?:x_)?remote_(?:user|groups?|email)|x_(?:webauth|auth_request|authentik)_.*|x_original_uri|x_real_ip"
)
_HEADERS = {
    "user-agent": f"lzcres/{__version__}",
    "accept": "application/json, */*;q=0.8",
    "accept-encoding": "identity",
}


def build_request(
    api: str, operation: Operation, values: JsonObject, auth: dict[str, Pairs], routes: Routes
) -> httpx2.Request:
    """`auth` has the credentials for `header` and `query`."""
    given = [(operation.arguments[name], value) for name, value in values.items()]
    _check_overrides(operation, given, auth)
    template, _sign, fixed = operation.path.partition("?")
    in_path = {argument.key: (argument, value) for argument, value in given if argument.place == "path"}
    segments = {key: _segment(template, *each) for key, each in in_path.items() if f"{{{key}}}" in template}
    path = _fill(template, segments)
    _check_dots(decoded(path))  # also between values, as in `{name}.{type}`
    fixed = _fill(fixed, {key: quote(_text(value), safe="") for key, (_each, value) in in_path.items()})
    query = _query(given, auth["query"], fixed)
    if routes.reach_another(operation, path, query):
        message = _("An argument would turn this call into another operation.")
        raise InvalidArguments(message, _("Pass only the id or name of one item."))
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
    return value if isinstance(value, str) else jsontext.compact(value)


def _joined(argument: Argument, value: object) -> str:
    separator = argument.separator or ","
    return separator.join(map(_text, value)) if isinstance(value, list) else _text(value)


def _fill(template: str, values: dict[str, str]) -> str:
    parts = PLACEHOLDER.split(template)  # text and placeholder names, in turn
    return "".join(values[part] if n % 2 else quote(part, safe=_PATH_SIGNS) for n, part in enumerate(parts))


def _segment(template: str, argument: Argument, value: object) -> str:
    """Many frameworks decode `%2F` before they route, so encoding alone does not keep a value in place."""
    text = _joined(argument, value)
    name = quoted(argument.name)
    if len(text) > _MAX_SEGMENT:
        raise InvalidArguments(_("{name!s} is too long.", name=name))
    if argument.slashes == "reject":
        # Some APIs return `books/7` as the name of what is at `/books/7`.
        collection = template.partition(f"/{{{argument.key}}}")[0].rpartition("/")[2]
        text = text.removeprefix(f"{collection}/") if collection else text
    plain = decoded(text)
    _check_dots(f"/{plain}")
    if not argument.empty and not trimmed(plain).strip("/"):  # `DELETE /notes/` may delete them all
        raise InvalidArguments(_("{name!s} cannot be empty.", name=name))
    if argument.slashes == "keep":
        return quote(text.lstrip("/"), safe="/,:@")
    if argument.slashes == "reject" and "/" in plain:
        hint = _("If the API accepts one here, set `slashes` on this argument in the server file.")
        raise InvalidArguments(_("{name!s} cannot contain a slash.", name=name), hint)
    return quote(text, safe=",:@")


def _check_dots(path: str) -> None:
    if re.search(r"/ *\.\.? *(?:[/;]|$)|[\x00-\x1f]", path):
        raise InvalidArguments(
            _("A path argument cannot contain `.` or `..` segments, or control characters.")
        )


def _check_overrides(
    operation: Operation, given: list[tuple[Argument, object]], auth: dict[str, Pairs]
) -> None:
    """Frameworks let a parameter replace the method, and some merge a form with the query."""
    credentials = {_comparable(key) for key, _value in auth["query"]}
    is_form = "form" in operation.media_type
    for argument, value in given:
        if "const" in argument.schema or len(argument.schema.get("enum") or ()) == 1:
            continue  # the author chose the value
        for key in _chosen_keys(argument, value, is_form):
            name = _comparable(key)
            is_parameter = argument.place == "query" or (is_form and "body" in argument.place)
            if (
                _METHOD_KEY.fullmatch(name)
                or (is_parameter and name in credentials)
                or (argument.place == "header" and _CALLER_HEADER.fullmatch(name))
            ):
                message = _("{name} is reserved: it could replace the method or the credentials.", name=key)
                raise InvalidArguments(message)


def _chosen_keys(argument: Argument, value: object, is_form: bool) -> list[str]:
    """The top-level names that an argument adds to a request."""
    if argument.place == "query":
        return [key for key, _value in _pairs(argument, value)]
    if argument.place != "whole-body":
        return [] if argument.place == "path" else [argument.key]
    if is_form and isinstance(value, str):
        return [key for key, _value in parse_qsl(value.replace(";", "&"), keep_blank_values=True)]
    return list(value) if isinstance(value, dict) else []


def _comparable(key: str) -> str:
    """A parameter's name as the most lenient framework reads it. To PHP, `.method[]` is `_method`."""
    name = re.split(r"[\[\]\0]", key.strip().lower().lstrip("[]"))[0]
    return re.sub(r"[-. ]", "_", name)


def _header(argument: Argument, value: object) -> str:
    text = _joined(argument, value)
    if not text.isprintable():
        message = _(
            "{name} is sent as a header, so it cannot contain line breaks or control characters.",
            name=argument.name,
        )
        raise InvalidArguments(message)
    return text.strip()


def _query(given: list[tuple[Argument, object]], auth: Pairs, fixed: str) -> str:
    pairs = [pair for each, value in given if each.place == "query" for pair in _pairs(each, value)]
    declared = {each.key for each, _value in given if each.place == "query"}
    reserved = {_comparable(key) for key, _value in parse_qsl(fixed, keep_blank_values=True)}
    for key, _value in pairs:  # the caller chooses the keys of an object
        if key not in declared and _comparable(key) in reserved:
            raise InvalidArguments(_("The query parameter {name} is reserved.", name=key))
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
        encoded = jsontext.dumps(value, ensure_ascii=False, allow_nan=False).encode()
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
