"""Checks a call's arguments against the tool's schema."""

import copy
from contextlib import suppress

from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.json_schema import properties_of, walk
from lzcres_cli.project.server_file import Operation

_MAX_ERRORS = 10
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
_NOT_CHECKED = {"description", "title", "default", "examples", "format", "pattern", "deprecated"}


class InvalidArguments(CheckFailed):
    """The caller's mistake. The API was not called."""


def checked_arguments(operation: Operation, schema: JsonObject, given: JsonObject) -> JsonObject:
    """The arguments to send. Raises InvalidArguments with what a model needs to correct the call."""
    known = operation.arguments
    if unknown := next((name for name in given if name not in known), None):
        hint = _("Its arguments are {names!s}.", names=listed(known)) if known else _("It takes none.")
        message = _("The tool has no argument {name}.", name=unknown)
        raise InvalidArguments(message, did_you_mean(close) if (close := nearest(unknown, known)) else hint)
    if given.keys() >= {*operation.required} and all(
        _plainly_valid(known[name].schema, value) for name, value in given.items()
    ):
        return given
    from lzcres_cli.mcp.protocol.validation import describe_errors, schema_errors

    schema, values = _lenient(schema), {}
    for name, value in given.items():
        in_body = "body" in known[name].place
        if value is None and (not in_body or schema_errors({**schema, "required": []}, {name: None})):
            continue  # models send null for an argument that they mean to leave out
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        values[name] = value
        if is_number and not in_body and known[name].schema.get("type") == "string":
            values[name] = jsontext.compact(value)
        elif _looks_like_json(value) and schema_errors({**schema, "required": []}, {name: value}):
            with suppress(ValueError):  # some agents send an object as its text
                values[name] = jsontext.loads(value)
    if errors := describe_errors(schema, values):
        raise InvalidArguments("\n".join(errors[:_MAX_ERRORS]))
    return values


def _looks_like_json(value: object) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(("{", "["))


def _plainly_valid(schema: JsonObject, value: object) -> bool:
    """Whether a value has the right type and nothing else is required. jsonschema takes a third of a call."""
    return schema.keys() - _NOT_CHECKED == {"type"} and schema["type"] == _SCALARS.get(type(value), "?")


def _lenient(schema: JsonObject) -> JsonObject:
    """A copy without the checks that API documents often get wrong. The API still makes its own."""
    schema = copy.deepcopy(schema)
    for path, each in list(walk(schema)):
        each.pop("pattern", None)  # written for another regular expression engine
        if "oneOf" in each and "anyOf" not in each:  # the choices often overlap
            each["anyOf"] = each.pop("oneOf")
        # An object that was read from the API is often sent back with its nulls.
        for name, field in properties_of(each).items() if path else ():
            each["properties"][name] = {"if": {"type": "null"}, "else": field}
    return schema
