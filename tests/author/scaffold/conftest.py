import json

import pytest
import yaml

from lzcres_cli.author.openapi.loading import load
from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.provider import Packaging
from lzcres_cli.author.scaffold.rest_provider import RestAddition
from lzcres_cli.project.vendored import Runtime
from support.project import write


class App:
    """A project that packages a web app."""

    MANIFEST = (
        "application:\n  subdomain: b\n  routes:\n    - /=http://web:8080\nservices:\n  web:\n    image: x\n"
    )

    def __init__(self, folder):
        self.folder = folder
        self.server_file = folder / "content/default.server.yml"
        package = "package: cloud.lazycat.app.notes\nversion: 1.0.0\nname: Notes\n"
        self.write(
            {"package.yml": package, "lzc-build.yml": "pkgout: ./\n", "lzc-manifest.yml": self.MANIFEST}
        )

    def write(self, files):
        write(self.folder, files)

    def document(self, paths, **top):
        version = {} if "swagger" in top else {"openapi": "3.0.3"}
        self.write({"api.json": json.dumps(version | top | {"paths": paths})})
        return self.folder / "api.json"

    def add(self, document, auth=(), server_id="default", service="web", **selection):
        addition = Addition(self.folder)
        server = RestAddition(addition, server_id)
        summary = server.from_openapi(load(str(document)), service, list(auth), Selection(**selection))
        server.finish(Packaging(None, None, Runtime(), tracked=False))
        self.saved, self.notices = addition.changes.save(), " ".join(addition.notices)
        return summary

    def read(self, path="content/default.server.yml"):
        return yaml.safe_load((self.folder / path).read_text("utf-8"))

    def tools(self):
        return {tool["name"]: tool for tool in self.read()["tools"]}

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}


@pytest.fixture
def app(tmp_path):
    return App(tmp_path)
