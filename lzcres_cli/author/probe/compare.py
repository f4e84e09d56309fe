"""Connects as each agent after a plain client has worked, and finds out why one of them fails."""

from dataclasses import dataclass, field, replace

import anyio

from lzcres_cli.author.probe import checks, replay
from lzcres_cli.author.probe.agents import PROFILES, AgentProfile, differences, plain_client
from lzcres_cli.author.probe.report import Report
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.lint.rules.server import clients
from lzcres_cli.lint.rules.server.clients import Trigger
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.handshake import Handshake
from lzcres_cli.mcp.client.legacy_sse import LegacySse
from lzcres_cli.mcp.client.wire import Wire, background
from lzcres_cli.mcp.protocol.headers import SESSION_HEADER
from lzcres_cli.mcp.protocol.messages import at, missing_from_initialize

_MAX_WAIT = 5.0  # for one connection, unless the server was slow before
_HANGING = ("stream", "compression")


class _Inconclusive(Exception):
    """The time is up, or the server limits the rate of requests."""


@dataclass(slots=True)
class _Problem:
    failure: Failure
    trigger: Trigger | None = None
    value: object = None
    agents: list[str] = field(default_factory=list)


class Comparison:
    """Agents connect one at a time, so that one that blocks the server is not mistaken for another.

    The report is only read. After `run`, `clients`, `findings` and `exchanges` have what to add to it.
    """

    def __init__(self, report: Report, first: Wire, handshake: Handshake) -> None:
        self.clients: dict[str, bool] = {}
        self.findings: list[Finding] = []
        self.exchanges: list[Exchange] = []
        self._report = report
        self._first = first
        self._handshake = handshake
        self._problems: list[_Problem] = []
        opening = sum(e.seconds for e in first.exchanges if e.rpc_method == "initialize")
        usual = opening + report.stages[-1].seconds
        self._wait = round(max(min(first.timeout / 4, _MAX_WAIT), 4 * usual), 1)

    async def run(self) -> list[tuple[Finding, Failure]]:
        """Return the problems that stop agents."""
        where = self._first.target.name
        skipped = []
        for profile in PROFILES:
            agent = self._set_up(profile)
            if agent is None:  # another finding gives the reason
                self.clients[profile.name] = False
                continue
            try:
                problem = await self._problem_of(agent)
            except _Inconclusive:
                skipped.append(agent.name)
                continue
            self.clients[agent.name] = problem is None
            if problem:
                problem.agents.append(agent.name)
                if problem not in self._problems:
                    self._problems.append(problem)
        if skipped:
            self.findings.append(clients.not_checked(where, skipped))
        return [
            (clients.fails(where, p.agents, p.trigger, p.value, p.failure.message, p.failure.hint), p.failure)
            for p in self._problems
        ]

    def _set_up(self, agent: AgentProfile) -> AgentProfile | None:
        """The agent for the server's transport and protocol versions, or None if they rule it out."""
        legacy = self._handshake.legacy
        sse = bool(legacy and isinstance(legacy.channel, LegacySse))
        if agent.discovers and self._handshake.modern:
            return None if self._report.modern_list_failed else replace(agent, tries_sse=sse, listens=False)
        if legacy is None or (sse and not agent.tries_sse) or not self._accepts(agent):
            return None
        may_listen = SESSION_HEADER in legacy.channel.headers or not agent.listens_only_in_session
        return replace(
            agent, discovers=False, tries_sse=sse, listens=agent.listens and may_listen and not sse
        )

    def _accepts(self, agent: AgentProfile) -> bool:
        """Whether the agent accepts the responses that the plain client got before 2026-07-28."""
        assert self._handshake.legacy is not None
        return not (
            self._handshake.notification_rejected
            or missing_from_initialize(self._handshake.legacy.greeting)
            or self._first.quirks.keys() & agent.rejects
        )

    async def _problem_of(self, agent: AgentProfile) -> _Problem | None:
        for trigger, value, _only in differences(agent):
            if trigger in _HANGING and (known := self._known(trigger, value)):
                return known  # there is no time to wait for the same timeout again
        failure = await self._connect(agent)
        if failure is None:
            return None
        if isinstance(failure, replay.Unacceptable):
            return _Problem(failure)
        try:
            for trigger, value, only in [("repeat", None, plain_client(agent)), *differences(agent)]:
                if found := await self._connect(only):
                    return self._known(trigger, value) or _Problem(found, trigger, value)
            # It takes a combination, or it was an accident.
            again = await self._connect(agent)
        except _Inconclusive:
            return _Problem(failure)
        return _Problem(again) if again else None

    def _known(self, trigger: Trigger, value: object) -> _Problem | None:
        return next((p for p in self._problems if (p.trigger, p.value) == (trigger, value)), None)

    async def _connect(self, agent: AgentProfile) -> Failure | None:
        first = self._first
        async with background() as tasks:
            wire = Wire(first.target, tasks, agent.identity, strict=True)
            wire.timeout = self._wait
            wire.deadline = min(anyio.current_time() + self._wait, first.deadline)
            try:
                await wire.within(self._wait, self._list_tools(agent, wire))
            except Failure as failure:
                if first.time_left <= 0 or (failure.exchange and failure.exchange.status == 429):
                    raise _Inconclusive from None
                return failure
            finally:
                await wire.close(min(1, max(0, first.time_left)))
                self.exchanges += wire.exchanges
        return None

    async def _list_tools(self, agent: AgentProfile, wire: Wire) -> None:
        report = self._report
        url = self._handshake.sessions[0].channel.url
        session, tools = await replay.connect(agent, wire, url, lists=bool(report.tools))
        if not report.tools:
            return
        if not tools:
            hint = _("Check the server's log for this request. `--verbose` shows what was sent.")
            raise Failure("bad-tool-list", _("The server has no tools."), hint)
        # Some servers list more tools for a client with more capabilities, or change them by version.
        known: dict[str, JsonObject] = {str(at(tool, "name")): tool for tool in report.tools}
        others = [tool for tool in tools if tool != known.get(str(at(tool, "name")))]
        if others:
            self.findings += checks.check_tools(session, others)
