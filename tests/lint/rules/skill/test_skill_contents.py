"""A skill's scripts, commands, host keys and other files."""

import json
import os
import subprocess

import pytest

from lzcres_cli.lint.fixes import apply_fixes
from lzcres_cli.lint.project import LintOptions
from lzcres_cli.lint.validate import Validation
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Executable
from support.linting import check, fixed, lay, rules
from support.project import run


def verdicts(demo, body="", front="", files=None, **options):
    """The rule and severity of each finding in the demo's skill."""
    others = {f"{ex.SKILL_FOLDER}/{name}": content for name, content in (files or {}).items()}
    lay(demo, {**ex.skill(ex.NAME + ex.DESCRIPTION + front, body), **others})
    return [f"{f.rule} {f.severity}" for f in check(demo / ex.SKILL_FOLDER, notes=True, **options)]


@pytest.mark.skipif(os.name == "nt", reason="runs shell scripts")
@pytest.mark.parametrize(
    ("command", "content"),
    [
        ("scripts/a.sh", Executable("#!/bin/sh\necho ok\n")),
        ("scripts/a.sh", Executable("echo ok\n")),
        ("scripts/a.sh", "#!/bin/sh\necho ok\n"),
        ("sh scripts/a.sh", "#!/bin/sh\necho ok\n"),
        ("cat scripts/a.sh && sh scripts/a.sh", "echo ok\n"),
        ("chmod +x scripts/a.sh && scripts/a.sh", "echo ok\n"),
        ("true && A=1 ./scripts/a.sh", "#!/bin/sh\r\necho ok\r\n"),
        ("bash scripts/a.sh", "if true; then\r\necho ok\r\nfi\r\n"),
        ("./scripts/a", Executable("#!/bin/sh\r\necho ok\r\n")),
        ("./scripts/a", "#!/bin/sh\necho ok\n"),
        ("python3 scripts/a.py", "#!/usr/bin/env python3\r\nprint('ok')\r\n"),
        ("scripts/a.py", Executable("#!/usr/bin/env python3\r\nprint('ok')\r\n")),
        ("scripts/a.py", Executable("print('ok')\n")),
        ("scripts/a.py", Executable("\ufeff#!/usr/bin/env python3\nprint('ok')\n")),
        ("scripts/a.py", Executable("\n#!/usr/bin/env python3\nprint('ok')\n")),
        ("scripts/a.py", Executable("#!/Users/me/.venv/bin/python3\nprint('ok')\n")),
    ],
)
def test_a_script_is_reported_if_the_shell_fails_on_it_and_runs_after_the_fix(demo, command, content):
    def works():
        done = subprocess.run(["bash", "-c", command], cwd=demo / ex.SKILL_FOLDER, capture_output=True)
        return done.returncode == 0 and done.stdout.endswith(b"ok\n")

    found = verdicts(
        demo, f"```sh\n{command}\n```\n", files={"scripts/" + command.rpartition("/")[2]: content}
    )
    assert works() == (not found)
    apply_fixes(Validation([demo], LintOptions()), unsafe=True)
    assert works() and rules(demo) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("See `scripts/a.sh`, or scripts/a.sh --all.", []),
        ("```\nscripts/a.sh   # lists tasks\n```", []),
        ("```sh\nshellcheck \\\n  scripts/a.sh\n```", []),
        ("```yaml\nrun: |\n  scripts/a.sh\n```", []),
        ("Run `scripts/a.sh --all`.", ["script-not-executable warning"]),
        ('~~~bash\n"${CLAUDE_SKILL_DIR}/scripts/a.sh"\n~~~', ["script-not-executable warning"]),
        ("运行 `uv run {baseDir}/scripts/gone.py`", ["skill-script-missing warning"]),
        ("```sh\nsh scripts/A.sh\n```", ["skill-script-missing warning"]),
        ("```sh\npython3 -u scripts/gone.py\n```", ["skill-script-missing note"]),
        ("```sh\npython3 manage.py\npython3 scripts/<name>.py\nbun $OTHER_SKILL_DIR/scripts/b.ts\n```", []),
        ("```sh\ncat > scripts/new.py\npython3 scripts/new.py\n```", []),
    ],
)
def test_only_commands_are_checked(demo, body, expected):
    assert verdicts(demo, body, files={"scripts/a.sh": "#!/bin/sh\nls\n"}) == expected


