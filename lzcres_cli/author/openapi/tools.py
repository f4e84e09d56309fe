"""Turns the operations of a document into tools."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from lzcres_cli.author.openapi.address import own_base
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
from lzcres_cli.author.openapi.fields import FieldChooser
from lzcres_cli.author.openapi.identity import DOCUMENT_PATH, tool_key, unique_marks
from lzcres_cli.author.openapi.names import identifier_words, segments, tool_names, words
from lzcres_cli.author.openapi.review import Reviewer, Verdict, with_related_reasons
from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.server_file.meaning.sensitivity import Reason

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
    unavailable: dict[str, str] = field(default_factory=dict)  # what each skipped one does, by name
    notes: list[str] = field(default_factory=list)  # what the tools lack
    routes: list[str] = field(default_factory=list)  # `METHOD /path` of every operation
    matched: dict[str, set[str]] = field(default_factory=dict)  # the marks of what each pattern matches
    # The rest is by `tool_key`.
    reasons: dict[str, Reason] = field(default_factory=dict)  # why a tool is off
    labels: dict[str, list[str]] = field(default_factory=dict)  # what patterns are matched against
    left_out: set[str] = field(default_factory=set)  # by the selection


@dataclass(slots=True)
class _Candidate:
    """An operation, and either its request or the reason why it cannot be a tool."""

    operation: ApiOperation
    request: Request | None = None
    fields: JsonObject = field(default_factory=dict)  # those of the tool that describe the request
    problem: str = ""
    is_repeat: bool = False
    extras: JsonObject = field(default_factory=dict)  # `base` and `fields`


def convert(
    document: ApiDocument,
    selection: Selection,
    credentials: set[str],
    known: Mapping[str, JsonObject],
    taken: Collection[str],
) -> Conversion:
    """Convert the selected operations. `known` has the existing tools, and `taken` the names in use."""
    operations = document.operations
    if len(operations) > _MAX_OPERATIONS:
        raise UsageError(_("The document has {count:d} operations (limit: 5000).", count=len(operations)))
    candidates = _candidates(document, credentials)
    heads = _heads(candidates, known, taken)
    verdicts = _verdicts(document, candidates, heads)
    # Only `--exclude` follows an operation that is renamed.
    all_marks = unique_marks(operations) if selection.exclude else [set[str]()] * len(operations)
    result = Conversion(skipped=list(document.unreadable))
    chosen = []
    for (key, candidate), marks in zip(candidates.items(), all_marks, strict=True):
        operation = candidate.operation
        verdict = verdicts[key]
        if route := _route(heads[key]):
            result.routes.append(route)
        result.labels[key] = _labels(operation, heads[key])
        matching = selection.matching(result.labels[key], marks)
        for pattern in matching:
            result.matched.setdefault(pattern, set()).update(marks)
        only_reads = known.get(key, {}).get("read_only", verdict.read_only) is True
        if not selection.keeps(matching, only_reads):
            result.left_out.add(key)
        elif candidate.request is None:
            result.skipped.append((str(operation), candidate.problem))
            if not candidate.is_repeat:
                result.unavailable[heads[key]["name"]] = prose(heads[key]["description"], 100)
        else:
            if cookies := candidate.request.left_out:
                message = _(
                    "{operation}: the cookie {names!s} is not sent.",
                    operation=operation,
                    names=listed(cookies),
                )
                result.notes.append(message)
            chosen.append((heads[key] | verdict.fields(operation.method) | candidate.extras, candidate))
            if verdict.reason:
                result.reasons[key] = verdict.reason
    result.tools = _within_budget(chosen)
    result.groups = _groups(document, result.tools)
    result.notes += document.notes
    return result


def _candidates(document: ApiDocument, credentials: set[str]) -> dict[str, _Candidate]:
    """One for each operation, in order. Those that have a request are under their `tool_key`."""
    candidates: dict[str, _Candidate] = {}
    chooser = FieldChooser(document)
    gettable = {each.path for each in document.operations if each.method == "GET"}
    for number, operation in enumerate(document.operations):
        key = tool_key(operation.method, operation.path)
        is_repeat = key in candidates or (operation.method == "HEAD" and operation.path in gettable)
        try:
            _check_supported(document, operation)
            if is_repeat:
                raise Unsupported(_("same request as another operation"))
            request = Request(document, operation, credentials)
            extras = {"base": own_base(document, operation.servers), "fields": chooser.fields(operation)}
            extras = {name: value for name, value in extras.items() if value}
            candidates[key] = _Candidate(operation, request, request.fields(_BUDGETS[0]), extras=extras)
        except Unsupported as reason:
            candidates[f"skipped {number}"] = _Candidate(operation, problem=str(reason), is_repeat=is_repeat)
    return candidates


def _heads(
    candidates: Mapping[str, _Candidate], known: Mapping[str, JsonObject], taken: Collection[str]
) -> dict[str, JsonObject]:
    """The head of each tool. One that exists keeps its name."""
    names = {key: str(tool.get("name")) for key, tool in known.items()}
    unnamed = {key: each.operation for key, each in candidates.items() if each.request and key not in known}
    names.update(zip(unnamed, tool_names(list(unnamed.values()), taken), strict=True))
    return {
        key: _head(each.operation, names.get(key) or tool_names([each.operation])[0], each.request)
        for key, each in candidates.items()
    }


def _verdicts(
    document: ApiDocument, candidates: Mapping[str, _Candidate], heads: Mapping[str, JsonObject]
) -> dict[str, Verdict]:
    reviewer = Reviewer(document)
    own = {key: reviewer.review(each.operation, heads[key] | each.fields) for key, each in candidates.items()}
    return with_related_reasons(own)


def _within_budget(chosen: list[tuple[JsonObject, _Candidate]]) -> list[JsonObject]:
    """Complete each head with as much of its arguments' schemas as the file has room for."""
    tools = [head | candidate.fields for head, candidate in chosen]
    for budget in _BUDGETS[1:]:
        if len(json.dumps(tools, ensure_ascii=False).encode(errors="replace")) <= _MAX_JSON_BYTES:
            break
        tools = [head | candidate.request.fields(budget) for head, candidate in chosen if candidate.request]
    return tools


