"""The table of commands. Each is a module here, with `register(app)`, that is imported only to run it."""

import importlib.util
from typing import NamedTuple

from lzcres_cli.core.i18n import N_


class CommandEntry(NamedTuple):
    job: str  # its heading on the first help page, which must fit 24 lines of 80 columns
    summary: str
    on_box: bool = False  # `lzcres vendor` packs it


_CREATE = N_("Create")
_CHECK = N_("Check")
_PACKAGING = N_("Packaging")
_CONNECT = N_("Connect")
_BOX = N_("On a box")

COMMANDS = {
    "init": CommandEntry(_CREATE, N_("Create a project")),
    "add": CommandEntry(_CREATE, N_("Add a skill, an MCP provider or an import")),
    "validate": CommandEntry(_CHECK, N_("Check projects, skills and built packages")),
    "test": CommandEntry(_CHECK, N_("Run scenarios, and find breaking changes")),
    "explain": CommandEntry(_CHECK, N_("Explain a rule")),
    "build": CommandEntry(_PACKAGING, N_("Build an LPK")),
    "inspect": CommandEntry(_PACKAGING, N_("Show what is in an LPK")),
    "vendor": CommandEntry(_PACKAGING, N_("Pack lzcres and Python wheels into an app")),
    "dev": CommandEntry(_CONNECT, N_("Run apps locally, without a box")),
    "probe": CommandEntry(_CONNECT, N_("Connect to a provider as agents do")),
    "call": CommandEntry(_CONNECT, N_("Run one tool"), on_box=True),
    "ask": CommandEntry(_CONNECT, N_("See what a model does with the skills and tools")),
    "serve": CommandEntry(_BOX, N_("Serve a REST API or a stdio server over MCP"), on_box=True),
    "discover": CommandEntry(_BOX, N_("List the imported skills and providers"), on_box=True),
    "export": CommandEntry(_BOX, N_("Install them into an agent"), on_box=True),
    "bridge": CommandEntry(_BOX, N_("Serve imported providers over stdio"), on_box=True),
    "relay": CommandEntry(_BOX, N_("Run an unmodified agent for one user"), on_box=True),
}
BOX_COMMANDS = [name for name, entry in COMMANDS.items() if entry.on_box]


def is_full_install() -> bool:
    """False in the copy that `lzcres vendor` packs, which lacks the author's tools and the rules."""
    return importlib.util.find_spec("lzcres_cli.author") is not None


def installed_commands() -> dict[str, CommandEntry]:
    if is_full_install():
        return COMMANDS
    return {name: entry for name, entry in COMMANDS.items() if entry.on_box}
