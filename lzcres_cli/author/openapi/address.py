"""What a document says about the API's address and authentication."""

import re
from collections import Counter
from contextlib import suppress

from lzcres_cli.author.openapi.document import ApiDocument, Unsupported, mapping, sequence, string
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.server_file import PLACEHOLDER

_BEARER = "Authorization: Bearer {token}"
_TEMPLATE = re.compile(r"\{\{.*?\}\}")  # filled in by the app when it serves the document
_URL = re.compile(r"(?:[^/]*//(?P<host>[^/]*)|(?P<bare>[^/]*[.:{][^/]*))?(?P<path>[^?#]*).*", re.DOTALL)


def _servers(document: ApiDocument) -> list[str]:
    root = document.root
    if "swagger" in root:
        base = _TEMPLATE.sub("", string(root.get("basePath"))[:500])
        return [f"//{string(root.get('host')).partition('/')[0]}/{base.lstrip('/')}"]
    urls = []
    for server in map(mapping, sequence(root.get("servers"))[:20]):
        url = _TEMPLATE.sub("", string(server.get("url"))[:500])
        for name, variable in mapping(server.get("variables")).items():
            if isinstance(default := mapping(variable).get("default"), str | int):
                url = url.replace(f"{{{name}}}", str(default)[:200])[:500]
        urls.append(url)
    return urls


def base_path(document: ApiDocument) -> str | None:
    """The path that precedes each operation's path, or None if the server address is a placeholder."""
    urls = _servers(document)
    for url in urls:
        match = _URL.fullmatch(url)
        path = match["path"] if match else ""
        usable = re.match(r"/|$|(?:api|rest|v\d+)\b", path) and re.fullmatch(r"[\w./~%-]*", path, re.ASCII)
        if usable and not PLACEHOLDER.search(path):
            return ("/" + path.strip("/")).rstrip("/")
    return None if urls else ""


def local_port(document: ApiDocument) -> str | None:
    """The port of a server on localhost, which is usually the app's default."""
    found = (
        re.search(r"//(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(\d{1,5})\b", url) for url in _servers(document)
    )
    return next((match[1] for match in found if match), None)


def _schemes(document: ApiDocument) -> dict[str, JsonObject]:
    root, schemes = document.root, {}
    written = mapping(root.get("components")).get("securitySchemes") or root.get("securityDefinitions")
    for name, scheme in mapping(written).items():
        with suppress(Unsupported):
            schemes[name] = document.resolve(scheme)
    return schemes


def credential_names(document: ApiDocument, auth: list[str]) -> set[str]:
    """The lowercase names of the parameters that `auth` fills in, or that carry another credential."""
    names = [re.split(r"[:=]", each.removeprefix("?").removeprefix("Cookie: "))[0] for each in auth]
    keys = (scheme for scheme in _schemes(document).values() if scheme.get("in") == "header")
    return {name.lower() for name in (*names, *(string(scheme.get("name")) for scheme in keys))}


def guess_auth(document: ApiDocument) -> str | None:
    """The `auth` for the scheme that best suits one long-lived token, preferring the most used."""
    if "x-jellyfin-version" in document.info:  # its document names the header, but not this format
        return 'Authorization: MediaBrowser Token="{token}"'
    default = sequence(document.root.get("security"))
    requirements = default[:]
    for operation in document.operations([]):
        requirements += sequence(operation.fields.get("security", default))
    uses = Counter(name for requirement in requirements for name in mapping(requirement))
    options = [
        (uses[name] * 10 < max(uses.values(), default=0), option[0], -uses[name], option[1])
        for name, scheme in _schemes(document).items()
        if (option := _auth(scheme))
    ]
    return min(options)[-1] if options else None


def _auth(scheme: JsonObject) -> tuple[int, str] | None:
    """Return a rank, where lower is better, and the `auth` for a security scheme."""
    kind, name, place = (string(scheme.get(key)) for key in ("type", "name", "in"))
    if "basic" in (kind, string(scheme.get("scheme")).lower()):
        return 5, "Authorization: Basic {token}"
    if kind.lower() != "apikey":
        return (2, _BEARER) if kind in ("http", "oauth2", "openIdConnect") else None
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        return None
    if place == "query":
        return 4, f"?{name}={{token}}"
    if place == "cookie":
        return 6, f"Cookie: {name}={{token}}"
    if name.lower() == "authorization":
        prefix = re.search(r"""["'`](Bearer|[Tt]oken|ApiKey)\b""", string(scheme.get("description")))
        return 1, f"Authorization: {prefix[1]} {{token}}" if prefix else _BEARER
    return 0 if re.search(r"(?i)key|token|auth|secret", name) else 7, f"{name}: {{token}}"
