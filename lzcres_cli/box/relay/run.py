"""Runs a relay: the MCP endpoint, the export, the agent, and the proxy in front of it."""

import os
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import anyio

from lzcres_cli.box.discovery.resources import Problem, Resources
from lzcres_cli.box.export.home import Home
from lzcres_cli.box.export.report import ExportReport
from lzcres_cli.box.relay.agent import AgentProcess
from lzcres_cli.box.relay.exporter import Exporter
from lzcres_cli.box.relay.front import Front
from lzcres_cli.box.relay.owner import OWNER_VARIABLE, Owner
from lzcres_cli.box.relay.tools import RelayTools
from lzcres_cli.box.toolbox.imported import POLL
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.signals import run_until_stopped
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.wire import background
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.mcp.proxy.listener import LOOPBACK, listen, serving
from lzcres_cli.mcp.proxy.websocket import UpgradableProtocol
from lzcres_cli.mcp.server.http import HttpApp
from lzcres_cli.mcp.server.http_request import HttpError, HttpRequest
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.mcp.server.toolset import Budget
from lzcres_cli.project.hosts.base import Approval, Host
from lzcres_cli.project.hosts.registry import AGENTS

_STATE_FOLDER = ("$XDG_STATE_HOME/lzcres", "~/.local/state/lzcres")  # without `--export`
_DRAIN_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class RelayOptions:
    command: Sequence[str]
    host: Host | None
    home: Home
    connection: Connection
    root: Path | None
    policy: Policy
    approve: Approval | None
    budget: Budget
    wait: float
    allow_apps: bool


class Reporter(Protocol):
    def started(self, agent_port: int) -> None: ...
    def exported(self, resources: Resources, report: ExportReport) -> None: ...
    def problem(self, problem: Problem) -> None: ...
    def error(self, error: LzcresError) -> None: ...


class Relay:
    def __init__(self, options: RelayOptions, endpoint: socket.socket, reporter: Reporter) -> None:
        self._endpoint = endpoint
        self._reporter = reporter
        self._path = f"/{secrets.token_hex(24)}/mcp"
        self._url = f"http://{LOOPBACK}:{endpoint.getsockname()[1]}{self._path}"
        host = options.host
        home = options.home
        # With the agent's own files, so that it lasts exactly as long as the user's data.
        folder = home.path(AGENTS[host.name].folder if host else _STATE_FOLDER)
        owner = Owner(os.environ.get(OWNER_VARIABLE, ""), folder)
        self._agent = AgentProcess(options.command, options.wait)
        chat_page = AGENTS[host.name].chat_page if host else None
        first_page = chat_page(os.getcwd()) if chat_page else None
        self._front = Front(owner, self._agent, self._prepare, reporter.error, options.allow_apps, first_page)
        self._tools = RelayTools(options.connection, options.root, options.policy, reporter.problem)
        self._server = Server(self._tools, options.budget, log=self._log)
        self._exporter: Exporter | None = None
        if host:
            self._exporter = Exporter(host, home, self._url, options.approve, self._tools, reporter.exported)
        self._preparing = anyio.Lock()
        self._prepared_for = self._tools.ticket
        self._export_error = ""

    async def run(self, listener: socket.socket) -> int:
        """Serve until the agent exits, and return its exit code. Raises UsageError if it is exposed."""
        async with self._tools.running():
            await self._tools.refresh()
            if self._exporter:
                await self._exporter.update()
            report = self._server.report
            async with (
                serving(HttpApp(self._server, self._authorize), self._endpoint, report),
                serving(self._front, listener, report, UpgradableProtocol),
            ):
                self._reporter.started(self._agent.port)
                return await self._run_agent()

    async def _run_agent(self) -> int:
        async with self._agent.running(self._url), background() as tasks:
            tasks.start_soon(self._keep_current)
            code = await self._agent.exit_code()
            with anyio.move_on_after(_DRAIN_SECONDS):  # its last response may still be on the way
                while self._front.active:
                    await anyio.sleep(0.02)
        return code

    def _authorize(self, request: HttpRequest) -> str:
        if not secrets.compare_digest(request.path.encode(errors="replace"), self._path.encode()):
            raise HttpError(404, _("Not found. Use the URL in LZCRES_MCP_URL."))
        return ""

    async def _prepare(self, ticket: str | None) -> None:
        """Take a request's ticket, and wait until the agent can have the tools that it opens."""
        if ticket:
            self._tools.renew(ticket)
        async with self._preparing:
            latest = self._tools.ticket
            if self._prepared_for != latest:
                await self._tools.refresh()
                await self._export()
                await self._tools.announce_first_list()
                self._prepared_for = latest

    async def _keep_current(self) -> None:
        while True:
            await anyio.sleep(POLL)
            await self._export()

    async def _export(self) -> None:
        """The agent is running, so a failure is only logged, once."""
        try:
            if self._exporter:
                await self._exporter.update()
        except Exception as error:
            if str(error) != self._export_error:
                self._export_error = str(error)
                self._server.report(error)

    def _log(self, error: LzcresError) -> None:
        self._reporter.error(LzcresError(*self._tools.connection.mask([error.message, error.hint])))


def run_relay(options: RelayOptions, listener: socket.socket, reporter: Reporter) -> int:
    """Return the agent's exit code, or 128 plus the number of the signal that stopped the relay."""
    with listen(0) as endpoint:
        relay = Relay(options, endpoint, reporter)
        return run_until_stopped(lambda: relay.run(listener))
