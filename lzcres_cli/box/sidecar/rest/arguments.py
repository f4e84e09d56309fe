"""Checks a call's arguments against the tool's schema."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx2

from lzcres_cli.box.sidecar.rest.encoding import Given
from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.formats.json_schema import is_number, properties_of, walk
from lzcres_cli.mcp.protocol.files import File
from lzcres_cli.project.server_file.argument import Argument
from lzcres_cli.project.server_file.operation import Operation

_MAX_ERRORS = 10
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
_NOT_CHECKED = {"description", "title", "default", "examples", "format", "pattern", "deprecated"}


class InvalidArguments(CheckFailed):
    """The caller's mistake. The API was not called."""


@contextmanager
def rejecting_unusable_values() -> Iterator[None]:
    """Turn what a library raises for a value, such as half of a surrogate pair, into InvalidArguments."""
    try:
        yield
    except (ValueError, RecursionError, httpx2.InvalidURL):
        message = _("An argument is too long, or contains an invalid character or number.")
        raise InvalidArguments(message) from None


def checked_arguments(operation: Operation, schema: JsonObject, given: JsonObject) -> Given:
    """The arguments to send. Raises InvalidArguments with what a model needs to correct the call."""
    known = operation.arguments
    others = {name: value for name, value in given.items() if name not in known}
    for name in others:
        # A field that the tool sends under another name must not be set past its schema.
        if not operation.open_body or any(each.key == name for each in known.values()):
            raise InvalidArguments(_("The tool has no argument {name}.", name=name), _hint(name, operation))
    values = _implied(operation) | {name: value for name, value in given.items() if name in known}
    with rejecting_unusable_values():
        files = {
            name: _files(known[name], value)
            for name, value in values.items()
            if known[name].takes_files and value is not None
        }
        values = {name: value for name, value in values.items() if name not in files}
        required = [name for name in operation.required if name not in files]
        is_complete = values.keys() >= set(required)
        if not is_complete or not all(_plainly_valid(known[name].schema, values[name]) for name in values):
            values = _validated(operation, _lenient(schema | {"required": required}), values)
    declared: Given = [(known[name], value) for name, value in (values | files).items()]
    return declared + [(Argument(name, "body", name, {}), value) for name, value in others.items()]


def _implied(operation: Operation) -> JsonObject:
    """The values of required arguments that need not be given: they have a default, or only one choice."""
    values = {}
    for name in operation.required:
        if (value := operation.arguments[name].implied) is not None:
            values[name] = value
    return values


def _files(argument: Argument, value: object) -> File | list[File]:
    if _looks_like_json(value):  # some agents send an object as its text
        with suppress(ValueError):
            value = jsontext.loads(str(value))
    try:
        if "items" not in argument.schema:
            return File.read(value)
        return [File.read(item) for item in (value if isinstance(value, list) else [value])]
    except CheckFailed as error:
        raise InvalidArguments(f"{quoted(argument.name)}: {error.message}", error.hint) from None


def _hint(unknown: str, operation: Operation) -> str:
    if not operation.arguments:
        return _("It takes none.")
    if close := nearest(unknown, operation.arguments):
        return did_you_mean(close)
    return _("Its arguments are {names!s}.", names=listed(operation.arguments))


def _validated(operation: Operation, schema: JsonObject, given: JsonObject) -> JsonObject:
    # jsonschema is slow to import, and most calls do not need it.
    from lzcres_cli.mcp.protocol.validation import describe_errors, schema_errors

    def fits(name: str, value: object) -> bool:
        return not schema_errors({**schema, "required": []}, {name: value})

    values = {}
    for name, value in given.items():
        argument = operation.arguments[name]
        if value is None and not (argument.in_body and fits(name, None)):
            continue  # models send null for an argument that they mean to leave out
        values[name] = value
        if is_number(value) and not argument.in_body and argument.schema.get("type") == "string":
            values[name] = jsontext.compact(value)
        elif _looks_like_json(value) and not fits(name, value):
            with suppress(ValueError):  # some agents send an object as its text
                values[name] = jsontext.loads(value)
    # The whole check gives up on a schema that is broken or too slow, but nothing required may be missing.
    present = {"required": schema["required"]}
    if errors := describe_errors(schema, values) or describe_errors(present, values):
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
        if path:  # an object that was read from the API is often sent back with its nulls
            for name, field in properties_of(each).items():
                each["properties"][name] = {"if": {"type": "null"}, "else": field}
    return schema
