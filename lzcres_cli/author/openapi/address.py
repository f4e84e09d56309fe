"""What a document says about the API's address."""

import re
from typing import Any

from lzcres_cli.author.openapi.document import ApiDocument, Unsupported, mapping, sequence, string
from lzcres_cli.core.i18n import _
from lzcres_cli.core.net import reaches_this_machine
from lzcres_cli.project.server_file.operation import PLACEHOLDER

_TEMPLATE = re.compile(r"\{\{.*?\}\}")  # filled in by the app when it serves the document
_URL = re.compile(r"(?:[^/]*//(?P<host>[^/]*)|(?P<bare>[^/]*[.:{][^/]*))?(?P<path>[^?#]*).*", re.DOTALL)


def _servers(document: ApiDocument) -> list[str]:
    root = document.root
    if "swagger" in root:
        base = _TEMPLATE.sub("", string(root.get("basePath"))[:500])
        return [f"//{string(root.get('host')).partition('/')[0]}/{base.lstrip('/')}"]
    return _urls(sequence(root.get("servers")))


def _urls(servers: list[Any]) -> list[str]:
    urls = []
    for server in map(mapping, servers[:20]):
        url = _TEMPLATE.sub("", string(server.get("url"))[:500])
        for name, variable in mapping(server.get("variables")).items():
            default = mapping(variable).get("default")
            if isinstance(default, str | int):
                url = url.replace(f"{{{name}}}", str(default)[:200])[:500]
        urls.append(url)
    return urls


def base_path(document: ApiDocument) -> str | None:
    """The path that precedes each operation's path, or None if the server address is a placeholder."""
    return _path_in(_servers(document))


def own_base(document: ApiDocument, servers: list[Any]) -> str | None:
    """The `base` of an operation with these `servers`, or None if it needs none. Raises Unsupported."""
    urls = _urls(servers)
    if not urls:
        return None
    own = [url for url in urls if is_own_origin(document, url)]
    path = _path_in(own) if own else None
    if path is None:
        raise Unsupported(_("served from another address: {url}", url=re.sub(r"[^/]*@", "", urls[0])))
    return None if path == base_path(document) else path or "/"


def is_own_origin(document: ApiDocument, url: str) -> bool:
    """Whether a URL in the document is relative, or has the host of one of the document's servers."""
    host = _host(url)
    return not host or host in map(_host, _servers(document))


def _host(url: str) -> str:
    match = _URL.fullmatch(url)
    return (match["host"] or match["bare"] or "").lower() if match else ""


def _path_in(urls: list[str]) -> str | None:
    for url in urls:
        match = _URL.fullmatch(url)
        path = match["path"] if match else ""
        usable = re.match(r"/|$|(?:api|rest|v\d+)\b", path) and re.fullmatch(r"[\w./~%-]*", path, re.ASCII)
        if usable and not PLACEHOLDER.search(path):
            return ("/" + path.strip("/")).rstrip("/")
    return None if urls else ""


def local_port(document: ApiDocument) -> str | None:
    """The port of a server on this machine, which is usually the app's default."""
    for url in _servers(document):
        match = re.search(r"//(?P<host>[^/]+):(?P<port>\d{1,5})\b", url)
        if match and reaches_this_machine(match["host"]):
            return match["port"]
    return None
