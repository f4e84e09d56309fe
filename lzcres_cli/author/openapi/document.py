"""Reads the parts of an API document. A part that has the wrong type is treated as absent."""

import html
import re
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import unquote

from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject

_METHODS = ("get", "head", "options", "query", "post", "put", "patch", "delete", "trace")
_MAX_REFERENCE_CHAIN = 20
_TAG = re.compile(r"(?i)</?(?:a|b|br|code|div|em|h\d|i|img|li|ol|p|pre|span|strong|tt|ul)\b[^<>]*>")


class Unsupported(Exception):
    """An operation cannot become a tool. The message is the reason."""


class MissingTarget(Unsupported):
    """A `$ref` points to a part of the document that does not exist."""


def mapping(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def is_true(value: object) -> bool:
    """Authors of YAML also write `yes`, and some generators write `"true"`."""
    return value is True or (isinstance(value, str) and value.lower() in ("true", "yes"))


def name_in(part: JsonObject) -> str:
    """A part's `name`, which YAML may have read as a number."""
    name = part.get("name")
    return str(name) if type(name) is int else string(name)


def prose(value: object, limit: int) -> str:
    """Return Markdown or HTML as one line of plain text, truncated at a sentence if possible."""
    text = re.sub(r"(?s)```.*?(?:```|\Z)", " ", string(value)[: limit * 10])
    text = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", html.unescape(_TAG.sub(" ", text)))
    text = re.sub(r"(?m)^ *#+ |\*\*", "", text)
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    if len(text) <= limit:
        return text
    whole = re.match(rf".{{{limit // 3},}}(?:[.!?](?= )|[。！？])", text[:limit])
    return whole[0] if whole else text[: limit - 3].rstrip() + "..."


@dataclass(frozen=True, slots=True)
class ApiOperation:
    method: str
    path: str
    fields: JsonObject
    shared_parameters: list[Any]
    servers: list[Any] = field(default_factory=list)  # its own or its path's, which replace the document's

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def description(self) -> str:
        """The summary and the start of the description, as plain text."""
        summary = prose(self.fields.get("summary"), 200)
        details = prose(self.fields.get("description"), 400)
        if details.lower().startswith(summary.lower().rstrip(".")):
            summary = ""
        elif details and summary[-1] not in ".!?:。！？":
            summary += "."
        return sentences(summary, details)

    @property
    def tags(self) -> list[str]:
        tags = self.fields.get("tags")
        return [tag for tag in sequence(tags) or [tags] if string(tag).strip()]


class Files(Protocol):
    """The texts that a document was read from."""

    @property
    def notes(self) -> list[str]: ...

    def place_of(self, written: str) -> str | None: ...

    def content(self, reference: str) -> object: ...


class ApiDocument:
    def __init__(self, root: JsonObject, files: Files | None = None) -> None:
        self._files = files
        self._missing: dict[str, None] = {}  # references that were followed, and lead nowhere
        self.root = root
        self.info = mapping(root.get("info"))
        self.operations: list[ApiOperation] = []
        self.unreadable: list[tuple[str, str]] = []  # each path or operation, and the reason
        for path, item in mapping(root.get("paths")).items():
            if not path.startswith("x-"):
                self._read_path(path, item)

    @property
    def notes(self) -> list[str]:
        """What could not be read as it is written, in the parts that were used so far."""
        notes = list(self._files.notes) if self._files else []
        for reference in self._missing:
            place = self._files and self._files.place_of("#" + reference.partition("#")[2])
            message = _("{reference:.200} does not exist, so any value is accepted.", reference=reference)
            notes.append(f"{place}: {message}" if place else message)
        return notes

    def resolve(self, value: object) -> JsonObject:
        """Follow `$ref`. The keys beside a `$ref` override those of its target."""
        found = mapping(value)
        for _step in range(_MAX_REFERENCE_CHAIN):
            reference = string(found.get("$ref"))
            if not reference:
                return found
            found = self._target(reference) | {key: item for key, item in found.items() if key != "$ref"}
        raise Unsupported(_("circular `$ref`"))

    def _target(self, reference: str) -> JsonObject:
        file, _sign, pointer = reference.partition("#")
        if file and self._files is None:
            raise Unsupported(_("`$ref` to another file: {reference}", reference=reference))
        found: Any = self._files.content(file) if file and self._files else self.root
        for part in filter(None, pointer.split("/")):
            if isinstance(found, list):
                found = {str(index): item for index, item in enumerate(found)}
            keys = (part, unquote(part).replace("~1", "/").replace("~0", "~"))
            found = next((found[key] for key in keys if key in mapping(found)), None)
        if found is None:
            self._missing[reference] = None
            raise MissingTarget(_("`$ref` to a missing part: {reference}", reference=reference))
        return mapping(found)

    def _read_path(self, written: str, value: object) -> None:
        try:
            item = self.resolve(value)
        except Unsupported as reason:
            self.unreadable.append((written, str(reason)))
            return
        path = "/" + written.strip().partition("#")[0].removeprefix("/")
        shared = sequence(item.get("parameters"))
        methods = {key: fields for key, fields in item.items() if key.lower() in _METHODS}
        for method, fields in (methods | mapping(item.get("additionalOperations"))).items():
            try:
                own = self.resolve(fields)
                servers = sequence(own.get("servers")) or sequence(item.get("servers"))
                self.operations.append(ApiOperation(method.upper(), path, own, shared, servers))
            except Unsupported as reason:
                self.unreadable.append((f"{method.upper()} {path}", str(reason)))
