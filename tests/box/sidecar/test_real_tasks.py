"""One real task in each of several real apps, from a built package, offline."""

import base64
import json
import re
import sys
import time

import pytest

from support import real_apps
from support.box import app_project, succeeds
from support.project import REPOSITORY, write
from support.real_apps import PASSWORD, debian_libraries, fetch

pytestmark = pytest.mark.extra
PDF = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n" + bytes(range(256)) * 400
TORRENT = b"d4:infod6:lengthi5e4:name9:hello.txt12:piece lengthi16384e6:pieces20:" + bytes(range(20)) + b"ee"
SECRET = "q7Lm2Zx9Rt4Vb8Nk3Hs6"


@pytest.fixture
def python(tool):
    return [tool("image-python/bin/python3")]


def with_example(folder, name, port):
    """Follow the manual: start with the starter file, replace it, and run `add mcp` again."""
    project = app_project(folder / "project", f"/=http://web:{port}")
    succeeds("add", "mcp", "default", "--service", "web", cwd=project)
    starter = (project / "content/default.server.yml").read_text("utf-8")
    example = (REPOSITORY / f"docs/examples/{name}.server.yml").read_text("utf-8")
    write(project, {"content/default.server.yml": example + starter[starter.index("x-generated") :]})
    succeeds("add", "mcp", "default", cwd=project)
    succeeds("validate", "--strict", cwd=project)
    return project


def test_qbittorrent_after_its_session_has_expired(box, tmp_path, tool, python):
    real_apps.start_qbittorrent(box, tool("downloaders/usr/bin/qbittorrent-nox"), session_seconds=2)
    box.install(with_example(tmp_path, "qbittorrent", 8080))
    box.start_service(python, mcp_username="alice", mcp_password=PASSWORD)
    write(box.home, {"a.torrent": TORRENT, "b.torrent": "not a torrent"})
    assert box.call("add_torrent", "torrents=@a.torrent") == "Ok."
    time.sleep(4)
    assert [each["name"] for each in box.call("list_torrents")["result"]] == ["hello.txt"]
    log = (box.home / ".local/share/qBittorrent/logs/qbittorrent.log").read_text()
    assert log.count("login success") >= 2
    assert box.lzcres("call", "add_torrent", "torrents=@b.torrent").returncode == 1
    assert PASSWORD not in box.log


def test_a_wrong_password_does_not_get_the_sidecar_banned(box, tmp_path, tool, python):
    real_apps.start_qbittorrent(box, tool("downloaders/usr/bin/qbittorrent-nox"), session_seconds=60)
    box.install(with_example(tmp_path, "qbittorrent", 8080))
    sidecar = box.start_service(python, mcp_username="alice", mcp_password="wrong-password")
    for _call in range(7):  # qBittorrent bans after five
        done = box.lzcres("call", "list_torrents")
        assert done.returncode == 1 and "`mcp_password`" in done.stdout
    box.stop(sidecar)
    box.start_service(python, mcp_username="alice", mcp_password=PASSWORD)
    assert box.call("list_torrents") == {"result": []}


def test_transmission(box, tmp_path, tool, python):
    program = tool("downloaders/usr/bin/transmission-daemon")
    box.start(program, "-f", "-t", "-u", "alice", "-v", PASSWORD, port=9091, env=debian_libraries(program))
    box.install(with_example(tmp_path, "transmission", 9091))
    box.start_service(python, mcp_username="alice", mcp_password=PASSWORD)
    write(box.home, {"a.torrent": TORRENT})
    box.call("add_torrent", "file=@a.torrent")
    assert [each["name"] for each in box.call("list_torrents")["arguments"]["torrents"]] == ["hello.txt"]
    failed = box.lzcres("call", "add_torrent", "link=/nowhere")  # this comes with HTTP 200
    assert failed.returncode == 1 and "HTTP 200" in failed.stdout


def test_aria2(box, tmp_path, tool, python):
    program = tool("downloaders/usr/bin/aria2c")
    box.start(program, "--enable-rpc", f"--rpc-secret={SECRET}", port=6800, env=debian_libraries(program))
    box.install(with_example(tmp_path, "aria2", 6800))
    box.start_service(python, mcp_token=SECRET)
    gid = box.call("add_download", "url=http://127.0.0.1:9/a.iso")["result"]
    download = box.call("get_download", f"gid={gid}")["result"]
    assert download["files"][0]["uris"][0] == {"uri": "http://127.0.0.1:9/a.iso"}


def test_syncthing_over_tls(box, tmp_path, tool, python):
    options = [
        "--no-browser",
        "--no-upgrade",
        "--gui-address=https://127.0.0.1:8384",
        f"--gui-apikey={SECRET}",
    ]
    box.start(tool("syncthing/bin/syncthing"), "serve", "--home", box.home / "st", *options, port=8384)
    upstream = "{location: /, backend: 'https://web:8384', disable_backend_ssl_verify: true}"
    project = app_project(tmp_path / "project", upstream=upstream)
    succeeds("add", "mcp", "default", "--service", "web", "--auth", "X-API-Key: {token}", cwd=project)
    file = project / "content/default.server.yml"
    file.write_text(file.read_text().replace("path: /\n", "path: /rest/system/status\n"))
    box.install(project)
    box.start_service(python, mcp_token=SECRET)
    assert re.fullmatch(r"[A-Z0-9-]{63}", box.call("get_home_page")["myID"])


