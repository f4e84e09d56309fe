"""Finds removed tools and arguments in a skill. The snapshots say which words were once such names."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Source, line_bounds
from lzcres_cli.formats.json_schema import properties_of, property_names
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.usage.tool_mentions import MISSING
from lzcres_cli.project import tests
from lzcres_cli.project.markdown import Fences
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.runtime import SKILLS
from lzcres_cli.project.skill import TEXT_FILES

_TOOL = {"name": "add_task", "inputSchema": {"type": "object", "properties": {"title": {"type": "string"}}}}
_SNAPSHOT = {
    tests.snapshot_path("default"): json.dumps(
        {"version": 1, "tools": [_TOOL], "removed": {"arguments": {"add_task": ["due"]}}}
    )
}
ARGUMENT_MISSING = Rule(
    "tool-argument-missing",
    "warning",
    N_("A skill names an argument that its tool does not have."),
    N_("The agent follows the skill, and the server rejects or ignores the argument."),
    N_("The tool's schema, in the server file or in the snapshot that `lzcres test --update` writes."),
    bad={**_SNAPSHOT, **ex.skill(body="Call `add_task` with `title` and `due`.\n")},
    good={**_SNAPSHOT, **ex.skill(body="Call `add_task` with `title`.\n")},
)

# What marks an ordinary word, such as `search`, as a name. A name such as `add_task` needs no mark.
_MARKED_BEFORE = re.compile(
    r"(?:__|\w\(|(?:\b(?i:call|invoke|pass|tools?|arguments?|parameters?)|调用|工具|参数|传入)[:：]? ?\**)$"
)
_MARKED_AFTER = re.compile(r"\**(?:\(|=|\" ?:| (?:MCP )?(?:tool|argument|parameter)\b| ?(?:工具|参数))")
# Pairs of what comes before and after it: emphasis or quotes, a heading or a cell, a list item, a phrase.
_MARKED_AROUND = [
    (re.compile(before + "$"), re.compile(after))
    for before, after in (
        (r"(?:\*\*|[「“])", r"\*\*|[」”]"),
        (r"\b(?i:call|use) [\"']", r"[\"']"),
        (r"(?:^#+ +|\| *)", r"\s*(?:\||$)"),
        (r"^\s*(?:[-*+]|\d+\.) +", r" ?[:：(（]| [-–—] "),
        (r"\b[Uu]se ", r" to\b"),
        (r"(?:使用|通过|[，。先再]用) ?", r" ?[^\x00-\x7f]"),
        (r"(?:`|_\w+) with ", r"[.,;]|$"),
    )
]
_JOINED = re.compile(r"(?:, ?|[/、]| ?[和或与] ?|,? (?:and|or) )")
_ANOTHER_TOOL = re.compile(r"(?i)(?:\b(?:web|file|built-in|own) |[a-z]\.|网页|网络|联网)$")
# A skill may say that a name is gone.
_HISTORY_BEFORE = re.compile(
    r"(?i)(?:formerly|previously|instead of|replaces|no longer \w+|原名|取代|不再\w{0,2})\W{0,3}$"
)
_HISTORY_AFTER = re.compile(
    r"\W{0,3}(?:\w+ )?(?:(?:was|is|has been) (?:removed|renamed|replaced|deprecated)|no longer exists)"
    r"|\W{0,3}(?:工具|参数)?已经?被?(?:移除|删除|废弃|弃用|改名|更名)"
)
_ABOUT_RESULT = re.compile(r"(?i)\b(?:returns?|returned|result|response)\b|返回|结果")


class _Word(NamedTuple):
    name: str
    start: int
    end: int


class RemovedNames:
    def __init__(self, snapshots: Iterable[tests.Snapshot]) -> None:
        self.tools: dict[str, JsonObject] = {}
        self.arguments: dict[str, frozenset[str]] = {}
        removed: set[str] = set()
        for snapshot in snapshots:
            self.tools |= snapshot.tools
            self.arguments |= {tool: names for tool, names in snapshot.removed_arguments.items() if names}
            removed |= snapshot.removed_tools
        self.in_use = {
            name for tool in self.tools for name in self._fields(tool, "inputSchema", "outputSchema")
        }
        self.removed_tools = removed - self.tools.keys()
        self.removed = self.removed_tools.union(*self.arguments.values())

    def _fields(self, tool: str, *keys: str) -> set[str]:
        return {name for key in keys for name in property_names(self.tools.get(tool, {}).get(key))}

    def check(self, source: Source) -> Iterator[Finding]:
        text = source.text
        if not any(name.partition("_")[0] in text for name in self.removed):
            return
        words = list(mentions(text, {*self.removed, *self.tools, *self.in_use}))
        of_tools = [word for word in words if word.name in self.tools or word.name in self.removed_tools]
        fences = Fences(text)
        for word in words:
            name = word.name
            if name not in self.removed:
                continue
            span = source.span(word.start, word.end)
            if name in self.removed_tools and name not in self.in_use:
                close = nearest(name, self.tools)
                message = _("The skill names the tool {tool}, which has been removed.", tool=name)
                hint = did_you_mean(close) if close else _("Update the skill.")
                yield MISSING.at(span, message, hint, unsafe_edits=(span.replace(close),) if close else ())
            elif tool := self._tool_that_lost(text, fences, word, of_tools):
                message = _(
                    "The skill names the argument {name}, which {tool} no longer has.", name=name, tool=tool
                )
                schema = self.tools[tool].get("inputSchema")
                current = list(properties_of(schema))[:20] if isinstance(schema, dict) else []
                hint = _("Its arguments are {names!s}.", names=listed(current))
                yield ARGUMENT_MISSING.at(span, message, hint if current else _("Update the skill."))

    def _tool_that_lost(
        self, text: str, fences: Fences, word: _Word, of_tools: Sequence[_Word]
    ) -> str | None:
        """The tool whose removed argument this is. If the name is still in use, the context must say so."""
        name = word.name
        losers = [tool for tool, names in self.arguments.items() if name in names and tool in self.tools]
        start, end = line_bounds(text, word.start)
        section = text.rfind("\n#", 0, word.start)
        before = [tool for tool in of_tools if section <= tool.start < word.start]
        after = [tool for tool in of_tools if word.start < tool.start < end]
        on_line = [tool for tool in before if tool.start >= start]
        context = on_line[-1:] or after[:1] or before[-1:]
        if context and context[0].name in losers:
            tool = context[0].name
            in_result = name in self._fields(tool, "outputSchema")
            return None if in_result and _ABOUT_RESULT.search(text, start, word.start) else tool
        in_code = fences.block_at(word.start)
        if name in self.in_use or name in self.tools or (in_code and not _is_compound(name)):
            return None
        return next(iter(losers), None)


def mentions(text: str, names: Collection[str]) -> Iterator[_Word]:
    """Where the text uses these words as names. Those in a series, as in `a, b and c`, count together."""
    if not names:
        return
    choices = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if name)
    choices = choices.replace("_", r"\\?_")  # editors escape underscores
    pattern = rf"(?a)(?<![^\W_]|-)(?<![^\W_]_)(?:{choices})(?![^\W_]|[-.]\w|\\?_+[^\W_])"
    series: list[list[_Word]] = []
    for match in re.finditer(pattern, text):
        if not (series and _JOINED.fullmatch(text, series[-1][-1].end, match.start())):
            series.append([])
        series[-1].append(_Word(match[0].replace("\\_", "_"), *match.span()))
    for words in series:
        start, end = line_bounds(text, words[0].start)
        before = text[max(start, words[0].start - 200) : words[0].start]
        after = text[words[-1].end : min(end, words[-1].end + 60)]
        is_path = before.endswith("/") or after.startswith("/")
        if is_path or _HISTORY_BEFORE.search(before) or _HISTORY_AFTER.match(after):
            continue
        compound = [word for word in words if _is_compound(word.name)]
        starts_a_clause = len(words) > 1 and re.match(" [a-z]", after)  # "call add_task, search the list"
        if compound and starts_a_clause:
            yield from compound
        elif compound or _is_marked(before, after):
            yield from words


def _is_compound(name: str) -> bool:
    return bool(re.search(r"[a-z0-9][A-Z]|\w[_.-]\w", name))


def _is_marked(before: str, after: str) -> bool:
    if before.endswith("`") and before.count("`") % 2:
        return True
    return not _ANOTHER_TOOL.search(before) and bool(
        _MARKED_BEFORE.search(before)
        or _MARKED_AFTER.match(after)
        or any(left.search(before) and right.match(after) for left, right in _MARKED_AROUND)
    )


def check_removed_names(project: Project, snapshots: Iterable[tests.Snapshot]) -> Iterator[Finding]:
    """Check the documents of every skill."""
    names = RemovedNames(snapshots)
    if names.removed:
        for source in skill_documents(project):
            yield from names.check(source)


def skill_documents(project: Project) -> Iterator[Source]:
    tree = project.tree
    for skill in project.resources(SKILLS):
        for path, kind in tree.walk(skill.folder, lambda path: path.endswith("/node_modules")):
            if kind == "file" and path.lower().endswith(TEXT_FILES):
                source, _problems = read_source(tree, path)
                if source:
                    yield source
