"""The resource view, its digests, and saved edits."""

import os
import shutil
import sys

import pytest

from lzcres_cli.author.dev.apps import read_config
from lzcres_cli.author.dev.view import ResourceView
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree
from support.emulator import app, echo_backend, manifest, skill, start_dev
from support.project import PACKAGE, read_files, run, write
from support.servers import wait_until

NOTES = f"skills/{PACKAGE}/notes"
SOURCE = "resources/skills/notes"
SYSTEM = "skills/system/lazycat-local-resource.skill"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs file modes and symlinks")


def stamps(root):
    """The content and modification time of each digest file."""
    paths = (path for path in (root / ".digest").rglob("*") if path.is_file())
    return {p.relative_to(root).as_posix(): (p.read_text(), p.stat().st_mtime_ns) for p in paths}


@pytest.fixture
def project(tmp_path):
    return app(tmp_path / "app")


@pytest.fixture
def view(tmp_path, project):
    (tmp_path / "view").mkdir()
    view = ResourceView(tmp_path / "view")
    install(view, project)
    return view


def install(view, folder):
    project = Project(FolderTree(folder))
    return view.install(project, read_config(project))


def test_the_layout(view, project):
    provider = f"mcp-providers/{PACKAGE}/default"
    assert set(read_files(view.root())) == {
        *(f"{NOTES}/SKILL.md", f"{SYSTEM}/SKILL.md", f"{provider}/mcp.yml"),
        *(f".digest/{resource}/digest" for resource in (NOTES, SYSTEM, provider)),
        *(".digest/skills/summary", ".digest/mcp-providers/summary"),
    }
    assert read_files(view.root() / NOTES) == read_files(project / SOURCE)


@pytest.mark.parametrize(
    "edit",
    [
        lambda folder: write(folder, {"SKILL.md": skill("notes", "Read the Notes.")}),
        lambda folder: write(folder, {"deep/.hidden": b""}),
        lambda folder: (folder / "SKILL.md").rename(folder / "OTHER.md"),
        lambda folder: (folder / "empty").mkdir(),
        pytest.param(lambda folder: (folder / "SKILL.md").chmod(0o755), marks=posix),
    ],
)
def test_digests_change_with_the_payload(view, project, edit):
    before = stamps(view.root())
    edit(project / SOURCE)
    assert install(view, project) == [NOTES]
    after = stamps(view.root())
    changed = {f".digest/{NOTES}/digest", ".digest/skills/summary"}
    assert {path for path in after if after[path] != before[path]} == changed
    assert all(after[path][0] != before[path][0] for path in changed)
    assert read_files(view.root() / NOTES) == read_files(project / SOURCE)


def test_unchanged_files_keep_their_digests(view, project):
    before = stamps(view.root())
    write(project, {f"{SOURCE}/SKILL.md": skill("notes"), "README.md": "Other."})
    os.utime(project / SOURCE / "SKILL.md", (1, 1))
    assert install(view, project) == []
    assert stamps(view.root()) == before


def test_a_removed_resource_leaves_nothing(view, project):
    summary = view.root() / ".digest/skills/summary"
    before = summary.read_text()
    shutil.rmtree(project / SOURCE)
    assert install(view, project) == [NOTES]
    assert not list(view.root().glob(f"**/skills/{PACKAGE}"))
    assert summary.read_text() != before


@posix
def test_no_file_outside_is_read_or_written(tmp_path, view, project):
    write(tmp_path, {"private/key": "secret"})
    (project / SOURCE / "link").symlink_to(tmp_path / "private/key")
    (project / "resources/skills/linked").symlink_to(tmp_path / "private")
    os.mkfifo(project / SOURCE / "pipe")
    with (project / "lzc-build.yml").open("a") as file:
        file.write("  - {kind: ../../out, source: ./resources/skills}\n")
    assert install(view, project) == []
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("language", "words"), [("en", "emulator"), ("zh", "模拟器")])
def test_the_system_skill_is_valid(tmp_path, project, language, words):
    with start_dev(project, env={"LZCRES_LANG": language}) as dev:
        text = (dev.root / SYSTEM / "SKILL.md").read_text("utf-8")
        assert (dev.root / SYSTEM / "../../..").resolve() == dev.root.resolve()
    for needed in (words, "skills/*/*/SKILL.md", "mcp-providers/*/*/mcp.yml", ".lzcx<endpoint>"):
        assert needed in text
    write(project, {"resources/skills/lazycat-local-resource.skill/SKILL.md": text})
    assert run("validate", project).returncode == 0


