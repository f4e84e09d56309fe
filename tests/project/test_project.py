"""Reading a project as the builder does, and routing as the box does."""

import pytest

from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.tree import FolderTree
from support.linting import lay

ROUTES = "  routes:\n    - {}\n"
UPSTREAM = "  upstreams:\n    - {{location: {}, backend: '{}', {}}}\n"


def project(folder, files, build_file="lzc-build.yml", **environ):
    return Project(FolderTree(lay(folder, files)), build_file, environ)


def test_variable_precedence(demo):
    files = ex.build("pkgout: ${A}-${ package }-${B:-x}-${C}-$A-${D:-d}${LocalIP}\nenvs: [B=env, 'C=']\n")
    assert (
        project(demo, files, A="a", B="os", package="os").build.path("pkgout")
        == "a-cloud.lazycat.app.demo-env--$A-${D:-d}"
    )


def test_the_dev_file_overrides_the_base_file(demo):
    files = {
        **ex.build("icon: a.png\n"),
        "lzc-build.dev.yml": "icon:\npkg_id: x.y\npackage_override: {name: ~, version: 9.0.0}\n",
    }
    dev = project(demo, files, "lzc-build.dev.yml")
    assert (dev.build.path("icon"), len(dev.exports), dev.build.profile) == (None, 2, "dev")
    assert dev.metadata.plain() == {"package": "x.y", "version": "9.0.0", "min_os_version": "1.5.2"}
    assert project(demo, {}, LZC_VERSION="2.0.0").version == "2.0.0"


@pytest.mark.parametrize(
    ("condition", "taken"),
    [
        ("profile=dev", False),
        ("profile != dev", True),
        ('env.A == "1"', True),
        ("env.A", True),
        ("env.B=1", False),
        ("env.HOME", False),
    ],
)
def test_build_directives(demo, condition, taken):
    text = f"application:\n  #@build if {condition}\n  subdomain: a\n"
    text += "  #@build else\n  #@build include ./b.yml\n  #@build end\n"
    files = {**ex.build("envs: [A=1]\n"), "lzc-manifest.yml": text, "b.yml": "subdomain: b"}
    assert project(demo, files, HOME="/x").manifest.top.plain() == {
        "application": {"subdomain": "a" if taken else "b"}
    }


@pytest.mark.parametrize(
    ("application", "path", "arrives"),
    [
        (ROUTES.format("/=http://web:8000"), "/mcp?view=a", "/mcp?view=a"),
        (ROUTES.format("/api/=http://web:80"), "/api/v1", "/v1"),
        (ROUTES.format("/files/=http://127.0.0.1:3001/files/"), "/files/a", "/files/a"),
        (ROUTES.format("/api/=exec://3001,/bin/app"), "/api/health", "/health"),
        (ROUTES.format("/v1/=http://web:3000/v1"), "/v1/items", "/v1/items"),
        (ROUTES.format("/mcp=http://web:8000"), "/mcp", "/"),
        (ROUTES.format("/mcp=http://web:8000/mcp"), "/mcp", "/mcp/"),
        (ROUTES.format("/api=http://web:80"), "/apix", None),
        (ROUTES.format("/api/=http://web:80"), "/api", None),
        (ROUTES.format("/=http://web/a\n    - /b=http://web/c\n    - /b=http://web/d"), "/b/e", "/c/e"),
        (UPSTREAM.format("/mcp", "http://127.0.0.1:8080", "disable_trim_location: true"), "/mcp", "/mcp"),
        (UPSTREAM.format("/rpc", "http://web:6800/rpc", "trim_url_suffix: /"), "/rpc", "/rpc"),
        (UPSTREAM.format("/", "http://web", "domain_prefix: p"), "/mcp", None),
    ],
)
def test_routing(demo, application, path, arrives):
    route = project(demo, ex.manifest(application)).manifest.routing.match(path)
    assert (route and route.backend_path(path)) == arrives
