"""Compares how skills use tools with the project's server files and snapshots."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Source, Span, line_bounds
from lzcres_cli.formats.json_schema import Resolver, properties_of
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    ToolUseSubject,
)
from lzcres_cli.lint.rules.usage.calls import Argument, Call, example_calls
from lzcres_cli.lint.rules.usage.removed_names import ARGUMENT_MISSING, mentions, skill_documents
from lzcres_cli.lint.rules.usage.tool_mentions import MISSING, ToolNames
from lzcres_cli.mcp.protocol.fronts import FRONT_TOOLS, is_search_front
from lzcres_cli.project import tests
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.runtime import PROVIDERS
from lzcres_cli.project.server_file.rest import RestFile
from lzcres_cli.project.sidecar import server_file_path

_TOOL = {"name": "add_task", "inputSchema": {"properties": {"priority": {"enum": ["low", "high"]}}}}
_SNAPSHOT = {tests.snapshot_path("default"): json.dumps({"version": 1, "tools": [_TOOL]})}
VALUE_INVALID = Rule(
    "tool-value-invalid",
    "warning",
    N_("An example in a skill gives an argument a value that its tool does not allow."),
    N_("The agent copies the example, and the server rejects the call."),
    N_("The tool's schema, in the server file or in the snapshot that `lzcres test --update` writes."),
    bad={**_SNAPSHOT, **ex.skill(body='Call `add_task(priority="urgent")`.\n')},
    good={**_SNAPSHOT, **ex.skill(body='Call `add_task(priority="high")`.\n')},
)

_MAX_EXAMPLES = 2000  # in one file
_PLACEHOLDER = re.compile(r"[<>{}$|/*…]|\.\.\.|^$|^[Xx]+$|(?i:^(?:string|value|your[-_ ].*)$)")
_DEFINITION = re.compile(r"\b(?:def|function|import) [^\n(]*")  # of a function in a code sample
# A skill may show what not to do, or say that a tool is off.
_WRONG = re.compile(r"(?i)\b(?:wrong|bad|incorrect|invalid|never|don't|not|avoid)\b|[❌✗✘]|错误|不要|不能|勿")
_OFF = re.compile(
    r"(?i)\b(?:disabled|off|unavailable|not available|enables?|enabled)\b|禁用|停用|关闭|启用|不可用"
)


@dataclass
class OfferedTools:
    """What is known about the tools of a project's providers, without running them."""

    definitions: list[JsonObject] = field(default_factory=list)
    schemas: dict[str, list[Any]] = field(default_factory=dict)  # providers may share a tool's name
    disabled: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)  # tools and arguments that `removed_names` reports
    complete: bool = True  # no provider has other tools

    def add_snapshot(self, snapshot: tests.Snapshot) -> None:
        self.definitions += snapshot.tools.values()
        for name, tool in snapshot.tools.items():
            self.schemas.setdefault(name, []).append(tool.get("inputSchema"))
        self.complete &= not is_search_front(snapshot.tools.values())

    def add_server_file(self, file: RestFile) -> None:
        self.complete &= not file.document.errors
        shared = {"$defs": file.definitions}
        for tool in file.operations:
            if not tool.enabled:
                self.disabled.add(tool.name)
                continue
            properties = {name: argument.schema for name, argument in tool.arguments.items()}
            schema = {"properties": properties, "additionalProperties": tool.open_body}
            self.schemas.setdefault(tool.name, []).append(schema | shared)
            self.definitions.append(
                {"name": tool.name, "description": tool.description, "inputSchema": schema}
            )


