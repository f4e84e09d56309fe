"""Parses `KEY=VALUE` and `--json` into a tool's arguments, using the types in its schema."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lzcres_cli.core.decode import decode_document
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.jsontext import ExactNumber, JsonObject
from lzcres_cli.core.safe import argument_text, nearest, quoted
from lzcres_cli.formats.json_schema import Resolver, properties_of, types_of
from lzcres_cli.mcp.client.exchange import parse_json
from lzcres_cli.mcp.protocol.caller import KINDS, SECRET_VARIABLE, Caller, caller_meta
from lzcres_cli.mcp.protocol.files import MAX_FILE_BYTES, File, is_file_schema, too_large
from lzcres_cli.mcp.protocol.validation import describe_errors
from lzcres_cli.project.address import is_package_id

MAX_JSON_FILE = 16 * 1024 * 1024
_TYPE_OF = {
    bool: "boolean", int: "integer", float: "number", ExactNumber: "number", str: "string",
    list: "array", dict: "object", type(None): "null",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Given:
    """The arguments on the command line, before the tool's schema is known."""

    from_json: JsonObject
    pairs: dict[str, list[str]]


def split_package(
    words: Sequence[str], own_package: str | None, has_url: bool
) -> tuple[str | None, str, list[str]]:
    """Split `[PACKAGE] TOOL [KEY=VALUE]...`. The package may be left out in a project, or with `--url`."""
    first, *others = words
    before_tool = is_package_id(first) and bool(others) and "=" not in others[0]
    if not before_tool and first != own_package and (own_package or has_url):
        return None, first, others
    if not others or ("=" in others[0] and not is_package_id(first)):
        hint = _("Use `lzcres call PACKAGE TOOL`. In a project's folder, or with `--url`, leave out PACKAGE.")
        raise UsageError(_("Expected a package id and a tool's name."), hint)
    return first, others[0], others[1:]


def read_caller(text: str | None) -> JsonObject:
    """The `_meta` that presents `KIND:ID` as 99agent's caller."""
    if text is None:
        return {}
    kind, _colon, id = (part.strip() for part in argument_text(text).partition(":"))
    if kind not in KINDS or not id:
        message = _("Invalid caller {value}: expected KIND:ID.", value=text)
        raise UsageError(
            message, _("KIND is one of {kinds!s}, as in `--caller user:7`.", kinds=listed(KINDS))
        )
    return caller_meta(Caller(kind, id), os.environ.get(SECRET_VARIABLE))


def read_given(pairs: Sequence[str], json_option: str | None) -> Given:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        key, sign, value = _text(pair).partition("=")
        if not key or not sign:
            hint = _("Quote values that contain spaces. To pass a JSON object, use `--json`.")
            raise UsageError(_("Invalid argument {argument}: expected KEY=VALUE.", argument=pair), hint)
        values.setdefault(key, []).append(value)
    given = Given({} if json_option is None else _read_json(json_option), values)
    if re.search("[\ud800-\udfff]", json.dumps([given.from_json, values], ensure_ascii=False)):
        hint = _("Set the terminal to UTF-8, or put the arguments in a file and use `--json @FILE`.")
        raise UsageError(_("An argument is not valid UTF-8 text."), hint)
    return given


def _text(word: str) -> str:
    """Decode UTF-8, which arrives undecoded in the `C` locale. Invalid bytes are kept and rejected later."""
    with suppress(UnicodeError):
        text = argument_text(word)
        if text.count("\ufffd") == word.count("\ufffd"):
            return text
    return word


def _read_file(path: str) -> str:
    with open(path, "rb") as file:
        data = file.read(MAX_JSON_FILE + 1)
    if len(data) > MAX_JSON_FILE:
        raise UsageError(_("{path:.200} is larger than {limit:d} MiB.", path=path, limit=MAX_JSON_FILE >> 20))
    return decode_document(path, data)


def _read_json(option: str) -> JsonObject:
    text = _read_file(option[1:]) if option.startswith("@") else _text(option)
    hint = _("Pass a single JSON object. If your shell removes the quotes, use `--json @FILE`.")
    try:
        value = parse_json(text)
    except ValueError as error:
        raise UsageError(
            _("The value of `--json` is not valid JSON: {reason!s}.", reason=error), hint
        ) from None
    if not isinstance(value, dict):
        raise UsageError(_("The value of `--json` is not a JSON object."), hint)
    return value


