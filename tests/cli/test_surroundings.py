"""Every command with a closed pipe, odd locales, a narrow terminal, a read-only folder and Ctrl-C."""

import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import tempfile
import termios
from contextlib import contextmanager, suppress

import pytest

from lzcres_cli.author.scaffold.files import project_files
from lzcres_cli.cli.commands import COMMANDS
from lzcres_cli.core.safe import width
from lzcres_cli.project.rules.examples import MCP, SKILL, build, skill_text
from support.forking import fork_server
from support.mock_mcp import mock
from support.namespace import isolated
from support.project import LZCRES, PACKAGE, run, write
from support.scripted_model import scripted_model

OPENING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
REQUEST = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": OPENING}).encode() + b"\n"
LOCALES = {
    "gbk": {"PYTHONIOENCODING": "gbk", "LZCRES_LANG": "zh"},
    "utf-8": {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
}
TEXT = skill_text("name: todo-assistant\ndescription: 整理待办 😀 ✓\n")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = write(
        tmp_path_factory.mktemp("built"), project_files("demo", PACKAGE, "Demo App") | {SKILL: TEXT}
    )
    assert run("build", "-o", "应用.lpk", cwd=folder).returncode == 0
    return folder / "应用.lpk"


@pytest.fixture(scope="module")
def model_env():
    with scripted_model("记好了 😀") as model:
        yield model.env


@pytest.fixture(scope="module")
def start(model_env):
    with fork_server(model_env) as start:
        yield start


@pytest.fixture(scope="module")
def start_isolated():
    with fork_server(wrap=isolated) as start:
        yield start


@pytest.fixture(scope="module", params=LOCALES)
def in_locale(request, model_env):
    with fork_server(LOCALES[request.param] | model_env) as start:
        yield request.param, start


@pytest.fixture
def lines(demo, package):
    """The arguments of each command, with its exit code. Nothing listens at the gateway."""
    root = {
        f"root/skills/{PACKAGE}/todo-assistant/SKILL.md": TEXT,
        f"root/mcp-providers/{PACKAGE}/a/mcp.yml": "endpoint: /mcp",
    }
    others = {
        "tests/mcp/a.yml": "steps:\n  - call: 添加\n",
        "other/a.server.yml": "version: 1\napi: http://127.0.0.1:9\ntools:\n"
        "  - {name: a, method: GET, path: /a, description: 列出笔记}\n",
        "requirements.txt": "",
        "empty/.keep": "",
    }
    write(demo, {SKILL: TEXT, **root, **others})
    shutil.copy(package, demo)
    with socket.socket() as unused, mock({}) as tools:
        unused.bind(("127.0.0.1", 0))
        target = [PACKAGE, "--gateway", f"127.0.0.1:{unused.getsockname()[1]}"]
        export = ["--export", "codex", "--root", "root", "--dest", "家"]
        table = {
            "init": (["新应用", "--name", "待办"], 0),
            "add": (["skill", "notes", "--description", "记笔记"], 0),
            "validate": ([], 0),
            "explain": (["yaml-punctuation"], 0),
            "build": ([], 0),
            "inspect": (["应用.lpk"], 0),
            "probe": (target, 1),
            "call": ([*target, "a", "--format", "json"], 1),
            "ask": (["记笔记", "--root", "empty", "--package", "a.b", "--url", tools.url("/mcp")], 0),
            "dev": (["--", "lzcres", "discover"], 0),
            "discover": (["--root", "root"], 0),
            "export": (["codex", "--root", "root", "--dest", "家"], 0),
            "bridge": (target, 0),
            "relay": ([*export, *target[1:], "--port", "0", "echo", "a"], 0),
            "serve": (["other/a.server.yml", "--stdio"], 0),
            "test": (target[1:], 1),
            "vendor": (["内容", "--requirements", "requirements.txt", "--python", "3.13"], 0),
        }
        yield {name: ([name, *arguments], code) for name, (arguments, code) in table.items()}


@contextmanager
def request_pipe():
    reader, writer = os.pipe()
    os.write(writer, REQUEST)
    os.close(writer)
    yield reader
    os.close(reader)


def finished(start, arguments, demo, stdout=None, before=""):
    with request_pipe() as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        code = start(arguments, demo, [stdin, stdout or out.fileno(), errors.fileno()], before=before)()
        out.seek(0)
        errors.seek(0)
        done = subprocess.CompletedProcess(arguments, code, out.read(), errors.read())
    assert b"Traceback" not in done.stderr and b"Exception" not in done.stderr, done.stderr
    return done


def on_terminal(start, arguments, demo, env, before="", encoding="utf-8"):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 40))
    with request_pipe() as stdin:
        wait = start(
            arguments, demo, [stdin, theirs, theirs], {"TERM": "xterm", "NO_COLOR": "", **env}, before
        )
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 65536):
            shown += chunk
    os.close(ours)
    return wait(), shown.decode(encoding)


