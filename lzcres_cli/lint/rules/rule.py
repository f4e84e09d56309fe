"""A rule, and the check that reports it. Both live in one module, and nothing else lists them:

    EMPTY = Rule("skill-empty", "warning", ...)

    @check
    def check_empty(subject: SkillSubject) -> Iterator[Finding]:
        if ...:
            yield EMPTY.at(where, message, hint)

The type of a check's one parameter says what it is run on; `subjects.py` has the choices. A check only
yields findings. It cannot rely on another check having run, and the engine applies the user's ignores.

The folders of this package are families. A kind of subject names the families that have checks for it,
and their modules are imported when the first such subject is met, so a run loads only what it needs.
"""

import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, ClassVar, Protocol, TypeVar

from lzcres_cli.core.findings import Finding
from lzcres_cli.project.rules.rule import Rule

__all__ = ["Check", "Rule", "Subject", "check", "checks_for", "run_checks"]


class Subject(Protocol):
    """Something that checks look at."""

    families: ClassVar[tuple[str, ...]]


Check = Callable[[Any], Iterable[Finding]]
_CheckT = TypeVar("_CheckT", bound=Check)
_checks: dict[type[Subject], list[Check]] = defaultdict(list)


def check(function: _CheckT) -> _CheckT:
    """Register a check for the kind of subject that it takes."""
    kind = next(iter(function.__annotations__.values()))
    family = function.__module__.split(".")[-2]
    if family not in kind.families:  # it would run only when something else happens to import it
        raise TypeError(f"A check of {kind.__name__} must be in one of {kind.families}, not in {family!r}.")
    _checks[kind].append(function)
    return function


@cache
def checks_for(kind: type[Subject]) -> list[Check]:
    """The checks of a kind of subject, in an order that does not depend on what was imported first."""
    for family in kind.families:
        package = importlib.import_module(f"{__package__}.{family}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    return sorted(_checks[kind], key=lambda function: function.__module__)


def run_checks(subject: Subject) -> list[Finding]:
    return [finding for function in checks_for(type(subject)) for finding in function(subject)]
