"""The rules for services, routes, injects and deploy parameters, and their fixes."""

import pytest
import yaml

from lzcres_cli.project.rules import examples as ex
from support.linting import check, fixed, lay, rules
from support.project import run

PARAMS = "lzc-deploy-params.yml"


def service(*lines):
    return ex.service("".join(f"    {line}\n" for line in lines))


def application(*lines):
    return ex.manifest(ex.ROUTES + "".join(f"  {line}\n" for line in lines))


def routes(*items):
    return ex.manifest(ex.ROUTES + "".join(f"    - {item}\n" for item in items))


def inject(keys, do="x"):
    return application(f"injects: [{{id: a, {keys}, do: {do}}}]")


def template(value, *params, more=""):
    text = "params:\n" + "".join(f"  - {{{keys}}}\n" for keys in params or ["id: token, type: secret"])
    return {**service("environment:", f"  - A={value}"), PARAMS: text + more}


def parameter(keys, more=""):
    return template("{{ .U.a }}", f"id: a, {keys}", more=more)


MISTAKES = {
    "value-type": [
        *map(service, [
            "command: [a, b]", "entrypoint: [a]", "run_as: nobody", "run_as: -1", "network_mode: bridge",
            "runtime: nvidia", "cpus: many", "cpu_shares: 1.5", "mem_limit: 1 gig", "shm_size: [1]",
            "binds: [/data:/data]", "binds: [/lzcapp/var]", "binds: [./a:/a]", "tmpfs: [tmp]",
            "netadmin: 'true'",
            "environment: [{A: b}]", "environment: [A = b]", "environment: {A: [b]}", "depends_on: {db: {}}",
            "healthcheck: {start_period: 30}", "healthcheck: {interval: 1min}", "healthcheck: {retries: x}",
            "healthcheck: {test: curl}", "healthcheck: {test: [curl, -f]}", "health_check: {timeout: '5'}",
        ]),
        *map(application, [
            "run_as: root", "public_path: [api]", "oidc_redirect_path: callback",
            "health_check: {timeout: 5}",
            "ingress: [{protocol: sctp}]", "ingress: [{port: 70000}]", "ingress: [{port: 1-2}]",
            "ingress: [{publish_port: 9-1}]", "ingress: [{publish_port: '1:2'}]",
            "file_handler: {mime: [md]}",
            "entries: [{id: a, prefix_domain: a.b}]", "upstreams: [{location: a, backend: http://web}]",
        ]),
        inject("on: server, when: [/]"), inject("when: []"), inject("when: /login"), inject("when: [login]"),
        inject("when: [/]", "[{src: builtin://simple-inject-password, params: {submitMode: press}}]"),
        ex.manifest(image="Python 3"), ex.package("unsupported_platforms: [iOS]\n"),
        {"lzc-manifest.yml": ex.manifest()["lzc-manifest.yml"].replace("demo", "my app")},
        parameter("type: number"), parameter("type: bool, default_value: maybe"),
        parameter("type: string, optional: yes"), parameter("type: secret, default_value: $random(8)"),
        parameter("type: string", "locales: {zh: {name: a}}\n"),
    ],
    "value-retyped": [service("user: 1000")],
    "key-missing": [inject("on: browser"), inject("when: [/]", "[{params: {}}]"), parameter("name: A"),
                    ex.service("  db: {command: a}\n")],
    "key-misspelt": [service("healthcheck: {intervall: 5s}"), parameter("type: string, default: a")],
    "key-misplaced": [ex.manifest(ex.ROUTES + "admin_only: true\n")],
    "key-unsupported": [service("volumes: [a:/a]"), service("healthcheck: {test_url: http://a}"),

                        {ex.MCP: "endpoint: /mcp\nheaders: {A: b}\n"},
                        parameter("type: string, required: false")],
    "key-conflict": [
        service("setup_script: a", "entrypoint: b"), service("run_as: 1", "user: a"),
        service("run_as: 1", "setup_script: a"), application("run_as: 1", "user: a"),
        service("runtime: sysbox-runc", "network_mode: host"), application("ingress: [{port: 443}]"),
        service("environment: ['A=${LAZYCAT_AUTH_OIDC_CLIENT_ID}']"),
        service("binds: [/lzcapp/documents:/d]"),
        parameter("type: string, hidden: true"), ex.service("  app: {image: a}\n"),
    ],
    "reference-unknown": [
        application("depends_on: [db]"), application("ingress: [{port: 22, service: ssh}]"),
        routes("/api/=http://api:80"), ex.manifest(image="embed:web"),
        service("command: a ${LAZYCAT_APP_DOMIAN}"),
        inject("when: [/]", "[{src: builtin://simple-inject-pasword}]"),
        {**application("entries: [{id: main}]"), **ex.package("locales: {en: {entries.mian.title: A}}\n")},
        parameter("type: string", "locales: {zh: {b: {name: a}}}\n"),
    ],
    "dependency-cycle": [service("depends_on: [web]"),
                         ex.service("    depends_on: [db]\n  db: {image: a, depends_on: [web]}\n")],
    "id-repeated": [template("{{ .U.a }}", "id: a, type: bool", "id: a, type: bool")],
    "inject-never-matches": [inject("on: response, when: ['/#login']")],
    "route-invalid": [
        *map(routes, ["a=http://web", "/a=exec://8000", "/a=exec:///bin/a", "/a=http://web:99999",
                      "/a=file://dist", "/=http://web:8001"]),
        application("upstreams: [{location: /a, backend: 'exec://1,a'}]"),
    ],
    "route-port-mismatch": [service("command: a --port 9000"), routes("/a=exec://1000,/bin/a --port=2000")],
    "route-unreachable": [service("command: a --host 127.0.0.1"), routes("/a=http://localhost:9000")],
    "template-name-unknown": [
        *map(template, ["{{ .U.tokn }}", '{{ index .U "x" }}', "{{ .S.Domain }}", "{{ .E.MODE }}",
        "{{ .token }}",

                        '{{ env "A" }}', '{{ stable_secrets "a" }}',
                        "{{ if .U.token }}a{{ else }}{{ .U.b }}{{ end }}"]),
        template("{{ .U.a-b }}", "id: a-b, type: string"), service("command: a {{ .U.token }}"),
    ],
    "config-placeholder": [routes("/a=http://SERVICE:PORT")],
    "command-needs-shell": [service("command: sh -c 'a")],
    "build-setting-invalid": [ex.build("images: {web: {dockerfile: a, dockerfile-content: b}}\n")],
    "build-path-missing": [ex.build("deploy_params: none.yml\n")],
    "min-os-version": [ex.package("hidden_from_launcher: true\nmin_os_version: 1.5.2\n")],
}  # fmt: skip


