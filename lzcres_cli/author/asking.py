"""Gives a project's skills and tools to a model, for `lzcres ask` and `lzcres test`."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.box.agent.loop import Agent, NoReply, Step
from lzcres_cli.box.discovery.resources import Provider, Skill, discover, skill_at
from lzcres_cli.box.toolbox.toolbox import Toolbox, toolbox_over
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.lookup import Unusable, current_project, find_targets
from lzcres_cli.mcp.client.target import TargetOptions
from lzcres_cli.mcp.protocol.names import server_names
from lzcres_cli.mcp.protocol.policy import Policy
from lzcres_cli.project.tree import FolderTree

MAX_TOOLS = 100  # as in the chat template
_REJECTIONS = ("unauthorized", "login-required")


@dataclass(frozen=True, slots=True)
class Transcript:
    """What a model did with one request."""

    steps: list[Step]
    reply: str
    failure: str  # why there is no reply
    tokens: int
    seconds: float

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.tool != "read_skill"]

    @property
    def skills(self) -> list[str]:
        return [step.skill for step in self.steps if step.skill]


async def converse(agent: Agent, text: str) -> Transcript:
    started = time.monotonic()
    reply = ""
    failure = ""
    try:
        reply = await agent.answer([{"role": "user", "content": text}])
    except NoReply as error:
        failure = error.message
    return Transcript(agent.steps, reply, failure, agent.tokens, time.monotonic() - started)


def find_skills(package: str | None, root: Path | None) -> list[Skill]:
    if root:
        return list(discover(root).skills)
    project = current_project(package)
    if project is None:
        return []
    return [skill_at(FolderTree(Path()), each.folder, project.package or "") for each in project.skills()]


def find_providers(package: str | None, options: TargetOptions) -> list[Provider]:
    """Those of the package or the project, or else all that are installed. There may be none."""
    project = current_project(package)
    is_addressed = options.connection.url or options.endpoint
    if project and not (project.providers or is_addressed):
        return []
    if not (project or package or is_addressed) and options.root:
        return [each for each in discover(options.root).providers if options.provider in (None, each.id)]
    endpoints = {}
    for target in find_targets(package, options):
        if isinstance(target, Unusable):
            raise target
        endpoints[target.package, target.id] = target.endpoint
    names = server_names(endpoints)
    return [Provider(*key, endpoint, names[key]) for key, endpoint in endpoints.items()]


@asynccontextmanager
async def working_toolbox(
    providers: list[Provider], connection: Connection, may_be_rejected: bool = False
) -> AsyncIterator[Toolbox]:
    """Raises CheckFailed if a provider fails: what a model does without its tools shows nothing."""
    async with toolbox_over(providers, connection, Policy(), MAX_TOOLS) as toolbox:
        for problem in toolbox.problems:
            if not (may_be_rejected and problem.cause in _REJECTIONS):
                raise CheckFailed(problem.message, problem.hint)
        yield toolbox
