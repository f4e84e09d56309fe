"""Files as real editors save them, and malicious files."""

import json
import os
import resource
import shutil

import pytest

from lzcres_cli.project.rules.examples import DESCRIPTION, IDENTITY, MCP, NAME, SKILL, manifest, skill_text
from support.linting import check, fixed, lay, rules
from support.project import run

HARMLESS = {
    "crlf": lambda text, yaml: text.replace("\n", "\r\n"),
    "cr": lambda text, yaml: text.replace("\n", "\r"),
    "bom": lambda text, yaml: "\ufeff" + text if yaml else text,
    "trailing spaces": lambda text, yaml: text.replace("\n", "  \n"),
    "trailing tabs": lambda text, yaml: text.replace("\n", "\t\n"),
    "no final newline": lambda text, yaml: text.rstrip("\n"),
    "leading marker": lambda text, yaml: "---\n" + text if yaml else text,
    "quoted": lambda text, yaml: text.replace(" skills\n", " 'skills'\n").replace(" 0.0.1", ' "0.0.1"'),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_same_result_as_a_clean_file(demo, tmp_path, change):
    lay(demo, manifest("  routes:\n    - /mcp=http://web:8000\n"))
    expected = [(finding.rule, finding.column, finding.message) for finding in check(demo, notes=True)]
    other = shutil.move(demo, tmp_path / "我的 项目")
    for path in [*other.rglob("*.yml"), *other.rglob("*.md")]:
        path.write_bytes(HARMLESS[change](path.read_text("utf-8"), path.suffix == ".yml").encode())
    assert (
        [(finding.rule, finding.column, finding.message) for finding in check(other, notes=True)]
        == expected
        != []
    )


@pytest.mark.parametrize(
    ("name", "content", "rule", "line", "expected_text"),
    [
        ("package.yml", (IDENTITY + "name: 待办清单\n").encode("gbk"), "file-encoding", 3, "not UTF-8"),
        ("package.yml", IDENTITY.encode("utf-16"), "file-encoding", 1, "UTF-16"),
        ("package.yml", IDENTITY.encode("utf-16-le"), "yaml-syntax", 1, "U+0000"),
        ("package.yml", (IDENTITY + "name: Café au lait\n").encode("latin-1"), "file-encoding", 3, "0xE9"),
        (SKILL, skill_text(NAME + "description: 整理待办事项\n").encode("gbk"), "file-encoding", 3, "Codex"),
        ("package.yml", IDENTITY + "locales:\n\tzh:\n\t\tname: x\n", "yaml-tab", 4, "tab"),
        ("package.yml", "package：a.b\nversion: 1.0.0\n", "yaml-punctuation", 1, "full-width colon"),
        ("package.yml", "package: a.b\nversion：1.0.0\nname: x\n", "yaml-punctuation", 2, "full-width colon"),
        ("package.yml", "package: a.b\nversion：1.0.0", "yaml-punctuation", 2, "full-width colon"),
        ("package.yml", IDENTITY + "name：待办\n", "yaml-punctuation", 3, "full-width colon"),
        (
            "package.yml",
            IDENTITY + "import_resources:\n  - kind：skills\n",
            "yaml-punctuation",
            4,
            "full-width colon",
        ),
        ("package.yml", IDENTITY + "locales:\n\u3000zh: {}\n", "yaml-punctuation", 4, "full-width"),
        ("package.yml", "package:\u3000a.b\nversion: 1.0.0\n", "yaml-punctuation", 1, "ordinary space"),
        (MCP, "endpoint:/mcp\n", "yaml-punctuation", 1, "space"),
        (MCP, "# path\nendpoint：/mcp\n", "yaml-punctuation", 2, "full-width colon"),
        (SKILL, skill_text(NAME + "description：整理待办\n"), "yaml-punctuation", 3, "Codex"),
        ("package.yml", "package: a.b\nversion: 1.10\n", "value-retyped", 2, "becomes `1.1`"),
        ("package.yml", "package: a.b\nversion: 2026-08-15\n", "value-retyped", 2, "a date"),
        ("package.yml", IDENTITY + "name: a\nname: b\n", "yaml-duplicate-key", 4, "line 3"),
        ("package.yml", IDENTITY + "---\n", "yaml-syntax", 3, "second YAML document"),
        ("package.yml", IDENTITY + 'name: "C:\\Users"\n', "yaml-syntax", 3, "backslash"),
        ("package.yml", IDENTITY + "name: 应用\x1b\n", "yaml-syntax", 3, "U+001B"),
        ("package.yml", f"```yaml\n{IDENTITY}```\n", "yaml-syntax", 1, "Markdown"),
        ("package.yml", "package: a.b\nversion: “1.0.0”\n", "yaml-punctuation", 2, "curly quotes"),
        ("package.yml", IDENTITY + "locales:\n  zh:\n\tname: x\n", "yaml-tab", 5, "tab"),
        (
            "package.yml",
            IDENTITY + "import_resources: [mcp-providers]\n",
            "value-type",
            3,
            "- kind: mcp-providers",
        ),
        ("lzc-manifest.yml", "# nothing yet\n", "key-missing", 1, "application:"),
        (SKILL, skill_text(NAME + "description: 'The user's tasks'\n"), "yaml-unquoted", 3, "quote inside"),
        (
            SKILL,
            skill_text(NAME + "description: Tagged #urgent and\n  more\n"),
            "yaml-unquoted",
            3,
            "starts a comment",
        ),
        (
            SKILL,
            "---\n" + NAME + DESCRIPTION + "\n# Title\nSome text\n\n---\n",
            "skill-frontmatter-fence",
            1,
            "never closed",
        ),
        (SKILL, "\u200b" + skill_text(), "skill-frontmatter-fence", 1, "invisible"),
        (MCP, "endpoint: “/api”\n", "endpoint-invalid", 1, "`endpoint: /api`"),
        (MCP, "endpoint: v1.0/mcp\n", "endpoint-invalid", 1, "`endpoint: /v1.0/mcp`"),
        (MCP, "endpoint: C:/Program Files/Git/mcp\n", "endpoint-invalid", 1, "`endpoint: /mcp`"),
        (MCP, "endpoint: /{{ .U.path }}\n", "endpoint-invalid", 1, "does not support variables"),
        ("package.yml", "", "key-missing", 1, "empty"),
        ("package.yml", "package: a.b\nverison: 1.0.0\n", "key-missing", 2, "Did you mean `version`"),
        ("package.yml", 'package: "a.b\\n"\nversion: 1.0.0\n', "package-id-invalid", 1, "not a valid"),
        (MCP, "endpoint:\n", "key-missing", 1, "empty"),
        (MCP, "endpoint: 8000\n", "value-type", 1, "a number"),
        (MCP, "endpoint: '@other.test/mcp'\n", "endpoint-invalid", 1, "does not start with"),
        (MCP, "endpoint: //other.test/mcp\n", "endpoint-invalid", 1, "includes a host"),
        (MCP, "endpoint: /mcp#top\n", "endpoint-invalid", 1, "fragment"),
        (MCP, 'endpoint: "/mcp\\u202e"\n', "endpoint-invalid", 1, "control character"),
    ],
)
def test_names_the_cause_on_the_right_line(demo, name, content, rule, line, expected_text):
    (finding,) = check(lay(demo, {name: content}))
    assert (finding.rule, finding.line, finding.severity) == (rule, line, "error")
    assert expected_text in finding.message + finding.hint


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (MCP, "\ufeff# 路径\r\nendpoint：mcp # x\r\n", "\ufeff# 路径\r\nendpoint: /mcp # x\r\n"),
        ("package.yml", IDENTITY + "description：用途: 待办\n", IDENTITY + 'description: "用途: 待办"\n'),
        (
            SKILL,
            skill_text(NAME + "description: Sort.\n  Use when: a\n"),
            skill_text(NAME + 'description: "Sort.\n  Use when: a"\n'),
        ),
        (
            "lzc-manifest.yml",
            "application:\n  subdomain：a\n  routes: [/=http://app]\n",
            "application:\n  subdomain: a\n  routes: [/=http://app]\n",
        ),
        (MCP, "endpoint: 'mcp?a=1'", "endpoint: '/mcp?a=1'"),
        (
            "package.yml",
            "package：a.b\nversion：1.10 # 😀\nname: 甲: 乙 # c\n",
            'package: a.b\nversion: "1.10" # 😀\nname: "甲: 乙" # c\n',
        ),
        (SKILL, "\ufeff\r\n" + skill_text().replace("\n", "\r\n"), skill_text().replace("\n", "\r\n")),
        (
            SKILL,
            skill_text(NAME + 'description: "A" b: \\c #1\n'),
            skill_text(NAME + 'description: "\\"A\\" b: \\\\c #1"\n'),
        ),
        (
            SKILL,
            skill_text(NAME + "description: Use when: a\n  or b\n"),
            skill_text(NAME + 'description: "Use when: a\n  or b"\n'),
        ),
        (
            SKILL,
            skill_text(NAME + "description: #1 helper\n"),
            skill_text(NAME + 'description: "#1 helper"\n'),
        ),
        (
            SKILL,
            skill_text(NAME + "description: [tasks, x]\n"),
            skill_text(NAME + 'description: "[tasks, x]"\n'),
        ),
        (
            SKILL,
            skill_text(NAME + DESCRIPTION + "argument-hint: [a] [b]\n"),
            skill_text(NAME + DESCRIPTION + 'argument-hint: "[a] [b]"\n'),
        ),
    ],
)
def test_fixes(demo, name, before, after):
    assert fixed(lay(demo, {name: before})) == ({name.rpartition("/")[2]: after.encode()}, [])


