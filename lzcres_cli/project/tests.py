"""The files of `lzcres test`: scenarios, and a snapshot of each provider's tools."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.tree import Tree, join

TESTS = "tests/mcp"
SNAPSHOT_SUFFIX = ".tools.json"
SNAPSHOT_VERSION = 1
MAX_SNAPSHOT_BYTES = 32 << 20
VARIABLE = re.compile(r"\$(\$?)\{([^{}]*)\}")  # `$${name}` is the literal text `${name}`
UNIQUE = "unique"
ANY = "any"
# What lets a pattern depend on the absence of text: an end anchor, or a negative look-around.
RULES_OUT = re.compile(r"(?<!\\)(?:\\\\)*(?:\$|\\[ZzB]|\(\?<?!)")

_YAML = (".yml", ".yaml")
_BACKUPS = (".bak", ".orig", ".swp", ".disabled", "~", "#")
_STEPS = r"""(?m)(?:^|^ *"|[{,] *["']?)steps["']? *[:：]"""
_ACTION = r"""[-{]\s*["']?(?:call|ask)["']? *[:：]|\n +(?:call|ask):|"(?:call|ask)" *:"""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A provider's tools by name, and the names that earlier snapshots had."""

    tools: dict[str, JsonObject] = field(default_factory=dict)
    removed_tools: frozenset[str] = frozenset()
    removed_arguments: dict[str, frozenset[str]] = field(default_factory=dict)
    package_version: str | None = None  # when it was taken

    def text(self) -> str:
        arguments = {tool: sorted(names) for tool, names in sorted(self.removed_arguments.items()) if names}
        data: JsonObject = {"version": SNAPSHOT_VERSION}
        if self.package_version:
            data["package_version"] = self.package_version
        data["tools"] = [self.tools[name] for name in sorted(self.tools)]
        data["removed"] = {"tools": sorted(self.removed_tools), "arguments": arguments}
        return jsontext.dumps(data, indent=2, ensure_ascii=False) + "\n"


def asks_a_model(step: Node) -> bool:
    """An `ask` step with a `user` goes to 99agent instead."""
    return "ask" in step.entries and "user" not in step.entries


def scenario_files(tree: Tree, folder: str = TESTS) -> list[str]:
    """The YAML files in a folder, and those below it that have steps. The others may be test data."""
    found = []
    for path, kind in tree.walk(folder, _is_hidden):
        if _is_hidden(path) or not path.lower().endswith(_YAML):
            continue
        is_below = path.rpartition("/")[0] != folder
        if not is_below or (kind != "dir" and _may_be_scenario(tree, path)):
            found.append(path)
    return found


def skipped_files(tree: Tree, folder: str = TESTS) -> Iterator[str]:
    """What looks like a scenario or a snapshot in this folder, but is not read as one."""
    scenarios = set(scenario_files(tree, folder))
    for path, kind in tree.walk(folder, _is_foreign):
        if path in scenarios or kind == "dir" or path.lower().endswith(_BACKUPS):
            continue
        if path.lower().endswith(SNAPSHOT_SUFFIX):
            is_read = path.endswith(SNAPSHOT_SUFFIX) and path.count("/") == TESTS.count("/") + 1
            if folder == TESTS and not is_read:
                yield path
        elif tree.is_dir(path):  # a symlink, which is not followed
            if scenario_files(tree, path):
                yield path
        elif not path.lower().endswith((".md", ".py", ".sh")) and _is_scenario(tree, path):
            yield path


def misplaced_scenarios(tree: Tree) -> Iterator[str]:
    """Scenarios in folders such as `tests` and `test/mcp`."""
    for top in tree.listing(""):
        if top.lower() not in ("test", "tests"):
            continue
        for path, _kind in tree.walk(top, lambda path: path == TESTS or path.count("/") > 1):
            if path.lower().endswith(_YAML) and _is_scenario(tree, path):
                yield path


def _is_hidden(path: str) -> bool:
    return path.rpartition("/")[2].startswith(".") or _is_foreign(path)


def _is_foreign(path: str) -> bool:
    return path.endswith(("/node_modules", "/.git", "/.venv", "/__pycache__"))


def _may_be_scenario(tree: Tree, path: str) -> bool:
    source, _problems = read_source(tree, path)
    return source is None or bool(re.search(_STEPS, source.text) or re.search(_ACTION, source.text))


def _is_scenario(tree: Tree, path: str) -> bool:
    source, _problems = read_source(tree, path)
    return bool(source and re.search(_STEPS, source.text) and re.search(_ACTION, source.text))


def snapshot_path(provider: str) -> str:
    return join(TESTS, provider + SNAPSHOT_SUFFIX)


def snapshot_providers(tree: Tree) -> list[str]:
    names = (name for name in tree.listing(TESTS) if not name.startswith("."))
    return [name.removesuffix(SNAPSHOT_SUFFIX) for name in names if name.endswith(SNAPSHOT_SUFFIX)]


def read_snapshot(tree: Tree, provider: str) -> Snapshot:
    """Raises UsageError if the file is not a snapshot."""
    path = snapshot_path(provider)
    label = tree.label(path)
    try:
        data = jsontext.loads(tree.read(path, MAX_SNAPSHOT_BYTES))
        if data["version"] > SNAPSHOT_VERSION:
            message = _("{path:.200} was written by a newer lzcres.", path=label)
            raise UsageError(message, _("Upgrade lzcres."))
        removed = data.get("removed", {})
        return Snapshot(
            {_name(tool["name"]): tool for tool in data["tools"]},
            frozenset(map(_name, removed.get("tools", ()))),
            {tool: frozenset(map(_name, names)) for tool, names in removed.get("arguments", {}).items()},
            _name(data["package_version"]) if "package_version" in data else None,
        )
    except json.JSONDecodeError as error:
        message = _("{path:.200} is not valid JSON (line {line:d}).", path=label, line=error.lineno)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        message = _("{path:.200} is not a snapshot of tools.", path=label)
    hint = _("Restore it from version control, or delete it and run `lzcres test --update`.")
    raise UsageError(message, hint)


def _name(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise TypeError
    return value
