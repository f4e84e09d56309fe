"""Ranks tools for a query in plain English or Chinese.

The score is BM25 over weighted fields. A query word also matches its synonyms, its translations and
the words that contain it, at a lower weight. A question prefers tools that read, and a command prefers
tools that write. A tool that deletes comes first only if the query asks for that.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lzcres_cli.formats.json_schema import properties_of
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.search.traits import DELETES, EDITS, ENDS, OWN, READS, WRITES, Traits
from lzcres_cli.mcp.search.vocabulary import REMOVING
from lzcres_cli.mcp.search.words import MAX_TEXT, TRANSLATION, rephrase, stem, synonyms, terms, words

_PART = 0.6  # the weight of a word that shares a part with a query word
_NAME_COVERED = 0.9  # the bonus for a tool whose name says nothing that the query does not
_ANSWERS = 1.6  # the factor for a tool that reads: a question multiplies by it, and a command divides
_UNLIKELY = 0.75  # the factor for a deprecated tool, and for one that deletes when the query does not
_NAMED = 1e6  # the bonus for a tool that the query names, which no other score reaches
_CHANGES = 3  # the weight of a word for what an editing tool can change
_SUBJECT = 1.15  # the factor for a tool whose route ends in a word of the query
_OWN = 1.5  # the factor for a tool about the caller's own things, if the query says "my"
_REMOVING = frozenset(terms(REMOVING))
_MINE = re.compile(r"(?i)\b(my|mine|am i|have i|i have)\b|我的")
_QUESTION = re.compile(
    r"(?i)(wh(at|ich|en|ere|o|y)|how(?! (do|can|to)\b)|is|are|am|was|were|did|do|does|has|have"
    r"|show|list|find|search|see|view|tell|look|display|read)\b"
    r"|.*(哪|多少|什么|是否|有没有|几[个条点次]|谁|查[看询找]|列出|显示|获取|搜索)"
)
_COMMAND = re.compile(
    r"(?i)(?!(get|give|fetch|open|check|download|export|count)\b)"  # these often only read
    r"(\w+ +(an?|the|my|this|that|these|those|all|it|some\w*|every\w*|up|off|new)\b|(i|we) )"
    r"|(create|add|update|change|delete|remove|set|start|stop|restore|enable|disable)\b"
    r"|(?!.*(下载|导出|给我)).*[把给建加删改设]"
)


class _Request(NamedTuple):
    matched: set[str]  # every term that its words may mean
    said: set[str]  # its own words, or their translations
    reading: float
    is_mine: bool


class SearchIndex:
    def __init__(self, tools: Sequence[ServedTool], groups: Mapping[str, str]) -> None:
        self._tools = tools
        self._traits = [Traits.of(tool) for tool in tools]
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        for number, tool in enumerate(tools):
            for text, weight, usual_length in _fields(tool, groups):
                found = set(terms(text))
                share = weight / (0.6 + 0.4 * max(len(found) / usual_length, 1))
                for term in found:
                    self._postings[term][number] = self._postings[term].get(number, 0) + share
            for term in self._traits[number].changes:
                self._postings[term][number] = max(self._postings[term].get(number, 0), _CHANGES)

    def search(self, query: str, limit: int) -> list[ServedTool]:
        """The best matches, with an exact name first. An empty query gives the first tools."""
        query = query[:MAX_TEXT].strip().strip("`\"'")
        if not query:
            return list(self._tools[:limit])
        scores: dict[int, float] = defaultdict(float)
        plain = rephrase(query)
        meanings = list(self._meanings(plain))
        for choices in meanings:
            for number, score in self._scores(choices).items():
                scores[number] += score**0.7  # two fair matches beat one very good one
        request = _Request(
            matched={term for choices in meanings for term in choices},
            said={term for choices in meanings for term in choices if choices[term] >= TRANSLATION},
            reading=_reading_factor(query, plain),
            is_mine=bool(_MINE.search(query)),
        )
        for number in scores:
            scores[number] *= _fit(self._tools[number], self._traits[number], request)
        mentioned = set(re.findall(r"[A-Za-z0-9.-]+_[A-Za-z0-9_-]+", query))
        for number, tool in enumerate(self._tools):
            if exactness := _exactness(tool.name, query, mentioned):
                scores[number] += _NAMED * exactness
        ranked = sorted(scores, key=lambda number: (-scores[number], number))
        if ranked and scores[ranked[0]] < _NAMED and not _asks_to_remove(plain):
            ranked = self._with_safe_first(ranked, request)
        return [self._tools[number] for number in ranked[:limit]]

    def _with_safe_first(self, ranked: list[int], request: _Request) -> list[int]:
        """Put the best tool that does not delete first. If all of them delete, none was meant."""
        for number in ranked:
            traits = self._traits[number]
            things = (traits.name | traits.subject) - DELETES - ENDS
            is_meant = traits.ends and ENDS & request.said and things & request.matched
            if not traits.deletes or is_meant:
                return [number, *(other for other in ranked if other != number)]
        return []

    def _scores(self, choices: Mapping[str, float]) -> dict[int, float]:
        """Each tool's score for the best of the terms that one query word may mean."""
        found = {term: self._postings[term] for term in choices if term in self._postings}
        # A rare synonym is little better evidence than the word itself, or a common synonym in its place.
        own = [term for term in found if choices[term] >= TRANSLATION]
        least = max((len(found[term]) for term in own or found), default=0)
        best: dict[int, float] = {}
        for term, postings in found.items():
            count = max(len(postings), least / 2)
            rarity = math.log(1 + (len(self._tools) + 1) / (count + 0.5))
            for number, share in postings.items():
                best[number] = max(best.get(number, 0), choices[term] * rarity * share / (share + 2.5))
        return best

    def _meanings(self, query: str) -> Iterator[dict[str, float]]:
        """For each word of the query, the terms that it may mean and their weights."""
        english = [word for word in words(query) if word.isascii()]
        joined = (stem(first + second) for first, second in pairwise(english))  # "log in", "read list"
        compounds = [term for term in joined if term in self._postings or term in synonyms()]
        for term in dict.fromkeys([*terms(query), *compounds]):
            choices = {each: _PART for each in self._postings if self._overlap(term, each)}
            choices |= synonyms().get(term, {})
            yield choices | {term: 1.0 if len(term) > 1 or term in synonyms() else 0.3}

    def _overlap(self, term: str, other: str) -> bool:
        """Whether two words share a part, as `list` and `readlist` do, or `medicine` and `medication`."""
        if len(term) > 3:
            is_longer_form = len(other) > 3 and term.startswith(other)
            return is_longer_form or other.startswith(term[:5]) or other.endswith(term)
        # A short word counts only beside another word: `log` is in `querylog`, but not in `logo`.
        if len(term) < 3 or term not in other:
            return False
        rests = (other.removeprefix(term), other.removesuffix(term))
        return any(
            2 < len(rest) < len(other) and (rest in self._postings or rest in synonyms()) for rest in rests
        )


