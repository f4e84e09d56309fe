"""The containers of an app: what each one runs, its environment, and the ports that are routed to it."""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.manifest import APP_SERVICE
from lzcres_cli.project.manifest.routing import Route, Routing

CONTENT_MOUNT = "/lzcapp/pkg/content"


@dataclass(frozen=True)
class Service:
    """An entry of `services`, or the `app` container, whose node is `application`."""

    name: str
    node: Node
    routes: tuple[Route, ...]  # those that point to this service

    @property
    def command_nodes(self) -> list[Node]:
        """`entrypoint` and `command`, if they are set."""
        return [node for key in ("entrypoint", "command") if (node := self.node.get(key))]

    @property
    def command(self) -> list[str]:
        """The words of `entrypoint` and `command`. The image's own entrypoint is not known."""
        return [word for node in self.command_nodes for word in command_words(node)]

    @property
    def variables(self) -> dict[str, tuple[str, Node]]:
        """The value and node of each variable in `environment`, which is a list or a mapping."""
        environment = self.node.get("environment")
        if environment is None:
            return {}
        found = {name: (node.text or "", node) for name, node in environment.entries.items()}
        for node in environment.items:
            name, sign, value = node.raw.partition("=")
            if node.string and sign:
                found[name] = (value, node)
        return found

    @property
    def variable_nodes(self) -> list[Node]:
        return [node for _value, node in self.variables.values()]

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
    nodes: dict[str, Node] = {}
    if application := manifest.get("application"):
        nodes[APP_SERVICE] = application
    if services := manifest.get("services"):
        nodes |= services.entries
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
