"""Turns the operations of a document into tools."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from lzcres_cli.author.openapi.arguments import Request
from lzcres_cli.author.openapi.document import (
    ApiDocument,
    ApiOperation,
    Unsupported,
    mapping,
    prose,
    sequence,
    string,
)
from lzcres_cli.author.openapi.identity import DOCUMENT_PATH, tool_key, unique_marks
from lzcres_cli.author.openapi.names import identifier_words, segments, tool_names, words
from lzcres_cli.author.openapi.review import Reviewer, spread
from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.sensitivity import Reason
from lzcres_cli.project.server_file import READ_METHODS

_WRITING = ("POST", "PUT", "PATCH", "DELETE")
_NO_GROUP = re.compile(r"|api|default|v\d+")  # tags that frameworks give to every operation
_STREAM = re.compile(r"text/event-stream|multipart/x-mixed-replace|video/|audio/")
# The numbers of nested schemas that a tool may have, tried in turn until the server file is small enough.
_BUDGETS = (120, 40, 10, 0)
_MAX_JSON_BYTES = 560_000
_MAX_OPERATIONS = 5000


@dataclass(slots=True)
class Conversion:
    tools: list[JsonObject] = field(default_factory=list)
    groups: dict[str, str] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # each operation and the reason
    unmatched: list[str] = field(default_factory=list)  # patterns that match no operation
    routes: list[str] = field(default_factory=list)  # `METHOD /path` of every operation
    # The rest is by `tool_key`.
    reasons: dict[str, Reason] = field(default_factory=dict)  # why a tool is off
    labels: dict[str, list[str]] = field(default_factory=dict)  # what patterns are matched against
    left_out: set[str] = field(default_factory=set)  # by the selection


def convert(
    document: ApiDocument,
    selection: Selection,
    credentials: set[str],
    known: Mapping[str, JsonObject],
    taken: Collection[str],
) -> Conversion:
    """Convert the selected operations, and add to `selection.matched`. `known` has the existing tools."""
    result = Conversion(unmatched=selection.include + selection.exclude)
    operations = list(document.operations(result.skipped))
    if len(operations) > _MAX_OPERATIONS:
        raise UsageError(_("The document has {count:d} operations (limit: 5000).", count=len(operations)))
    requests: dict[str, Request] = {}
    fields: dict[str, JsonObject] = {}
    problems: dict[str, str] = {}
    by_key: dict[str, ApiOperation] = {}
    gettable = {each.path for each in operations if each.method == "GET"}
    for operation in operations:
        key = tool_key(operation.method, operation.path)
        try:
            _check_supported(document, operation)
            if key in requests or (operation.method == "HEAD" and operation.path in gettable):
                raise Unsupported(_("same request as another operation"))
            request = Request(document, operation, credentials)
            fields[key] = request.fields(_BUDGETS[0])  # fails on a nested `$ref` to another file
            requests[key] = request
        except Unsupported as reason:
            key = f"skipped {len(problems)}"
            problems[key] = str(reason)
        by_key[key] = operation
    unnamed = [key for key in requests if key not in known]
    names = {key: str(tool.get("name")) for key, tool in known.items()}
    names |= zip(unnamed, tool_names([by_key[key] for key in unnamed], taken), strict=True)
    heads = {
        key: _head(operation, names.get(key) or tool_names([operation])[0], requests.get(key))
        for key, operation in by_key.items()
    }
    reviewer = Reviewer(document)
    verdicts = {key: reviewer.review(by_key[key], head | fields.get(key, {})) for key, head in heads.items()}
    spread(verdicts)
    all_marks = unique_marks(operations) if selection.exclude else [set[str]()] * len(operations)
    chosen = []
    for (key, operation), marks in zip(by_key.items(), all_marks, strict=True):
        head = heads[key]
        verdict = verdicts[key]
        result.routes += _route(head)
        result.labels[key] = _labels(operation, head)
        matching = selection.matching(result.labels[key], marks)
        result.unmatched = [pattern for pattern in result.unmatched if pattern not in matching]
        for pattern in matching.intersection(selection.exclude):
            selection.matched.setdefault(pattern, set()).update(marks)
        if not selection.keeps(matching, known.get(key, {}).get("read_only", verdict.read_only) is True):
            result.left_out.add(key)
        elif key in problems:
            result.skipped.append((str(operation), problems[key]))
        else:
            chosen.append((key, head | verdict.fields(operation.method)))
            if verdict.reason:
                result.reasons[key] = verdict.reason
    result.tools = [head | fields[key] for key, head in chosen]
    for budget in _BUDGETS[1:]:
        if len(json.dumps(result.tools, ensure_ascii=False).encode(errors="replace")) <= _MAX_JSON_BYTES:
            break
        result.tools = [head | requests[key].fields(budget) for key, head in chosen]
    tags = {_slug(string(tag.get("name"))): tag for tag in map(mapping, sequence(document.root.get("tags")))}
    for group in sorted({tool["group"] for tool in result.tools}):
        result.groups[group] = prose(tags.get(group, {}).get("description"), 160)
    return result


def _labels(operation: ApiOperation, tool: JsonObject) -> list[str]:
    identifier = string(operation.fields.get("operationId"))
    return [tool["name"], tool["group"], operation.path, str(operation), *operation.tags, identifier]


def _route(tool: JsonObject) -> list[str]:
    """The tool's `METHOD /path`, unless no request can have it."""
    path = re.sub(r"(?<=/):(\w+)", r"{\1}", tool["path"].partition("?")[0])
    is_valid = re.fullmatch(r"[A-Z-]+", tool["method"]) and path.isprintable()
    return [f"{tool['method']} {path}"] if is_valid else []


def _check_supported(document: ApiDocument, operation: ApiOperation) -> None:
    if operation.method not in READ_METHODS + _WRITING:
        raise Unsupported(_("unsupported method"))
    responses = mapping(operation.fields.get("responses"))
    successes = [response for status, response in responses.items() if status.startswith("2")]
    if "101" in responses and not successes:
        raise Unsupported("WebSocket")
    media_types = list(map(string, sequence(operation.fields.get("produces"))))
    for response in successes:
        with suppress(Unsupported):  # a tool does not depend on its response's schema
            media_types += mapping(document.resolve(response).get("content"))
    if media_types and all(map(_STREAM.match, media_types)):
        raise Unsupported(_("streaming response"))


def _head(operation: ApiOperation, name: str, request: Request | None) -> JsonObject:
    """The fields of a tool that do not depend on its arguments."""
    spelled_out = " ".join(identifier_words(operation) or words(name)).capitalize()
    description = operation.description or f"{spelled_out} ({operation})."
    if operation.fields.get("deprecated") is True:
        description = f"Deprecated. {description}"
    static = [part for part in segments(operation.path) if "{" not in part]
    slugs = map(_slug, [*operation.tags, *(part.partition(".")[0] for part in static)])
    group = next((slug for slug in slugs if not _NO_GROUP.fullmatch(slug)), "general")
    tool: JsonObject = {"name": name, "method": operation.method, "path": operation.path}
    tool |= {"description": description, "group": group}
    if request and request.path != operation.path:
        tool |= {"path": request.path, DOCUMENT_PATH: operation.path}
    return tool


def _slug(text: str) -> str:
    """A group name that is also a safe file name. Chinese is kept."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "-", text[:100]).lower()
    slug = re.sub(r"-(service|controller)$", "", "-".join(re.findall(r"[^\W_]+", text)))[:40].strip("-")
    return f"{slug}-api" if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", slug) else slug
