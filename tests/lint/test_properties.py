"""Seeded properties of reading, reporting and fixing."""

import json
import math
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from lzcres_cli.author.scaffold.files import project_files
from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.cli.render.formats import as_annotation, as_sarif
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.formats.yaml.scalars import Timestamp
from lzcres_cli.project.address import endpoint_problem, is_package_id, is_resource_name
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.schema import instance, load_schema, plainly_valid
from support.linting import check, fixed, lay
from support.project import PACKAGE, write

SCHEMAS = ["package", "lzc-build", "lzc-manifest", "mcp", "skill"]
CLEAN = {
    **project_files("demo", PACKAGE, "Demo"),
    **ex.manifest(
        "  routes: [/=http://web:80]\n  upstreams:\n    - location: /mcp\n"
        "      backend: http://web\n  public_path: [/a]\n"
    ),
    **ex.package("import_resources:\n  - kind: mcp-providers\npermissions:\n  required:\n    - net.lan\n"),
    **ex.skill(body="[a](SKILL.md)\n"),
}
PIECES = [
    *"\n\r\t :：-#[]{}\"'&*!|>%@`,\\\u3000\ufeff\u2028\x00😀中",
    ": ",
    "- ",
    "\n  ",
    "---\n",
    "<<: ",
    "&a ",
    "*a",
    "~",
    "1.10",
    "{{ if .U.a }}",
    "{{ end }}",
    "{{ .U.b }}",
    "\n#@build if env.A\n",
    "\n#@build end\n",
    "${package}",
    "../",
    "!!int ",
]
CHANGES = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES)), min_size=1, max_size=4
)


@pytest.fixture
def fresh(tmp_path):
    def make(files):
        shutil.rmtree(tmp_path / "p", ignore_errors=True)
        return write(tmp_path / "p", CLEAN | files)

    return make


def mutate(text, changes):
    for share, length, piece in changes:
        at = int(share * len(text))
        text = text[:at] + piece + text[at + length if length > 8 else at :]
    return text


@given(st.sampled_from(sorted(CLEAN)), CHANGES)
def test_any_input_gives_correct_positions_and_fixes_that_converge(fresh, name, changes):
    folder = fresh({name: mutate(CLEAN[name], changes)})
    findings = check(folder, notes=True, store=True)
    assert not re.search(
        r"[\0-\x09\x0b-\x1f]", render_findings(findings) + "".join(map(as_annotation, findings))
    )
    json.dumps(as_sarif(findings))
    for finding in findings:
        if finding.place and finding.place.marked and finding.rule != "file-encoding":
            with open(finding.path, encoding="utf-8-sig", newline=None) as file:
                line = file.read().split("\n")[finding.line - 1]
            assert line[finding.column - 1 :].startswith(finding.place.marked)
    after, _remaining = fixed(folder)
    lay(folder, {path: after[file] for path in CLEAN if (file := path.rpartition("/")[2]) in after})
    assert fixed(folder)[0] == {}


WORDS = st.lists(
    st.sampled_from(["Use", "when:", "#1", "任务", "😀", '"a"', "it's", "C:\\x", "[b]", "`c`"]), max_size=6
)


@given(WORDS, st.sampled_from(["\n", "\r\n"]))
def test_a_fix_changes_only_its_value_and_keeps_the_words(fresh, words, newline):
    description = " ".join(["Sort", *words])
    lines = [
        "---",
        "# 注释",
        ex.NAME.strip(),
        f"description: {description}",
        "license: MIT # c",
        "---",
        "a: b #c",
    ]
    after, remaining = fixed(fresh({ex.SKILL: newline.join(lines)}))
    result = after.get("SKILL.md", newline.join(lines).encode()).decode().split(newline)
    assert result[:3] + result[4:] == lines[:3] + lines[4:]
    assert read_yaml(Source("", result[3]))[0].plain() == {"description": description}
    assert not [rule for rule in remaining if rule.startswith(("yaml", "skill"))]


def keys_of(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        for value in schema.values():
            yield from keys_of(value)


@pytest.mark.parametrize("name", SCHEMAS)
@given(data=st.data())
def test_the_fast_path_never_accepts_what_jsonschema_rejects(name, data):
    schema = load_schema(name)
    keys = st.sampled_from(sorted(set(keys_of(schema))))
    leaves = st.sampled_from([None, True, 1, 1.5, "", "a.b", "/mcp", "A=1", "a\n", "net.lan", "x" * 1100])
    values = st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=5,
    )
    valid = {key: schema["properties"][key]["examples"][0] for key in schema.get("required", ())}
    root, _problems = read_yaml(
        Source("", json.dumps(valid | data.draw(st.dictionaries(keys, values, max_size=2))))
    )
    assert not plainly_valid(root, schema) or Draft202012Validator(schema).is_valid(instance(root))


@pytest.mark.parametrize("name", SCHEMAS)
def test_schemas_are_valid_and_document_every_key(name):
    def visit(schema):
        for rules in schema.get("properties", {}).values():
            assert rules["description"]
            Draft202012Validator(rules).validate(rules["examples"][0])
        for child in (
            *schema.get("properties", {}).values(),
            schema.get("items"),
            schema.get("additionalProperties"),
        ):
            if child:
                visit(child)

    Draft202012Validator.check_schema(load_schema(name))
    visit(load_schema(name))


@given(st.text("ab1.-_/#? \\\nA:中", max_size=8))
def test_the_schemas_patterns_agree_with_the_commands_checks(text):
    package = load_schema("package")["properties"]
    assert bool(re.search(package["package"]["pattern"], text)) == is_package_id(text)
    assert bool(
        re.search(package["import_resources"]["items"]["properties"]["kind"]["pattern"], text)
    ) == is_resource_name(text)
    pattern = load_schema("mcp")["properties"]["endpoint"]["pattern"]
    assert bool(re.search(pattern, "/" + text)) == (endpoint_problem("/" + text) is None)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.10", 1.1),
        ("1.0", 1),
        ("2026.08.15", "2026.08.15"),
        ("0.0.1", "0.0.1"),
        ("8080:80", "8080:80"),
        ("1:30", "1:30"),
        ("no", "no"),
        ("on", "on"),
        ("Yes", "Yes"),
        ("TRUE", True),
        ("0777", 777),
        ("089", 89),
        ("0o17", 15),
        ("1e3", 1000),
        ("1_000", "1_000"),
        ("2026-13-45", Timestamp("2026-13-45")),
        ("=", "="),
        ("~", None),
        ("-.inf", -math.inf),
        ("9" * 5000, "9" * 5000),
        ("!!str 1", "1"),
        ("a\u2028b", "a\u2028b"),
        ("{<<: {a: 1, b: 2}, a: 3}", {"a": 3, "b": 2}),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_scalars_are_typed_as_the_builder_types_them(text, value):
    root, problems = read_yaml(Source("", f"on: {text}"))
    assert (root.plain(), problems) == ({"on": value}, [])
