"""Checks a server file, and serves it until the process is stopped."""

import asyncio
import gc
import os
import shutil
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from lzcres_cli.box.sidecar.token import Token
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.protocol.messages import Deliver
from lzcres_cli.mcp.server.http import HttpApp
from lzcres_cli.mcp.server.http_request import HttpError, HttpRequest
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.mcp.server.source import ToolSource
from lzcres_cli.mcp.server.toolset import Budget
from lzcres_cli.project.server_file import TOKEN_VARIABLE, ServerFile, is_api_url

BUDGET = Budget(max_tools=40, max_bytes=32_000)
USER_HEADER, ROLE_HEADER = "X-HC-User-ID", "X-HC-User-Role"
LOCAL_USER = "local"
_UNSET = "<no value>"  # what a manifest's template gives for a deploy parameter that was left out


def read_token() -> str:
    value = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (value.isascii() and value.isprintable()):
        message = _("LZCRES_API_TOKEN contains a line break, or a character that is not ASCII.")
        raise UsageError(message, _("Copy the token from the app again."))
    return "" if value == _UNSET else value


def make_source(
    file: ServerFile, folder: Path, api: str | None, token: Token, log: Callable[[str], None]
) -> ToolSource:
    """`api` replaces the file's. `log` gets failed calls, and each line of a stdio server's stderr."""
    if not file.command:
        from lzcres_cli.box.sidecar.rest import RestSource

        if api is not None and not is_api_url(api):
            hint = _("Use a URL such as `http://web:8080/api`, and put credentials in `auth`.")
            raise UsageError(_("The value of `--api` is not a valid base URL."), hint)
        return RestSource(file, api or file.text("api"), token, log)
    from lzcres_cli.box.sidecar.process import Program
    from lzcres_cli.box.sidecar.stdio import StdioSource

    if api is not None:
        raise UsageError(_("`--api` cannot be used with a stdio server."), _("Remove it."))
    program, name = Program(file.command, file.mapping("env"), folder, token, log), file.command[0]
    if not shutil.which(
        folder / name if os.path.dirname(name) else name, path=program.environment("").get("PATH")
    ):
        message = _("Cannot find the program {name}.", name=name)
        raise UsageError(message, _("Install it, or correct `command`. Write each word as its own item."))
    return StdioSource(file, program)


def authorize(admins_only: bool, request: HttpRequest) -> str:
    """The caller's id, from the headers that the box sets."""
    user, role = request.header(USER_HEADER), request.header(ROLE_HEADER)
    if not user or not role or not user.isprintable():
        message = _(
            "The request has no X-HC-User-ID and X-HC-User-Role headers. "
            "Send it through the box or `lzcres dev`, which add them."
        )
        raise HttpError(401, message)
    if admins_only and role.upper() != "ADMIN":
        raise HttpError(403, _("Only administrators of the box may use this server (`access: admins`)."))
    return user


async def over_http(
    server: Server, listener: socket.socket, admins_only: bool, ready: Callable[[], None]
) -> None:
    from lzcres_cli.mcp.proxy.listener import serving

    app = HttpApp(server, partial(authorize, admins_only))
    async with serving(app, listener, server.report):
        ready()
        await asyncio.Event().wait()


async def over_stdio(server: Server, deliver: Deliver) -> None:
    from lzcres_cli.mcp.server.stdin import read_lines
    from lzcres_cli.mcp.server.stdio import serve_stdio

    await serve_stdio(server, read_lines(0), deliver, user=LOCAL_USER)


def run(source: ToolSource, serve: Callable[[], Awaitable[None]]) -> None:
    """Run `serve` with the source started, until it returns or a signal arrives."""

    async def main() -> None:
        task = asyncio.current_task()
        assert task is not None
        with suppress(NotImplementedError, AttributeError):  # Windows
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            await source.start()
            await serve()
        finally:
            await source.close()

    gc.set_threshold(700)  # the command line's threshold suits short runs
    with suppress(asyncio.CancelledError):
        asyncio.run(main())
