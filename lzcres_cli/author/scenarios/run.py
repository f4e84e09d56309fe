"""One run of `lzcres test`: the snapshots first, then each scenario."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from lzcres_cli.author.scenarios.ask import channel_gateway
from lzcres_cli.author.scenarios.expect import ExpectationFailed
from lzcres_cli.author.scenarios.outcome import as_text
from lzcres_cli.author.scenarios.snapshot import ToolChange, compare, is_partial, take_snapshot
from lzcres_cli.author.scenarios.steps import Sessions, User, guest_connection, run_steps
from lzcres_cli.core.atomic import make_folders, write_atomic
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.findings import Finding, in_order
from lzcres_cli.core.i18n import _, ngettext, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import quoted, shorten
from lzcres_cli.core.secrets import mask
from lzcres_cli.formats.yaml.nodes import Document, Node
from lzcres_cli.lint.rules.scenario.files import (
    SNAPSHOT_PARTIAL,
    check_scenario,
    check_skipped,
    partial_snapshot,
)
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.target import (
    Target,
    TargetOptions,
    Unusable,
    current_project,
    find_targets,
    resolve_target,
)
from lzcres_cli.mcp.protocol import fronts
from lzcres_cli.project import tests
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.tree import FolderTree

SAME_VERSION = "same-version"


@dataclass
class Result:
    """How one file ended. All of its text is masked."""

    path: str
    steps: int = 0
    seconds: float = 0
    cause: str = ""  # empty if it passed
    line: int | None = None
    message: str = ""
    hint: str = ""
    details: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # why the file is invalid

    @property
    def ok(self) -> bool:
        return not self.cause


@dataclass
class Suite:
    """What a run will do, checked before anything connects, and then what it found."""

    package: str | None
    options: TargetOptions
    update: bool
    tree: FolderTree = field(default_factory=lambda: FolderTree(Path()))
    results: list[Result] = field(default_factory=list)
    changes: list[ToolChange] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)  # providers
    written: list[str] = field(default_factory=list)  # paths
    findings: list[Finding] = field(default_factory=list)  # what was not checked, and advice
    secrets: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        breaking = not self.update and any(change.breaking for change in self.changes)
        return not breaking and all(result.ok for result in self.results)

    async def run(self, paths: Sequence[Path], on_result: Callable[[Result], None]) -> None:
        scenarios = self._read_scenarios(paths)
        steps = [step for document in scenarios for step in document.top.items_at("steps")]
        owner = self.options.connection
        guest = guest_connection(owner) if any(s.text_at("as") == "guest" for s in steps) else None
        self.secrets += guest.secrets() if guest else []
        self.secrets += [channel_gateway()[1]] if any(step.get("ask") for step in steps) else []
        async with Sessions(guest) as sessions:
            if self.update or tests.snapshot_providers(self.tree):
                await self._check_snapshots(sessions, on_result)
            for document in scenarios:
                self.results.append(await self._run_scenario(document, sessions))
                on_result(self.results[-1])
        self.findings = _without_ignored(in_order(self.findings))
        if not (self.results or self.compared):
            hint = _(
                "Run `lzcres test --update` to record the tools, "
                "or write a scenario such as `tests/mcp/basic.yml` with `steps: [{call: TOOL}]`."
            )
            message = _("Nothing to test: found no scenario and no snapshot in `tests/mcp`.")
            skipped = (f"{finding.path}: {finding.message}" for finding in self.findings)
            raise UsageError("\n".join([message, *skipped]), hint)

    def _read_scenarios(self, paths: Sequence[Path]) -> list[Document]:
        files = dict.fromkeys(self._expand(paths) if paths else tests.scenario_files(self.tree))
        if not paths:
            self.findings += check_skipped(self.tree)
        wanted = self.options.provider
        documents = []
        for file in files:
            document = read_document(self.tree, file)
            if wanted is None or document.top.text_at("provider") in (None, wanted):
                documents.append(document)
            elif Path(file) in paths:
                message = _("This scenario is for another provider, so it was not run.")
                self._warn("not-checked", document.path, message, _("Leave out `--provider`."))
        return documents

    def _expand(self, paths: Sequence[Path]) -> Iterator[str]:
        for path in paths:
            if not os.path.lexists(path):
                raise UsageError(_("{path:.200} does not exist.", path=path))
            if path.is_dir():
                found = tests.scenario_files(self.tree, path.as_posix())
                if not found and path.resolve() != Path(tests.TESTS).resolve():
                    raise UsageError(_("Found no scenario in {path:.200}.", path=path))
                self.findings += check_skipped(self.tree, path.as_posix())
                yield from found
            elif not path.name.endswith(tests.SNAPSHOT_SUFFIX):
                yield path.as_posix()
            elif path.resolve().parent != Path(tests.TESTS).resolve():
                message = _("This looks like a snapshot, but it is not compared.")
                hint = _("Save it as `tests/mcp/ID.tools.json`, where ID is the provider's id.")
                self._warn("not-checked", path.as_posix(), message, hint)

    def _warn(self, name: str, path: str, message: str, hint: str) -> None:
        self.findings.append(Finding(name, "warning", path, None, message, hint))

    def _mask(self, value: object) -> object:
        return mask(value, [*self.options.connection.secrets(), *self.secrets])

    async def _check_snapshots(self, sessions: Sessions, on_result: Callable[[Result], None]) -> None:
        options, recorded = self.options, tests.snapshot_providers(self.tree)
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
                self._warn("not-checked", tests.snapshot_path(provider), message, hint)
        for provider in [*targets, *gone]:
            path = tests.snapshot_path(provider)
            if not (self.update or provider in recorded):
                message = _("The provider has no snapshot, so its tools were not checked for changes.")
                self._warn(
                    "not-checked", path, message, _("Run `lzcres test --update` to record every tool.")
                )
                continue
            old = tests.read_snapshot(self.tree, provider) if provider in recorded else None
            try:
                if isinstance(target := targets.get(provider), Unusable):
                    raise target
                tools = await _current_tools(await sessions.user(target), old) if target else []
            except CheckFailed as error:
                self.results.append(_failed(Result(path), error))
                on_result(self.results[-1])
                continue
            tools = mask(tools, options.connection.secrets())
            self._compare(provider, old, tools, project.version if project else None)

    def _compare(
        self, provider: str, old: tests.Snapshot | None, tools: list[JsonObject], version: str | None
    ) -> None:
        path = tests.snapshot_path(provider)
        new = take_snapshot(tools, old or tests.Snapshot(), version)
        changes = compare(provider, old, new) if old else []
        self.compared.append(provider)
        self.changes += changes
        if is_partial(new):
            message = _(
                "The server lists only its search tools and a few others, so the snapshot is partial: "
                "the tools behind the search were not checked in full."
            )
            hint = _("For a sidecar, build the app again with this lzcres, then run `lzcres test --update`.")
            self.findings.append(SNAPSHOT_PARTIAL.at(path, message, hint, severity="warning"))
        elif old and is_partial(old) and not self.update:
            self.findings.append(replace(partial_snapshot(path), severity="warning"))
        if self.update and new != old:
            _write(self.tree.disk_path(path), new.text())
            self.written.append(path)
        breaking = sum(change.breaking for change in changes)
        if self.update and breaking and old and version and old.package_version in (None, version):
            message = _same_version(breaking, version, known=old.package_version is not None)
            hint = _("If this version was released, increase `version` in `package.yml`.")
            self._warn(SAME_VERSION, path, message, hint)

    async def _run_scenario(self, document: Document, sessions: Sessions) -> Result:
        steps, started = document.top.items_at("steps"), time.monotonic()
        result, project = Result(document.path, len(steps)), current_project(self.package)
        if found := list(check_scenario(document, [p.id for p in project.providers] if project else [])):
            first = min(found, key=lambda finding: finding.line or 0)
            return replace(
                result,
                cause=first.rule,
                line=first.line,
                message=first.message,
                hint=first.hint,
                findings=found,
            )
        options = replace(self.options, provider=document.top.text_at("provider") or self.options.provider)
        target: Callable[[], Target] = cache(partial(resolve_target, self.package, options))
        failed, unchecked = await run_steps(steps, sessions, target, options.connection.timeout)
        self.findings += unchecked
        result.seconds = time.monotonic() - started
        if failed:
            step, error = failed
            if isinstance(error, ExpectationFailed):
                result.cause = "step-failed"
                result.message = error.reason
                result.hint = error.hint
                result.details = [
                    _("expected: {value!s}", value=shorten(as_text(self._mask(error.expected)), 1000)),
                    _("got: {value!s}", value=shorten(as_text(self._mask(error.got)), 1000) or '""'),
                ]
            else:
                _failed(result, error)
            result.line = step.span.line
            result.message = as_text(self._mask(sentences(_describe(step), result.message)))
        return result


async def _current_tools(user: User, old: tests.Snapshot | None) -> list[JsonObject]:
    """The listed tools, and the recorded ones that the server may offer only through its search."""
    tools = dict(user.tools)
    if old is None or not user.partial:
        return list(tools.values())
    unlisted = sorted(old.tools.keys() - tools.keys())
    found = {name: tool for name in unlisted if (tool := await user.find(name))}
    # A sidecar's search finds any tool by its name. What another search misses may still exist.
    is_exact = bool(found) and tools.keys() >= set(fronts.FRONT_TOOLS)
    for name in found if is_exact else unlisted:
        tools[name] = old.tools[name] | found.get(name, {})  # a search does not return every field
    return list(tools.values())


def _same_version(breaking: int, version: str, known: bool) -> str:
    accepted = ngettext(
        "{count:d} breaking change was accepted.", "{count:d} breaking changes were accepted.", breaking
    )
    if known:
        stays = _("The package's version is still {version}.")
    else:
        stays = _(
            "The package's version is {version}, and the old snapshot does not say whether that is new."
        )
    return sentences(accepted, stays.format(version=quoted(version)))


def _without_ignored(findings: list[Finding]) -> list[Finding]:
    if not findings:
        return []
    from lzcres_cli.lint.ignores import drop_ignored  # slow to import

    return drop_ignored(findings, Path())


def _describe(step: Node) -> str:
    name = quoted(step.text_at("name") or step.text_at("call") or step.text_at("ask"), 200)
    message = (
        _("Step {name} failed for the guest.") if step.text_at("as") == "guest" else _("Step {name} failed.")
    )
    return message.format(name=name)


def _failed(result: Result, error: CheckFailed) -> Result:
    result.cause, result.message, result.hint = "step-failed", error.message, error.hint
    if isinstance(error, Failure):
        result.cause, result.details = error.cause, error.evidence_lines()
    return result


def _write(path: Path, text: str) -> None:
    if path.is_file() and b"\r\n" in path.read_bytes():  # as git checks it out on Windows
        text = text.replace("\n", "\r\n")
    make_folders(path.parent)
    write_atomic(path, text.encode(errors="backslashreplace"))
