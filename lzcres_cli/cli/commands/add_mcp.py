"""`lzcres add mcp`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from lzcres_cli.author.openapi.loading import load
from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.author.package.vendor.pack import Order, pack
from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.http_provider import ProxyAddition, read_auth
from lzcres_cli.author.scaffold.provider import Packaging, ServerAddition
from lzcres_cli.author.scaffold.rest_provider import RestAddition
from lzcres_cli.author.scaffold.route import check_route
from lzcres_cli.author.scaffold.stdio_provider import StdioAddition
from lzcres_cli.cli.commands import BOX_COMMANDS
from lzcres_cli.cli.options import Libc, Python, Tracked
from lzcres_cli.cli.output import echo
from lzcres_cli.cli.render.add import render_restrictions, render_summary, save, show_errors
from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.cli.render.vendor import show_packed
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.safe import argument_text, printable
from lzcres_cli.mcp.client.connection import Connection, option_clash, parse_header
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.server_file.kinds import server_file
from lzcres_cli.project.sidecar import server_file_path
from lzcres_cli.project.vendored import given_runtime


def add_mcp(
    provider_id: Annotated[str, typer.Argument(metavar="ID", help=_("Provider id, usually `default`."))],
    endpoint: Annotated[
        str | None, typer.Option(metavar="PATH", help=_("URL path of the MCP server. Default: /mcp."))
    ] = None,
    openapi: Annotated[
        str | None,
        typer.Option(metavar="FILE_OR_URL", help=_("Serve the REST API that this document describes.")),
    ] = None,
    service: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[:PORT]",
            help=_("The service that has the API. Alone, it starts a file for you to fill in."),
        ),
    ] = None,
    proxy: Annotated[
        str | None, typer.Option(metavar="PATH", help=_("Serve the service's own MCP server at this path."))
    ] = None,
    auth: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help=_("How to send the token, such as `X-API-Key: {token}`.")),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help=_("Keep only operations with a matching name, tag or path.")),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help=_("Leave out matching operations."))
    ] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help=_("Keep only operations that change nothing."))
    ] = False,
    stdio: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help=_("Serve the stdio MCP server that this command starts.")),
    ] = None,
    requirements: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="REQUIREMENT", help=_("A Python package that the command needs.")),
    ] = None,
    image: Annotated[
        str | None,
        typer.Option("--image", metavar="IMAGE", help=_("The sidecar's image.")),
    ] = None,
    python: Python = None,
    libc: Libc = None,
    tracked: Tracked = False,
    headers: Annotated[
        list[str] | None,
        typer.Option("-H", "--header", metavar="HEADER", help=_("A header for fetching the document.")),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help=_("Show what would change, without writing any files."))
    ] = False,
) -> None:
    sources = {"--openapi": openapi, "--proxy": proxy, "--stdio": stdio}
    chosen = [flag for flag, value in sources.items() if value is not None]
    if stdio is not None:
        chosen += [flag for flag, value in {"--service": service, "--auth": auth}.items() if value]
    if len(chosen) > 1:
        raise option_clash(*chosen)
    _require(
        "--openapi",
        openapi,
        {"--include": include, "--exclude": exclude, "--read-only": read_only, "-H": headers},
    )
    _require("--stdio", stdio, {"--with": requirements})
    packaging = Packaging(endpoint, image, given_runtime(python, libc), tracked)
    addition = Addition(Path())
    server: ServerAddition[Any] | None
    lines: list[str] = []
    restrictions: list[str] = []
    if openapi is not None:
        server = RestAddition(addition, provider_id)
        checked = Connection(headers=tuple(map(parse_header, headers or ())))  # it also masks their values
        selection = Selection(_patterns(include), _patterns(exclude), read_only)
        summary = server.from_openapi(load(openapi, checked.headers), service, auth or [], selection)
        lines = render_summary(summary)
        restrictions = render_restrictions(summary, server.path)
    elif proxy is not None:
        server = ProxyAddition(addition, provider_id)
        server.from_path(proxy, service, auth or [])
    elif stdio is not None:
        server = StdioAddition(addition, provider_id)
        server.from_command(argument_text(stdio), requirements or [], image is not None)
    else:
        server = _without_source(addition, provider_id, service, auth or [])
    if server is None:
        _require(
            "--service",
            None,
            {"--auth": auth, "--image": image, "--python": python, "--libc": libc, "--tracked": tracked},
        )
        folder = addition.provider(provider_id, endpoint)
        save(addition, dry_run=dry_run)
        _show_route(folder, provider_id)
        return
    folder = server.finish(packaging)
    save(addition, lines, dry_run=dry_run, check=False)
    if not dry_run:
        if server.tracked:
            content = Path(server.folder)
            show_packed(pack(Order(content, BOX_COMMANDS, packaging.runtime, tracked=True)), content)
        show_errors(addition)
        _show_route(folder, provider_id)
    for line in (*map(printable, server.warnings), *restrictions):
        echo(line)
    if not dry_run:
        echo(_("Next: review {path!s}, then try it with `lzcres dev`.", path=printable(server.path)))


def _without_source(
    addition: Addition, provider_id: str, service: str | None, auth: list[str]
) -> ServerAddition[Any] | None:
    """The sidecar that the project has, or a starter for `--service`. None only declares the provider."""
    path = server_file_path(addition.project, provider_id)
    if path is None:
        if service is None:
            return None
        starter = RestAddition(addition, provider_id)
        starter.from_nothing(service, auth)
        return starter
    key = server_file(read_document(addition.project.tree, path)).key
    if key == StdioAddition.kind.key and not (service or auth):
        return StdioAddition(addition, provider_id)
    server = (ProxyAddition if key == ProxyAddition.kind.key else RestAddition)(addition, provider_id)
    server.update_address(service)
    server.update_auth(read_auth(auth))
    server.remember(service)
    return server


def _patterns(given: list[str] | None) -> list[str]:
    return [argument_text(pattern) for pattern in given or ()]


def _require(flag: str, value: str | None, dependent: Mapping[str, object]) -> None:
    given = [name for name, each in dependent.items() if each]
    if value is None and given:
        raise UsageError(_("{option} requires {other}.", option=given[0], other=flag))


def _show_route(folder: str, provider_id: str) -> None:

    result = check_route(Path(), folder)
    if result is None:
        return
    echo(_("Agents will connect to {url!s}", url=printable(result.url)))
    if result.missing_route_hint:
        message = _("The manifest still needs a route for this endpoint.")
        echo(sentences(message, printable(result.missing_route_hint)))
    if result.route and not result.has_sidecar:
        message = _(
            "The route {route:.200} matches this endpoint and forwards it to the server as {path}.",
            route=result.route,
            path=result.backend_path,
        )
        echo(message)
    if not result.has_sidecar:
        echo(
            _("This only declares the provider. Unless the app has an MCP server there, it still needs one:")
        )
        add = f"lzcres add mcp {provider_id}"
        rows = [
            (f"{add} --openapi FILE --service NAME", _("serve the app's REST API")),
            (f"{add} --service NAME", _("the same, with no OpenAPI document")),
            (f"{add} --stdio COMMAND", _("serve a stdio MCP server")),
            ("lzcres init DIR --template server", _("write your own, from an example")),
        ]
        for command, purpose in rows:
            echo(f"  {command.ljust(len(rows[0][0]))}  {purpose}")
    if result.findings:
        echo("\n" + render_findings(result.findings).rstrip())
