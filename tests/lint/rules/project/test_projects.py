"""The rules for build files, package metadata, manifests and endpoints."""

import pytest

from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Symlink
from support.linting import check, lay, rules

ROUTES = "  routes:\n    - {}\n"
UPSTREAM = "  upstreams:\n    - {{location: {}, backend: '{}', {}}}\n"


def test_a_finding_after_a_variable_has_the_original_column(demo):
    lay(
        demo,
        {"lzc-build.yml": 'resource_exports: [{source: "${package}/../resources/skills", kind: skill}]\n'},
    )
    (finding,) = [f for f in check(demo) if f.rule == "kind-misspelt"]
    assert (finding.column, finding.place.marked) == (69, "skill")


def test_the_dev_file_is_checked_and_other_build_files_do_not_inherit(demo):
    lay(demo, {"lzc-build.dev.yml": "package_override:\n  package: Bad\n", "other.yml": "pkgout: .\n"})
    (finding,) = check(demo)
    assert (finding.rule, finding.path.endswith("lzc-build.dev.yml"), finding.line) == (
        "package-id-invalid",
        True,
        2,
    )
    assert rules(demo, build_file="lzc-build.yml") == []
    assert "build-path-missing" in rules(demo, build_file="other.yml")


def test_manifest_metadata_is_ignored_when_there_is_a_package_file(demo):
    legacy = {"lzc-manifest.yml": ex.IDENTITY + ex.manifest()["lzc-manifest.yml"]}
    assert rules(lay(demo, {**legacy, "package.yml": "version: 1.0.0\n"})) == ["key-missing"]
    assert rules(lay(demo, {"package.yml": None})) == []


def test_a_finding_in_an_included_file_points_to_that_file(demo):
    lay(
        demo,
        {**ex.manifest("  #@build include routes.yml\n"), "routes.yml": "routes:\n  - /mcp=http://web:1\n"},
    )
    (finding,) = check(demo)
    assert (finding.rule, finding.path.endswith("routes.yml"), finding.line, finding.column) == (
        "endpoint-prefix-cut",
        True,
        2,
        5,
    )


@pytest.mark.parametrize(
    "lines", ["else", "end", "", "unless x", "if os=linux\n#@build end", "include ../x", "include none.yml"]
)
def test_invalid_directives(demo, lines):
    assert rules(lay(demo, ex.manifest(f"#@build {lines}\n"))) == ["manifest-directive"]