@pytest.mark.parametrize(("rule", "files"), [(r, files) for r, cases in MISTAKES.items() for files in cases])
def test_a_mistake_gives_one_finding_and_its_fix_removes_it(demo, rule, files):
    findings = check(lay(demo, {**ex.package("min_os_version: 1.6.0\n"), **files}))
    assert [finding.rule for finding in findings] == [rule]
    if findings[0].edits or findings[0].unsafe_edits:
        assert fixed(demo, unsafe=True)[1] == []


@pytest.mark.parametrize(
    "files",
    [
        service("run_as: 1000", "cpus: 0.5", "mem_limit: 512M", "shm_size: 1024", "network_mode: ''"),
        service("healthcheck: {test: [CMD-SHELL, a], interval: 1m30s, retries: 3}", "user: '0:0'"),
        service("environment: {PORT: 8000, DEBUG: true}", "command: sh -c 'a && b > c'"),
        service("environment: [PORT=9000, UI_PORT=8000, FROM_HOST, 'MAIL=A <a@example.com>']"),
        service("binds: ['/lzcapp/var/${LAZYCAT_APP_DEPLOY_UID}:/data:ro']"),
        application("ingress: [{protocol: tcp, publish_port: 0-65535}, {publish_port: 1000~2000}]"),
        application("depends_on: [web.cloud.lazycat.app.demo.lzcapp]"),
        routes("/a=exec://3001,/bin/a", "/b=http://127.0.0.1:3002"),
        inject("when: ['/web/*#/user*', '/api/*?v=2']", "[{src: builtin://newer}]"),
        inject("when: [/]", "[{src: builtin://simple-inject-password, params: {debug: {$persist: a}}}]"),
        {**ex.manifest(image="embed:web"), **ex.build("images: {web: {dockerfile: Dockerfile}}\n")},
        template('{{ index .U "a.b" }}{{ .S.BoxName | printf "%s.x" }}', "id: a.b, type: string"),
        template("{{ with .U.a }}{{ .Name }}{{ end }}{{/* .U.b */}}", "id: a, type: string, optional: true"),
        template("{{ if .U.a }}{{ .U.a }}{{ end }}", "id: a, type: string, optional: true"),
        parameter("type: bool, optional: true, default_value: false"),
    ],
)
def test_valid_settings_have_no_findings(demo, files):
    assert check(lay(demo, {**ex.package("min_os_version: 1.6.0\n"), **files}), notes=True) == []


