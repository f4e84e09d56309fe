"""Finds the arguments of an operation, and where each goes in the request."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from lzcres_cli.author.openapi.document import (
    ApiDocument,
    ApiOperation,
    Unsupported,
    is_true,
    mapping,
    name_in,
    sequence,
    string,
)
from lzcres_cli.author.openapi.names import words
from lzcres_cli.author.openapi.schemas import (
    Converter,
    TooLarge,
    flatten,
    infer_types,
    is_file,
    is_open,
    writable_fields,
)
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.net import HEADER_NAME
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.project.server_file.argument import BODY_METHODS, is_reserved_header
from lzcres_cli.project.server_file.operation import PLACEHOLDER

_JSON = "application/json"
_FORM = "application/x-www-form-urlencoded"
_MULTIPART = "multipart/form-data"
_FILE: JsonObject = {"type": "string", "format": "binary"}
_SEPARATORS = {
    "csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "spaceDelimited": " ", "pipeDelimited": "|",
}  # fmt: skip
_SPANS_SEGMENTS = re.compile(r"(?i)(file_?|dir_?|tree_?)?path|.*[:=].*[*+]\)?|\*.*|.*[*+]|.*:path")
_HAS_SLASHES = re.compile(
    r"(\w+_)?(path|dir|directory|url|uri|cidr|(branch|ref|tag)(_?name)?)|basehead|base|head|archive|mime_?type"
)
_SAYS_SLASHES = re.compile(
    r"(?i)(url|uri|percent)[- ]?(en|es)|%2F|\bslash|\bbranch\b|\bgit ref"
    r"|\bpath (of|to)\b|\bof the path\b|路径|分支|斜杠"
)
_SAYS_EMPTY = re.compile(r"(?i)\bempty\b|为空|留空")
_MAX_ARGUMENTS = 300
_MAX_DEPTH = 5


@dataclass(slots=True)
class ApiArgument:
    name: str  # in the request
    place: str
    schema: JsonObject
    required: bool = False
    options: JsonObject = field(default_factory=dict)
    is_file: bool = False


class Request:
    """The request of one operation. Raises `Unsupported` if a tool cannot send it."""

    def __init__(self, document: ApiDocument, operation: ApiOperation, credentials: set[str]) -> None:
        self._document = document
        self._operation = operation
        self._credentials = credentials
        self.media_type = _JSON
        self._is_open = False
        self.left_out: list[str] = []  # optional parameters that a tool cannot send
        resolved = map(
            document.resolve, operation.shared_parameters + sequence(operation.fields.get("parameters"))
        )
        parameters = {(string(each.get("in")), name_in(each)): each for each in resolved}
        self.path, self.arguments = self._path_arguments(parameters)
        for (place, name), parameter in parameters.items():
            self.arguments += self._parameter(place, name, parameter)
        self.arguments += self._body(parameters)
        if len(self.arguments) > _MAX_ARGUMENTS:
            raise Unsupported(_("more than 300 arguments"))

    def fields(self, budget: int) -> JsonObject:
        """The tool's `body`, `required` and `arguments`, with at most `budget` nested schemas."""
        keep_null = "json" in self.media_type  # null clears a field, and a form cannot carry it
        for depth in range(_MAX_DEPTH if budget else 0, -1, -1):
            with suppress(TooLarge):
                converter = Converter(self._document, depth, budget)
                schemas = [self._converted(converter, each, keep_null) for each in self.arguments]
                break
        default_place = "body" if self._operation.method in BODY_METHODS else "query"
        arguments: JsonObject = {}
        required = []
        for argument, schema in zip(self.arguments, schemas, strict=True):
            name = _legal_name(argument, arguments)
            usual = "path" if f"{{{argument.name}}}" in self.path else default_place
            place = {} if argument.place == usual else {"in": argument.place}
            alias = {} if name == argument.name or argument.place == "whole-body" else {"as": argument.name}
            arguments[name] = place | alias | schema | argument.options
            if argument.required and argument.place != "path":
                required.append(name)
        result = {
            "body": self.media_type != _JSON and self.media_type,
            "open_body": self._is_open,
            "required": required,
            "arguments": arguments,
        }
        return {key: value for key, value in result.items() if value}

    def _converted(self, converter: Converter, argument: ApiArgument, keep_null: bool) -> JsonObject:
        schema = converter.convert(argument.schema, keep_null)
        if not argument.is_file:
            return schema
        about = {"description": schema["description"]} if "description" in schema else {}
        return (
            {"type": "array", "items": dict(_FILE)} if "array" in infer_types(argument.schema) else _FILE
        ) | about

    def _path_arguments(self, parameters: dict[tuple[str, str], JsonObject]) -> tuple[str, list[ApiArgument]]:
        """Return the path and its arguments. In `/frame?src={src}`, `src` becomes a query argument."""
        path, _mark, query = self._operation.path.partition("?")
        fixed = []
        for pair in filter(None, query.split("&")):
            name, _sign, value = pair.partition("=")
            if placeholder := PLACEHOLDER.fullmatch(value):
                declared = parameters.pop(("path", placeholder[1]), None) or parameters.get(
                    ("query", name), {}
                )
                parameters["query", name] = {"required": True} | declared
            else:
                fixed.append(pair)
        path = re.sub(
            r"(?<=/):(\w+)", lambda m: f"{{{m[1]}}}" if ("path", m[1]) in parameters else m[0], path
        )
        path += "?" + "&".join(fixed) if fixed else ""
        if (
            re.search(r"[{}\s\\]|(?:^|/)\.\.?(?:/|$)|^//", PLACEHOLDER.sub("x", path))
            or not path.isprintable()
        ):
            raise Unsupported(_("invalid path"))
        arguments = []
        for name in dict.fromkeys(PLACEHOLDER.findall(path)):
            bare = re.split(r"[:=]", name)[0].strip("*+")
            declared = next(
                (parameters.pop(k) for k in (("path", name), ("path", bare)) if k in parameters), {}
            )
            schema = self._schema(declared)
            options = self._path_options(name, schema) if "string" in infer_types(schema) else {}
            if "object" in infer_types(schema):
                options |= self._object_separator(declared, bare)
            path = path.replace(f"{{{name}}}", _prefix(declared, schema, bare) + f"{{{name}}}")
            arguments.append(ApiArgument(name, "path", schema, options=options))
        return path, arguments

    def _path_options(self, name: str, schema: JsonObject) -> JsonObject:
        """`slashes` and `empty`, for a path argument that needs them."""
        description = string(schema.get("description"))
        options: JsonObject = {}
        if _SPANS_SEGMENTS.fullmatch(name):
            options["slashes"] = True
        elif _HAS_SLASHES.fullmatch("_".join(words(name))) or _SAYS_SLASHES.search(description):
            options["slashes"] = "encode"
        # An empty path is the root folder: a place to create a file in, but nothing to replace or delete.
        method = self._operation.method
        if self._operation.path.endswith(f"/{{{name}}}") and "slashes" in options:
            creates = method == "POST" and words(self._operation.description)[:1] in (["create"], ["upload"])
            if creates or (method == "GET" and _SAYS_EMPTY.search(description)):
                options["empty"] = True
        return options

    def _schema(self, parameter: JsonObject) -> JsonObject:
        """A parameter's schema. In Swagger 2, its keywords are on the parameter itself."""
        content = next(iter(mapping(parameter.get("content")).values()), None)
        schema = {} if content else flatten(self._document, parameter.get("schema") or parameter)
        if not schema or not (infer_types(schema) or "anyOf" in schema):
            schema = flatten(self._document, {"type": "string"})
        return schema | {
            "description": parameter.get("description") or schema.get("description"),
            "nullable": False,
        }

    def _parameter(self, place: str, name: str, parameter: JsonObject) -> Iterator[ApiArgument]:
        required = is_true(parameter.get("required"))
        if place == "querystring":  # OpenAPI 3.2: one schema for the whole query
            content = mapping(mapping(parameter.get("content")).get(_FORM))
            yield from self._fields(flatten(self._document, content.get("schema")), "query", required)
        elif not name or (place != "path" and name.lower() in self._credentials):
            return
        elif place == "cookie" and required:
            raise Unsupported(_("requires the cookie {name}", name=name))
        elif place == "cookie":
            self.left_out.append(name)
        elif place == "query":
            schema = self._schema(parameter)
            yield ApiArgument(name, place, schema, required, self._separator(parameter, schema))
        elif place == "header" and _is_free_header(name):
            schema = self._schema(parameter)
            options = self._object_separator(parameter, name) if "object" in infer_types(schema) else {}
            yield ApiArgument(name, place, schema, required, options)

    def _object_separator(self, parameter: JsonObject, name: str) -> JsonObject:
        """For an object in a path or a header."""
        if is_true(parameter.get("explode")):
            raise _unsupported_style(name, "explode")
        return {"separator": ","}

    def _separator(self, parameter: JsonObject, schema: JsonObject) -> JsonObject:
        """The `separator` option of a list or an object in a query or a form, if it needs one."""
        style = string(parameter.get("style"))
        kinds = infer_types(schema)
        is_exploded = is_true(parameter.get("explode", style in ("", "form")))
        separator = None
        if style == "deepObject" and "array" not in kinds:
            separator = "[]"
        elif "array" in kinds and "swagger" in self._document.root:
            separator = _SEPARATORS.get(string(parameter.get("collectionFormat")) or "csv")
        elif not is_exploded and {"array", "object"} & set(kinds):
            separator = _SEPARATORS.get(style, ",")
        return {"separator": separator} if separator else {}

    def _body(self, parameters: dict[tuple[str, str], JsonObject]) -> list[ApiArgument]:
        body = self._document.resolve(self._operation.fields.get("requestBody")) or self._swagger_body(
            parameters
        )
        content = {_media_type(key): each for key, each in mapping(body.get("content")).items()}
        is_required = is_true(body.get("required"))
        if not content or (self._operation.method in ("GET", "HEAD") and not is_required):
            return []
        media_type = min(content, key=_preference)
        media = self._document.resolve(content[media_type])
        schema = flatten(self._document, media.get("schema"))
        may_be_empty = body.get("required") is False
        is_json = "json" in media_type or media_type == "*/*"
        self.media_type = (
            _JSON if is_json and "*" in media_type else media_type.replace("text/*", "text/plain")
        )
        description = body.get("description") or schema.get("description")
        if media_type in (_FORM, _MULTIPART):
            if fields := self._form_fields(schema, mapping(media.get("encoding")), not may_be_empty):
                return fields
            if media_type == _MULTIPART:
                raise Unsupported(_("a multipart body that names no fields"))
            schema["type"] = "object"
        elif is_json and not is_file(self._document, schema):
            fields = [] if "anyOf" in schema else list(self._fields(schema, "body", not may_be_empty))
            if fields and "object" in infer_types(schema):
                self._is_open = is_open(schema)
                return fields
        elif _is_text(media_type):
            schema = flatten(self._document, {"type": "string"})
        elif media_type.startswith("multipart/"):
            raise Unsupported(_("a multipart body that names no fields"))
        else:
            self.media_type = media_type if len(content) == 1 and not is_json else "*/*"
            schema = flatten(self._document, {"type": "string", "description": description})
            return [ApiArgument("file", "whole-body", schema, not may_be_empty, is_file=True)]
        if "anyOf" in schema and schema["properties"]:
            schema["required"] = []
        return [ApiArgument("body", "whole-body", schema | {"description": description}, is_required)]

    def _form_fields(self, schema: JsonObject, encodings: JsonObject, required: bool) -> list[ApiArgument]:
        fields = list(self._fields(schema, "body", required))
        self._is_open = bool(fields) and is_open(schema)
        for each in fields:
            encoding = mapping(encodings.get(each.name))
            is_typeless = not infer_types(each.schema) and "anyOf" not in each.schema
            # Since OpenAPI 3.1, a part without a type is a file.
            each.is_file = is_file(self._document, each.schema) or (
                is_typeless and self.media_type == _MULTIPART
            )
            if not each.is_file:
                each.options = self._separator(encoding or each.schema, each.schema)
        return fields

    def _swagger_body(self, parameters: dict[tuple[str, str], JsonObject]) -> JsonObject:
        """Convert Swagger 2's `body` and `formData` parameters to a request body."""
        consumes = self._operation.fields.get("consumes") or self._document.root.get("consumes")
        media_types = [each for each in sequence(consumes) if string(each)]
        form = {name: each for (place, name), each in parameters.items() if place == "formData"}
        bodies = {name: each for (place, name), each in parameters.items() if place == "body"}
        if form:
            multipart = _MULTIPART in media_types and _FORM not in media_types
            multipart = multipart or any(each.get("type") == "file" for each in form.values())
            return {"content": {_MULTIPART if multipart else _FORM: {"schema": {"properties": form}}}}
        if not bodies:
            return {}
        body = next(iter(bodies.values()))
        schema = body.get("schema") or body
        if len(bodies) > 1:  # not allowed, but some generators list each field as a body
            fields = {name: mapping(each.get("schema")) | each for name, each in bodies.items()}
            schema = {"properties": fields}
        required = {"required": True} if is_true(body.get("required")) else {}
        content = {each: {"schema": schema} for each in media_types or [_JSON]}
        return {"description": body.get("description"), "content": content} | required

    def _fields(self, schema: JsonObject, place: str, required: bool) -> Iterator[ApiArgument]:
        for name, each in writable_fields(self._document, schema).items():
            if name:
                yield ApiArgument(name, place, each, required and name in schema["required"])


