"""`lzcres validate`, run as a command."""

import json
import os

import jsonschema
import pytest

from lzcres_cli.project.hosts.registry import HOSTS
from lzcres_cli.project.rules import examples as ex
from support.linting import lay
from support.project import run

BROKEN = ex.skill(ex.NAME + "description: 列出 😀 任务 #紧急\n")


def found(*arguments, cwd):
    done = run("validate", *arguments, "--format", "json", cwd=cwd)
    return [
        (finding["path"], finding["rule"])
        for finding in json.loads(done.stdout)["findings"]
        if finding["severity"] != "note"
    ]


def test_the_text_report_underlines_by_display_width(demo):
    done = run("validate", ex.SKILL, cwd=lay(demo, BROKEN))
    assert done.returncode == 1
    assert done.stdout.split("\n") == [
        f"{ex.SKILL}:3:22: error[skill-description-cut]: YAML reads `#紧急` as a comment."
        " The description is truncated by Claude Code, Codex, Hermes and OpenClaw.",
        "  3 | description: 列出 😀 任务 #紧急",
        "    |                           ^^^^^",
        "    = hint: Put the whole value in double quotes. (fixable with `--fix`)",
        "",
        "Checked 1 skill: 1 error. 1 fixable with `--fix`.",
        "",
    ]


def test_json_has_the_documented_fields(demo):
    report = json.loads(
        run("validate", "--format", "json", cwd=lay(demo, {**BROKEN, "resources/skills/b/x": "x"})).stdout
    )
    assert (report["version"], report["summary"]) == (1, {"errors": 2, "warnings": 0, "notes": 1})
    _note, folder, text = report["findings"]
    assert list(text) == ["rule", "severity", "path", "line", "column", "message", "hint", "fixable"]
    assert (text["path"], text["line"], text["column"], text["fixable"]) == (ex.SKILL, 3, 22, True)
    assert (folder["path"], folder["line"], folder["column"]) == ("resources/skills/b", None, None)


def test_sarif_is_valid_and_counts_code_points(demo, corpus, tmp_path):
    lay(demo, {**BROKEN, "resources/skills/b/x": "x"}).rename(tmp_path / "我的 app")
    log = json.loads(run("validate", "--format", "sarif", cwd=tmp_path).stdout)
    jsonschema.validate(log, json.loads((corpus / "sarif-schema-2.1.0.json").read_bytes()))
    (result,) = log["runs"]
    place = result["results"][-1]["locations"][0]["physicalLocation"]
    assert result["columnKind"] == "unicodeCodePoints"
    assert place["region"] == {"startLine": 3, "startColumn": 22, "endLine": 3, "endColumn": 25}
    assert place["artifactLocation"]["uri"] == f"%E6%88%91%E7%9A%84%20app/{ex.SKILL}"


def test_untrusted_text_is_escaped(demo, tmp_path):
    lay(demo, {ex.MCP: 'endpoint: "\\e[2J\\n::error::100% [/mcp]"\n'}).rename(tmp_path / "a,b:\nc")
    (line,) = run("validate", "--format", "github", cwd=tmp_path).stdout.splitlines()
    assert line.startswith(f"::error file=a%2Cb%3A\\nc/{ex.MCP},line=1,endLine=1,col=11,")
    assert "100%25 [/mcp]" in line
    text = run("validate", cwd=tmp_path).stdout
    assert "\x1b" not in text and "\n::error" not in text and "\\x1b[2J" in text


def test_exit_codes(demo, tmp_path):
    lay(demo, ex.package("min_os_version: 1.5.0\n"))
    (tmp_path / "empty").mkdir()
    assert run("validate", demo).returncode == 0
    assert run("validate", demo, "--strict").returncode == 1
    for arguments in (
        [tmp_path / "empty"],
        [tmp_path / "absent"],
        [demo, "--host", "x"],
        [demo, "-f", "x"],
        [demo, "--ignore", "x"],
    ):
        done = run("validate", *arguments)
        assert (done.returncode, done.stdout, done.stderr[:6]) == (2, "", "error:")


@pytest.mark.parametrize("host", HOSTS)
def test_every_host_is_in_the_help_and_accepts_the_template(demo, host):
    assert host in run("validate", "--help").stdout
    assert run("validate", demo, "--host", host, "--strict").returncode == 0


def test_a_single_file_shows_the_findings_that_it_causes_elsewhere(demo):
    lay(demo, ex.manifest("  routes:\n    - /api=http://web:8000\n"))
    assert found("lzc-manifest.yml", cwd=demo) == [(ex.MCP, "endpoint-unrouted")]
    assert found("package.yml", cwd=demo) == []


