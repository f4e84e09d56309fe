"""Runs the steps of a scenario, with one session for each provider and user."""

import os
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

from lzcres_cli.author.scenarios.agent99 import ask
from lzcres_cli.author.scenarios.expect import (
    ExpectationFailed,
    SavedValues,
    check,
    fill,
    fill_text,
    values_to_save,
)
from lzcres_cli.author.scenarios.model_steps import Asker
from lzcres_cli.author.scenarios.outcome import StepOutcome, of_rejection, of_result
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, did_you_mean, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.json_schema import properties_of
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.tool.replies import NOT_CHECKED, check_call
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.failure import Failure, RpcError
from lzcres_cli.mcp.client.opening import open_wire, start_session
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.protocol import fronts
from lzcres_cli.project.address import TICKET_HEADER
from lzcres_cli.project.tests import UNIQUE, asks_a_model

GUEST_VARIABLE = "LZCRES_GUEST_TICKET"


class FailedStep(NamedTuple):
    step: Node
    error: ExpectationFailed | CheckFailed


@dataclass
class User:
    """One user's session with one provider."""

    session: Session
    tools: dict[str, JsonObject]  # the whole list, if the server gives it

    @property
    def partial(self) -> bool:
        """Whether the server has tools that it offers only through its search."""
        return fronts.is_search_front(self.tools.values())

    async def find(self, name: str) -> JsonObject | None:
        """The tool of this name, which may have to be searched for."""
        try:
            return self.tools.get(name) or await self.session.find_tool([*self.tools.values()], name)
        except RpcError:  # another server's search may take other arguments
            return None

    async def call(self, name: str, arguments: JsonObject) -> StepOutcome:
        outcome = await self._call(name, arguments)
        only_inside = name not in self.tools and self.partial and fronts.CALL_TOOL in self.tools
        if only_inside and outcome.names_unknown_tool:
            return await self._call(fronts.CALL_TOOL, {"name": name, "arguments": arguments})
        return outcome

    async def _call(self, name: str, arguments: JsonObject) -> StepOutcome:
        session = self.session
        timeout = session.wire.target.connection.timeout
        try:
            result = await session.call_tool(name, arguments, timeout=timeout)
        except Failure as failure:
            if not failure.rejected:
                raise
            return of_rejection(failure)
        outcome = of_result(result)
        for finding in check_call("", result, self.tools.get(name, {}), session.version):
            if finding.rule != NOT_CHECKED.name:
                raise CheckFailed(finding.message, finding.hint)
            outcome.unchecked.append(finding)
        if outcome.is_error and (problems := await session.wire.within(timeout, session.health())):
            outcome.outage = sentences(*(problem.message for problem in problems))
        return outcome


def guest_connection(owner: Connection) -> Connection:
    """The owner's route with the guest's ticket."""
    headers = tuple(header for header in owner.headers if header[0].lower() != TICKET_HEADER.lower())
    guest = replace(owner, ticket=os.environ.get(GUEST_VARIABLE), ticket_file=None, headers=headers)
    hint = _("Run the tests under `lzcres dev`, or set LZCRES_GUEST_TICKET to a second user's ticket.")
    if not guest.current_ticket():
        raise UsageError(_("A step runs as the guest, but LZCRES_GUEST_TICKET is not set."), hint)
    if guest.current_ticket() == (owner.current_ticket() or owner.header(TICKET_HEADER)):
        raise UsageError(_("The guest and the owner have the same ticket."), hint)
    return guest


class Sessions(AsyncExitStack):
    """Opens each session once. A provider that cannot be opened is not tried again."""

    def __init__(self, guest: Connection | None) -> None:
        super().__init__()
        self.guest = guest
        self._users: dict[tuple[str, bool], User | CheckFailed] = {}

    async def user(self, target: Target, as_guest: bool = False) -> User:
        key = target.id, as_guest
        if key not in self._users:
            if as_guest and self.guest:
                target = replace(target, connection=self.guest)
            wire = await self.enter_async_context(open_wire(target))
            try:
                session = await start_session(wire)
                tools = await wire.within(target.connection.timeout, session.list_tools(whole=True))
                self._users[key] = User(session, {tool["name"]: tool for tool in tools})
            except CheckFailed as failure:
                self._users[key] = failure
        user = self._users[key]
        if isinstance(user, CheckFailed):
            raise user
        return user

    async def call(self, target: Target, name: str, arguments: JsonObject, as_guest: bool) -> StepOutcome:
        """The tool's answer, or the app's rejection. Raises CheckFailed for anything else."""
        try:
            user = await self.user(target, as_guest)
        except Failure as failure:
            if not (as_guest and failure.rejected):
                raise
            user = await self.user(target)  # a provider that rejects everybody proves nothing
            outcome = of_rejection(failure)
        else:
            outcome = await user.call(name, arguments)
        await self._check_names(user, fronts.layers(name, arguments), outcome)
        return outcome

    async def _check_names(self, user: User, calls: list[fronts.Call], outcome: StepOutcome) -> None:
        """A mistyped tool or argument also gives an error, which must not pass for the expected one."""
        target = user.session.wire.target
        name, arguments = calls[-1]
        tool = await user.find(name)
        if tool is None and outcome.is_error:
            owner = await self.user(target)  # the guest may not see all of the owner's tools
            tool = await owner.find(name) if owner is not user else None
            if tool is None:
                _check_unlisted(owner, calls, outcome)
        if tool:
            _check_arguments(tool, arguments, outcome)