def test_an_lpk_installs_the_same_files_as_its_project(tmp_path, view, project):
    assert run("build", project, "-o", tmp_path / "app.lpk").returncode == 0
    with start_dev(tmp_path / "app.lpk") as dev:
        assert read_files(dev.root) == read_files(view.root())
        write(project, {f"{SOURCE}/more.md": "More."})
        assert run("build", project, "-o", tmp_path / "app.lpk").returncode == 0
        wait_until((dev.root / NOTES / "more.md").exists, "the new file")


def test_a_saved_edit_is_validated_and_installed(project):
    with start_dev(cwd=project) as dev:
        broken = "---\nname: notes\n---\n"
        write(project, {"draft": broken})
        (project / "draft").replace(project / SOURCE / "SKILL.md")  # as editors save
        dev.shows("reloaded: 1 resource changed; 1 error.")
        assert f"{SOURCE}/SKILL.md:" in dev.log
        assert (dev.root / NOTES / "SKILL.md").read_text() == broken

        shutil.rmtree(project / "resources")  # as a buildscript does
        wait_until(lambda: not (dev.root / "skills" / PACKAGE).exists(), "the skills to be removed")
        for name in ("first", "second"):
            write(project, {f"resources/skills/{name}/SKILL.md": skill(name)})
            wait_until((dev.root / "skills" / PACKAGE / name / "SKILL.md").exists, name)


def test_a_saved_manifest_reroutes_and_a_broken_one_does_not(tmp_path):
    project = app(tmp_path, application="routes: [/mcp=http://web:80]")
    with echo_backend() as backend, start_dev(project, "--backend", backend.url) as dev:
        assert dev.ask().seen.path == "/"
        write(project, {"draft": "application: [\n"})
        (project / "draft").replace(project / "lzc-manifest.yml")
        dev.shows("was not reloaded")
        assert dev.ask().seen.path == "/"
        write(
            project,
            {"lzc-manifest.yml": manifest("#@build include ./routes.yml"), "routes.yml": "routes: []"},
        )
        wait_until(lambda: dev.ask().status == 404, "the route to be removed")
        write(project, {"routes.yml": "routes: [/=http://web:80]"})
        wait_until(lambda: (seen := dev.ask().seen) and seen.path == "/mcp", "the new route")


def test_a_saved_import_changes_the_apps_view(project):
    original = (project / "package.yml").read_text()
    with start_dev(project, "--as", PACKAGE) as dev:
        write(project, {"package.yml": original + "import_resources: [{kind: skills}]\n"})
        wait_until((dev.root / NOTES / "SKILL.md").exists, "the import")
        write(project, {"package.yml": original})
        wait_until(lambda: not (dev.root / "skills").exists(), "the import to be removed")
        write(project, {"package.yml": original.replace(PACKAGE, "another.id")})
        dev.shows("Restart `lzcres dev`")


@pytest.mark.parametrize("text", ["package: [", "package: Not_Valid\n", "version: 1.0.0\n"])
def test_a_project_without_a_package_id_cannot_start(project, text):
    done = run("dev", cwd=write(project, {"package.yml": text}))
    assert done.returncode == 1
    assert "package.yml" in done.stderr and "lzcres validate" in done.stderr


def test_real_projects_are_installed_completely(corpus, tmp_path):
    shown = 0
    for number, folder in enumerate(sorted((corpus / "projects").iterdir())):
        project = Project(FolderTree(folder))
        if resources := list(project.resources()):
            (tmp_path / str(number)).mkdir()
            view = ResourceView(tmp_path / str(number))
            install(view, folder)
            for each in resources:
                assert read_files(view.root() / each.kind / project.package / each.id) == read_files(
                    folder / each.folder
                )
                shown += 1
    assert shown > 10
