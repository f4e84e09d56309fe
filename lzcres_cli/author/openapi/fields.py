"""Chooses the `fields` of a tool that lists, from the schema of its reply."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from lzcres_cli.author.openapi.document import ApiDocument, ApiOperation, Unsupported, mapping, sequence
from lzcres_cli.author.openapi.names import identifier_words, words
from lzcres_cli.author.openapi.schemas import flatten, infer_types
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.server_file.operation import PLACEHOLDER


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each is compared with a field's name in lowercase, without separators. The best comes first.
_IDS = _names("id uuid uid gid number key slug sha hash code path")
_NAMES = _names("fullname title name subject displayname nickname label filename address")
_LABELS = ("login", "username", *_NAMES)
_CONTENT = _names("summary message content text body snippet comment note value url link email")
_STATES = _names("""
    state status enabled disabled active done completed finished read unread seen archived private
    visibility paused pinned starred favorite draft merged deleted online ready running error lasterror
    success type kind priority progress amount quantity price rating duration attachments
""")
_TIMES = _names("updated modified changed lastmodified date timestamp time created published")
_DEADLINES = _names("due deadline expires bestbefore start end")
_PARTIES = _names("from to sender author assignee assignees user creator labels tags repository")
_DETAILS = _names("metadata attributes commit product subject")  # objects that have the record's own name
_LISTS = _names("data items item results result content records rows list entries values hits")
_PAGING = re.compile(r"total|count|page|cursor|next|offset|limit|more")
_SMALL = 8  # a record with no more fields than this stays whole
_TIME_ENDING = re.compile(r"(?:at|on|date|time|timestamp|utc)$")


class FieldChooser:
    def __init__(self, document: ApiDocument) -> None:
        self._document = document
        operations = document.operations
        self._replaced = {each.path: each for each in operations if each.method in ("PUT", "PATCH")}
        # A field that another call takes in its path is worth having, whatever it is called.
        self._keys = {_plain(name) for each in operations for name in PLACEHOLDER.findall(each.path)}

    def fields(self, operation: ApiOperation) -> list[str]:
        """Empty unless the reply is a list of large records. What can be written back stays whole."""
        about = {*identifier_words(operation), *words(operation.path.rpartition("/")[2])}
        searches = operation.method in ("POST", "QUERY") and about & {"list", "search", "query", "find"}
        if not (operation.method == "GET" or searches):
            return []
        with suppress(Unsupported):
            reply = self._flat(self._reply(operation))
            if not self._is_written_back(operation, reply):
                return self._of_reply(reply, operation, depth=2)
        return []

    def _is_written_back(self, operation: ApiOperation, reply: JsonObject) -> bool:
        """Whether a PUT or PATCH of the same path may take the reply as its body."""
        writer = self._replaced.get(operation.path)
        if writer is None:
            return False
        content = mapping(self._document.resolve(writer.fields.get("requestBody")).get("content"))
        bodies = [*content.values(), *sequence(writer.fields.get("parameters"))]
        schemas = (
            mapping(each).get("schema") for each in bodies if mapping(each).get("in") in (None, "body")
        )
        taken = self._flat(next(schemas, None))["properties"]
        return not taken or not taken.keys().isdisjoint(reply["properties"])

    def _reply(self, operation: ApiOperation) -> object:
        responses = mapping(operation.fields.get("responses"))
        response = self._document.resolve(responses.get("200") or responses.get("2XX"))
        kinds = [
            each for kind, each in mapping(response.get("content")).items() if re.search(r"json|\*", kind)
        ]
        return mapping(kinds[0]).get("schema") if kinds else response.get("schema")

    def _flat(self, schema: object) -> JsonObject:
        return flatten(self._document, schema)

    def _properties(self, schema: JsonObject) -> dict[str, JsonObject]:
        return {name: self._flat(each) for name, each in schema["properties"].items()}

    def _record_in(self, schema: JsonObject) -> JsonObject:
        """The schema of a list's items, or else the schema itself."""
        return self._flat(schema.get("items")) if "array" in infer_types(schema) else schema

    def _is_list(self, schema: JsonObject) -> bool:
        return "array" in infer_types(schema) and bool(self._record_in(schema)["properties"])

    def _of_reply(self, schema: JsonObject, operation: ApiOperation, depth: int) -> list[str]:
        if self._is_list(schema):
            return self._of_record(self._record_in(schema), operation)
        if not schema["properties"]:  # perhaps records by their ids
            return [
                f"*.{path}"
                for path in self._of_record(self._flat(schema.get("additionalProperties")), operation)
            ]
        properties = self._properties(schema)
        names = {_plain(name) for name in properties}
        if not depth or not names.isdisjoint(("id", "uuid", "uid", "name", "title")):
            return []  # a single record
        is_page = any(map(_PAGING.search, names))
        last_segment = _plain(operation.path.rpartition("/")[2])
        paths = []
        for name, each in properties.items():
            is_named = _plain(name) in (*_LISTS, last_segment)
            holds_items = is_named or (self._is_list(each) and (is_page or len(properties) == 1))
            inner = self._of_reply(each, operation, depth - 1) if holds_items else []
            paths += [f"{name}.{path}" for path in inner] or [name]
        return paths if paths != list(properties) else []

    def _of_record(self, schema: JsonObject, operation: ApiOperation) -> list[str]:
        properties = self._properties(schema)
        nested = {name: each for name, each in properties.items() if self._record_in(each)["properties"]}
        if len(properties) <= _SMALL and not nested:
            return []
        plain = [name for name in properties if name not in nested]
        chosen = set(plain) if len(plain) <= _SMALL // 2 else self._main(plain)
        # The caller has named the parent in the path, and `assignees` includes `assignee`.
        given = tuple(_plain(name) for name in PLACEHOLDER.findall(operation.path) if len(name) > 3)
        known = {name for name in nested if _plain(name).startswith(given) or f"{name}s" in nested}
        paths = []
        for name in properties:
            if name in chosen:
                paths.append(name)
            elif name in nested and name not in known:
                paths += [f"{name}.{inner}" for inner in self._of_nested(name, nested[name])]
        is_recognizable = any(_plain(path.rpartition(".")[2]) in _LABELS + _CONTENT for path in paths)
        return paths if is_recognizable else []

    def _main(self, names: Collection[str]) -> set[str]:
        has_title = bool(_among(names, ("title", "subject")))
        labels = _among(names, _NAMES if has_title else _LABELS)
        chosen = {*_among(names, _IDS), *labels, *_among(names, ("description", "tags", "labels"))}
        chosen.update(name for name in names if _plain(name) in self._keys and _plain(name).endswith("id"))
        chosen.update(name for name in names if _plain(name).removeprefix("is") in _STATES)
        if not has_title and len(labels) < 2:
            chosen.update(_among(names, _CONTENT[:-3] if labels else _CONTENT)[:2])
        chosen.update(list(_timed(names, _TIMES))[:1])
        chosen.update(_timed(names, _DEADLINES))
        return chosen

    def _of_nested(self, name: str, schema: JsonObject) -> list[str]:
        """What names a related record, such as an issue's assignee."""
        properties = self._properties(self._record_in(schema))
        plain = [each for each, child in properties.items() if not self._record_in(child)["properties"]]
        if _plain(name) in _DETAILS:
            return (_among(plain, _LABELS) or _among(plain, _CONTENT))[:1] + _among(
                plain, ("state", "status")
            )
        if _plain(name) in _PARTIES:
            return (
                _among(plain, ("name", "address"))
                if _among(plain, ("address",))
                else _among(plain, _LABELS)[:1]
            )
        return _among(plain, _STATES) if _plain(name).endswith(("progress", "status", "state")) else []


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _among(names: Collection[str], wanted: tuple[str, ...]) -> list[str]:
    """The names that are wanted, best first."""
    return [name for word in wanted for name in names if _plain(name) == word]


def _timed(names: Collection[str], wanted: tuple[str, ...]) -> Iterator[str]:
    """Like `_among`, for names such as `updated_at` and `createTime`."""
    for word in wanted:
        forms = (word, word.removesuffix("d"))
        yield from (
            name for name in names if _plain(name) == word or _TIME_ENDING.sub("", _plain(name)) in forms
        )
