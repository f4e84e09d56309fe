"""A server sees what it would on a box: nothing of the user's, and content that it must not change."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from lzcres_cli.author.dev.environment import parse_overrides, server_environment
from lzcres_cli.core.errors import CheckFailed, UsageError
from support.building import build
from support.emulator import app, python_line, start_dev
from support.linting import rules
from support.project import run, write

SERVER = """\
import json, os, pathlib, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
def touch(name):
    pathlib.Path(__file__).with_name(name).write_text("test data")
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/":
            touch(self.path[1:])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(dict(os.environ)).encode())
for name in sys.argv[1:]:
    touch(name)
print("started with", os.environ.get("GIVEN_TOKEN"))
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
COMMAND = python_line("content/server.py")
MANIFEST = """\
application:
  subdomain: demo
  routes: [/=http://web:8000, /b/=http://b:8000, /plain/=http://plain:8000]
services:
  web:
    image: example
    environment: [OPENAI_API_KEY=none, EMPTY_KEY=, MODE=manifest, "NEEDED={{ .U.key }}"]
  b:
    image: example
    environment:
      - HOME=/root
      - CLAUDE_CONFIG_DIR=/root/.claude
      - XDG_CONFIG_HOME=/config
      - PATH=/lzcapp/pkg/content/bin:/opt/image/bin
  plain: {image: example}
"""
SHELL = (
    "OPENAI_API_KEY", "EMPTY_KEY", "OTHER", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME",
    "SSH_AUTH_SOCK", "CARGO_REGISTRY_TOKEN", "npm_config__authToken", "LZCRES_API_TOKEN", "LZCRES_MCP_URL",
)  # fmt: skip


def project(folder):
    files = {"lzc-manifest.yml": MANIFEST, "content/server.py": SERVER, "content/seed.json": "[]"}
    files["lzc-deploy-params.yml"] = "params: [{id: key, type: string, name: Key, description: A key}]\n"
    return write(app(folder), files | {"lzc-build.yml": "contentdir: content\n"})


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """The environments of two services and of a plain `--run`, and the log."""
    shell = dict.fromkeys(SHELL, "of-the-shell") | {"GIVEN_TOKEN": "given-token"}
    shell["PIP_INDEX_URL"] = "https://me:of-the-shell@example.com"
    options = [f"--run={service}{COMMAND}" for service in ("web=", "b=", "")]
    options += ["--env=MODE=a=b", "--env=NEEDED=", "--env=GIVEN_TOKEN"]
    with start_dev(project(tmp_path_factory.mktemp("app")), *options, env=shell) as dev:
        environments = [json.loads(dev.ask(path).text) for path in ("/", "/b/", "/plain/")]
        assert all(os.path.isdir(env["HOME"]) for env in environments)
        dev.shows("started with ***")
        return environments, dev.root.parent


def test_nothing_private_comes_from_the_shell(seen):
    assert "of-the-shell" not in str(seen)
    web = seen[0][0]
    assert (web["OPENAI_API_KEY"], web["EMPTY_KEY"]) == ("none", "")
    assert (web["MODE"], web["NEEDED"], web["GIVEN_TOKEN"]) == ("a=b", "", "given-token")


def test_each_service_has_its_own_home(seen):
    environments, folder = seen
    homes = {env["HOME"] for env in environments}
    named = environments[1]
    assert len(homes) == 3 and named["CLAUDE_CONFIG_DIR"] == named["HOME"] + "/.claude"
    assert all(Path(path).is_relative_to(folder) for path in (*homes, named["XDG_CONFIG_HOME"]))
    assert named["PATH"].split(os.pathsep)[0].endswith("/content/bin") and os.environ["PATH"] in named["PATH"]


def test_toolchains_keep_their_files(tmp_path, monkeypatch):
    places = {"PYENV_ROOT": ".pyenv", "RUSTUP_HOME": ".rustup", "GOPATH": "go", "UV_CACHE_DIR": ".cache/uv"}
    write(tmp_path, {f"{place}/a": "" for place in places.values()})
    for name in (*places, "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE", "CARGO_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    env = server_environment(tmp_path / "own")
    assert {name: Path(env[name]).relative_to(tmp_path).as_posix() for name in places} == places
    assert (env["CARGO_HOME"], env["HOME"]) == (str(tmp_path), str(tmp_path / "own"))


@pytest.mark.parametrize("text", ["hunter2", "=hunter2", "a b=hunter2", "PORT=hunter2"])
def test_an_invalid_env_option(text):
    with pytest.raises(UsageError) as caught:
        parse_overrides([text])
    assert "hunter2" not in str(caught.value)


def test_what_a_server_writes_is_reported_and_not_packed(tmp_path):
    with start_dev(project(tmp_path), "--run", COMMAND) as dev:
        dev.ask("/notes.md")
        dev.ask("/seed.json")
        write(tmp_path, {"content/mine.txt": "the author's"})
        os.utime(tmp_path / "content/mine.txt", (1e9, 1e9))  # saved while no server was at work
    assert rules(tmp_path).count("content-test-data") == 2
    with pytest.raises(CheckFailed):
        build(tmp_path)
    (tmp_path / "content/notes.md").unlink()
    assert build(write(tmp_path, {"content/seed.json": "[]"})).exists()


@pytest.mark.parametrize(("files", "code"), [("state.json", 1), ("bundle.js logo.png", 0)])
def test_a_write_fails_the_command_unless_it_is_a_build(tmp_path, files, code):
    done = run("dev", "--run", f"{COMMAND} {files}", "--", sys.executable, "-c", "", cwd=project(tmp_path))
    assert done.returncode == code
    assert ("wrote into the content folder: `content/state.json`" in done.stderr) == bool(code)


@pytest.mark.extra
@pytest.mark.parametrize("program", ["cargo", "go", "npm", "uv"])
def test_real_toolchains_start(tmp_path, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    version = "version" if program == "go" else "--version"
    command = f"{program} {version} && {COMMAND}"
    assert run("dev", "--run", command, "--", sys.executable, "-c", "", cwd=project(tmp_path)).returncode == 0
