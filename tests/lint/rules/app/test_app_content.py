"""What the manifest runs, compared with what is packed."""

import sys

import pytest

from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Executable, Symlink
from support.archives import tar
from support.linting import check, fixed, lay, rules
from support.project import run

ROOT = "/lzcapp/pkg/content"
START = f"command: sh {ROOT}/start.sh"
SCRIPT = "#!/bin/sh\nexec serve\n"


def app(folder, *lines, files=None, build="", application=ex.ROUTES):
    manifest = ex.service("".join(f"    {line}\n" for line in lines), application)
    content = {f"app/{name}": text for name, text in {"start.sh": SCRIPT, **(files or {})}.items()}
    return lay(folder, {**manifest, **ex.build(f"contentdir: app\n{build}"), **content})


@pytest.mark.parametrize(
    "line",
    [
        f"command: sh {ROOT}/run.sh",
        f"command: sh {ROOT}/Start.sh",
        f"entrypoint: {ROOT}/bin/server --debug",
        f"command: env A=1 python3 -u {ROOT}/server.py",
        f'command: sh -ec "cd {ROOT} && exec python3 main.py"',
        f"setup_script: . {ROOT}/setup.sh",
        f"binds: [{ROOT}/nginx.conf:/etc/nginx.conf:ro]",
        f"command: serve --config {ROOT}/a.conf",
    ],
)
def test_a_missing_file_is_reported(demo, line):
    assert rules(app(demo, line)) == ["content-missing"]


@pytest.mark.parametrize(
    "application",
    [
        f"    - /a=exec://3000,{ROOT}/server\n",
        f"    - /a=file://{ROOT}/dist/\n",
        f"    - /a=exec://3000,./server\n  workdir: {ROOT}\n",
        f"  upstreams: [{{location: /a, backend: http://127.0.0.1:1, backend_launch_command: {ROOT}/a}}]\n",
        f"  injects: [{{when: [/], do: [{{src: 'file://{ROOT}/a.js'}}]}}]\n",
    ],
)
def test_a_missing_file_of_the_app_container_is_reported(demo, application):
    assert rules(app(demo, application=ex.ROUTES + application)) == ["content-missing"]


@pytest.mark.parametrize(
    "line",
    [
        START,
        f"command: sh {ROOT}/$NAME.sh",
        f"command: python -m http.server -d {ROOT}",
        f"setup_script: if [ -f {ROOT}/a.sh ]; then sh {ROOT}/a.sh; fi",
        f"setup_script: cp {ROOT}/*.conf /etc",
        f"command: sh {ROOT}/link/a.sh",
    ],
)
def test_optional_and_unknown_files_are_not_reported(demo, line):
    assert rules(app(demo, line, files={"link": Symlink("/opt")})) == []


def test_a_start_script_is_followed(demo):
    script = 'cd "$(dirname "$0")"\n. ./env.sh\n# python old.py\nexec "$venv/bin/python" -u server.py\n'
    app(demo, START, files={"start.sh": script, "env.sh": "A=1\r\n"})
    assert sorted(rules(demo)) == ["content-missing", "script-crlf"]


def test_what_a_buildscript_may_create_is_checked_when_building(demo):
    app(demo, f"command: {ROOT}/server", files={"server.go": "package main\n"}, build="buildscript: make\n")
    assert rules(demo) == []
    assert [(f.rule, f.severity) for f in check(demo, building=True)] == [("content-missing", "error")]


def test_vendor_creates_only_its_own_folder(demo):
    build = "buildscript: lzcres vendor app --requirements app/requirements.txt\n"
    assert rules(app(demo, f"command: python3 {ROOT}/lzcres-vendor/start.py", build=build)) == []
    assert rules(app(demo, f"command: python3 {ROOT}/server.py", build=build)) == ["content-missing"]


def test_a_typo_is_reported_despite_a_buildscript_and_is_fixed(demo):
    app(demo, f"command: sh {ROOT}/strat.sh", build="buildscript: make\n")
    after, left = fixed(demo, unsafe=True)
    assert START in after["lzc-manifest.yml"].decode() and left == []


