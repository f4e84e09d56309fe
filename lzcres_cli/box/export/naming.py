"""Chooses stable names that do not conflict with the user's own."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from lzcres_cli.box.discovery.resources import Problem
from lzcres_cli.box.export.record import OwnedItem, ResourceKey
from lzcres_cli.mcp.protocol.names import short_hash

_ATTEMPTS = 20


def slug(text: str, limit: int) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:limit].rstrip("-")


def candidates(base: str, origin: ResourceKey, limit: int) -> Iterator[str]:
    """Yield `notes`, then `notes-todo` (from the package), then endless names like `notes-5d1c0e`."""
    yield base
    app = slug(origin[0].rpartition(".")[2], limit)
    if app and app not in base and len(base) + len(app) < limit:
        yield f"{base}-{app}"
    for attempt in itertools.count():
        mark = short_hash(*origin, attempt)
        yield f"{slug(base, limit - len(mark) - 1)}-{mark}"


def assign(
    bases: Mapping[ResourceKey, str],
    limit: int,
    owned: Mapping[str, OwnedItem],
    free: Callable[[str, ResourceKey], bool],
) -> dict[ResourceKey, str]:
    """Name each resource. It keeps its current name unless its app has renamed it."""
    names = {
        item.origin: name
        for name, item in owned.items()
        if item.origin in bases
        and name in itertools.islice(candidates(bases[item.origin], item.origin, limit), _ATTEMPTS)
    }
    used = set(owned)
    for origin, base in bases.items():
        if origin not in names:
            names[origin] = next(
                n for n in candidates(base, origin, limit) if n not in used and free(n, origin)
            )
            used.add(names[origin])
    return names


def is_broken(kind: str, origin: ResourceKey, problems: Iterable[Problem]) -> bool:
    """Whether a resource is absent because it could not be read, and not because it was uninstalled."""
    return any(
        problem.kind == kind and problem.package in (None, origin[0]) and problem.id in (None, origin[1])
        for problem in problems
    )
