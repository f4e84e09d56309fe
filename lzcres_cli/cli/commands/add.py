"""`lzcres add`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.rest_provider import RestAddition
from lzcres_cli.author.scaffold.route import check_route
from lzcres_cli.author.scaffold.skills import named_skills
from lzcres_cli.author.scaffold.stdio_provider import StdioAddition
from lzcres_cli.cli.helptext import Command, Group, examples
from lzcres_cli.cli.output import echo, paint
from lzcres_cli.cli.render.add import render_restrictions, render_summary
from lzcres_cli.cli.render.findings import render_counts, render_findings
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.safe import argument_text, printable
from lzcres_cli.project.runtime import DEFAULT_ROOT

_EXAMPLES = (
    "lzcres add skill todo-assistant",
    "lzcres add mcp default --endpoint /mcp",
    "lzcres add import mcp-providers",
    "lzcres add schemas",
)
_MORE_EXAMPLES = {
    "skill": ["lzcres add skill ../skills/pdf ../skills/xlsx"],
    "mcp": [
        "lzcres add mcp default --openapi api.yaml --service web",
        "lzcres add mcp time --stdio mcp-server-time --with mcp-server-time",
    ],
}


def register(app: typer.Typer) -> None:
    group = typer.Typer(cls=Group, rich_markup_mode=None, epilog=examples(*_EXAMPLES))
    commands: tuple[tuple[str, Callable[..., None], str], ...] = (
        ("skill", add_skill, _("Export a new skill, or existing ones.")),
        ("mcp", add_mcp, _("Export an MCP provider.")),
        ("import", add_import, _("Import a kind of resource from other apps.")),
        ("schemas", add_schemas, _("Set up or update completion in editors.")),
    )
    for (name, function, summary), example in zip(commands, _EXAMPLES, strict=True):
        more = _MORE_EXAMPLES.get(name, [])
        group.command(name, cls=Command, help=summary, epilog=examples(example, *more))(function)
    app.add_typer(group, name="add", help=_("Add a skill, an MCP provider or an import."))


def _save(addition: Addition, report: Sequence[str] = ()) -> None:
    saved = addition.changes.save()
    references = [path for path in saved if "/references/" in path]
    if len(references) > 3:
        saved = {path: new for path, new in saved.items() if path not in references}
        saved[references[0].rpartition("/")[0] + "/"] = all(
            path in addition.changes.new for path in references
        )
    for path, new in saved.items():
        shown = printable(path)
        message = _("Created {path!s}", path=shown) if new else _("Updated {path!s}", path=shown)
        echo(paint(message, "good"))
    notices = addition.notices if saved else [_("Already in the project. No files were changed.")]
    for line in (*report, *map(printable, notices)):
        echo(line)
    if errors := [finding for finding in addition.findings() if finding.severity == "error"]:
        message = _(
            "The project has {errors!s}. Run `lzcres validate` for details.", errors=render_counts(errors)
        )
        echo(message)


def add_skill(
    skills: Annotated[
        list[str],
        typer.Argument(metavar="ID|FOLDER...", help=_("The name of a new skill, or folders with skills.")),
    ],
    description: Annotated[
        str | None, typer.Option(metavar="TEXT", help=_("What the skill does and when to use it."))
    ] = None,
) -> None:

    addition = Addition(Path())
    found = {argument: named_skills(argument) for argument in skills}
    ids = [argument for argument, folders in found.items() if not folders]
    if description is not None and len(ids) != 1:
        raise UsageError(_("`--description` only applies when creating a single skill."))
    if existing := [folder for folders in found.values() for folder in folders]:
        addition.existing_skills(existing)
    entries = [f"{addition.skill(each, argument_text(description or ''))}/SKILL.md" for each in ids]
    _save(addition)
    for path in entries:
        if path in addition.changes.new:
            echo(_("Next: edit {path!s}, then run `lzcres validate`.", path=printable(path)))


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
        str | None, typer.Option(metavar="NAME[:PORT]", help=_("The service that has the API."))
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
        typer.Option("--image", metavar="IMAGE", help=_("The sidecar's image. Default: python:3.13-slim.")),
    ] = None,
) -> None:
    if openapi is not None and stdio is not None:
        raise UsageError(_("Use either `--openapi` or `--stdio`, not both."))
    api_options = {"--service": service, "--auth": auth, "--include": include, "--exclude": exclude}
    _require("--openapi", openapi, api_options | {"--read-only": read_only})
    _require("--stdio", stdio, {"--with": requirements})
    declare_only = openapi is None and stdio is None
    if image and declare_only:
        raise UsageError(_("`--image` requires `--openapi` or `--stdio`."))
    addition = Addition(Path())
    if declare_only:
        folder = addition.provider(provider_id, endpoint)
        _save(addition)
        _show_route(folder, provider_id)
        return

    server: RestAddition | StdioAddition
    lines: list[str] = []
    restrictions: list[str] = []
    if openapi is not None:
        selection = Selection(_patterns(include), _patterns(exclude), read_only)
        server = RestAddition(addition, provider_id)
        summary = server.from_openapi(openapi, service, auth or [], selection)
        lines = render_summary(summary)
        restrictions = render_restrictions(summary, server.path)
    else:
        server = StdioAddition(addition, provider_id)
        server.from_command(argument_text(stdio or ""), requirements or [], image is not None)
    folder = server.finish(endpoint, image)
    _save(addition, lines)
    _show_route(folder, provider_id)
    for line in (*map(printable, server.warnings), *restrictions):
        echo(line)
    echo(_("Next: review {path!s}, then try it with `lzcres dev`.", path=printable(server.path)))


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
            (f"{add} --stdio COMMAND", _("serve a stdio MCP server")),
            ("lzcres init DIR --template server", _("write your own, from an example")),
        ]
        for command, purpose in rows:
            echo(f"  {command.ljust(len(rows[0][0]))}  {purpose}")
    if result.findings:
        echo("\n" + render_findings(result.findings).rstrip())


def add_import(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help=_("Resource kind, such as `skills` or `mcp-providers`."))
    ],
) -> None:

    addition = Addition(Path())
    addition.import_(kind)
    _save(addition)
    echo(_("On the box, the imported resources will be in {path!s}", path=f"{DEFAULT_ROOT}/{kind}/"))


def add_schemas() -> None:
    addition = Addition(Path())
    addition.schemas()
    _save(addition)
