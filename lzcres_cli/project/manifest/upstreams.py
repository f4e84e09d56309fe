"""Entries for `application.upstreams` that findings suggest: as text to paste, and as edits."""

from typing import TYPE_CHECKING

from lzcres_cli.core.source import Edit
from lzcres_cli.formats.yaml.edit import append_item, remove_key, set_values
from lzcres_cli.formats.yaml.scalars import double_quoted
from lzcres_cli.project.manifest import UNKNOWN

if TYPE_CHECKING:  # a project without a manifest does not load its reader
    from lzcres_cli.project.manifest.manifest import Manifest
    from lzcres_cli.project.manifest.routing import Route

_ROUTES = ("application", "routes")
_UPSTREAMS = ("application", "upstreams")


def whole_path_upstream(route: "Route") -> str:
    """An upstream that replaces `route`: it keeps the whole path and starts the same command."""
    backend = _origin(route)
    if route.command:
        backend += f", backend_launch_command: {double_quoted(route.command)}"
    return _upstream(route.location, backend)


def new_upstream(path: str, manifest: "Manifest | None") -> str:
    """An upstream for `path`. The backend is a placeholder unless the app has exactly one server."""
    return _upstream(path, _only_server(manifest) or "http://SERVICE:PORT")


def _only_server(manifest: "Manifest | None") -> str | None:
    routes = manifest.routing.routes if manifest else ()
    servers = {_origin(route) for route in routes if route.host and UNKNOWN not in route.target}
    return servers.pop() if len(servers) == 1 else None


def new_upstream_edits(path: str, manifest: "Manifest") -> tuple[Edit, ...]:
    """The edit that adds `new_upstream`, if its backend is known and its location is free."""
    backend = _only_server(manifest)
    is_taken = any(route.location == path for route in manifest.routing.routes)
    if not backend or is_taken or not manifest.editable:
        return ()
    item = {"location": path, "backend": backend, "disable_trim_location": True}
    return append_item(manifest.document, _UPSTREAMS, item)


def whole_path_edits(route: "Route", manifest: "Manifest") -> tuple[Edit, ...]:
    """The edits that turn `route` into `whole_path_upstream`. They must be applied together."""
    if not route.upstream:
        return _to_upstream(route, manifest)
    if route.trim_suffix:
        return ()
    values: dict[str, object] = {"disable_trim_location": True}
    if route.path.strip("/"):
        values["backend"] = _origin(route)
    return upstream_edits(route, manifest, values)


def upstream_edits(route: "Route", manifest: "Manifest", values: dict[str, object]) -> tuple[Edit, ...]:
    """The edits that set some keys of an upstream."""
    place = _editable_place(route, manifest)
    if place is None:
        return ()
    places = {(*place, key): value for key, value in values.items()}
    return set_values(manifest.document, places, after="backend")


def _to_upstream(route: "Route", manifest: "Manifest") -> tuple[Edit, ...]:
    place = _editable_place(route, manifest)
    if place is None:
        return ()
    item = {"location": route.location, "backend": _origin(route), "disable_trim_location": True}
    if route.command:
        item["backend_launch_command"] = route.command
    is_only_route = len(manifest.top.items_at(*_ROUTES)) == 1
    removed = remove_key(manifest.document, _ROUTES if is_only_route else place)
    added = append_item(manifest.document, _UPSTREAMS, item)
    return (*removed, *added) if removed and added else ()


def _editable_place(route: "Route", manifest: "Manifest") -> tuple[str | int, ...] | None:
    return manifest.top.place_of(route.node) if manifest.editable and route.node.verbatim else None


def _origin(route: "Route") -> str:
    return f"{route.scheme.replace('exec', 'http')}://{route.host}:{route.port}".rstrip(":")


def _upstream(path: str, backend: str) -> str:
    """An entry that forwards `path` unchanged, using only documented behavior."""
    return f"{{location: {path}, backend: {backend}, disable_trim_location: true}}"
