"""The entry point, and the one place where an exception becomes a message."""

import gc
import importlib
import os
import sys
from contextlib import suppress
from typing import Annotated, Any, NoReturn

import typer

from lzcres_cli import __version__
from lzcres_cli.cli import output
from lzcres_cli.cli.commands import COMMANDS, installed_commands
from lzcres_cli.cli.helptext import Command, Group, usage_error
from lzcres_cli.cli.paths import expand_path_parameters
from lzcres_cli.core import i18n
from lzcres_cli.core.errors import LzcresError, UsageError, innermost
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_message


class _Root(Group):
    """Lists the commands from their table, and imports only the one that is named."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, entry in installed_commands().items():
            self.commands[name] = Command(name, help=_(entry.summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name = args[0]
        if name in self.commands:
            self.commands[name] = load_command(name)
        elif name in COMMANDS:
            message = _("This copy of lzcres was packed for a box, and has no command {name}.", name=name)
            raise UsageError(message, _("Run it on your own computer."))
        return super().resolve_command(ctx, args)


def root_command(completion: bool = True) -> Any:
    app = typer.Typer(
        name="lzcres",
        cls=_Root,
        help=_("Create, check and build Lazycat packages with skills and MCP providers."),
        add_completion=completion,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def options(
        version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
        lang: Annotated[str | None, typer.Option(metavar="en|zh")] = None,
    ) -> None:
        """Both options are dealt with before this runs."""

    return typer.main.get_command(app)


def load_command(name: str) -> Any:
    app = typer.Typer(rich_markup_mode=None)
    importlib.import_module(f"{__package__}.commands.{name}").register(app)
    command = typer.main.get_group(app).commands[name]
    if sys.platform == "win32":
        expand_path_parameters(command)
    return command


def _show_version(asked: bool) -> None:
    if asked:
        output.echo(f"lzcres {__version__}")
        raise typer.Exit


def _take_language(arguments: list[str]) -> list[str]:
    """`--lang` may appear anywhere, and must be known before any help text is made."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    kept = []
    words = iter(arguments[:end])
    for word in words:
        name, sign, value = word.partition("=")
        if name != "--lang":
            kept.append(word)
            continue
        tag = value if sign else next(words, "")
        language = i18n.normalise(tag)
        if language is None:
            message = _("Unsupported language {language}.", language=tag)
            raise UsageError(message, _("Use `--lang en` or `--lang zh`."))
        i18n.set_language(language)
    return kept + arguments[end:]


def dispatch(arguments: list[str]) -> int:
    arguments = _take_language(arguments)
    names_a_command = bool(arguments) and arguments[0] in COMMANDS
    command = root_command(completion=not names_a_command)  # its options are slow to make
    try:
        code = command(arguments, prog_name="lzcres", standalone_mode=False)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        raise usage_error(error.format_message(), context.command_path if context else "lzcres") from None
    return code if isinstance(code, int) else 0


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit code."""
    try:
        return dispatch(arguments)
    except (Exception, BaseExceptionGroup, KeyboardInterrupt) as error:
        if os.environ.get("LZCRES_DEBUG"):
            raise
        return _report(error)


def _report(error: BaseException) -> int:
    error = innermost(error)
    if isinstance(error, KeyboardInterrupt):
        return 130
    if isinstance(error, BrokenPipeError | output.OutputClosed):
        # Or Python would report it again when it flushes at exit.
        with suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    if isinstance(error, LzcresError):
        output.print_error(error.message, error.hint)
        return error.exit_code
    if isinstance(error, OSError):
        output.print_error(os_message(error))
        return 2
    versions = f"lzcres {__version__}, Python {sys.version.split()[0]}, {sys.platform}"
    output.print_error(
        _("lzcres hit a bug: {error!s}", error=f"{type(error).__name__}: {error}"),
        _(
            "Please report it with these versions: {versions!s}. LZCRES_DEBUG=1 shows the traceback.",
            versions=versions,
        ),
    )
    return 2


def main() -> NoReturn:
    output.prepare_streams()
    code = run(sys.argv[1:])
    gc.freeze()  # nothing is gained by collecting on the way out
    sys.exit(code)
