"""Finds calls to unknown tools in a skill. Prose is ambiguous, so only clear cases are reported."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Source, Span
from lzcres_cli.formats.json_schema import properties_of, walk
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.tool.listed import example, name_of
from lzcres_cli.mcp.protocol.fronts import FRONT_TOOLS, is_search_front
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.project.markdown import Fences
from lzcres_cli.project.skill import SkillFile

MISSING = Rule(
    "tool-missing",
    "warning",
    N_("A skill calls a tool that none of the package's providers offers."),
    N_("The agent follows the skill, and the call fails. This often happens after a tool is renamed."),
    N_(
        "`validate` takes the tools from the server file, or from the snapshot that `lzcres test --update` "
        "writes. Tool names are inferred from the wording, such as `call` next to a name in backticks."
    ),
    {**example(), "SKILL.md": "Call the MCP tool `create_todo` with a title.\n"},
    {**example(), "SKILL.md": "Call the MCP tool `add_todo` with a title.\n"},
    "tool",
)

_NAME = re.compile(
    r"`([a-z][A-Za-z0-9_.:-]{1,127})(?:\([^`\n]{0,200}\))?`"
    r"|(?<![\w`/.=$-])([a-z][a-z0-9]{0,40}(?:_{1,2}[a-z0-9]{1,40}){1,8})(?![\w`/=-]|\.\w)",
    re.ASCII,
)
_CALL_BEFORE = re.compile(r"(?ai)(?:\b(?:call(?:s|ing)?|invoke|tool)(?: the)?|调用|工具)[:：]? ?\**$")
_CALL_AFTER = re.compile(r"\** ?(?:MCP )?(?:tool\b|工具)")
# These words also introduce arguments and programs, so the name must start with a verb too.
_USE_BEFORE = re.compile(r"(?ai)(?:\b(?:us(?:e|ing)|run|then|via|try)(?: the)?|用|通过|执行) ?\**$")
_ABOUT_CODE = re.compile(r"(?ai)\b(?:scripts?|shell|python|library|module|command)\b|脚本|命令|函数")
_ITEM = re.compile(r" *(?:#+|[-*+]|\d+\.) +\**")
_TOOL_COLUMN = re.compile(
    r"(?i)[ *]*(?:MCP *)?(?:tools?(?: name| to \w+)?|call|调用|(?:\w{0,4})工具名?称?)[ *]*"
)
_NEGATED = re.compile(
    r"(?i)(?:\b(?:not|never|no|don't|removed|deprecated|instead of|formerly|previously|replaces)\b"
    r"|不要|不能|不再|禁止|勿|没有|已废弃|已移除|原名|取代)[^,;.，；。]*$"
)
_CONDITION = re.compile(r" (?:without|unless|before|until)\b")  # the tool is allowed after all
_BUILT_IN_TOOLS = (
    "read_file", "write_file", "edit_file", "list_dir", "search_files", "apply_patch", "exec_command",
    "view_image", "update_plan", "web_search", "web_fetch", "web_extract", "skill_view", "skills_list",
    "execute_code", "tool_search", "ask_user", "list_tools", "call_tool", "list_resources", "read_resource",
    "create_file", "read_skill",
)  # fmt: skip
_VERBS = (
    "add", "create", "get", "list", "read", "search", "find", "update", "edit", "set", "finish", "complete",
    "delete", "remove", "archive", "restore", "export", "import", "send", "fetch", "mark", "move", "rename",
    "upload", "download", "save", "clear", "cancel", "close", "share", "sync", "assign", "publish",
)  # fmt: skip
_FIELD_ENDINGS = ("_id", "_at", "_by", "_time", "_date", "_type", "_mode", "_url", "_path", "_term", "_token")


def check(skill: SkillFile, tools: Sequence[Any], package: str) -> Iterator[Finding]:
    if skill.source and not is_search_front(tools):  # or else the server has tools that it does not list
        yield from ToolNames(tools, package).unknown(skill.source, skill.front.body_start)


class ToolNames:
    """The names of all the tools of a package."""

    def __init__(self, tools: Sequence[Any], package: str) -> None:
        self.package = package
        self.names = {name for tool in tools if (name := name_of(tool))}
        schemas = (at(tool, key) for tool in tools for key in ("inputSchema", "outputSchema"))
        self.fields = {word for schema in schemas for word in _words_of(schema)}
        self._verbs = {*_VERBS, *(name.partition("_")[0] for name in self.names)}
        self._nouns = {name.partition("_")[2].rstrip("s") for name in self.names}

    def is_known(self, name: str) -> bool:
        return any(name in names for names in (self.names, self.fields, _BUILT_IN_TOOLS, FRONT_TOOLS))

    def resembles(self, name: str) -> bool:
        """Whether a name has the form of the tools' names: a verb and one of their nouns."""
        verb, _separator, noun = name.partition("_")
        return bool(noun) and noun.rstrip("s") in self._nouns and verb in self._verbs

    def mentions_other_app(self, text: str) -> bool:
        return any(other != self.package for other in re.findall(r"\bapp\.([a-z0-9.-]{1,200})\.lzcx", text))

    def unknown(self, source: Source, start: int, ignored: Collection[str] = ()) -> Iterator[Finding]:
        """Report each name that the prose calls as a tool, but that is none."""
        text = source.text
        names_a_tool = any(name in text if "_" in name else f"`{name}" in text for name in self.names)
        if not names_a_tool and "mcp" not in text.lower():
            return  # this skill does not use MCP tools
        mentions_other_app = self.mentions_other_app(text)
        seen = set()
        for match, is_call in _mentions(text, start, self.names):
            name = _bare_name(match)
            span = source.span(*match.span(match.lastindex or 0))
            if name in seen or name in ignored or self.is_known(name) or self.is_known(span.text):
                continue
            if not (is_call or self.resembles(name)):
                continue
            line_start = text.rfind("\n", 0, match.start()) + 1
            negated = _NEGATED.search(text, max(line_start, match.start() - 40), match.start())
            if negated and not _CONDITION.match(text, match.end()):
                continue
            seen.add(name)
            # A single word or a file name could be a program, but `add_todo` or `addTodo` is probably a tool.
            has_hyphens = "-" in name and any("-" in each for each in self.names)
            compound = (has_hyphens or re.search(r"[a-z0-9][_A-Z]", name)) and "." not in name
            if (compound and not mentions_other_app) or (is_call and nearest(name, self.names)):
                yield self.missing(span, name)

    def missing(self, span: Span, name: str) -> Finding:
        close = nearest(name, self.names)
        message = _("The skill calls tool {tool}, but none of this package's providers offers it.", tool=name)
        hint = did_you_mean(close) if close else _("Add the tool, or update the skill.")
        return MISSING.at(span, message, hint)


