"""Rules on the files of `lzcres test`."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from lzcres_cli.core.decode import is_garbled
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Span
from lzcres_cli.formats.yaml.edit import rename_key, replace_part
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import TestsSubject
from lzcres_cli.lint.rules.usage.removed_names import check_removed_names
from lzcres_cli.mcp.protocol.fronts import FRONT_TOOLS, is_search_front
from lzcres_cli.project import tests
from lzcres_cli.project.rules import files, shape
from lzcres_cli.project.schema import load_schema, mappings
from lzcres_cli.project.tree import Tree
from lzcres_cli.project.triggers import TriggerList, read_triggers, trigger_files

_STEP = "steps:\n  - call: list_tasks\n"
INVALID = Rule(
    "scenario-invalid",
    "error",
    N_("A test scenario has an unknown key, or a step that cannot check anything."),
    N_("A mistyped expectation would be skipped, and the test would pass without checking it."),
    N_("`lzcres test` rejects the file."),
    bad={f"{tests.TESTS}/tasks.yml": _STEP + "    expect: {not_contain: Milk}\n"},
    good={f"{tests.TESTS}/tasks.yml": _STEP + "    expect: {not_contains: Milk}\n"},
)
SNAPSHOT_INVALID = Rule(
    "snapshot-invalid",
    "error",
    N_("A snapshot of tools cannot be read."),
    N_("Without it, breaking changes and outdated skills are not found. A merge conflict is a common cause."),
    N_("`lzcres test` rejects the file."),
    bad={tests.snapshot_path("default"): "<<<<<<< HEAD\n"},
    good={tests.snapshot_path("default"): '{"version": 1, "tools": []}\n'},
)
SKIPPED = Rule(
    "scenario-skipped",
    "warning",
    N_("A file looks like a scenario or a snapshot, but `lzcres test` does not read it."),
    N_("The tests would pass without it. Outside `tests/mcp`, where it may be run by name, this is a note."),
    N_("`lzcres test` reads `.yml` and `.yaml` files in and below `tests/mcp`, unless they are hidden."),
    bad={f"{tests.TESTS}/tasks.yml.txt": _STEP},
    good={f"{tests.TESTS}/tasks.yml": _STEP},
)
_FRONT = [{"name": "call_tool"}, {"name": "search_tools"}]
SNAPSHOT_PARTIAL = Rule(
    "snapshot-partial",
    "note",
    N_("A snapshot has a server's search tools, and not all of the tools that they find."),
    N_("Changes to the other tools are not found, and skills are not checked against them."),
    N_("Past its tool budget, only a sidecar that this version of lzcres packed gives its whole list."),
    bad={tests.snapshot_path("default"): json.dumps({"version": 1, "tools": _FRONT}) + "\n"},
    good={tests.snapshot_path("default"): '{"version": 1, "tools": []}\n'},
)
_WILDCARD = "${" + tests.ANY + "}"
_ONLY_WITH = {"args": "call", "user": "ask", "runs": "ask", "must_pass": "ask"}
_ONLY_FOR_A_MODEL = (
    ("runs",),
    ("must_pass",),
    *(("expect", key) for key in ("skill", "calls", "not_calls", "max_calls")),
)
_NOT_FOR_A_MODEL = (("save",), ("expect", "error"))


@check
def check_tests(subject: TestsSubject) -> Iterator[Finding]:
    """Check the scenarios and snapshots, and the skills against them."""
    project = subject.project
    tree = project.tree
    for document in subject.scenarios:
        yield from check_scenario(document, [provider.id for provider in project.providers])
    for path in trigger_files(tree):
        yield from check_trigger_list(read_triggers(tree, path))
    yield from check_skipped(tree)
    snapshots = []
    for provider in tests.snapshot_providers(tree):
        place = tree.place(tests.snapshot_path(provider))
        try:
            snapshot = tests.read_snapshot(tree, provider)
        except UsageError as error:
            yield SNAPSHOT_INVALID.at(place, error.message, error.hint)
            continue
        removed = snapshot.removed_tools.difference(FRONT_TOOLS)  # they come and go with the number of tools
        if is_search_front(snapshot.tools.values()):
            yield partial_snapshot(place)
            removed = frozenset()  # they may be back, behind the search
        snapshots.append(replace(snapshot, removed_tools=removed))
    yield from check_removed_names(project, snapshots)


def check_trigger_list(file: TriggerList) -> Iterator[Finding]:
    for problem in file.problems:
        yield INVALID.at(problem.where, problem.message, problem.hint)


def partial_snapshot(where: Span | str) -> Finding:
    message = _("The snapshot is partial: the tools behind the server's search were not checked.")
    return SNAPSHOT_PARTIAL.at(where, message, _("Run `lzcres test --update` to record every tool."))


def check_skipped(tree: Tree, folder: str | None = None) -> Iterator[Finding]:
    """Report the files that `lzcres test` would leave out of this folder, or out of the project."""
    for path in tests.skipped_files(tree, folder or tests.TESTS):
        if path.lower().endswith(tests.SNAPSHOT_SUFFIX):
            message = _("This looks like a snapshot, but it is not compared.")
            hint = _("Save it as `tests/mcp/ID.tools.json`, where ID is the provider's id.")
        elif tree.is_dir(path):
            message = _("The scenarios behind this symlink are not run.")
            hint = _("Pass it to `lzcres test`, or move them into `tests/mcp`.")
        else:
            message = _("This looks like a scenario, but it is not run.")
            hint = _("Give it a path that ends in `.yml`, and has no name that starts with a dot.")
        yield SKIPPED.at(tree.place(path), message, hint)
    if folder is None:
        for path in tests.misplaced_scenarios(tree):
            message = _("This looks like a scenario, but it is not run.")
            hint = _("Pass it to `lzcres test`, or move it into `tests/mcp`.")
            yield SKIPPED.at(tree.place(path), message, hint, severity="note")


def check_scenario(document: Document, providers: list[str]) -> Iterator[Finding]:
    """Every finding means that the scenario must not run. `providers` is empty if they are unknown."""
    problems = document.errors
    if document.source and not is_garbled(document.source):  # only lzcres reads it, so UTF-16 will do
        problems = [problem for problem in problems if problem.kind != "encoding"]
    if problems or document.source is None:
        yield from files.report(problems)
        return
    root = document.top
    findings = list(_check_keys(root)) or list(shape.check_shape(root, _open_schema(), root.entries, {}))
    yield from findings
    if findings:
        return
    provider = root.get("provider")
    if provider and providers and provider.raw not in providers:
        message = _("The project has no provider {id}.", id=provider.raw)
        yield INVALID.at(provider, message, _("Available: {ids!s}.", ids=listed(providers)))
    saved = {tests.UNIQUE}
    for step in root.items_at("steps"):
        yield from _check_step(step, saved)
        saved.update(step.entries_at("save"))


@cache
def _open_schema() -> JsonObject:
    """The schema with unknown keys allowed. `_check_keys` reports those, without importing jsonschema."""

    def opened(schema: JsonObject) -> JsonObject:
        kept = ((key, value) for key, value in schema.items() if value is not False)
        return {key: opened(value) if isinstance(value, dict) else value for key, value in kept}

    return opened(load_schema("scenario"))


def _check_keys(root: Node) -> Iterator[Finding]:
    for _path, mapping, schema in mappings(root, load_schema("scenario")):
        for key, node in mapping.entries.items():
            if key not in schema["properties"]:
                close = nearest(key, schema["properties"], 0.7)
                allowed = _("Allowed keys: {keys!s}.", keys=listed(schema["properties"]))
                message = _("Unknown key {key}.", key=key)
                hint = did_you_mean(close) if close else allowed
                edits = rename_key(mapping, node, close) if close else ()
                yield INVALID.at(node.key_span, message, hint, unsafe_edits=edits)
            elif key != "args" and _is_empty(key, node):
                message = _("{key} is empty.", key=key)
                yield INVALID.at(node.key_span, message, _("Give it a value, or remove it."))


def _is_empty(key: str, node: Node) -> bool:
    if key == "result":  # `[]`, `""` and a written `null` are real expectations
        return node.value == {} or (node.value is None and not node.raw)
    if key in ("contains", "not_contains") and any(not item.raw for item in node.items):
        return True
    return node.value in (None, "", [], {})


def _check_step(step: Node, saved: set[str]) -> Iterator[Finding]:
    if ("call" in step.entries) == ("ask" in step.entries):
        message = _("A step must have either `call` or `ask`.")
        yield INVALID.at(step, message, _("Start each step with `- call: TOOL`, and indent its other keys."))
        return
    for key, action in _ONLY_WITH.items():
        if key in step.entries and action not in step.entries:
            message = _("{key} can only be used with {other}.", key=key, other=action)
            yield INVALID.at(step.entries[key].key_span, message, _("Remove it."))
            return
    yield from _check_ask(step)
    if pattern := step.get("expect", "matches"):
        yield from _check_pattern(pattern)
    result = step.get("expect", "result")
    if result and result.string == _WILDCARD:
        hint = _('Name a field, as in `result: {id: "${any}"}`, or remove it.')
        yield INVALID.at(result, _("This matches every result, so it checks nothing."), hint)
    yield from _check_variables(step.get("args") or step.get("ask"), saved)
    for key, node in step.entries_at("expect").items():
        yield from _check_variables(node, saved, wildcard=key in ("result", "calls"))


def _check_ask(step: Node) -> Iterator[Finding]:
    if not tests.asks_a_model(step):
        for path in (*_ONLY_FOR_A_MODEL, *([("as",)] if step.get("user") else [])):
            if node := step.get(*path):
                message = _("{key} can only be used with `ask`, and without `user`.", key=path[-1])
                yield INVALID.at(node.key_span, message, _("Remove it."))
        return
    for path in _NOT_FOR_A_MODEL:
        if node := step.get(*path):
            message = _("{key} cannot be used when a model is asked.", key=path[-1])
            yield INVALID.at(node.key_span, message, _("Check the result with a `call` step after this one."))
    needed = step.get("must_pass")
    if needed and float(needed.raw) > float(step.text_at("runs") or 1):
        yield INVALID.at(needed, _("`must_pass` is more than `runs`."), _("Increase `runs`."))


def _check_pattern(pattern: Node) -> Iterator[Finding]:
    hint = _("To look for plain text, use `contains`.")
    try:
        compiled = re.compile(tests.VARIABLE.sub("x", pattern.raw))
    except (re.error, OverflowError, RecursionError) as error:
        yield INVALID.at(pattern, _("Invalid regular expression: {reason!s}.", reason=error), hint)
        return
    matches_all = compiled.search("") and not tests.RULES_OUT.search(compiled.pattern)
    if matches_all or compiled.pattern in (".*$", "^.*$"):
        yield INVALID.at(pattern, _("This matches every result, so it checks nothing."), hint)


def _check_variables(node: Node | None, saved: set[str], wildcard: bool = False) -> Iterator[Finding]:
    if node is None or (wildcard and node.string == _WILDCARD):
        return
    for child in node.items or node.entries.values():
        yield from _check_variables(child, saved, wildcard)
    for escaped, name in tests.VARIABLE.findall(node.string or ""):
        if not escaped and name not in saved:
            message = _("No earlier step saves {name}.", name=name)
            close = nearest(name, saved, 0.7)
            hint = _("Add `save` to an earlier step, or write `$${` for the text `${`.")
            edits = replace_part(node, name, close) if close else ()
            yield INVALID.at(node, message, did_you_mean(close) if close else hint, unsafe_edits=edits)
