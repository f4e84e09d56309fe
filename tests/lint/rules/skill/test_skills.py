"""Skills, by host."""

import pytest

from lzcres_cli.project.hosts.registry import HOSTS
from lzcres_cli.project.rules.examples import DESCRIPTION, NAME, SKILL, SKILL_FOLDER, skill, skill_text
from lzcres_cli.project.skill import read_skill
from lzcres_cli.project.tree import FolderTree
from support.linting import check, lay, rules

ALL = "codex claude openclaw hermes"
DEFAULT_HOSTS = [name for name, host in HOSTS.items() if host.default]


@pytest.mark.parametrize(
    ("text", "failing"),
    [
        ("\ufeff" + skill_text(), "codex"),
        ("\n" + skill_text(), ALL),
        ("----\n" + NAME + DESCRIPTION + "----\n", ALL),
        ("+++\nname = 'x'\n+++\n", ALL),
        ("---\n" + NAME + DESCRIPTION, ALL),
        ("# Tasks\n", ALL),
        (skill_text(""), ALL),
        (skill_text("- a\n"), ALL),
        (skill_text(NAME), ALL),
        (skill_text(NAME + 'description: " "\n'), ALL),
        (skill_text(NAME + "descripton: x\n"), ALL),
        (skill_text(NAME + "description: a #b\n"), ALL),
        (skill_text(NAME + "description: [tasks, x]\n"), "codex claude"),
        (skill_text(NAME + "description: a: b\n"), "codex openclaw"),
        (skill_text(NAME + 'description: "A" b\n'), "codex claude"),
        (skill_text(NAME + "description: " + "字" * 1025 + "\n"), "codex hermes"),
        (skill_text(NAME + "description: " + "a" * 1537 + "\n"), "codex claude hermes"),
        (skill_text(NAME + DESCRIPTION + "argument-hint: [a] [b]\n"), "openclaw"),
        (skill_text(NAME + DESCRIPTION * 2), "codex openclaw"),
        (skill_text(NAME + DESCRIPTION + "metadata: text\n"), "codex"),
        (skill_text(NAME + DESCRIPTION + "metadata:\n\ta: b\n"), "codex openclaw"),
        (skill_text(body="x" * 256_001), "openclaw"),
    ],
    ids=lambda value: ascii(value[:70]),
)
def test_only_the_affected_hosts_fail_and_are_named(demo, text, failing):
    lay(demo, {SKILL: text})
    (finding,) = check(demo)
    assert finding.severity == "error"
    assert {host for host in DEFAULT_HOSTS if HOSTS[host].title in finding.message} == set(failing.split())
    assert {host for host in DEFAULT_HOSTS if check(demo, host=host)} == set(failing.split())


@pytest.mark.parametrize(
    "more",
    [
        "description: " + "字" * 1024 + "\n",
        "description: 用法：整理待办，支持 C# 与 a#b\n",
        "description: >-\n  Tagged #urgent: first\n",
        "description: 'a #b' # a real comment\n",
        DESCRIPTION + "metadata:\n",
        DESCRIPTION + "metadata: {date: 2026-13-45, nested: {a: [1]}}\nallowed-tools: [Read]\n",
        DESCRIPTION + "content: a\nhandler: b\n1: c\non: d\ndescription_zh: 甲\n",
    ],
)
def test_frontmatter_that_must_pass(demo, more):
    assert rules(lay(demo, skill(NAME + more))) == []


def test_names(tmp_path):
    folders = {"待办": "待办", "a.skill": "a", "12306": "12306", "no": "no"}
    lay(
        tmp_path,
        {
            f"{folder}/SKILL.md": skill_text(f"name: {name}\n" + DESCRIPTION)
            for folder, name in folders.items()
        },
    )
    assert [(finding.rule, finding.severity) for finding in check(tmp_path)] == [("value-retyped", "warning")]


def test_keys_outside_a_frontmatter_are_reported_except_for_99agent(demo):
    lay(demo, {SKILL: "# skill.md\nname: 天气\ndescription: 查天气\nsteps:\n  1. 查询\n"})
    (finding,) = check(demo)
    assert finding.line == 2 and "not in a frontmatter" in finding.message
    assert rules(demo, host="99agent") == []


def test_an_untested_host_gets_a_warning(demo):
    (finding,) = check(lay(demo, {SKILL: "\ufeff" + skill_text()}), host="99agent")
    assert finding.severity == "warning" and "untested" in finding.message