def test_crlf_is_an_error_with_a_fix_also_behind_a_bind(demo):
    app(
        demo,
        "command: sh /pkg/start.sh",
        f"binds: [{ROOT}:/pkg]",
        files={"start.sh": SCRIPT.replace("\n", "\r\n")},
    )
    assert [(f.rule, f.severity) for f in check(demo)] == [("script-crlf", "error")]
    assert fixed(demo) == ({"start.sh": SCRIPT.encode()}, [])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no executable bit")
def test_only_a_file_that_is_run_directly_must_be_executable(demo):
    assert rules(app(demo, f"command: {ROOT}/start.sh")) == ["script-not-executable"]
    assert rules(app(demo, "entrypoint: sh", f"command: {ROOT}/start.sh")) == []
    assert rules(app(demo, f"command: {ROOT}/start.sh", files={"start.sh": Executable(SCRIPT)})) == []


def test_a_relay_in_a_start_script_needs_an_instance_for_each_user(demo):
    files = {"start.sh": 'exec "$venv/bin/python" -m lzcres_cli \\\n  relay --listen 0.0.0.0 -- agent\n'}
    assert rules(app(demo, START, files=files)) == ["relay-single-instance"]
    assert rules(app(demo, START, files=files, application=ex.ROUTES + "  multi_instance: true\n")) == []
    assert rules(app(demo, START, files={"start.sh": "# lzcres relay\n"})) == []


def test_junk_is_reported_but_dependencies_and_caches_pass(demo):
    app(demo, files={".DS_Store": "x", "node_modules/a/.DS_Store": "x", "__pycache__/a.pyc": "x"})
    assert [finding.path.rpartition("app/")[2] for finding in check(demo)] == [".DS_Store"]


def test_a_built_package_is_checked_too(demo, tmp_path):
    files = {"start.sh": "ls\r\n", "Thumbs.db": "x"}
    app(demo, START, files=files, application=f"{ex.ROUTES}    - /a=exec://1,{ROOT}/none\n")
    package = tmp_path / "app.lpk"
    assert run("build", "--force", "-o", package, cwd=demo).returncode == 0
    assert {(f.rule, f.severity) for f in check(package)} == {
        ("content-missing", "error"),
        ("script-crlf", "error"),
        ("junk-file", "warning"),
    }


def test_an_extension_that_cannot_be_read_is_not_passed_in_silence(tmp_path):
    package = tmp_path / "app.lpk"
    package.write_bytes(tar({"package.yml": b"package: a.b\nversion: 1.0.0\n", "extension.zip": b"?"}))
    skipped = [finding.path for finding in check(package, notes=True) if finding.rule == "not-checked"]
    assert [path.rpartition("/")[2] for path in skipped] == ["extension.zip"]


@pytest.mark.parametrize(
    "script",
    [
        f"node {ROOT}/server",
        f"cd {ROOT} && bun run start",
        f"cd {ROOT} && bash -o pipefail start.sh",
        f"{ROOT}/optional.sh || true; serve",
        f"(cd {ROOT} && ls); ./serve",
        f"cd {ROOT}; cd; ./serve",
        f"cat > /tmp/a <<END\\n{ROOT}/text\\nEND\\nserve",
    ],
)
def test_a_command_that_works_is_not_taken_for_a_missing_file(demo, script):
    assert rules(app(demo, f'setup_script: "{script}"', files={"server.js": "a\n"})) == []


def test_a_script_is_found_after_an_option_with_a_value(demo):
    line = f"command: bash -euo pipefail {ROOT}/start.sh"
    assert rules(app(demo, line, files={"start.sh": "a\r\nb\r\n"})) == ["script-crlf"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("exec uvicorn app:app --host 0.0.0.0 --port 9000\n", ["route-port-mismatch"]),
        ("exec uvicorn app:app --host 0.0.0.0 --port 8000\n", []),
        ("redis-server --port 6379 &\nexec serve\n", []),
    ],
)
def test_a_route_is_compared_with_the_port_in_the_start_script(demo, script, expected):
    assert rules(app(demo, START, files={"start.sh": script})) == expected
