import shutil

import pytest
import yaml

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.core.errors import UsageError
from support.linting import check, rules
from support.project import run, write

IDENTITY = "package: a.b\nversion: 1.0.0\n"
MANIFEST = "application:\n  subdomain: b\n  routes:\n    - /=http://web:80\nservices:\n  web:\n    image: x\n"
APP = {"package.yml": IDENTITY, "lzc-build.yml": "pkgout: ./\n", "lzc-manifest.yml": MANIFEST}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def add_everything(folder):
    for step in (
        lambda a: a.skill("extra", None),
        lambda a: a.provider("extra", None),
        lambda a: a.import_("mcp-providers"),
    ):
        addition = Addition(folder)
        step(addition)
        addition.changes.save()


def test_all_three_leave_a_valid_project_and_are_safe_to_repeat(tmp_path):
    write(tmp_path, APP)
    commands = [
        ("skill", "notes", "--description", "记笔记: #1"),
        ("mcp", "default"),
        ("import", "mcp-providers"),
    ]
    assert [run("add", *command, cwd=tmp_path).returncode for command in commands] == [0, 0, 0]
    assert set(rules(tmp_path, notes=True)) <= {"skill-placeholder"}
    assert (tmp_path / "resources/mcp-providers/default/mcp.yml").read_text() == "endpoint: /mcp\n"
    before = snapshot(tmp_path)
    assert all("No files were changed" in run("add", *command, cwd=tmp_path).stdout for command in commands)
    assert snapshot(tmp_path) == before


def test_keeps_bom_comments_and_line_endings(tmp_path):
    text = (
        "\ufeff# 我的应用\r\npackage: a.b\r\nversion: 1.0.0 # bump\r\n"
        "permissions:\r\n    required:\r\n    - net.lan # why\r\n# end"
    )
    write(tmp_path, APP | {"package.yml": text})
    run("add", "import", "mcp-providers", cwd=tmp_path)
    assert (tmp_path / "package.yml").read_bytes().decode() == (
        "\ufeff# 我的应用\r\npackage: a.b\r\nversion: 1.0.0 # bump\r\n"
        "min_os_version: 1.5.2\r\npermissions:\r\n    required:\r\n"
        "    - net.lan # why\r\n    - lzcapp.user_delegate\r\n"
        "# end\r\nimport_resources:\r\n  - kind: mcp-providers"
    )


@pytest.mark.parametrize(
    "permissions",
    [
        "",
        "permissions:\n",
        "permissions: ~ # none\n",
        "permissions: {}\n",
        "permissions: {optional: [net.lan]}\n",
        "permissions:\n  required:\n",
        "permissions:\n  required: []\n",
        "permissions:\n  required: [net.lan,]\n",
        "permissions:\n  optional:\n    - net.lan\ndescription: |\n  two\n  lines\n",
        "...\n",
        "description: |\n  last",
    ],
)
def test_adds_to_every_form_of_list(tmp_path, permissions):
    write(tmp_path, APP | {"package.yml": IDENTITY + permissions})
    add_everything(tmp_path)
    data = yaml.safe_load((tmp_path / "package.yml").read_bytes())
    assert data["permissions"]["required"][-1] == "lzcapp.user_delegate"
    assert ("net.lan" in str(data)) == ("net.lan" in permissions)
    assert set(rules(tmp_path)) <= {"skill-placeholder"}


def test_a_legacy_project_gets_a_package_file_for_its_import(tmp_path):
    legacy = {
        "lzc-build.yml": "",
        "lzc-manifest.yml": "# top\npackage: a.b # id\n" + MANIFEST + "version: 1.0.0",
    }
    write(tmp_path, legacy)
    run("add", "import", "skills", cwd=tmp_path)
    assert (tmp_path / "lzc-manifest.yml").read_text() == "# top\n" + MANIFEST
    assert (tmp_path / "package.yml").read_text().startswith("package: a.b # id\nversion: 1.0.0\n")
    assert set(rules(tmp_path)) <= {"skill-placeholder"}


