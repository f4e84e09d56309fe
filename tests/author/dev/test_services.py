"""`--run SERVICE=COMMAND`, deploy parameters, an instance for each user, and tickets that expire."""

import json
import os
from pathlib import Path

import pytest

from support.emulator import app, echo_backend, python_line, start_dev
from support.project import PACKAGE, run, write
from support.servers import wait_until

SECRET = "s3cr3t-0f-the-user"
SERVER = """\
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({**os.environ, "pid": os.getpid()}).encode())
print("started with", os.environ.get("KEY"))
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
COMMAND = python_line("server.py")
MANIFEST = """\
application:
  subdomain: demo
  routes: [/=http://web:8000, /admin/=http://admin:8000, /db/=http://db:8000]
services:
  web:
    image: example
    binds: [/lzcapp/var/files:/files]
    environment:
      - PORT=8000
      - LISTEN_ADDRESS=0.0.0.0
      - KEY={{ .U.key }}
      - COLOR={{ .U.color }}
      - FROM_SHELL=manifest
      - DATA=/lzcapp/var
      - DATABASE=sqlite:////lzcapp/var/a.db
      - FILES=/files
      - SCRIPT=/lzcapp/pkg/content/a.txt
      - PAGE=http://${LAZYCAT_APP_DOMAIN}/lzcapp
      - UID_OF={{ .S.DeployUID }}
      - BOX={{ .S.BoxName }}
  admin: {image: example, environment: {ROLE: admin}}
  db: {image: example}
"""
PARAMS = """\
params:
  - {id: key, type: secret, name: Key, description: A key}
  - {id: color, type: string, name: Color, description: A color, default_value: red}
  - {id: debug, type: bool, name: Debug, description: Logs, optional: true}
"""
WEB = [f"--run=web={COMMAND}", f"--param=key={SECRET}"]


def project(folder, application=""):
    app(folder, extra="permissions: {required: [lzcapp.user_delegate]}\n")
    files = {"lzc-manifest.yml": MANIFEST.replace("  routes:", f"  {application}\n  routes:")}
    files["lzc-build.yml"] = (folder / "lzc-build.yml").read_text() + "contentdir: content\n"
    return write(folder, files | {"lzc-deploy-params.yml": PARAMS, "server.py": SERVER, "content/a.txt": "a"})


def environment(dev, path="/", **options):
    answer = dev.ask(path, **options)
    assert answer.status == 200, answer.text
    return json.loads(answer.text)


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("app"))
    with start_dev(folder, *WEB, f"--run=admin={COMMAND}", env={"FROM_SHELL": "shell"}) as running:
        yield running


def test_each_service_gets_only_its_own_requests(dev):
    web, admin = environment(dev), environment(dev, "/admin/")
    assert (admin["ROLE"], "KEY" in admin, "ROLE" in web) == ("admin", False, False)
    assert dev.ask("/db/").status == 502
    assert [dev.ask(path).headers["Lzcres-Answered-By"] for path in ("/", "/db/")] == ["app", "gateway"]
    assert environment(dev, ticket=dev.guest_ticket)["pid"] == web["pid"]


def test_a_service_gets_its_environment(dev):
    env = environment(dev)
    assert (env["KEY"], env["COLOR"], env["FROM_SHELL"]) == (SECRET, "red", "manifest")
    assert (env["LISTEN_ADDRESS"], env["LAZYCAT_APP_ID"]) == ("127.0.0.1", PACKAGE) and env["PORT"] != "8000"
    assert env["PAGE"] == f"http://demo.localhost:{dev.port}/lzcapp"
    assert "BOX" not in env and "`web` starts without `BOX`" in dev.log


def test_box_paths_become_local_folders(dev):
    env = environment(dev)
    assert Path(env["DATA"]).is_relative_to(dev.root.parent) and not os.path.exists("/lzcapp")
    assert (env["DATABASE"], env["FILES"]) == (f"sqlite:///{env['DATA']}/a.db", f"{env['DATA']}/files")
    assert os.path.isdir(env["FILES"]) and Path(env["SCRIPT"]).read_text() == "a"


def test_a_secret_is_not_printed(dev):
    dev.ask(f"/?key={SECRET}")
    dev.shows("demo/web | started with ***")
    dev.shows('"GET /?key=***')
    assert SECRET not in dev.log


def test_a_server_does_not_take_the_emulator_for_a_box(dev, monkeypatch):
    from lzcres_cli.mcp.client.target import on_a_box

    for name, value in environment(dev).items():
        if name.startswith("LAZYCAT_"):
            monkeypatch.setenv(name, value)
    assert not on_a_box()


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_a_plain_run_needs_no_parameters_and_may_set_variables(tmp_path):
    with start_dev(project(tmp_path), "--run", f"DEBUG=1 {COMMAND}") as dev:
        env = environment(dev, "/db/")
        assert env["DEBUG"] == "1" and "COLOR" not in env


def test_each_user_has_an_instance(tmp_path):
    with start_dev(project(tmp_path, "multi_instance: true"), *WEB) as dev:
        owner, guest = environment(dev), environment(dev, ticket=dev.guest_ticket)
        assert [(env["LAZYCAT_APP_DEPLOY_UID"], env["UID_OF"]) for env in (owner, guest)] == [
            ("owner", "owner"),
            ("guest", "guest"),
        ]
        assert owner["pid"] != guest["pid"] and owner["DATA"] != guest["DATA"]
        assert environment(dev, host=guest["LAZYCAT_APP_DOMAIN"], ticket=None)["pid"] == guest["pid"]


def test_a_plain_run_starts_the_guests_instance_on_demand(tmp_path):
    with start_dev(project(tmp_path, "multi_instance: true"), "--run", COMMAND) as dev:
        assert environment(dev)["LAZYCAT_APP_DEPLOY_UID"] == "owner" and "(guest) |" not in dev.log
        assert environment(dev, ticket=dev.guest_ticket)["LAZYCAT_APP_DEPLOY_UID"] == "guest"


def test_a_ticket_expires_and_a_visit_brings_a_new_one(tmp_path):
    folder = project(tmp_path, "multi_instance: true")
    with echo_backend() as backend, start_dev(folder, "--backend", backend.url, "--ticket-ttl=1") as dev:

        def visit():
            return dev.ask(host="demo.guest.localhost").seen.headers["x-hc-user-ticket"]

        first = visit()
        wait_until(lambda: dev.ask(ticket=first).status == 401, "the expiry")
        assert dev.ask().text.startswith("lzcres dev: The ticket has expired")
        wait_until(lambda: dev.ask(ticket=visit()).status == 200, "a valid ticket")
        dev.shows("all users share each `--backend`")


def test_parameters_choose_the_routes(tmp_path):
    folder = project(tmp_path)
    routes = "application:\n  routes:\n    - /=http://web:80/{{ .U.color }}/\nservices: {web: {image: a}}\n"
    write(folder, {"lzc-manifest.yml": routes})
    with echo_backend() as backend, start_dev(folder, "--backend", backend.url, "--param=color=a=b") as dev:
        assert dev.ask("/x").seen.path == "/a=b/x"


def test_a_route_to_the_wrong_port_fails_until_it_is_fixed(tmp_path):
    folder = project(tmp_path)
    write(folder, {"lzc-manifest.yml": MANIFEST.replace("web:8000", "web:9000")})
    with echo_backend() as backend, start_dev(folder, "--backend", backend.url) as dev:
        answer = dev.ask()
        assert answer.status == 502 and "port 9000" in answer.text and "port 8000" in answer.text
        assert dev.ask("/db/").status == 200 and "does not emulate" not in dev.log
        injects = "  injects: [{id: a, when: [/], do: 'x()'}]\n  routes:"
        write(folder, {"lzc-manifest.yml": MANIFEST.replace("  routes:", injects)})
        dev.shows("uses `injects`, which `dev` does not emulate")
        assert dev.ask().status == 200


def test_headers_that_belong_to_the_ingress(tmp_path):
    sent = {"Lzc-Api-Auth-Token": "token", "X-Forwarded-Proto": "ftp", "X-Forwarded-By": "me"}
    with echo_backend() as backend, start_dev(app(tmp_path), "--backend", backend.url) as dev:
        browser, agent = (
            dev.ask(headers=sent, **each).seen.headers for each in ({"host": "demo.localhost"}, {})
        )
    assert [browser.get(name.lower()) for name in sent] == [None, "https", "lzc-ingress"]
    assert [agent.get(name.lower()) for name in sent] == [None, None, None]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (WEB[:1], 2, "`--param key=VALUE`"),
        ([f"--param=kye={SECRET}"], 2, "Unknown deploy parameter `kye`"),
        ([f"--param={SECRET}"], 2, "ID=VALUE"),
        (["--param=debug=maybe"], 2, "`true` or `false`"),
        ([WEB[0], f"--param=key={SECRET}\n]["], 2, "not valid YAML"),
        ([*WEB, "--run=web=other"], 2, "More than one `--run` for `web`"),
        (["--run=web="], 2, "requires a command"),
        (["--run=wbe=no-such-program a"], 1, "Did you mean `web`"),
        ([WEB[1], f"--run=web=no-such-program {SECRET}"], 1, "no-such-program ***"),
        (["--ticket-ttl=0"], 2, "positive number"),
        (["--ticket-ttl=nan"], 2, "positive number"),
    ],
)
def test_wrong_usage(tmp_path, arguments, code, words):
    done = run("dev", *arguments, cwd=project(tmp_path))
    assert (done.returncode, done.stdout) == (code, "")
    assert words in done.stderr and SECRET not in done.stderr