def test_a_comment_in_a_script_suppresses_its_findings(demo):
    assert verdicts(demo, files={"a.sh": "# lzcres: ignore-file[script-crlf]\r\nls\r\n"}) == []


def test_a_script_in_another_encoding_is_reported_but_not_rewritten(demo):
    assert verdicts(demo, files={"a.sh": "echo 你好世界\r\n".encode("gbk")}) == ["script-crlf error"]
    assert fixed(demo, unsafe=True)[0] == {}


@pytest.mark.parametrize(
    ("body", "front", "host", "severity"),
    [
        ("```md\nNow: !`date`\n```", "", None, "warning"),
        ("```md\nNow: !`date`\n```", "allowed-tools: Bash(git:*)\n", "claude", "warning"),
        ("```md\nNow: !`date`\n```", "allowed-tools: Bash(date:*)\n", "claude", None),
        ("```md\nNow: !`date`\n```", "", "codex", "note"),
        ("Now: !`date` and !`pwd`", "", None, "note"),
        ("Now: !`date`", "", "claude", None),
        ("```!\ndate\n```", "", "codex", "note"),
        ("Errors such as `#REF!` and `a !` or `b`. Write `` !`date` ``.", "", None, None),
    ],
)
def test_inline_commands(demo, body, front, host, severity):
    assert verdicts(demo, body, front, host=host) == (
        [f"skill-inline-command {severity}"] if severity else []
    )


@pytest.mark.parametrize(
    ("front", "host", "expected"),
    [
        ("platforms: [cross-platform]", "hermes", "skill-hidden error"),
        ("platforms: all", None, "skill-hidden warning"),
        ("platforms: linux, macos", "hermes", "skill-hidden error"),
        ("platforms: [cross-platform]", "codex", None),
        ("platforms: [cross-platform]", "99agent", None),
        ("platforms: [Linux, other]", "hermes", None),
        ("platforms: []", "hermes", None),
        ("platforms: [macos]", "hermes", "skill-hidden warning"),
        ("metadata: {openclaw: {os: ['macos']}}", "openclaw", "skill-hidden error"),
        ("metadata:\n  openclaw: {os: [macos]}", "openclaw", "skill-hidden error"),
        ("metadata:\n  openclaw: {os: [macos]}", None, "skill-hidden warning"),
        ("metadata:\n  openclaw: {os: [linux, macos]}", "openclaw", "skill-hidden warning"),
        ("metadata:\n  openclaw: {os: [linux, macos, darwin, freebsd]}", "openclaw", None),
        ("platforms: [linux, osx]", "hermes", "skill-hidden warning"),
        ("metadata: {openclaw: {os: [macos]}}", "openclaw", None),  # not JSON5, so it is ignored
        ("metadata: {clawdbot: {os: 'darwin, linux'}}", "openclaw", None),
        ("metadata: {hermes: {requires_toolsets: terminal}}", "hermes", "skill-hidden error"),
        ("metadata: {hermes: {requires_toolsets: [web]}}", "hermes", "skill-conditional note"),
        ("metadata: {openclaw: {requires: {bins: ['jq']}}}", "openclaw", "skill-conditional note"),
        ("metadata: {openclaw: {requires: {bins: ['jq']}}}", None, None),
        ("metadata: {openclaw: {requires: {bins: []}}}", "openclaw", None),
        ("metadata: {openclaw: {always: true, requires: {bins: ['jq']}}}", "openclaw", None),
        ("disable-model-invocation: true", None, None),
        ("disable-model-invocation: true", "claude", "skill-conditional note"),
        ("disable-model-invocation: true\nuser-invocable: false", None, "skill-hidden warning"),
        ("paths: ['*.py']", "claude", "skill-conditional note"),
        ("when_to_use: " + "a" * 1530, "claude", "skill-description-shortened note"),
    ],
)
def test_host_keys(demo, front, host, expected):
    assert verdicts(demo, front=front + "\n", host=host) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("platforms: [mac, Linx] # why", "platforms: [macos, linux] # why"),
        ("platforms: linux, macos", "platforms: [linux, macos]"),
        ("metadata:\n  openclaw: {os: [linux, macos]}", "metadata:\n  openclaw: {os: [linux, darwin]}"),
        ("platforms:\n  - ubuntu # why\n  - mac", "platforms:\n  - linux # why\n  - macos"),
        ("metadata: {openclaw: {os: ['macos', 'Linux']}}", "metadata: {openclaw: {os: ['darwin', 'linux']}}"),
    ],
)
def test_the_names_of_systems_are_fixed(demo, before, after):
    lay(demo, ex.skill(f"{ex.NAME}{ex.DESCRIPTION}{before}\n"))
    expected = ex.skill_text(f"{ex.NAME}{ex.DESCRIPTION}{after}\n")
    assert fixed(demo, unsafe=True) == ({"SKILL.md": expected.encode()}, [])


