"""`serve` beside FastMCP, on Komga's API document from the corpus."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    with subprocess.Popen(command, env={**os.environ, "PORT": port}, stderr=subprocess.DEVNULL) as process:
        try:
            yield Running(first_list, calls, process.pid)
        finally:
            process.terminate()


def serve(folder: Path) -> Iterator[Case]:
    """Serve Komga's API"""
    add = [LZCRES, "add", "mcp", "komga", "--openapi", DOCUMENT, "--service", "komga:25600"]
    manifest = inputs.project(folder, "server") / "lzc-manifest.yml"
    manifest.write_text(
        manifest.read_text().replace("services:\n", "services:\n  komga:\n    image: komga\n")
    )
    subprocess.run(add, cwd=folder, check=True, capture_output=True)
    file = next(folder.rglob("komga.server.yml"))
    pages = next(
        each.name for each in load(file).operations if re.search(r"/books/\{\w+\}/pages$", each.path)
    )
    with ExitStack() as stack:
        api = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Komga))
        threading.Thread(target=api.serve_forever, daemon=True).start()
        stack.callback(api.shutdown)
        url = f"http://127.0.0.1:{api.server_port}"

        def sidecar(name: str, program: Path) -> Running:
            command = ["env", "LZCRES_API_TOKEN=5be1c07a9d3f4e68", program, "serve", file, "--api", url]
            return stack.enter_context(running(name, command, pages, folder))

        ours = sidecar("lzcres serve", LZCRES)
        if OPTIONS.quick:
            yield Case([Ratio(job, job) for job in (ours.first_list, ours.calls)])
            return
        command = [programs.TOOLS / "fastmcp/bin/python", CLIENTS / "fastmcp_openapi.py", DOCUMENT, url]
        peer = stack.enter_context(running("FastMCP", command, "getBookPages", folder))
        ratios = [Ratio(ours.first_list, peer.first_list, 0.35), Ratio(ours.calls, peer.calls, 1)]
        if OPTIONS.against:
            other = sidecar("lzcres serve (the other lzcres)", OPTIONS.against)
            ratios.append(Ratio(ours.calls, other.calls, MOST_SLOWDOWN))

        def note() -> str:
            ratio = ours.peak / peer.peak
            figures = f"{ours.peak:.0f} MB beside {peer.peak:.0f} MB, a ratio of {ratio:.2f}"
            return f"Peak after the calls: {figures} ({verdict(ratio, 0.5)})."

        yield Case(ratios, note=note)


if DOCUMENT.exists():
    benchmark("fastmcp")(serve)
