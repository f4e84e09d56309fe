"""Entries for `application.upstreams` that findings suggest: as text to paste, and as edits."""

import re

from lzcres_cli.core.source import Edit, line_bounds
from lzcres_cli.formats.yaml.edit import append_item, remove_key
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import double_quoted, yaml_string
from lzcres_cli.project.manifest.gotemplate import UNKNOWN
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.routing import Route


def whole_path_upstream(route: Route) -> str:
    """An upstream that replaces `route`: it keeps the whole path and starts the same command."""
    backend = _origin(route)
    if route.command:
        backend += f", backend_launch_command: {double_quoted(route.command)}"
    return _upstream(route.location, backend)


def new_upstream(path: str, manifest: Manifest | None) -> str:
    """An upstream for `path`. The backend is a placeholder unless the app has exactly one server."""
    return _upstream(path, _only_server(manifest) or "http://SERVICE:PORT")


def _only_server(manifest: Manifest | None) -> str | None:
    routes = manifest.routing.routes if manifest else ()
    servers = {_origin(route) for route in routes if route.host and UNKNOWN not in route.target}
    return servers.pop() if len(servers) == 1 else None


def new_upstream_edits(path: str, manifest: Manifest) -> tuple[Edit, ...]:
    """The edit that adds `new_upstream`, if its backend is known and its location is free."""
    backend = _only_server(manifest)
    if (
        not backend
        or not manifest.editable
        or any(route.location == path for route in manifest.routing.routes)
    ):
        return ()
    item = {"location": path, "backend": backend, "disable_trim_location": True}
    return append_item(manifest.document, ("application", "upstreams"), item)


def whole_path_edits(route: Route, manifest: Manifest) -> tuple[Edit, ...]:
    """The edits that turn `route` into `whole_path_upstream`. They must be applied together."""
    document, node = manifest.document, route.node
    if not manifest.editable or not node.verbatim:
        return ()
    if route.upstream:
        backend = route.backend.rewrite(yaml_string(_origin(route))) if route.path.strip("/") else ()
        flag = upstream_flag_edits(route, "disable_trim_location")
        return (*flag, *backend) if flag and not route.trim_suffix else ()
    item = {"location": route.location, "backend": _origin(route), "disable_trim_location": True}
    item |= {"backend_launch_command": route.command} if route.command else {}
    added = append_item(document, ("application", "upstreams"), item)
    if len(manifest.top.items_at("application", "routes")) == 1:
        removed = remove_key(document, ("application", "routes"))
    else:
        removed = _remove_item(node)
    return (*removed, *added) if added and removed else ()


def upstream_flag_edits(route: Route, key: str) -> tuple[Edit, ...]:
    """The edit that sets a key of an upstream to true."""
    backend, span = route.backend, route.backend.key_span
    if existing := route.node.entries.get(key):
        return existing.rewrite("true") if existing.raw else ()
    if not route.node.verbatim or backend.key is None or route.node.span.text.startswith("&"):
        return ()
    indent = " " * (span.source.position(span.start)[1] - 1)
    if route.node.style == "{":
        at, text = backend.span.end, f", {key}: true"
    else:
        at, text = (
            line_bounds(span.source.text, backend.span.end)[1],
            f"{span.source.newline}{indent}{key}: true",
        )
    return (Edit(span.source.path, at, at, text),)


def _remove_item(node: Node) -> tuple[Edit, ...]:
    """The edit that removes a one-line item from a list. A comment after it stays."""
    span, text = node.span, node.span.source.text
    start, end = line_bounds(text, span.start)
    if text[start : span.start].strip() != "-":  # a flow list
        comma = re.compile(r"\s*,\s*").match(text, span.end)
        return (Edit(span.source.path, span.start, comma.end() if comma else span.end, ""),)
    if text[span.end : end].strip():
        return (
            (Edit(span.source.path, text.index("-", start), text.index("#", span.end), ""),)
            if "#" in text[span.end : end]
            else ()
        )
    return (Edit(span.source.path, start, min(len(text), max(end, span.end) + len(span.source.newline)), ""),)


def _origin(route: Route) -> str:
    return f"{route.scheme.replace('exec', 'http')}://{route.host}:{route.port}".rstrip(":")


def _upstream(path: str, backend: str) -> str:
    """An entry that forwards `path` unchanged, using only documented behavior."""
    return f"{{location: {path}, backend: {backend}, disable_trim_location: true}}"
