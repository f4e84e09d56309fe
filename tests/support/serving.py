"""Runs `lzcres serve`, and an API that reports the requests it gets."""

import asyncio
import json
import os
import re
import subprocess
import threading
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

from lzcres_cli.box.sidecar.run import make_source
from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.box.sidecar.source import BUDGET, Setup
from lzcres_cli.mcp.server.server import Peer, Server
from lzcres_cli.project.server_file.kinds import load
from support.project import LZCRES
from support.servers import wait_until

TOKEN = "k3y+Zq/81mW-t0ken~xY7?>="
ADMIN = {"X-HC-User-ID": "owner", "X-HC-User-Role": "ADMIN"}
GUEST = {"X-HC-User-ID": "guest", "X-HC-User-Role": "NORMAL"}


def text_of(result):
    return "\n".join(block["text"] for block in result["content"])


@dataclass
class Served:
    url: str
    log: Path
    process: subprocess.Popen
    http: httpx2.Client

    def post(self, method, params=None, headers=ADMIN):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return self.http.post(self.url, json=message, headers={"Accept": "application/json", **headers})

    def call(self, tool, arguments=None, headers=ADMIN):
        return self.post("tools/call", {"name": tool, "arguments": arguments}, headers).json()["result"]


@contextmanager
def served(folder, text, *flags, token=TOKEN, **variables):
    """`lzcres serve` on a file with this text."""
    file, log = folder / "app.server.yml", folder / "serve.log"
    file.write_text(text, "utf-8")
    env = {**os.environ, "LZCRES_API_TOKEN": token, **variables}
    with (
        log.open("wb") as output,
        subprocess.Popen([LZCRES, "serve", file, "--port", "0", *flags], env=env, stderr=output) as process,
        httpx2.Client(trust_env=False, timeout=120) as http,
    ):
        try:
            wait_until(
                lambda: "Serving" in log.read_text("utf-8") or process.poll() is not None, "the server"
            )
            assert process.poll() is None, log.read_text("utf-8")
            yield Served(re.findall(r"Serving .* at (\S+)", log.read_text("utf-8"))[0], log, process, http)
        finally:
            process.terminate()


def called(folder, text, url, calls, token=TOKEN, secrets=None):
    """The results of calls, each a tool and its arguments, to a REST server file in this process."""
    file = folder / "app.server.yml"
    file.write_text(text, "utf-8")
    source = make_source(
        load(file), Setup(folder, url, Secrets(secrets or {"token": token}), lambda _line: None)
    )
    server = Server(source, BUDGET)
    peer = Peer(lambda _message: None, "2025-11-25")

    async def call(name, arguments):
        request = {"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        return (await server.answer(request, peer))["result"]

    async def main():
        async with source.running():
            return [await call(*each) for each in calls]

    return asyncio.run(main())


@asynccontextmanager
async def sdk_client(url, mode, headers=ADMIN, **options):
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode, **options) as client,
    ):
        yield client


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        api = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="surrogateescape")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = {"method": self.command, "path": self.path, "headers": headers, "body": body}
        api.seen.append(request)
        if self.path.endswith("/slow"):
            api.release.wait(120)
        status, headers, data = api.answer(request)
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_PROPFIND = respond

    def log_message(self, *_arguments):
        pass


class Api(ThreadingHTTPServer):
    """Set `reply` to a status, headers and a body. Paths that end in `/slow` wait for `release`."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.reply, self.release = [], None, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def answer(self, request):
        return self.reply or (200, {}, json.dumps({"path": request["path"]}).encode())

    def handle_error(self, *_arguments):
        pass  # the client stops reading a long body

    def __exit__(self, *_error):
        self.release.set()
        self.shutdown()
        self.server_close()
