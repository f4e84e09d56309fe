"""Fills saved values into a step, and compares its outcome with what it expects."""

import math
import re
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from lzcres_cli.author.scenarios.outcome import StepOutcome, as_text
from lzcres_cli.core import jsontext
from lzcres_cli.core.i18n import _
from lzcres_cli.formats.json_schema import is_number
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import Timestamp
from lzcres_cli.project.tests import ANY, RULES_OUT, VARIABLE

SavedValues = dict[str, Any]
_WILDCARD = f"${{{ANY}}}"
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,9})?")


class ExpectationFailed(Exception):
    """A step did not get what it expects. `got` is outside text, to be masked before it is shown."""

    def __init__(self, expected: str, got: object, reason: str = "", hint: str = "") -> None:
        self.expected = expected
        self.got = got
        self.reason = reason  # if the two do not show it
        self.hint = hint


def fill(node: Node, saved: SavedValues) -> Any:
    """A YAML value as JSON. A saved value that is alone in a string keeps its type."""
    value = node.value
    if isinstance(value, dict):
        return {key: fill(child, saved) for key, child in value.items()}
    if isinstance(value, list):
        return [fill(child, saved) for child in value]
    if isinstance(value, str):
        if value == _WILDCARD and ANY not in saved:
            return value
        whole = VARIABLE.fullmatch(value)
        return saved[whole[2]] if whole and not whole[1] else fill_text(node, saved)
    if is_number(value) and _JSON_NUMBER.fullmatch(node.raw):
        return jsontext.loads(node.raw)  # the reader rounds numbers as JavaScript does
    not_json = isinstance(value, Timestamp) or (isinstance(value, float) and not math.isfinite(value))
    return node.raw if not_json else value


def fill_text(node: Node, saved: SavedValues, escape: Callable[[str], str] = str) -> str:
    return VARIABLE.sub(
        lambda match: match[0][1:] if match[1] else escape(as_text(saved[match[2]])), node.raw
    )


def check(step: Node, outcome: StepOutcome, saved: SavedValues) -> None:
    """Raise ExpectationFailed unless the outcome is as expected."""
    expect = step.entries["expect"].entries if step.get("expect") else {}
    shown = outcome.text or outcome.result
    expects_error = "error" in expect and expect["error"].value is True
    if outcome.is_error != expects_error:
        raise ExpectationFailed(_("no error") if outcome.is_error else _("an error"), shown)
    if outcome.is_error:
        _check_own_error(expect, outcome)
    if "result" in expect:
        _check_result(fill(expect["result"], saved), outcome)
    for node in _listed(expect.get("contains")):
        _check_contains(fill_text(node, saved), outcome)
    for node in _listed(expect.get("not_contains")):
        _check_lacks(fill_text(node, saved), outcome)
    if "matches" in expect:
        _check_matches(fill_text(expect["matches"], saved, re.escape), outcome)


def values_to_save(step: Node, outcome: StepOutcome) -> Iterator[tuple[str, Any]]:
    """Yield each name and its value. Raises ExpectationFailed at the first that the outcome lacks."""
    save = step.get("save")
    if save is None:
        return
    for name, path in save.entries.items():
        if re.search(r"(?:^|[.\[])-[0-9]", path.raw):  # it counts from the end
            _require_whole(outcome, _("a value to save at {path}", path=path.raw))
        yield name, _look_up(outcome.result, path.raw)


def _listed(node: Node | None) -> list[Node]:
    if node is None:
        return []
    return node.items or [node]


def _check_own_error(expect: dict[str, Node], outcome: StepOutcome) -> None:
    """An error that may have another cause counts only if the step says which error it means."""
    expected = _("the tool's own error")
    if outcome.outage:
        raise ExpectationFailed(expected, outcome.text, outcome.outage, _("Run `lzcres probe` for details."))
    if outcome.doubt and not expect.keys() & {"contains", "matches", "result"}:
        hint = _("If this is the error that you expect, add `contains` with a part of its text.")
        raise ExpectationFailed(expected, outcome.text, outcome.doubt, hint)


def _require_whole(outcome: StepOutcome, expected: str) -> None:
    """A part of a result cannot show that something is absent."""
    if outcome.incomplete:
        reason = _("The result is truncated or binary, so this was not checked.")
        hint = _("Ask for less, with a filter or a smaller page.")
        raise ExpectationFailed(expected, outcome.text or outcome.result, reason, hint)


