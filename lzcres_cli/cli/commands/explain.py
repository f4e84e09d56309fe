"""`lzcres explain`."""

from typing import Annotated

import typer

from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.output import echo
from lzcres_cli.cli.render.rules import render_rule, render_rule_list
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.rules.catalog import all_rules, find_rule


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Explain a rule with a bad and a good example, or list all rules."),
        epilog=examples("lzcres explain", "lzcres explain endpoint-prefix-cut"),
    )(explain)


def _complete(incomplete: str) -> list[str]:
    return [name for name in all_rules() if name.startswith(incomplete)]


def explain(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[RULE]", help=_("The rule name, as shown in a finding."), autocompletion=_complete
        ),
    ] = None,
) -> None:
    echo("\n".join(render_rule(find_rule(name)) if name else render_rule_list()))