def _check_unlisted(user: User, calls: list[fronts.Call], outcome: StepOutcome) -> None:
    """Judge the error of a tool that was not found."""
    name = calls[-1].name
    # A whole list omits the search tools, and another server's `call_tool` may run tools of any name.
    may_exist = user.partial or name in fronts.FRONT_TOOLS or (len(calls) > 1 and calls[0].name in user.tools)
    if may_exist and not outcome.names_unknown_tool:
        message = _(
            "The server does not list {tool}, so the error may mean that it has no such tool.", tool=name
        )
        outcome.doubt = message
        return
    close = nearest(name, user.tools, 0.6)
    provider = user.session.wire.target.name
    message = _("{provider!s} has no tool {tool}.", provider=provider, tool=name)
    raise CheckFailed(message, did_you_mean(close) if close else _("Run `lzcres probe` to list its tools."))


def _check_arguments(tool: JsonObject, arguments: JsonObject, outcome: StepOutcome) -> None:
    schema = tool["inputSchema"]
    declared = properties_of(schema)
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    for key in arguments:
        if key in declared:
            continue
        message = _("The tool {tool} has no argument {key}.", tool=tool["name"], key=key)
        if close := nearest(key, declared.keys() - arguments.keys(), 0.7):
            raise CheckFailed(message, did_you_mean(close))
        if any(str(each) not in arguments for each in required):  # it was probably renamed
            outcome.doubt = message


class StepsRun:
    """The steps of one scenario. After a failure, only those with `always` run."""

    def __init__(
        self, sessions: Sessions, target: Callable[[], Target], timeout: float, asker: Asker | None
    ) -> None:
        self.failed: FailedStep | None = None  # the first
        self.unchecked: list[Finding] = []
        self.skipped = 0
        self._sessions = sessions
        self._target = target
        self._timeout = timeout
        self._asker = asker
        self._saved: SavedValues = {UNIQUE: os.urandom(4).hex()}

    async def run(self, steps: list[Node], skip_ask: bool) -> None:
        is_cut_short = False
        for step in steps:
            is_cleanup = step.text_at("always") == "true"
            if skip_ask and step.get("ask"):
                self.skipped += 1
                # Later steps would look for what the model should have changed or said.
                is_cut_short |= bool(step.get("expect", "calls") or step.get("save"))
            elif is_cut_short:
                self.skipped += 1
                if is_cleanup:
                    await self._try(step, values_may_be_missing=True)
            elif is_cleanup or not self.failed:
                failure = await self._try(step, values_may_be_missing=bool(self.failed))
                self.failed = self.failed or failure

    async def _try(self, step: Node, values_may_be_missing: bool) -> FailedStep | None:
        try:
            await self._run(step)
        except (ExpectationFailed, CheckFailed) as error:
            return FailedStep(step, error)
        except KeyError:
            if not values_may_be_missing:
                raise
        return None

    async def _run(self, step: Node) -> None:
        if asks_a_model(step):
            assert self._asker
            await self._asker.run(step, self._saved)
            return
        outcome = await self._outcome(step)
        for found in outcome.unchecked:
            self.unchecked.append(NOT_CHECKED.at(step, found.message, found.hint, severity=found.severity))
        check(step, outcome, self._saved)
        self._saved.update(values_to_save(step, outcome))

    async def _outcome(self, step: Node) -> StepOutcome:
        keys = step.entries
        if "ask" in keys:
            return await ask(fill_text(keys["ask"], self._saved), keys["user"].value, self._timeout)
        arguments = fill(keys["args"], self._saved) if step.get("args") else {}
        as_guest = step.text_at("as") == "guest"
        return await self._sessions.call(self._target(), keys["call"].raw, arguments, as_guest)
