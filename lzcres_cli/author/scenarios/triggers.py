"""Runs a trigger list: requests that should, or should not, make a model read a skill."""

import time
from dataclasses import replace

from lzcres_cli.author.asking import Transcript, converse, working_toolbox
from lzcres_cli.author.scenarios.model_steps import ask_result, require_skill, summary
from lzcres_cli.author.scenarios.report import STEP_FAILED, Result
from lzcres_cli.box.agent.loop import Agent
from lzcres_cli.box.agent.model import Model
from lzcres_cli.box.discovery.resources import Skill
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.project.triggers import Trigger, TriggerList

RUNS = 3


async def run_triggers(file: TriggerList, model: Model, skills: list[Skill]) -> Result:
    """The model gets every skill, and no tool, so nothing else has to run."""
    try:
        require_skill(file.skill, skills)
    except CheckFailed as error:
        hint = sentences(_("Name a trigger list after its skill."), error.hint)
        return replace(Result.of_error(file.path, error), hint=hint)
    started = time.monotonic()
    result = Result(file.path, steps=len(file.triggers))
    missed = []
    async with working_toolbox([], Connection()) as toolbox:
        for trigger in file.triggers:
            runs = [await converse(Agent(model, skills, toolbox), trigger.query) for _run in range(RUNS)]
            wrong = [each for each in runs if (file.skill in each.skills) != trigger.should_trigger]
            result.asks.append(ask_result(trigger.line, runs, RUNS - len(wrong)))
            if len(wrong) > RUNS / 2:
                missed.append(trigger)
                result.details += _explanation(trigger, wrong)
    result.seconds = time.monotonic() - started
    if missed:
        result.cause = STEP_FAILED
        result.line = missed[0].line
        result.message = _(
            "{missed:d} of {count:d} queries failed.", missed=len(missed), count=len(file.triggers)
        )
        result.hint = _("A model chooses by the skill's description. Say there when to use it, and when not.")
    return result


def _explanation(trigger: Trigger, wrong: list[Transcript]) -> list[str]:
    counts = {"query": trigger.query, "wrong": len(wrong), "runs": RUNS}
    if trigger.should_trigger:
        line = _("{query:.200} did not trigger the skill in {wrong:d} of {runs:d} runs:", **counts)
    else:
        line = _("{query:.200} triggered the skill in {wrong:d} of {runs:d} runs:", **counts)
    return [line, *(f"  {each}" for each in summary(wrong[0]).split("\n"))]
