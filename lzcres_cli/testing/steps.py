"""Runs the steps of a scenario, with one session for each provider and user."""

import os
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any

from lzcres_cli.client.connection import Connection
from lzcres_cli.client.failure import Failure
from lzcres_cli.client.listing import find_tool
from lzcres_cli.client.opening import open_wire, start_session
from lzcres_cli.client.session import Session
from lzcres_cli.client.target import Target
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import did_you_mean, nearest, quoted
from lzcres_cli.project.address import TICKET_HEADER
from lzcres_cli.project.tests import UNIQUE
from lzcres_cli.protocol.messages import at
from lzcres_cli.protocol.schema import properties_of
from lzcres_cli.rules.tool.replies import NOT_CHECKED, check_call
from lzcres_cli.testing.ask import ask
from lzcres_cli.testing.expect import ExpectationFailed, SavedValues, StepOutcome, check, fill, fill_text
from lzcres_cli.yaml.nodes import Node

GUEST_VARIABLE = "LZCRES_GUEST_TICKET"


@dataclass
class User:
    """One user's session with one provider."""

    session: Session
    tools: dict[str, Any]

    async def find(self, name: str) -> dict[str, Any] | None:
        """The tool of this name. One that has to be searched for is remembered."""
        if name not in self.tools and (tool := await find_tool(self.session, [*self.tools.values()], name)):
            self.tools[name] = tool
        return self.tools.get(name)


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
        self._guest = guest
        self._users: dict[tuple[str, bool], User | CheckFailed] = {}

    async def user(self, target: Target, as_guest: bool = False) -> User:
        key = target.id, as_guest
        if key not in self._users:
            if as_guest and self._guest:
                target = replace(target, connection=self._guest)
            wire = await self.enter_async_context(open_wire(target))
            try:
                session = await start_session(wire)
                tools = await wire.within(target.connection.timeout, session.list_tools())
                self._users[key] = User(session, {tool["name"]: tool for tool in tools})
            except CheckFailed as failure:
                self._users[key] = failure
        if isinstance(user := self._users[key], CheckFailed):
            raise user
        return user

    async def call(self, target: Target, name: str, arguments: dict[str, Any], as_guest: bool) -> StepOutcome:
        """The tool's answer, or the app's rejection. Raises CheckFailed for anything else."""
        try:
            user = await self.user(target, as_guest)
            result = await user.session.call_tool(name, arguments, timeout=target.connection.timeout)
        except Failure as failure:
            if not failure.rejected:
                raise
            outcome = StepOutcome("\n".join([failure.message, *failure.evidence_lines()]), is_error=True)
        else:
            for finding in check_call("", result, user.tools.get(name, {}), user.session.version):
                if finding.rule != NOT_CHECKED.name:
                    raise CheckFailed(finding.message, finding.hint)
            texts = (
                at(block, "text") or at(block, "resource", "text") for block in result.get("content", ())
            )
            text = "\n".join(text for text in texts if isinstance(text, str))
            outcome = StepOutcome(text, result.get("structuredContent"), bool(result.get("isError")))
        await self._check_names(target, name, arguments, as_guest, outcome)
        return outcome

    async def _check_names(
        self, target: Target, name: str, arguments: dict[str, Any], as_guest: bool, outcome: StepOutcome
    ) -> None:
        """A mistyped tool or argument also gives an error, which must not pass for the expected one."""
        tools: dict[str, Any] | None = None
        for guest in dict.fromkeys((as_guest, False)):  # the guest may not see all of the owner's tools
            with suppress(CheckFailed):
                user = await self.user(target, guest)
                found, tools = await user.find(name), user.tools
                if found:
                    break
        if tools is None:
            return
        if name not in tools:
            close = nearest(name, tools, 0.6)
            if outcome.is_error:
                message = _("{provider} has no tool {tool}.").format(provider=target.name, tool=quoted(name))
                hint = did_you_mean(close) if close else _("Run `lzcres probe` to list its tools.")
                raise CheckFailed(message, hint)
            return
        declared = properties_of(tools[name]["inputSchema"])
        for key in arguments:
            if key not in declared and (close := nearest(key, declared.keys() - arguments.keys(), 0.7)):
                message = _("The tool {tool} has no argument {key}.")
                raise CheckFailed(message.format(tool=quoted(name), key=quoted(key)), did_you_mean(close))


async def run_steps(
    steps: list[Node], sessions: Sessions, target: Callable[[], Target], timeout: float
) -> tuple[Node, ExpectationFailed | CheckFailed] | None:
    """The first step that fails, and why. After it, only the steps marked `always` run."""
    saved: SavedValues = {UNIQUE: os.urandom(4).hex()}
    failed = None
    for step in steps:
        if failed and step.text_at("always") != "true":
            continue
        try:
            check(step, await _run_step(step, saved, sessions, target, timeout), saved)
        except (ExpectationFailed, CheckFailed) as error:
            failed = failed or (step, error)
        except KeyError:
            if not failed:  # otherwise, the step that would have saved the value did not run
                raise
    return failed


async def _run_step(
    step: Node, saved: SavedValues, sessions: Sessions, target: Callable[[], Target], timeout: float
) -> StepOutcome:
    keys = step.entries
    if "ask" in keys:
        return await ask(fill_text(keys["ask"], saved), keys["user"].value, timeout)
    arguments = fill(keys["args"], saved) if step.get("args") else {}
    return await sessions.call(target(), keys["call"].raw, arguments, step.text_at("as") == "guest")
