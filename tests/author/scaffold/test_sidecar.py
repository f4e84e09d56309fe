"""What `add mcp --openapi` and `--stdio` write beside the server file."""

import os
import shutil

import pytest

from lzcres_cli.core.errors import UsageError
from lzcres_cli.project.manifest.render import deployed_manifest
from lzcres_cli.project.project import Project
from lzcres_cli.project.sidecar import Sidecar, sidecars
from lzcres_cli.project.tree import FolderTree
from support.linting import check
from support.packed import pip_from
from support.project import run

NOTES = {"/notes": {"get": {}}}
AUTH = ["X-Key: {token}"]


def project(app):
    return Project(FolderTree(app.folder))


def test_an_api_and_a_stdio_server_each_get_a_sidecar(app):
    api = ["--openapi", app.document(NOTES), "--service", "web", "--auth", "Authorization: Bearer {token}"]
    added = run("add", "mcp", "default", *api, cwd=app.folder)
    assert "share one token, so only administrators" in added.stdout
    run("add", "mcp", "time", "--stdio", "mcp-server-time", "--with", "mcp-server-time", cwd=app.folder)
    assert check(app.folder) == []
    assert list(sidecars(project(app))) == [
        Sidecar("mcp-default", "default", "content/default.server.yml"),
        Sidecar("mcp-time", "time", "content/time.server.yml"),
    ]
    deployed = deployed_manifest(project(app), {"mcp_token": "abc"}).containers("")
    assert deployed["mcp-default"].environment["LZCRES_API_TOKEN"] == "abc"


def test_plain_add_mcp_says_that_a_server_is_needed_and_its_advice_works(app):
    done = run("add", "mcp", "default", "--endpoint", "/agent", cwd=app.folder)
    assert "still needs one" in done.stdout and "lzcres add mcp default --openapi" in done.stdout
    app.add(app.document(NOTES))
    assert project(app).manifest.routing.match("/agent").host == "mcp-default"


def test_a_chinese_skill(app):
    done = run("--lang", "zh", "add", "mcp", "default", "--openapi", app.document(NOTES), cwd=app.folder)
    assert done.returncode == 0 and check(app.folder) == []
    skill = app.folder / "resources/skills/notes"
    text = (skill / "SKILL.md").read_text("utf-8")
    assert "## 主要任务" in text and "`list_notes {}`" in text and "search_tools" not in text
    assert not (skill / "references").exists()


def test_a_user_id_in_auth_admits_all_users_and_needs_no_token(app):
    app.add(app.document(NOTES), auth=["Remote-User: {user}"])
    assert app.read()["access"] == "users" and not project(app).parameters
    app.add(app.document(NOTES), auth=AUTH)
    assert app.read()["access"] == "admins" and "only administrators" in app.notices


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--openapi", "api.json", "--auth", "X-Key: hunter2"], "not a real token"),
        (["--openapi", "api.json", "--service", "wbe"], "Did you mean `web`"),
        (["--openapi", "api.json", "--service", "web:0"], "Invalid port"),
        (["--openapi", "api.json", "--image", "{{ x }}"], "Invalid image"),
        (["--openapi", "api.json", "--endpoint", "/"], "already has the route"),
        (["--openapi", "missing.json"], "does not exist"),
        (["--stdio", "a 'b"], "unclosed quote"),
        (["--stdio", "bunx x"], "does not have `bunx`"),
        (["--stdio", "a", "--with", "-e ."], "Invalid requirement"),
        (["--read-only"], "requires `--openapi`"),
    ],
)
def test_a_bad_option_changes_nothing(app, arguments, message):
    app.document(NOTES)
    before = app.snapshot()
    done = run("add", "mcp", "default", *arguments, cwd=app.folder)
    assert (done.returncode, app.snapshot()) == (2, before)
    assert message in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize(
    ("routes", "message", "service"),
    [
        ("/=http://web:3000, /api=http://api:3001", "Routes lead to `web`, `api`.", "api"),
        ("/=file:///lzcapp/pkg/content", "Pass `--service NAME:PORT`", "api:3001"),
    ],
)
def test_an_unclear_service_gets_advice_that_works(app, routes, message, service):
    services = "services:\n  web:\n    image: x\n  api:\n    image: x\n"
    app.write({"lzc-manifest.yml": f"application:\n  subdomain: b\n  routes: [{routes}]\n{services}"})
    done = run("add", "mcp", "default", "--openapi", app.document(NOTES), cwd=app.folder)
    assert done.returncode == 2 and message in done.stderr
    app.add(app.document(NOTES), service=service)
    assert app.read()["api"] == "http://api:3001"


