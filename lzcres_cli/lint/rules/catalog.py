"""All rules by name. Declaring a `Rule` in any module of this package registers it."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.lint import rules
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project import server_file
from lzcres_cli.project.rules import files, shape, spelling


@cache
def all_rules() -> dict[str, Rule]:
    names = [
        module.name
        for package in (rules, server_file)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    ]
    modules = [files, shape, spelling, *map(importlib.import_module, names)]
    found = {
        value.name: value for module in modules for value in vars(module).values() if isinstance(value, Rule)
    }
    return dict(sorted(found.items()))


def find_rule(name: str, where: str = "") -> Rule:
    """Look up a rule, or raise a usage error. `where` is the place where the user named it."""
    if rule := all_rules().get(name):
        return rule
    message = _("Unknown rule {name}.", name=name)
    raise UsageError(f"{where}: {message}" if where else message, unknown_rule_hint(name))


def similar_rule(name: str) -> str | None:
    return nearest(name, all_rules(), 0.6)


def unknown_rule_hint(name: str) -> str:
    close = similar_rule(name)
    return did_you_mean(close) if close else _("Run `lzcres explain` to list all rules.")


def rule_names(given: Iterable[str], where: str = "") -> frozenset[str]:
    """Parse the rule names of a repeatable, comma-separated option."""
    return frozenset(find_rule(name.strip(), where).name for names in given for name in names.split(","))
