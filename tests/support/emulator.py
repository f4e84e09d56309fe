"""A running `lzcres dev`, and a backend that echoes each request."""

import http.client
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from support.namespace import isolated
from support.project import HOST, LZCRES, PACKAGE, SCRIPTS, run, write
from support.servers import wait_until

TIMEOUT = 60


def python_line(*arguments):
    """A shell line that runs this Python."""
    words = [sys.executable, *map(str, arguments)]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def app(folder, package=PACKAGE, application=None, extra="", services=("web",)):
    """A project with a skill and a provider. `application` is YAML for that key of the manifest."""
    files = {
        "package.yml": f"package: {package}\nversion: 0.0.1\nname: App\nmin_os_version: 1.5.2\n{extra}",
        "lzc-build.yml": "resource_exports:\n"
        "  - {kind: skills, source: ./resources/skills}\n"
        "  - {kind: mcp-providers, source: ./resources/mcp-providers}\n",
        "resources/skills/notes/SKILL.md": skill("notes"),
        "resources/mcp-providers/default/mcp.yml": "endpoint: /mcp\n",
    }
    if application is not None:
        files["lzc-manifest.yml"] = manifest(application, package.rpartition(".")[2], services)
    return write(folder, files)


def manifest(application, subdomain="demo", services=("web",)):
    lines = "".join(f"  {line}\n" for line in application.splitlines())
    listed = "".join(f"  {name}:\n    image: example\n" for name in services)
    return f"application:\n  subdomain: {subdomain}\n{lines}services:\n{listed}"


def skill(name, body="Read the notes."):
    return f"---\nname: {name}\ndescription: Keep notes. Use when the user wants one kept.\n---\n\n{body}\n"


class Emulator:
    def __init__(self, process, log):
        self.process = process
        self._log = log
        self.variables = {}
        while len(self.variables) < 4:
            line = process.stdout.readline()
            assert line, self.log
            name, _, value = line.removeprefix("export ").removeprefix("$env:").partition("=")
            self.variables[name.strip()] = value.strip().strip("'")
        self.gateway = self.variables["LZCRES_GATEWAY"]
        self.port = int(self.gateway.rpartition(":")[2])
        self.root = Path(self.variables["LZCRES_ROOT"])
        self.ticket = self.variables["LZCRES_TICKET"]
        self.guest_ticket = self.variables["LZCRES_GUEST_TICKET"]

    @property
    def log(self):
        return self._log.read_text("utf-8", "replace")

    def shows(self, text, times=1):
        try:
            wait_until(lambda: self.log.count(text) >= times, text)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in:\n{self.log}") from None

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)

    def send(self, path="/mcp", host=HOST, ticket=..., method="GET", body=None, headers=(), connection=None):
        """Send a request and return the connection, without reading the response."""
        ticket = self.ticket if ticket is ... else ticket
        sent = {"Host": host, **({"X-HC-USER-TICKET": ticket} if ticket else {}), **dict(headers)}
        connection = connection or self.connect()
        connection.request(method, path, body, sent)
        return connection

    def ask(self, *arguments, **options):
        """Send a request and return the response. With `Echo`, `.seen` is the request that it received."""
        connection = self.send(*arguments, **options)
        try:
            response = connection.getresponse()
            data = response.read()
        finally:
            connection.close()
        seen = SimpleNamespace(**json.loads(data)) if data and response.getheader("X-Echo") else None
        text = data.decode(errors="replace")
        return SimpleNamespace(status=response.status, headers=response.headers, text=text, seen=seen)


@contextmanager
def start_dev(*arguments, cwd=None, env=None):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "stderr"
        with log.open("wb") as stderr:
            process = subprocess.Popen(
                [LZCRES, "dev", *map(str, arguments)],
                cwd=cwd,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
                encoding="utf-8",
            )
        with process:
            try:
                yield Emulator(process, log)
            finally:
                process.send_signal(signal.SIGTERM)
                try:
                    process.wait(TIMEOUT)
                finally:
                    process.kill()
        text = log.read_text("utf-8", "replace")
        assert "lzcres hit a bug" not in text and "\nTraceback" not in text, text


class Echo(BaseHTTPRequestHandler):
    """Responds with the request as JSON. A path in `server.scripts` is handled by that function instead."""

    protocol_version = "HTTP/1.1"

    def answer(self):
        if script := self.server.scripts.get(self.path):
            self.close_connection = True
            return script(self)
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        seen = {"method": self.command, "path": self.requestline.split()[1], "headers": headers}
        seen |= {"body": self.body().decode("latin-1"), "backend": self.server.url}
        data = json.dumps(seen).encode()
        self.send_response(200)
        self.send_header("X-Echo", "1")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return self.command == "HEAD" or self.wfile.write(data)

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return data

    do_GET = do_POST = do_DELETE = do_HEAD = answer

    def log_message(self, *_arguments):
        pass


class EchoServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Echo)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}


@contextmanager
def echo_backend(port=0):
    with EchoServer(port) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def beside_todo(tmp_path, folder, *arguments, env=None):
    """Run `dev` with the todo app in a new namespace, with `folder` on PATH, and parse what it prints."""
    run("init", tmp_path / "todo", "--template", "server", "--package", "cloud.lazycat.app.todo")
    home = write(tmp_path / "home", {"tmp/.keep": ""})
    server = shlex.join([sys.executable, "app/server.py"])
    command = isolated(LZCRES, "dev", tmp_path / "todo", "--run", server, *arguments)
    path = f"{folder}:{SCRIPTS}:/usr/bin:/bin:/usr/sbin:/sbin"
    env = {"PATH": path, "HOME": str(home), "TMPDIR": str(home / "tmp"), "LANG": "C.UTF-8", **(env or {})}
    done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0 and "downloading" not in done.stderr, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])
