"""`serve` beside FastMCP, on Komga's API document from the corpus."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import inputs
from measure import CLIENTS, LZCRES, MOST_SLOWDOWN, OPTIONS, Case, Job, Ratio, benchmark, says, sized, verdict
from servers import free_port, peak_megabytes

import programs
from lzcres_cli.project.server_file.kinds import load

DOCUMENT = Path(os.environ.get("LZCRES_CORPUS", ""), "openapi/komga.json").resolve()
PAGES = json.dumps(
    [{"number": n, "fileName": f"{n}.jpg", "mediaType": "image/jpeg", "size": "1 MB"} for n in range(20)]
)


class Komga(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(PAGES)}\r\n\r\n"
        self.wfile.write((head + PAGES).encode())


@dataclass
class Running:
    first_list: Job  # starts a server of its own
    calls: Job
    pid: int

    @property
    def peak(self) -> float:
        return peak_megabytes(self.pid)


@contextmanager
def running(name: str, command: list[object], tool: str, folder: Path) -> Iterator[Running]:
    ask = [sys.executable, "-S", CLIENTS / "ask_server.py"]
    port = str(free_port())
    count = sized(300, 3)
    call = json.dumps({"method": "tools/call", "params": {"name": tool, "arguments": {"bookId": "a"}}})
    calls = Job(f"{name}, {count} calls", [*ask, port, count, call], folder, says("19.jpg"))
    start = [*ask, free_port(), 1, '{"method": "tools/list"}', *command]
    first_list = Job(f"{name}, start to first list", start, folder, says("inputSchema"))
    with subprocess.Popen(
        command, cwd=folder, env={**os.environ, "PORT": port}, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield Running(first_list, calls, process.pid)
        finally:
            process.terminate()


def komga_sidecar(folder: Path) -> Path:
    add = [LZCRES, "add", "mcp", "komga", "--openapi", DOCUMENT, "--service", "komga:25600"]
    manifest = inputs.project(folder, "server") / "lzc-manifest.yml"
    manifest.write_text(
        manifest.read_text().replace("services:\n", "services:\n  komga:\n    image: komga\n")
    )
    subprocess.run(add, cwd=folder, check=True, capture_output=True)
    return next(folder.rglob("komga.server.yml"))


@contextmanager
def komga_api() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Komga) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{api.server_port}"
        finally:
            api.shutdown()


def fastmcp(url: str, folder: Path) -> AbstractContextManager[Running]:
    command = [programs.TOOLS / "fastmcp/bin/python", CLIENTS / "fastmcp_openapi.py", DOCUMENT, url]
    return running("FastMCP", command, "getBookPages", folder)


def memory_note(ours: Running, peer: Running, limit: float | None) -> str:
    ratio = ours.peak / peer.peak
    figures = f"{ours.peak:.0f} MB beside {peer.peak:.0f} MB, a ratio of {ratio:.2f}"
    return f"Peak after the calls: {figures}. {verdict(ratio, limit)}"


def pages_tool(file: Path) -> str:
    return next(each.name for each in load(file).operations if re.search(r"/books/\{\w+\}/pages$", each.path))


def serve(folder: Path) -> Iterator[Case]:
    """Serve Komga's API"""
    file = komga_sidecar(folder)
    pages = pages_tool(file)
    with ExitStack() as stack:
        url = stack.enter_context(komga_api())

        def sidecar(name: str, program: Path) -> Running:
            command = ["env", "LZCRES_API_TOKEN=5be1c07a9d3f4e68", program, "serve", file, "--api", url]
            return stack.enter_context(running(name, command, pages, folder))

        ours = sidecar("lzcres serve", LZCRES)
        if OPTIONS.quick:
            yield Case([Ratio(job, job) for job in (ours.first_list, ours.calls)])
            return
        peer = stack.enter_context(fastmcp(url, folder))
        ratios = [Ratio(ours.first_list, peer.first_list, 0.35), Ratio(ours.calls, peer.calls, 1)]
        if OPTIONS.against:
            other = sidecar("lzcres serve (the other lzcres)", OPTIONS.against)
            ratios.append(Ratio(ours.calls, other.calls, MOST_SLOWDOWN))
        yield Case(ratios, note=lambda: memory_note(ours, peer, 0.5))


def packed(folder: Path) -> Iterator[Case]:
    """Start a packed sidecar for the first time"""
    file = komga_sidecar(folder)
    pages = pages_tool(file)
    wheels = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(programs.TOOLS / "box-wheels")}
    subprocess.run([LZCRES, "vendor", file.parent], env=os.environ | wheels, check=True, capture_output=True)
    with ExitStack() as stack:
        url = stack.enter_context(komga_api())
        file.write_text(file.read_text().replace("http://komga:25600", url))
        token = "LZCRES_API_TOKEN=5be1c07a9d3f4e68"
        # Each start gets an empty disk, and the image's own Python.
        fresh = ["sh", "-c", f'TMPDIR=$(mktemp -d -p .) {token} exec "$@"', "sh"]
        start = [programs.TOOLS / "image-python/bin/python3", file.with_name("lzcres-vendor") / "start.py"]
        ours = stack.enter_context(running("packed", [*fresh, *start, file], pages, folder))
        installed = stack.enter_context(
            running("installed", ["env", token, LZCRES, "serve", file], pages, folder)
        )
        peer = stack.enter_context(fastmcp(url, folder))
        ratios = [Ratio(ours.first_list, installed.first_list, 3), Ratio(ours.calls, peer.calls, 1)]
        yield Case(ratios, note=lambda: memory_note(ours, peer, 1 / 3))


if DOCUMENT.exists():
    benchmark("fastmcp")(serve)
    benchmark("fastmcp", "template-wheels", "box-wheels", needs_peers=True)(packed)
