"""What a sidecar meets in months of running."""

import json
import resource
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest

from support.project import LZCRES, write
from support.servers import wait_until
from support.serving import GUEST, Api, served, text_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
FILE = "version: 1\napi: http://web\ntools:\n  - {name: get_note, method: GET, path: '/notes/{id}'}\n"


def test_idle_connections_do_not_keep_callers_out(tmp_path):
    with Api() as api, served(tmp_path, FILE, "--api", api.url) as server, ExitStack() as idle:
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (512, 512))
        for _connection in range(600):
            idle.enter_context(socket.create_connection(("127.0.0.1", httpx2.URL(server.url).port)))
        assert not server.call("get_note", {"id": "1"})["isError"]
        assert "is too long" in text_of(server.call("get_note", {"id": "%25" * 2_000_000}))
    assert "Traceback" not in server.log.read_text()


def test_a_full_log_disk_does_not_stop_it(tmp_path):
    write(tmp_path, {"a.server.yml": FILE.replace("http://web", "http://127.0.0.1:9")})
    calls = [
        {
            "jsonrpc": "2.0",
            "id": number,
            "method": "tools/call",
            "params": {"name": "get_note", "arguments": {"id": "1"}},
        }
        for number in (1, 2)
    ]
    opening = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}
    with open("/dev/full", "w") as full:
        lines = "".join(json.dumps(each) + "\n" for each in (opening, *calls))
        command = [LZCRES, "serve", tmp_path / "a.server.yml", "--stdio"]
        done = subprocess.run(
            command, input=lines, stdout=subprocess.PIPE, stderr=full, text=True, timeout=60
        )
    assert done.stdout.count("Cannot connect") == 2


def test_a_child_that_detaches_itself_is_stopped_with_its_server(tmp_path):
    script = "(setsid sh -c 'echo $$ > pid; exec sleep 600' > /dev/null 2>&1 &); sleep 0.3"
    with served(tmp_path, json.dumps({"version": 1, "command": ["sh", "-c", script]})):
        status = Path("/proc", (tmp_path / "pid").read_text().strip(), "stat")
        wait_until(lambda: not status.exists() or ") Z " in status.read_text(), "the child to stop")


def test_the_user_of_an_instance_may_call_it_and_the_app_gets_its_own_host(tmp_path):
    variables = {"LAZYCAT_APP_DEPLOY_UID": "guest", "LZCRES_API_HOST": "notes.box.example"}
    with Api() as api, served(tmp_path, FILE, "--api", api.url, **variables) as server:
        assert not server.call("get_note", {"id": "1"}, GUEST)["isError"]
        assert server.post("tools/list", headers=GUEST | {"X-HC-User-ID": "other"}).status_code == 403
    assert api.seen[0]["headers"]["host"] == "notes.box.example"
