"""A check registers itself for the subject that it takes."""

import sys

import pytest

from lzcres_cli.lint import rules
from lzcres_cli.lint.rules.rule import check, run_checks
from lzcres_cli.lint.rules.subjects import SkillSubject

SUBJECT = """
class Shelf:
    families = ("shelf",)
"""
MODULE = """
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.shelf import Shelf
from lzcres_cli.project.rules.files import NOT_CHECKED

@check
def check_shelf(subject: Shelf):
    yield NOT_CHECKED.at("shelf", __name__.rpartition(".")[2], "")
"""


def test_a_new_module_is_found_and_its_order_does_not_depend_on_imports(tmp_path, monkeypatch):
    (tmp_path / "shelf").mkdir()
    for name, text in {"__init__": SUBJECT, "first": MODULE, "second": MODULE}.items():
        (tmp_path / f"shelf/{name}.py").write_text(text)
    monkeypatch.setattr(rules, "__path__", [*rules.__path__, str(tmp_path)])
    __import__("lzcres_cli.lint.rules.shelf.second")
    subject = sys.modules["lzcres_cli.lint.rules.shelf"].Shelf()
    assert [finding.message for finding in run_checks(subject)] == ["first", "second"]


def test_a_check_outside_its_subjects_families_is_rejected():
    def check_stray(subject: SkillSubject):
        yield from ()

    check_stray.__module__ = "lzcres_cli.lint.rules.tool.stray"
    with pytest.raises(TypeError, match="SkillSubject must be in one of"):
        check(check_stray)