def _check_result(wanted: Any, outcome: StepOutcome) -> None:
    if _has_empty_list(wanted):
        _require_whole(outcome, f"result = {_json(wanted)}")
    found = _unwrapped(outcome.result, wanted if isinstance(wanted, dict) else ())
    if difference := _first_difference(wanted, found, "result"):
        raise difference


def _has_empty_list(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_empty_list, value.values()))
    return isinstance(value, list) and (not value or any(map(_has_empty_list, value)))


def _check_contains(text: str, outcome: StepOutcome) -> None:
    expected = _("a result with {text:.200}", text=text)
    shown = outcome.text or outcome.result
    if not text:
        raise ExpectationFailed(expected, shown, _("The saved value is empty, so this checks nothing."))
    if not any(text in each for each in outcome.texts):
        raise ExpectationFailed(expected, shown)


def _check_lacks(text: str, outcome: StepOutcome) -> None:
    expected = _("a result without {text:.200}", text=text)
    if any(text in each for each in outcome.texts):
        raise ExpectationFailed(expected, outcome.text or outcome.result)
    _require_whole(outcome, expected)


def _check_matches(pattern: str, outcome: StepOutcome) -> None:
    expected = _("a result that matches {pattern:.200}", pattern=pattern)
    shown = outcome.text or outcome.result
    rules_out = RULES_OUT.search(pattern)
    if rules_out:
        _require_whole(outcome, expected)
    elif re.search(pattern, ""):
        raise ExpectationFailed(expected, shown, _("The saved value is empty, so this checks nothing."))
    # A pattern such as `^(?!.*Milk)` only says what is absent, and some part of any result would match it.
    is_negative = re.search(pattern, "") and ("(?!" in pattern or "[^" in pattern)
    holds = all if is_negative else any
    if not holds(re.search(pattern, each) for each in outcome.texts):
        raise ExpectationFailed(expected, shown)


def _unwrapped(result: Any, keys: Any) -> Any:
    """The Python SDK wraps a value that is not an object in `result`, which a scenario may leave out."""
    wrapped = isinstance(result, dict) and list(result) == ["result"] and "result" not in keys
    return result["result"] if wrapped else result


def _look_up(result: Any, path: str) -> Any:
    parts = re.findall(r"[^.\[\]]+", path)
    value = _unwrapped(result, parts[:1])
    for part in parts:
        try:
            value = value[int(part)] if isinstance(value, list) else value[part]
        except (KeyError, IndexError, TypeError, ValueError):
            raise ExpectationFailed(_("a value to save at {path}", path=path), result) from None
    return value


def _first_difference(wanted: Any, found: Any, path: str) -> ExpectationFailed | None:
    """Mappings may have more keys, and lists more items in any order, but `[]` means an empty list."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            if key not in found:
                return ExpectationFailed(f"{path}.{key} = {_json(value)}", found)
            if difference := _first_difference(value, found[key], f"{path}.{key}"):
                return difference
        return None
    if isinstance(wanted, list) and isinstance(found, list) and wanted:
        if _has_items(wanted, found):
            return None
        expected = _("{path!s} with the items {items!s}", path=path, items=as_text(wanted))
        return ExpectationFailed(expected, found)
    if wanted == _WILDCARD or _equal(wanted, found):
        return None
    return ExpectationFailed(f"{path} = {_json(wanted)}", _json(found) if isinstance(found, str) else found)


def is_subset(wanted: object, found: object) -> bool:
    return _first_difference(wanted, found, "") is None


def _equal(wanted: object, found: object) -> bool:
    """`1.50` equals `1.5`, but no digit is rounded away."""
    if is_number(wanted) and is_number(found):
        try:
            return Decimal(_json(wanted)) == Decimal(_json(found))
        except InvalidOperation:  # the exponent is too large
            return _json(wanted) == _json(found)
    return type(wanted) is type(found) and wanted == found


def _json(value: object) -> str:
    return jsontext.dumps(value, ensure_ascii=False)


def _has_items(wanted: list[Any], found: list[Any]) -> bool:
    """Whether each wanted item matches an item of its own (a bipartite matching)."""
    candidates = [
        [i for i, item in enumerate(found) if not _first_difference(each, item, "")] for each in wanted
    ]
    taken: dict[int, int] = {}

    def assign(number: int, tried: set[int]) -> bool:
        for index in sorted(candidates[number], key=taken.__contains__):
            if index not in tried:
                tried.add(index)
                if index not in taken or assign(taken[index], tried):
                    taken[index] = number
                    return True
        return False

    return all(assign(number, set()) for number in range(len(wanted)))
