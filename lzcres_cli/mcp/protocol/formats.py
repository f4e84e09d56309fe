"""String formats, as the official SDKs check them."""

import re
from collections.abc import Callable
from datetime import date

_TIME = r"([01]\d|2[0-3]):[0-5]\d"
_LOOSE_TIME = rf"{_TIME}:([0-5]\d|60)(\.\d+)?([Zz]|[+-]\d\d(:?\d\d)?)"
_LABEL = r"[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_BYTE = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*:"


def _matches(pattern: str) -> Callable[[str], bool]:
    return lambda text: bool(re.fullmatch(pattern, text, re.ASCII | re.DOTALL))


def _date_and(rest: str) -> Callable[[str], bool]:
    def test(text: str) -> bool:
        try:
            date.fromisoformat(text[:10])
        except ValueError:
            return False
        return _matches(r"\d{4}-\d\d-\d\d" + rest)(text)

    return test


is_timestamp = _date_and(rf"T{_TIME}:[0-5]\d(\.\d+)?(Z|[+-]{_TIME})")


def is_url(text: str) -> bool:
    """Return whether pydantic accepts the text as a URL: it has a scheme, and any host and port are valid."""
    match = re.match(rf"\s*({_SCHEME})(//[^/?#]*)?", text)
    if not match:
        return False
    host = (match[2] or "//")[2:].rpartition("@")[2]
    if match[1].lower() in ("http:", "https:", "ws:", "wss:", "ftp:") and not text[match.end(1) :].strip("/"):
        return False
    return bool(re.fullmatch(r"(\[[0-9A-Fa-f:.]+\]|[^ <>^|:\[\]]*)(:[0-9]{0,5})?", host.rstrip()))


def is_base64(text: str) -> bool:
    """Return whether JavaScript's `atob` accepts the text. It allows white space and missing padding."""
    data = re.sub(r"[\t\n\f\r ]", "", text)
    if len(data) % 4 == 0:
        data = data.removesuffix("=").removesuffix("=")
    return len(data) % 4 != 1 and not re.search(r"[^A-Za-z0-9+/]", data)


# Values of `format` that the TypeScript SDK enforces in structured content. The Python SDK ignores all.
ENFORCED: dict[str, Callable[[str], bool]] = {
    "date": _date_and(""),
    "date-time": _date_and(rf"[Tt\s]{_LOOSE_TIME}"),
    "time": _matches(_LOOSE_TIME),
    "duration": _matches(r"P(?!\Z)((\d+Y)?(\d+M)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+S)?)?|\d+W)"),
    "email": _matches(rf"{_ATOM}(\.{_ATOM})*@({_LABEL}\.)+{_LABEL}"),
    "hostname": _matches(rf"{_LABEL}(\.{_LABEL})*\.?"),
    "ipv4": _matches(rf"({_BYTE}\.){{3}}{_BYTE}"),
    "uri": _matches(_SCHEME + r"([\w.~!$&'()*+,;=:@/?#\[\]-]|%[0-9A-Fa-f]{2})+"),
    "uuid": _matches(r"(?i)(urn:uuid:)?[0-9a-f]{8}-([0-9a-f]{4}-){3}[0-9a-f]{12}"),
}
