"""`serve` beside FastMCP, on Komga's API document from the corpus."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import inputs
from measure import CLIENTS, LZCRES, Case, Job, Ratio, benchmark, says
from servers import free_port

import programs
from lzcres_cli.project.server_file import load

DOCUMENT = Path(os.environ.get("LZCRES_CORPUS", ""), "openapi/komga.json").resolve()
CALLS = 300
PAGES = json.dumps(
    [{"number": n, "fileName": f"{n}.jpg", "mediaType": "image/jpeg", "size": "1 MB"} for n in range(20)]
)


class Komga(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self) -> None:
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(PAGES)}\r\n\r\n"
        self.wfile.write((head + PAGES).encode())


def peak(process: subprocess.Popen) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) * 1024 / 1e6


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
        url, ask = f"http://127.0.0.1:{api.server_port}", [sys.executable, "-S", CLIENTS / "ask_server.py"]
        peer = [programs.TOOLS / "fastmcp/bin/python", CLIENTS / "fastmcp_openapi.py", DOCUMENT, url]
        ours = ["env", "LZCRES_API_TOKEN=5be1c07a9d3f4e68", LZCRES, "serve", file, "--api", url]
        lists, calls, servers = [], [], []
        for name, command, tool in (("lzcres serve", ours, pages), ("FastMCP", peer, "getBookPages")):
            first = [*ask, free_port(), 1, '{"method": "tools/list"}', *command]
            lists.append(Job(f"{name}, start to first list", first, folder, says("inputSchema")))
            env = {**os.environ, "PORT": str(free_port())}
            servers.append(stack.enter_context(subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)))
            stack.callback(servers[-1].terminate)
            call = json.dumps(
                {"method": "tools/call", "params": {"name": tool, "arguments": {"bookId": "a"}}}
            )
            calls.append(
                Job(f"{name}, {CALLS} calls", [*ask, env["PORT"], CALLS, call], folder, says("19.jpg"))
            )

        def note() -> str:
            mine, theirs = map(peak, servers)
            verdict = "met" if mine <= 0.5 * theirs else "MISSED"
            figures = f"{mine:.0f} MB beside {theirs:.0f} MB, a ratio of {mine / theirs:.2f}"
            return f"Peak after the calls: {figures} (at most 0.5: {verdict})."

        yield Case([Ratio(*lists, 0.35), Ratio(*calls, 1)], note=note)


if DOCUMENT.exists():
    benchmark("fastmcp")(serve)
