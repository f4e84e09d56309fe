"""Loads an API document from a file or a URL, as JSON or YAML."""

import json
import os
import re
import time
from typing import Any

import yaml

from lzcres_cli.core.decode import decode_document
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.net import is_loopback
from lzcres_cli.core.safe import printable, shorten
from lzcres_cli.formats.yaml.scalars import Timestamp, typed

MAX_BYTES = 16 << 20
_TIMEOUT = 60
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def load(location: str) -> dict[str, Any]:
    """Return a Swagger 2 or OpenAPI 3 document. Nothing but `location` is read."""
    is_url = re.match(r"(?i)https?://", location)
    # A URL may contain a password or a token.
    label = re.sub(r"(?<=//)[^/]*@|\?.*", "", location) if is_url else location
    data = _download(location, label) if is_url else _read(location, label)
    if len(data) > MAX_BYTES:
        raise UsageError(_("{path:.200} is larger than 16 MiB, the limit for an API document.", path=label))
    text = _CONTROL.sub(" ", decode_document(label, data))
    hint = _("Pass the API's JSON or YAML document. It is often at `/openapi.json` or `/swagger.json`.")
    if text.lstrip().startswith("<"):
        raise UsageError(_("{path:.200} is a web page, not an OpenAPI document.", path=label), hint)
    document = _parse(text, label)
    if not isinstance(document, dict) or not {"openapi", "swagger", "swaggerVersion"} & document.keys():
        message = _(
            "{path:.200} is not an OpenAPI document: it has no `openapi` or `swagger` key.", path=label
        )
        raise UsageError(message, hint)
    stated = document.get("openapi") or document.get("swagger") or document.get("swaggerVersion")
    version = "?" if isinstance(stated, dict | list) else str(stated)
    if not re.match(r"v?[23](\.|\Z)", version):
        message = _(
            "{path:.200} has version {version}. lzcres reads Swagger 2.0 and OpenAPI 3.0 to 3.2.",
            path=label,
            version=version,
        )
        raise UsageError(message)
    return document


def _read(path: str, label: str) -> bytes:
    if not os.path.exists(path):
        raise UsageError(_("{path:.200} does not exist.", path=label))
    if not os.path.isfile(path):
        raise UsageError(_("{path:.200} is not a regular file.", path=label))
    with open(path, "rb") as file:
        return file.read(MAX_BYTES + 1)


def _download(url: str, label: str) -> bytes:
    import httpx2  # slow to import, and most documents are files

    hint = _("Check the URL, or save the document to a file and pass that file.")
    data = bytearray()
    deadline = time.monotonic() + _TIMEOUT
    try:
        uses_proxy = not is_loopback(httpx2.URL(url).host)
        with httpx2.stream("GET", url, timeout=_TIMEOUT, trust_env=uses_proxy) as response:
            if response.has_redirect_location:
                target = response.url.join(response.headers["location"]).copy_with(query=None, userinfo=b"")
                hint = _("It redirects to {url:.200}. Pass that URL if it is the document.", url=str(target))
            if response.status_code != 200:
                raise _cannot_download(label, f"HTTP {response.status_code}", hint)
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MAX_BYTES:
                    break
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("timed out")
    except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, ValueError) as error:
        raise _cannot_download(label, str(error) or type(error).__name__, hint) from None
    return bytes(data)


def _cannot_download(url: str, reason: str, hint: str) -> UsageError:
    message = _("Cannot download {url:.200}: {reason!s}", url=url, reason=printable(shorten(reason, 200)))
    return UsageError(message, hint)


def _parse(text: str, label: str) -> object:
    try:
        try:
            return json.loads(text, strict=False)
        except ValueError:
            # YAML also reads JSON that has trailing commas.
            return _value(yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), {})
    except RecursionError:
        raise UsageError(_("{path:.200} is nested too deeply.", path=label)) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = printable(str(getattr(error, "problem", None) or error))
        message = _(
            "{path:.200} is not valid JSON or YAML (line {line:d}): {reason!s}",
            path=label,
            line=mark.line + 1 if mark else 1,
            reason=reason,
        )
        raise UsageError(message) from None


def _value(node: yaml.Node | None, seen: dict[int, Any]) -> Any:
    """Convert a node as YAML 1.2, where `on` and dates are strings. Aliases are shared, never expanded."""
    if node is None or id(node) in seen:
        return seen.get(id(node))
    if isinstance(node, yaml.ScalarNode):
        value = node.value if node.style else typed(node.value)
        return node.value if isinstance(value, Timestamp) else value
    seen[id(node)] = None  # an alias inside its own anchor is null
    if isinstance(node, yaml.SequenceNode):
        seen[id(node)] = [_value(item, seen) for item in node.value]
    else:
        seen[id(node)] = _mapping(node, seen)
    return seen[id(node)]


def _mapping(node: yaml.Node, seen: dict[int, Any]) -> dict[str, Any]:
    result = {key.value: _value(item, seen) for key, item in node.value if isinstance(key.value, str)}
    merged = result.pop("<<", None)
    bases = merged if isinstance(merged, list) else [merged]
    for base in bases:
        if isinstance(base, dict):
            result = base | result
    return result
