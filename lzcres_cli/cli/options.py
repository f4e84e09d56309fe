"""The options that several commands share. Those that select a provider are in `target_options`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _

Root = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", envvar="LZCRES_ROOT", help=_("The folder of imported resources. Or LZCRES_ROOT.")
    ),
]
Package = Annotated[
    str | None, typer.Option(metavar="ID", help=_("The package id. Default: the project in this folder."))
]
WithoutSkills = Annotated[
    bool, typer.Option("--without-skills", help=_("Give the model no skills, to see whether they help."))
]
Dest = Annotated[
    Path | None, typer.Option(metavar="DIR", help=_("Use this folder instead of the home folder."))
]
Allow = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        help=_("Include only matching tools, such as `list_*` or `mcp__todo__*`. Can be repeated."),
    ),
]
Deny = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        help=_("Exclude matching tools, even if `--allow` includes them. Can be repeated."),
    ),
]
Approve = Annotated[
    Literal["none", "read-only", "all"] | None,
    typer.Option(metavar="none|read-only|all", help=_("The tools that the agent runs without asking.")),
]
MaxTools = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help=_("With more tools than this, offer search. Default: 100.")),
]
Python = Annotated[
    str | None, typer.Option(metavar="VERSION", help=_("The image's Python, if its name does not say."))
]
Libc = Annotated[
    Literal["glibc", "musl"] | None,
    typer.Option(metavar="glibc|musl", help=_("The image's C library, if its name does not say.")),
]
Tracked = Annotated[
    bool, typer.Option("--tracked", help=_("Pack into files that git keeps, for a build without lzcres."))
]
Port = Annotated[
    int,
    typer.Option(
        min=0, max=65535, metavar="N", envvar="PORT", help=_("The port to listen on. 0 picks a free one.")
    ),
]
Listen = Annotated[
    str, typer.Option(metavar="ADDRESS", envvar="LISTEN_ADDRESS", help=_("The address to listen on."))
]


def check_root(root: Path | str) -> None:
    """Raise UsageError unless the resource root is a folder."""
    if not os.path.isdir(root):
        message = _("The resource root {path:.200} is not a folder.", path=root)
        hint = _(
            "On a box, package.yml needs `skills` or `mcp-providers` under `import_resources`. "
            "Elsewhere, pass `--root DIR` or run the command under `lzcres dev`."
        )
        raise UsageError(message, hint)
