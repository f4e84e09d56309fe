"""`lzcres init`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lzcres_cli.author.scaffold.editors import SCHEMA_FOLDER
from lzcres_cli.author.scaffold.files import TODO_SERVERS, default_identity, host_template, project_files
from lzcres_cli.author.scaffold.start import NewProject
from lzcres_cli.cli.helptext import Command, examples
from lzcres_cli.cli.output import echo, paint
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import argument_text, printable, shell_path
from lzcres_cli.project.tree import display_path


class Template(StrEnum):
    demo = "demo"
    skills = "skills"
    server = "server"
    node = "node"
    agent = "agent"


def register(app: typer.Typer) -> None:
    app.command(
        cls=Command,
        help=_("Create a project that exports or imports skills and MCP providers."),
        epilog=examples(
            "lzcres init",
            "lzcres init --template skills --package cloud.lazycat.app.my-skills",
            "lzcres init todo --template server --package cloud.lazycat.app.todo --name Todo",
            "lzcres init todo --template node",
            "lzcres init coder --template agent --host opencode",
        ),
    )(init)


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help=_("Folder for the new project."))] = Path(),
    package: Annotated[
        str | None,
        typer.Option(metavar="ID", help=_("The package id. Most templates use the folder's name.")),
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help=_("App name shown to users."))] = None,
    template: Annotated[
        Template,
        typer.Option(
            help=_(
                "demo: minimal exports. skills: the skills in the folder. "
                "server: a working todo app in Python. node: the same in TypeScript. "
                "agent: an app that imports."
            )
        ),
    ] = Template.demo,
    host: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=_("With `--template agent`, run this existing agent: opencode.")),
    ] = None,
) -> None:
    chosen = template.value if host is None else host_template(template.value, host)
    usual_package, usual_name = default_identity(chosen, folder)
    package = usual_package if package is None else package
    project = NewProject(
        folder, project_files(chosen, package, usual_name if name is None else argument_text(name))
    )
    if template is Template.skills:
        project.use_existing_skills()
    elif template is not Template.agent:
        project.mention_existing_skills()
    if chosen in TODO_SERVERS:
        project.add_workflow(chosen, package)
    project.add_instructions()
    saved = project.save()
    echo(paint(_("Created {package!s}:", package=package), "good"))
    created = (
        f"{SCHEMA_FOLDER}/" if path.startswith(SCHEMA_FOLDER) else path for path, new in saved.items() if new
    )
    for path in sorted(set(created)):
        echo("  " + printable(display_path(folder / path)) + ("/" if path.endswith("/") else ""))
    echo()
    updated = [display_path(folder / path) for path, new in saved.items() if not new]
    if notices := [_("Updated {path!s}", path=path) for path in updated] + project.notices:
        for notice in notices:
            echo(printable(notice))
        echo()
    if template is Template.demo:
        echo(_("The provider has no MCP server yet, so `lzcres validate` will report a note."))
        echo(_("Add a manifest and a server, or use `lzcres init --template server` instead."))
        echo()
    if chosen == "agent":
        echo(_("Set OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY before you run `lzcres dev`."))
        echo()
    echo(_("Next steps:"))
    if (place := display_path(folder)) != ".":
        echo(f"  cd {shell_path(place)}")
    for step in _next_steps(chosen, package):
        echo(f"  {step}")


def _next_steps(template: str, package: str) -> list[str]:
    if template == "node":  # the build installs the npm packages, and makes the file that runs
        return [
            "lzcres build",
            f'lzcres dev --run "{TODO_SERVERS[template]}" -- lzcres test',
            "lzcres validate",
        ]
    try_it = {
        "demo": [f"lzcres probe {package} --dry-run"],
        "server": [f'lzcres dev --run "python app/server.py" -- lzcres probe {package}'],
        "agent": ['lzcres dev --run "python app/agent.py" --env OPENAI_BASE_URL=URL --env OPENAI_MODEL=NAME'],
    }
    return ["lzcres validate", *try_it.get(template, []), "lzcres build"]