@pytest.mark.parametrize("name", COMMANDS)
def test_closed_pipe(start, lines, demo, name):
    reader, writer = os.pipe()
    os.close(reader)
    done = finished(start, lines[name][0], demo, stdout=writer)
    os.close(writer)
    assert done.returncode == 141, done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_locale(in_locale, lines, demo, name):
    encoding, start = in_locale
    arguments, code = lines[name]
    done = finished(start, arguments, demo)
    assert done.returncode == code, done.stderr
    assert done.stdout.decode("utf-8" if name in ("bridge", "serve") else encoding).strip()
    if name == "init":
        assert "name: 待办\n" in (demo / "新应用/package.yml").read_text("utf-8")
    if name == "add":
        assert "记笔记" in (demo / "resources/skills/notes/SKILL.md").read_text("utf-8")


@pytest.mark.parametrize("name", COMMANDS)
def test_narrow_terminal_without_colour(start, lines, demo, name):
    arguments, code = lines[name]
    status, shown = on_terminal(start, arguments, demo, {"NO_COLOR": "1"})
    assert status == code and shown.strip()
    assert "[1;3" not in shown and "\x1b[3" not in shown


def test_help_fits_40_columns(in_locale, demo):
    encoding, start = in_locale
    _status, page = on_terminal(start, ["validate", "-h"], demo, {"NO_COLOR": "1"}, encoding=encoding)
    assert max(width(line) for line in page.split("\r\n") if "lzcres validate" not in line) <= 40


def test_a_terminal_gets_colour(start, demo):
    assert "\x1b[1;36m" in on_terminal(start, ["validate"], demo, {})[1]


@pytest.mark.parametrize(
    ("name", "title"), [("validate", "Checking"), ("build", "Packing"), ("export", "Installing")]
)
def test_a_long_run_shows_progress_only_on_a_terminal(start, lines, demo, name, title):
    # A clock that leaps a second whenever it is read makes any run a long one.
    clock = (
        "import itertools, types; from lzcres_cli.cli import output;"
        "output.time = types.SimpleNamespace(monotonic=itertools.count().__next__)"
    )
    assert title in on_terminal(start, lines[name][0], demo, {}, clock)[1]
    assert title.encode() not in finished(start, lines[name][0], demo, before=clock).stderr


@pytest.mark.parametrize("name", [*COMMANDS, "fix"])
def test_read_only_folder(start_isolated, lines, demo, name):
    if name == "fix":
        write(demo, {MCP: "endpoint: mcp\n"})
    arguments, code = lines.get(name, (["validate", "--fix"], 0))
    # A mount, because file modes mean nothing to root.
    script = 'mount --bind "$PWD" "$PWD" && mount -o remount,bind,ro "$PWD"'
    mount = f"import os; assert os.system({script!r}) == 0; os.chdir(os.getcwd())"
    if name == "ask":
        code = 2  # it has no model in there
    done = finished(start_isolated, arguments, demo, before=mount)
    if name in ("init", "add", "build", "export", "relay", "vendor", "fix"):
        assert done.returncode == 2 and b"Read-only file system" in done.stderr
    else:
        assert done.returncode == code, done.stderr


@pytest.mark.parametrize("name", ["probe", "call", "bridge", "discover", "build", "dev", "relay"])
def test_ctrl_c_while_waiting(lines, demo, name):
    """Each command connects to a silent socket once it is at work, and is interrupted there."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        wait = f"import socket; socket.create_connection(('127.0.0.1', {port})).recv(1)"
        write(demo, build(f'buildscript: exec python -c "{wait}" 2>/dev/null\n'))
        target = ["--gateway", f"127.0.0.1:{port}", "--timeout", "100"]
        arguments = {
            "discover": ["--root", "root", "--format", "openai-tools", *target],
            "call": [PACKAGE, "a", *target],
            "build": [],
            "dev": ["--", "sh", "-c", f'exec python -c "{wait}" 2>/dev/null'],
            "relay": ["--port", "0", "--root", "root", "--dest", ".", *target, "python", "-c", wait],
        }.get(name, [PACKAGE, *target])
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen([LZCRES, name, *arguments], cwd=demo, process_group=0, **pipes) as child:
            child.stdin.write(REQUEST)
            child.stdin.flush()
            silent.settimeout(60)
            with silent.accept()[0]:
                os.killpg(child.pid, signal.SIGINT)
                assert child.wait(60) == 130
            assert b"Traceback" not in child.stderr.read()
