"""Loads an API document from a file or a URL, and the files that it refers to."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from lzcres_cli.author.openapi.document import ApiDocument, Unsupported
from lzcres_cli.author.openapi.parsing import Parsed, parse
from lzcres_cli.core.decode import decode_document
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.net import is_loopback
from lzcres_cli.core.safe import printable, shorten

MAX_BYTES = 16 << 20
_MAX_FILES = 2000
_MAX_REDIRECTS = 5
_TIMEOUT = 60

Headers = Sequence[tuple[str, str]]


def load(location: str, headers: Headers = ()) -> ApiDocument:
    """A Swagger 2 or OpenAPI 3 document. `headers` are sent to its origin only."""
    files = _Files(location, headers)
    parsed = files.read(location)
    _check_kind(parsed)
    return ApiDocument(parsed.value, files)


def _check_kind(parsed: Parsed) -> None:
    label = parsed.label
    root = parsed.value if isinstance(parsed.value, dict) else {}
    if "item" in root and "postman" in str(root.get("info")):
        hint = _(
            "Export the API as OpenAPI, or write its tools yourself: `lzcres add mcp ID --service NAME`."
        )
        raise UsageError(_("{path:.200} is a Postman collection, not an OpenAPI document.", path=label), hint)
    if not {"openapi", "swagger", "swaggerVersion"} & root.keys():
        message = _(
            "{path:.200} is not an OpenAPI document: it has no `openapi` or `swagger` key.", path=label
        )
        raise UsageError(message, _where_to_find_it())
    stated = root.get("openapi") or root.get("swagger") or root.get("swaggerVersion")
    version = "?" if isinstance(stated, dict | list) else str(stated)
    if not re.match(r"v?[23](\.|\Z)", version):
        message = _(
            "{path:.200} has version {version}. lzcres reads Swagger 2.0 and OpenAPI 3.0 to 3.2.",
            path=label,
            version=version,
        )
        raise UsageError(message)


def _where_to_find_it() -> str:
    return _("Pass the API's JSON or YAML document. It is often at `/openapi.json` or `/swagger.json`.")


class _Files:
    """The document, and the files in its folder or on its origin. Nothing else is ever read."""

    def __init__(self, location: str, headers: Headers) -> None:
        self._is_url = bool(re.match(r"(?i)https?://", location))
        self._main = location
        self._base = location  # after any redirect
        self._headers = headers
        self._room = MAX_BYTES
        self._failures: dict[str, str] = {}
        self._parsed: dict[str, Parsed] = {}

    @property
    def notes(self) -> list[str]:
        return [note for parsed in self._parsed.values() for note in parsed.notes]

    def place_of(self, written: str) -> str | None:
        return next(filter(None, (parsed.place_of(written) for parsed in self._parsed.values())), None)

    def read(self, location: str) -> Parsed:
        label = _without_secrets(location) if self._is_url else location
        data = self._download(location, label) if self._is_url else _read(location)
        self._room -= len(data)
        if self._room < 0:
            raise UsageError(
                _("{path:.200} is larger than 16 MiB, the limit for an API document.", path=label)
            )
        text = decode_document(label, data)
        if text.lstrip().startswith("<"):
            message = _("{path:.200} is a web page, not an OpenAPI document.", path=label)
            raise UsageError(message, _where_to_find_it())
        self._parsed[location] = parse(text, label)
        return self._parsed[location]

    def content(self, reference: str) -> object:
        """The value of the file that a reference names, relative to the document. Raises Unsupported."""
        location = self._locate(reference)
        if location not in self._parsed and location not in self._failures:
            try:
                if len(self._parsed) + len(self._failures) >= _MAX_FILES:
                    raise UsageError(_("The document has more than {limit:d} files.", limit=_MAX_FILES))
                _rebase(self.read(location).value, reference)
            except (UsageError, OSError) as error:
                self._failures[location] = str(error)
        if location in self._failures:
            raise Unsupported(_("`$ref` cannot be read: {reason!s}", reason=self._failures[location]))
        return self._parsed[location].value

    def _locate(self, reference: str) -> str:
        try:
            if self._is_url:
                location = urljoin(self._base, reference)
                if _origin(location) == _origin(self._base):
                    return self._main if location == self._base else location
            elif not urlsplit(reference).scheme and not reference.startswith(("//", "\\\\")):
                folder = Path(self._main).parent
                path = folder / unquote(reference)
                if path.resolve() == Path(self._main).resolve():
                    return self._main
                if path.resolve().is_relative_to(folder.resolve()):
                    return os.path.normpath(path)
        except (ValueError, OSError, RuntimeError):
            pass
        shown = _without_secrets(reference)
        raise Unsupported(_("`$ref` outside the document's folder or origin: {reference}", reference=shown))

    def _download(self, url: str, label: str) -> bytes:
        import httpx2  # slow to import, and most documents are files

        is_main = url == self._main
        try:
            uses_proxy = not is_loopback(httpx2.URL(url).host)
            with httpx2.Client(headers=self._headers, timeout=_TIMEOUT, trust_env=uses_proxy) as client:
                for _hop in range(_MAX_REDIRECTS):
                    with client.stream("GET", url) as response:
                        target = urljoin(url, response.headers.get("location", ""))
                        if response.status_code == 200:
                            self._base = url if is_main else self._base
                            return _body(response.iter_bytes())
                        if not response.has_redirect_location or _origin(target) != _origin(url):
                            hint = _download_hint(response.status_code, target if target != url else None)
                            raise _cannot_download(label, f"HTTP {response.status_code}", hint)
                    url = target
        except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, ValueError, TimeoutError) as error:
            raise _cannot_download(
                label, str(error) or type(error).__name__, _download_hint(0, None)
            ) from None
        raise _cannot_download(label, _("too many redirects"), _download_hint(0, None))


def _rebase(value: object, own: str) -> None:
    """Make each reference in a file relative to the document, as `own` is."""
    pending = [value]
    seen = set()  # an alias is shared
    while pending:
        item = pending.pop()
        if not isinstance(item, dict | list) or id(item) in seen:
            continue
        seen.add(id(item))
        pending += item.values() if isinstance(item, dict) else item
        if isinstance(item, dict) and isinstance(reference := item.get("$ref"), str):
            if reference.startswith("#"):
                item["$ref"] = own + reference
            elif not re.match(r"/|\w+:", reference):
                item["$ref"] = own[: own.rfind("/") + 1] + reference


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme.lower(), parts.hostname, parts.port


def _without_secrets(url: str) -> str:
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


def _read(path: str) -> bytes:
    if not os.path.exists(path):
        raise UsageError(_("{path:.200} does not exist.", path=path))
    if not os.path.isfile(path):
        raise UsageError(_("{path:.200} is not a regular file.", path=path))
    with open(path, "rb") as file:
        return file.read(MAX_BYTES + 1)


def _body(chunks: Iterable[bytes]) -> bytes:
    data = bytearray()
    deadline = time.monotonic() + _TIMEOUT
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_BYTES:
            break
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
    return bytes(data)


def _download_hint(status: int, redirect: str | None) -> str:
    if status in (401, 403):
        return _("The document needs a login. Send one with `-H 'Authorization: ...'`, or save it to a file.")
    if redirect:
        return _(
            "It redirects to {url:.200}. Pass that URL if it is the document.", url=_without_secrets(redirect)
        )
    return _("Check the URL, or save the document to a file and pass that file.")


def _cannot_download(url: str, reason: str, hint: str) -> UsageError:
    message = _("Cannot download {url:.200}: {reason!s}", url=url, reason=printable(shorten(reason, 200)))
    return UsageError(message, hint)
