"""Lint settings from `.lzcres.yml`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.findings import Finding, path_and_line
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.safe import argument_text, nearest
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.catalog import find_rule
from lzcres_cli.lint.rules.project.near_names import not_read
from lzcres_cli.project.hosts.registry import HOSTS
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.tree import FolderTree, join

SETTINGS_FILES = (".lzcres.yml", ".lzcres.yaml")  # in a folder that has both, the first
KEYS = ("ignore", "per-file-ignores", "exclude", "host")
_EXTENSION = re.compile(r"(?:(?:ya?ml|json|toml|txt)\.?)*")


class LintSettings(NamedTuple):
    folder: Path = Path()  # patterns are relative to it
    ignore: frozenset[str] = frozenset()
    host: str | None = None
    exclude: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[str, frozenset[str]], ...] = ()

    def excludes(self, path: str | Path) -> bool:
        return any(self._matches(pattern, path) for pattern in self.exclude)

    def ignores(self, finding: Finding) -> bool:
        patterns = (pattern for pattern, rules in self.per_file_ignores if finding.rule in rules)
        return (
            finding.rule in self.ignore
            or self.excludes(finding.path)
            or any(self._matches(pattern, finding.path) for pattern in patterns)
        )

    def _matches(self, pattern: str, path: str | Path) -> bool:
        """Whether a pattern matches a path, or one of the folders that contain it."""
        absolute = Path(os.path.abspath(path))
        if not absolute.is_relative_to(self.folder):
            return False
        anywhere = [] if "/" in pattern.rstrip("/") else ["**"]
        # macOS decomposes the accents in names, and the `C` locale leaves names undecoded.
        names = tuple(
            normalize("NFC", argument_text(name)) for name in absolute.relative_to(self.folder).parts
        )
        return _starts_with(names, [*anywhere, *join(pattern).split("/")])


def _starts_with(names: tuple[str, ...], globs: list[str]) -> bool:
    """Whether the globs match the first names. `**` matches any number of names."""
    ends = {0}
    for glob in filter(None, globs):
        if glob == "**":
            ends = set(range(min(ends, default=len(names) + 1), len(names) + 1))
        else:
            ends = {end + 1 for end in ends if end < len(names) and fnmatchcase(names[end], glob)}
    return bool(ends)


def find_settings(folder: Path) -> LintSettings:
    """Read the nearest settings file in or above a folder, up to the repository root."""
    *_below, (last, name) = _search(folder)
    return _read_settings(FolderTree(last), name) if name else LintSettings()


def unread_settings(folder: Path) -> Iterator[Finding]:
    """Report the files that were meant as the settings of a folder, but have the wrong name."""
    for candidate, name in _search(folder):
        tree = FolderTree(candidate)
        wanted = name or SETTINGS_FILES[0]
        with suppress(PermissionError):
            for other in tree.listing(""):
                if other != wanted and _is_meant_as_settings(tree, other):
                    yield not_read(tree, other, wanted)


def _is_meant_as_settings(tree: FolderTree, name: str) -> bool:
    stem, _dot, extension = name.lower().removeprefix(".").partition(".")
    if not stem.startswith(("l", "_l")) or not _EXTENSION.fullmatch(extension):
        return False
    if name.startswith(".") and stem in ("lzcres", "lzcresrc"):
        return tree.is_file(name)
    # `lzcres.yml` could also be a CI job that runs lzcres.
    return bool(nearest(stem, ["lzcres"]) and read_document(tree, name).top.entries.keys() & KEYS)


def _search(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Each folder that is searched for settings, with the name of its settings file if it has one."""
    folder = Path(os.path.abspath(folder))
    for candidate in (folder, *folder.parents):
        name = next((name for name in SETTINGS_FILES if os.path.lexists(candidate / name)), None)
        yield candidate, name
        if name or os.path.lexists(candidate / ".git"):
            break


def _read_settings(tree: FolderTree, name: str) -> LintSettings:
    document = read_document(tree, name)
    if document.errors:
        problem = document.errors[0]
        raise UsageError(f"{path_and_line(problem.where)}: {problem.message}", problem.hint)
    top = document.top
    valid = _("Valid settings are {names!s}.", names=listed(KEYS))
    if not isinstance(top.value, dict | None):
        raise _invalid(top, _("Invalid setting."), valid)
    for key, node in top.entries.items():
        if key not in KEYS:
            close = nearest(key, KEYS)
            message = _("Invalid setting {name}.", name=key)
            raise _invalid(node, message, did_you_mean(close) if close else valid)
    host = top.get("host")
    if host:
        check_host(host.raw or host.span.text, path_and_line(host.span))
    hint = _('To ignore a rule for some paths, use `per-file-ignores: {"skills/old": [skill-name-form]}`.')
    by_pattern = top.get("per-file-ignores")
    if by_pattern and not isinstance(by_pattern.value, dict):
        raise _invalid(by_pattern, _("`per-file-ignores` must map path patterns to lists of rules."), hint)
    patterns = _texts(
        top.get("exclude"),
        _("`exclude` must be a list of path patterns."),
        _("Use this format: {example}.", example='exclude: ["skills/old"]'),
    )
    return LintSettings(
        tree.root,
        _rule_names(top.get("ignore"), hint),
        host.raw if host else None,
        tuple(_pattern(node.raw, node) for node in patterns),
        tuple(
            (_pattern(key, node), _rule_names(node, hint))
            for key, node in top.entries_at("per-file-ignores").items()
        ),
    )


def _invalid(node: Node, message: str, hint: str) -> UsageError:
    return UsageError(f"{path_and_line(node.key_span)}: {message}", hint)


def _texts(node: Node | None, message: str, hint: str) -> list[Node]:
    """The items of a list that must contain only text."""
    if node is None or node.value is None:
        return []
    if not isinstance(node.value, list):
        raise _invalid(node, message, hint)
    if wrong := next((item for item in node.items if not item.text), None):
        raise _invalid(wrong, message, hint)
    return node.items


def _rule_names(node: Node | None, hint: str) -> frozenset[str]:
    items = _texts(node, _("Expected a list of rule names, such as `[skill-name-form]`."), hint)
    return frozenset(find_rule(item.raw, path_and_line(item.span)).name for item in items)


def _pattern(text: str, node: Node) -> str:
    pattern = normalize("NFC", text).replace("\\", "/")
    if re.match(r"!|\.\.(/|$)|[A-Za-z]:/|$", pattern):
        message = _("Invalid path pattern {pattern}.", pattern=text)
        hint = _("Use a path inside the folder of this file. Negation with `!` is not supported.")
        raise _invalid(node, message, hint)
    return pattern


def check_host(name: str, where: str = "") -> None:
    """Raise a usage error for an unknown host. `where` is the place where the user named it."""
    if name not in HOSTS:
        message = _("Unknown host {name}.", name=name)
        hint = _("Choose from {names!s}.", names=listed(HOSTS))
        raise UsageError(f"{where}: {message}" if where else message, hint)
