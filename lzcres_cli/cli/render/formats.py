"""Findings in machine-readable formats: JSON, GitHub annotations and SARIF."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import quote

from lzcres_cli import __version__
from lzcres_cli.core.findings import Finding, summary
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable
from lzcres_cli.lint.rules.catalog import find_rule


def as_json(findings: Sequence[Finding]) -> dict[str, object]:
    return {
        "version": 1,
        "findings": [finding.as_json() for finding in findings],
        "summary": summary(findings),
    }


def _escape(text: str, separators: str = "") -> str:
    text = printable(text).replace("%", "%25")
    for sign in separators:
        text = text.replace(sign, f"%{ord(sign):02X}")
    return text


def as_annotation(finding: Finding) -> str:
    """A GitHub workflow command."""
    properties: dict[str, object] = {"file": finding.path}
    if place := finding.place:
        properties |= {"line": place.line, "endLine": place.end_line}
        if place.line == place.end_line:  # GitHub rejects columns on a multi-line range
            properties |= {"col": place.column, "endColumn": max(place.column, place.end_column - 1)}
    properties["title"] = f"lzcres ({finding.rule})"
    level = "notice" if finding.severity == "note" else finding.severity
    head = ",".join(f"{key}={_escape(str(value), ':,')}" for key, value in properties.items())
    # The log shows only the message, so it starts with the place.
    message = f"{finding.where}: {finding.rule}: {finding.message}"
    return f"::{level} {head}::{_escape(message)}%0A{_escape(finding.hint)}"


def as_annotations(findings: Sequence[Finding]) -> list[str]:
    """One command for each finding. GitHub keeps only ten of each level, so repeats of a rule go last."""
    counters: defaultdict[str, Iterator[int]] = defaultdict(count)
    return [as_annotation(finding) for finding in sorted(findings, key=lambda f: next(counters[f.rule]))]


def as_sarif(findings: Sequence[Finding]) -> dict[str, object]:
    names = sorted({finding.rule for finding in findings})
    driver = {"name": "lzcres", "version": __version__, "rules": [_sarif_rule(name) for name in names]}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding, names.index(finding.rule)) for finding in findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _sarif_rule(name: str) -> dict[str, object]:
    rule = find_rule(name)
    return {
        "id": name,
        "shortDescription": {"text": _(rule.summary)},
        "fullDescription": {"text": _(rule.why)},
        "help": {"text": f"{_(rule.why)} {_(rule.evidence)}"},
        "defaultConfiguration": {"level": rule.severity},
    }


def _uri(path: str) -> str:
    for flavour in (PurePosixPath, PureWindowsPath):
        if flavour(path).is_absolute():
            return "file:///" + quote(path.lstrip("/"), safe="/:", errors="surrogateescape")
    return quote(path, errors="surrogateescape")


def _sarif_result(finding: Finding, index: int) -> dict[str, object]:
    location: dict[str, object] = {"artifactLocation": {"uri": _uri(finding.path)}}
    if place := finding.place:
        location["region"] = {
            "startLine": place.line,
            "startColumn": place.column,
            "endLine": place.end_line,
            "endColumn": place.end_column,
        }
    # In a SARIF message, square brackets make links.
    text = printable(f"{finding.message} {finding.hint}").replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": finding.rule,
        "ruleIndex": index,
        "level": finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
    }
