"""Every command with a closed pipe, odd locales, a narrow terminal, a read-only folder and Ctrl-C."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
import termios

import pytest

from lzcres_cli.cli.commands import COMMANDS
from lzcres_cli.core.safe import width
from lzcres_cli.project.rules.examples import MCP, SKILL, build, skill_text
from support.namespace import isolated
from support.project import LZCRES, PACKAGE, run, write

OPENING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
REQUEST = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": OPENING}).encode() + b"\n"
TEXT = skill_text("name: todo-assistant\ndescription: 整理待办 😀 ✓\n")


@pytest.fixture
def lines(demo, monkeypatch):
    """A command line for each command, with its exit code. Nothing listens at the gateway."""
    root = {
        f"root/skills/{PACKAGE}/todo-assistant/SKILL.md": TEXT,
        f"root/mcp-providers/{PACKAGE}/a/mcp.yml": "endpoint: /mcp",
    }
    others = {
        "tests/mcp/a.yml": "steps:\n  - call: 添加\n",
        "other/a.server.yml": "version: 1\napi: http://127.0.0.1:9\ntools:\n"
        "  - {name: a, method: GET, path: /a, description: 列出笔记}\n",
        "requirements.txt": "",
    }
    write(demo, {SKILL: TEXT, **root, **others})
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert run("build", "-o", "应用.lpk", cwd=demo).returncode == 0
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        target = [PACKAGE, "--gateway", f"127.0.0.1:{unused.getsockname()[1]}"]
        table = {
            "init": (["新应用", "--name", "待办"], 0),
            "add": (["skill", "notes", "--description", "记笔记"], 0),
            "validate": ([], 0),
            "explain": (["yaml-punctuation"], 0),
            "build": ([], 0),
            "inspect": (["应用.lpk"], 0),
            "probe": (target, 1),
            "call": ([*target, "a", "--format", "json"], 1),
            "dev": (["--", "lzcres", "discover"], 0),
            "discover": (["--root", "root"], 0),
            "export": (["codex", "--root", "root", "--dest", "家"], 0),
            "bridge": (target, 0),
            "relay": (
                [
                    "--export",
                    "codex",
                    "--root",
                    "root",
                    "--dest",
                    "家",
                    *target[1:],
                    "--port",
                    "0",
                    "echo",
                    "a",
                ],
                0,
            ),
            "serve": (["other/a.server.yml", "--stdio"], 0),
            "test": (target[1:], 1),
            "vendor": (["内容", "--requirements", "requirements.txt"], 0),
        }
        yield {name: ([LZCRES, name, *arguments], code) for name, (arguments, code) in table.items()}


def finished(command, demo, env=None, **options):
    options = {"stdout": subprocess.PIPE, **options}
    env = {**os.environ, **(env or {})}
    done = subprocess.run(
        command, cwd=demo, env=env, input=REQUEST, stderr=subprocess.PIPE, timeout=120, **options
    )
    assert b"Traceback" not in done.stderr and b"Exception" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("name", COMMANDS)
def test_closed_pipe(lines, demo, name):
    reader, writer = os.pipe()
    os.close(reader)
    done = finished(lines[name][0], demo, stdout=writer)
    os.close(writer)
    assert done.returncode == 141, done.stderr


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize(
    "env",
    [
        {"PYTHONIOENCODING": "gbk", "LZCRES_LANG": "zh"},
        {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
    ],
    ids=["gbk", "c"],
)
def test_locale(lines, demo, name, env):
    command, code = lines[name]
    done = finished(command, demo, env)
    assert done.returncode == code, done.stderr
    assert done.stdout.decode("utf-8" if name in ("bridge", "serve") or "LC_ALL" in env else "gbk").strip()
    if name == "init":
        assert "name: 待办\n" in (demo / "新应用/package.yml").read_text("utf-8")
    if name == "add":
        assert "记笔记" in (demo / "resources/skills/notes/SKILL.md").read_text("utf-8")


def on_terminal(command, demo, env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 40))
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    with subprocess.Popen(
        command, cwd=demo, env=env, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs
    ) as child:
        os.close(theirs)
        child.stdin.write(REQUEST)
        child.stdin.close()
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(ours)
    return child.returncode, shown.decode()


@pytest.mark.parametrize("name", COMMANDS)
def test_narrow_terminal_without_colour(lines, demo, name):
    command, code = lines[name]
    status, shown = on_terminal(command, demo, {"NO_COLOR": "1"})
    assert status == code and shown.strip()
    assert "[1;3" not in shown and "\x1b[3" not in shown


@pytest.mark.parametrize("language", ["en", "zh"])
def test_help_fits_40_columns_and_a_terminal_gets_colour(demo, language):
    _status, page = on_terminal([LZCRES, "validate", "-h"], demo, {"NO_COLOR": "1", "LZCRES_LANG": language})
    assert max(width(line) for line in page.split("\r\n") if "lzcres validate" not in line) <= 40
    assert "\x1b[1;36m" in on_terminal([LZCRES, "validate"], demo, {})[1]


@pytest.mark.parametrize(
    ("name", "title"), [("validate", "Checking"), ("build", "Packing"), ("export", "Installing")]
)
def test_a_long_run_shows_progress_only_on_a_terminal(lines, demo, name, title):
    # A clock that leaps a second whenever it is read makes any run a long one.
    code = (
        "import itertools, types; from lzcres_cli.cli import main, output;"
        "output.time = types.SimpleNamespace(monotonic=itertools.count().__next__); main.main()"
    )
    command = [sys.executable, "-c", code, *lines[name][0][1:]]
    assert title in on_terminal(command, demo, {})[1]
    assert title.encode() not in finished(command, demo).stderr


@pytest.mark.parametrize("name", [*COMMANDS, "fix"])
def test_read_only_folder(lines, demo, name):
    if name == "fix":
        write(demo, {MCP: "endpoint: mcp\n"})
    command, code = lines.get(name, ([LZCRES, "validate", "--fix"], 0))
    # A mount, because file modes mean nothing to root.
    script = 'mount --bind "$PWD" "$PWD" && mount -o remount,bind,ro "$PWD" && cd "$PWD" && exec "$@"'
    done = finished(isolated("sh", "-c", script, "sh", *command), demo)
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
        restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 - a background job ignores it
        with subprocess.Popen(
            [LZCRES, name, *arguments], cwd=demo, process_group=0, preexec_fn=restore, **pipes
        ) as child:
            child.stdin.write(REQUEST)
            child.stdin.flush()
            silent.settimeout(60)
            with silent.accept()[0]:
                os.killpg(child.pid, signal.SIGINT)
                assert child.wait(60) == 130
            assert b"Traceback" not in child.stderr.read()
