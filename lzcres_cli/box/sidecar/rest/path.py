"""Fills in the path of a request. Many frameworks decode before they route, so encoding is not enough."""

import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote

from lzcres_cli.box.sidecar.rest.arguments import InvalidArguments
from lzcres_cli.box.sidecar.rest.encoding import Given, joined
from lzcres_cli.box.sidecar.rest.routes import decoded, trimmed
from lzcres_cli.core.i18n import _
from lzcres_cli.project.server_file.argument import Argument
from lzcres_cli.project.server_file.meaning.colons import is_action, takes_colons
from lzcres_cli.project.server_file.operation import PLACEHOLDER

_PATH_SIGNS = "/%:@!$&'()*+,;=~"  # what the author's part of a path may contain as it is
_MAX_SEGMENT = 4096  # characters of one path argument
# `/notes/1:export` is an operation of its own in many APIs. Some routers ignore a format after it.
_CUSTOM_METHOD = re.compile(r"(?ai):([a-z_][\w-]*)(?:\.(?:json|xml|ya?ml|csv|html|txt))?\Z")
_ENDS_IN_HEX = re.compile(
    r"(?i)(?:\b[0-9a-f]{2}(?::[0-9a-f]{2}){5,}"  # a MAC address or a fingerprint
    r"|:(?=[a-f-]*[0-9])[0-9a-f-]{12,})\Z"  # a digest or a UUID
)


def build_path(template: str, given: Given) -> str:
    segments = {
        argument.key: _segment(template, argument, value)
        for argument, value in given
        if argument.place == "path" and f"{{{argument.key}}}" in template
    }
    path = fill(template, segments)
    _check_dots(decoded(path))  # also between values, as in `{name}.{type}`
    return path


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace the placeholders with values that are already encoded."""
    parts = PLACEHOLDER.split(template)  # text and placeholder names, in turn
    return "".join(values[part] if n % 2 else quote(part, safe=_PATH_SIGNS) for n, part in enumerate(parts))


def _segment(template: str, argument: Argument, value: object) -> str:
    text = joined(argument, value)
    if len(text) > _MAX_SEGMENT:
        raise InvalidArguments(_("{name} is too long.", name=argument.name))
    collection = template.partition(f"/{{{argument.key}}}")[0].rpartition("/")[2]
    if argument.slashes == "reject" and collection:
        text = text.removeprefix(f"{collection}/")  # some APIs call what is at `/books/7` `books/7`
    plain = decoded(text)
    _check_dots(f"/{plain}")
    if not argument.empty and not trimmed(plain).strip("/"):  # `DELETE /notes/` may delete them all
        raise InvalidArguments(_("{name} cannot be empty.", name=argument.name))
    if argument.slashes == "reject" and "/" in plain:
        hint = _("If the API accepts one here, set `slashes` on this argument in the server file.")
        raise InvalidArguments(_("{name} cannot contain a slash.", name=argument.name), hint)
    if text not in argument.schema.get("enum", ()):
        _check_colons(argument, collection, plain)
    if argument.slashes == "keep":
        return quote(text.lstrip("/"), safe="/,:@")
    return quote(text, safe=",:@")


def _check_dots(path: str) -> None:
    if re.search(r"/ *\.\.? *(?:[/;]|$)|[\x00-\x1f]", path):
        message = _("A path argument cannot contain `.` or `..` segments, or control characters.")
        raise InvalidArguments(message)


def _check_colons(argument: Argument, collection: str, plain: str) -> None:
    """Reject a value that ends like a custom method, since the file may not know every route."""
    if argument.colons:
        return
    for reading in (plain.rstrip("/"), trimmed(plain).rstrip("/")):
        method = _CUSTOM_METHOD.search(reading)
        if method is None or _is_address_or_hash(reading):
            continue
        if argument.colons is None and takes_colons(argument, collection) and not is_action(method[1]):
            continue
        message = _(
            "{name} cannot end in {ending}, which could name another operation.",
            name=argument.name,
            ending=method[0],
        )
        hint = _("If the API has such values, set `colons: true` on this argument in the server file.")
        raise InvalidArguments(message, hint)


def _is_address_or_hash(text: str) -> bool:
    with suppress(ValueError):
        ipaddress.IPv6Address(text)
        return True
    return bool(_ENDS_IN_HEX.search(text))