@pytest.mark.parametrize(
    "application",
    [
        ROUTES.format("/=http://{{ .U.host }}:{{ .U.port }}"),
        ROUTES.format("{{ .U.path }}=http://web:80"),
        "  routes:\n{{- if .U.a }}\n    - /a=http://web:80\n{{- else }}\n    - /=http://web:80\n{{- end }}\n",
        "  routes:\n{{ toYaml .U.routes | indent 4 }}\n",
        '  multi_instance: {{ if eq .U.a "}}" }}true{{ else }}false{{ end }}\n'
        + ROUTES.format("/=http://web:80"),
        "  {{/* a: [\n */}}\n  {{ $x := 1 }}\n" + ROUTES.format("/=http://web:80"),
        "{{ if .U.a }}\n  workdir: a\n{{ end }}\n{{ if not .U.a }}\n  workdir: b\n{{ end }}\n"
        + ROUTES.format("/=http://web:80"),
        "  injects:\n    - {id: a, on: request, when: [/mcp], do: x}\n",
        ROUTES.format("/=exec://8000,/bin/app --mode=a"),
        ROUTES.format("/=https://example.com"),
        ROUTES.format("/=http://web.cloud.lazycat.app.demo.lzcapp:80/"),
    ],
)
def test_valid_manifests(demo, application):
    parameters = ", ".join(
        f"{{id: {name}, type: string}}" for name in ("a", "host", "port", "path", "routes")
    )
    lay(demo, {"lzc-deploy-params.yml": f"params: [{parameters}]\n"})
    assert rules(lay(demo, ex.manifest(application))) == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (ex.manifest(ROUTES.format("/mcp/=http://web:80")), [("endpoint-unrouted", "warning")]),
        (
            ex.manifest(ROUTES.format("/=http://web.other.app.lzcapp")),
            [("endpoint-service-unknown", "warning")],
        ),
        (
            {
                **ex.manifest(ROUTES.format("/=http://db")),
                **ex.build("compose_override: {services: {db: {}}}\n"),
            },
            [],
        ),
        (
            ex.manifest(ROUTES.format("/=http://web") + "  public_path:\n    - /\n    - !/mcp\n"),
            [("yaml-unquoted", "warning")],
        ),
        (
            {"lzc-manifest.yml": "application:\n  routes: [/=http://127.0.0.1:80]\n"},
            [("key-missing", "error")],
        ),
        (
            {"lzc-build.yml": "resource_export:\n" + ex.SKILLS_EXPORT, **ex.manifest()},
            [("key-misspelt", "warning")],
        ),
        (
            {"lzc-build.yml": "", **ex.package("resource_exports: []\n"), **ex.manifest()},
            [("key-misplaced", "warning")],
        ),
        (ex.package("import_resources: [{kind: mcp_providers}]\n"), [("kind-misspelt", "warning")]),
        (ex.package("import_resources: [{kind: Skills}]\n"), [("resource-name-invalid", "error")]),
        (ex.package("import_resources: [{kind: skills}, {kind: skills}]\n"), [("kind-repeated", "error")]),
        (ex.package("import_resources: [{kind: lightos.webshell}]\nmin_os_version: v1.5.2-beta.2\n"), []),
        (
            ex.package("import_resources: [{kind: mcp-providers}]\npermissions: [lzcapp.user_delegate]\n"),
            [("value-type", "warning")],
        ),
        (
            ex.package("min_os_version: 1.5.2\npermissions: {required: [user.notify]}\n"),
            [("min-os-version", "warning")],
        ),
        (ex.package("name: 2048\nhomepage:\n"), []),
        (
            {"lzc-build.yml": "resource_exports: []\n", ex.SKILL: None, ex.MCP: None},
            [("build-path-missing", "warning")],
        ),
        (
            {**ex.build("browser-extension: a.zip\n"), "a.zip": Symlink("missing")},
            [("build-path-missing", "warning")],
        ),
        (ex.build("embed_images: []\n"), [("build-setting-invalid", "error")]),
        (ex.build("envs: [A=1, A=2]\n"), [("build-setting-invalid", "error")]),
        (
            ex.build(exports="  - {kind: skills, source: resources/skills/todo-assistant}\n"),
            [("export-not-folder", "error")],
        ),
        (ex.build(exports="  - {kind: skills, source: 'resources\\skills\\'}\n"), []),
        ({"resources/skills/.DS_Store": "x"}, []),
        (ex.build(exports="  - {kind: skills, source: ./resources}\n"), [("resource-nested", "error")]),
        (ex.manifest("  upstreams: [{location: /mcp}]\n"), [("route-invalid", "warning")]),
        (ex.manifest("  upstreams: [{location: /, backend: 'web:80'}]\n"), [("route-invalid", "warning")]),
        (
            ex.manifest(UPSTREAM.format("/mcp", "http://web", "disable_trim_locaton: true")),
            [("key-misspelt", "warning")],
        ),
        (ex.manifest("routes: [/=http://web]\n"), [("key-misplaced", "warning")]),
        (ex.manifest(ex.ROUTES + "package: other.id\n"), [("key-misplaced", "warning")]),
        ({"lzc-manifest.yaml": "application: {subdomain: a}\n"}, [("project-file-name", "error")]),
        (ex.package("permission: {required: [net.lan]}\npermissions: {}\n"), [("key-misspelt", "warning")]),
        (ex.package("min_os_version: latest\n"), [("min-os-version", "warning")]),
        (ex.package("min_os_version: 1.5\n"), [("value-retyped", "warning")]),
        ({ex.MCP: "endpoint: /mcp？view=a\n"}, [("endpoint-invalid", "warning")]),
        ({ex.MCP: "endpoint: /mcp?key=${KEY}\n"}, [("endpoint-invalid", "warning")]),
        ({"resources/skills/linked": Symlink("todo-assistant")}, [("export-not-folder", "error")]),
        ({"resources/mcp-providers/_a/mcp.yml": "endpoint: /a"}, [("resource-name-invalid", "warning")]),
        ({ex.MCP: None, ex.MCP.replace(".yml", ".yaml"): "endpoint: /a"}, [("entry-file-name", "error")]),
        (
            {f"{ex.SKILL_FOLDER}/.git/objects/a": "x", f"{ex.SKILL_FOLDER}/.git/HEAD": "x"},
            [("resource-private-file", "error")],
        ),
    ],
)
def test_rules_and_severities(demo, files, expected):
    assert [(finding.rule, finding.severity) for finding in check(lay(demo, files))] == expected


