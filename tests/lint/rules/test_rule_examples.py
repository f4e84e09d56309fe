"""Each rule reports the bad example that `explain` shows, and accepts the good one."""

from pathlib import Path

import pytest

from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.lint.rules.catalog import all_rules
from support.linting import check, lay
from support.project import run
from support.snapshots import assert_snapshot

PROJECT_RULES = [rule for rule in all_rules().values() if rule.scope == "project"]


def options(rule):
    return {"store": "--store" in rule.flags, "host": rule.flags[1] if "--host" in rule.flags else None}


def reported(folder, rule):
    """The rule's findings, and every other warning or error. The demo project has a note of its own."""
    findings = check(folder, notes=True, **options(rule))
    return [finding for finding in findings if finding.rule == rule.name or finding.severity != "note"]


@pytest.mark.parametrize("rule", PROJECT_RULES, ids=lambda rule: rule.name)
def test_bad_example(demo, rule, monkeypatch):
    monkeypatch.chdir(lay(demo, rule.bad))
    findings = reported(Path(), rule)
    ours = [finding for finding in findings if finding.rule == rule.name]
    assert [finding.severity for finding in ours] == [rule.severity]
    assert ours[0].message and ours[0].hint
    assert_snapshot(rule.name, render_findings(ours))
    if "--store" not in rule.flags:
        assert findings == ours, "one cause gives one finding"


@pytest.mark.parametrize("rule", PROJECT_RULES, ids=lambda rule: rule.name)
def test_good_example(demo, rule):
    findings = reported(lay(demo, rule.good), rule)
    assert [f for f in findings if f.rule == rule.name or "--store" not in rule.flags] == []


def test_explain_lists_and_explains():
    listing = run("explain").stdout
    assert all(name in listing for name in all_rules())
    detail = run("explain", "skill-description-cut").stdout
    assert all(part in detail for part in ("Why", "Evidence", "Bad", "Good", "tagged #urgent"))
    unknown = run("explain", "skill-descripton-cut")
    assert unknown.returncode == 2 and "`skill-description-cut`" in unknown.stderr
