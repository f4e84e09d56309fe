"""What the tool rules share: the tool being checked, and builders for their examples."""

import json
from dataclasses import dataclass, field
from typing import Any

from lzcres_cli.core import jsontext
from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.safe import quoted
from lzcres_cli.formats.json_schema import SchemaPath
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.rules.rule import Example

STRING = {"type": "string"}


@dataclass(slots=True)
class ListedTool:
    """One entry of a tool list, and the findings for it."""

    where: str
    label: str  # the quoted name, or the position if there is no name
    definition: dict[str, Any]
    findings: dict[str, Finding] = field(default_factory=dict)

    def report(
        self,
        rule: Rule,
        message: str,
        hint: str,
        path: SchemaPath = (),
        *,
        severity: Severity | None = None,
        **values: object,
    ) -> None:
        """Add a finding, at most once for each rule. `{tool}` and `{field}` are filled in automatically.

        A finding with the rule's own severity replaces one with a lower `severity`.
        """
        earlier = self.findings.get(rule.name)
        if earlier is None or (severity is None and earlier.severity != rule.severity):
            values |= {"tool": self.label, "field": quoted(".".join(path), 120)}
            message, hint = message.format(**values), hint.format(**values)
            self.findings[rule.name] = rule.at(self.where, message, hint, severity=severity)


def quoted_json(value: object) -> str:
    return quoted(jsontext.dumps(value, ensure_ascii=False), 40)


def example(name: object = "add_todo", title: object = STRING, copies: int = 1, **fields: object) -> Example:
    """Build a tool list. `title` is the schema of the tool's only argument, and None omits a field."""
    schema = {"type": "object", "properties": {"title": title}}
    hints = {"destructiveHint": False}
    tool = {"name": name, "description": "Add a todo.", "inputSchema": schema, "annotations": hints, **fields}
    line = json.dumps({key: value for key, value in tool.items() if value is not None})
    return {"tools.json": "[\n  " + ",\n  ".join([line] * copies) + "\n]\n"}
