"""An operation of an API as words, whether it is described in English or in Chinese."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import dropwhile, takewhile, zip_longest
from typing import Any

from lzcres_cli.project.server_file.meaning import vocabulary

VERBS = vocabulary.READS | vocabulary.ADDS | vocabulary.CHANGES | vocabulary.MAY_CHANGE
_ENGLISH = {term: word for word, terms in vocabulary.CHINESE.items() for term in terms.split()}
_SENTENCE_END = re.compile(r"[.!?;:](?:\s|$)|[。！？；\n]")
_ASIDE = re.compile(r"\([^()]*\)|（[^（）]*）|\[[^\[\]]*\]|【[^【】]*】")
# In Chinese, these words have another meaning when they come first.
_LEADING_SET = re.compile(r"^\s*(批量)?(设置|配置)(?!列表|详情|信息|项|文件|$)")
_LEADING_BY = re.compile(r"^\s*(经由?(?![纬营验理])|凭(?![证据])|用(?![户量例]))")
_LATIN_WORD = re.compile(r"2[Ff][Aa]|OAuth|[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]")
_MAX_TEXT = 1000


def words(text: str) -> list[str]:
    """The lowercase words of a name or a sentence. Known Chinese terms become English."""
    pattern = _LATIN_WORD if text.isascii() else _any_word()
    return [_ENGLISH.get(word) or word.lower() for word in pattern.findall(text[:_MAX_TEXT])]


@cache
def _any_word() -> re.Pattern[str]:
    """Built on first use, since it is slow to compile."""
    chinese = sorted(_ENGLISH, key=len, reverse=True)
    return re.compile("|".join([*chinese, r"[\u4e00-\u9fff]", _LATIN_WORD.pattern]))


def singular(word: str) -> str:
    if word.endswith("ies") and word != "cookies":
        return word[:-3] + "y"
    return word[:-1] if re.fullmatch(r".{2,}[^su]s", word) else word


@cache
def as_verb(word: str) -> str:
    """`delete` for `deletes`. Any other word stays as it is."""
    stems = (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    return next((stem for stem in stems if stem in VERBS), word)


def sentences(text: str) -> list[list[str]]:
    """The words of each sentence, with a leading verb in its plain form. What is in brackets comes last."""
    text = text[:_MAX_TEXT]
    result = []
    for sentence in _SENTENCE_END.split(_ASIDE.sub(" ", text)) + _ASIDE.findall(text):
        found = words(_LEADING_BY.sub("by ", _LEADING_SET.sub("set ", sentence)))
        if found[:1] == ["all"]:  # as in 批量删除
            found = found[1:]
        if found and found != ["deprecated"]:
            result.append([as_verb(found[0]), *found[1:]])
    return result


def first_verb(found: Sequence[str]) -> str:
    """The verb of a name or a phrase, or "". In `scan status`, `scan` is not one."""
    for word, following in zip_longest(found, found[1:], fillvalue=""):
        is_always_a_verb = word in vocabulary.CHANGES or word in vocabulary.READS
        if is_always_a_verb or (word in VERBS and not is_report(following)):
            return word
    return ""


def is_report(word: str) -> bool:
    """Whether it is a word such as `status`, which can make the verb before it a noun."""
    return singular(word) in vocabulary.REPORTS


@dataclass(frozen=True)
class Call:
    """What is known about an operation. `arguments` and `reply` are JSON Schemas, without `$ref`."""

    method: str
    path: str
    name: str = ""
    description: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    reply: Any = None
    subject: str = ""  # a tag, which may be all that says what "Delete" deletes

    @cached_property
    def segments(self) -> list[list[str]]:
        """The words of each fixed part of the path."""
        parts = re.split(r"[/:?&=]", re.sub(r"\{[^{}]*\}|(?<=/)(?:v\d|:)\w*", "", self.path))
        return [found for found in map(words, parts) if found]

    @property
    def last_segment(self) -> list[str]:
        return self.segments[-1] if self.segments else []

    @cached_property
    def path_words(self) -> list[str]:
        return [word for segment in self.segments for word in segment]

    @cached_property
    def name_words(self) -> list[str]:
        """The words of the name, without the method that Springfox appends."""
        return words(re.sub(r"(?i)_?using_?(get|post|put|patch|delete)[_\d]*$", "", self.name))

    @cached_property
    def sentences(self) -> list[list[str]]:
        return sentences(self.description)

    @cached_property
    def summary(self) -> list[str]:
        """The main phrase of the first sentence: `delete a note` in "Delete a note with your token"."""
        found = self.sentences[0] if self.sentences else []
        if found[:1] == ["by"]:  # Chinese puts "by id" before the verb
            found = list(dropwhile(lambda word: word not in VERBS, found))
        text = re.sub(r"\b(list|set|all|detail|info)s? of\b", r"\1", " ".join(found))
        found = text.split()
        rest = takewhile(lambda word: word not in vocabulary.PREPOSITIONS, found[2:])
        return [*found[:2], *rest]
