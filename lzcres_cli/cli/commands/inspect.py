"""`lzcres inspect`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.author.package.inspect import Inspection, inspect_lpk
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.output import echo, echo_json, progress
from lzcres_cli.cli.render.inspect import render
from lzcres_cli.core.findings import fails
from lzcres_cli.core.i18n import _


class InspectFormat(StrEnum):
    text = "text"
    json = "json"


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Show the metadata, resources and files in an LPK without extracting it."),
        epilog=examples("lzcres inspect app.lpk", "lzcres inspect app.lpk --format json"),
    )(inspect)


def inspect(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help=_("The LPK file. It can come from any builder."))
    ],
    format: Annotated[InspectFormat, typer.Option(help=_("The output format."))] = InspectFormat.text,
) -> None:
    with progress(_("Reading")) as update:
        inspection = inspect_lpk(file, update)
    if format is InspectFormat.json:
        echo_json(_as_json(inspection))
    else:
        echo(render(inspection))
    if fails(inspection.findings):
        raise typer.Exit(1)


def _as_json(inspection: "Inspection") -> dict[str, object]:
    signature = inspection.signature
    return {
        "version": 1,
        **asdict(inspection),
        "signature": signature
        and {
            "valid": signature.valid,
            "digests_match": None if signature.mismatches is None else not signature.mismatches,
            "keys": [asdict(key) for key in signature.keys],
        },
        "findings": [finding.as_json() for finding in inspection.findings],
    }
