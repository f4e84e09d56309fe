"""Checks that have yet to move beside their rules."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.skill.tool_use import check_tool_use
from lzcres_cli.lint.rules.subjects import ProjectSubject


@check
def _tool_use(subject: ProjectSubject) -> Iterator[Finding]:
    if subject.project.providers:
        yield from check_tool_use(subject.project, [])
