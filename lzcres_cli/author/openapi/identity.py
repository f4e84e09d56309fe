"""Recognizes an operation in a later version of its document, even if its path or its id has changed."""

from collections import Counter
from collections.abc import Mapping, Sequence

from lzcres_cli.author.openapi.document import ApiOperation, string
from lzcres_cli.author.openapi.names import segments, tool_names
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.names import fingerprint
from lzcres_cli.project.server_file.operation import PLACEHOLDER

DOCUMENT_PATH = "x-path"  # the path in the document, if the tool has another
ID_MARK = "x-id"
_MARKS = (ID_MARK, "route", "name", "description")  # the surest first


def tool_key(method: str, path: str) -> str:
    """Identifies an operation across versions of a document, even if a path argument is renamed."""
    return f"{method.upper()} {PLACEHOLDER.sub('{}', path)}"


def key_of(tool: JsonObject) -> str:
    return tool_key(str(tool.get("method")), str(tool.get(DOCUMENT_PATH) or tool.get("path")))


def read_record(record: object) -> dict[str, str]:
    """The hashes in a tool's line under `x-generated`."""
    return dict(pair.rpartition("=")[::2] for pair in str(record).split())


def marks(operation: ApiOperation) -> dict[str, str]:
    """Hashes of what may stay the same when the operation moves."""
    values = {
        ID_MARK: string(operation.fields.get("operationId")),
        "route": _unversioned(tool_key(operation.method, operation.path)),
        "name": tool_names([operation])[0],
        "description": operation.description,
    }
    return {kind: fingerprint(value) for kind, value in values.items() if value}


def unique_marks(operations: Sequence[ApiOperation]) -> list[set[str]]:
    """For each operation, a hash of its key, and those of its marks that no other one has."""
    found = [set(marks(operation).values()) for operation in operations]
    counts = Counter(mark for each in found for mark in each)
    return [
        {
            fingerprint(tool_key(operation.method, operation.path)),
            *(mark for mark in each if counts[mark] == 1),
        }
        for operation, each in zip(operations, found, strict=True)
    ]


def find_moves(operations: Sequence[ApiOperation], records: Mapping[str, object]) -> dict[str, str]:
    """The new key of each recorded tool whose operation has moved, by its old key."""
    current = {tool_key(each.method, each.path): each for each in operations}
    gone = {
        key: read_record(record) | {"route": fingerprint(_unversioned(key))}
        for key, record in records.items()
        if key not in current
    }
    new = {key: marks(operation) for key, operation in current.items() if gone and key not in records}
    moves = {}
    for kind in _MARKS:
        old_keys = _by_mark(gone, kind)
        new_keys = _by_mark(new, kind)
        for mark in old_keys.keys() & new_keys.keys():
            moves[old_keys[mark]] = new_keys[mark]
            del gone[old_keys[mark]], new[new_keys[mark]]
    return moves


def _by_mark(found: Mapping[str, dict[str, str]], kind: str) -> dict[str, str]:
    counts = Counter(each.get(kind) for each in found.values())
    return {each[kind]: key for key, each in found.items() if kind in each and counts[each[kind]] == 1}


def _unversioned(key: str) -> str:
    method, _space, path = key.partition(" ")
    return " ".join([method, *segments(path), path.partition("?")[2]])
