"""One run of `lzcres test`: the snapshots first, then each scenario."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from lzcres_cli.author.asking import find_skills
from lzcres_cli.author.scenarios.agent99 import channel_gateway
from lzcres_cli.author.scenarios.expect import ExpectationFailed
from lzcres_cli.author.scenarios.model_steps import Asker
from lzcres_cli.author.scenarios.outcome import as_text
from lzcres_cli.author.scenarios.report import STEP_FAILED, Report, Result, not_checked
from lzcres_cli.author.scenarios.selection import select
from lzcres_cli.author.scenarios.snapshot import compare, is_partial, take_snapshot
from lzcres_cli.author.scenarios.steps import FailedStep, Sessions, StepsRun, User, guest_connection
from lzcres_cli.author.scenarios.triggers import run_triggers
from lzcres_cli.box.agent.model import Model, model_from_environment
from lzcres_cli.box.discovery.resources import Skill
from lzcres_cli.core.atomic import make_folders, write_atomic
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.findings import Finding, in_order
from lzcres_cli.core.i18n import _, ngettext, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.masking import masked
from lzcres_cli.core.safe import shorten
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.lint.rules.scenario.files import (
    SNAPSHOT_PARTIAL,
    check_scenario,
    check_trigger_list,
    partial_snapshot,
)
from lzcres_cli.mcp.client.lookup import Unusable, current_project, find_targets, resolve_target
from lzcres_cli.mcp.client.target import TargetOptions
from lzcres_cli.mcp.protocol import fronts
from lzcres_cli.project import tests
from lzcres_cli.project.tree import FolderTree
from lzcres_cli.project.triggers import TriggerList

SAME_VERSION = "same-version"


class Flags(NamedTuple):
    update: bool = False
    skip_ask: bool = False
    without_skills: bool = False


async def run_tests(
    paths: Sequence[Path],
    package: str | None,
    options: TargetOptions,
    flags: Flags,
    on_result: Callable[[Result], None],
) -> Report:
    tree = FolderTree(Path())
    scenarios, triggers, skipped, only_triggers = select(tree, paths, options.provider)
    # What the steps need is checked before anything connects.
    steps = [step for document in scenarios for step in document.top.items_at("steps")]
    steps = [step for step in steps if not (flags.skip_ask and step.get("ask"))]
    needs_guest = any(step.text_at("as") == "guest" for step in steps)
    guest = guest_connection(options.connection) if needs_guest else None
    if any(step.get("ask") and step.get("user") for step in steps):
        channel_gateway()
    needs_model = any(map(tests.asks_a_model, steps)) or (
        triggers and not (flags.skip_ask or flags.without_skills)
    )
    model = _model(options.connection.timeout) if needs_model else None
    async with Sessions(guest) as sessions:
        run = _Run(tree, package, options, flags, sessions, model, on_result, Report(flags.update))
        if flags.update or (tests.snapshot_providers(tree) and not only_triggers):
            await run.check_snapshots()
        for document in scenarios:
            await run.run_scenario(document)
        for file in triggers:
            await run.run_trigger_list(file)
    report = replace(run.report, findings=_without_ignored(in_order([*skipped, *run.report.findings])))
    if not (report.results or report.compared):
        hint = _(
            "Run `lzcres test --update` to record the tools, "
            "or write a scenario such as `tests/mcp/basic.yml` with `steps: [{call: TOOL}]`."
        )
        message = _("Nothing to test: found no scenario and no snapshot in `tests/mcp`.")
        reasons = (f"{finding.path}: {finding.message}" for finding in report.findings)
        raise UsageError("\n".join([message, *reasons]), hint)
    return report


def _model(timeout: float) -> Model:
    try:
        return model_from_environment(timeout)
    except UsageError as error:
        hint = sentences(error.hint, _("To run only the other steps, pass `--skip-ask`."))
        raise UsageError(error.message, hint) from None


@dataclass
class _Run:
    tree: FolderTree
    package: str | None
    options: TargetOptions
    flags: Flags
    sessions: Sessions
    model: Model | None
    on_result: Callable[[Result], None]
    report: Report

    def _finish(self, result: Result) -> None:
        self.report.results.append(result)
        self.on_result(result)

    @cached_property
    def _skills(self) -> list[Skill] | None:
        return None if self.flags.without_skills else find_skills(self.package, self.options.root)

    async def check_snapshots(self) -> None:
        options = self.options
        recorded = tests.snapshot_providers(self.tree)
        targets = {target.id: target for target in find_targets(self.package, options)}
        # A provider is known to be gone only if the project says so, and no flag chose one.
        chosen = options.provider or options.endpoint or options.connection.url
        project = current_project(self.package)
        others = sorted(set(recorded) - set(targets))
        gone = others if project and not chosen else []
        if not (gone or options.provider):
            for provider in others:
                message = _("The snapshot was not checked, because this run does not reach its provider.")
                hint = _("Choose one with `--provider ID`.")
                self.report.findings.append(not_checked(tests.snapshot_path(provider), message, hint))
        for provider in [*targets, *gone]:
            path = tests.snapshot_path(provider)
            if not (self.report.update or provider in recorded):
                message = _("The provider has no snapshot, so its tools were not checked for changes.")
                hint = _("Run `lzcres test --update` to record every tool.")
                self.report.findings.append(not_checked(path, message, hint))
                continue
            old = tests.read_snapshot(self.tree, provider) if provider in recorded else None
            target = targets.get(provider)
            try:
                if isinstance(target, Unusable):
                    raise target
                tools = await _current_tools(await self.sessions.user(target), old) if target else []
            except CheckFailed as error:
                self._finish(Result.of_error(path, error))
            else:
                self._compare(provider, old, masked(tools), project.version if project else None)

    def _compare(
        self, provider: str, old: tests.Snapshot | None, tools: list[JsonObject], version: str | None
    ) -> None:
        report = self.report
        path = tests.snapshot_path(provider)
        new = take_snapshot(tools, old or tests.Snapshot(), version)
        changes = compare(provider, old, new) if old else []
        report.compared.append(provider)
        report.changes += changes
        if is_partial(new):
            message = _(
                "The server lists only its search tools and a few others, so the snapshot is partial: "
                "the tools behind the search were not checked in full."
            )
            hint = _("For a sidecar, build the app again with this lzcres, then run `lzcres test --update`.")
            report.findings.append(SNAPSHOT_PARTIAL.at(path, message, hint, severity="warning"))
        elif old and is_partial(old) and not report.update:
            report.findings.append(replace(partial_snapshot(path), severity="warning"))
        if report.update and new != old:
            _write(self.tree.disk_path(path), new.text())
            report.written.append(path)
        breaking = sum(change.breaking for change in changes)
        if report.update and breaking and old and version and old.package_version in (None, version):
            message = _same_version(breaking, version, known=old.package_version is not None)
            hint = _("If this version was released, increase `version` in `package.yml`.")
            report.findings.append(Finding(SAME_VERSION, "warning", path, None, message, hint))

    async def run_scenario(self, document: Document) -> None:
        steps = document.top.items_at("steps")
        project = current_project(self.package)
        providers = [provider.id for provider in project.providers] if project else []
        if findings := list(check_scenario(document, providers)):
            self._finish(_invalid(document.path, findings))
            return
        options = replace(self.options, provider=document.top.text_at("provider") or self.options.provider)
        target = cache(partial(resolve_target, self.package, options))  # a scenario that only asks needs none
        started = time.monotonic()
        asker = None
        if self.model and any(map(tests.asks_a_model, steps)):
            asker = Asker(self.model, self._skills, self.package, options, self.sessions.guest)
        run = StepsRun(self.sessions, target, options.connection.timeout, asker)
        await run.run(steps, self.flags.skip_ask)
        self.report.findings += run.unchecked
        result = _failure(document.path, run.failed) if run.failed else Result(document.path)
        result = replace(result, steps=len(steps), skipped=run.skipped, asks=asker.results if asker else [])
        self._finish(replace(result, seconds=time.monotonic() - started))

    async def run_trigger_list(self, file: TriggerList) -> None:
        if file.problems:
            self._finish(_invalid(file.path, list(check_trigger_list(file))))
        elif self.flags.skip_ask or self.model is None or self._skills is None:
            self._finish(Result(file.path, steps=len(file.triggers), skipped=len(file.triggers)))
        else:
            self._finish(await run_triggers(file, self.model, self._skills))


def _invalid(path: str, findings: list[Finding]) -> Result:
    first = min(findings, key=lambda finding: finding.line or 0)
    return Result(
        path, cause=first.rule, line=first.line, message=first.message, hint=first.hint, findings=findings
    )


def _failure(path: str, failed: FailedStep) -> Result:
    step, error = failed
    if isinstance(error, ExpectationFailed):
        got = shorten(as_text(masked(error.got)), 1000) or '""'
        first, *more = got.split("\n") if tests.asks_a_model(step) else [got]
        details = [
            _("expected: {value!s}", value=shorten(error.expected, 1000)),
            _("got: {value!s}", value=first),
            *(f"     {line}" for line in more),
        ]
        result = Result(path, cause=STEP_FAILED, message=error.reason, hint=error.hint, details=details)
    else:
        result = Result.of_error(path, error)
    return replace(result, line=step.span.line, message=sentences(_describe(step), result.message))


def _describe(step: Node) -> str:
    name = step.text_at("name") or step.text_at("call") or step.text_at("ask")
    if step.text_at("as") == "guest":
        return _("Step {name:.200} failed for the guest.", name=name)
    return _("Step {name:.200} failed.", name=name)


async def _current_tools(user: User, old: tests.Snapshot | None) -> list[JsonObject]:
    """The listed tools, and the recorded ones that the server may offer only through its search."""
    tools = dict(user.tools)
    if old is None or not user.partial:
        return list(tools.values())
    unlisted = sorted(old.tools.keys() - tools.keys())
    found = {name: tool for name in unlisted if (tool := await user.find(name))}
    # A sidecar's search finds any tool by its name. What another search misses may still exist.
    is_exact = bool(found) and tools.keys() >= set(fronts.FRONT_TOOLS)
    existing = list(found) if is_exact else unlisted
    for name in existing:
        tools[name] = old.tools[name] | found.get(name, {})  # a search does not return every field
    return list(tools.values())


def _same_version(breaking: int, version: str, known: bool) -> str:
    accepted = ngettext(
        "{count:d} breaking change was accepted.", "{count:d} breaking changes were accepted.", breaking
    )
    if known:
        stays = _("The package's version is still {version}.", version=version)
    else:
        stays = _(
            "The package's version is {version}, and the old snapshot does not say whether that is new.",
            version=version,
        )
    return sentences(accepted, stays)


def _without_ignored(findings: list[Finding]) -> list[Finding]:
    if not findings:
        return []
    from lzcres_cli.lint.ignores import drop_ignored  # slow to import

    return drop_ignored(findings, Path())


def _write(path: Path, text: str) -> None:
    if path.is_file() and b"\r\n" in path.read_bytes():  # as git checks it out on Windows
        text = text.replace("\n", "\r\n")
    make_folders(path.parent)
    write_atomic(path, text.encode(errors="backslashreplace"))
