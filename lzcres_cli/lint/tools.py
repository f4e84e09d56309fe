"""Runs the tool rules on a server's tool list."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from lzcres_cli.core.findings import Finding
from lzcres_cli.lint.rules.rule import Check, checks_for, run_checks
from lzcres_cli.lint.rules.tool.fields import unnamed
from lzcres_cli.lint.rules.tool.listed import ToolListSubject, ToolSubject, name_of

# These findings have no line to sort by, so they follow a tool's definition. Other modules come last.
_READING_ORDER = ("names", "fields", "size", "validity", "portability", "arguments", "output")


def lint_tools(where: str, tools: Sequence[Any], server: str, classic: bool = True) -> list[Finding]:
    """Check a tool list as the server sent it.

    `server` is the agent's name for the server. `classic` means a protocol version before 2026-07-28.
    """
    overall = run_checks(ToolListSubject(where, tools))
    findings = [finding for finding in overall if finding.severity != "note"]
    checks = sorted(checks_for(ToolSubject), key=_position)
    counts = Counter(map(name_of, tools))
    for number, definition in enumerate(tools, 1):
        name = name_of(definition)
        if name is None:
            findings.append(unnamed(where, number))
            continue
        tool = ToolSubject(where, name, definition, server, classic, copies=counts.pop(name, 1))
        findings += _worst_of_each_rule(tool, checks)
    findings += [finding for finding in overall if finding.severity == "note"]
    return list(dict.fromkeys(findings))


def _position(check: Check) -> int:
    module = check.__module__.rpartition(".")[2]
    return _READING_ORDER.index(module) if module in _READING_ORDER else len(_READING_ORDER)


def _worst_of_each_rule(tool: ToolSubject, checks: list[Check]) -> list[Finding]:
    """One mistake in a schema generator repeats in many fields, so each rule reports a tool once."""
    worst: dict[str, Finding] = {}
    for check in checks:
        for finding in check(tool):
            earlier = worst.get(finding.rule)
            if earlier is None or (earlier.severity == "note" and finding.severity != "note"):
                worst[finding.rule] = finding
    return list(worst.values())
