"""`lzcres add`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.skills import named_skills
from lzcres_cli.author.scaffold.workflow import add_workflow
from lzcres_cli.cli.commands.add_mcp import add_mcp
from lzcres_cli.cli.helptext import Command, Group, examples
from lzcres_cli.cli.output import echo
from lzcres_cli.cli.render.add import save
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import argument_text, printable
from lzcres_cli.project.runtime import DEFAULT_ROOT

_EXAMPLES = (
    "lzcres add skill todo-assistant",
    "lzcres add mcp default --endpoint /mcp",
    "lzcres add import mcp-providers",
    "lzcres add ci",
    "lzcres add instructions",
    "lzcres add schemas",
)
_MORE_EXAMPLES = {
    "skill": ["lzcres add skill ../skills/pdf ../skills/xlsx"],
    "mcp": [
        "lzcres add mcp default --openapi api.yaml --service web",
        "lzcres add mcp default --service web:8080",
        "lzcres add mcp default --service web --proxy /mcp --auth 'Authorization: Bearer {token}'",
        "lzcres add mcp memory --stdio 'npx -y @modelcontextprotocol/server-memory@2026.1.26'",
    ],
}


def register(app: typer.Typer) -> None:
    group = typer.Typer(cls=Group, rich_markup_mode=None, epilog=examples(*_EXAMPLES))
    commands: tuple[tuple[str, Callable[..., None], str], ...] = (
        ("skill", add_skill, _("Export a new skill, or existing ones.")),
        ("mcp", add_mcp, _("Export an MCP provider.")),
        ("import", add_import, _("Import a kind of resource from other apps.")),
        ("ci", add_ci, _("Add a GitHub workflow that checks this project.")),
        ("instructions", add_instructions, _("Teach a coding agent to work on this project.")),
        ("schemas", add_schemas, _("Set up or update completion in editors.")),
    )
    for (name, function, summary), example in zip(commands, _EXAMPLES, strict=True):
        more = _MORE_EXAMPLES.get(name, [])
        group.command(name, cls=Command, help=summary, epilog=examples(example, *more))(function)
    app.add_typer(group, name="add", help=_("Add a skill, an MCP provider or an import."))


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
    save(addition)
    for path in entries:
        if path in addition.changes.new:
            echo(_("Next: edit {path!s}, then run `lzcres validate`.", path=printable(path)))


def add_import(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help=_("Resource kind, such as `skills` or `mcp-providers`."))
    ],
) -> None:

    addition = Addition(Path())
    addition.import_(kind)
    save(addition)
    echo(_("On the box, the imported resources will be in {path!s}", path=f"{DEFAULT_ROOT}/{kind}/"))


def add_ci() -> None:
    addition = Addition(Path())
    add_workflow(addition)
    save(addition)


def add_instructions() -> None:
    addition = Addition(Path())
    save(addition, addition.instructions(), check=False)


def add_schemas() -> None:
    addition = Addition(Path())
    addition.schemas()
    save(addition)