def test_datasette_through_its_own_server(box, tmp_path, tool, python):
    script = "create table notes (title); insert into notes values ('Milk');"
    box.run(sys.executable, "-c", f"import sqlite3; sqlite3.connect('home.db').executescript({script!r})")
    datasette = tool("datasette/bin/datasette")
    token = box.run(datasette, "create-token", "alice", "--secret", SECRET).stdout.strip()
    box.start(datasette, "home.db", "--secret", SECRET, "-s", "allow.id", "alice", port=8001)
    project = app_project(tmp_path / "project", "/=http://web:8001")
    auth = "Authorization: Bearer {token}"
    succeeds("add", "mcp", "default", "--service", "web", "--proxy", "/-/mcp", "--auth", auth, cwd=project)
    box.install(project)
    query = ["execute_sql", "database=home", "sql=select title from notes"]
    sidecar = box.start_service(python)
    assert "Milk" not in box.lzcres("call", *query).stdout
    box.stop(sidecar)
    box.start_service(python, mcp_token=token)
    assert "Milk" in json.dumps(box.call(*query))


def test_the_npm_memory_server_across_a_restart_and_an_upgrade(box, tmp_path, tool):
    programs = [tool("python3.11/bin/python3"), tool("node/bin/node")]
    project = app_project(tmp_path / "project")
    command = "npx -y @modelcontextprotocol/server-memory@2026.1.26"
    succeeds("add", "mcp", "memory", "--stdio", command, cwd=project)
    succeeds("validate", "--strict", cwd=project)
    box.install(project)
    sidecar = box.start_service(programs)
    entity = {"name": "Cat", "entityType": "pet", "observations": ["likes fish"]}
    box.call("create_entities", "--json", json.dumps({"entities": [entity]}))
    box.stop(sidecar)
    file = project / "content/memory.server.yml"
    file.write_text(file.read_text().replace("2026.1.26", "2025.11.25"))
    box.install(project)
    box.start_service(programs)
    assert "likes fish" in json.dumps(box.call("read_graph"))


def test_gitea_takes_a_file_and_gives_the_same_bytes_back(box, tmp_path, tool, python):
    token = real_apps.start_gitea(box, tool("gitea/bin/gitea"))
    project = app_project(tmp_path / "project", "/=http://web:3000")
    write(project, {"api.json": fetch(box, "http://127.0.0.1:3000/swagger.v1.json")})
    succeeds("add", "mcp", "default", "--openapi", "api.json", cwd=project)
    box.install(project)
    box.start_service(python, mcp_token=token)
    box.call("create_current_user_repo", "name=home", "auto_init=true")
    repo = ["owner=alice", "repo=home"]
    box.call("issue_create_issue", *repo, "title=Tax")
    write(box.home, {"收据.pdf": PDF})
    attached = box.call("issue_create_issue_attachment", *repo, "index=1", "attachment=@收据.pdf")
    assert (attached["name"], attached["size"]) == ("收据.pdf", len(PDF))
    for name, data in {"a.pdf": PDF, "b.json": b'\xef\xbb\xbf{ "a" :\r\n1.0 }'}.items():
        write(box.home, {"arguments.json": json.dumps({"content": base64.b64encode(data).decode()})})
        box.call("repo_create_file", *repo, f"filepath={name}", "--json", "@arguments.json")
        box.call("repo_get_raw_file", *repo, f"filepath={name}", "-o", "saved")
        assert (box.home / "saved").read_bytes() == data


def test_mailpit_saves_an_attachment(box, tmp_path, tool, python):
    real_apps.start_mailpit(box, tool("mailpit/bin/mailpit"))
    attachment = {"Filename": "bill.pdf", "Content": base64.b64encode(PDF).decode()}
    mail = {"From": {"Email": "a@example.com"}, "To": [{"Email": "b@example.com"}], "Subject": "Bill"}
    fetch(box, "http://127.0.0.1:8025/api/v1/send", body=mail | {"Attachments": [attachment]})
    project = app_project(tmp_path / "project", "/=http://web:8025")
    write(project, {"api.json": fetch(box, "http://127.0.0.1:8025/api/v1/swagger.json")})
    succeeds("add", "mcp", "default", "--openapi", "api.json", cwd=project)
    box.install(project)
    box.start_service(python)
    [listed] = box.call("get_messages")["messages"]
    [part] = box.call("get_message", f"ID={listed['ID']}")["Attachments"]
    box.call("attachment", f"ID={listed['ID']}", f"PartID={part['PartID']}", "-o", "bill.pdf")
    assert (box.home / "bill.pdf").read_bytes() == PDF
