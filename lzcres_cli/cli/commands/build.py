"""`lzcres build`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.author.package.items import quoted_path
from lzcres_cli.author.package.package import BuiltPackage
from lzcres_cli.author.package.pipeline import build_package
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.output import echo, notice, paint, progress
from lzcres_cli.cli.render.findings import render_counts, render_findings
from lzcres_cli.cli.render.inspect import format_name, size_text
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable, shell_path
from lzcres_cli.core.signals import exit_on_signals
from lzcres_cli.lint.rules.resource.junk import TESTS_PACKED
from lzcres_cli.project.tree import display_path


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_(
            "Run the buildscript, validate the project, and build an LPK. To sign or install it, use"
            " `lzc-cli lpk sign` or `lzc-cli lpk install`. For a project with `images`, use"
            " `lzc-cli project build`."
        ),
        epilog=examples(
            "lzcres build",
            "lzcres build my-app -o dist/app.lpk",
            "lzcres build -f lzc-build.dev.yml",
        ),
    )(build)


def build(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help=_("The project folder."))] = Path(),
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help=_("The output file or folder. Default: the `pkgout` folder."),
        ),
    ] = None,
    build_file: Annotated[
        str | None,
        typer.Option("--file", "-f", metavar="BUILD_FILE", help=_("The build file. Default: lzc-build.yml.")),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help=_("Build even if validation finds errors."))] = False,
) -> None:
    with exit_on_signals():
        package = build_package(
            folder,
            build_file,
            output,
            force=force,
            on_script=lambda: notice(paint(_("Running the buildscript"), "dim", sys.stderr)),
            on_findings=_print_findings,
            packing=lambda: progress(_("Packing")),
        )
    _print_result(package)


def _print_findings(findings: list["Finding"]) -> None:
    # What would ship by mistake is worth seeing now, even as a note.
    if shown := [each for each in findings if each.severity != "note" or each.rule == TESTS_PACKED.name]:
        echo(render_findings(shown).removesuffix("\n"))
    if len(shown) < len(findings):
        message = _(
            "Validation found {counts!s}. Run `lzcres validate` to see the notes.",
            counts=render_counts(findings),
        )
        notice(message)
    elif findings:
        notice(_("Validation found {counts!s}.", counts=render_counts(findings)))


def _print_result(package: "BuiltPackage") -> None:
    for path in package.other_packages:
        notice(_("Skipped {path!s}: it is a package in the output folder.", path=quoted_path(path)))
    for path in package.special_files:
        notice(_("Skipped {path!s}: it is a pipe, a socket or a device.", path=quoted_path(path)))
    path = display_path(package.path)
    message = _(
        "Built {path!s} ({size!s}, {format!s})",
        path=paint(printable(path), "good"),
        size=size_text(package.size),
        format=format_name(package.format),
    )
    echo(message)
    word = shell_path(path)
    notice(_("To see its contents, run `lzcres inspect {file!s}`.", file=word))
    notice(
        _("To install it, run `lzc-cli lpk install {file!s}`. To sign it, use `lzc-cli lpk sign`.", file=word)
    )
