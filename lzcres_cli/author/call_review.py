"""Tells a tool's author what other clients would make of a call."""

from pathlib import Path

from lzcres_cli.box.call.run import Outcome
from lzcres_cli.core.findings import Finding
from lzcres_cli.lint.rules.tool import replies
from lzcres_cli.mcp.client.lookup import current_project
from lzcres_cli.mcp.client.target import Target


def review_call(target: Target, outcome: Outcome) -> list[Finding]:
    """The findings about the arguments and the result, without those that the project ignores."""
    findings = [
        *replies.check_arguments(target.name, outcome.tool, outcome.arguments),
        *replies.check_call(target.name, outcome.result, outcome.tool, outcome.version),
    ]
    if not findings:
        return []
    from lzcres_cli.lint.ignores import drop_ignored  # it loads every rule

    project = current_project(target.package)
    providers = project.providers if project else []
    source = next((each.document.source for each in providers if each.id == target.id), None)
    return drop_ignored(findings, Path(), provider=source)
