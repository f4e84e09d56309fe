"""Runs the tool rules on a server's tool list."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.safe import quoted
from lzcres_cli.lint.rules.tool import arguments, fields, names, portability, size, validity
from lzcres_cli.lint.rules.tool.listed import ListedTool


def check(where: str, tools: Sequence[Any], server: str, classic: bool = True) -> list[Finding]:
    """Check a tool list as the server sent it.

    `server` is the agent's name for the server. `classic` means a protocol version before 2026-07-28.
    """
    findings = list(size.check_list(where, tools))
    counts = Counter(map(name_of, tools))
    for number, definition in enumerate(tools, 1):
        if (name := name_of(definition)) is None:
            tool = ListedTool(where, f"#{number}", {})
            fields.report_unnamed(tool)
        else:
            tool = ListedTool(where, quoted(name), definition)
            names.check(tool, server, counts.pop(name, 1))
            _check_definition(tool, classic)
        findings += tool.findings.values()
    findings += fields.check_annotations(where, tools)
    return list(dict.fromkeys(findings))


def name_of(tool: object) -> str | None:
    name = tool.get("name") if isinstance(tool, dict) else None
    return name if isinstance(name, str) else None


def _check_definition(tool: ListedTool, classic: bool) -> None:
    # The schema rules would report a malformed field a second time.
    well_formed = fields.check_types(tool, classic)
    fields.check_description(tool)
    size.check_description(tool)
    if fields.check_input_type(tool) and well_formed:
        validity.check_input(tool)
        portability.check(tool)
        arguments.check(tool)
    if fields.check_output_type(tool, classic) and well_formed:
        validity.check_output(tool, classic)
