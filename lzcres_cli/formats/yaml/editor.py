"""Edits YAML with `yaml.edit`."""

from collections.abc import Collection
from typing import Any

from lzcres_cli.core.source import Source
from lzcres_cli.formats.editor import Editor, Uneditable, Values
from lzcres_cli.formats.yaml.edit import remove_keys, set_values
from lzcres_cli.formats.yaml.editing import Keys
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.formats.yaml.reader import read_yaml


class YamlEditor(Editor):
    def parse(self, text: str) -> Any:
        value = _document(Source("", text)).top.plain()
        return {} if value is None else value

    def _put(self, text: str, values: Values) -> str:
        source = Source("", text)
        return source.edited(set_values(_document(source), values)).text

    def _drop(self, text: str, places: Collection[Keys]) -> str:
        source = Source("", text)
        return source.edited(remove_keys(_document(source), places)).text


def _document(source: Source) -> Document:
    root, problems = read_yaml(source)
    if problems:
        where = problems[0].where
        raise Uneditable(problems[0].message, None if isinstance(where, str) else where.line)
    return Document("", source, root)