def test_uses_the_existing_source_and_the_dev_file(tmp_path):
    exports = "resource_exports:\n- {kind: skills, source: agent/skills}\n"
    write(tmp_path, APP | {"lzc-build.yml": exports, "lzc-build.dev.yml": exports})
    add_everything(tmp_path)
    assert (tmp_path / "agent/skills/extra/SKILL.md").exists()
    assert "mcp-providers" in (tmp_path / "lzc-build.dev.yml").read_text()
    assert set(rules(tmp_path)) <= {"skill-placeholder"}


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        ("/=http://web:80", "to the server as `/mcp`"),
        ("/api/=http://web:80", "{location: /mcp, backend: http://web:80, "),
        ("/mcp=http://web:80", "an upstream that keeps the path"),
        ("/=file:///x", "only serves static files"),
        (None, "still needs a route"),
    ],
)
def test_add_mcp_says_what_the_manifest_needs(tmp_path, route, expected):
    write(tmp_path, APP | {"lzc-manifest.yml": MANIFEST.replace("/=http://web:80", route or "")})
    if route is None:
        (tmp_path / "lzc-manifest.yml").unlink()
    assert expected in run("add", "mcp", "default", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("files", "arguments", "expected"),
    [
        ({}, ("skill", "a--b"), "Invalid skill id"),
        ({}, ("mcp", "A"), "Invalid name"),
        ({}, ("mcp", "x", "--endpoint", "mcp"), "`/mcp`"),
        ({}, ("import", "skill"), "`skills`"),
        ({"lzc-build.yml": "resource_export: []\n"}, ("skill", "x"), "has errors"),
        ({"lzc-build.yml": "resource_exports: [{kind: skills}]\n"}, ("skill", "x"), "has errors"),
        (
            {"lzc-build.yml": "resource_exports: [{kind: skills, source: '${R}/s'}]\n"},
            ("skill", "x"),
            "not a valid export source",
        ),
        (
            {"lzc-build.yml": "buildscript: make\nresource_exports: [{kind: skills, source: dist/s}]\n"},
            ("skill", "x"),
            "buildscript",
        ),
        ({"lzc-build.yml": "a: [\n"}, ("skill", "x"), "has errors"),
        ({"package.yml": (IDENTITY + "name: 待办清单").encode("gbk")}, ("import", "skills"), "has errors"),
        ({"lzc-build.yml": "resource_exports: no\n"}, ("skill", "x"), "not a plain list"),
        (
            {"resources/mcp-providers/x/mcp.yml": "endpoint: /a\n"},
            ("mcp", "x", "--endpoint", "/b"),
            "different endpoint",
        ),
    ],
)
def test_an_error_changes_nothing(tmp_path, files, arguments, expected):
    before = snapshot(write(tmp_path, APP | files))
    done = run("add", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and expected in done.stderr
    assert snapshot(tmp_path) == before


def test_adding_to_real_projects_causes_no_errors(corpus, tmp_path):
    rejected = []
    for original in sorted((corpus / "projects").iterdir()):
        folder = shutil.copytree(original, tmp_path / original.name, copy_function=shutil.copyfile)
        for path in (folder, *folder.rglob("*/")):
            path.chmod(0o755)
        try:
            add_everything(folder)
        except UsageError:
            rejected.append(original.name)
            continue
        assert [f for f in check(folder) if f.severity == "error" or f.rule == "delegate-missing"] == []
    # These two have neither package.yml nor a manifest in their repository.
    assert rejected == ["microlazy-apps+lazy-briefer+lazycat", "microlazy-apps+lazy-taskchampion+lazycat"]


def test_conditional_fields_of_a_legacy_manifest(tmp_path):
    text = "package: a.b\n#@build if env.X=1\nversion: 2.0.0\n#@build else\nversion: 1.0.0\n#@build end\n"
    write(tmp_path, {"lzc-build.yml": "", "lzc-manifest.yml": text + MANIFEST})
    assert "cannot be moved" in run("add", "import", "skills", cwd=tmp_path).stderr
    run("add", "skill", "a", cwd=tmp_path)
    assert (tmp_path / "lzc-manifest.yml").read_text().startswith("package: a.b\nmin_os_version: 1.5.2\n#@")


def test_says_when_the_project_has_other_errors_and_recognizes_the_skill_suffix(tmp_path):
    write(tmp_path, APP | {"resources/skills/README.md": "x", "resources/skills/a.skill/SKILL.md": ""})
    assert "has 2 errors." in run("add", "skill", "a", cwd=tmp_path).stdout
    assert not (tmp_path / "resources/skills/a").exists()
