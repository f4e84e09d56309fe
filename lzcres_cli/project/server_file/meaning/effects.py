"""Whether an operation of an API only reads, and whether it may destroy something. In doubt, it may."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from lzcres_cli.project.server_file.meaning.vocabulary import (
    ADDS,
    CHANGED,
    CHANGES,
    CONFIGURATION,
    FILTER_ENDINGS,
    MAY_CHANGE,
    OVERWRITES,
    READS,
    SELECTORS,
    SHAPES_REPLY,
    STARTS,
)
from lzcres_cli.project.server_file.meaning.wording import (
    Call,
    as_verb,
    first_verb,
    is_report,
    sentences,
    singular,
    words,
)

READ_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY", "PROPFIND", "REPORT", "SEARCH")
_WRITES = CHANGES | MAY_CHANGE
# A verb after one of these is something else that the operation does.
_LINKS = ("and", "or", "then", "also", "will", "it", "endpoint", "automatically")
_PASSIVE = ("is", "are", "be", "gets", "then", "also")
_ABOUT_REPLY = re.compile(
    r"(?i)\b(filter|result|respon|return|output|includ|exclud|only|sort|order|list|show|display|search)"
    r"|筛选|过滤|返回|排序|查询|搜索|显示"
)


def only_reads(call: Call) -> bool:
    """Whether the method is one that reads, and nothing else about the operation says otherwise."""
    if call.method not in READ_METHODS:
        return False
    stated = first_verb(call.summary)
    if stated in _WRITES or _further_verbs(call) or any(map(_reports_change, call.sentences)):
        return False
    # A name such as `get_scan` may only repeat the method, so it takes a description to clear a doubt.
    doubtful = CHANGES if stated in READS else _WRITES
    if first_verb(call.last_segment) in doubtful:
        return False
    names_a_report = stated in READS and len(call.name_words) > 1 and is_report(call.name_words[-1])
    if first_verb(call.name_words) in doubtful and not names_a_report:  # as `reindex_status` does
        return False
    if stated not in READS and first_verb(call.path_words) in CHANGES:
        return False
    return not _writing_arguments(call)


def is_destructive(call: Call) -> bool:
    """Whether it may change or remove what exists: it writes, and does not clearly just add or look."""
    if call.method not in (*READ_METHODS, "POST"):
        return True
    if only_reads(call):
        return False
    verbs = _stated_verbs(call)
    mentioned = CHANGES.intersection(call.sentences[0]) if call.sentences else set()
    if (verbs | mentioned) - ADDS - READS or any(map(_overwrites, call.arguments)):
        return True
    if call.method in READ_METHODS:
        return any(first_verb(words(name)) not in ADDS for name in _writing_arguments(call))
    target = call.last_segment[-1] if call.last_segment else ""
    if singular(target) in CONFIGURATION or any(name.lower() in SELECTORS for name in call.arguments):
        return True
    is_collection = singular(target) != target and not call.path.endswith("}")
    if not call.summary:
        return not verbs and not is_collection
    # Beside a description whose verb is unknown, a name such as `create_inventory` only repeats the method.
    if not first_verb(call.summary) and not is_collection:
        verbs -= {"create", "post"}
    return not verbs


def _stated_verbs(call: Call) -> set[str]:
    main = {first_verb(found) for found in (call.summary, call.name_words, call.last_segment)}
    leading = {sentence[0] for sentence in call.sentences[:2]}
    return (main - {""}) | (leading & (_WRITES - ADDS)) | _further_verbs(call)


def _overwrites(argument: str) -> bool:
    """Whether it is like `force` or `allow_overwrite`, and not like `enable_force_push`."""
    found = words(argument)
    return not OVERWRITES.isdisjoint(found[:1] + found[-1:])


def _further_verbs(call: Call) -> set[str]:
    """The verbs beside the main one, as in `getOrCreate`, or "Returns the messages and marks them"."""
    verbs = {sentence[0] for sentence in call.sentences[1:]} - SHAPES_REPLY
    for found in (call.name_words, *call.segments, *call.sentences):
        verbs |= {as_verb(word) for previous, word in pairwise(found) if previous in _LINKS}
    return verbs & CHANGES


def _reports_change(sentence: Sequence[str]) -> bool:
    """Whether it is like "The message is removed", and not like "Lists those that are removed"."""
    if {"that", "which", "who", "if", "when", "whether", "until", "not", "can"}.intersection(sentence):
        return False
    return any(word in CHANGED and previous in _PASSIVE for previous, word in pairwise(sentence))


def _writing_arguments(call: Call) -> list[str]:
    # `/runs/{run}` names a thing, but `/lights/{action}` may do anything.
    things = {name for name in call.arguments if f"{{{name}}}" in call.path and name not in SELECTORS}
    return [
        name for name, each in call.arguments.items() if name not in things and _argument_writes(name, each)
    ]


def _argument_writes(name: str, schema: Any) -> bool:
    """Whether an argument makes a request do something, as `?recheck=1` does."""
    schema = schema if isinstance(schema, Mapping) else {}
    found = words(name)
    description = str(schema.get("description") or "")
    choices = schema["enum"] if isinstance(schema.get("enum"), list) else []
    if len(found) == 1 and found[0] in SELECTORS:
        if choices:
            return any(first_verb(words(str(choice))) in _WRITES for choice in choices)
        return not _ABOUT_REPLY.search(description)
    if not found or found[-1] in FILTER_ENDINGS:
        return False
    verb = next((word for word in found if word not in ("auto", "force", "do", "should", "and")), "")
    is_filter = len(choices) > 2 or re.search(r"(?i)\bfilter|筛选|过滤", description)
    if not is_filter and (verb in CHANGES - SHAPES_REPLY or name.lower() in STARTS):
        return True
    return not _ABOUT_REPLY.search(description) and any(map(_orders_change, sentences(description)))


def _orders_change(sentence: Sequence[str]) -> bool:
    """Whether an argument's description is like "Set the state", or "If true, deletes the file"."""
    if sentence[0] == "set" and sentence[1:2] not in (["to"], ["this"], ["it"], ["true"], ["of"], ["as"]):
        return True
    verbs = [as_verb(word) for previous, word in pairwise(sentence) if previous in ("to", "true", "whether")]
    if len(sentence) > 1 and sentence[1] not in FILTER_ENDINGS:
        verbs.append(sentence[0])
    return _reports_change(sentence) or any(verb in CHANGES - SHAPES_REPLY for verb in verbs)
