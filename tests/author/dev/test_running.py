"""`--run` and `-- COMMAND`: no process or folder is left behind, however the run ends."""

import os
import signal
import socket
import subprocess
import sys
import venv
from functools import partial

import pytest

from lzcres_cli.author.dev import process as server
from lzcres_cli.author.dev import session
from lzcres_cli.core.errors import CheckFailed
from support.emulator import TIMEOUT, app, python_line, start_dev
from support.project import LZCRES, SCRIPTS, run, write
from support.servers import free_port, wait_until

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a POSIX shell")

# Each process listens on a port while it runs. Unlike a pid, that is not fooled by zombies or reuse.
SERVER = """\
import os, signal, socket, subprocess, sys
role = sys.argv[1]
if role == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if role == "parent":
    subprocess.Popen([sys.executable, __file__, "child"], stdout=subprocess.PIPE).stdout.readline()
port = int(os.environ["PORT"]) if role in ("parent", "stubborn") else 0
with socket.create_server(("127.0.0.1", port)) as server:
    with open("ports", "a") as file:
        print(server.getsockname()[1], file=file)
    print("up \\x1b[1mhere\\x1b[0m\\x1b]0;title", flush=True)
    while True:
        with server.accept()[0] as client:
            if client.recv(4) == b"POST":
                sys.exit(7)
"""
RUN = ["--run", python_line("server.py", "parent")]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return write(app(tmp_path / "app"), {"server.py": SERVER, "ports": ""})


def ports(project):
    return [int(port) for port in (project / "ports").read_text().split()]


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def leftovers(project):
    return [*filter(listening, ports(project)), *(project.parent / "tmp").glob("lzcres-dev-*")]


def test_the_command_has_stdout_stdin_and_the_exit_code(project):
    script = """\
import os, sys
print(input(), sys.argv[1:], os.path.isdir(os.environ["LZCRES_ROOT"]), os.environ["LZCRES_TICKET"][:4])
sys.exit(42)"""
    command = [sys.executable, "-c", script, "--run", "--", "a b", "--help"]
    done = run("dev", *RUN, "--", *command, cwd=project, input="typed\n", env={"LZCRES_TICKET": "real"})
    assert (done.returncode, done.stdout) == (42, "typed ['--run', '--', 'a b', '--help'] True dev-\n")
    assert "demo | up here\\x1b]0;title" in done.stderr
    assert len(ports(project)) == 2 and not leftovers(project)


@posix
@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_stops_everything(project, number):
    with start_dev(*RUN, cwd=project) as dev:
        assert len(leftovers(project)) == 3
        waiting = dev.connect()
        waiting.connect()
        dev.process.send_signal(getattr(signal, number))
        assert dev.process.wait(TIMEOUT) == 128 + getattr(signal, number)
        assert not leftovers(project) and "Stopped the servers" in dev.log
        waiting.close()


@posix
@pytest.mark.parametrize("number", ["SIGINT", "SIGKILL"])
def test_the_command_is_stopped_too(project, number):
    command = [LZCRES, "dev", *RUN, "--", sys.executable, "server.py", "command"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, cwd=project, **quiet) as process:
        try:
            wait_until(lambda: len(ports(project)) == 3, "three processes")
        finally:
            process.send_signal(getattr(signal, number))
    wait_until(lambda: not leftovers(project), "the cleanup")


@posix
def test_at_a_terminal_ctrl_c_goes_to_the_command(project):
    script = """\
import time
try:
    open("waiting", "w").close()
    time.sleep(100)
except KeyboardInterrupt:
    open("interrupted", "w").close()
    raise SystemExit(int(input()))"""
    ours, theirs = os.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", login, LZCRES, "dev", *RUN, "--", sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=project, stdin=theirs) as process:
        try:
            wait_until((project / "waiting").exists, "the command")
            os.write(ours, b"\x03")
            wait_until((project / "interrupted").exists, "the interrupt")
            assert len(leftovers(project)) == 3
            os.write(ours, b"5\n")
            assert process.wait(TIMEOUT) == 5
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert not leftovers(project)


