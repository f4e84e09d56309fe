"""The manifest as it is deployed: its Go template is filled in, as the box does when it installs the app.

Only the common functions are supported. Any other action is left as it is, for `mask_template`.
"""

import base64
import hashlib
import json
import re
import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lzcres_cli.core.source import Patchwork, Text
from lzcres_cli.project.manifest.gotemplate import Action, actions
from lzcres_cli.project.manifest.manifest import Manifest, read_manifest
from lzcres_cli.project.manifest.parameters import RANDOM, Parameter
from lzcres_cli.project.project import Project

Value = str | bool | None  # None is a parameter with no value, which the box prints as `<no value>`
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|[()|]|[^\s()|]+')


def deployed_manifest(
    project: Project, given: Mapping[str, str], system: Mapping[str, Value] | None = None
) -> Manifest | None:
    """The manifest with parameter values, their defaults and the `.S` values in `system` filled in."""
    if project.manifest is None:
        return None
    values = parameter_values(project.parameters, given)
    return read_manifest(
        project.tree,
        project.manifest_path,
        project.build.profile,
        project.build.envs,
        lambda text: render(text, values, system or {}),
    )


def parameter_values(parameters: Mapping[str, Parameter], given: Mapping[str, str]) -> dict[str, Value]:
    """The value of each parameter: the given one, or else its default, or else None."""
    return {name: _value(parameter, given.get(name)) for name, parameter in parameters.items()}


def _value(parameter: Parameter, text: str | None) -> Value:
    if text is None:
        if parameter.default is None:
            return None
        text = RANDOM.sub(_random_text, parameter.default)
    return text.lower() == "true" if parameter.type == "bool" else text


def _random_text(call: re.Match[str]) -> str:
    length = int(call[1])
    return secrets.token_hex(length)[:length]


def _text(value: Any) -> str:
    if value is None:
        return ""
    return json.dumps(value) if isinstance(value, bool) else str(value)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "index": lambda mapping, key: mapping.get(key),
    "default": lambda fallback, value=None: value or fallback,
    "eq": lambda value, *others: value in others,
    "ne": lambda left, right: left != right,
    "not": lambda value: not value,
    "empty": lambda value: not value,
    "and": lambda *values: next((value for value in values if not value), values[-1]),
    "or": lambda *values: next((value for value in values if value), values[-1]),
    "ternary": lambda yes, no, condition: yes if condition else no,
    "toString": _text,
    "quote": lambda value: json.dumps(_text(value), ensure_ascii=False),
    "toJson": lambda value: json.dumps(value, ensure_ascii=False),
    "squote": lambda value: f"'{_text(value)}'",
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "substr": lambda start, end, text: text[max(start, 0) : end if end >= 0 else None],
    "trunc": lambda length, text: text[:length] if length >= 0 else text[length:],
    "b64enc": lambda text: base64.b64encode(text.encode()).decode(),
    # The box's own secret is not known. This one is just as stable, but it is not secret.
    "stable_secret": lambda seed: hashlib.sha256(seed.encode()).hexdigest()[:32],
}
_NOT_KNOWN = object()
_UNSUPPORTED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)


def _evaluate(tokens: Iterator[str], data: Mapping[str, Any], *piped: Any) -> Any:
    """Evaluate a pipeline, up to its closing parenthesis. `piped` is the result of the command before."""
    function = None
    arguments: list[Any] = []
    while (token := next(tokens, ")")) not in ("|", ")"):
        if token in _FUNCTIONS and not function and not arguments:
            function = _FUNCTIONS[token]
        elif token == "(":
            arguments.append(_evaluate(tokens, data))
        else:
            arguments.append(_operand(token, data))
    arguments += piped
    if function:
        value = function(*arguments)
    elif len(arguments) == 1:
        value = arguments[0]
    else:
        raise ValueError("unknown function")
    return _evaluate(tokens, data, value) if token == "|" else value


def _operand(token: str, data: Mapping[str, Any]) -> Any:
    if not token.startswith((".", "$.")):
        return token[1:-1] if token.startswith("`") else json.loads(token)
    root, _dot, key = token.lstrip("$")[1:].partition(".")
    if not key:
        return data[root]
    return data[root].get(key) if root in ("U", "UserParams") else data[root][key]


@dataclass(slots=True)
class _Block:
    decided: bool  # False for a block that is left as it is
    taken: bool = False  # one of its branches was chosen
    active: bool = True


def render(origin: Text, values: Mapping[str, Value], system: Mapping[str, Value]) -> Text:
    """Replace each action whose result is known, and remove the branches that are not taken."""
    text = origin.text
    template = _Template({"U": values, "UserParams": values, "S": system, "SysParams": system})
    changes: list[tuple[int, int, str]] = []
    done = 0
    for action in actions(text):
        was_active = template.is_active
        output = template.run(action)
        start = action.start
        end = action.end
        if not was_active:
            start = done
            output = ""
        elif output is None:
            done = end
            continue
        elif action.trims_before:
            start = done + len(text[done:start].rstrip())
        if action.trims_after:
            end = len(text) - len(text[end:].lstrip())
        changes.append((start, end, output))
        done = end
    return Patchwork.replacing(origin, changes)


class _Template:
    """The state of a template that is run one action at a time."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = data
        self._blocks: list[_Block] = []

    @property
    def is_active(self) -> bool:
        return all(block.active for block in self._blocks)

    def run(self, action: Action) -> str | None:
        """Return an action's output, or None if it is not known."""
        pipeline = action.pipeline
        if action.keyword == "else":
            pipeline = pipeline.removeprefix("if")
        try:
            value = _evaluate(iter(_TOKEN.findall(pipeline)), self._data)
        except _UNSUPPORTED:
            value = _NOT_KNOWN
        if action.opens_block:
            self._blocks.append(_Block(decided=action.keyword == "if" and value is not _NOT_KNOWN))
        if action.keyword:
            return self._branch(action.keyword, value is _NOT_KNOWN or bool(value))
        if value is _NOT_KNOWN:
            return None
        return "<no value>" if value is None else _text(value)

    def _branch(self, keyword: str, condition: bool) -> str | None:
        if not self._blocks or keyword in ("break", "continue"):
            return None
        block = self._blocks.pop() if keyword == "end" else self._blocks[-1]
        if not block.decided:
            return None
        block.active = condition and not block.taken
        block.taken |= block.active
        return ""