@pytest.mark.parametrize(
    ("keys", "do", "decided"),
    [
        ("on: request, when: [/login]", "x", True),
        ("on: request, when: [/mc]", "x", True),
        ("on: request, when: [/*], unless: [/mcp]", "x", True),
        ("on: request, when: ['/mcp?v=2']", "x", True),
        ("on: request, when: [/*], prefix_domain: dev", "x", True),
        ("on: request, when: [/*]", "\"ctx.headers.set('A', '1')\"", True),
        ("on: response, when: [/*]", "x", True),
        ("on: request, when: [/m*]", "\"ctx.headers.del('A'); ctx.proxy.to(a)\"", False),
        ("on: request, when: [/a, /mcp], unless: ['/mcp?v']", "[{src: file:///a.js}]", False),
    ],
)
def test_only_an_inject_that_can_divert_the_endpoint_excuses_a_missing_route(demo, keys, do, decided):
    lay(demo, ex.manifest(f"  routes: [/api/=http://web]\n  injects: [{{{keys}, do: {do}}}]\n"))
    assert rules(demo) == (["endpoint-unrouted"] if decided else [])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "  routes:\n    - /mcp=http://web:8000 # kept\n",
        "  routes:\n    - /=http://web:8000 # kept\n    - /mcp=http://web:8000\n",
        "  routes:\n    - /mcp=http://web:8000 # kept\n    - /=http://web:8000\n",
        "  routes: [/mcp=http://web:8000, /=http://web:8000] # kept\n",
        "  upstreams:\n    - location: /mcp\n      backend: http://web:8000/api # kept\n",
        "  upstreams: [{location: /mcp, backend: http://web:8000}] # kept\n",
        "  routes:\n    - /api/=http://web:8000 # kept\n",
    ],
)
def test_the_fix_sends_the_whole_path_to_the_server(demo, text, newline):
    lay(demo, {"lzc-manifest.yml": ex.manifest(text)["lzc-manifest.yml"].replace("\n", newline)})
    files, left = fixed(demo, unsafe=True)
    after = files["lzc-manifest.yml"].decode()
    assert left == [] and "# kept" in after and after.count("\n") == after.count(newline)
    assert yaml.safe_load(after)["application"]["upstreams"] == [
        {"location": "/mcp", "backend": "http://web:8000", "disable_trim_location": True}
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            service("command:", "  - sh", "  - -c", "  - a && b", "user: a"),
            "command: sh -c 'a && b'\n    user",
        ),
        (service("healthcheck: {timeout: 5}"), "timeout: 5s"),
        (service("environment: [PORT=9000]"), "http://web:9000"),
        (parameter("type: string, optional: true"), '{{ .U.a | default "" }}'),
        (ex.manifest("  route: [/=http://web]\n"), "routes: ["),
        (ex.package("min_os_version: 1.5.0 # old\n"), "min_os_version: 1.5.2 # old"),
        (ex.package(), "min_os_version: 1.5.2"),
        (ex.package("permissions: {required: [net.interent]}\n"), "[net.internet]"),
        (ex.build(exports="  - {kind: skill, source: resources/skills}\n"), "kind: skills,"),
        ({ex.MCP: "endpoint: http://localhost:8000/mcp\n"}, "endpoint: /mcp\n"),
        (service("command: python -m lzcres_cli relay --listen 0.0.0.0 -- a"), "multi_instance: true"),
    ],
)
def test_fixes(demo, files, expected):
    after, left = fixed(lay(demo, files), unsafe=True)
    assert expected in b"".join(after.values()).decode()
    assert left == []


