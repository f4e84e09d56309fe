"""A web server tells a changed file from the one that a browser has."""

import io
import shutil
import tarfile
import threading
from functools import partial
from http.client import HTTPConnection
from http.server import HTTPServer, SimpleHTTPRequestHandler
from time import time

from lzcres_cli.project.rules import examples as ex
from support.archives import members
from support.building import build
from support.project import PACKAGE, write


def install(demo, version, text):
    """Build and unpack the content, and return the folder."""
    files = {"package.yml": f"package: {PACKAGE}\nversion: {version}\n", "app/a.js": text}
    package = build(write(demo, ex.build("contentdir: app\n") | files))
    shutil.rmtree(demo / "box", ignore_errors=True)
    with tarfile.open(fileobj=io.BytesIO(members(package.read_bytes())["content.tar"])) as archive:
        archive.extractall(demo / "box", filter="data")
    return demo / "box"


def test_the_time_follows_the_content_and_is_never_old(demo):
    times = [(install(demo, "1.0.0", text) / "a.js").stat().st_mtime for text in ("v=1", "v=2", "v=1")]
    assert times[0] == times[2] != times[1]
    assert time() < times[0] < 2**32


def test_a_server_that_sends_only_newer_files_sends_each_version(demo):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=demo / "box")) as server:
        headers = {}
        for version in ("0.0.9", "0.0.10", "0.1.0", "1.0.0", "2026.12.31", "2027.1.1"):
            install(demo, version, version)
            threading.Thread(target=server.handle_request).start()
            connection = HTTPConnection(*server.server_address)
            connection.request("GET", "/a.js", headers=headers)
            response = connection.getresponse()
            assert (response.status, response.read().decode()) == (200, version)
            headers = {"If-Modified-Since": response.headers["Last-Modified"]}
            connection.close()
