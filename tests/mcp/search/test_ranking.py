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
from support import real_apps
from support.project import REPOSITORY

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
# For these documents: the number of queries, and the fewest that are answered first, and in the first five.
# The floors are what the ranking achieves, so that no part of it can be lost. Raise them as it improves.
FLOORS = {
    ("as-published", "tuning"): (167, 131, 161),
    ("as-published", "sealed"): (40, 29, 37),
    ("no-summaries-or-ids", "tuning"): (167, 128, 157),
    ("no-summaries-or-ids", "sealed"): (40, 23, 32),
}


def read_queries():
    """By document: each query's label, its text and its answers."""
    queries = defaultdict(list)
    for line in Path(__file__).with_name("queries.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            document, label = line.strip("[]").split()
        elif " | " in line:
            query, answers = line.split(" | ")
            queries[document].append((label, query, answers.split(", ")))
    return queries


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
    """By form and label, for each query: its document, and whether each of its results is an answer."""
    found = defaultdict(list)
    for name, queries in read_queries().items():
        path = corpus / "openapi" / name
        if not path.exists():
            continue
        root = loading.load(str(path)).root
        for form, document in (("as-published", root), ("no-summaries-or-ids", without_prose(root))):
            search = searcher(document, tmp_path_factory.mktemp("search"))
            for label, query, answers in queries:
                found[form, label].append((name, [each in answers for each in search(query)]))
    for (form, label), results in found.items():
        print(f"{form}, {label}: {sum(any(each) for _name, each in results)} of {len(results)}")
    return found


@pytest.mark.parametrize(("form", "label"), FLOORS)
def test_queries_find_their_operation(hits, form, label):
    queries, first, in_five = FLOORS[form, label]
    results = [each for name, each in hits[form, label] if name in DOCUMENTS]
    assert len(results) == queries
    assert sum(any(each[:1]) for each in results) >= first
    assert sum(any(each) for each in results) >= in_five


def test_the_manual_quotes_what_is_measured(hits):
    results = [any(each) for name, each in hits["as-published", "sealed"] if name in DOCUMENTS]
    assert sum(results) >= len(results) * 7 / 8
    for page in ("README.md", "docs/benchmarks.md"):
        assert f"{sum(results)} of {len(results)} " in (REPOSITORY / page).read_text("utf-8")


@pytest.mark.extra
def test_giteas_own_document(box, tool, tmp_path):
    real_apps.start_gitea(box, tool("gitea/bin/gitea"))
    search = searcher(json.loads(real_apps.fetch(box, "http://127.0.0.1:3000/swagger.v1.json")), tmp_path)
    queries = read_queries()["gitea.json"]
    missed = [query for _label, query, answers in queries if set(answers).isdisjoint(search(query))]
    assert len(missed) <= len(queries) / 8, missed
    assert search("close an issue")[0] == "PATCH /repos/{}/{}/issues/{}"
    assert search("open an issue")[0] == "POST /repos/{}/{}/issues"
    assert search("list my repositories")[0] == "GET /user/repos"
