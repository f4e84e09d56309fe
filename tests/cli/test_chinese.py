import ast
import json
import re

import pytest

import translate
from lzcres_cli.cli.commands import COMMANDS
from lzcres_cli.project.rules.examples import MCP
from support.project import run, write


@pytest.fixture(scope="module")
def catalog():
    return translate.updated(translate.read_catalog())


def test_no_message_lacks_a_translation(catalog):
    assert len(catalog) > 500
    assert translate.untranslated(catalog) == []


def test_no_translation_lacks_a_field_or_gains_one(catalog):
    for message in list(catalog)[1:]:
        english, chinese = (
            (message.id[1], message.string[0]) if message.pluralizable else (message.id, message.string)
        )
        assert set(re.findall(r"\{[\w:.,!]*\}", english)) == set(re.findall(r"\{[\w:.,!]*\}", chinese)), (
            english
        )


def test_the_compiled_catalogue_is_current(catalog):
    assert translate.MO.read_bytes() == translate.compiled(catalog), "run python scripts/translate.py"


def test_no_error_or_help_text_bypasses_translation():
    def is_prose(node):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        return any(
            re.search(r"[A-Za-z]+ [a-z]+ [a-z]+", str(p.value)) for p in parts if isinstance(p, ast.Constant)
        )

    shown = {
        "UsageError",
        "CheckFailed",
        "Failure",
        "Problem",
        "ReadProblem",
        "Rule",
        "at",
        "echo",
        "notice",
        "print_error",
        "Option",
        "Argument",
    }
    bare = [
        f"{path.name}:{call.lineno}"
        for path in translate.PACKAGE.rglob("*.py")
        for call in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] in shown
        if any(map(is_prose, [*call.args, *(keyword.value for keyword in call.keywords)]))
    ]
    assert bare == []


@pytest.mark.parametrize(
    ("environment", "flags", "chinese"),
    [
        ({"LANG": "zh_CN.UTF-8"}, (), True),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C.UTF-8"}, (), False),
        ({"LZCRES_LANG": "zh"}, (), True),
        ({"LZCRES_LANG": "zh"}, ("--lang=en",), False),
        ({}, ("--lang", "zh-CN"), True),
    ],
)
def test_the_language_changes_the_words_and_not_the_names(demo, environment, flags, chinese):
    cleared = dict.fromkeys(("LZCRES_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"), "")
    done = run(
        "validate",
        "--format",
        "json",
        *flags,
        cwd=write(demo, {MCP: "endpoint: mcp"}),
        env=cleared | environment,
    )
    (finding,) = json.loads(done.stdout)["findings"]
    assert (finding["rule"], finding["severity"]) == ("endpoint-invalid", "error")
    assert [not finding[key].isascii() for key in ("message", "hint")] == [chinese, chinese]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_is_all_chinese(command):
    page = run("--lang", "zh", *command.split(), "--help").stdout.partition("示例：")[0]
    assert "用法：" in page
    assert not re.search(r"\b(?:the|Default|Show|Options)\b", page)


def test_explain_and_usage_errors():
    assert "全角冒号" in run("explain", "yaml-punctuation", "--lang", "zh").stdout
    assert "没有选项 --fxi" in run("validate", "--fxi", "--lang", "zh").stderr
    assert run("validate", "--lang", "fr").returncode == 2
