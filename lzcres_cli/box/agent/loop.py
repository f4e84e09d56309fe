"""Calls the model, runs the tools that it asks for, and repeats until it replies."""

import html
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from lzcres_cli.box.agent.model import Model
from lzcres_cli.box.discovery.prompt import skills_prompt
from lzcres_cli.box.discovery.resources import Skill
from lzcres_cli.box.toolbox import functions
from lzcres_cli.box.toolbox.provider import ToolUse
from lzcres_cli.box.toolbox.toolbox import Toolbox
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject

MAX_ROUNDS = 12
MAX_CALLS_AT_ONCE = 16
# The model reads these, so they are not translated.
INSTRUCTIONS = "You help the user with the apps on their Lazycat Microserver. Answer in the user's language."
_DECLINED = "Error: the user declined this call. Do not try it again unless they ask."
_TOO_MANY = f"Error: this call did not run. Make at most {MAX_CALLS_AT_ONCE} calls at once."
_UNAVAILABLE = "The tools of these apps are unavailable. Say so if the user needs one."
_READ_SKILL = {
    "name": "read_skill",
    "description": "Read a skill's SKILL.md, or another file in that skill's folder.",
    "inputSchema": {
        "type": "object",
        "properties": {"path": {"type": "string", "description": "The file's absolute path."}},
        "required": ["path"],
    },
}


class NoReply(CheckFailed):
    """The model never stopped calling tools."""


@dataclass(frozen=True, slots=True)
class Step:
    """One call that a model made, and what it got."""

    tool: str  # the tool's own name, even if it ran through `call_tool`; or `read_skill`
    arguments: dict[str, Any]
    status: Literal["ok", "error", "declined", "invalid"]  # an invalid call reaches no tool
    result: str
    skill: str | None = None  # the id of the skill that it read
    seconds: float = 0


class Agent:
    """A model with skills, and with the tools of a toolbox that is open.

    `approve` decides whether a tool that is not read-only runs. If it raises, `answer` stops, and a later
    `answer` with the same messages goes on from that call.
    """

    def __init__(
        self,
        model: Model,
        skills: Iterable[Skill],
        toolbox: Toolbox,
        *,
        approve: Callable[[ToolUse], bool] = lambda _use: False,
        on_step: Callable[[Step], None] = lambda _step: None,
        instructions: str = INSTRUCTIONS,
    ) -> None:
        self.steps: list[Step] = []
        self.tokens = 0
        self._model = model
        self._skills = tuple(skills)
        self._toolbox = toolbox
        self._approve = approve
        self._on_step = on_step
        failed = [f"- {problem.package}: {problem.cause}" for problem in toolbox.problems]
        parts = [instructions, skills_prompt(self._skills), toolbox.instructions]
        parts += ["\n".join([_UNAVAILABLE, *failed])] if failed else []
        self._system = {"role": "system", "content": "\n\n".join(filter(None, parts))}
        self._tools = ([functions.definition(_READ_SKILL)] if self._skills else []) + toolbox.definitions

    async def answer(self, messages: list[dict[str, Any]]) -> str:
        """The model's reply. What is said on the way is added to `messages`. Raises LzcresError."""
        for _round in range(MAX_ROUNDS):
            await self._answer_calls(messages)
            message, tokens = await self._model.complete([self._system, *messages], self._tools)
            self.tokens += tokens
            messages.append(message)
            if "tool_calls" not in message:
                return re.sub(r"(?s)\A\s*<think>.*?</think>", "", message["content"]).strip()
        raise NoReply(_("The model was still calling tools after {count:d} rounds.", count=MAX_ROUNDS))

    async def _answer_calls(self, messages: list[JsonObject]) -> None:
        """Run the calls of the model's last message that have no result yet."""
        answered = next(number for number, each in enumerate(reversed(messages)) if each["role"] != "tool")
        calls = messages[-1 - answered].get("tool_calls", [])
        for number, call in enumerate(calls[answered:], answered):
            started = time.monotonic()
            step = await self._run(call, is_extra=number >= MAX_CALLS_AT_ONCE)
            messages.append(functions.answer(call, step.result, step.status != "ok"))
            self.steps.append(replace(step, seconds=time.monotonic() - started))
            self._on_step(self.steps[-1])

    async def _run(self, call: JsonObject, is_extra: bool) -> Step:
        name = call["function"]["name"]
        try:
            arguments = functions.parse_arguments(call["function"]["arguments"])
        except LzcresError as error:
            call["function"]["arguments"] = "{}"  # some APIs reject a history with broken JSON
            return Step(name, {}, "invalid", f"Error: {error.message}")
        if is_extra:
            return Step(name, arguments, "invalid", _TOO_MANY)
        if name == _READ_SKILL["name"] and self._skills:
            return self._read_skill(arguments)
        use = self._toolbox.use(call)
        if use and not (use.read_only or self._approve(use)):
            return Step(use.tool, use.arguments, "declined", _DECLINED)
        result, failed = await self._toolbox.text_of(call, timeout=self._model.timeout)
        if use is None:  # a search, or a name that no tool has
            return Step(name, arguments, "invalid" if failed else "ok", result)
        return Step(use.tool, use.arguments, "error" if failed else "ok", result)

    def _read_skill(self, arguments: JsonObject) -> Step:
        path = Path(html.unescape(str(arguments.get("path"))))  # as it is written in the prompt
        skill = next((each for each in self._skills if path.is_relative_to(each.path.parent)), None)
        if skill is None:
            return Step(
                "read_skill", arguments, "error", "Error: `path` must be a file of an available skill."
            )
        try:
            text = functions.truncate(skill.read(str(path)), functions.MAX_RESULT)
        except LzcresError as error:
            return Step("read_skill", arguments, "error", f"Error: {error.message}")
        return Step("read_skill", arguments, "ok", text, skill.id)