def _exactness(name: str, query: str, mentioned: set[str]) -> int:
    """In how many ways a query names a tool: exactly, loosely, or among other words."""
    forms = (name, name.rpartition("__")[2])  # also without its server's name
    return sum([name == query, query.lower() in map(str.lower, forms), not mentioned.isdisjoint(forms)])


def _reading_factor(*wordings: str) -> float:
    """How much a query favors tools that read."""
    if any(map(_QUESTION.match, wordings)):
        return _ANSWERS
    return 1 / _ANSWERS if any(map(_COMMAND.match, wordings)) else 1


def _asks_to_remove(query: str) -> bool:
    undoes = any(word.startswith("un") and stem(word[2:]) in synonyms() for word in words(query))
    return undoes or not _REMOVING.isdisjoint(terms(query))


def _fit(tool: ServedTool, traits: Traits, request: _Request) -> float:
    """The factor for how well the kind of tool suits a request."""
    name = traits.name
    covered = request.matched
    if traits.changes & request.said:
        covered = covered | EDITS
    if traits.is_own:
        name = name - OWN - {"user"} or name
    factor = 1 + _NAME_COVERED * len(name & covered) / max(len(name), 1)
    if traits.subject & request.matched:
        factor *= _SUBJECT
    if request.is_mine and traits.is_own and traits.subject & request.matched:
        factor *= _OWN
    if tool.read_only:
        # People ask for a list more often than for one item, whose id they would have to know.
        factor *= request.reading / (1 + 0.1 * traits.required)
    elif name & READS and not name & WRITES:  # such as a search that is sent with POST
        factor *= max(request.reading, 1)
    if name & DELETES and not request.matched & DELETES:
        factor *= _UNLIKELY
    if str(tool.definition.get("description"))[:10].lower() == "deprecated":
        factor *= _UNLIKELY
    return factor


def _fields(tool: ServedTool, groups: Mapping[str, str]) -> list[tuple[str, float, int]]:
    """Each text of a tool, with its weight and its usual number of words."""
    definition = tool.definition
    summary, *rest = re.split(r"\.\s|[。\n]", str(definition.get("description") or "").strip(), maxsplit=1)
    title = definition.get("title") or at(definition, "annotations", "title") or ""
    schema = definition.get("inputSchema")
    arguments = properties_of(schema) if isinstance(schema, dict) else {}
    notes = (f"{at(each, 'description') or ''} {at(each, 'enum') or ''}" for each in arguments.values())
    return [
        (tool.name, 3, 3),
        (f"{title} {summary}", 2.5, 6),
        (tool.keywords, 1.5, 6),
        (tool.group, 1, 2),
        ("".join(rest), 0.8, 20),
        (" ".join(arguments), 1, 6),
        (" ".join(notes), 0.4, 30),
        (groups.get(tool.group, ""), 0.3, 10),
    ]