def offered_tools(project: Project) -> OfferedTools:
    offered = OfferedTools()
    for provider in project.providers:
        snapshot = None
        if project.tree.is_file(tests.snapshot_path(provider.id)):
            with suppress(UsageError):  # `snapshot-invalid` reports it
                snapshot = tests.read_snapshot(project.tree, provider.id)
                offered.removed.update(snapshot.removed_tools, *snapshot.removed_arguments.values())
        path = server_file_path(project, provider.id)
        file = RestFile(read_document(project.tree, path)) if path else None
        if file and file.operations:  # it is never older than the snapshot
            offered.add_server_file(file)
        elif snapshot:
            offered.add_snapshot(snapshot)
        else:
            offered.complete = False
    # An app that imports providers can have skills about other apps' tools.
    offered.complete &= not any(kind.raw == PROVIDERS for kind in project.imports)
    return offered


@check
def check_tool_use(subject: ToolUseSubject) -> Iterator[Finding]:
    """Check the documents of every skill."""
    project = subject.project
    offered = offered_tools(project)
    if offered.definitions or offered.disabled:
        use = ToolUse(offered, project.package or "")
        for source in skill_documents(project):
            yield from use.check(source)


class ToolUse:
    def __init__(self, offered: OfferedTools, package: str) -> None:
        self.offered = offered
        self.names = ToolNames(offered.definitions, package)
        self.schemas = offered.schemas
        self.disabled = offered.disabled - self.schemas.keys() - self.names.fields
        descriptions = " ".join(str(tool.get("description")) for tool in offered.definitions)
        self.described = set(re.findall(r"(?a)[\w.:-]*\w", descriptions))
        # A generated skill quotes the API's descriptions, which may name anything.
        self.explained = self.disabled | offered.removed | self.described

    def check(self, source: Source) -> list[Finding]:
        findings = [*self._disabled(source), *self._examples(source)]
        if self.offered.complete:
            findings += self.names.unknown(source, 0, self.explained)
        return list({(each.line, each.column): each for each in findings}.values())

    def _disabled(self, source: Source) -> Iterator[Finding]:
        text = source.text
        present = {name for name in self.disabled - self.offered.removed if name in text}
        for word in islice(mentions(text, present), _MAX_EXAMPLES):
            span = source.span(word.start, word.end)
            is_quotation = word.name in self.described and not text.endswith("`", 0, word.start)
            if not is_quotation and not _is_counterexample(span) and not _says_off(span):
                message = _(
                    "The skill names the tool {tool}, which is disabled in the server file.", tool=word.name
                )
                hint = _("Remove it from the skill, or set `enabled: true` on the tool.")
                yield MISSING.at(span, message, hint)

    def _examples(self, source: Source) -> Iterator[Finding]:
        calls = list(islice(example_calls(source, self.schemas), _MAX_EXAMPLES + 1))
        if not calls:
            return
        judge_names = self.offered.complete and not self.names.mentions_other_app(source.text)
        defined = set(re.findall(r"\w+", " ".join(_DEFINITION.findall(source.text))))
        for count, call in enumerate(calls):
            if count == _MAX_EXAMPLES:
                message = _("The file has too many examples of calls, so some were not checked.")
                yield NOT_CHECKED.at(call.tool, message, _("Move some of the content to other files."))
                return
            name = call.tool.text
            if name in FRONT_TOOLS or name in self.disabled or _is_counterexample(call.tool):
                continue
            if name in self.schemas:
                arguments = [each for each in call.arguments if each.name.text not in self.offered.removed]
                current = call._replace(arguments=arguments)
                by_provider = [list(_check_call(current, schema)) for schema in self.schemas[name]]
                yield from min(by_provider, key=len)
            elif judge_names and name not in self.explained and self._is_unknown_tool(call, defined):
                yield self.names.missing(call.tool, name)

    def _is_unknown_tool(self, call: Call, defined: set[str]) -> bool:
        name = call.tool.text
        if self.names.is_known(name):
            return False
        return call.explicit or (self.names.resembles(name) and name not in defined)