def test_additions_stay_outside_conditions_and_off_the_public_path(app):
    manifest = """\
application:
  subdomain: b  # kept
  public_path: [/]
  routes:
    - /=http://web:8080
{{ if .S.IsMultiInstance }}
  workdir: /a
{{ end }}
services:
  web:
    image: x
#@build if profile=release
  extra:
    image: x
#@build end
"""
    app.write({"lzc-manifest.yml": manifest})
    app.add(app.document(NOTES), auth=AUTH)
    deployed = deployed_manifest(project(app), {}, {"IsMultiInstance": False})
    assert deployed.routing.match("/mcp").host == "mcp-default" and not deployed.routing.public_entry("/mcp")
    text = (app.folder / "lzc-manifest.yml").read_text()
    assert "# kept" in text and text.index("  mcp-default:") < text.index("#@build if")


@pytest.mark.skipif(os.name == "nt", reason="sh scripts")
@pytest.mark.parametrize(
    ("script", "succeeds"),
    [
        ("rm -rf dist && mkdir dist", True),
        ("mkdir dist && cd dist", True),
        ("|\n  mkdir dist  # output\n  cd dist\n  exit 0", True),
        ("set -e; false; mkdir dist", False),
        ("|\n  mkdir dist\n  false", False),
    ],
)
def test_the_step_runs_after_a_buildscript_that_generates_the_content(app, script, succeeds):
    app.write({"lzc-build.yml": f"buildscript: {script}\ncontentdir: ./dist\n"})
    app.add(app.document(NOTES))
    assert (app.folder / "mcp-servers/default.server.yml").exists()
    assert (run("build", cwd=app.folder, env=pip_from(None)).returncode == 0) == succeeds
    assert (app.folder / "dist/default.server.yml").exists() == succeeds
    app.add(app.document(NOTES))
    assert app.saved == {}


def test_a_dev_build_file_with_its_own_script_gets_the_step_too(app):
    app.write({"lzc-build.dev.yml": "buildscript: make dev\n"})
    app.add(app.document(NOTES))
    assert app.read("lzc-build.dev.yml")["buildscript"] == "make dev && lzcres vendor content"


def test_real_projects_get_no_new_findings(app, corpus):
    document, folder, rejected, found = app.document(NOTES), app.folder, {}, {}
    for original in sorted((corpus / "projects").iterdir()):
        app.folder = shutil.copytree(
            original, folder / original.name, symlinks=True, copy_function=shutil.copyfile
        )
        for each, _folders, _files in os.walk(app.folder):
            os.chmod(each, 0o755)
        content = project(app).build.path("contentdir")
        if content and not os.path.lexists(app.folder / content):  # the corpus leaves some out
            (app.folder / content).mkdir(parents=True, exist_ok=True)
        # Our image is from Docker Hub, which is a true warning beside images in Lazycat's registry.
        before = {finding.rule for finding in check(app.folder)} | {"sidecar-image-elsewhere"}
        try:
            app.add(document, AUTH, "api", f"{[*project(app).services, 'app'][-2:][0]}:80")
        except UsageError as error:
            rejected[original.name] = error.message
        else:
            if new := {finding.rule for finding in check(app.folder)} - before:
                found[original.name] = new
            assert "api" in [each.id for each in sidecars(project(app)) if each.path]
    assert found == {}
    assert set(rejected.values()) <= {"The project has neither package.yml nor a manifest."}