def test_finds_projects_and_skills_under_a_path(demo, tmp_path):
    lay(demo, {**BROKEN, "package.yml": "package: A\nversion: 1.0.0\n"})
    lay(
        tmp_path,
        {
            "apps/b/lzc/lzc-build.yml": "a: [",
            "skills/c/SKILL.md": "",
            ".claude/skills/d/SKILL.md": "",
            "node_modules/e/lzc-build.yml": "[",
            "ruby/package.yml": "[",
        },
    )
    skill, package = (f"demo/{ex.SKILL}", "skill-description-cut"), ("demo/package.yml", "package-id-invalid")
    other, standalone = (
        ("apps/b/lzc/lzc-build.yml", "yaml-syntax"),
        ("skills/c/SKILL.md", "skill-frontmatter-missing"),
    )
    assert found(cwd=tmp_path) == [other, package, skill, standalone]
    assert found("skills", "demo", "demo", cwd=tmp_path) == [package, skill, standalone]
    assert found("demo/package.yml", cwd=tmp_path) == [package]
    for part in (ex.SKILL, ex.SKILL_FOLDER, "resources/skills"):
        assert found(f"demo/{part}", cwd=tmp_path) == [skill]
    assert len(found(".claude", cwd=tmp_path)) == 1


def test_diff_writes_nothing_and_fix_is_idempotent(demo):
    path = lay(demo, {ex.MCP: "endpoint：mcp\r\n"}) / ex.MCP
    path.chmod(0o640)
    shown = run("validate", "--diff", cwd=demo)
    assert shown.returncode == 1 and "-endpoint：mcp\n+endpoint: /mcp\n" in shown.stdout
    assert path.read_bytes() == "endpoint：mcp\r\n".encode()
    done = run("validate", "--fix", cwd=demo)
    assert done.returncode == 0 and "Applied 2 fixes" in done.stderr
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"endpoint: /mcp\r\n", 0o640)
    again = run("validate", "--diff", cwd=demo)
    assert (again.returncode, again.stdout) == (0, "")


@pytest.mark.parametrize(
    ("files", "flags", "suppressed"),
    [
        ({}, ("--ignore", "skill-bom,skill-name-mismatch"), True),
        ({".lzcres.yml": "ignore:\n  - skill-name-mismatch # on purpose\n"}, (), True),
        ({"../.lzcres.yml": "host: codex\n"}, (), True),
        (ex.skill("name: b # lzcres: ignore[skill-name-mismatch] old name\n" + ex.DESCRIPTION), (), True),
        (ex.skill("# lzcres: ignore[skill-bom, skill-name-mismatch]\nname: b\n" + ex.DESCRIPTION), (), True),
        (
            ex.skill("name: b\n" + ex.DESCRIPTION, "<!-- lzcres: ignore-file[skill-name-mismatch] -->"),
            (),
            True,
        ),
        (ex.skill("name: b\ndescription: c # lzcres: ignore[skill-name-mismatch]\n"), (), False),
    ],
)
def test_suppression(demo, files, flags, suppressed):
    lay(demo, {**ex.skill("name: b\n" + ex.DESCRIPTION), **files})
    assert found(*flags, cwd=demo) == ([] if suppressed else [(ex.SKILL, "skill-name-mismatch")])


@pytest.mark.parametrize(
    ("files", "expected_text"),
    [
        ({".lzcres.yml": "ignore: [skill-bomb]\n"}, ".lzcres.yml:1: Unknown rule"),
        ({".lzcres.yml": "\nignored: [skill-bom]\n"}, ".lzcres.yml:2: Invalid setting"),
        ({".lzcres.yml": "host: nope\n"}, ".lzcres.yml:1: Unknown host `nope`"),
    ],
)
def test_an_invalid_setting_is_a_usage_error(demo, files, expected_text):
    done = run("validate", cwd=lay(demo, files))
    assert done.returncode == 2 and expected_text in done.stderr


def many_skills(demo):
    texts = {
        f"s{n:03}": ex.skill_text(f"name: s{n % 390:03}\ndescription: a{'' if n % 50 else ' #b'}\n")
        for n in range(400)
    }
    return lay(demo, {f"resources/skills/{name}/SKILL.md": text for name, text in texts.items()})


def test_many_skills_give_the_same_report_on_one_core_as_on_all(demo):
    shared = run("validate", "--no-group", cwd=many_skills(demo))
    alone = run(
        "validate",
        "--no-group",
        cwd=demo,
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    assert shared.stdout == alone.stdout
    assert "401 skills, 1 provider: 8 errors, 10 warnings" in shared.stdout
    assert shared.stdout.count("skill-name-repeated") == 10


def test_a_server_file_can_be_named_alone(demo):
    lay(demo, {"mcp-servers/default.server.yml": "version: [\n", "package.yml": "package: Bad_Id\n"})
    path = "mcp-servers/default.server.yml"
    assert found(path, cwd=demo) == [(path, "yaml-syntax")]
