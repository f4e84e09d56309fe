"""The snapshots folder matches the rule catalog."""

from lzcres_cli.lint.rules.catalog import all_rules
from support.snapshots import SNAPSHOTS


def test_every_rule_has_a_snapshot():
    assert [name for name in all_rules() if not (SNAPSHOTS / f"{name}.txt").is_file()] == []


def test_every_snapshot_belongs_to_a_rule():
    expected = {f"{name}.txt" for name in all_rules()}
    assert sorted(path.name for path in SNAPSHOTS.iterdir() if path.name not in expected) == []
