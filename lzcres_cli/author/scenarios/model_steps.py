"""Runs the `ask` steps that go to a model, and compares what it did with what they expect."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lzcres_cli.author.asking import Transcript, converse, find_providers, working_toolbox
from lzcres_cli.author.scenarios.expect import (
    ExpectationFailed,
    SavedValues,
    check,
    fill,
    fill_text,
    is_subset,
)
from lzcres_cli.author.scenarios.outcome import StepOutcome
from lzcres_cli.author.scenarios.report import AskResult
from lzcres_cli.box.agent.loop import Agent, Step
from lzcres_cli.box.agent.model import Model
from lzcres_cli.box.discovery.resources import Skill
from lzcres_cli.box.toolbox.provider import ToolUse
from lzcres_cli.box.toolbox.toolbox import Toolbox
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.jsontext import JsonObject, compact
from lzcres_cli.core.safe import shorten
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.target import TargetOptions


class ExpectedCall(NamedTuple):
    tool: str
    arguments: JsonObject

    def matches(self, call: Step | ToolUse) -> bool:
        return call.tool == self.tool and is_subset(self.arguments, call.arguments)

    def __str__(self) -> str:
        return f"{self.tool} {compact(self.arguments)}" if self.arguments else self.tool


@dataclass
class Asker:
    """Asks for one scenario. `skills` is None under `--without-skills`."""

    model: Model
    skills: list[Skill] | None
    package: str | None
    options: TargetOptions
    guest: Connection | None
    results: list[AskResult] = field(default_factory=list)

    async def run(self, step: Node, saved: SavedValues) -> None:
        """Raises ExpectationFailed if too few runs pass."""
        runs = _number(step.get("runs"), 1)
        expected = [
            ExpectedCall(
                each.entries["tool"].raw, fill(each.entries["args"], saved) if each.get("args") else {}
            )
            for each in step.items_at("expect", "calls")
        ]
        guest = self.guest if step.text_at("as") == "guest" else None
        providers = find_providers(self.package, self.options)
        # The guest may see fewer tools, or none, so the names are checked against the owner's.
        async with working_toolbox(providers, self.options.connection) as toolbox:
            self._check_names(step, expected, toolbox)
            if guest is None:
                transcripts = await self._converse(step, saved, expected, toolbox, runs)
        if guest:
            async with working_toolbox(providers, guest, may_be_rejected=True) as toolbox:
                transcripts = await self._converse(step, saved, expected, toolbox, runs)
        failures = [
            (each, failure) for each in transcripts if (failure := self._failure(step, saved, expected, each))
        ]
        result = ask_result(step.span.line, transcripts, runs - len(failures))
        self.results.append(result)
        needed = _number(step.get("must_pass"), runs)
        if result.passed < needed:
            transcript, failure = failures[0]
            failure.got = summary(transcript)
            if runs > 1:
                failure.reason = _(
                    "{passed:d} of {runs:d} runs passed, and {needed:d} must.",
                    passed=result.passed,
                    runs=runs,
                    needed=needed,
                )
            raise failure

    async def _converse(
        self, step: Node, saved: SavedValues, expected: list[ExpectedCall], toolbox: Toolbox, runs: int
    ) -> list[Transcript]:
        text = fill_text(step.entries["ask"], saved)
        agents = (
            Agent(self.model, self.skills or (), toolbox, approve=_Permits(expected).use)
            for _run in range(runs)
        )
        return [await converse(agent, text) for agent in agents]

    def _check_names(self, step: Node, expected: list[ExpectedCall], toolbox: Toolbox) -> None:
        """A mistyped name in `not_calls` would always pass, and any other would blame the model."""
        for name in [*(each.tool for each in expected), *_forbidden(step)]:
            if not toolbox.may_have(name):
                hint = _("Run `lzcres probe` to list its tools.")
                raise CheckFailed(_("There is no tool named {name}.", name=name), hint)
        skill = step.get("expect", "skill")
        if skill and skill.value is not False and self.skills is not None:
            require_skill(skill.raw, self.skills)

    def _failure(
        self, step: Node, saved: SavedValues, expected: list[ExpectedCall], transcript: Transcript
    ) -> ExpectationFailed | None:
        for unmet in self._unmet(step, expected, transcript):
            return ExpectationFailed(unmet, "")
        try:
            check(step, StepOutcome(transcript.reply), saved)
        except ExpectationFailed as failure:
            return failure
        return None

    def _unmet(self, step: Node, expected: list[ExpectedCall], transcript: Transcript) -> Iterator[str]:
        if transcript.failure:
            yield _("a reply")
        skill = step.get("expect", "skill")
        if skill and self.skills is not None:
            if skill.value is False and transcript.skills:
                yield _("no skill is read")
            elif skill.value is not False and skill.raw not in transcript.skills:
                yield _("the skill {skill} is read", skill=skill.raw)
        remaining = (call for call in transcript.calls if call.status in ("ok", "error"))
        for each in expected:
            if not any(map(each.matches, remaining)):  # this uses up the calls before it
                yield _("the calls, in this order: {calls!s}", calls="; ".join(map(str, expected)))
        for name in _forbidden(step):
            if any(call.tool == name or call.tool.endswith(f"__{name}") for call in transcript.calls):
                yield _("no call of {tool}", tool=name)
        limit = _number(step.get("expect", "max_calls"), len(transcript.calls))
        if len(transcript.calls) > limit:
            yield _("at most {count:d} calls", count=limit)


class _Permits:
    """A test may run against a box, so a tool that writes runs only as expected, once for each entry."""

    def __init__(self, expected: list[ExpectedCall]) -> None:
        self._left = list(expected)

    def use(self, call: ToolUse) -> bool:
        permit = next((each for each in self._left if each.matches(call)), None)
        if permit:
            self._left.remove(permit)
        return permit is not None


def require_skill(skill_id: str, skills: list[Skill]) -> None:
    ids = [each.id for each in skills]
    if skill_id not in ids:
        hint = _("Available: {ids!s}.", ids=listed(ids)) if ids else ""
        raise CheckFailed(_("There is no skill {skill}.", skill=skill_id), hint)


def ask_result(line: int, transcripts: list[Transcript], passed: int) -> AskResult:
    runs = len(transcripts)
    calls = sum(len(each.calls) for each in transcripts) / runs
    return AskResult(
        line, runs, passed, round(calls, 2), round(sum(each.tokens for each in transcripts) / runs)
    )


def summary(transcript: Transcript) -> str:
    """What the model did, a line for each step."""
    statuses = {"error": _("error"), "invalid": _("error"), "declined": _("declined")}
    lines = []
    for step in transcript.steps:
        if step.skill:
            lines.append(f"{_('skill')} {step.skill}")
            continue
        line = f"{_('call')} {step.tool} {shorten(compact(step.arguments), 200)}"
        lines.append(f"{line} ({statuses[step.status]})" if step.status in statuses else line)
    reply = shorten(" ".join(transcript.reply.split()), 300)
    return "\n".join([*lines, transcript.failure or f"{_('reply')} {reply}"])


def _forbidden(step: Node) -> list[str]:
    return [each.raw for each in step.items_at("expect", "not_calls")]


def _number(node: Node | None, default: int) -> int:
    return int(node.value) if node and isinstance(node.value, int | float) else default
