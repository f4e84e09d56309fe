"""Serves a server file until the process is stopped."""

import os
import socket
from collections.abc import Awaitable, Callable
from functools import partial

import anyio

from lzcres_cli.box.sidecar.rest.source import RestSource
from lzcres_cli.box.sidecar.source import Setup, SidecarSource
from lzcres_cli.core.i18n import _
from lzcres_cli.core.signals import run_until_stopped
from lzcres_cli.mcp.protocol.messages import Deliver
from lzcres_cli.mcp.proxy.listener import serving
from lzcres_cli.mcp.server.http import HttpApp
from lzcres_cli.mcp.server.http_request import HttpError, HttpRequest
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.mcp.server.stdin import read_lines
from lzcres_cli.mcp.server.stdio import serve_stdio
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.proxy import ProxyFile
from lzcres_cli.project.server_file.rest import RestFile
from lzcres_cli.project.server_file.stdio import StdioFile

USER_HEADER = "X-HC-User-ID"
ROLE_HEADER = "X-HC-User-Role"
LOCAL_USER = "local"


def make_source(file: ServerFile, setup: Setup) -> SidecarSource:
    match file:
        case RestFile():
            return RestSource(file, setup)
        case StdioFile():
            from lzcres_cli.box.sidecar.stdio.source import StdioSource  # the MCP client is slow to import

            return StdioSource(file, setup)
        case ProxyFile():
            from lzcres_cli.box.sidecar.proxy import ProxySource  # the MCP client is slow to import

            return ProxySource(file, setup)
    raise TypeError(type(file).__name__)


def authorize(admins_only: bool, request: HttpRequest) -> str:
    """The caller's id, from the headers that the box sets."""
    user = request.header(USER_HEADER)
    role = request.header(ROLE_HEADER)
    if not user or not role or not user.isprintable():
        message = _(
            "The request has no X-HC-User-ID and X-HC-User-Role headers. "
            "Send it through the box or `lzcres dev`, which add them."
        )
        raise HttpError(401, message)
    # Under `multi_instance`, each user has a copy of the app, with secrets that they entered themselves.
    if admins_only and role.upper() != "ADMIN" and user != os.environ.get("LAZYCAT_APP_DEPLOY_UID"):
        raise HttpError(403, _("Only administrators of the box may use this server (`access: admins`)."))
    return user


async def over_http(
    server: Server, listener: socket.socket, admins_only: bool, ready: Callable[[], None]
) -> None:
    app = HttpApp(server, partial(authorize, admins_only))
    async with serving(app, listener, server.report):
        ready()
        await anyio.sleep_forever()


async def over_stdio(server: Server, deliver: Deliver) -> None:
    await serve_stdio(server, read_lines(0), deliver, user=LOCAL_USER)


def run(source: SidecarSource, serve: Callable[[], Awaitable[None]]) -> None:
    """Run `serve` with the source started, until it returns or a signal arrives."""

    async def main() -> None:
        async with source.running():
            await serve()

    run_until_stopped(main)
