"""What a reply of the API is: a success or not, one page or all, text or a file."""

import codecs
import mimetypes
import posixpath
import re
from email.message import Message
from urllib.parse import unquote

import httpx2

from lzcres_cli.box.sidecar.api import Reply
from lzcres_cli.core.decode import marked_encoding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import same_value
from lzcres_cli.project.server_file.operation import Operation
from lzcres_cli.project.server_file.rest import is_charset

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # those that model APIs accept
_SHOWN_HEADERS = ("location", "link", "retry-after")
_PAGING_HEADER = re.compile(
    r"(?!.*rate-?limit)(?:.*[-_])?"
    r"(?:content-range|total\w*|(?:item|result|record|page)?count|\w*pages?|pagesize|pagina\w+|paging|\w*cursor|next|next(?:token|link|url)"
    r"|prev|previous|offset|limit|(?:has)?more|hasnext|continuation\w*|marker|truncated)(?:[-_].*)?"
)
_SIGN_IN_PAGE = re.compile(r"(?i)[^?]*/(?:log|sign)[-_]?in\b")


def succeeded(operation: Operation, response: httpx2.Response) -> bool:
    if response.status_code == 303 and operation.method not in ("GET", "HEAD"):
        return not _SIGN_IN_PAGE.match(response.headers.get("Location", ""))
    return response.is_success


def contradicts(ok: object, value: object) -> bool:
    """Whether a JSON reply differs from `ok`. A key that it lacks contradicts nothing."""
    if not isinstance(ok, dict):
        return not same_value(value, ok)
    if not isinstance(value, dict):
        return False
    return any(contradicts(wanted, value[key]) for key, wanted in ok.items() if key in value)


def shown_headers(response: httpx2.Response) -> list[str]:
    names = dict.fromkeys(raw.decode("latin-1") for raw, _value in response.headers.raw)
    shown = (
        name for name in names if name.lower() in _SHOWN_HEADERS or _PAGING_HEADER.fullmatch(name.lower())
    )
    return [f"{name}: {response.headers[name]}" for name in shown]


def is_one_page(response: httpx2.Response) -> bool:
    paging = any(_PAGING_HEADER.fullmatch(name) for name in response.headers)
    return paging or response.status_code == 206 or "next" in response.links


def file_name(response: httpx2.Response, path: str) -> str:
    """The name that the reply gives, or else the end of the request's path."""
    header = Message()
    header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    name = posixpath.basename((header.get_filename() or unquote(path)).replace("\\", "/"))
    name = "".join(filter(str.isprintable, name)).strip(". ")[-100:] or "file"
    return name if "." in name else name + (mimetypes.guess_extension(media_type_of(response)) or "")


def media_type_of(response: httpx2.Response) -> str:
    header: str = response.headers.get("Content-Type", "")
    return header.partition(";")[0].strip().lower().replace("image/jpg", "image/jpeg")


def content_kind(response: httpx2.Response) -> str | None:
    media_type = media_type_of(response)
    if media_type in _IMAGES:
        return "image"
    if media_type.startswith("audio/") and "mpegurl" not in media_type:  # that one is a playlist
        return "audio"
    return None


def encoding_of(reply: Reply, charset: str) -> str:
    """What a byte-order mark shows, or else what the reply declares, or else the file's `charset`."""
    declared = reply.response.charset_encoding or ""
    name = declared if is_charset(declared) else charset
    if name.lower() in ("gbk", "gb2312"):  # the Encoding Standard makes these names of one encoding
        name = "gb18030"
    return marked_encoding(reply.body, name)


def decoded(reply: Reply, encoding: str) -> str | None:
    """The body as text, or None if it is binary. Raises UnicodeError for text in another encoding."""
    media_type = media_type_of(reply.response)
    if reply.body and media_type == "application/pdf":  # it can be all ASCII
        return None
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(reply.body, final=reply.is_whole)
    except UnicodeError:
        if re.search(r"^$|^text/|(?:json|xml|yaml|javascript|urlencoded)$", media_type):
            raise
        return None
    return None if "\0" in text else text


def undecodable(reply: Reply, encoding: str) -> str:
    if is_charset(reply.response.charset_encoding or ""):
        return _(
            "The API declares the charset {name}, but its reply is not valid in it. "
            "Correct the API: `charset` in the server file applies only to replies that declare none.",
            name=encoding,
        )
    return _(
        "The reply declares no charset, and is not valid {name}. "
        "Set `charset` in the server file to the API's encoding, such as `gb18030`.",
        name=encoding,
    )
