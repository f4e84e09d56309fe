"""Decides each operation's hints, and whether it starts off, from all that the document says about it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from lzcres_cli.author.openapi.document import ApiDocument, ApiOperation, Unsupported, mapping, sequence
from lzcres_cli.author.openapi.names import identifier_words
from lzcres_cli.author.openapi.schemas import flatten, infer_types
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project import sensitivity
from lzcres_cli.project.effects import READ_METHODS, is_destructive, only_reads
from lzcres_cli.project.sensitivity import Reason, why_sensitive
from lzcres_cli.project.wording import Call

_MAX_REPLY_FIELDS = 1000


@dataclass(slots=True)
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


def spread(verdicts: Mapping[str, Verdict]) -> None:
    """Turn off changes to a collection whose items are credentials or accounts. The keys are `tool_key`s.

    `DELETE /client/{id}` says nothing of tokens, but `POST /client` returns one.
    """
    kinds = (sensitivity.CREDENTIALS, sensitivity.ACCOUNTS)
    for key, verdict in verdicts.items():
        match = re.fullmatch(r"(?:POST|PUT|PATCH|DELETE) (.+?)(?:/\{\})?", key)
        creation = verdicts.get(f"POST {match[1]}") if match else None
        if verdict.reason or not creation or not creation.reason:
            continue
        if creation.reason.kind in kinds:
            verdict.reason = creation.reason
        elif creation.reason.kind == sensitivity.RETURNS_SECRET and creation.reason.field.lower() == "token":
            verdict.reason = Reason(sensitivity.CREDENTIALS)
