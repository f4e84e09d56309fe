"""What is packed can be read back: by lzcres, by Python, by GNU tar."""

import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from lzcres_cli.author.package.items import ArchiveItem, file_item, is_program
from lzcres_cli.author.package.package import pack
from lzcres_cli.author.package.tar import tar_chunks, tar_size
from lzcres_cli.author.package.zip import write_zip
from lzcres_cli.cli import main
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.findings import fails
from lzcres_cli.formats.yaml.scalars import double_quoted
from lzcres_cli.lint.lpk import lint_lpk
from lzcres_cli.lint.project import LintOptions, lint_project
from lzcres_cli.project.lpk.archive import open_lpk
from lzcres_cli.project.project import PackedProject, Project
from lzcres_cli.project.tree import FolderTree
from support.archives import members
from support.project import PACKAGE, run, write

NAMES = [
    *("a" * size for size in (99, 100, 101, 200)),
    *(f"{'d' * size}/{'f' * 100}" for size in (1, 120, 126, 127, 155, 156)),
    "/".join(["folder"] * 30) + "/file",
    "参考/说明 文档.md",
    *("名" + "x" * size for size in range(55, 95, 3)),
    "长" * 80,
]


def test_long_and_chinese_names(demo, tmp_path):
    files = {name: name.encode() for name in NAMES}
    write(demo / "resources/skills/todo-assistant", files)
    with (demo / "lzc-build.yml").open("a") as file:
        file.write("contentdir: resources/skills/todo-assistant\n")
    assert run("build", demo, "-o", tmp_path / "a.lpk").returncode == 0
    got, inside = members((tmp_path / "a.lpk").read_bytes()), "exports/skills/todo-assistant/"
    assert {name: got[inside + name] for name in NAMES} == files
    assert members(got["content.tar"]).items() >= files.items()
    with open_lpk(tmp_path / "a.lpk") as tree:
        assert {name: tree.read(inside + name, 1000) for name in NAMES} == files
    if not shutil.which("tar"):
        pytest.skip("needs tar")
    for archive in ("a.lpk", "content.tar"):
        subprocess.run(["tar", "-xf", archive], cwd=tmp_path, check=True)
    for folder in (tmp_path / inside, tmp_path):
        assert {name: (folder / name).read_bytes() for name in NAMES} == files


@pytest.mark.extra
def test_names_are_encoded_like_the_official_builder(builder_libraries):
    folders = [ArchiveItem(name, "dir") for name in NAMES]
    files = [ArchiveItem(name, "file", 2, len(name) % 2 == 0, lambda: [b"hi"]) for name in NAMES]
    entries = [{"name": item.name + "/", "data": "", "mode": item.mode} for item in folders]
    entries += [{"name": item.name, "data": "hi", "mode": item.mode} for item in files]
    theirs = builder_libraries(entries=entries)
    assert b"".join(tar_chunks(folders + files)) == theirs and tar_size(folders + files) == len(theirs)


def test_a_zip_stores_what_is_too_large_to_deflate(tmp_path, monkeypatch):
    monkeypatch.setattr("lzcres_cli.author.package.zip.MAX_DEFLATED", 100)
    files = {"a": bytes(100), "b": bytes(101)}
    with (write(tmp_path, files) / "a.zip").open("wb") as file:
        write_zip(file, [file_item(name, tmp_path / name) for name in files])
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert [info.compress_type for info in archive.infolist()] == [
            zipfile.ZIP_DEFLATED,
            zipfile.ZIP_STORED,
        ]
        assert {name: archive.read(name) for name in files} == files


def test_a_size_over_8_gib():
    header = next(tar_chunks([ArchiveItem("content.tar", "file", 9 << 30)]))
    assert tarfile.TarInfo.frombuf(header, "utf-8", "strict").size == 9 << 30


@pytest.mark.parametrize("later", [b"ab", b"abcd"])
def test_a_file_that_changes_while_it_is_packed(tmp_path, later):
    item = file_item("a", write(tmp_path, {"a": b"abc"}) / "a")
    write(tmp_path, {"a": later})
    with pytest.raises(CheckFailed, match="changed while"):
        list(item.chunks())


def test_what_counts_as_a_program_on_windows(tmp_path):
    files = {"script": b"#!/bin/sh\n", "binary": b"\x7fELF\2", "text": b"# Title", "empty": b""}
    assert [name for name in files if is_program(str(write(tmp_path, files) / name))] == ["script", "binary"]


ids = st.from_regex(r"[a-z][a-z0-9]{0,8}(-[a-z0-9]{1,30})?", fullmatch=True).map("r".__add__)
prose = st.lists(
    st.sampled_from(["Use", "it", "待办", "a: b", "#1", "'", "😀", "word " * 20, "\n"]),
    min_size=1,
    max_size=9,
)
prose = prose.map(lambda words: double_quoted("Tasks " + " ".join(words)))
names = st.text("ab 名é_-", min_size=1, max_size=60).map("x{}x".format)
payloads = st.dictionaries(
    st.lists(names, min_size=1, max_size=4).map(lambda parts: "/".join(parts) + ".txt"),
    st.binary(max_size=1100),
    max_size=4,
)


