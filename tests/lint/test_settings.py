"""`.lzcres.yml` and suppression comments."""

import json
import os
import subprocess
import sys

import jsonschema
import pytest
import yaml

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.source import Source
from lzcres_cli.lint.ignores import drop_ignored
from lzcres_cli.lint.rules.catalog import find_rule
from lzcres_cli.lint.settings import KEYS, find_settings
from lzcres_cli.project.hosts.registry import HOSTS
from lzcres_cli.project.rules import examples as ex
from support.linting import check, fixed, lay, rules
from support.project import REPOSITORY, run

SCHEMA = json.loads((REPOSITORY / "schemas/lzcres.schema.json").read_bytes())
MISNAMED = {
    f"{folder}/SKILL.md": ex.skill_text(f"name: name-{number}\n" + ex.DESCRIPTION)
    for number, folder in enumerate(("skills/old-a", "skills/new", "更多/skills/b"))
}


@pytest.mark.parametrize("template", ["exclude: [{}]", "per-file-ignores: {{{}: [skill-name-mismatch]}}"])
@pytest.mark.parametrize(
    ("pattern", "reported"),
    [
        ("skills/old-*", "new b"),
        ("./skills/old-a/", "new b"),
        ("skills\\old-a", "new b"),
        ("old-?", "new b"),
        ("skills", ""),
        ("/skills", "b"),
        ("skills/*/SKILL.md", "b"),
        ("**/skills/**/*.md", ""),
        ("更多/**", "new old-a"),
        ("skills/*.md", "new old-a b"),
        ("old", "new old-a b"),
    ],
)
def test_path_patterns(tmp_path, monkeypatch, template, pattern, reported):
    settings = template.format(json.dumps(pattern))
    jsonschema.validate(yaml.safe_load(settings), SCHEMA)
    lay(tmp_path, {**MISNAMED, ".lzcres.yml": settings})
    monkeypatch.chdir(tmp_path / "skills")  # patterns are relative to the file, not to the current folder
    assert sorted(finding.path.split("/")[-2] for finding in check(tmp_path)) == sorted(reported.split())


def test_patterns_match_whatever_the_locale_and_the_form_of_an_accent(tmp_path):
    lay(tmp_path, {"技能-e\u0301/SKILL.md": "", ".lzcres.yml": "exclude: [技能-é]"})
    ascii_locale = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([sys.executable, "-m", "lzcres_cli", "validate"], cwd=tmp_path, env=ascii_locale)
    assert done.returncode == 0


def test_other_rules_still_apply_and_excluded_files_are_not_fixed(tmp_path):
    broken = "\n" + ex.skill_text()
    settings = "per-file-ignores:\n  a: [skill-name-mismatch]\nexclude: [b, app]\n"
    lay(
        tmp_path,
        {"a/SKILL.md": broken, "b/SKILL.md": broken, "app/lzc-build.yml": "[", ".lzcres.yml": settings},
    )
    assert rules(tmp_path) == ["skill-frontmatter-fence"]
    assert fixed(tmp_path / "b", unsafe=True) == ({}, [])


def test_settings_beside_a_skill_apply_when_its_parent_is_checked(tmp_path):
    lay(tmp_path, {**MISNAMED, "skills/.lzcres.yml": "ignore: [skill-name-mismatch]\n"})
    assert [finding.path.split("/")[-2] for finding in check(tmp_path)] == ["b"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ignore:\n  - skill-bom: [a]\n", ":2: Expected a list of rule names"),
        ("ignore:\n  skill-bom: true\n", "per-file-ignores"),
        ("ignore: skill-bom\n", "Expected a list"),
        ("ignore: [~]\n", "Expected a list"),
        ("per_file_ignores: {}\n", "Did you mean `per-file-ignores`?"),
        ("per-file-ignores: [a]\n", "must map path patterns"),
        ("per-file-ignores: {a: skill-bom}\n", "Expected a list"),
        ("exclude: a\n", "list of path patterns"),
        ("exclude: ['!a']\n", "Negation"),
        ("exclude: [../a]\n", "Invalid path pattern"),
        ("host: [codex]\n", "Unknown host `[codex]`"),
        ("- a\n", "Invalid setting"),
    ],
)
def test_the_reader_and_the_schema_reject_the_same_mistakes(tmp_path, text, expected):
    with pytest.raises(UsageError) as caught:
        find_settings(lay(tmp_path, {".lzcres.yml": text}))
    assert expected in f"{caught.value.message} {caught.value.hint}"
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(text))


def test_the_schema_lists_every_key_and_host():
    assert set(SCHEMA["properties"]) == set(KEYS)
    assert set(SCHEMA["properties"]["host"]["enum"]) == {*HOSTS, None}


def test_an_unknown_rule_in_a_comment_is_a_finding(demo):
    lay(demo, {ex.MCP: "endpoint: /mcp # lzcres: ignore[skill-bom, nope]\n"})
    done = run("validate", ex.MCP, "--format", "json", cwd=demo)
    found = [(f["rule"], f["column"]) for f in json.loads(done.stdout)["findings"] if f["severity"] != "note"]
    assert (done.returncode, found) == (0, [("ignore-unknown-rule", 44)])


def test_only_reported_errors_count_towards_the_limit(demo):
    links = "".join(f"[a](../{number}.md)\n\n" for number in range(400))
    assert rules(lay(demo, ex.skill(body=links))) == ["skill-path-outside"] * 400
    lay(demo, ex.skill(body=links.replace("../", "")))
    assert rules(demo, ignore=frozenset({"skill-link-missing"})) == []
    assert sorted(rules(demo)) == ["skill-link-missing"] * 300 + ["yaml-limit"]


def test_ignoring_a_misnamed_file_keeps_the_other_checks(demo):
    manifest = ex.manifest()["lzc-manifest.yml"]
    lay(demo, {"package.yml": "package: A\nversion: 1.0.0\n", "lzc-manifest.yaml": manifest})
    assert "project-file-name" in rules(demo)
    assert rules(demo, ignore=frozenset({"project-file-name"})) == ["package-id-invalid"]


def test_a_finding_about_a_server_belongs_to_its_provider_file(tmp_path):
    lay(tmp_path, {".lzcres.yml": "per-file-ignores: {a: [skill-bom]}"})
    findings = [find_rule(name).at("http://app/mcp", "", "") for name in ("skill-bom", "junk-file")]

    def kept(folder, text):
        provider = Source(str(tmp_path / folder / "mcp.yml"), text)
        return [finding.rule for finding in drop_ignored(findings, tmp_path, provider=provider)]

    assert kept("a", "") == ["junk-file"]
    assert kept("b", "endpoint: /mcp # lzcres: ignore[junk-file]") == ["skill-bom"]