def _words_of(schema: object) -> Iterator[str]:
    """The names of a schema's properties, and its choices, such as `get_comments` for a `method`."""
    for _path, each in walk(schema):
        yield from properties_of(each)
        if isinstance(each.get("enum"), list):
            yield from map(str, each["enum"])


def _bare_name(match: re.Match[str]) -> str:
    """The name without a server's prefix, as in `mcp__notes__add_note`."""
    return re.split("__|:", match[1] or match[2])[-1]


def _mentions(text: str, start: int, tools: Collection[str]) -> Iterator[tuple[re.Match[str], bool]]:
    """Each name in backticks or with an underscore, and whether the text around it calls it a tool."""
    prose = Fences(text).prose()
    headings: list[str] = []  # of the table that the line is in
    lines = list(re.compile("(?m)^.*").finditer(prose, start))
    tool_items = set()  # how the headings and list items that name real tools start
    for line in lines:
        item = _ITEM.match(line[0])
        first = _NAME.match(line[0], item.end()) if item else None
        if item and first and _bare_name(first) in tools:
            tool_items.add(item[0])
    for line in lines:
        if "|" not in line[0]:
            headings = []
        elif not headings:
            headings = line[0].rstrip().split("|")
        about_code = _ABOUT_CODE.search(line[0])
        for match in islice(_NAME.finditer(prose, *line.span()), 100):
            before = prose[line.start() : match.start()]
            is_called = _CALL_BEFORE.search(before[-30:]) or _CALL_AFTER.match(prose, match.end())
            is_introduced = before in tool_items or _USE_BEFORE.search(before[-30:])
            is_used = is_introduced and not about_code and _is_action(_bare_name(match))
            yield match, bool(is_called or is_used or _starts_tool_cell(before, headings))


def _is_action(name: str) -> bool:
    return name.partition("_")[0] in _VERBS and not name.endswith(_FIELD_ENDINGS)


def _starts_tool_cell(before: str, headings: list[str]) -> bool:
    """Whether what follows the text `before` starts a cell in a table's column of tools."""
    *cells, in_cell = before.split("|")
    column = len(cells)
    return (
        column < len(headings) and bool(_TOOL_COLUMN.fullmatch(headings[column])) and not in_cell.strip(" *")
    )