def typed_arguments(tool: str, schema: JsonObject, given: Given) -> JsonObject:
    """Convert the arguments to the schema's types. Raise UsageError if they do not match the schema."""
    resolver = Resolver(schema)
    branches = resolver.branches(schema)
    properties = properties_in(branches, resolver)
    # Most servers ignore unknown arguments, which would hide a typo.
    allows_extra = any(
        b.get("additionalProperties", False) is not False or "patternProperties" in b for b in branches
    )
    closed = any("properties" in branch for branch in branches) and not allows_extra
    if closed and (unknown := [key for key in given.pairs if key not in properties]):
        close = nearest(unknown[0], properties, 0.6)
        hint = did_you_mean(close) if close else _usage(tool, properties)
        message = _("Tool {tool} has no argument {key}.", tool=tool, key=unknown[0])
        raise UsageError(message, hint)
    arguments = {}
    for key, value in given.from_json.items():
        types = allowed_types(properties.get(key, []))
        if value is not None or not types or "null" in types:  # otherwise, null means "omit this argument"
            arguments[key] = value
    extra = resolver.branches(*(branch.get("additionalProperties") for branch in branches))
    for key, texts in given.pairs.items():
        arguments[key] = _value(key, texts, properties.get(key, extra), resolver)
    if errors := describe_errors(schema, arguments):
        raise UsageError("\n".join(errors[:20]), _usage(tool, properties))
    return arguments


def properties_in(branches: Sequence[JsonObject], resolver: Resolver) -> dict[str, list[JsonObject]]:
    """Return the schemas of each property that any of the branches has."""
    properties: dict[str, list[JsonObject]] = {}
    for branch in branches:
        for key, child in properties_of(branch).items():
            properties.setdefault(key, []).extend(resolver.branches(child))
    return properties


def allowed_types(branches: Sequence[JsonObject]) -> list[str]:
    """Return the types that the schemas name, or imply through `enum` and `const`."""
    found = []
    for branch in branches:
        found += types_of(branch)
        if isinstance(branch.get("enum"), list):
            found += [_TYPE_OF[type(value)] for value in branch["enum"]]
        if "const" in branch:
            found.append(_TYPE_OF[type(branch["const"])])
    return list(dict.fromkeys(found))


def _value(key: str, texts: list[str], branches: list[JsonObject], resolver: Resolver) -> Any:
    types = allowed_types(branches)
    items = resolver.branches(*(branch.get("items") for branch in branches))
    if any(map(is_file_schema, branches + items)) and all(text.startswith("@") for text in texts):
        files = [_attached(text.removeprefix("@")).as_argument() for text in texts]
        return files if "array" in types or len(files) > 1 else files[0]
    first = _scalar(texts[0], types)
    is_complete = _TYPE_OF[type(first)] in types or texts[0].lstrip().startswith("[")
    if "array" in types and (len(texts) > 1 or not is_complete):
        return [_scalar(text, allowed_types(items)) for text in texts]
    if len(texts) > 1:
        raise UsageError(_("{key} was given more than once, but it is not an array.", key=key))
    return first


def _attached(name: str) -> File:
    path = Path(name).expanduser()
    if not path.is_file():
        raise UsageError(_("{path:.200} is not a regular file.", path=name))
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{quoted(name, 200)}: {too_large()}")
    return File(argument_text(path.name), path.read_bytes())


def _scalar(text: str, types: list[str]) -> Any:
    """Parse the text as JSON if the result has an allowed type. Otherwise, keep it as a string."""
    if "boolean" in types and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if (
        {"integer", "number"} & set(types)
        and "string" not in types
        and re.fullmatch(r"[-+]?[0-9]{1,99}", text)
    ):
        return int(text)
    try:
        value = parse_json(text)
    except ValueError:
        return text
    kind = _TYPE_OF[type(value)]
    allowed = not types or kind in types or (kind == "integer" and "number" in types)
    return value if allowed and kind != "string" else text


def _usage(tool: str, properties: dict[str, list[JsonObject]]) -> str:
    if not properties:
        return _("Tool {tool} declares no arguments.", tool=tool)
    pairs = (f"{key}={'|'.join(allowed_types(each)) or '...'}" for key, each in list(properties.items())[:30])
    return _("Tool {tool} accepts {arguments!s}.", tool=tool, arguments=listed(pairs))