@pytest.mark.parametrize(
    "files",
    [
        {MCP: "endpoint: localhost:8000/mcp\n"},
        {"package.yml": IDENTITY + "permissions: required: [net.lan]\n"},
        {
            "package.yml": IDENTITY
            + "import_resources: [{kind: mcp-providers}]\npermission: {required: [net.lan]}\n"
        },
        {SKILL: skill_text(NAME + "description: Use when: x\n  license: MIT\n")},
        {"package.yml": IDENTITY + "a:\n  b:\n    - /x:/y\n   - other:/x\n"},
        {"package.yml": "package: a.b\nversion: 1.10\nname: 待办清单\n".encode("gbk")},
        {"package.yml": "package: a.b\nx: &v 1.10\nversion: *v\n"},
    ],
)
def test_no_fix_where_it_would_guess_or_lose_text(demo, files):
    assert not any(finding.edits for finding in check(lay(demo, files)))
    after, remaining = fixed(demo)
    assert after == {} and remaining


@pytest.mark.parametrize(
    "above", ["|\n  echo\n  root:x:0:0", ">\n  Note：x", "|\n  a\n  \u3000b", "Some\n  Note：只读"]
)
def test_text_above_a_typo_is_unchanged(demo, above):
    start = f"{IDENTITY}description: {above}\n"
    after = {"package.yml": f'{start}name: "A: b"\n'.encode()}
    assert fixed(lay(demo, {"package.yml": start + "name: A: b\n"})) == (after, [])


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
MALICIOUS = {
    "deep flow": ("package.yml", "a: " + "[" * 200_000, "yaml-limit"),
    "deep block": ("package.yml", "- " * 200_000, "yaml-limit"),
    "alias bomb": ("lzc-build.yml", BOMB, "yaml-limit"),
    "alias chain": (
        "package.yml",
        "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 300)),
        "yaml-limit",
    ),
    "merge bomb": (
        MCP,
        "a0: &a0 {k: v}\n" + "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 12)),
        "yaml-limit",
    ),
    "skill bomb": (SKILL, skill_text(BOMB), "yaml-limit"),
    "many values": ("package.yml", "a: [" + "1," * 400_000 + "]", "yaml-limit"),
    "many typos": ("package.yml", "a：b\n" * 100_000, "yaml-punctuation"),
    "many duplicates": ("package.yml", "a: b\n" * 40_000, "yaml-duplicate-key"),
    "brackets": (SKILL, skill_text(body="![" * 300_000 + "](missing.md)"), "skill-too-large"),
    "links": (SKILL, skill_text(body="[a](b.md) " * 90_000), "skill-too-large"),
    "many findings": (
        "package.yml",
        IDENTITY + "import_resources: [" + "{kind: a}," * 30_000 + "]",
        "yaml-limit",
    ),
    "many kinds": (
        "lzc-build.yml",
        "resource_exports: [" + "".join(f"{{kind: a{n}, source: x}}," for n in range(18_000)) + "]",
        "build-setting-invalid",
    ),
    "templates": ("lzc-manifest.yml", "{{" * 400_000, "manifest-template"),
}


def bounded(demo):
    """The rules that `validate` reports under a memory limit of 1 GiB."""
    limit = lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))  # noqa: E731
    done = run("validate", "--format", "json", cwd=demo, preexec_fn=limit)
    return {finding["rule"] for finding in json.loads(done.stdout)["findings"]}


@pytest.mark.parametrize("case", MALICIOUS)
def test_malicious_text_gets_a_finding(demo, case):
    name, content, rule = MALICIOUS[case]
    assert rule in bounded(lay(demo, {name: content}))


@pytest.mark.parametrize("name", ["package.yml", "lzc-build.yml", MCP, SKILL])
@pytest.mark.parametrize("kind", ["fifo", "loop", "huge", "folder"])
def test_a_special_or_huge_file_gets_a_finding(demo, name, kind):
    path = demo / name
    path.unlink()
    if kind == "huge":
        with path.open("wb") as file:
            file.truncate(1 << 34)
    else:
        {"fifo": os.mkfifo, "folder": os.mkdir, "loop": lambda path: path.symlink_to(path.name)}[kind](path)
    assert rules(demo) == ["file-too-large" if kind == "huge" else "file-unreadable"]
