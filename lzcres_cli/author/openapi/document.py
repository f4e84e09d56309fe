"""Reads the parts of an API document. A part that has the wrong type is treated as absent."""

import html
import re
from dataclasses import dataclass
from typing import Any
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


class ApiDocument:
    def __init__(self, root: JsonObject) -> None:
        self.root = root
        self.info = mapping(root.get("info"))
        self.operations: list[ApiOperation] = []
        self.unreadable: list[tuple[str, str]] = []  # each path or operation, and the reason
        for path, item in mapping(root.get("paths")).items():
            if not path.startswith("x-"):
                self._read_path(path, item)

    def resolve(self, value: object) -> JsonObject:
        """Follow `$ref` inside the document. The keys beside a `$ref` override those of its target."""
        found = mapping(value)
        for _step in range(_MAX_REFERENCE_CHAIN):
            reference = string(found.get("$ref"))
            if not reference:
                return found
            found = self._target(reference) | {key: item for key, item in found.items() if key != "$ref"}
        raise Unsupported(_("circular `$ref`"))

    def _target(self, reference: str) -> JsonObject:
        if not reference.startswith("#"):
            raise Unsupported(_("`$ref` to another file: {reference}", reference=reference))
        found: Any = self.root
        for part in reference[1:].removeprefix("/").split("/"):
            if isinstance(found, list):
                found = {str(index): item for index, item in enumerate(found)}
            keys = (part, unquote(part).replace("~1", "/").replace("~0", "~"))
            found = next((found[key] for key in keys if key in mapping(found)), None)
        if found is None:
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
                self.operations.append(ApiOperation(method.upper(), path, self.resolve(fields), shared))
            except Unsupported as reason:
                self.unreadable.append((f"{method.upper()} {path}", str(reason)))
