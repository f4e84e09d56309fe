"""The editor of YAML config files."""

from collections.abc import Collection
from typing import Any

from lzcres_cli.core.source import Source, spliced
from lzcres_cli.formats.editor import Editor, unsafe_change
from lzcres_cli.formats.values import Keys, Uneditable, Values
from lzcres_cli.formats.yaml import splices
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import parse_document


class YamlEditor(Editor):
    def parse(self, text: str) -> Any:
        return _document(text).plain()

    def _put(self, text: str, values: Values) -> str:
        try:
            return spliced(text, splices.setting(_document(text), values.items()))
        except Uneditable:
            raise unsafe_change(values) from None

    def _drop(self, text: str, places: Collection[Keys]) -> str:
        try:
            return spliced(text, splices.removing(_document(text), places))
        except Uneditable:
            raise unsafe_change(places) from None


def _document(text: str) -> Document:
    document = parse_document(Source("", text))
    if document.problems:
        problem = document.problems[0]
        raise Uneditable(problem.message, None if isinstance(problem.where, str) else problem.where.line)
    return document