def _groups(document: ApiDocument, tools: list[JsonObject]) -> dict[str, str]:
    tags = {_slug(string(tag.get("name"))): tag for tag in map(mapping, sequence(document.root.get("tags")))}
    names = sorted({tool["group"] for tool in tools})
    return {name: prose(tags.get(name, {}).get("description"), 160) for name in names}


def _labels(operation: ApiOperation, tool: JsonObject) -> list[str]:
    identifier = string(operation.fields.get("operationId"))
    return [tool["name"], tool["group"], operation.path, str(operation), *operation.tags, identifier]


def _route(tool: JsonObject) -> str | None:
    """The tool's `METHOD /path`, unless no request can have it."""
    path = re.sub(r"(?<=/):(\w+)", r"{\1}", tool["path"].partition("?")[0])
    is_valid = re.fullmatch(r"[A-Z-]+", tool["method"]) and path.isprintable()
    return f"{tool['method']} {path}" if is_valid else None


def _check_supported(document: ApiDocument, operation: ApiOperation) -> None:
    if operation.method in ("TRACE", "CONNECT") or not re.fullmatch("[A-Z][A-Z-]*", operation.method):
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
    static = [part.partition(".")[0] for part in segments(operation.path) if "{" not in part]
    slugs = map(_slug, operation.tags + static)
    tool: JsonObject = {
        "name": name,
        "method": operation.method,
        "path": operation.path,
        "description": description,
        "group": next((slug for slug in slugs if not _NO_GROUP.fullmatch(slug)), "general"),
    }
    if request and request.path != operation.path:
        tool |= {"path": request.path, DOCUMENT_PATH: operation.path}
    return tool


def _slug(text: str) -> str:
    """A group name that is also a safe file name. Chinese is kept."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "-", text[:100]).lower()
    slug = re.sub(r"-(service|controller)$", "", "-".join(re.findall(r"[^\W_]+", text)))[:40].strip("-")
    return f"{slug}-api" if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", slug) else slug
