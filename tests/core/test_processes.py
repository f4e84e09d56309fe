"""No process outlives its block, or lzcres."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import anyio
import pytest

from lzcres_cli.core.processes import open_process, running, wait_for_exit
from support.emulator import python_line
from support.project import LZCRES, write
from support.servers import wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="tests/windows covers Windows")

# A process listens while it runs. Unlike a pid, that is not fooled by zombies or reuse.
LISTENER = """\
import os, signal, socket, sys
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "session" in sys.argv:
    os.setsid()
with socket.create_server(("127.0.0.1", 0)) as server:
    with open("ports", "a") as file:
        print(server.getsockname()[1], file=file)
    server.settimeout(120)
    while True:
        server.accept()[0].close()
"""
LISTEN = python_line("-S", "listener.py")
# An orphan, a process in a session of its own, and one that ignores SIGTERM.
TREE = f"({LISTEN} &); {LISTEN} session & {LISTEN} stubborn && touch done"


@pytest.fixture
def folder(demo):
    return write(demo, {"listener.py": LISTENER, "ports": ""})


def alive(folder):
    def listening(port):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", int(port))) == 0

    return sum(map(listening, (folder / "ports").read_text().split()))


@pytest.mark.parametrize("terminal", [False, True])
def test_the_tree_stops_with_the_block(folder, terminal):
    with running(TREE, terminal=terminal, grace=0.1, cwd=folder):
        wait_until(lambda: alive(folder) == 3, "three processes")
    wait_until(lambda: alive(folder) == 0, "the processes to stop")


def test_a_canceled_task_lets_the_process_clean_up(tmp_path):
    script = "trap 'touch cleaned; exit' TERM; echo ready; while :; do sleep 1; done"

    async def main():
        with anyio.CancelScope() as scope:
            async with open_process(script, grace=60, cwd=tmp_path, stdout=subprocess.PIPE) as process:
                await process.stdout.receive()
                scope.cancel()
                await anyio.sleep_forever()

    anyio.run(main)
    assert (tmp_path / "cleaned").exists()


def test_the_exit_code_does_not_wait_for_an_orphan_that_has_the_pipe():
    async def main():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        async with open_process("read line; sleep 500 & echo $line; exit 3", **pipes) as process:
            await process.stdin.send(b"hello\n")
            return await wait_for_exit(process), await process.stdout.receive()

    assert asyncio.run(asyncio.wait_for(main(), 60)) == (3, b"hello\n")


@pytest.mark.parametrize(
    ("name", "terminal"),
    [("SIGTERM", False), ("SIGHUP", True), ("SIGINT", False), ("SIGKILL", False), ("SIGKILL", True)],
)
def test_stopping_a_build_stops_its_script(folder, name, terminal):
    write(folder, {"lzc-build.yml": f"buildscript: {json.dumps(TREE)}\n"})
    start = "import os, signal, sys; signal.signal(2, signal.SIG_DFL); signal.signal(1, signal.SIG_DFL); "
    start += ("os.login_tty(0); " if terminal else "") + "os.execv(sys.argv[1], sys.argv[1:])"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with ExitStack() as stack:
        if terminal:
            ours, streams["stdin"] = os.openpty()
            stack.callback(os.close, ours)
            stack.callback(os.close, streams["stdin"])
        with subprocess.Popen([sys.executable, "-c", start, LZCRES, "build"], cwd=folder, **streams) as build:
            try:
                wait_until(lambda: alive(folder) == 3, "three processes")
            finally:
                build.send_signal(number := getattr(signal, name))
        assert build.returncode == (-number if name == "SIGKILL" else 128 + number)
        wait_until(lambda: alive(folder) == 0, "the processes to stop")
    assert not (folder / "done").exists()
