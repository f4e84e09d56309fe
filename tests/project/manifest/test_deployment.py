"""Services, and the manifest with deploy parameters filled in."""

import pytest

from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.manifest.render import deployed_manifest
from lzcres_cli.project.project import Project
from lzcres_cli.project.tree import FolderTree
from support.linting import lay

PARAMETERS = """params:
  - {id: token, type: secret}
  - {id: listen.port, type: string, default_value: "33"}
  - {id: debug, type: bool, default_value: "false"}
  - {id: title, type: string, optional: true}
  - {id: salt, type: string, default_value: $random(len=5)}
"""


def deployed(folder, environment, **given):
    manifest = f"services:\n  web:\n    environment:\n      - A={environment}\n      - B=b\n"
    lay(folder, {"lzc-manifest.yml": manifest, "lzc-deploy-params.yml": PARAMETERS})
    found = (
        deployed_manifest(Project(FolderTree(folder)), given, {"BoxName": "box"})
        .containers("")["web"]
        .environment
    )
    assert found["B"] == "b"
    return found["A"]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ .U.token }}-{{ .UserParams.token | upper }}", "abc-ABC"),
        ('{{ index .U "listen.port" }}', "33"),
        ("{{ .U.title }}", "<no value>"),
        ("{{ .U.title | default .S.BoxName }}", "box"),
        ("{{ if .U.debug }}{{ .U.token }}{{ else }}off{{ end }}", "off"),
        ('{{ if .U.title }}1{{ else if eq (.U.token | upper) "ABC" }}2{{ else }}3{{ end }}', "2"),
        ("{{ if .U.debug }}{{ if .U.token }}1{{ else }}2{{ end }}{{ end }}x", "x"),
        ("a {{- .U.token -}} b", "aabcb"),
        ("{{ .S.AppDomain }}/{{ .U.token | sha1sum }}", f"{UNKNOWN}/{UNKNOWN}"),
        ("{{ if .S.IsMultiInstance }}{{ .U.token }}{{ else }}2{{ end }}", "abc"),
    ],
)
def test_values_are_filled_in(tmp_path, template, expected):
    assert deployed(tmp_path, template, token="abc") == expected


def test_a_random_default_has_its_length(tmp_path):
    assert len(deployed(tmp_path, "{{ .U.salt }}")) == 5


def test_a_service_has_words_variables_and_ports(tmp_path):
    manifest = """package: a.b
application:
  routes: [/=http://web.a.b.lzcapp:8000, /x=http://web, "/y=exec://9000,/bin/y"]
services:
  web: {entrypoint: sh -c, command: '"echo a b"', environment: {PORT: 8000, EMPTY: }}
"""
    services = Project(FolderTree(lay(tmp_path, {"lzc-manifest.yml": manifest}))).services
    web = services["web"]
    assert (web.command, web.ports) == (["sh", "-c", "echo a b"], [8000, 80])
    assert web.environment == {"PORT": "8000", "EMPTY": ""}
    assert services["app"].ports == [9000]
