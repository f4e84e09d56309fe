"""Each rule's report as users see it, so that a change of wording shows in a review."""

import os

from support.project import REPOSITORY

SNAPSHOTS = REPOSITORY / "tests/lint/rules/snapshots"


def assert_snapshot(rule_name, report):
    path, report = SNAPSHOTS / f"{rule_name}.txt", report.rstrip("\n") + "\n"
    assert f"[{rule_name}]" in report
    if os.environ.get("LZCRES_UPDATE_SNAPSHOTS"):
        path.write_bytes(report.encode())
    assert path.exists() and path.read_text("utf-8") == report, "run again with LZCRES_UPDATE_SNAPSHOTS=1"
