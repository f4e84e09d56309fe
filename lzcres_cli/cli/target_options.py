"""The TARGET flags, declared once.

A command takes them as one parameter, annotated `TargetOptions` (all of them) or `Connection` (all
but --provider, --endpoint and --root), and is registered through `with_target_flags`:

    def bridge(package: Annotated[str, typer.Argument()], options: TargetOptions) -> None: ...
    app.command(...)(with_target_flags(bridge))
    app.command(...)(with_target_flags(discover, leave_out=("url", "domain")))
"""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from lzcres_cli.cli.options import Root
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.client.connection import DEFAULT_TIMEOUT, Connection, parse_header
from lzcres_cli.mcp.client.target import TargetOptions

_SELECTING = ("provider", "endpoint", "root")


def _flags(timeout: float, timeout_help: str, external: bool) -> list[inspect.Parameter]:
    def flag(name: str, kind: Any, metavar: str, text: str, default: Any = None, **more: Any) -> Any:
        names = ("--" + name.replace("_", "-"), *more.pop("aliases", ()))
        annotation = Annotated[kind, typer.Option(*names, metavar=metavar, help=text, **more)]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    text = str | None
    routes = (
        Literal["auto", "lzcx", "gateway", "external"] if external else Literal["auto", "lzcx", "gateway"]
    )
    return [
        flag("provider", text, "ID", _("Only this provider of the package.")),
        flag("endpoint", text, "PATH", _("The path to use instead of the one in mcp.yml.")),
        inspect.Parameter("root", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Root),
        flag("via", routes, "|".join(get_args(routes)), _("Use only this route."), "auto"),
        flag("gateway", text, "HOST[:PORT]", _("Connect here and keep the .lzcx Host. Or LZCRES_GATEWAY.")),
        flag("domain", text, "NAME", _("Use the app's external domain, over https.")),
        flag("url", text, "URL", _("Connect to exactly this URL.")),
        flag("proxy", text, "URL", _("Go through this HTTP proxy. Proxy variables are ignored.")),
        flag("ticket", text, "TEXT", _("The user's X-HC-USER-TICKET. Or LZCRES_TICKET.")),
        flag(
            "ticket_file", Path | None, "FILE", _("Read the ticket from this file, again for each request.")
        ),
        flag("header", list[str] | None, "'NAME: VALUE'", _("Send an extra header."), aliases=("-H",)),
        flag(
            "timeout",
            float,
            "SECONDS",
            timeout_help or _("The time for each provider to connect and list its tools."),
            timeout,
        ),
    ]


def with_target_flags(
    command: Callable[..., None],
    leave_out: Collection[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    timeout_help: str = "",
) -> Callable[..., None]:
    """The command with flags in place of that parameter. LZCRES_GATEWAY and LZCRES_TICKET are applied."""
    parameters = list(inspect.signature(command).parameters.values())
    slot = next(p for p in parameters if p.annotation in (TargetOptions, Connection))
    unwanted = set(leave_out)
    if slot.annotation is Connection:
        unwanted.update(_SELECTING)
    flags = [
        flag
        for flag in _flags(timeout, timeout_help, external="domain" not in unwanted)
        if flag.name not in unwanted
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        values = {flag.name: given.pop(flag.name) for flag in flags}
        selection = {name: values.pop(name) for name in _SELECTING if name in values}
        headers = tuple(parse_header(line) for line in values.pop("header", None) or ())
        connection = Connection(headers=headers, **values).with_environment()
        whole = TargetOptions(**selection, connection=connection)
        command(**given, **{slot.name: connection if slot.annotation is Connection else whole})

    shown = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters if p is not slot] + flags
    run.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in shown}
    return run


def conceal_secrets(connection: Connection) -> None:
    """Read the ticket now, so that a bad ticket file is a usage error and its text is masked too."""
    connection.current_ticket()
