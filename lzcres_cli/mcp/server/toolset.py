"""The tools that a model may use, and the three that replace them when there are too many to list."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from lzcres_cli.core.i18n import _, did_you_mean, sentences
from lzcres_cli.core.jsontext import JsonObject, compact
from lzcres_cli.core.safe import nearest, shorten
from lzcres_cli.mcp.protocol.fronts import CALL_TOOL, FRONT_TOOLS, READ_TOOL, SEARCH_TOOL, unwrap
from lzcres_cli.mcp.protocol.messages import ABSENT, SEARCH_INDEX, WHOLE_LIST, at
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import text_result

if TYPE_CHECKING:
    from lzcres_cli.mcp.search.index import SearchIndex

DEFAULT_MATCHES = 5
MAX_MATCHES = 50
_MAX_GROUPS_TEXT = 2000


@dataclass(frozen=True, slots=True)
class Budget:
    """The most that is listed. `max_bytes` is measured in compact JSON."""

    max_tools: int = 100
    max_bytes: int | None = None

    def fits(self, definitions: list[JsonObject]) -> bool:
        if len(definitions) > self.max_tools:
            return False
        return self.max_bytes is None or len(compact(definitions).encode(errors="replace")) <= self.max_bytes


class Toolset:
    """Lists, finds and resolves tools, with no I/O. UI-only tools are dropped at the start."""

    def __init__(
        self,
        tools: Iterable[ServedTool],
        budget: Budget,
        groups: Mapping[str, str] | None = None,
        absent: Iterable[ServedTool] = (),
    ) -> None:
        self.tools = {tool.name: tool for tool in tools if not tool.ui_only}
        self._budget = budget
        self._groups = groups or {}
        self._findable = [tool for tool in self.tools.values() if not tool.front]
        self._absent = [each for each in absent if each.name not in self.tools]

    @cached_property
    def over_budget(self) -> bool:
        return not self._budget.fits([tool.definition for tool in self.tools.values() if not tool.unlisted])

    @cached_property
    def listed(self) -> list[JsonObject]:
        """The definitions to show to the model."""
        shown = _definitions(tool for tool in self.tools.values() if self._is_listed(tool))
        if not self.over_budget:
            return list(shown)
        return [*search_definitions(len(self._findable), self._contents()), *shown]

    @cached_property
    def whole(self) -> JsonObject:
        """The result of `tools/list` for our own clients: every tool, and how to search them as we do."""
        meta: JsonObject = {WHOLE_LIST: True}
        if self.over_budget or any(tool.unlisted for tool in self._findable):
            tools = {
                tool.name: {"group": tool.group, "keywords": tool.keywords, "pinned": self._is_listed(tool)}
                for tool in self._findable
            }
            used = {tool.group for tool in self._findable}
            groups = {group: about for group, about in self._groups.items() if group in used}
            meta[SEARCH_INDEX] = {"tools": tools, "groups": groups}
        if self._absent:
            meta[ABSENT] = [
                {"definition": each.definition, "keywords": each.keywords, "absence": each.absence}
                for each in self._absent
            ]
        return {"tools": list(_definitions(self._findable)), "_meta": meta}

    def _is_listed(self, tool: ServedTool) -> bool:
        if self.over_budget:
            return tool.pinned and not self._is_ours(tool.name)
        return not tool.unlisted

    def search(self, query: str, limit: int = DEFAULT_MATCHES) -> list[ServedTool]:
        return self._index.search(query, limit)

    def _absence_hint(self, query: str) -> str:
        """Says so if the best match is no tool, so that the model does not settle for a wrong one."""
        best = self._index_with_absent.search(query, 1) if self._absent and query.strip() else []
        if not best or not best[0].absence:
            return ""
        if best[0].absence == "off":
            message = _("{name} fits best, but the app's author has turned it off.", name=best[0].name)
        else:
            message = _("{name} fits best, but it cannot be offered as a tool.", name=best[0].name)
        return sentences(message, _("If that is what the user wants, they have to do it in the app."))

    def resolve(self, name: str, arguments: JsonObject) -> tuple[ServedTool, JsonObject] | JsonObject | None:
        """The tool to run and its arguments, or a finished result, or None if the name is unknown."""
        if not self._is_ours(name):
            return (self.tools[name], arguments) if name in self.tools else None
        if name == SEARCH_TOOL:
            return self._search_result(arguments)
        call = unwrap(arguments)
        if call is None:
            return malformed_call()
        wanted = call.name
        if wanted not in self.tools:
            return text_result(self.unknown(wanted), error=True)
        if name == READ_TOOL and not self.tools[wanted].read_only:
            return not_read_only(wanted)
        return self.tools[wanted], call.arguments

    def unknown(self, name: str) -> str:
        """The message for a name that is not offered. It is the same for a denied tool."""
        close = nearest(name, self.tools)
        hint = _("Find tools with `search_tools`.") if self.over_budget else ""
        message = _("Unknown tool {name}.", name=name)
        return sentences(message, did_you_mean(close) if close else hint)

    def _is_ours(self, name: str) -> bool:
        # They also work within the budget, because an agent may still have an older, longer list.
        return name in FRONT_TOOLS and (name not in self.tools or self.over_budget)

    @cached_property
    def _index(self) -> "SearchIndex":
        return _search_index(self._findable, self._groups)

    @cached_property
    def _index_with_absent(self) -> "SearchIndex":
        return _search_index([*self._findable, *self._absent], self._groups)

    def _search_result(self, arguments: JsonObject) -> JsonObject:
        query = arguments.get("query")
        limit = arguments.get("limit")
        limit = DEFAULT_MATCHES if limit is None else limit
        if not isinstance(query, str) or not isinstance(limit, int | float) or not limit >= 1:
            return text_result(_("`query` must be text, and `limit` a positive integer."), error=True)
        matches = self.search(query, int(min(limit, MAX_MATCHES)))
        found = [_summary(each) for each in _definitions(matches)]
        hint = "" if found else self._contents()
        if limit > MAX_MATCHES and len(found) == MAX_MATCHES:
            hint = _("A search returns at most {limit:d} tools. Use more specific words.", limit=MAX_MATCHES)
        return search_result(found, sentences(self._absence_hint(query), hint))

    def _contents(self) -> str:
        """What there is to find: the groups, with their descriptions if there is room."""
        names = dict.fromkeys(tool.group for tool in self.tools.values() if tool.group)
        if not names:
            return f"Tools: {shorten(', '.join(tool.name for tool in self._findable), _MAX_GROUPS_TEXT // 2)}"
        about = {group: shorten(" ".join(self._groups.get(group, "").split()), 100) for group in names}
        text = "; ".join(
            f"{group} ({about[group].rstrip('.')})" if about[group] else group for group in names
        )
        if len(text) > _MAX_GROUPS_TEXT:
            text = shorten(", ".join(names), _MAX_GROUPS_TEXT)
        return f"Groups: {text}"


def _search_index(tools: list[ServedTool], groups: Mapping[str, str]) -> "SearchIndex":
    from lzcres_cli.mcp.search.index import SearchIndex  # slow to import, and a short list needs no search

    return SearchIndex(tools, groups)


def absent_tools(meta: JsonObject) -> Iterator[ServedTool]:
    """The reverse of what `Toolset.whole` says about them."""
    entries = meta.get(ABSENT)
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(at(entry, "definition", "name"), str):
            keywords = str(entry.get("keywords") or "")
            yield ServedTool(entry["definition"], keywords=keywords, absence=str(entry.get("absence")))


def search_result(tools: list[JsonObject], hint: str = "") -> JsonObject:
    found: JsonObject = {"tools": tools}
    if not tools:
        hint = sentences(_("No tool matches. Try other words."), hint)
    if hint:
        found["hint"] = hint
    return text_result(compact(found)) | {"structuredContent": found}


def malformed_call() -> JsonObject:
    message = _("Pass the tool's name as `name`, and its arguments as an object in `arguments`.")
    return text_result(message, error=True)


def not_read_only(name: str) -> JsonObject:
    message = _("{name} is not read-only. Run it with `call_tool`.", name=name)
    return text_result(message, error=True)


def _definitions(tools: Iterable[ServedTool]) -> Iterator[JsonObject]:
    """The definitions. The first tool of each group also carries the instructions of its server."""
    seen = set()
    for tool in tools:
        if tool.instructions and tool.group not in seen:
            seen.add(tool.group)
            own = tool.definition.get("description") or ""
            text = f"{own}\n\nInstructions for all {tool.group} tools:\n{tool.instructions}"
            yield tool.definition | {"description": text.strip()}
        else:
            yield tool.definition


def _summary(definition: JsonObject) -> JsonObject:
    defaults: JsonObject = {
        "name": "",
        "description": "",
        "inputSchema": {"type": "object"},
        "annotations": {},
    }
    return {key: definition.get(key) or default for key, default in defaults.items()}


def search_definitions(count: int | None, contents: str) -> list[JsonObject]:
    """The three tools that replace `count` others. They are for the model, so they are not translated."""
    search = {
        "query": {"type": "string", "description": "What you want to do, in a few words, or a tool's name."},
        "limit": {
            "type": "integer",
            "description": "The most tools to return.",
            "minimum": 1,
            "default": DEFAULT_MATCHES,
        },
    }
    call = {
        "name": {"type": "string", "description": f"The name of a tool that {SEARCH_TOOL} returned."},
        "arguments": {
            "type": "object",
            "description": "The arguments, as the tool's inputSchema describes them.",
            "additionalProperties": True,
        },
    }
    call_schema = {"type": "object", "properties": call, "required": ["name"]}
    return [
        {
            "name": SEARCH_TOOL,
            "description": f"Search {count or 'the'} tools, and get their names and arguments. "
            f"Then run one with {READ_TOOL} if it has readOnlyHint, or else with {CALL_TOOL}.\n{contents}",
            "inputSchema": {"type": "object", "properties": search, "required": ["query"]},
            "annotations": {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False},
        },
        {
            "name": READ_TOOL,
            "description": f"Run a read-only tool that {SEARCH_TOOL} found. Other tools are rejected.",
            "inputSchema": call_schema,
            "annotations": {"readOnlyHint": True, "destructiveHint": False},
        },
        {
            "name": CALL_TOOL,
            "description": f"Run any tool that {SEARCH_TOOL} found. It may change or delete data.",
            "inputSchema": call_schema,
            "annotations": {"readOnlyHint": False, "destructiveHint": True},
        },
    ]
