"""The manifest's routes, applied to real requests."""

import pytest

from support.emulator import app, echo_backend, start_dev
from support.project import HOST, PACKAGE, run

APPLICATION = f"""\
routes:
  - /api/=http://web:8000
  - /api/deep/=http://web:8000/v1
  - /cut=http://web:8000
  - /twice=http://web:8000/twice
  - /named/=http://web.{PACKAGE}.lzcapp:8000/
  - /exec/=exec://3000,/bin/app --flag
  - /loop/=http://127.0.0.1:3001/loop/
  - /outside/=https://elsewhere.invalid/
  - /db/=http://db:9000
  - /files/=file:///lzcapp/pkg/content/
  - /unknown/=http://{{{{ .U.host }}}}:8000
  - /chinese/=http://web:8000/中文/
upstreams:
  - {{location: /mcp, backend: "http://127.0.0.1:8080", disable_trim_location: true}}
  - {{location: /rpc, backend: "http://web:6800/rpc", trim_url_suffix: /, use_backend_host: true}}
  - {{location: /plain, backend: "http://web:80", remove_this_request_headers: [Referer]}}
  - {{location: /admin, backend: "http://web:80", domain_prefix: admin}}
"""


@pytest.fixture(scope="module")
def backends():
    with echo_backend() as rest, echo_backend() as db:
        yield rest, db


@pytest.fixture(scope="module")
def dev(tmp_path_factory, backends):
    project = app(tmp_path_factory.mktemp("app"), application=APPLICATION, services=("web", "db"))
    with start_dev(project, "--backend", backends[0].url, "--backend", f"db={backends[1].url}/") as running:
        yield running


@pytest.mark.parametrize(
    ("path", "backend_path", "host"),
    [
        ("/api/v1?a=b", "/v1?a=b", "web:8000"),
        ("/api/deep/items", "/v1/items", "web:8000"),
        ("/cut", "/", "web:8000"),
        ("/twice", "/twice/", "web:8000"),
        ("/named/x", "/x", HOST),
        ("/exec/health", "/health", HOST),
        ("/loop/a", "/loop/a", HOST),
        ("/outside/a", "/a", "elsewhere.invalid"),
        ("/chinese/a", "/%E4%B8%AD%E6%96%87/a", "web:8000"),
        ("/mcp?view=a", "/mcp?view=a", HOST),
        ("/rpc", "/rpc", "web:6800"),
    ],
)
def test_path_and_host_are_as_on_a_box(dev, backends, path, backend_path, host):
    seen = dev.ask(path).seen
    assert (seen.path, seen.headers["host"], seen.backend) == (backend_path, host, backends[0].url)


def test_a_service_has_its_own_backend(dev, backends):
    assert dev.ask("/db/x").seen.backend == backends[1].url


def test_a_templated_host_is_replaced_by_the_backend_host(dev, backends):
    assert f"http://{dev.ask('/unknown/x').seen.headers['host']}" == backends[0].url


@pytest.mark.parametrize("path", ["/", "/api", "/cutx", "/admin"])
def test_no_route_is_404(dev, path):
    answer = dev.ask(path)
    assert answer.status == 404 and "No route" in answer.text


def test_a_post_to_a_file_route_is_405(dev):
    assert dev.ask("/files/mcp", method="POST", body="{}").status == 405


def test_a_domain_prefix_needs_the_apps_own_domain(dev):
    assert dev.ask("/admin/a", host="admin-demo.localhost").seen.path == "/a"
    assert dev.ask("/admin/a", host="demo.localhost").status == 404


def test_an_upstream_removes_headers(dev):
    assert "referer" in dev.ask("/mcp", headers={"Referer": "x"}).seen.headers
    assert "referer" not in dev.ask("/plain", headers={"Referer": "x"}).seen.headers


def test_one_line_shows_path_and_status(dev):
    dev.ask("/cut/logged?a=1", method="DELETE")
    lines = [line for line in dev.log.splitlines() if "logged" in line]
    assert lines == [f"200 DELETE {HOST}/cut/logged?a=1 (owner)"]


def test_a_host_in_the_manifest_is_never_contacted(tmp_path):
    with echo_backend() as named, start_dev(app(tmp_path, application=f"routes: [/={named.url}]")) as dev:
        answer = dev.ask()
        assert answer.status == 502 and "--backend" in answer.text
        dev.shows(f"{PACKAGE} has no backend")


@pytest.mark.parametrize("application", [None, "routes: [{{ if .U.a }}/=http://web:80]{{ else }}]{{ end }}]"])
def test_without_a_readable_manifest_requests_pass_unchanged(tmp_path, backends, application):
    with start_dev(app(tmp_path, application=application), "--backend", backends[0].url) as dev:
        seen = dev.ask("/any/path?a=1").seen
        assert (seen.path, seen.headers["host"]) == ("/any/path?a=1", HOST)
        dev.shows("without routing")


def test_help_shows_where_the_command_goes():
    assert "[PROJECT_OR_LPK...] [-- COMMAND...]" in run("dev", "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--backend", "127.0.0.1:8000"], "Invalid backend URL"),
        (["--backend", "http://127.0.0.1:99999"], "Invalid backend URL"),
        (["--backend", "http://127.0.0.1:8000/mcp"], "Use `http://127.0.0.1:8000`"),
        (["--backend", "wbe=http://127.0.0.1:8000"], "`app`, `web`"),
        (["--backend", "other:web=http://127.0.0.1:8000"], "Unknown project `other`"),
        (["--backend", "http://127.0.0.1:1", "--backend", "http://127.0.0.1:2"], "for the same service"),
        (["--run", "a", "--run", ".:b"], "More than one `--run`"),
        (["--run", "other:python server.py"], "Unknown project `other`"),
        (["--run", " "], "requires a command"),
        (["--as", "other"], PACKAGE),
        ([".", "."], "have the same package id"),
        (["absent"], "does not exist"),
        (["resources"], "No Lazycat project found"),
        (["--"], "Missing command"),
        (["--", "no-such-program"], "Command not found: `no-such-program`"),
    ],
)
def test_wrong_usage(tmp_path, arguments, words):
    done = run("dev", *arguments, cwd=app(tmp_path, application="routes: [/=http://web:80]"))
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