def test_a_misnamed_file_does_not_hide_other_findings(demo):
    lay(demo, {"lzc-manifest.yaml": "application: {}\n", **ex.package("permissions: {required: [net]}\n")})
    assert rules(demo, ignore=frozenset({"project-file-name"})) == ["permission-unknown"]


def test_a_resource_only_project_may_name_a_manifest_that_it_lacks(demo):
    assert rules(lay(demo, ex.build("manifest: ./lzc-manifest.yml\n"))) == []
    assert rules(lay(demo, {"lzc-manifests.yml": "a: 1\n"})) == ["build-path-missing"]


def test_a_template_action_can_stand_for_any_type(demo):
    files = parameter("type: bool")
    files["lzc-manifest.yml"] += "    netadmin: {{ .U.a }}\n    healthcheck: {retries: 3, timeout: 5s}\n"
    assert rules(lay(demo, files)) == []


def test_documented_mistakes(corpus, tmp_path):
    for case in yaml.safe_load((corpus / "faults/platform.yml").read_text("utf-8")):
        if "lzc-manifest.yml" not in case["files"]:
            continue
        files = {**ex.package("min_os_version: 1.6.0\n"), "lzc-build.yml": "pkgout: .\n", **case["files"]}
        assert len(check(lay(tmp_path / case["name"], files))) == 1, case["name"]
    for name in ("command-list", "deploy-params-locales"):
        assert run("validate", "--strict", corpus / f"faults/lazycat-{name}").returncode == 1
    findings = check(corpus / "faults/lazycat-optional-param-unguarded", notes=True)
    assert [finding.rule for finding in findings] == ["parameter-unguarded"]


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("command: python -m http.server 9000", "route-port-mismatch"),
        ("command: gunicorn -b 0.0.0.0:9000 app", "route-port-mismatch"),
        ("command: gunicorn -b 127.0.0.1:8000 app", "route-unreachable"),
        ("environment: [HOST=127.0.0.1]", "route-unreachable"),
        ("command: migrate; serve", "command-needs-shell"),
    ],
)
def test_a_server_that_cannot_be_reached_is_reported(demo, line, rule):
    assert rules(lay(demo, service(line))) == [rule]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ('environment: ["A: b"]', 'environment: ["A=b"]'),
        ("environment: [Name = b]", "environment: [Name=b]"),
        ("healthcheck: {test: curl -f a}", 'healthcheck: {test: [CMD-SHELL, "curl -f a"]}'),
        ("healthcheck: {test: [CMD, curl -f a]}", "healthcheck: {test: [CMD-SHELL, curl -f a]}"),
    ],
)
def test_a_fix_keeps_the_meaning(demo, wrong, right):
    after, left = fixed(lay(demo, service(wrong)), unsafe=True)
    assert (after["lzc-manifest.yml"].decode(), left) == (service(right)["lzc-manifest.yml"], [])


@pytest.mark.parametrize("text", ["params: [{id: a}]", "params: [{type: string}]", "params: {a: {}}"])
def test_incomplete_parameters_are_one_warning(demo, text):
    findings = check(lay(demo, {**template("{{ .U.a }}"), PARAMS: text}))
    assert [finding.severity for finding in findings] == ["warning"]


def test_a_key_is_moved_to_its_file(demo):
    after, left = fixed(lay(demo, ex.build("admin_only: true\n")), unsafe=True)
    assert yaml.safe_load(after["package.yml"])["admin_only"] is True
    assert (after["lzc-build.yml"].decode(), left) == (ex.build()["lzc-build.yml"], [])


def test_a_key_is_moved_to_its_level(demo):
    text = "application:\n  subdomain: demo\nroutes:\n  - /=http://web:8000\nservices:\n  web: {image: a}\n"
    after, left = fixed(lay(demo, {"lzc-manifest.yml": text}), unsafe=True)
    assert yaml.safe_load(after["lzc-manifest.yml"])["application"]["routes"] == ["/=http://web:8000"]
    assert left == []


def test_a_key_is_not_moved_over_another_value(demo):
    files = {**ex.build("admin_only: true\n"), **ex.package("admin_only: false\nmin_os_version: 1.5.2\n")}
    assert fixed(lay(demo, files), unsafe=True) == ({}, ["key-misplaced"])
