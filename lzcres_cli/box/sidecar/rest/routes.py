"""Keeps the arguments of a call from turning it into another operation of the API."""

import re
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import parse_qsl, unquote

from lzcres_cli.project.server_file.operation import Operation, Route

_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_WILDCARD = re.compile(r"(\{\}|\*)")
_NEUTRAL = "\0"  # a value that is part of no route


class Routes:
    """Every route that a file knows. Other tools count too, because a client may have denied them."""

    def __init__(self, operations: list[Operation], excluded: Iterable[Route], base: str) -> None:
        """`base` is the path of the API. An excluded route counts below that of any tool, too."""
        self._base = base
        bases = {self._base_of(each) for each in operations} | {base.rstrip("/")}
        excluded = [each._replace(path=start + each.path) for each in excluded for start in bases]
        operations = [each._replace(path=self._base_of(each) + each.path) for each in operations]
        spanning = {prefix for each in operations for prefix in _spanning_prefixes(each)}
        self._patterns = [_Pattern(each, spanning) for each in excluded]
        self._patterns += [_Pattern(each.route, spanning, each) for each in operations]

    def _base_of(self, operation: Operation) -> str:
        return (self._base if operation.base is None else operation.base).rstrip("/")

    def reach_another(self, operation: Operation, path: str, query: str) -> bool:
        """Whether the request fits a route that it would not fit with other values."""
        base = self._base_of(operation)
        template, _sign, fixed = (base + operation.path).partition("?")
        # A suffix of a file's path belongs to its name, and is not a format.
        formats = all(each.slashes != "keep" for each in operation.arguments.values())
        actual = _readings(base + path, formats)
        neutral = _readings(_PLACEHOLDER.sub(_NEUTRAL, template), formats)
        # Comparing the start rules out most routes quickly.
        near = [each for reading in actual for each in self._patterns if reading.startswith(each.start)]
        for pattern in near:
            if pattern.method not in (_routed_as(operation.method), "*") or not pattern.fits(actual):
                continue
            if not pattern.fits(neutral):
                return True
            if not pattern.harmless and pattern.query <= _pairs(query) and not pattern.query <= _pairs(fixed):
                return True
        return False


class _Pattern:
    """Matches the paths of a route. Its query may choose the operation, as in `/api?action=delete`."""

    def __init__(self, route: Route, spanning: set[str], tool: Operation | None = None) -> None:
        path, _sign, query = route.path.partition("?")
        self.method = _routed_as(route.method)
        self.query = {pair for pair in _pairs(query) if "{" not in pair[1]}
        self.harmless = tool is not None and tool.enabled and tool.read_only
        self._parts = _WILDCARD.split(_shape(path))  # text and wildcards, in turn
        self.start = self._parts[0]
        self._spanning = spanning
        arguments = tool.arguments.values() if tool else ()
        schemas = {each.key: each.schema for each in arguments if each.place == "path"}
        self._schemas = [schemas.get(each[1:-1], {}) for each in _PLACEHOLDER.findall(path)]

    def fits(self, paths: set[str]) -> bool:
        return any(map(self._regex.fullmatch, paths))

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        parts = self._parts
        pattern = re.escape(self.start)
        has_choices = self.harmless and any("enum" in schema for schema in self._schemas)
        schemas = iter(self._schemas)
        for index in range(1, len(parts), 2):
            text = re.escape(parts[index + 1])
            schema = next(schemas, {}) if parts[index] == "{}" else {}
            spans = "".join(parts[:index]) in self._spanning and schema.get("type") != "integer"
            if has_choices and isinstance(choices := schema.get("enum"), list):
                # Beside `/{sha}.{format}`, the tag `v1.2` is still a value of `/{sha}`.
                pattern += f"(?:{'|'.join(re.escape(str(each).casefold()) for each in choices)}){text}"
            elif spans or parts[index] == "*":
                pattern += f".+{text}"
            elif index + 2 < len(parts) and not has_choices:
                pattern += f"(?>[^/]+?{text})"  # atomic, so that a long value cannot make it slow
            else:
                pattern += f"[^/]+{text}"
        return re.compile(pattern)


def decoded(path: str) -> str:
    """The path as the most lenient chain of proxies and frameworks would decode it."""
    while unquote(path) != path:
        path = unquote(path)
    return path.replace("\\", "/")


def trimmed(path: str) -> str:
    """A decoded path without what some routers ignore: `;` parameters, spaces and final dots."""
    return "/".join(each.partition(";")[0].strip().rstrip(". ") for each in path.split("/"))


def _readings(path: str, formats: bool) -> set[str]:
    """The paths that a router could take this one for. With `formats`, `/all.json` may be `/all`."""
    plain = decoded(path)
    readings = {_folded(plain), _folded(trimmed(plain))}
    if formats:
        readings |= {re.sub(r"(?<=[^/])\.[^./]+$", "", each) for each in readings}
    return readings


def _folded(path: str) -> str:
    return re.sub("/+", "/", path).rstrip("/").casefold()


def _shape(template: str) -> str:
    return _folded(decoded(_PLACEHOLDER.sub("{}", template)))


def _spanning_prefixes(operation: Operation) -> list[str]:
    """The part of the path before each argument that may contain a slash."""
    keys = [each.key for each in operation.arguments.values() if each.slashes != "reject"]
    prefixes = (operation.path.partition(f"{{{key}}}")[0] for key in keys)
    return [_shape(prefix + _NEUTRAL).removesuffix(_NEUTRAL) for prefix in prefixes]


def _routed_as(method: str) -> str:
    return "GET" if method == "HEAD" else method


def _pairs(query: str) -> set[tuple[str, str]]:
    return set(parse_qsl(query.casefold(), keep_blank_values=True))
