"""How well search ranks the operations of real API documents. `queries.txt` explains the labels."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from lzcres_cli.author.openapi import loading
from lzcres_cli.author.openapi.document import ApiDocument
from lzcres_cli.author.openapi.tools import Selection, convert
from lzcres_cli.box.sidecar.rest.definitions import served_tool
from lzcres_cli.mcp.server.toolset import Budget, Toolset
from lzcres_cli.project.server_file.kinds import load

DOCUMENTS = (
    "changedetection.yaml",
    "go2rtc.yaml",
    "gotify.json",
    "grocy.json",
    "jupyter.yaml",
    "komga.json",
    "mediamtx.yaml",
    "memos.yaml",
)
# The number of queries, and the fewest whose answer must come first, and among the first five.
# The floors are what the ranking achieves, so that no part of it can be lost. Raise them as it improves.
FLOORS = {
    ("as-published", "tuning"): (158, 124, 151),
    ("as-published", "sealed"): (40, 30, 36),
    ("no-summaries-or-ids", "tuning"): (158, 123, 148),
    ("no-summaries-or-ids", "sealed"): (40, 24, 32),
}


def queries_for(name):
    """Each query's label, its text and its answers."""
    for line in Path(__file__).with_name("queries.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            document, label = line.strip("[]").split()
        elif " | " in line and document == name:
            query, answers = line.split(" | ")
            yield label, query, answers.split(", ")


def without_prose(value):
    if isinstance(value, dict):
        prose = ("summary", "description", "operationId")
        return {k: without_prose(v) for k, v in value.items() if not (k in prose and isinstance(v, str))}
    return [without_prose(item) for item in value] if isinstance(value, list) else value


def searcher(root, folder):
    """A function from a query to the first five operations, spelled as the answers are."""
    converted = convert(ApiDocument(root), Selection(), set(), {}, ())
    file = folder / "a.server.yml"
    file.write_text(json.dumps({"tools": converted.tools}, ensure_ascii=False), "utf-8")
    operations = load(file).operations
    tools = Toolset([served_tool(each, {}) for each in operations], Budget(), converted.groups)
    incidental = re.compile(r"^(/api)?(/v\d)?|\?.*|(?<={)[^}]*")
    spelled = {each.name: f"{each.method} {incidental.sub('', each.path)}" for each in operations}
    return lambda query: [spelled[tool.name] for tool in tools.search(query, 5)]


@pytest.fixture(scope="module")
def hits(corpus, tmp_path_factory):
    """By form and label, for each query: whether each of its results is an answer."""
    found = defaultdict(list)
    for name in DOCUMENTS:
        root = loading.load(str(corpus / "openapi" / name))
        for form, document in (("as-published", root), ("no-summaries-or-ids", without_prose(root))):
            search = searcher(document, tmp_path_factory.mktemp("search"))
            for label, query, answers in queries_for(name):
                found[form, label].append([each in answers for each in search(query)])
    return found


@pytest.mark.parametrize(("form", "label"), FLOORS)
def test_queries_find_their_operation(hits, form, label):
    queries, least_first, least_in_five = FLOORS[form, label]
    results = hits[form, label]
    first = sum(any(each[:1]) for each in results)
    in_five = sum(any(each) for each in results)
    print(f"{form}, {label}: {first} first and {in_five} in five, of {len(results)}")
    assert len(results) == queries
    assert first >= least_first
    assert in_five >= least_in_five
