"""The files of `lzcres test`: scenarios, and a snapshot of each provider's tools."""

import json
from dataclasses import dataclass, field
from typing import Any

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.regex import regex
from lzcres_cli.core.safe import quoted
from lzcres_cli.project.tree import Tree, join

TESTS = "tests/mcp"
SNAPSHOT_SUFFIX = ".tools.json"
SNAPSHOT_VERSION = 1
MAX_SNAPSHOT_BYTES = 32 << 20
VARIABLE = regex(r"\$(\$?)\{([^{}]*)\}")  # `$${name}` is the literal text `${name}`
UNIQUE, ANY = "unique", "any"


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A provider's tools by name, and the names that earlier snapshots had."""

    tools: dict[str, dict[str, Any]] = field(default_factory=dict)
    removed_tools: frozenset[str] = frozenset()
    removed_arguments: dict[str, frozenset[str]] = field(default_factory=dict)

    @property
    def partial(self) -> bool:
        """Whether it has a server's search tools in place of the tools that they find."""
        return {"search_tools", "call_tool"} <= self.tools.keys()

    def text(self) -> str:
        arguments = {tool: sorted(names) for tool, names in sorted(self.removed_arguments.items()) if names}
        data = {
            "version": SNAPSHOT_VERSION,
            "tools": [self.tools[name] for name in sorted(self.tools)],
            "removed": {"tools": sorted(self.removed_tools), "arguments": arguments},
        }
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def scenario_files(tree: Tree, folder: str = TESTS) -> list[str]:
    names = (name for name in tree.listing(folder) if not name.startswith("."))
    return [join(folder, name) for name in names if name.lower().endswith((".yml", ".yaml"))]


def snapshot_path(provider: str) -> str:
    return join(TESTS, provider + SNAPSHOT_SUFFIX)


def snapshot_providers(tree: Tree) -> list[str]:
    names = (name for name in tree.listing(TESTS) if not name.startswith("."))
    return [name.removesuffix(SNAPSHOT_SUFFIX) for name in names if name.endswith(SNAPSHOT_SUFFIX)]


def read_snapshot(tree: Tree, provider: str) -> Snapshot:
    """Raises UsageError if the file is not a snapshot."""
    path = snapshot_path(provider)
    shown = quoted(tree.label(path), 200)
    try:
        data = json.loads(tree.read(path, MAX_SNAPSHOT_BYTES))
        if data["version"] > SNAPSHOT_VERSION:
            message = _("{path} was written by a newer lzcres.").format(path=shown)
            raise UsageError(message, _("Upgrade lzcres."))
        removed = data.get("removed", {})
        return Snapshot(
            {_name(tool["name"]): tool for tool in data["tools"]},
            frozenset(map(_name, removed.get("tools", ()))),
            {tool: frozenset(map(_name, names)) for tool, names in removed.get("arguments", {}).items()},
        )
    except json.JSONDecodeError as error:
        message = _("{path} is not valid JSON (line {line}).").format(path=shown, line=error.lineno)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        message = _("{path} is not a snapshot of tools.").format(path=shown)
    hint = _("Restore it from version control, or delete it and run `lzcres test --update`.")
    raise UsageError(message, hint)


def _name(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise TypeError
    return value
