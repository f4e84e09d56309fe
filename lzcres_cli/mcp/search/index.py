"""Ranks tools for a query in plain English or Chinese.

The score is BM25 over weighted fields. A query word also matches its synonyms, its translations and
the words that contain it, at a lower weight. A question prefers tools that read, and a command prefers
tools that write.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from lzcres_cli.formats.json_schema import properties_of
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.search.words import MAX_TEXT, TRANSLATION, rephrase, stem, synonyms, terms, words

_PART = 0.6  # the weight of a word that shares a part with a query word
_NAME_COVERED = 0.9  # the bonus for a tool whose name says nothing that the query does not
_ANSWERS = 1.6  # the factor for a tool that reads: a question multiplies by it, and a command divides
_UNLIKELY = 0.75  # the factor for a deprecated tool, and for one that deletes when the query does not
_NAMED = 1e6  # the bonus for a tool that the query names, which no other score reaches
_READS = frozenset(terms("get list search find query info lookup"))
_DELETES = frozenset(terms("delete remove destroy"))
_WRITES = frozenset(terms("create add update set")) | _DELETES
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


class SearchIndex:
    def __init__(self, tools: Sequence[ServedTool], groups: Mapping[str, str]) -> None:
        self._tools = tools
        self._names = [set(terms(tool.name)) for tool in tools]
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        for number, tool in enumerate(tools):
            for text, weight, usual_length in _fields(tool, groups):
                found = set(terms(text))
                share = weight / (0.6 + 0.4 * max(len(found) / usual_length, 1))
                for term in found:
                    self._postings[term][number] = self._postings[term].get(number, 0) + share

    def search(self, query: str, limit: int) -> list[ServedTool]:
        """The best matches, with an exact name first. An empty query gives the first tools."""
        query = query[:MAX_TEXT].strip().strip("`\"'")
        if not query:
            return list(self._tools[:limit])
        scores: dict[int, float] = defaultdict(float)
        matched: set[str] = set()
        plain = rephrase(query)
        for choices in self._meanings(plain):
            matched |= choices.keys()
            for number, score in self._scores(choices).items():
                scores[number] += score**0.7  # two fair matches beat one very good one
        reading = _reading_factor(query, plain)
        for number in scores:
            scores[number] *= _fit(self._tools[number], self._names[number], matched, reading)
        mentioned = set(re.findall(r"[A-Za-z0-9.-]+_[A-Za-z0-9_-]+", query))
        for number, tool in enumerate(self._tools):
            if exactness := _exactness(tool.name, query, mentioned):
                scores[number] += _NAMED * exactness
        ranked = sorted(scores, key=lambda number: (-scores[number], number))
        return [self._tools[number] for number in ranked[:limit]]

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


def _fit(tool: ServedTool, name: set[str], matched: set[str], reading: float) -> float:
    """The factor for how well the kind of tool suits a query whose words may mean `matched`."""
    factor = 1 + _NAME_COVERED * len(name & matched) / max(len(name), 1)
    if tool.read_only:
        required = at(tool.definition, "inputSchema", "required")
        # People ask for a list more often than for one item, whose id they would have to know.
        factor *= reading / (1 + 0.1 * (len(required) if isinstance(required, list) else 0))
    elif name & _READS and not name & _WRITES:  # such as a search that is sent with POST
        factor *= max(reading, 1)
    if name & _DELETES and not matched & _DELETES:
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
