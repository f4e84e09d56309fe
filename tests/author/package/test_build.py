"""`lzcres build`, as a user runs it."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time

import pytest

from lzcres_cli.lint.rules.catalog import all_rules
from support.archives import members, tar
from support.project import LZCRES, PACKAGE, run, write

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs sh, symlinks and file modes")
LPK = f"{PACKAGE}-v1.0.0.lpk"
STATIC = f"package: {PACKAGE}\nversion: 1.0.0\nname: Demo\n"
MANIFEST = "application:\n  subdomain: demo\n"
EXPORTS = "resource_exports:\n  - kind: skills\n    source: skills\n"
SKILL = (
    "---\nname: todo\ndescription: Keeps a list of tasks. Use it when asked about tasks.\n---\nAdd a task.\n"
)
EARLIER = tar({"package.yml": STATIC.encode(), "manifest.yml": MANIFEST.encode()})
PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)


@pytest.fixture
def app(tmp_path):
    files = {"package.yml": STATIC, "lzc-manifest.yml": MANIFEST, "lzc-build.yml": "pkgout: ./\n"}
    return write(tmp_path / "app", files | {"skills/todo/SKILL.md": SKILL, "web/index.html": "hi"})


def built(app, files, *flags, name=LPK, **options):
    done = run("build", *flags, cwd=write(app, files), **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return members((app / name).read_bytes())


def headers(data):
    with tarfile.open(fileobj=io.BytesIO(data), encoding="utf-8") as archive:
        return archive.getmembers()


def rejected(app, files, *flags, code=1, **options):
    before = set(write(app, files).iterdir())
    done = run("build", *flags, cwd=app, **options)
    assert done.returncode == code and set(app.iterdir()) == before
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", ["resource-only", "v2-simple"])
def test_the_same_bytes_as_the_official_builder(corpus, tmp_path, name):
    assert run("build", corpus / "lpk" / name, "-o", tmp_path / "out.lpk").returncode == 0
    assert (tmp_path / "out.lpk").read_bytes() == (corpus / f"lpk/{name}.lpk").read_bytes()


def test_a_legacy_project_has_the_same_files_as_the_official_zip(corpus, tmp_path):
    run("build", corpus / "lpk/v1-simple", "-o", tmp_path / "out.lpk")
    data = (tmp_path / "out.lpk").read_bytes()
    assert data.startswith(b"PK") and members(data) == members((corpus / "lpk/v1-simple.lpk").read_bytes())


def test_the_demo_builds_and_validates(demo):
    done = run("build", cwd=demo)
    (package,) = demo.glob("*.lpk")
    assert done.stdout.startswith(f"Built {package.name} (") and "lzc-cli lpk install" in done.stderr
    assert run("validate", "--strict", package).returncode == 0


def test_every_part_of_a_full_app(app):
    build_file = EXPORTS + (
        "contentdir: web\nicon: ./logo.png\nbrowser-extension: web\nai-pod-service: web\npkgout: out/deep\n"
        "compose_override: {services: {app: {labels: ['v=${version}']}}}\n"
        "package_override: {name: , author: 我}\n"
    )
    params = "# kept\nparams: []\n"
    files = {
        "lzc-build.yml": build_file,
        "logo.png": PNG,
        "lzc-deploy-params.yml": params,
        "skills/.DS_Store": "",
    }
    got = built(app, files | {"web/.env": "A=1"}, name="out/deep/" + LPK)
    assert list(got) == [
        *("ai-pod-service/.env", "ai-pod-service/index.html", "compose.override.yml", "content.tar"),
        *("deploy_params.yml", "exports/skills/todo/SKILL.md", "extension.zip", "icon.png"),
        *("manifest.yml", "package.yml"),
    ]
    assert (
        members(got["content.tar"]) == members(got["extension.zip"]) == {".env": b"A=1", "index.html": b"hi"}
    )
    assert got["compose.override.yml"] == b"services:\n  app:\n    labels:\n      - v=1.0.0\n"
    assert got["package.yml"].decode() == f"package: {PACKAGE}\nversion: 1.0.0\nauthor: 我\n"
    assert (got["icon.png"], got["deploy_params.yml"]) == (PNG, params.encode())


def test_an_icon_that_is_not_a_png_is_skipped(app):
    assert "icon.png" not in built(app, {"lzc-build.yml": "icon: a.png\n", "a.png": "GIF89a"})


def test_the_dev_file_and_directives(app):
    manifest = "application:\n#@build if profile=dev\n  subdomain: dev\n"
    manifest += "#@build else\n  subdomain: live\n#@build end\n"
    manifest += "  #@build if env.MORE=1\n  #@build include more.yml\n  #@build end\n"
    dev = f"contentdir:\nenvs: [MORE=1]\npackage_override: {{package: {PACKAGE}.dev}}\n"
    files = {"lzc-manifest.yml": manifest, "more.yml": "multi_instance: true\n", "lzc-build.dev.yml": dev}
    release = built(app, files | {"lzc-build.yml": "contentdir: web\n"})
    assert release["manifest.yml"] == b"application:\n  subdomain: live\n" and "content.tar" in release
    got = built(app, {}, "-f", "lzc-build.dev.yml", name=f"{PACKAGE}.dev-v1.0.0.lpk")
    assert got["manifest.yml"] == b"application:\n  subdomain: dev\n  multi_instance: true\n"
    assert "content.tar" not in got


@pytest.mark.parametrize(
    ("build_file", "is_v2"),
    [(EXPORTS, False), ("envs: []\n", False), ("envs: [A=1]\n", True), ("pkg_name: Demo\n", True)],
)
def test_the_format_of_a_legacy_project(app, build_file, is_v2):
    (app / "package.yml").unlink()
    got = built(app, {"lzc-build.yml": build_file, "lzc-manifest.yml": STATIC + MANIFEST})
    assert (app / LPK).read_bytes().startswith(b"PK") != is_v2
    expected = (MANIFEST.encode(), STATIC.encode()) if is_v2 else ((STATIC + MANIFEST).encode(), None)
    assert (got["manifest.yml"], got.get("package.yml")) == expected


TEMPLATE = "application:\n  # kept\n  subdomain: demo\n  environment:\n    - A={{ .U.a }}\n"


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_template_is_copied_without_its_static_fields(app, save):
    usage = "{{ if .U.a }}\nusage: x\n{{ end }}\n"
    static = "'name': Old\nunsupported_platforms:\n- ios\nlocales:\n  zh:\n\n    name: 旧\n"
    got = built(app, {"lzc-manifest.yml": save(static + usage + TEMPLATE), "package.yml": save(STATIC)})
    assert (got["manifest.yml"].decode(), got["package.yml"].decode()) == (usage + TEMPLATE, STATIC)


@pytest.mark.parametrize("rest", [MANIFEST, TEMPLATE])
def test_lzc_version(app, rest):
    (app / "package.yml").unlink()
    got = built(
        app, {"lzc-manifest.yml": STATIC + rest}, name=f"{PACKAGE}-v1.10.lpk", env={"LZC_VERSION": "1.10"}
    )
    assert got["manifest.yml"].decode() == STATIC.replace("1.0.0", "'1.10'") + rest


@posix
def test_the_buildscript_runs_first_and_its_results_are_validated(app):
    script = "buildscript: |\n  echo making ${version}\n  cp -r skills $TO\nenvs: [TO=made]\n"
    write(app, {"lzc-build.yml": script + EXPORTS.replace("source: skills", "source: made")})
    done = run("build", app)
    assert "making 1.0.0" in done.stderr and "making" not in done.stdout
    earlier = (app / LPK).read_bytes()
    assert members(earlier)["exports/skills/todo/SKILL.md"] == SKILL.encode()
    shutil.rmtree(app / "made")
    done = run("build", cwd=write(app, {"skills/todo/SKILL.md": "---\nname: [\n"}))
    assert done.returncode == 1 and "made/todo/SKILL.md:1" in done.stdout and "--force" in done.stderr
    assert (app / LPK).read_bytes() == earlier
    assert (
        built(app, {"lzc-build.yml": EXPORTS}, "--force")["exports/skills/todo/SKILL.md"] == b"---\nname: [\n"
    )


def test_force_packs_a_legacy_manifest_that_does_not_parse(app):
    (app / "package.yml").unlink()
    manifest = STATIC + "application: [\n"
    assert built(app, {"lzc-manifest.yml": manifest}, "--force") == {"manifest.yml": manifest.encode()}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"lzc-build.yml": "buildscript: mkdir ran\na: 1\na: 2\n"}, "Fix the errors in the build file"),
        ({"lzc-build.yml": 'buildscript: "a\\0"\n'}, "cannot be passed to the shell"),
        ({"lzc-build.yml": 'pkgout: "a\\0"\n'}, "NUL"),
        ({"lzc-build.yml": EXPORTS + "  - kind: other\n"}, "each with a `source`"),
        ({"lzc-build.yml": "resource_exports: skills\n"}, "each with a `source`"),
        ({"package.yml": "package: a\n"}, "without `version`"),
        ({"package.yml": "package: a\nversion: 1/../../x\n"}, "invalid file name"),
        ({"package.yml": (STATIC + "author: 懒猫微服\n").encode("gbk")}, "not UTF-8"),
        ({"package.yml": f"{STATIC}a: &a {'x' * 100_000}\nb: [{'*a,' * 9999}]\n"}, "larger than 8 MiB"),
        ({"lzc-manifest.yml": "#@build if profile=dev\n" + MANIFEST}, "lzc-manifest.yml:1: "),
    ],
)
def test_force_rejects_what_cannot_be_packed(app, files, cause):
    assert cause in rejected(app, files, "--force").rpartition("error: ")[2]


@pytest.mark.parametrize("bypass", ["force", "ignore"])
@pytest.mark.parametrize(
    ("build_file", "change", "where"),
    [
        ("contentdir: gone\n", "", "lzc-build.yml:1"),
        ("browser-extension: gone\n", "", "lzc-build.yml:1"),
        ("manifest: gone.yml\n", "", "lzc-build.yml:1"),
        ("resource_exports: []\n", "-lzc-manifest.yml", "lzc-build.yml:1"),
        (EXPORTS, "-lzc-manifest.yml -package.yml", "package.yml"),
        (EXPORTS.replace("kind: skills", "kind: ../x"), "", "lzc-build.yml:2"),
        (EXPORTS + "  - {kind: skills, source: skills}\n", "", "lzc-build.yml:4"),
        (EXPORTS.replace("source: skills", "source: gone"), "", "lzc-build.yml:3"),
        (EXPORTS, "skills/README.md", "skills/README.md:1"),
        (EXPORTS, "skills/skills/a/SKILL.md skills/README.md", "skills/README.md:1"),
        (EXPORTS, "skills/Bad/a", "skills/Bad"),
        (EXPORTS, "skills/empty/a -skills/empty/a", "skills/empty"),
    ],
)
def test_blocking_rules_cannot_be_bypassed(app, build_file, change, where, bypass):
    """`change` lists files to create, and with a leading `-`, files to delete."""
    for name in change.split():
        if name.startswith("-"):
            (app / name[1:]).unlink()
        else:
            write(app, {name: ""})
    files, flags = {"lzc-build.yml": build_file}, ["--force"]
    if bypass == "ignore":
        files[".lzcres.yml"], flags = f"ignore: {json.dumps(list(all_rules()))}\n", []
    assert rejected(app, files, *flags).rpartition("error: ")[2].startswith(where + ": ")


def test_force_skips_an_earlier_package_in_a_source_folder(app):
    files = {"lzc-build.yml": EXPORTS + "pkgout: skills\n", "skills/old.lpk": ""}
    got = built(app, files, "--force", name="skills/" + LPK)
    assert list(got) == ["exports/skills/todo/SKILL.md", "manifest.yml", "package.yml"]


def test_force_packs_a_manifest_without_a_build_file(app):
    (app / "lzc-build.yml").unlink()
    assert list(built(app, {}, "--force")) == ["manifest.yml", "package.yml"]


def test_images_are_rejected_before_the_buildscript(app):
    files = {"other.yml": "buildscript: mkdir ran\nimages: {app: {dockerfile: Dockerfile}}\n"}
    assert "`lzc-cli project build -f other.yml`" in rejected(app, files, "-f", "other.yml", code=2)


@pytest.mark.parametrize(
    "flags",
    [
        ("-o", "package.yml"),
        ("-o", "package.yml/x.lpk"),
        ("-o", "-"),
        ("-f", "gone.yml"),
        ("web",),
        ("package.yml",),
    ],
)
def test_usage_errors(app, flags):
    rejected(app, {}, *flags, code=2)
    assert (app / "package.yml").read_text() == STATIC


def test_the_output_path(app, tmp_path):
    write(app, {"lzc-build.yml": "lpkPath: exact.lpk\npkgout: unused\n"})
    for flags in ((), ("-o", "new/a.lpk"), ("-o", "folder/")):
        run("build", "app", *flags, cwd=tmp_path)
    found = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.lpk"))
    assert found == ["app/exact.lpk", "folder/" + LPK, "new/a.lpk"]


@pytest.mark.parametrize("output", [LPK, "dist/x.bin"])
def test_the_output_never_packs_itself(app, output):
    files = {
        "lzc-build.yml": "contentdir: ./\n",
        "old-v0.lpk": "",
        ".lzcres-0123456789ab.tmp": "",
        "web/data.lpk": "",
    }
    first = built(app, files, "-o", output, name=output)
    assert built(app, {}, "-o", output, name=output) == first
    assert [name for name in members(first["content.tar"]) if name.endswith(("lpk", "bin", "tmp"))] == [
        "web/data.lpk"
    ]


@posix
@pytest.mark.parametrize("legacy", [False, True])
def test_reproducible_with_the_executable_bit(tmp_path, legacy):
    files = {
        "lzc-build.yml": EXPORTS + "contentdir: web\nbrowser-extension: web\n",
        "skills/todo/SKILL.md": SKILL,
    }
    files |= (
        {"lzc-manifest.yml": STATIC + MANIFEST}
        if legacy
        else {"lzc-manifest.yml": MANIFEST, "package.yml": STATIC}
    )
    files |= dict.fromkeys(("web/b/z", "web/a", "web/c", "web/名", "web/run", "skills/todo/run"), "x")
    packages = []
    for order, mask, env in ((1, 0o755, {"TZ": "UTC"}), (-1, 0o700, {"TZ": "XXX-8", "LC_ALL": "C"})):
        folder = write(tmp_path / str(mask), dict(list(files.items())[::order]))
        for path in folder.rglob("*"):
            path.chmod(mask if path.name == "run" or path.is_dir() else mask & 0o666)
            os.utime(path, (mask * 1e6, mask * 1e6))
        content = built(folder, {}, env=env)["content.tar"]
        packages.append((folder / LPK).read_bytes())
    assert packages[0] == packages[1]
    assert [(info.name, info.mode) for info in headers(content)] == [
        (".", 0o755), ("a", 0o644), ("b", 0o755), ("c", 0o644), ("run", 0o755), ("名", 0o644), ("b/z", 0o644),
    ]  # fmt: skip
    (skill,) = json.loads(run("inspect", folder / LPK, "--format", "json").stdout)["exports"]
    assert [(file["path"], file["executable"]) for file in skill["files"]] == [
        ("SKILL.md", False),
        ("run", True),
    ]


def test_source_date_epoch_sets_the_content_times(app):
    got = built(app, {"lzc-build.yml": "contentdir: web\n"}, env={"SOURCE_DATE_EPOCH": "1700000000"})
    assert {info.mtime for info in headers(got["content.tar"])} == {1700000000}
    assert "SOURCE_DATE_EPOCH" in rejected(app, {}, code=2, env={"SOURCE_DATE_EPOCH": "today"})


@posix
@pytest.mark.parametrize(
    ("link", "target"),
    [
        *(
            (name, "")
            for name in ("web", "skills", "skills/other", "skills/todo/more", "pod", "pod/more", "ext/more")
        ),
        *(
            (name, "secret")
            for name in ("skills/todo/a", "a.png", "lzc-deploy-params.yml", "package.yml", "lzc-manifest.yml")
        ),
    ],
)
def test_symlinks_to_outside_files_are_rejected(app, tmp_path, link, target):
    outside = write(tmp_path / "outside", {"secret": STATIC + MANIFEST, "todo/SKILL.md": SKILL})
    keys = "contentdir: web\nicon: a.png\nai-pod-service: pod\nbrowser-extension: ext\n"
    write(app, {"lzc-build.yml": EXPORTS + keys, "pod/a": "", "ext/a": ""})
    if (app / link).exists():
        (app / link).rename(tmp_path / "replaced")
    (app / link).symlink_to(outside / target)
    assert "link" in rejected(app, {}, "--force").rpartition("error: ")[2]


@posix
def test_the_content_keeps_symlinks_and_skips_pipes(app, tmp_path):
    outside = write(tmp_path / ("o" * 120), {"secret": "PRIVATE"})
    (app / "web/out").symlink_to(outside)
    (app / "web/home").symlink_to("index.html")
    os.mkfifo(app / "web/pipe")
    content = built(app, {"lzc-build.yml": "contentdir: web\n"}, "--force")["content.tar"]
    links = {info.name: info.linkname for info in headers(content)}
    assert links == {".": "", "home": "index.html", "index.html": "", "out": str(outside)}
    assert b"PRIVATE" not in content


@posix
def test_a_failed_buildscript_keeps_the_previous_package(app):
    assert "exit code 3" in rejected(app, {LPK: EARLIER, "lzc-build.yml": "buildscript: exit 3\n"}, "--force")
    assert (app / LPK).read_bytes() == EARLIER


@posix
@pytest.mark.parametrize("legacy", [False, True])
def test_a_failed_write_keeps_the_previous_package(app, legacy):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    files = {LPK: EARLIER, "lzc-build.yml": "contentdir: web\n", "web/big": os.urandom(3 << 20)}
    if legacy:
        (app / "package.yml").unlink()
        files["lzc-manifest.yml"] = STATIC + MANIFEST
    assert f"{LPK}: File too large" in rejected(app, files, code=2, preexec_fn=small_disk)
    assert (app / LPK).read_bytes() == EARLIER


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupt_keeps_the_previous_package(app, name):
    # Deflating huge sparse files keeps the build busy without filling the disk.
    (app / "package.yml").unlink()
    write(
        app, {LPK: EARLIER, "lzc-build.yml": "ai-pod-service: web\n", "lzc-manifest.yml": STATIC + MANIFEST}
    )
    for file in map(str, range(50)):
        os.truncate(write(app / "web", {file: ""}) / file, 200 << 20)
    before = set(app.iterdir())
    with subprocess.Popen(
        [LZCRES, "build", app],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(path.stat().st_size for path in app.glob(".lzcres-*")):
            time.sleep(0.01)
        process.send_signal(getattr(signal, name))
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    shutil.rmtree(app / "web")
    (app / "web").mkdir()
    assert process.returncode == 128 + getattr(signal, name)
    assert set(app.iterdir()) == before and (app / LPK).read_bytes() == EARLIER


@posix
def test_the_buildscript_finds_lzcres_in_an_environment_that_is_not_activated(app):
    built(app, {"lzc-build.yml": "buildscript: lzcres --version > version\n"}, env={"PATH": os.defpath})
    assert (app / "version").read_text().startswith("lzcres ")