def _is_counterexample(span: Span) -> bool:
    """Whether the clause before a name, or a label on the line above, says that it is wrong."""
    near = max(0, span.start - 200)
    *above, before = span.source.text[near : span.start].split("\n")
    label = next((line for line in reversed(above) if line.strip() and "```" not in line), "").strip()
    is_label = len(label) < 30 and (label.endswith((":", "：", "**")) or label.startswith(("#", "//", "❌")))
    clause = re.split(r"[,;.，；。|] ?", before)[-1]
    return bool(_WRONG.search(clause) or (is_label and _WRONG.search(label)))


def _says_off(span: Span) -> bool:
    """Whether the line or its heading is about tools that are off. A row of a table describes the tool."""
    text = span.source.text
    start, end = line_bounds(text, span.start)
    line = text[start : min(end, start + 500)]
    heading = text[text.rfind("\n#", 0, span.start) + 1 : start][:200].partition("\n")[0]
    return bool(_OFF.search(heading) or (_OFF.search(line) and not line.startswith("|")))


def _check_call(call: Call, schema: object) -> Iterator[Finding]:
    if not isinstance(schema, dict):
        return
    resolver = Resolver(schema)
    branches = resolver.branches(schema)
    known = [name for branch in branches for name in properties_of(branch)]
    is_open = any(each.get("additionalProperties") or each.get("patternProperties") for each in branches)
    is_closed = not is_open and any("properties" in branch for branch in branches)
    for argument in call.arguments:
        name = argument.name.text
        if name in known:
            schemas = [properties_of(branch)[name] for branch in branches if name in properties_of(branch)]
            yield from _check_values(argument, _choices(resolver, schemas))
        # In prose, a word with no value may itself be a value, as in "with `high`".
        elif is_closed and not name.startswith("_") and (argument.has_value or not _is_value(name, schema)):
            yield _unknown_argument(call, argument.name, known)


def _is_value(word: str, schema: JsonObject) -> bool:
    """Whether a word is a constant, or is in the schema as a choice, a nested field or in a description."""
    words = re.findall(r"\w+", str(Resolver(schema).branches(*properties_of(schema).values())))
    return word in words or word.lower() in ("true", "false", "null", "none")


def _unknown_argument(call: Call, name: Span, known: list[str]) -> Finding:
    message = _("{tool} has no argument {name}.", tool=call.tool.text, name=name.text)
    if close := nearest(name.text, known):
        return ARGUMENT_MISSING.at(name, message, did_you_mean(close), unsafe_edits=(name.replace(close),))
    hint = _("Its arguments are {names!s}.", names=listed(known[:20])) if known else _("Update the skill.")
    return ARGUMENT_MISSING.at(name, message, hint)


def _choices(resolver: Resolver, schemas: list[Any], in_list: bool = False) -> list[object]:
    """The only values that a text, or an item of a list, can have. It is empty if there can be others."""
    choices: list[object] = []
    for branch in resolver.branches(*schemas):
        if isinstance(branch.get("enum"), list):
            choices += branch["enum"]
        elif "const" in branch:
            choices.append(branch["const"])
        elif "items" in branch and not in_list:
            items = _choices(resolver, [branch["items"]], in_list=True)
            if not items:
                return []
            choices += items
        elif branch.get("type") != "null" and not branch.keys() & {"$ref", "anyOf", "oneOf", "allOf"}:
            return []
    return choices


def _check_values(argument: Argument, choices: list[object]) -> Iterator[Finding]:
    if not choices:
        return
    name = argument.name.text
    allowed = [choice if isinstance(choice, str) else json.dumps(choice) for choice in choices]
    for value in argument.texts:
        text = value.text
        is_placeholder = text.lower() in (name.lower(), "null", "none") or _PLACEHOLDER.search(text)
        if text in allowed or is_placeholder:
            continue
        message = _("{value} is not a valid value for {key}.", value=text, key=name)
        hint = _("Use one of: {values!s}.", values=listed(allowed[:20]))
        close = nearest(text, allowed)
        yield VALUE_INVALID.at(value, message, hint, unsafe_edits=(value.replace(close),) if close else ())
