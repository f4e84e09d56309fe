"""Builds a request from its parts, with its body in the media type that the API takes."""

import io
import mimetypes
from collections.abc import AsyncIterator, Iterable
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import httpx2

from lzcres_cli import __version__
from lzcres_cli.core import jsontext
from lzcres_cli.mcp.protocol.files import File
from lzcres_cli.project.server_file.auth import Auth

Fields = list[tuple[str, object]]  # of a form or a query; a name may repeat
_HEADERS = {
    "user-agent": f"lzcres/{__version__}",
    "accept": "application/json, */*;q=0.8",
    "accept-encoding": "identity",
}
_CHUNK = 1 << 16


class Body(NamedTuple):
    """`options` are for `httpx2.Request`."""

    headers: dict[str, str]
    options: dict[str, Any]


NO_BODY = Body({}, {})


def make_request(method: str, url: str, headers: dict[str, str], body: Body, auth: Auth) -> httpx2.Request:
    """`auth` has its placeholders filled in. The names in `headers` are in lowercase."""
    if query := query_text((each.name, each.value) for each in auth.credentials if each.place == "query"):
        url += ("&" if "?" in url else "?") + query
    credentials: dict[str, list[str]] = {}
    for credential in auth.credentials:
        if credential.place == "header":
            credentials.setdefault(credential.name.lower(), []).append(credential.value)
    joined = {name: "; ".join(values) for name, values in credentials.items()}
    every = _HEADERS | headers | body.headers | joined
    encoded = [(name.encode(), value.encode()) for name, value in every.items()]
    return httpx2.Request(method, url, headers=encoded, **body.options)


def as_text(value: object) -> str:
    if isinstance(value, File):
        return value.encoded
    return value if isinstance(value, str) else jsontext.compact(value)


def repeated(key: str, value: object) -> Fields:
    """The key once for each item of a list. Null is left out."""
    items = value if isinstance(value, list) else [value]
    return [(key, item) for item in items if item is not None]


def fields_of(value: object) -> Fields:
    entries = value.items() if isinstance(value, dict) else ()
    return [pair for key, item in entries for pair in repeated(key, item)]


def query_text(fields: Iterable[tuple[str, object]]) -> str:
    return urlencode([(key, as_text(value)) for key, value in fields], quote_via=quote)


def is_json(media_type: str) -> bool:
    return "json" in media_type or media_type == "*/*"


def whole_body(media_type: str, value: object) -> Body:
    """One value as the body. Inside JSON, a file must already be Base64."""
    if isinstance(value, File):
        headers = {"content-type": _type_of(value) if "*" in media_type else media_type}
        return Body(headers | {"content-length": str(len(value.data))}, {"content": _chunks(value.data)})
    if is_json(media_type):
        content = jsontext.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        return _plain(content, "application/json" if "*" in media_type else media_type)
    if "form" in media_type and isinstance(value, dict):
        return form_body(media_type, fields_of(value))
    return _plain(as_text(value).encode(), "text/plain" if "*" in media_type else media_type)


def form_body(media_type: str, fields: Fields) -> Body:
    if media_type.startswith("multipart/"):
        return Body({}, {"files": [(key, _part(value)) for key, value in fields]})
    return _plain(urlencode([(key, as_text(value)) for key, value in fields]).encode(), media_type)


def _plain(content: bytes, media_type: str) -> Body:
    return Body({"content-type": media_type}, {"content": content})


def _part(value: object) -> tuple[str | None, Any, str | None]:
    if isinstance(value, File):
        return value.name, io.BytesIO(value.data), _type_of(value)
    return None, as_text(value).encode(), "application/json" if isinstance(value, dict) else None


def _type_of(file: File) -> str:
    media_type, encoding = mimetypes.guess_type(file.name)
    return media_type if media_type and not encoding else "application/octet-stream"


async def _chunks(data: bytes) -> AsyncIterator[bytes]:
    """In pieces, since each layer below copies what it is given."""
    for start in range(0, len(data), _CHUNK):
        yield data[start : start + _CHUNK]
