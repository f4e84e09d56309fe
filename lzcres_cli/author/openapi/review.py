"""Decides each operation's hints, and whether it starts off, from all that the document says about it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from lzcres_cli.author.openapi.document import ApiDocument, ApiOperation, Unsupported, mapping, sequence
from lzcres_cli.author.openapi.names import identifier_words
from lzcres_cli.author.openapi.schemas import flatten, infer_types
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.server_file.meaning import sensitivity
from lzcres_cli.project.server_file.meaning.effects import READ_METHODS, is_destructive, only_reads
from lzcres_cli.project.server_file.meaning.sensitivity import Reason, why_sensitive
from lzcres_cli.project.server_file.meaning.wording import Call

_MAX_REPLY_FIELDS = 1000
_CHANGE = re.compile(r"(?:POST|PUT|PATCH|DELETE) (?P<collection>.+?)(?:/\{\})?")


@dataclass(frozen=True, slots=True)
class Verdict:
    read_only: bool
    destructive: bool
    reason: Reason | None  # why it is off

    def fields(self, method: str) -> JsonObject:
        """The keys of a tool that say more than its method does."""
        fields: JsonObject = {"enabled": False} if self.reason else {}
        if method in READ_METHODS and not self.read_only:
            fields |= {"read_only": False, "destructive": self.destructive}
        elif method == "POST" and self.destructive:
            fields["destructive"] = True
        return fields


class Reviewer:
    def __init__(self, document: ApiDocument) -> None:
        self._document = document
        self._outlines: dict[str, JsonObject] = {}  # many operations share a reply

    def review(self, operation: ApiOperation, tool: JsonObject) -> Verdict:
        """Judge the document's words, and the tool's, which are all that `serve` and `validate` will see."""
        arguments = {each.get("as", name): each for name, each in mapping(tool.get("arguments")).items()}
        identifier = "_".join(identifier_words(operation))
        reply = {"anyOf": [self._outline(schema) for schema in self._replies(operation)]}
        subject = " ".join(operation.tags[:1])
        documented = Call(
            operation.method, operation.path, identifier, operation.description, arguments, reply, subject
        )
        written = Call(operation.method, tool["path"], tool["name"], tool["description"], arguments)
        calls = (documented, written)
        reason = next(filter(None, map(why_sensitive, calls)), None)
        return Verdict(all(map(only_reads, calls)), any(map(is_destructive, calls)), reason)

    def _replies(self, operation: ApiOperation) -> Iterator[object]:
        responses = mapping(operation.fields.get("responses"))
        for status in [each for each in responses if each.startswith("2")] or ["default"]:
            with suppress(Unsupported):
                response = self._document.resolve(responses.get(status))
                for holder in (response, *mapping(response.get("content")).values()):
                    if schema := mapping(holder).get("schema"):
                        yield schema

    def _outline(self, schema: object) -> JsonObject:
        """The names and types in a reply, level by level, with each `$ref` followed once."""
        key = repr(schema)
        if key in self._outlines:
            return self._outlines[key]
        root: JsonObject = {}
        pending = [(schema, root)]
        seen = set()
        for value, outline in pending:  # grows as it is read
            reference = str(mapping(value).get("$ref") or id(value))
            try:
                flat = flatten(self._document, value)
            except Unsupported:
                continue
            outline["type"] = [] if flat.get("writeOnly") is True else infer_types(flat) or ["string"]
            outline["description"] = flat.get("description")
            if reference in seen or len(pending) > _MAX_REPLY_FIELDS:
                continue
            seen.add(reference)
            outline["properties"] = {name: {} for name in flat["properties"]}
            pending += [(flat["properties"][name], each) for name, each in outline["properties"].items()]
            parts = [flat.get("items"), flat.get("additionalProperties"), *flat.get("anyOf", ())]
            # In `allOf: [Reply, {data: Note}]`, `flatten` keeps only the first `data`.
            parts += sequence(mapping(value).get("allOf"))[1:]
            inner: list[tuple[object, JsonObject]] = [(part, {}) for part in parts if mapping(part)]
            outline["anyOf"] = [each for _part, each in inner]
            pending += inner
        self._outlines[key] = root
        return root


def with_related_reasons(verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    """Also turn off changes to a collection of credentials or accounts. The keys are `tool_key`s.

    `DELETE /client/{id}` says nothing of tokens, but `POST /client` returns one. `POST /accounts` could
    open a bank account, but not if `PATCH /accounts/{id}` takes a user name.
    """
    collections = {key: match["collection"] for key in verdicts if (match := _CHANGE.fullmatch(key))}
    reasons: dict[str, Reason] = {}
    for key, collection in collections.items():
        if reason := _reason_for_items(key == f"POST {collection}", verdicts[key].reason):
            reasons.setdefault(collection, reason)
    result = dict(verdicts)
    for key, collection in collections.items():
        result[key] = replace(verdicts[key], reason=verdicts[key].reason or reasons.get(collection))
    return result


def _reason_for_items(creates: bool, reason: Reason | None) -> Reason | None:
    """What the reason against one change says about the items of its collection."""
    if reason is None or reason.kind == sensitivity.ACCOUNTS:
        return reason
    returns_token = reason.kind == sensitivity.RETURNS_SECRET and reason.field.lower() == "token"
    if creates and (returns_token or reason.kind == sensitivity.CREDENTIALS):
        return Reason(sensitivity.CREDENTIALS)
    return None
