"""Servers that several benchmarks run against."""

import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import inputs
from measure import LZCRES


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def peak_megabytes(pid: int) -> float:
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return int(kilobytes) * 1024 / 1e6


@contextmanager
def todo_server(folder: Path) -> Iterator[tuple[str, dict[str, str], int]]:
    """The server template under `dev`: the server's own address, the variables, and the gateway's pid."""
    address = f"127.0.0.1:{free_port()}"
    command = [LZCRES, "dev", "--run", "python app/server.py", "--backend", f"http://{address}"]
    log = inputs.project(folder, "server") / "dev.log"
    with (
        log.open("wb") as stderr,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=stderr, text=True) as process,
    ):
        try:
            variables: dict[str, str] = {}
            while "LZCRES_TICKET" not in variables:
                if not (line := process.stdout.readline()):
                    sys.exit(log.read_text())
                variables.update(re.findall(r"(\w+)=(\S+)", line))
            yield address, variables, process.pid
        finally:
            process.terminate()
