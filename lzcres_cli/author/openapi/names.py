"""Short tool names for operations."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from lzcres_cli.author.openapi.document import ApiOperation, string
from lzcres_cli.mcp.protocol.names import MAX_FUNCTION_NAME, MAX_SERVER_NAME, short_hash
from lzcres_cli.project.server_file.operation import PLACEHOLDER, RESERVED_NAMES

# Leaves room for the prefix that agents add, whatever the package is called.
MAX_NAME = MAX_FUNCTION_NAME - MAX_SERVER_NAME - len("mcp____")
_VERBS = {"POST": "create", "PUT": "update", "PATCH": "update"}
_FILLER = ("a", "an", "the", "by", "for", "of", "to", "from", "with", "in", "and", "all", "api", "using")
_PREFIX = re.compile(r"(?i)api|rest|v\d+(?:\.\d+|(?:alpha|beta)\d*)?")
_ACTIONS = re.compile(
    r"add|analyze|apply|approve|cancel|change|check|clear|configure|confirm|copy|create|delete|disable|enable"
    r"|execute|find|generate|get|import|invite|list|login|logout|mark|merge|move|pause|refresh|register|remove"
    r"|rename|reset|restart|restore|resume|retry|revoke|run|save|scan|search|send|set|start|stop|sync|test"
    r"|trigger|undo|update|validate|verify"
)


def words(text: str) -> list[str]:
    """Split `getHTTPServer`, `get-http-server` and the like into lowercase words."""
    return [
        word.lower() for word in re.findall(r"[A-Z]{2,}s?(?![a-z])\d*|[A-Z]?[a-z]+\d*|[A-Z]\d*|\d+", text)
    ]


def segments(path: str) -> list[str]:
    """The segments of a path, without a prefix such as `/api/v1`."""
    parts = [part for part in path.partition("?")[0].split("/") if part]
    return [part for index, part in enumerate(parts) if index > 2 or not _PREFIX.fullmatch(part)]


def tool_names(operations: Sequence[ApiOperation], taken: Collection[str] = ()) -> list[str]:
    """Give each operation its first candidate that no other wants, so that their order does not matter."""
    used = {*taken, *RESERVED_NAMES}
    candidates = [_candidates(operation) for operation in operations]
    names: dict[int, str] = {}
    for rank in range(max(map(len, candidates), default=0)):
        wanted = {i: each[min(rank, len(each) - 1)] for i, each in enumerate(candidates) if i not in names}
        counts = Counter(wanted.values())
        names |= {index: name for index, name in wanted.items() if counts[name] == 1 and name not in used}
        used.update(names.values())
    return [
        names.get(index) or f"{candidates[index][0][: MAX_NAME - 7].rstrip('_')}_{short_hash(operation)}"
        for index, operation in enumerate(operations)
    ]


def identifier_words(operation: ApiOperation) -> list[str]:
    """The words of `operationId` without what frameworks add to it, or none if it is not made of words."""
    identifier = string(operation.fields.get("operationId"))[:200]
    if not identifier.isascii() or re.fullmatch(r"[0-9a-f-]{16,}|.*/.*", identifier):
        return []
    # FastAPI appends the path and the method, gRPC and NestJS put the class first, and go-swagger
    # documents often use the name of the parameters' type.
    identifier = identifier.removesuffix(re.sub(r"\W", "_", operation.path) + "_" + operation.method.lower())
    return words(re.sub(r"^\w+?(?:Service|Controller)[_.]|(?<=[a-z])Params$", "", identifier))


def _candidates(operation: ApiOperation) -> list[str]:
    short = identifier_words(operation)
    verb, nouns = _from_path(operation)
    options = [[*verb, *nouns]]
    if short and short[1:] not in (["one"], ["all"], ["many"]):  # `get_one` names no resource
        options = [short, [*short, *(noun for noun in nouns[:1] if noun not in short)], *options]
    path, _mark, query = operation.path.partition("?")
    last = [word for name in PLACEHOLDER.findall(path)[-1:] for word in words(name)] + words(query)[:1]
    version = re.findall(r"/(v\d+)\b", path)[:1]
    options += [
        [*verb, *nouns, "by", *last] if last else [*verb, *nouns],
        [operation.method.lower(), *nouns],
        [*verb, *nouns, *version],
        [operation.method.lower(), *words(PLACEHOLDER.sub("", path))],
    ]
    return [_shorten(option) for option in options]


def _from_path(operation: ApiOperation) -> tuple[list[str], list[str]]:
    """Return a verb and nouns, such as `get` and `note` for `GET /api/notes/{id}`."""
    parts = segments(operation.path[:500])
    nouns: list[str] = []
    for part, following in zip(parts, [*parts[1:], ""], strict=False):
        found = words(PLACEHOLDER.sub(" ", part))
        if found and (following.startswith("{") or (not following and operation.method == "POST")):
            found[-1] = re.sub(
                r"(?<![sui])(?<!serie)(?<!alia)s$", "", re.sub(r"(?<!ser)ies$", "y", found[-1])
            )
        nouns += [word for word in found if word not in nouns[-1:]]
    nouns = nouns or words(operation.path[:100])[-1:] or ["root"]
    # The path may have its own verb, as in `POST /library/scan-all` or `DELETE /library/delete`.
    ending = words(PLACEHOLDER.sub(" ", parts[-1] if parts else "")) or nouns[-1:]
    verb = next((word for word in ending if word in nouns and _ACTIONS.fullmatch(word)), None)
    if verb and (
        operation.method == "POST" or verb in (operation.method.lower(), _VERBS.get(operation.method))
    ):
        return [verb], [noun for noun in nouns if noun != verb]
    if operation.method == "GET" and parts and re.fullmatch(r"[^{}]*[^sui{}]s", parts[-1]):
        return ["list"], nouns
    # Some APIs create with PUT and update with POST.
    stated = "".join(words(string(operation.fields.get("summary"))[:30])[:1]).removesuffix("s")
    if operation.method in _VERBS and stated in ("create", "update", "add", "set"):
        return [stated], nouns
    return [_VERBS.get(operation.method, "_".join(words(operation.method)))], nouns


def _shorten(parts: list[str]) -> str:
    """Join the words, dropping the least useful ones until the name fits."""
    parts = list(parts)
    while len("_".join(parts)) > MAX_NAME and len(parts) > 2:
        parts.pop(next((i for i, word in enumerate(parts) if i and word in _FILLER), len(parts) // 2))
    name = "_".join(parts)
    return (name if name[:1].isalpha() else f"call_{name}")[:MAX_NAME].rstrip("_")
