"""Trigger lists: `tests/skills/ID.json`, in the format that other tools for skills use too."""

import json
import re
from typing import NamedTuple

from lzcres_cli.core import jsontext
from lzcres_cli.core.decode import is_garbled
from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.i18n import _
from lzcres_cli.core.source import Source, Span
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.tree import Tree

TRIGGERS = "tests/skills"
_KEY = "should_trigger"


class Trigger(NamedTuple):
    query: str
    should_trigger: bool
    line: int


class TriggerList(NamedTuple):
    path: str
    triggers: list[Trigger]
    problems: list[ReadProblem]  # why it cannot run

    @property
    def skill(self) -> str:
        return self.path.rpartition("/")[2].removesuffix(".json")


def trigger_files(tree: Tree) -> list[str]:
    """Other JSON files there may be test data."""
    paths = [f"{TRIGGERS}/{name}" for name in tree.listing(TRIGGERS) if not name.startswith(".")]
    return [path for path in paths if is_trigger_list(tree, path)]


def is_trigger_list(tree: Tree, path: str) -> bool:
    if not path.endswith(".json"):
        return False
    source, _problems = read_source(tree, path)
    return source is None or bool(re.search(r'"query"|should.?trigger', source.text))


def read_triggers(tree: Tree, path: str) -> TriggerList:
    source, problems = read_source(tree, path)
    if source is None or is_garbled(source):
        return TriggerList(path, [], problems)
    try:
        items = jsontext.loads(source.text)
    except ValueError as error:
        offset = error.pos if isinstance(error, json.JSONDecodeError) else 0
        message = _("This is not valid JSON, which allows no comment, code fence or trailing comma.")
        return _invalid(path, source, offset, message)
    if not (isinstance(items, list) and items):
        return _invalid(path, source, 0, _("The file must be a list of queries."))
    offsets = (match.start() for match in re.finditer(r'(?<!\\)"query"\s*:', source.text))
    triggers = []
    for number, item in enumerate(items, 1):
        fields = item if isinstance(item, dict) else {}
        query = fields.get("query")
        offset = next(offsets, 0) if "query" in fields else 0
        if not (isinstance(query, str) and query.strip() and isinstance(fields.get(_KEY), bool)):
            message = _(
                "Item {number:d} needs a `query`, and `should_trigger` as true or false.", number=number
            )
            return _invalid(path, source, offset, message)
        triggers.append(Trigger(query, fields[_KEY], Span(source, offset, offset).line))
    return TriggerList(path, triggers, [])


def _invalid(path: str, source: Source, offset: int, message: str) -> TriggerList:
    hint = _('Write it as `[{"query": "Add milk to my list", "should_trigger": true}]`.')
    return TriggerList(path, [], [ReadProblem("syntax", Span(source, offset, offset + 1), message, hint)])