@pytest.mark.parametrize(
    ("command", "host", "severity"),
    [
        ("python3 ${CLAUDE_PLUGIN_ROOT}/scripts/a.py", None, "warning"),
        ('python3 "$CLAUDE_PLUGIN_ROOT/tools/other.py"', "claude", "warning"),
        ("python3 ${CLAUDE_PLUGIN_ROOT}/skills/todo-assistant/scripts/a.py", "codex", "warning"),
        ("CLAUDE_PLUGIN_ROOT=.\npython3 ${CLAUDE_PLUGIN_ROOT}/scripts/a.py", "codex", None),
        ("python3 ${CLAUDE_PLUGIN_ROOT:-.}/scripts/a.py", "codex", None),
        ("python3 ${CLAUDE_SKILL_DIR}/scripts/a.py", "codex", "note"),
        ("python3 ${CLAUDE_SKILL_DIR}/scripts/a.py", "claude", None),
        ("python3 $CODEX_HOME/skills/todo-assistant/scripts/a.py", None, "note"),
    ],
)
def test_a_command_that_needs_the_variable_of_one_agent(demo, command, host, severity):
    found = verdicts(demo, f"```sh\n{command}\n```\n", files={"scripts/a.py": "pass\n"}, host=host)
    assert found == ([f"skill-install-path {severity}"] if severity else [])


@pytest.mark.parametrize(("host", "severity"), [(None, "note"), ("claude", "note"), ("codex", "warning")])
def test_a_skill_outside_a_package_may_be_part_of_a_plugin(tmp_path, host, severity):
    text = ex.skill_text(body="Run `python3 ${CLAUDE_PLUGIN_ROOT}/scripts/a.py`.\n")
    [finding] = check(lay(tmp_path, {"todo-assistant/SKILL.md": text}), notes=True, host=host)
    assert (finding.rule, finding.severity) == ("skill-install-path", severity)


def test_a_skill_for_another_system_is_fine_outside_a_package(tmp_path):
    text = ex.skill_text(ex.NAME + ex.DESCRIPTION + "platforms: [macos]\n")
    assert rules(lay(tmp_path, {"todo-assistant/SKILL.md": text})) == []


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_new_skill_warns_until_all_of_it_is_written(demo, language):
    run("--lang", language, "add", "skill", "x", cwd=demo)
    path = demo / "resources/skills/x/SKILL.md"
    assert [(finding.rule, finding.line) for finding in check(demo)] == [("skill-placeholder", 3)]
    for line in path.read_text("utf-8").split("---\n")[2].splitlines():
        path.write_text(ex.skill_text("name: x\n" + ex.DESCRIPTION, line), "utf-8")
        assert rules(demo) == (["skill-placeholder"] if line and not line.startswith("#") else []), line


