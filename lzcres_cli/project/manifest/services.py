"""The containers of an app: what each one runs, its environment, and the ports that are routed to it."""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.manifest.routing import APP_SERVICE, Route, Routing

CONTENT_MOUNT = "/lzcapp/pkg/content"


@dataclass(frozen=True)
class Service:
    """An entry of `services`, or the `app` container, whose node is `application`."""

    name: str
    node: Node
    routes: tuple[Route, ...]  # those that point to this service

    @property
    def command(self) -> list[str]:
        """The words of `entrypoint` and `command`. The image's own entrypoint is not known."""
        nodes = (self.node.get(key) for key in ("entrypoint", "command"))
        return [word for node in nodes if node for word in command_words(node)]

    @property
    def variables(self) -> dict[str, tuple[str, Node]]:
        """The value and node of each variable in `environment`, which is a list or a mapping."""
        environment = self.node.get("environment") or self.node
        if environment is self.node:
            return {}
        pairs = ((node.raw.partition("="), node) for node in environment.items if node.string)
        found = {name: (value, node) for (name, sign, value), node in pairs if sign}
        return found | {name: (node.text or "", node) for name, node in environment.entries.items()}

    @property
    def environment(self) -> dict[str, str]:
        return {name: value for name, (value, _node) in self.variables.items()}

    @cached_property
    def binds(self) -> dict[str, str]:
        """The source of each bind, by its path in the container."""
        parts = (node.raw.split(":") for node in self.node.items_at("binds"))
        return {part[1].rstrip("/"): part[0] for part in parts if len(part) > 1}

    @property
    def ports(self) -> list[int]:
        """The ports that routes and upstreams send requests to."""
        return list(dict.fromkeys(port for route in self.routes if (port := route.port_number)))


def read_services(manifest: Node, routing: Routing, package: str) -> dict[str, Service]:
    """The services by name, starting with `app`."""
    application, services = manifest.get("application"), manifest.get("services")
    nodes = ({APP_SERVICE: application} if application else {}) | (services.entries if services else {})
    routes: dict[str | None, list[Route]] = {}
    for route in routing.routes:
        routes.setdefault(route.service(package), []).append(route)
    return {name: Service(name, node, tuple(routes.get(name.lower(), ()))) for name, node in nodes.items()}


def command_words(node: Node) -> list[str]:
    return [item.text or "" for item in node.items] or split_command(node.text or "")


def split_command(text: str) -> list[str]:
    """Split a command as Compose does: quotes group words, but no shell runs it."""
    if len(text) < 100_000 and re.search(r"""["'\\]""", text):  # shlex is slow on long text
        try:
            return shlex.split(text)
        except ValueError:
            pass
    return text.split()
