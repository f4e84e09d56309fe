"""What kind of thing a tool does, as far as its name, its route and its arguments tell."""

import re
from dataclasses import dataclass

from lzcres_cli.formats.json_schema import properties_of
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.search.vocabulary import ENDING, SETTERS
from lzcres_cli.mcp.search.words import terms

READS = frozenset(terms("get list search find query info lookup"))
EDITS = frozenset(terms("update edit patch modify change set put 修改 更新 编辑"))
DELETES = frozenset(terms("delete remove destroy purge erase wipe 删除 移除 清空"))
WRITES = frozenset(terms("create add update set")) | DELETES
ENDS = frozenset(terms(ENDING))
OWN = frozenset(terms("current me self authenticated 当前"))


@dataclass(frozen=True, slots=True)
class Traits:
    name: frozenset[str]
    subject: frozenset[str]  # the last fixed part of its route
    changes: frozenset[str]  # for a tool that edits, the words for what it can do, such as `rename`
    deletes: bool
    ends: bool  # it says that it stops or cancels something
    is_own: bool  # it is about the caller's own things
    required: int

    @classmethod
    def of(cls, tool: ServedTool) -> "Traits":
        name = frozenset(terms(tool.name))
        summary = list(terms(str(tool.definition.get("description") or "")[:100]))
        keywords, _slash, route = tool.keywords.partition("/")
        method = keywords.split()[-1:]  # its verb comes just before the route
        verbs = {*name, *summary[:1]}
        edits = not tool.read_only and (method == ["update"] or not EDITS.isdisjoint(verbs))
        deletes = not tool.read_only and (method == ["delete"] or not DELETES.isdisjoint(verbs))
        fixed = [part for part in route.partition("?")[0].split("/") if part and "{" not in part]
        required = at(tool.definition, "inputSchema", "required")
        return cls(
            name=name,
            subject=frozenset(terms(fixed[-1] if fixed else "")),
            changes=_changes(tool) if edits and not deletes else frozenset(),
            deletes=deletes,
            ends=not ENDS.isdisjoint([*name, *summary]),
            is_own=not OWN.isdisjoint([*name, *summary, *fixed]) or ("user" in fixed and "{" not in route),
            required=len(required) if isinstance(required, list) else 0,
        )


def _changes(tool: ServedTool) -> frozenset[str]:
    """A switch or a choice names what it does: `archived`, or `state: closed`. Other fields imply a verb."""
    schema = tool.definition.get("inputSchema")
    words = []
    for name, argument in (properties_of(schema) if isinstance(schema, dict) else {}).items():
        if f"{{{name}}}" in tool.keywords:
            continue  # it only says which item
        if "boolean" in str(at(argument, "type")):
            words.append(re.sub(r"^(is|has)(?=[_A-Z])", "", name))
        words.append(str(at(argument, "enum") or ""))
        words += (SETTERS.get(term, "") for term in terms(name))
    return frozenset(term for text in words for term in terms(text))
