"""Parses the text of an API document, as JSON or YAML, as its author meant it."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import yaml

from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable
from lzcres_cli.formats.yaml.scalars import Timestamp, typed

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
# Without quotes, `#` would start a comment.
_BARE_REFERENCE = re.compile(r"""(?m)(^[ -]*|[{,] *)(\$ref: +)(#/[^\s,}'"]+)""")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Parsed(NamedTuple):
    label: str
    text: str
    value: Any
    notes: list[str]  # about what could not be kept

    def place_of(self, written: str) -> str | None:
        """`label:line` of the first place that has this text."""
        offset = self.text.find(written)
        line = self.text.count("\n", 0, offset) + 1
        return f"{self.label}:{line}" if offset >= 0 else None


def parse(text: str, label: str) -> Parsed:
    text = _CONTROL.sub(" ", text)
    reader = _Reader(label)
    try:
        try:
            value = json.loads(text, strict=False, object_pairs_hook=_unique, parse_float=jsontext.number)
        except ValueError:
            # YAML also reads JSON that has trailing commas, and knows the line of a repeated key.
            value = reader.value(yaml.compose(_BARE_REFERENCE.sub(r'\1\2"\3"', text), _LOADER))
    except RecursionError:
        raise UsageError(_("{path:.200} is nested too deeply.", path=label)) from None
    except yaml.YAMLError as error:
        raise _invalid(text, label, error) from None
    return Parsed(label, text, value, reader.notes)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs) and any(entries[key] != value for key, value in pairs):
        raise ValueError("repeated key")
    return entries


def _invalid(text: str, label: str, error: yaml.YAMLError) -> UsageError:
    mark = getattr(error, "problem_mark", None)
    number = mark.line if mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    reason = printable(str(getattr(error, "problem", None) or error))
    hint = ""
    if line.lstrip().startswith("```"):
        reason = _("This is a Markdown code fence, not YAML.")
        hint = _("Remove this line and the closing fence.")
    elif re.match(r"[ -]*\t", line):
        reason = _("YAML does not allow a tab here.")
        hint = _("Indent with spaces.")
    message = _(
        "{path:.200} is not valid JSON or YAML (line {line:d}): {reason!s}",
        path=label,
        line=number + 1,
        reason=reason,
    )
    return UsageError(message, hint)


class _Reader:
    """Converts nodes as YAML 1.2, where `on` and dates are strings. Aliases are shared, never expanded."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._seen: dict[int, Any] = {}
        self.notes: list[str] = []

    def value(self, node: yaml.Node | None) -> Any:
        if node is None or id(node) in self._seen:
            return self._seen.get(id(node))
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _scalar(node.value)
        self._seen[id(node)] = None  # an alias inside its own anchor is null
        if isinstance(node, yaml.SequenceNode):
            self._seen[id(node)] = [self.value(item) for item in node.value]
        else:
            self._seen[id(node)] = self._mapping(node.value)
        return self._seen[id(node)]

    def _mapping(self, pairs: Iterable[tuple[yaml.Node, yaml.Node]]) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, item in pairs:
            if isinstance(key.value, str):
                value = self.value(item)
                result[key.value] = (
                    self._joined(key, result[key.value], value) if key.value in result else value
                )
        merged = result.pop("<<", None)
        bases = merged if isinstance(merged, list) else [merged]
        for base in bases:
            if isinstance(base, dict):
                result = base | result
        return result

    def _joined(self, key: yaml.Node, first: Any, second: Any) -> Any:
        """The value of a repeated key. A path is often written once for each of its methods."""
        both_mappings = isinstance(first, dict) and isinstance(second, dict)
        is_whole = (
            first.keys().isdisjoint(second) if both_mappings else first is second or _same(first, second)
        )
        if not is_whole:
            place = f"{self._label}:{key.start_mark.line + 1}"
            self.notes.append(
                _("{place!s}: {key} is repeated, and this one wins.", place=place, key=key.value)
            )
        return first | second if both_mappings else second


def _same(first: object, second: object) -> bool:
    """Only scalars are compared, since aliases can make a list huge."""
    return not isinstance(first, dict | list) and first == second


def _scalar(text: str) -> object:
    value = typed(text)
    if isinstance(value, float) and re.fullmatch(r"-?[0-9]+\.[0-9]+", text):
        return jsontext.number(text)  # `1.10` may be a version, in a list of texts
    return text if isinstance(value, Timestamp) else value
