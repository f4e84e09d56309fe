"""Validates a value against a server's schema, with a time limit. It says what it could not check."""

import copy
import itertools
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from lzcres_cli.core import jsontext
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.json_schema import SchemaPath, is_number, types_of, walk
from lzcres_cli.mcp.protocol.formats import ENFORCED

MAX_SECONDS = 1  # CPU time; nested references can make validation exponential
_MAX_ERRORS = 100
_PATTERN_PROPERTIES = "lzcres/patternProperties"
_Keyword = Callable[[Any, Any, Any, JsonObject], Any]


@dataclass(slots=True)
class Verdict:
    """The value is known to be valid only if there are no errors, and nothing was left unchecked."""

    errors: list[ValidationError] = field(default_factory=list)
    stopped: str = ""  # why the check did not finish
    skipped: set[str] = field(default_factory=set)  # the keywords that cannot be checked within the limit

    def worst_error(self) -> tuple[SchemaPath, str] | None:
        """Return the place and the constraint of the most relevant error, without quoting the value."""
        error = best_match(self.errors)
        if error is None:
            return None
        return tuple(map(str, error.absolute_path)), f"{error.validator}: {error.validator_value}"


_deadline: ContextVar[float] = ContextVar("deadline")
_skipped: ContextVar[set[str]] = ContextVar("skipped")


def validate(schema: JsonObject, value: object, check_formats: bool = False) -> Verdict:
    verdict = Verdict()
    _deadline.set(time.thread_time() + MAX_SECONDS)
    _skipped.set(verdict.skipped)
    try:
        validator = _limited(validators.validator_for(schema, Draft202012Validator), check_formats)
        # The empty registry stops jsonschema from fetching a remote `$ref`.
        errors = validator(_without_unbounded_keywords(schema), registry=Registry()).iter_errors(value)
        for error in itertools.islice(errors, _MAX_ERRORS):
            verdict.errors.append(error)
    except TimeoutError:
        verdict.stopped = _("The check took more than {seconds:g} s.", seconds=MAX_SECONDS)
    except RecursionError:
        verdict.stopped = _("The schema or the value is nested too deeply.")
    except Exception:  # an invalid schema can raise any exception
        verdict.stopped = _("The schema is invalid, or refers to a definition that it does not contain.")
    return verdict


def schema_errors(schema: JsonObject, value: object) -> list[ValidationError]:
    """The errors that were found. To report that a value is valid, use `validate`."""
    return validate(schema, value).errors


@cache
def _limited(dialect: Any, check_formats: bool) -> Any:
    """The validator class of a dialect, with each keyword subject to the time limit."""

    def bounded(check: _Keyword) -> _Keyword:
        def run(validator: Any, rule: Any, instance: Any, parent: JsonObject) -> Any:
            if time.thread_time() > _deadline.get():
                raise TimeoutError
            return check(validator, rule, instance, parent)

        return run

    keywords = {
        **dialect.VALIDATORS,
        "pattern": _pattern,
        "uniqueItems": _unique_items,
        _PATTERN_PROPERTIES: _pattern_properties,
    }
    if check_formats:
        keywords["format"] = _format
    return validators.extend(dialect, {name: bounded(check) for name, check in keywords.items()})  # type: ignore[no-untyped-call]


def _without_unbounded_keywords(schema: JsonObject) -> JsonObject:
    """Return a copy without the keywords that would bypass the time limit."""
    schema = copy.deepcopy(schema)
    for _path, each in walk(schema):
        each.pop("$schema", None)  # jsonschema would switch back to its default validator
        if each.pop("patternProperties", None):  # jsonschema matches these patterns with `re`
            each["additionalProperties"] = True
            each[_PATTERN_PROPERTIES] = True
    return schema


def _pattern_properties(_validator: object, _rule: object, instance: object, _parent: JsonObject) -> None:
    if isinstance(instance, dict) and instance:
        _skipped.get().add("patternProperties")


def _pattern(_validator: object, pattern: str, instance: object, _parent: JsonObject) -> Iterator[Exception]:
    if not isinstance(instance, str):
        return
    matches = _matcher(pattern)
    if matches is None:
        _skipped.get().add(f"pattern: {pattern}")
    elif not matches(instance):
        yield ValidationError(f"the text does not match {pattern!r}")


def _unique_items(
    _validator: object, unique: bool, instance: object, _parent: JsonObject
) -> Iterator[Exception]:
    """jsonschema compares each item with every other, which takes too long for a long list."""
    if unique and isinstance(instance, list) and len(set(map(_hashable, instance))) < len(instance):
        yield ValidationError("the items are not unique")


def _hashable(value: object) -> object:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return is_number(value), value  # in Python, True equals 1


def _format(_validator: object, name: str, instance: object, _parent: JsonObject) -> Iterator[Exception]:
    if isinstance(instance, str) and name in ENFORCED and not ENFORCED[name](instance):
        yield ValidationError(f"the text is not a valid {name}")


@lru_cache(maxsize=64)
def _matcher(pattern: str) -> Callable[[str], bool] | None:
    """Compile a pattern with a linear-time engine. `re` can run forever and cannot be interrupted."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema  # slow, and few schemas need it

    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except (SchemaError, TypeError, ValueError):  # for example, the engine does not support lookahead
        return None


def describe_errors(schema: JsonObject, value: object, name: str = "arguments") -> list[str]:
    """Return one message for each validation error. `name` is what to call the top-level value."""
    return list(dict.fromkeys(_describe(error, name) for error in schema_errors(schema, value)))


def _describe(error: ValidationError, name: str) -> str:
    fields = {"key": ".".join(map(str, error.absolute_path)) or name, "value": _json(error.instance)}
    causes = error.context or [error]  # `anyOf` and `oneOf` have an error for each branch
    others = [e for e in causes if e.validator != "type" or e.absolute_path != error.absolute_path]
    if not others:
        types = dict.fromkeys(kind for e in causes for kind in types_of({"type": e.validator_value}))
        return _("Invalid value {value} for {key}: expected type {types}.", **fields, types="|".join(types))
    if error.context:
        return _describe(best_match(others), name)
    expected = error.validator_value
    instance = error.instance
    if error.validator == "required" and isinstance(expected, list) and isinstance(instance, dict):
        missing = (".".join(map(str, [*error.absolute_path, key])) for key in expected if key not in instance)
        return _("Missing required fields: {keys!s}.", keys=listed(missing))
    if error.validator == "enum" and isinstance(expected, list):
        choices = listed(map(_json, expected[:20]))
        return _("Invalid value {value} for {key}: expected one of {choices!s}.", **fields, choices=choices)
    constraint = f"{error.validator}: {_json(expected)}"
    return _(
        "Invalid value {value} for {key}: the schema requires {constraint}.", **fields, constraint=constraint
    )


def _json(value: object) -> str:
    return jsontext.dumps(value, ensure_ascii=False)
