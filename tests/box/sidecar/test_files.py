"""Files in and out, outside the model's context."""

import base64
import email
import json

import pytest

from lzcres_cli.box.sidecar import links
from lzcres_cli.mcp.protocol.files import MAX_FILE_BYTES, File
from support.project import run, write
from support.serving import ADMIN, TOKEN, Api, served, text_of

FILE = """version: 1
api: http://web
auth: "X-Key: {token}"
tools:
  - name: attach
    method: POST
    path: /files
    arguments: {title: {type: string}, files: {type: array, items: {format: binary}}}
  - name: put
    method: PUT
    path: /file
    arguments: {file: {type: string, format: binary, in: whole-body}}
  - {name: download, method: GET, path: /file}
"""
PDF = b"%PDF-1.4\n" + bytes(range(256)) * 300
OTHER_ADMIN = ADMIN | {"X-HC-User-ID": "partner"}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Api() as api, served(tmp_path_factory.mktemp("files"), FILE, "--api", api.url) as server:
        yield api, server


@pytest.fixture
def api(running):
    running[0].seen.clear()
    running[0].reply = None
    return running[0]


@pytest.fixture
def server(running):
    return running[1]


def call(server, folder, *arguments):
    headers = [word for pair in ADMIN.items() for word in ("-H", ": ".join(pair))]
    return run("call", *arguments, "--url", server.url, *headers, cwd=folder)


def sent_bytes(request):
    return request["body"].encode(errors="surrogateescape")


def test_call_reads_a_path_only_for_a_file(api, server, tmp_path):
    write(tmp_path, {"收据.pdf": PDF, "b.txt": "b"})
    assert call(server, tmp_path, "attach", "title=@b.txt", "files=@收据.pdf", "files=@b.txt").returncode == 0
    [request] = api.seen
    head = f"Content-Type: {request['headers']['content-type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + sent_bytes(request)).get_payload()
    assert [part.get_payload(decode=True) for part in parts] == [b"@b.txt", PDF, b"b"]
    assert 'filename="收据.pdf"' in request["body"] and parts[1].get_content_type() == "application/pdf"


@pytest.mark.parametrize(
    "value",
    [
        "/etc/passwd",
        {"name": "/etc/passwd"},
        {"name": "a", "base64": "aGV sbG8!"},
        {"name": "a", "path": "/etc/passwd"},
    ],
)
def test_the_server_reads_no_path_and_no_corrupt_base64(api, server, value):
    assert server.call("put", {"file": value})["isError"] and not api.seen


def test_a_file_at_the_limit_goes_in_and_out_and_one_past_it_is_refused(api, server, tmp_path):
    data = bytes(range(256)) * (MAX_FILE_BYTES // 256)
    write(tmp_path, {"full": data, "over": data + b"x"})
    assert call(server, tmp_path, "put", "file=@full").returncode == 0 and sent_bytes(api.seen[0]) == data
    assert "10 MiB" in call(server, tmp_path, "put", "file=@over").stderr and len(api.seen) == 1
    api.reply = (200, {"Content-Type": "application/zip"}, data)
    assert call(server, tmp_path, "download", "-o", "saved").returncode == 0
    api.reply = (200, {"Content-Type": "application/zip"}, data + b"x")
    assert "10 MiB" in call(server, tmp_path, "download", "-o", "saved").stdout
    assert (tmp_path / "saved").read_bytes() == data


def test_a_link_is_for_its_user_only(api, server):
    api.reply = (
        200,
        {"Content-Type": "application/pdf", "Content-Disposition": 'attachment; filename="../a.pdf"'},
        PDF,
    )
    result = server.call("download", headers=ADMIN | {"MCP-Protocol-Version": "2025-11-25"})
    link = result["content"][1]
    assert (link["type"], link["name"], link["size"]) == ("resource_link", "a.pdf", len(PDF))
    assert len(json.dumps(result)) < 600
    assert "error" in server.post("resources/read", {"uri": link["uri"]}, OTHER_ADMIN).json()
    [content] = server.post("resources/read", {"uri": link["uri"]}).json()["result"]["contents"]
    assert base64.b64decode(content["blob"]) == PDF


def test_a_link_expires(monkeypatch):
    kept = links.Links()
    lasting = kept.add("owner", File("a", b"a"), "text/plain")
    monkeypatch.setattr(links, "LIFETIME", 0)
    expired = kept.add("owner", File("a", b"a"), "text/plain")
    assert kept.read("owner", lasting["uri"]) and kept.read("owner", expired["uri"]) is None
    kept.close()


def test_a_text_reply_is_saved_whole_and_a_secret_never_is(api, server, tmp_path):
    text = b"\xef\xbb\xbf[ " + b"1.10,\r\n" * 30_000 + b"1]"
    api.reply = (200, {}, text)
    assert call(server, tmp_path, "download", "-o", "saved").returncode == 0
    assert (tmp_path / "saved").read_bytes() == text
    api.reply = (200, {}, f"key={TOKEN}".encode())
    assert "secret" in call(server, tmp_path, "download", "-o", "saved").stderr
    assert (tmp_path / "saved").read_text() == "key=[lzcres:hidden-secret]"
    api.reply = (200, {"Content-Type": "image/png"}, PDF * 7 + TOKEN.encode())
    result = server.call("download")
    assert result["isError"] and "contains a secret" in text_of(result)
