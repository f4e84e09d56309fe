"""The `excluded` list of a server file: the routes of the API that are not tools."""

from collections.abc import Collection, Iterable

from lzcres_cli.author.openapi.identity import fingerprint, tool_key
from lzcres_cli.author.scaffold.merge import item_lines, parse, set_top
from lzcres_cli.core.source import Source
from lzcres_cli.formats.splice import hash_comments
from lzcres_cli.formats.yaml.emit import block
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
    file = RestFile(parse(source))
    tools = {route_key(str(each.route)) for each in file.operations}
    old = [str(each) for each in file.excluded]
    kept = [route for route in old if route in own or route_key(route) not in tools]
    known = tools | set(map(route_key, kept))
    added = list({route_key(route): route for route in routes if route_key(route) not in known}.values())
    record = " ".join(fingerprint(route) for route in kept + added if route not in own)
    node = file.top.entries.get("excluded")
    if node is None:
        return _with_list(source, file, added), record
    if node.style or not node.items or not kept + added:
        return set_top(source, "excluded", kept + added or None), record
    text = source.text
    start, end = item_lines(source, node.items[-1])
    lines = "".join(line + source.newline for line in block(added, text.index("-", start) - start))
    if lines and text[end - 1] not in "\r\n":
        lines = source.newline + lines
    text = text[:end] + lines + text[end:]
    for route, item in reversed(list(zip(old, node.items, strict=True))):
        if route not in kept:
            start, end = item_lines(source, item)
            text = text[:start] + hash_comments(text[start:end]) + text[end:]
    return Source(source.path, text, source.bom), record


def _with_list(source: Source, file: RestFile, routes: list[str]) -> Source:
    """Add the key after the tools."""
    tools = file.top.items_at("tools")
    if not routes or not tools:
        return source
    end = item_lines(source, tools[-1])[1]
    lines = "".join(line + source.newline for line in block({"excluded": routes}))
    if source.text[end - 1] not in "\r\n":
        lines = source.newline + lines
    return Source(source.path, source.text[:end] + lines + source.text[end:], source.bom)
