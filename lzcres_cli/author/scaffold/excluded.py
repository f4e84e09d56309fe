"""The `excluded` list of a server file: the routes of the API that are not tools."""

from collections.abc import Collection, Iterable

from lzcres_cli.author.openapi.identity import tool_key
from lzcres_cli.author.scaffold.merge import applied, set_top
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.edit import append_items, remove_keys
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.mcp.protocol.names import fingerprint
from lzcres_cli.project.server_file.rest import RestFile


def route_key(route: str) -> str:
    """The same for two ways to write one `METHOD /path`."""
    method, _space, path = route.partition(" ")
    return tool_key(method, path.partition("?")[0])


def own_routes(file: RestFile, record: str) -> list[str]:
    """The entries that the author wrote. `record` has the hashes of the others."""
    generated = set(record.split())
    routes = [str(each) for each in file.excluded]
    return [route for route in routes if fingerprint(route) not in generated]


def update_excluded(source: Source, routes: Iterable[str], own: Collection[str]) -> tuple[Source, str]:
    """List each of `routes` that no tool has, and return the file and its new record.

    A route that has left the document stays, because the app may still answer it.
    """
    file = RestFile(parse_document(source))
    tools = {route_key(str(each.route)) for each in file.operations}
    old = [str(each) for each in file.excluded]
    kept = [route for route in old if route in own or route_key(route) not in tools]
    known = tools | set(map(route_key, kept))
    added = list({route_key(route): route for route in routes if route_key(route) not in known}.values())
    record = " ".join(fingerprint(route) for route in kept + added if route not in own)
    if not (file.top.items_at("excluded") and kept + added):
        return set_top(source, "excluded", kept + added or None, after="tools"), record
    if added:
        source = applied(source, append_items(file.document, ("excluded",), added))
    if gone := [("excluded", index) for index, route in enumerate(old) if route not in kept]:
        source = applied(source, remove_keys(parse_document(source), gone))
    return source, record
