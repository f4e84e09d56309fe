"""`lzcres vendor`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.author.package.vendor.npm import NpmPackage
from lzcres_cli.author.package.vendor.pack import pack
from lzcres_cli.cli.commands import COMMANDS
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.output import echo, print_error
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Pack lzcres and Python packages so that a service starts offline."),
        epilog=examples(
            "lzcres vendor content",
            "lzcres vendor app --requirements app/requirements.txt",
            "lzcres vendor app --relay",
        ),
    )(vendor)


def vendor(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help=_("The project's content folder."))],
    requirements: Annotated[
        Path | None,
        typer.Option(
            "--requirements", "-r", metavar="FILE", help=_("Requirements of your own Python script.")
        ),
    ] = None,
    servers: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help=_("Copy the server files in this folder to the content folder.")),
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION", help=_("The image's Python version. Default: from its name, or 3.13.")
        ),
    ] = None,
    relay: Annotated[bool, typer.Option("--relay", help=_("Pack what `lzcres relay` needs."))] = False,
    npm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PACKAGE",
            help=_("Pack the programs in an npm package, given as NAME@VERSION#INTEGRITY. Can be repeated."),
        ),
    ] = None,
) -> None:
    if python is not None and not re.fullmatch(r"3\.\d\d", python):
        raise UsageError(
            _("Invalid Python version {version}.", version=python), _("For example, use `3.13`.")
        )
    programs = [NpmPackage.parse(each) for each in npm or ()]
    commands = [name for name, entry in COMMANDS.items() if entry.on_box]
    sets = pack(folder, commands, requirements, servers, python, relay, programs)
    for program in programs:
        echo(_("Packed the npm package {name}", name=program))
    for each in sets:
        if each.failure:
            message = _(
                "Cannot download the wheels for {name}: {reason!s}",
                name=each.packages.name,
                reason=printable(each.failure),
            )
            hint = _(
                "The first start on the box will download them, which needs internet access. "
                "To avoid that, build again while online, or set `PIP_INDEX_URL` to a mirror."
            )
            print_error(message, hint, "warning")
        else:
            message = _(
                "Packed the wheels for {name}: {count:d} ({target!s})",
                name=each.packages.name,
                count=each.wheels,
                target=each.packages.target,
            )
            echo(message)