@st.composite
def projects(draw):
    """The project's files, the files expected under exports/, and those in content.tar."""
    shape = draw(st.sampled_from(["resource-only", "app", "legacy"]))
    exports = {}
    for name in draw(st.sets(ids, min_size=1, max_size=3)):
        declared = draw(st.sampled_from([name, "other"]))
        body = draw(st.sampled_from(["Do it.", "Run `ssh root@192.168.1.5`.", ""]))
        exports[f"skills/{name}/SKILL.md"] = (
            f"---\nname: {declared}\ndescription: {draw(prose)}\n---\n{body}\n".encode()
        )
        exports |= {f"skills/{name}/{path}": data for path, data in draw(payloads).items()}
    for name in draw(st.sets(ids, max_size=2)):
        exports[f"mcp-providers/{name}/mcp.yml"] = draw(
            st.sampled_from([b"endpoint: /mcp\n", b"endpoint: /api/mcp?a=1\r\n"])
        )
    kinds = sorted({path.partition("/")[0] for path in exports})
    content = draw(payloads) if shape != "resource-only" else {}
    static = f"package: {PACKAGE}\nversion: 1.2.3\nname: {draw(prose)} # note\n"
    static += draw(st.sampled_from(["", "min_os_version: 1.5.0\n", "min_os_version: v1.5.2\n"]))
    route = draw(st.sampled_from(["/=http://web:80", "/mcp=http://web:80", "/=http://web:{{ .U.port }}"]))
    manifest = f"application:\n  subdomain: demo\n  routes: ['{route}']\nservices:\n  web: {{image: nginx}}\n"
    build = {"resource_exports": [{"kind": kind, "source": f"res/{kind}"} for kind in kinds]}
    files = {"lzc-build.yml": yaml.dump(build | ({"contentdir": "web"} if content else {}))}
    files |= {
        "resource-only": {"package.yml": static},
        "app": {"package.yml": static, "lzc-manifest.yml": manifest},
        "legacy": {"lzc-manifest.yml": static + manifest},
    }[shape]
    files |= {f"res/{path}": data for path, data in exports.items()} | {
        f"web/{path}": data for path, data in content.items()
    }
    return files, exports, content


def verdicts(findings):
    # The note on a missing package.yml is advice on how to build, so a built package may not get it.
    kept = (f for f in findings if (f.rule, f.severity) != ("package-file-missing", "note"))
    return sorted((finding.rule, finding.severity) for finding in kept)


@settings(max_examples=settings().max_examples // 3)
@given(projects())
def test_a_valid_project_round_trips_with_the_same_findings(case):
    files, exports, content = case
    with tempfile.TemporaryDirectory() as folder:
        root = write(folder, files)
        project = Project(FolderTree(root))
        findings = lint_project(project, LintOptions(building=True))
        assert not fails(findings)
        path = pack(project, root).path
        with open_lpk(path) as tree:
            ours = {name: tree.read(name, 1 << 20) for name, kind in tree.walk("") if kind == "file"}
            assert PackedProject(tree).metadata.plain() == project.metadata.plain()
        assert ours == members(path.read_bytes())
        assert {name[8:]: data for name, data in ours.items() if name.startswith("exports/")} == exports
        assert (members(ours["content.tar"]) if "content.tar" in ours else {}) == content
        assert verdicts(lint_lpk(path, LintOptions())) == verdicts(findings)


def needs_more(project):
    """Whether the project needs an image, or a file that its checkout lacks."""
    build = project.build
    paths = [build.path(key) for key in ("contentdir", "browser-extension", "ai-pod-service")]
    paths += [export.source for export in project.exports]
    complete = all(project.tree.is_dir(path) for path in paths if path)
    return build.top.get("images") or not complete or not (project.manifest or project.resource_only)


def test_real_projects_build(corpus, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    count = 0
    for folder in sorted((corpus / "projects").iterdir()):
        project = Project(FolderTree(folder))
        if needs_more(project):
            continue
        assert (project.build.script or "true").strip() == "true"  # never run third-party scripts
        path = Path(tmp_path, f"{folder.name}.lpk")
        assert main.run(["build", str(folder), "-o", str(path)]) == 0, capsys.readouterr()
        assert not fails(lint_lpk(path, LintOptions())), folder.name
        with open_lpk(path) as tree:
            packed = PackedProject(tree)
            assert packed.metadata.plain() == project.metadata.plain()
            assert len(list(packed.resources())) == len(list(project.resources()))
            if project.manifest:
                assert (
                    packed.manifest.top.plain()["application"] == project.manifest.top.plain()["application"]
                )
        count += 1
    print(count, "projects were built")
    assert count >= 50


@pytest.mark.parametrize(
    "files",
    [
        {"resources/skills/todo-assistant/SKILL.md": "---\nname: a\ndescription: b\n---\n[c](gone.md)\n"},
        {"resources/skills/outer/inner/SKILL.md": "---\nname: inner\ndescription: b\n---\nc\n"},
        {"resources/mcp-providers/default/mcp.yml": "endpoint: http://other.test/mcp\n"},
        {"package.yml": "package: Not_An_Id\nversion: 1.0.0\n"},
    ],
)
def test_errors_that_were_packed_anyway_are_found_in_the_package(demo, files):
    project = Project(FolderTree(write(demo, files)))
    findings = lint_project(project, LintOptions(building=True))
    assert fails(findings) and verdicts(lint_lpk(pack(project, demo).path, LintOptions())) == verdicts(
        findings
    )