def test_99agent_file_limits(demo):
    lay(demo, {f"{SKILL_FOLDER}/{n}.txt": "x" for n in range(199)} | {f"{SKILL_FOLDER}/.cache/a": "x"})
    assert [finding.severity for finding in check(demo, host="99agent")] == ["warning"]
    lay(demo, {f"{SKILL_FOLDER}/last.txt": "x"})
    assert "201 files" in check(demo, host="99agent")[0].message
    assert rules(demo) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("[a](docs/a%20b.md#top) [b](<docs/a b.md>) [c](./docs/) ![d](docs/a%20b.md 'title')", []),
        ("`[a](no.md)`\n\n```\n[a](no.md)\n```\n\n    [a](no.md)\n\n<!-- [a](no.md) -->\n\n\\[a](no.md)", []),
        ("[a](${DIR}/no.md) [b]({slug}.md) [c](url) [d](#top) [e](https://a.test/x.md) [f](wiki/page)", []),
        ("`scripts/example.py` and [^1]: note.md", []),
        ("1. Step\n\n    [a](no.md)", ["skill-link-missing"]),
        ("| a |\n|---|\n| [a](没有.md) |", ["skill-link-missing"]),
        ("[a](Docs/a%20b.md)", ["skill-link-missing"]),
        ("[a][x]\n\n[x]: no.md", ["skill-link-missing"]),
        ("[a](../../../package.yml)", ["skill-path-outside"]),
        (
            "[a](C:\\Users\\me\\a.md) [b](/Users/me/a.md) [c](file:///home/me/a.md)",
            ["skill-path-outside"] * 3,
        ),
        ("[详见](第2.1节) [可选](默认3.5) [a](/lzcapp/var/a.md)", []),
        ("```yaml\n# lzcres: ignore[RULE]\n```", []),
        (
            "http://app.cloud.lazycat.app.demo.lzcx/api/tasks 和 http://app.cloud.lazycat.app.demo.lzcx/mcp即可",
            [],
        ),
        ("http://app.cloud.lazycat.app.demo.lzcx/mcp/v2", ["skill-provider-missing"]),
        ("/lzcapp/run/resources/skills/system/lazycat-local-resource.skill/SKILL.md", []),
    ],
)
def test_links(demo, body, expected):
    assert rules(lay(demo, {**skill(body=body), f"{SKILL_FOLDER}/docs/a b.md": "x"})) == expected


SECRET = "Zq8" + "vN3kLw" * 6


@pytest.mark.parametrize(
    "line",
    [
        "API_KEY={}",
        "密码：{}",
        "Authorization: Bearer {}",
        "Authorization: Basic {}",
        "Authorization: Token {}",
        "ghp_{}",
        "postgres://app:{}@db/x",
        "X-HC-USER-TICKET: {}",
    ],
)
def test_a_secret_is_reported_but_never_shown(demo, line):
    text = line.format(SECRET)
    findings = check(lay(demo, {**skill(body=f"[a](no.md) {text}"), f"{SKILL_FOLDER}/run.sh": text}))
    assert sorted(finding.rule for finding in findings) == [
        "resource-secret",
        "resource-secret",
        "skill-link-missing",
    ]
    assert SECRET[:12] not in repr(findings)


@pytest.mark.parametrize(
    "line",
    [
        "password: <your password>",
        "token=${TOKEN}",
        "api_key = os.environ['KEY1']",
        "sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxx1",
        "password: `string`",
        "密码：请向用户询问",
        "密码是base64编码的，密码：AES256加密存储",
        "password: mySecret123",
        f"page_token={SECRET}",
    ],
)
def test_placeholders_are_not_secrets(demo, line):
    assert rules(lay(demo, skill(body=line))) == []


@pytest.mark.parametrize(
    "line",
    [
        "password: Passw0rd!2024",
        "密码：Admin@123456",
        "password: `Xy7$kLm9q2`",
        "API_KEY=9f8e7d6c5b4a3210",
        "curl -s -u admin:k7Rw2mQx9 host",
        "sshpass -p k7Rw2mQx9 ssh host",
        "| 密码 | k7Rw2mQx9 |",
    ],
)
def test_passwords_as_people_write_them(demo, line):
    assert rules(lay(demo, skill(body=line))) == ["resource-secret"]


@pytest.mark.parametrize(
    "line", ["- DB_PASSWORD=changemeQx9zz", "- http://u:k7@Qx9zz@h/", 'password: k7Rw2m"Qx9zz']
)
def test_possible_secrets_are_masked_in_other_findings(demo, line):
    findings = check(lay(demo, {"lzc-manifest.yml": f"application:\n\t{line}\n"}))
    assert findings and "Qx9zz" not in repr(findings)


@pytest.mark.parametrize(
    "text", ["# Title\nFirst\nwords\n\nMore", "Title\n===\n\nFirst words", "# Title\r\rFirst words"]
)
def test_first_paragraph_skips_headings(tmp_path, text):
    assert read_skill(FolderTree(lay(tmp_path, {"SKILL.md": text})), "").first_paragraph() == "First words"
