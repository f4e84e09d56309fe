"""A small type language for JSON, and a checker that reads it as each official SDK does.

A dict is an object whose keys are optional unless they end in `!`, and `[shape]` is an array. The
SDKs differ in two general ways: only Python accepts null for an optional field, and only Python
converts scalars, such as `"true"` to a boolean. Other differences are declared with `ByClient`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

TYPESCRIPT: Final = "TypeScript SDK"
PYTHON: Final = "Python SDK"
PYTHON_1: Final = "Python SDK 1.x"
ABSENT: Final = object()

Shape = Any
Path = tuple[str, ...]


class ScalarShape(NamedTuple):
    example: object
    test: Callable[[Any], object]
    python_test: Callable[[Any], object] | None = None


class MapOf(NamedTuple):
    values: Shape


class Tagged(NamedTuple):
    """One of several objects, chosen by `type`."""

    variants: Mapping[str, Shape]
    tag_required: bool = True


class Either(NamedTuple):
    """One of several objects, each named after the key that only it has."""

    variants: Mapping[str, Shape]


class ByClient(NamedTuple):
    """A shape that some clients read differently."""

    usual: Shape
    exceptions: Mapping[str, Shape]


class Default(NamedTuple):
    """A field with a default value: it may be absent, but not null."""

    shape: Shape


class Mismatch(NamedTuple):
    path: Path
    value: object  # or ABSENT
    example: object
    required: bool
    clients: tuple[str, ...]


ANY = ScalarShape({}, lambda _value: True)


def one_of(*values: str) -> ScalarShape:
    return ScalarShape(values[0], lambda value: value in values)


def mismatches(shape: Shape, value: object, clients: Sequence[str]) -> list[Mismatch]:
    """Return each field that one of the clients rejects, once, with all the clients that do."""
    found: dict[Path, Mismatch] = {}
    for client in clients:
        for each in _check(shape, value, client, (), True):
            first = found.get(each.path)
            found[each.path] = first._replace(clients=(*first.clients, client)) if first else each
    return list(found.values())


def _check(shape: Shape, value: Any, client: str, path: Path, required: bool) -> Iterator[Mismatch]:
    may_be_absent = not required
    may_be_null = not required and client != TYPESCRIPT
    while isinstance(shape, ByClient | Default):
        if isinstance(shape, Default):
            shape = shape.shape
            may_be_absent = True
            may_be_null = False
        else:
            shape = shape.exceptions.get(client, shape.usual)
    if (value is ABSENT and may_be_absent) or (value is None and may_be_null):
        return
    if value is ABSENT or not _fits(shape, value, client):
        yield Mismatch(path, value, _example(shape), required, (client,))
    elif isinstance(shape, Either) or (
        isinstance(shape, Tagged) and not shape.tag_required and "type" not in value
    ):
        tried = {key: list(_check(each, value, client, path, True)) for key, each in shape.variants.items()}
        if all(tried.values()):
            meant = [key for key in tried if key in value] or list(tried)
            yield from tried[meant[0]]
    else:
        for key, child, needed in _members(shape, value):
            member = value[key] if isinstance(value, list) else value.get(key, ABSENT)
            if needed or member is not ABSENT:
                yield from _check(child, member, client, (*path, str(key)), needed)


def _fits(shape: Shape, value: object, client: str) -> bool:
    if isinstance(shape, ScalarShape):
        test = shape.test if client == TYPESCRIPT else shape.python_test or shape.test
        return bool(test(value))
    return isinstance(value, list if isinstance(shape, list) else dict)


def _members(shape: Shape, value: Any) -> list[tuple[Any, Shape, bool]]:
    """Return the key and shape of each member of a container, and whether it is required."""
    if isinstance(shape, Tagged):
        shape = {"type!": one_of(*shape.variants)} | dict(shape.variants.get(str(value.get("type")), {}))
    if isinstance(shape, dict):
        return [(key.removesuffix("!"), child, key.endswith("!")) for key, child in shape.items()]
    if isinstance(shape, MapOf):
        return [(key, shape.values, True) for key in value]
    return [(index, shape[0], True) for index in range(len(value))] if isinstance(shape, list) else []


def _example(shape: Shape) -> object:
    if isinstance(shape, ByClient | Default):
        return _example(shape.usual if isinstance(shape, ByClient) else shape.shape)
    if isinstance(shape, Tagged | Either):
        name, first = next(iter(shape.variants.items()))
        return _example({"type!": one_of(name), **first} if isinstance(shape, Tagged) else first)
    if isinstance(shape, dict):
        return {key[:-1]: _example(child) for key, child in shape.items() if key.endswith("!")}
    if isinstance(shape, list):
        return [_example(shape[0])]
    return shape.example if isinstance(shape, ScalarShape) else {}
