"""Turns English and Chinese text into the terms that search compares."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

from lzcres_cli.mcp.search.vocabulary import MEANINGS

MAX_TEXT = 1000  # of a query or a field
TRANSLATION = 0.9  # the weight of the usual English word for a Chinese one
_SYNONYM = 0.7  # the weight of any other word with the same meaning
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_CJK}]+|[^\W_{_CJK}]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

# Words that say nothing about which tool is meant.
_FILLER = """
a about already also am an and any are as at be been but by can could did do does don for from had has have
he her here him his how i if in into is it its just ll m my need not of on one or our own please re really s
she should so some someone something specific still t than that the their them then there these they this
those three to too two us ve very want was we were what when where whether which who whom whose why will with
would yet you your api v
的 了 吗 呢 我 你 请 帮 把 给 在 是 和 与 一 个 下 这 那 某 有 中 里 些 一个 一下 帮我 这个 那个 某个 什么
"""
_STOP_WORDS = frozenset(_FILLER.split())
_FORMS = """
ate:eat began:begin bought:buy built:build came:come children:child chose:choose drank:drink
eaten:eat favourite:favorite favourites:favorite forgot:forget found:find gave:give given:give got:get
hidden:hide kept:keep made:make paid:pay people:person ran:run seen:see sent:send sold:sell taken:take
took:take used:use using:use written:write wrote:write
"""
_IRREGULAR = dict(pair.split(":") for pair in _FORMS.split())

# Patterns for phrases whose words mean something else alone.
_PHRASES = {
    r"^(please |(can|could|would) you |how (do|can) i |how to |i (want|need|would like) to |help me )+": "",
    r"who ?am ?i|我是谁|am i (logg|sign)ed in( as| with)?": "current user",
    "me|anything|else": "",
    r"(turn|switch) (\w+ ){0,3}on": r"enable \g<0>",
    r"(turn|switch) (\w+ ){0,3}off": r"disable \g<0>",
    r"(?:bring|get|put|roll|go) ((?:\w+ ){0,3})back": r"restore \1",
    r"take ((?:\w+ ){0,3})(?:out|off|away)": r"remove \1",
    r"(?:shut|bring|take) ((?:\w+ ){0,3})down": r"shutdown \1",
    r"(?:tick|check|cross) ((?:\w+ ){0,3})off": r"complete \1",
    r"(log|sign)(?:ged|ed|ging|ing) (in|out)": r"\1\2",
    "keep (an eye on|track of)": "watch",
    "to-dos?": "todo",
    "two[- ]factor": "2fa",
    "(is|are) set up": "",
    r"(set|sign) up|(write|note|jot) (it )?down": "create",
    "^(log|record) (an?|my)|(make|write|start) a new": "create",
    "^(open|file|raise) an?( new)?": "create open",
    "look(ed)? (up|for)": "search",
    "clean (up|out)": "clear",
    "right now": "current",
    "at once|in one go": "bulk",
    "how (many|much)": "count",
}


def rephrase(query: str) -> str:
    """Replace idioms with the words that a tool would use."""
    for phrase, meaning in _PHRASES.items():
        query = re.sub(rf"(?ai)(?<!\w)(?:{phrase})(?:(?<= )|(?!\w))", f" {meaning} ", query).strip()
    return query


def words(text: str) -> list[str]:
    """Split text into lowercase words. A run of Chinese characters stays whole."""
    return _WORD.findall(_CAMEL.sub(" ", unicodedata.normalize("NFKC", text[:MAX_TEXT])).lower())


def terms(text: str) -> Iterator[str]:
    """The stems of the words that matter in a text."""
    for word in words(text):
        if re.match(f"[{_CJK}]", word):
            yield from _runs(word)
        elif word not in _STOP_WORDS and not re.fullmatch(r"v[0-9]+", word):
            yield stem(word)


def _runs(text: str) -> Iterator[str]:
    """The possible words of text without spaces: known words, pairs, and characters in no known word."""
    known_until = 0
    for start, character in enumerate(text):
        for end in range(start + 2, min(start + 4, len(text)) + 1):
            run = text[start:end]
            is_known = run in synonyms() or run in _STOP_WORDS
            if is_known:
                known_until = max(known_until, end)
            if run not in _STOP_WORDS and (is_known or len(run) == 2):
                yield run
        if start >= known_until and character not in _STOP_WORDS:
            yield character


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Strip English endings, so that `libraries` matches `library`, and `deleted` matches `delete`."""
    if word in ("series", "news", "setting", "settings"):
        return word.replace("settings", "setting")
    word = re.sub(r"(?<=..)ie[sd]$", "y", _IRREGULAR.get(word, word))
    word = re.sub(r"(?<=.[^sui])s$", "", word)
    word = re.sub(r"(?<=...)(ing|ed)$|(?<=....)ly$|(?<=...t)ion$", "", word)
    word = re.sub(r"(?<=...)e$", "", word)
    return re.sub(r"(?<=..)([^aeiousl])\1$", r"\1", word)  # `stopp`, from `stopped`


@cache
def synonyms() -> dict[str, dict[str, float]]:
    """For each term of the vocabulary, the terms that it may mean and their weights."""
    table: dict[str, dict[str, float]] = defaultdict(dict)
    for line in MEANINGS.splitlines():
        meaning = [stem(word) for word in line.split()]
        for term in meaning:
            for position, other in enumerate(meaning):
                # The first word of a line is the usual one, and so the best translation.
                weight = TRANSLATION if position == 0 and not term.isascii() else _SYNONYM
                table[term][other] = max(table[term].get(other, 0), weight)
    return dict(table)
