"""How the router in an app's container forwards a path. Used by rules, probe hints and `dev`.

Behavior that Lazycat does not document is inferred from real manifests.
docs/reference/dev.md lists these cases.
"""

import re
from typing import NamedTuple

from lzcres_cli.core.net import reaches_this_machine
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.manifest import APP_SERVICE, UNKNOWN
from lzcres_cli.project.manifest.injects import may_divert, may_match

_URL = re.compile(
    r"(?P<scheme>https?)://(?:[^/@]*@)?(?P<host>\[[^\]]*\]|[^/:?]*)(?::(?P<port>[^/?]*))?(?P<path>[^?]*).*",
    re.DOTALL,
)


class Route(NamedTuple):
    """One entry of `routes` or of `upstreams`."""

    node: Node
    location: str
    target: str
    scheme: str  # http, https, exec or file; empty for any other target
    host: str = ""
    port: str = ""
    path: str = ""
    upstream: bool = False
    trims: bool = True
    trim_suffix: str = ""
    domain_prefix: str = ""
    use_backend_host: bool = False

    def __str__(self) -> str:
        return f"{self.location}={self.target}".replace(UNKNOWN, "{{...}}")

    @property
    def on_loopback(self) -> bool:
        return self.scheme == "exec" or reaches_this_machine(self.host)

    @property
    def backend(self) -> Node:
        """The value that contains the target."""
        return self.node.get("backend") or self.node

    @property
    def port_number(self) -> int | None:
        """The port that requests go to, or None if it is not known."""
        port = self.port or {"http": "80", "https": "443"}.get(self.scheme, "")
        return int(port) if re.fullmatch("[0-9]{1,9}", port) else None

    @property
    def command(self) -> str:
        """The command that this route starts in the `app` container, if any."""
        if self.scheme == "exec":
            return self.target.partition(",")[2]
        return self.node.text_at("backend_launch_command") or ""

    def service(self, package: str) -> str | None:
        """The app's service that the target points to, or None for a folder or an external host."""
        if self.on_loopback:
            return APP_SERVICE
        name = self.host.removesuffix(f".{package}.lzcapp")
        return name if name and "." not in name and UNKNOWN not in name else None

    @property
    def keeps_host(self) -> bool | None:
        """Whether the backend receives the caller's Host header, not its own. None if undocumented."""
        if self.upstream:
            return not self.use_backend_host
        return None if self.on_loopback else self.host.endswith(".lzcapp")

    def backend_path(self, path: str) -> str:
        """The path and query that the backend receives for a request."""
        path, mark, query = path.partition("?")
        rest = path[len(self.location) :] if self.trims else path
        joined = ("/" + self.path.removeprefix("/")).rstrip("/") + "/" + rest.lstrip("/")
        return (joined.removesuffix(self.trim_suffix) or "/") + mark + query


class Routing(NamedTuple):
    routes: tuple[Route, ...]
    public: tuple[Node, ...]
    complete: bool  # False if a template may add or change routes
    injects: tuple[Node, ...] = ()  # those that may answer a request, or send it elsewhere

    def decides(self, path: str) -> bool:
        """Whether the routes alone decide where a request for `path` goes."""
        return self.complete and not any(may_match(inject, path) for inject in self.injects)

    def match(self, path: str, domain_prefix: str = "") -> Route | None:
        """Return the route with the longest matching location. A `.lzcx` host has no domain prefix."""
        path = path.partition("?")[0]
        matching = [
            route
            for route in self.routes
            if route.domain_prefix in ("", domain_prefix) and covers(route.location, path)
        ]
        return max(matching, key=lambda route: (len(route.location), bool(route.domain_prefix)), default=None)

    def public_entry(self, path: str) -> Node | None:
        """Return the `public_path` entry that exempts `path` from login. Exclusions take priority."""
        path = path.partition("?")[0]
        if any(node.raw.startswith("!") and path.startswith(node.raw[1:]) for node in self.public):
            return None
        matching = [node for node in self.public if node.raw and path.startswith(node.raw)]
        return max(matching, key=lambda node: len(node.raw), default=None)


def covers(location: str, path: str) -> bool:
    """Whether a location matches a path.

    `/api` matches `/api` and `/api/x`, but not `/apix`. `/api/` does not match `/api`.
    """
    return path == location or path.startswith(location if location.endswith("/") else location + "/")


def read_routing(manifest: Node, complete: bool = True) -> Routing:
    routes = [_route(node) for node in manifest.items_at("application", "routes") if node.string]
    routes += [_upstream(node) for node in manifest.items_at("application", "upstreams") if node.entries]
    injects = tuple(filter(may_divert, manifest.items_at("application", "injects")))
    unknown = any(UNKNOWN in route.location for route in routes)
    public = tuple(node for node in manifest.items_at("application", "public_path") if node.string)
    return Routing(tuple(routes), public, complete and not unknown, injects)


def _split(target: str) -> tuple[str, str, str, str]:
    """Split a route target into scheme, host, port and path."""
    if url := _URL.fullmatch(target):
        return url["scheme"], url["host"].lower(), url["port"] or "", url["path"]
    if target.startswith("exec://"):
        port = target.removeprefix("exec://").partition(",")[0]
        return "exec", "127.0.0.1", port.strip(), ""
    if target.startswith("file://"):
        return "file", "", "", target.removeprefix("file://")
    return "", "", "", ""


def _route(node: Node) -> Route:
    location, _sign, target = node.raw.partition("=")
    target = target.strip()
    return Route(node, location.strip(), target, *_split(target))


def _upstream(node: Node) -> Route:
    target = node.text_at("backend") or ""
    return Route(
        node,
        node.text_at("location") or "/",
        target,
        *_split(target),
        upstream=True,
        trims=node.text_at("disable_trim_location") != "true",
        trim_suffix=node.text_at("trim_url_suffix") or "",
        domain_prefix=node.text_at("domain_prefix") or "",
        use_backend_host=node.text_at("use_backend_host") == "true",
    )
