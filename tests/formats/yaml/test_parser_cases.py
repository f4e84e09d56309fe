"""One small case for each kind of bug found by fuzzing or by comparison with js-yaml."""

import math

import pytest

from lzcres_cli.author.package.yaml_writer import write_yaml
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.manifest.gotemplate import mask_template
from lzcres_cli.project.manifest.routing import read_routing


def read(text):
    root, problems = read_yaml(Source("a.yml", text))
    return root and root.plain(), [(problem.kind, problem.where.text) for problem in problems]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: |\n  x", "x\n"),
        ("a: >+\n  x", "x\n"),
        ("a: |-\n  x", "x"),
        ("a: !!int " + "1" * 30, float("1" * 30)),
        ("a: !!seq", []),
        ("a: !!map", {}),
        ("a: !", None),
        ("a:\n |\n  x\n", "x\n"),
        ("b: &b {x: 1}\na:\n  <<: *b\n  <<: {y: 1}\n  x: 2\n  y: 2\n", {"x": 2, "y": 2}),
    ],
)
def test_values(text, value):
    data, problems = read(text)
    assert (data["a"], problems) == (value, [])


def test_a_value_at_the_very_end_stays_inside_the_file():
    assert read_yaml(Source("a.yml", "a: |\n  x"))[0].get("a").end == len("a: |\n  x")


def test_minus_zero_keeps_its_sign_where_the_builder_keeps_it():
    assert [math.copysign(1, number) for number in read("[-0, -00, -0x0]")[0]] == [1, -1, -1]


@pytest.mark.parametrize("name", ["通用", "app.env", "a:b", "a%"])
def test_anchor_names_that_only_the_builder_accepts(name):
    text = f"a: &{name} [1]\nb: *{name}\nc: x *{name}\nd: &aa 2\n"
    assert read(text) == ({"a": [1], "b": [1], "c": f"x *{name}", "d": 2}, [("portability", "&" + name)])


def test_a_tab_after_a_dash():
    assert read("a:\n  -\tx\n  - \t'y: z'\n") == ({"a": ["x", "y: z"]}, [("portability", "\t")] * 2)
    assert read("-\tx: 1\n")[1] == [("tab", "\t")]


@pytest.mark.parametrize(
    "text", ["a: !!float 0x1F", "a: !!int 1.0", "a: |#\n  x", "a:\n|\n  x", "a: &b\n>\n  x", "a: &b 1\n*b: 2"]
)
def test_what_libyaml_accepts_and_the_builder_rejects(text):
    assert {kind for kind, _ in read(text)[1]} & {"syntax", "unquoted"}


def test_shared_values_are_written_once():
    root = read_yaml(Source("a.yml", "d: &d 2026-01-02\ne: *d\na: &x [1]\nb: *x\n"))[0]
    moment = "2026-01-02T00:00:00.000Z"
    assert write_yaml(root) == f"d: {moment}\ne: {moment}\na: &ref_1\n  - 1\nb: *ref_1\n"


@pytest.mark.parametrize(
    "action", ["""{{ "}}" }}""", '{{ `"}}` }}', """{{ eq . '"' }}""", """{{ "a\\"" }}"""]
)
def test_quotes_in_a_template_action(action):
    masked = mask_template(Source("a.yml", f"a: {action}\nb: 1\n"))
    assert (masked.text.text, masked.problems) == (f"a: {UNKNOWN}\nb: 1\n", [])


@pytest.mark.parametrize("text", ["{{/* }}" * 3, '{{ "a }}', "{{ `a }}", "{{/* a */ .b }}"])
def test_an_open_comment_or_quote_stops_the_template_at_once(text):
    (problem,) = mask_template(Source("a.yml", text)).problems
    assert (problem.kind, problem.where.start) == ("template", 0)


def test_a_backend_path_always_starts_with_a_slash():
    manifest = read_yaml(Source("a.yml", "application:\n  routes:\n    - /=http://[::1]t///mcp\n"))[0]
    assert read_routing(manifest).routes[0].backend_path("/x") == "/t///mcp/x"
