"""The address of one provider. Nothing here connects; `lookup` finds the providers of a package."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.net import reaches_this_machine
from lzcres_cli.mcp.client.connection import Connection, split_address
from lzcres_cli.project.address import GATEWAY_IP, endpoint_problem, is_package_id, lzcx_url

if TYPE_CHECKING:  # reading YAML would delay the greeting of `bridge --all`
    from lzcres_cli.project.project import Project


DEFAULT_ID = "default"
# `transport.resolve_route` turns `auto` into `lzcx` or `gateway`.
Via = Literal["auto", "lzcx", "gateway", "external", "url", "proxy"]
EndpointSource = Literal["option", "project", "root", "guess", "url"]


@dataclass(frozen=True, slots=True)
class TargetOptions:
    """All the TARGET flags. `root` is None for the box's own."""

    provider: str | None = None
    endpoint: str | None = None
    root: Path | None = None
    connection: Connection = field(default_factory=Connection)


@dataclass(frozen=True, slots=True)
class Target:
    """One provider, and the way to it."""

    package: str  # empty if only `--url` was given
    id: str
    endpoint: str
    source: EndpointSource  # where the endpoint came from
    url: str  # the logical address, which gives `Host`
    via: Via
    socket: tuple[str, int] | None  # where to connect, if not to the URL's own host
    connection: Connection
    # The project that the endpoint came from. Its routes may explain a failure.
    project: "Project | None" = field(default=None, repr=False, compare=False)

    @property
    def name(self) -> str:
        return f"{self.package}/{self.id}" if self.package else urlsplit(self.url).netloc or self.id

    @property
    def host(self) -> str:
        """The Host header that is sent."""
        return self.connection.header("Host") or urlsplit(self.url).netloc

    @property
    def peer(self) -> tuple[str, int]:
        """The host and port that the socket goes to: the gateway, the proxy or the URL's own."""
        parts = urlsplit(self.connection.proxy or self.url)
        return self.socket or (parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))

    @property
    def is_local(self) -> bool:
        """Whether the socket goes straight to this machine."""
        return reaches_this_machine(self.peer[0]) and not self.connection.proxy

    @property
    def peer_text(self) -> str:
        host, port = self.peer
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def on_a_box() -> bool:
    if ".localhost:" in os.environ.get("LAZYCAT_APP_DOMAIN", ""):
        return False  # a server under `lzcres dev`, which also sets LAZYCAT_APP_ID
    return bool(os.environ.get("LAZYCAT_APP_ID")) or (os.name != "nt" and os.path.isdir("/lzcapp"))


def make_target(
    package: str,
    id: str,
    endpoint: str,
    connection: Connection | None = None,
    source: EndpointSource = "option",
    project: "Project | None" = None,
) -> Target:
    """The target for a known endpoint. Raises UsageError for a package or endpoint that is none."""
    connection = connection or Connection()
    outside = connection.via in ("auto", "external")
    if connection.url and outside:
        url = connection.url.partition("#")[0]
        return Target(package, id, endpoint_of(url), "url", url, "url", None, connection)
    check_package(package)
    if endpoint_problem(endpoint) or len(endpoint) > 8000:
        raise UsageError(
            _("The endpoint {endpoint} is not a path.", endpoint=endpoint),
            _("Write it like `/mcp`. For a full URL, use `--url`."),
        )
    url = lzcx_url(package, endpoint)
    socket = None
    via: Via = "lzcx" if connection.via == "lzcx" else "auto"
    if connection.domain and outside:
        host, port = split_address(connection.domain, "--domain")
        url = f"https://{host}:{port}{endpoint}" if port else f"https://{host}{endpoint}"
        via = "external"
    elif connection.proxy:
        via = "proxy"
    elif connection.via == "gateway" or (connection.via == "auto" and connection.gateway):
        host, port = split_address(connection.gateway or GATEWAY_IP)
        via = "gateway"
        socket = (host.strip("[]"), port or 80)
    return Target(package, id, endpoint, source, url, via, socket, connection, project)


def endpoint_of(url: str) -> str:
    parts = urlsplit(url)
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


def check_package(package: str) -> None:
    if not is_package_id(package) or any(len(label) > 63 for label in package.split(".")):
        hint = (
            _("For a full URL, use `--url`.")
            if "://" in package
            else _("A package id looks like `cloud.lazycat.app.demo`.")
        )
        raise UsageError(_("{package} is not a package id.", package=package), hint)