def test_missing_buildscript_output_is_an_error_only_when_building(demo):
    made = "  - {kind: skills, source: out/skills}\n"
    lay(demo, {ex.SKILL: None, **ex.build("buildscript: touch ran\ncontentdir: dist\n", made)})
    assert rules(demo) == []
    assert not (demo / "ran").exists()
    assert [(f.rule, f.severity) for f in check(demo, building=True)] == [
        ("build-path-missing", "error"),
        ("export-source-missing", "error"),
    ]


def test_a_missing_file_is_a_warning_if_the_buildscript_may_create_it(demo):
    files = {
        **ex.build("buildscript: sh make.sh\n"),
        ex.SKILL: None,
        "make.sh": f"cp SKILL.md {ex.SKILL_FOLDER}/\n",
    }
    assert [finding.severity for finding in check(lay(demo, files))] == ["warning"]
    assert [finding.severity for finding in check(lay(demo, {"make.sh": "true\n"}))] == ["error"]


def test_store_rules(demo):
    files = {
        **ex.manifest(image="embed:web"),
        **ex.package("locales: {en: {name: a}}\n"),
        **ex.build("icon: icon.png\nimages: {web: {dockerfile: Dockerfile}}\n"),
        "icon.png": b"\x89PNG\r\n\x1a\n",
    }
    assert rules(lay(demo, files), store=True) == []
    more = {
        **ex.manifest("  routes: [/=http://web]\n  run_as: 1\n  privileged: true\n", "embed:api"),
        "icon.png": "GIF89a",
    }
    assert rules(lay(demo, more), store=True) == [
        "store-icon",
        "store-manifest-key",
        "store-manifest-key",
        "reference-unknown",
    ]


@pytest.mark.parametrize("route", ["/mcp=http://web:8000", "/mcp=exec://9000,/bin/app --a, b"])
def test_the_suggested_upstream_works_when_pasted(demo, route):
    (finding,) = check(lay(demo, ex.manifest(ROUTES.format(route))))
    upstream = finding.hint.split("`")[-2]
    assert rules(lay(demo, ex.manifest(f"  upstreams:\n    - {upstream}\n"))) == []
    assert ("/bin/app --a, b" in upstream) == ("exec" in route)


def test_a_finding_only_in_the_dev_build_names_the_dev_file(demo):
    manifest = ex.manifest(ROUTES.format("/=http://web.cloud.lazycat.app.demo.lzcapp"))
    (finding,) = check(lay(demo, {**manifest, "lzc-build.dev.yml": "pkg_id: a.dev\n"}))
    assert "lzc-build.dev.yml" in finding.message and "just `web`" in finding.hint


def test_checking_part_of_a_project_reports_related_findings(demo):
    lay(demo, {"resources/skills/README.md": "x", **ex.manifest(ROUTES.format("/a=http://web"))})
    assert rules(demo / "resources/skills") == rules(demo / "lzc-build.yml") == ["export-not-folder"]
    assert rules(demo / "lzc-manifest.yml") == ["endpoint-unrouted"]