def _prefix(parameter: JsonObject, schema: JsonObject, name: str) -> str:
    """What the `matrix` or `label` style puts before a value in a path."""
    style = string(parameter.get("style"))
    if style not in ("matrix", "label"):
        return ""
    if is_true(parameter.get("explode")) and {"array", "object"} & set(infer_types(schema)):
        raise _unsupported_style(name, style)
    return f";{name}=" if style == "matrix" else "."


def _unsupported_style(name: str, style: str) -> Unsupported:
    return Unsupported(_("{name} has a style that cannot be sent: {style}", name=name, style=style))


def _is_free_header(name: str) -> bool:
    negotiated = name.lower() in ("accept", "accept-encoding")
    return bool(HEADER_NAME.fullmatch(name)) and not is_reserved_header(name) and not negotiated


def _media_type(text: str) -> str:
    """Without its parameters. Documents also have keys such as `json`, which name no type."""
    name = text.partition(";")[0].strip().lower()
    return name if re.fullmatch(r"[!-~]+/[!-~]+", name) else "*/*"


def _is_text(media_type: str) -> bool:
    return bool(
        re.fullmatch(r"text/[\w.+*-]+|application/[\w.+-]*(xml|yaml|toml|sql|graphql|script)", media_type)
    )


def _preference(media_type: str) -> tuple[bool, ...]:
    """Sort JSON first, then forms, then text."""
    is_json = "json" in media_type or media_type == "*/*"
    return (
        media_type != _JSON,
        not is_json,
        media_type != _FORM,
        not _is_text(media_type),
        media_type != _MULTIPART,
    )


def _legal_name(argument: ApiArgument, taken: JsonObject) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "_", argument.name)[:50]
    if name != argument.name:
        name = name.strip("_.") or f"value_{short_hash(argument.name)}"
    place = argument.place.replace("whole-body", "request")
    options = (name, f"{place}_{name}", f"{name}_{short_hash(argument.place, argument.name)}")
    return next(option for option in options if option not in taken)