def test_a_skill_about_todo_lists_is_not_a_placeholder(demo):
    lay(
        demo,
        ex.skill(ex.NAME + "description: TODO list manager\n", "```\n[TODO: title]\n```\nTODO: buy milk\n"),
    )
    assert rules(demo) == []


def test_a_junk_folder_is_one_finding(demo):
    files = {
        "node_modules/a/.DS_Store": "",
        "node_modules/a/b.sh": "ls\r\n",
        "__MACOSX/._a": "",
        "Thumbs.db": "",
    }
    assert verdicts(demo, files=files) == ["junk-file warning"] * 3


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot create these files")
@pytest.mark.parametrize(
    "names", ["Notes.md notes.md", "A/x.md a/x.md", "é.md e\u0301.md", "aux.md", "con/a", "a:b", "a."]
)
def test_names_that_windows_or_macos_cannot_keep(demo, names):
    assert verdicts(demo, files=dict.fromkeys(names.split(), "x")) == ["resource-file-name warning"]


@pytest.mark.parametrize(
    ("name", "reported"),
    [
        ("api-spec.md", True),
        ("spec/api.md", True),
        ("test-plan.md", True),
        ("a.spec.ts", False),
        ("test_a.py", False),
        ("tests/a.md", False),
    ],
)
def test_only_tests_may_contain_passwords(demo, name, reported):
    found = verdicts(demo, files={name: "password: `k7Rw2mQx9`\n"})
    others = [each for each in found if each != "skill-tests-packed note"]
    assert others == (["resource-secret warning"] if reported else [])


@pytest.mark.parametrize(
    ("target", "severity"),
    [("b/SKILL.md", "note"), ("b/", "note"), ("b/gone.md", "warning"), ("c/SKILL.md", "warning")],
)
def test_a_link_to_a_sibling_skill(demo, target, severity):
    lay(demo, {"resources/skills/b/SKILL.md": ex.skill_text("name: b\n" + ex.DESCRIPTION)})
    assert verdicts(demo, f"[b](../{target})") == [f"skill-path-outside {severity}"]


def test_a_built_package_gets_the_same_findings(demo, tmp_path):
    verdicts(
        demo, "Run `./scripts/a.sh`. [b](../b/SKILL.md)", files={"scripts/a.sh": "ls\n", ".DS_Store": ""}
    )
    lay(demo, {"resources/skills/b/SKILL.md": ex.skill_text("name: b\n" + ex.DESCRIPTION)})
    assert run("build", "-o", tmp_path / "a.lpk", cwd=demo).returncode == 0
    assert rules(tmp_path / "a.lpk") == rules(demo) == ["junk-file", "script-not-executable"]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("bang-in-example", ("skill-inline-command", "warning")),
        ("codex-policy", ("skill-conditional", "note")),
        ("hermes-60", ("skill-description-shortened", "note")),
        ("hermes-platforms", ("skill-hidden", "error")),
        ("script-missing", ("skill-script-missing", "note")),
        ("script-not-executable", ("script-not-executable", "warning")),
    ],
)
def test_reported_bugs(corpus, case, expected):
    folder = corpus / "faults" / f"skill-{case}"
    command = json.loads((folder / "case.json").read_bytes())["command"]
    (finding,) = json.loads(run(*command[1:], "--format", "json", cwd=folder).stdout)["findings"]
    assert (finding["rule"], finding["severity"]) == expected


@pytest.mark.parametrize(("body", "severity"), [("", "warning"), ("Run `sh assets/a.sh`.", "error")])
def test_crlf_in_a_sample_is_an_error_only_if_the_sample_is_run(demo, body, severity):
    files = {**ex.skill(body=body), f"{ex.SKILL_FOLDER}/assets/a.sh": "a\r\nb\r\n"}
    assert [(f.rule, f.severity) for f in check(lay(demo, files))] == [("script-crlf", severity)]


def test_an_example_of_basic_authentication_is_not_a_secret(demo):
    assert rules(lay(demo, ex.skill(body="Authorization: Basic dXNlcjpwYXNzd29yZA==\n"))) == []
