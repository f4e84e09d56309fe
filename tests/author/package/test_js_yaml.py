"""Compares our YAML reader and writer with js-yaml 4, which the official builder uses."""

import json
import re
from random import Random

import pytest

from lzcres_cli.author.package.yaml_writer import write_yaml
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.formats.yaml.scalars import Timestamp, js_string
from support.yaml_documents import SCALARS, document, text, with_typo

pytestmark = pytest.mark.extra

# Where the two still differ: an example, and a pattern for documents of that kind.
KNOWN = {
    "js-yaml moves items after an empty last one inwards": (
        "a:\n  -\n    -\n  - 1\n",
        r"\n( *) +-\s*?(#.*)?(\n *(#.*)?)*\n\1-",
    ),
    "js-yaml merges dates, lists and open mappings": ("a: &a 2026-01-01\n<<: *a\n", r"<<: \*"),
    "a collection as a key": ("? [a]\n: 1\n", r"(?m)^[- ]*\?\s|[\]}] *:|[{,] *[\[{]"),
    "an item in brackets that starts with an indicator": (
        "a: [?b]\n",
        r"[\[{,:] *(?:[&!]\S* )*[?:]|[-:?][,\[\]{}]",
    ),
    "an unindented line in brackets": ("a: {b: 1\n2}\n", r"[\[{][^\r\n]*[\r\n][^\r\n]*[\]}]"),
    "js-yaml reads a key after a quote that closes late": (
        "a: 'x\n'b': 1\n",
        r"""\n *['"][q7]['"]:|\n'b':""",
    ),
    "half of a surrogate pair": ('a: "\\ud83d"\n', r"ud83d|\\ude00"),
    "a tab in a block scalar's indentation": ("a: |\n  \tb\n", r"(?s)[|>][-+]? *\n(.*\n)? *\t"),
    "an anchor or a tag with no space after it, or before a key": (
        "a: &b[]\n",
        r"[&!]\S*[\[{]|[&!]\S* +[^\n]*: ",
    ),
    "a raw delete character": ('a: "\x7f"\n', "\x7f"),
}


def tagged(value):
    if isinstance(value, Timestamp):
        return ["date"]
    if isinstance(value, list):
        return ["list", [tagged(item) for item in value]]
    if isinstance(value, dict):
        return ["map", {key: tagged(item) for key, item in value.items()}]
    return ["number", js_string(value)] if type(value) in (int, float) else value


def agrees(source, theirs):
    root, problems = read_yaml(Source("x.yml", source))
    kinds = {problem.kind for problem in problems} - {"portability"}
    if "punctuation" in kinds:
        return True  # `a：b` is valid YAML, but we reject it on purpose
    if kinds or "error" in theirs:
        return bool(kinds) and "error" in theirs
    return tagged(root.plain()) == theirs["value"] and (
        not root.entries or write_yaml(root) == theirs["dump"]
    )


@pytest.fixture
def compare(builder_libraries):
    """Returns the documents whose validity, value or output differs, and how many js-yaml accepted."""

    def run(documents):
        answers = json.loads(builder_libraries(documents=documents))
        differing = [
            each for each, answer in zip(documents, answers, strict=True) if not agrees(each, answer)
        ]
        return differing, sum("error" not in answer for answer in answers)

    return run


def test_scalars_have_the_same_type_and_are_written_identically(compare):
    random = Random(1)
    made = ["".join(random.choices("0011279.._+-eExob:", k=random.randint(1, 6))) for _ in range(10_000)]
    forms = ("a: {}\n", "a: '{}'\n", "? {}\n: 1\n")
    documents = [
        form.format(each)
        for each in [*SCALARS, *made]
        for form in forms[: 2 if each.startswith(("-", "2026", "0001", "<<")) else 3]
    ]
    differing, accepted = compare(documents)
    assert differing == [] and accepted > 20_000


def test_text_is_quoted_and_folded_identically(compare):
    random = Random(2)
    values = ({"a": text(random), "b": [text(random), {text(random): [text(random)]}]} for _ in range(4000))
    documents = [json.dumps(value, ensure_ascii=False) for value in values]
    long_keys = [f"? {'k' * size}\n: {value}\n" for size in (1024, 1025) for value in ("[1]", "{a: 1}", "x")]
    differing, accepted = compare(documents + long_keys)
    assert differing == [] and accepted == 4006


@pytest.mark.parametrize("typos", [False, True])
def test_generated_documents(compare, typos):
    random = Random(3)
    documents = [document(random) for _ in range(10_000)]
    differing, accepted = compare([with_typo(random, each) for each in documents] if typos else documents)
    unexplained = [d for d in differing if not any(re.search(pattern, d) for _, pattern in KNOWN.values())]
    print(f"{len(differing)} differ; js-yaml accepts {accepted}")
    assert unexplained == []
    # The patterns are broad, so the count is bounded too.
    assert len(differing) < (80 if typos else 35) and 5000 < accepted < 9500


def test_the_known_differences_are_still_there(compare):
    examples = [example for example, _ in KNOWN.values()]
    assert all(re.search(pattern, example) for example, pattern in KNOWN.values())
    assert compare(examples)[0] == examples


def test_real_files(compare, corpus):
    texts = [path.read_text("utf-8-sig") for path in sorted(corpus.rglob("*.yml"))]
    differing, accepted = compare([each for each in texts if "{{" not in each])
    print(f"js-yaml accepts {accepted}")
    assert differing == [] and accepted > 200
