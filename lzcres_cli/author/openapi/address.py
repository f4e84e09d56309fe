"""What a document says about the API's address."""

import re

from lzcres_cli.author.openapi.document import ApiDocument, mapping, sequence, string
from lzcres_cli.core.net import reaches_this_machine
from lzcres_cli.project.server_file.operation import PLACEHOLDER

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
            default = mapping(variable).get("default")
            if isinstance(default, str | int):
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
    """The port of a server on this machine, which is usually the app's default."""
    for url in _servers(document):
        match = re.search(r"//(?P<host>[^/]+):(?P<port>\d{1,5})\b", url)
        if match and reaches_this_machine(match["host"]):
            return match["port"]
    return None
