"""Expected results for real projects and skills. They are model-labelled."""

import json

import pytest

from support.linting import check, fixed
from support.project import run
from support.sampling import sample

ERRORS = {
    # Its description has 1068 characters; Codex and Hermes truncate it to 1024.
    ("skills/anthropics+skills/claude-api/SKILL.md", "skill-description-long"),
}
VERDICTS = [
    (
        "broken/lazycat-mcp-nested-package-dir",
        "resource-nested",
        "error",
        2,
        "level `cloud.lazycat.app.czyt.lazycat-mcp`",
    ),
    ("broken/easyeda-prefix-trimmed", "endpoint-prefix-cut", "warning", 1, "`/mcp` to `/`"),
    ("broken/penpot-route-trims-mcp", "endpoint-prefix-cut", "warning", 1, "to `/stream`"),
    ("broken/penpot-skill-outlives-provider", "skill-provider-missing", "warning", 1, "/mcp/stream"),
    ("broken/lazycat-mcp-public-path-glob", "public-path-glob", "warning", 1, "/mcp/*"),
    ("broken/lazycat-mcp-public-path-glob", "resource-nested", "error", 2, "too deeply"),
    ("broken/movie-search-name-vs-folder", "skill-name-mismatch", "warning", 1, "lazy-cat-movie-search"),
    ("projects/*smarticky-lzcapp", "min-os-version", "warning", 1, "1.5.0"),
    ("projects/*qiaomu*", "min-os-version", "note", 1, "1.5.2"),
    (
        "projects/*qiaomu*",
        "skill-runtime-path",
        "warning",
        1,
        "skills/cloud.lazycat.app.qiaomu-appreview/netdisk-export",
    ),
    ("projects/*qiaomu*", "skill-path-outside", "warning", 3, "docs/"),
    ("projects/*qiaomu*", "delegate-missing", None, 0, ""),
    ("projects/*obscura", "skill-private-host", "warning", 1, "LAN"),
    ("projects/*obscura", "endpoint-public", "warning", 1, "without a login"),
    ("projects/*movie-search*", "resource-secret", "warning", 1, "password"),
    ("projects/*appstore+lazycat+server", "endpoint-host-forwarded", "note", 1, "probe"),
    ("projects/*lazy-attic", "permission-unknown", "warning", 1, "net.internet"),
    ("projects/*worldcupvoice", "value-type", "warning", 3, "must be"),
    ("projects/microlazy-apps+*briefer*", "build-path-missing", "warning", 1, "lzc-manifest.yml"),
    ("lpk/resource-only", "kind-misspelt", "warning", 1, "`skills`"),
]
REPORTS = {
    "bom": ("skill-bom", 1, True),
    "unquoted-colon": ("yaml-unquoted", 3, True),
    "hash-comment": ("skill-description-cut", 3, True),
    "long-description": ("skill-description-long", 3, False),
    "lowercase-file": ("entry-file-name", 1, False),
    "no-frontmatter": ("skill-frontmatter-missing", 1, False),
}
VALID = [
    "angle-brackets",
    "claude-notes",
    "crlf",
    "flow-metadata",
    "host-keys",
    "folded-description",
    "link-in-code",
]


def test_no_false_errors(corpus):
    done = run("validate", "projects", "skills", "--format", "json", cwd=corpus)
    findings = json.loads(done.stdout)["findings"]
    assert {(f["path"], f["rule"]) for f in findings if f["severity"] == "error"} == ERRORS
    assert "88 projects" in run("validate", "projects", cwd=corpus).stdout
    assert "91 skills" in run("validate", "skills", cwd=corpus).stdout


@pytest.mark.parametrize(
    "flags",
    [("--store", "--host", "spec"), *sample([(), ("--diff",), ("--host", "99agent", "--lang", "zh")])],
)
def test_nothing_in_the_corpus_crashes(corpus, flags):
    packages = sorted(corpus.glob("lpk/*.lpk"))
    assert run("validate", corpus, *packages, *flags).returncode == 1


@pytest.mark.parametrize(("pattern", "rule", "severity", "count", "expected_text"), VERDICTS)
def test_real_projects(corpus, pattern, rule, severity, count, expected_text):
    (folder,) = corpus.glob(pattern)
    findings = [finding for finding in check(folder, notes=True) if finding.rule == rule]
    assert [finding.severity for finding in findings] == [severity] * count
    assert all(expected_text in finding.message + finding.hint for finding in findings)


def test_a_real_password_is_never_printed(corpus):
    (skill,) = corpus.glob("projects/*movie-search*/resources/skills/*/SKILL.md")
    (finding,) = check(skill)
    secret = skill.read_text("utf-8").split("\n")[finding.line - 1][
        finding.column - 1 : finding.place.end_column - 1
    ]
    assert len(secret) >= 6
    for format in ("text", "json", "github", "sarif"):
        assert secret not in run("validate", skill, "--format", format).stdout


@pytest.mark.parametrize("name", REPORTS)
def test_reported_bugs(corpus, name):
    (finding,) = check(corpus / "reports" / name)
    assert (finding.rule, finding.line, bool(finding.edits), finding.severity) == (*REPORTS[name], "error")
    assert "Codex" in finding.message
    assert fixed(corpus / "reports" / name)[1] == ([] if finding.edits else [finding.rule])


@pytest.mark.parametrize("name", VALID)
def test_reported_false_alarms(corpus, name):
    assert check(corpus / "reports" / name, notes=True) == []


@pytest.mark.parametrize(
    ("name", "host", "fails"),
    [
        ("angle-brackets", "claude-ai", True),
        ("claude-notes", "claude-ai", True),
        ("host-keys", "claude-ai", True),
        ("host-keys", "spec", True),
        ("flow-metadata", "spec", True),
        ("angle-brackets", "codex", False),
        ("no-frontmatter", "99agent", False),
        ("bom", "claude", False),
        ("long-description", "openclaw", False),
    ],
)
def test_reports_by_host(corpus, name, host, fails):
    assert {finding.severity for finding in check(corpus / "reports" / name, host=host)} == (
        {"error"} if fails else set()
    )


def test_the_minimal_example_in_the_specification_gets_only_notes(corpus, demo):
    lines = (corpus.parent / "spec/skill-mcp.txt").read_text("utf-8")
    between = lambda start, end: lines[lines.rindex(start) :].partition(end)[0]  # noqa: E731
    (demo / "package.yml").write_text(between("package: cloud", "lzc-build.yml"))
    (demo / "lzc-build.yml").write_text(between("resource_exports:\n", "提供 Skill"))
    (demo / "resources/skills/todo-assistant/SKILL.md").write_text(between("---\nname:", "提供 MCP"))
    assert {finding.severity for finding in check(demo, notes=True)} == {"note"}
