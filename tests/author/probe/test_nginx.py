"""What a real nginx does to a working server."""

import os
import sys
from contextlib import contextmanager

import pytest

from support.mock_mcp import mock, old_sse, probe
from support.servers import free_port, sdk_app, serve, serve_command

pytestmark = pytest.mark.extra
# As root, nginx looks for a group `nobody`, which Debian lacks.
USER = "user root root;" if sys.platform == "linux" and os.geteuid() == 0 else ""


@pytest.fixture
def nginx(tool, tmp_path):
    @contextmanager
    def start(port, directives="", location="/"):
        listen = free_port()
        scratch = "".join(
            f"{k}_temp_path {tmp_path};" for k in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(f"""
            {USER} daemon off; master_process off; pid {tmp_path}/pid; events {{}}
            http {{ access_log off; {scratch} server {{ listen 127.0.0.1:{listen}; root {tmp_path};
              location {location} {{
                proxy_pass http://127.0.0.1:{port}/; proxy_set_header Host $host; {directives} }}
            }} }}""")
        command = [
            tool("nginx/bin/nginx"),
            "-p",
            tmp_path,
            "-e",
            tmp_path / "log",
            "-c",
            tmp_path / "nginx.conf",
        ]
        with serve_command(command, listen) as server:
            yield server

    return start


def test_buffering_and_both_of_its_fixes(nginx):
    with mock(old_sse()) as backend, mock(old_sse(headers={"X-Accel-Buffering": "no"})) as fixed:
        with nginx(backend.port) as server:
            report = probe(server, "/sse", timeout=5)
        assert report["cause"] == "no-response" and "buffers its event stream" in report["hint"]
        assert "`X-Accel-Buffering: no`" in report["hint"] and "`proxy_buffering off;`" in report["hint"]
        with nginx(backend.port, "proxy_buffering off;") as server:
            assert probe(server, "/sse")["ok"]
        with nginx(fixed.port) as server:
            assert probe(server, "/sse")["ok"]


@pytest.mark.parametrize(
    ("directives", "cause"),
    [
        ("", None),
        ("proxy_hide_header Mcp-Session-Id;", "session-lost"),
        ('proxy_set_header Mcp-Session-Id "";', "session-lost"),
    ],
)
def test_the_session_id(nginx, directives, cause):
    with serve(sdk_app()) as backend, nginx(backend.port, directives) as server:
        assert probe(server)["cause"] == cause


def test_a_prefix_that_the_endpoint_event_lacks(nginx):
    with serve(sdk_app(sse=True)) as backend, nginx(backend.port, location="/api/") as server:
        report = probe(server, "/api/sse")
    assert report["cause"] == "sse-endpoint" and "`/messages/`" in report["message"]


def test_a_backend_that_is_down(nginx):
    with nginx(free_port()) as server:
        assert probe(server)["cause"] == "backend-down"