@posix
def test_on_a_shared_terminal_requests_are_shown_after_the_command(project):
    script = """\
import http.client, os
for turn in range(3):
    client = http.client.HTTPConnection(os.environ["LZCRES_GATEWAY"])
    client.request("GET", "/x", headers={"Host": "app.cloud.lazycat.app.demo.lzcx"})
    print("got", client.getresponse().status, flush=True)"""
    ours, theirs = os.openpty()
    command, env = [LZCRES, "dev", "--", sys.executable, "-c", script], os.environ | {"NO_COLOR": "1"}
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as terminal:
        subprocess.run(
            command, cwd=project, env=env, stdout=terminal, stderr=terminal, timeout=120, check=True
        )
        terminal.write(b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += screen.read(4096)
    *_start, one, two, three, _gap, heading, request, _end = shown.decode().splitlines()
    assert [one, two, three, heading] == ["got 401"] * 3 + ["Log while the command ran:"]
    assert request.startswith("  401 GET app.") and request.endswith("(x3)")


@posix
def test_a_server_that_will_not_stop_is_killed(project, monkeypatch):
    monkeypatch.setattr(server, "open_process", partial(server.open_process, grace=0.2))
    done = run("dev", "--run", python_line("server.py", "stubborn"), "--", "true", cwd=project)
    assert done.returncode == 0
    assert ports(project) and not leftovers(project)


@posix
def test_a_server_that_crashes_ends_the_run(project):
    with start_dev(*RUN, cwd=project) as dev:
        dev.send(method="POST").close()
        assert dev.process.wait(TIMEOUT) == 1
        assert "exited with code 7" in dev.log
        assert not leftovers(project)


def test_a_server_that_never_starts(project):
    failing = python_line("-c", "raise SystemExit('no config')")
    done = run("dev", "--run", failing, "--", sys.executable, "-c", "print('ran')", cwd=project)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.index("| no config") < done.stderr.index("code 1 before listening")
    assert not leftovers(project)


def test_output_that_is_not_utf8_keeps_its_bytes(project):
    script = "import sys; print(chr(0x5B57), flush=True); sys.stdout.buffer.write(bytes([0xD7, 0xD6]))"
    done = run("dev", "--run", python_line("-c", script), cwd=project)
    assert "| 字\n" in done.stderr and "| \\xd7\\xd6\n" in done.stderr


def test_a_server_that_never_listens(project, monkeypatch):
    monkeypatch.setattr(server, "START_SECONDS", 0)
    with pytest.raises(CheckFailed, match="did not listen") as failure:
        session.run_session(session.DevOptions([project], runs=[python_line("server.py", "deaf")]), print)
    assert "--backend" in failure.value.hint


def test_a_server_with_a_fixed_port(project):
    port = free_port()
    done = run("dev", *RUN, "--backend", f"http://127.0.0.1:{port}", "--", sys.executable, "-V", cwd=project)
    assert done.returncode == 0 and port in ports(project)


@pytest.mark.parametrize("option", ["--port={}", "--backend=http://127.0.0.1:{}"])
def test_a_busy_port(project, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run("dev", *RUN, option.format(port), cwd=project)
    assert done.returncode == 2 and str(port) in done.stderr
    assert not ports(project) and not leftovers(project)


def test_the_gateway_cannot_be_its_own_backend(project):
    port = free_port()
    done = run("dev", "--port", port, "--backend", f"http://localhost:{port}", cwd=project)
    assert done.returncode == 2 and "cannot both use port" in done.stderr


@posix
def test_a_closed_pipe(project):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [LZCRES, "dev", *RUN], cwd=project, stdout=writer, stderr=subprocess.PIPE, timeout=120
    )
    os.close(writer)
    assert done.returncode == 141 and b"Traceback" not in done.stderr
    assert ports(project) and not leftovers(project)


@pytest.fixture
def bare_path(tmp_path):
    """PATH as under pipx: no lzcres on it, and a Python with nothing installed."""
    venv.create(tmp_path / "bare", symlinks=True)
    return {"PATH": os.pathsep.join((str(tmp_path / "bare/bin"), os.defpath))}


@posix
def test_retries_with_lzcres_python_if_it_has_the_missing_module(project, bare_path):
    write(project, {"server.py": "import h11\n" + SERVER})
    done = run(
        "dev", "--run", "python server.py parent", "--", "lzcres", "--version", cwd=project, env=bare_path
    )
    assert done.returncode == 0 and done.stdout.startswith("lzcres ")
    assert "has no module `h11`" in done.stderr and str(SCRIPTS) in done.stderr


@posix
def test_a_module_that_is_not_installed_anywhere(project, bare_path):
    write(project, {"server.py": "raise SystemExit(\"ModuleNotFoundError: No module named 'absent'\")"})
    done = run("dev", "--run", "python server.py", cwd=project, env=bare_path)
    assert done.returncode == 1 and "requirements, including `absent`" in done.stderr
