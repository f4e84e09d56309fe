"""`lzcres vendor`."""

from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.author.package.vendor.npm import NpmPackage
from lzcres_cli.author.package.vendor.pack import Order, pack
from lzcres_cli.cli.commands import BOX_COMMANDS
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.options import Libc, Python, Tracked
from lzcres_cli.cli.output import echo
from lzcres_cli.cli.render.vendor import show_packed
from lzcres_cli.core.i18n import _
from lzcres_cli.project.vendored import given_runtime


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Pack lzcres and Python packages so that a service starts offline."),
        epilog=examples(
            "lzcres vendor content",
            "lzcres vendor content --tracked",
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
    python: Python = None,
    libc: Libc = None,
    tracked: Tracked = False,
    relay: Annotated[bool, typer.Option("--relay", help=_("Pack what `lzcres relay` needs."))] = False,
    npm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PACKAGE",
            help=_("Pack the programs in an npm package, given as NAME@VERSION#INTEGRITY. Can be repeated."),
        ),
    ] = None,
) -> None:
    programs = [NpmPackage.parse(each) for each in npm or ()]
    runtime = given_runtime(python, libc)
    record = pack(Order(folder, BOX_COMMANDS, runtime, requirements, servers, relay, programs, tracked))
    for program in programs:
        echo(_("Packed the npm package {name}", name=program))
    show_packed(record, folder)
