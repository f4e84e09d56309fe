"""Checks the targets that `locate` found."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from lzcres_cli.core.findings import Finding, in_order
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.progress import Progress, no_progress
from lzcres_cli.lint.locate import Target, locate
from lzcres_cli.lint.project import (
    LintOptions,
    exported,
    lint_configuration,
    lint_project,
    lint_resources,
    lint_standalone,
)
from lzcres_cli.lint.rules.project.exports import NOT_EXPORTED, NOT_FOLDER, SOURCE_MISSING
from lzcres_cli.lint.rules.provider.endpoint import UNROUTED, UNSERVED
from lzcres_cli.lint.settings import check_host, unread_settings
from lzcres_cli.lint.walk import walk_server_file
from lzcres_cli.project.buildfile import BUILD_FILE, DEV_BUILD_FILE
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.runtime import PROVIDERS
from lzcres_cli.project.tree import DraftTree, display_path

# Rules whose findings appear in another file than the one that causes them.
_CAUSED_BY_MANIFEST = {UNROUTED.name, UNSERVED.name}
_CAUSED_BY_BUILD_FILE = {NOT_EXPORTED.name, NOT_FOLDER.name, SOURCE_MISSING.name}


@dataclass
class Validation:
    """One run of `validate`: the paths that the user named, and how to check them."""

    paths: list[Path]
    options: LintOptions
    build_file: str | None = None
    progress: Progress = no_progress
    checked: Counter[str] = field(default_factory=Counter)  # how many things of each kind, in the last check

    def targets(self) -> list[Target]:
        return list(dict.fromkeys(each for path in self.paths for each in locate(path, self.build_file)))

    def check(self, drafts: Mapping[str, bytes] | None = None) -> list[Finding]:
        if self.options.host is not None:
            check_host(self.options.host)
        seen: set[tuple[str, str]] = set()

        def count(kind: str, label: str) -> None:
            seen.add((kind, label))
            self.progress(len(seen), None)

        findings = validate(self.targets(), self.options._replace(progress=count), drafts)
        self.checked = Counter(kind for kind, _label in seen)
        return findings


def validate(
    targets: Iterable[Target], options: LintOptions, drafts: Mapping[str, bytes] | None = None
) -> list[Finding]:
    findings: list[Finding] = []
    for target in targets:
        settings = options.with_settings(target.folder).merged_settings
        if not settings.excludes(target.path):
            findings += (finding for finding in _not_read(target) if not settings.ignores(finding))
            findings += _findings(target, options, drafts or {})
    return in_order(findings)


def _not_read(target: Target) -> Iterator[Finding]:
    yield from unread_settings(target.folder)
    if target.kind == "unsearched":
        message = _("This folder was not searched: it cannot be read, or is nested too deeply.")
        hint = _("Check its permissions, or add it to `exclude` in .lzcres.yml.")
        yield NOT_CHECKED.at(display_path(target.path), message, hint)


def _findings(target: Target, options: LintOptions, drafts: Mapping[str, bytes]) -> list[Finding]:
    def report(_done: int = 0, _total: int | None = None) -> None:
        options.progress("file" if target.part else target.kind, f"{target.path}/{target.part or ''}")

    if target.kind == "unsearched":
        return []
    if not target.resources:
        report()
    if target.kind == "package":
        from lzcres_cli.lint.lpk import lint_lpk  # the archive readers are slow to import

        return lint_lpk(target.path, options.with_settings(target.folder), report)
    tree = DraftTree(target.path, {Path(label): data for label, data in drafts.items()})
    if target.kind == "server-file":
        return walk_server_file(tree, target.part or "", options.with_settings(tree.root).merged_settings)
    if target.kind == "standalone":
        return lint_standalone(tree, target.resources or (), options)
    project = Project(tree, target.build_file or BUILD_FILE)
    if target.resources:
        prefix = tree.label(target.part or "") + "/"
        inside = [
            finding for finding in lint_configuration(project, options) if finding.path.startswith(prefix)
        ]
        return inside + lint_resources(tree, target.resources, options, project)
    if target.part:
        return [each for each in _without_skills(project, options) if _concerns(each, project, target.part)]
    findings = lint_project(project, options)
    if target.build_file is None and tree.exists(DEV_BUILD_FILE) and not options.store:
        findings += _only_in_dev_build(Project(tree, DEV_BUILD_FILE), options, findings)
    return findings


def _only_in_dev_build(project: Project, options: LintOptions, release: list[Finding]) -> list[Finding]:
    """The dev build file inherits nearly everything, so only its own findings are reported."""
    known = {(finding.path, finding.line, finding.rule) for finding in release}
    note = _("This applies only when building with lzc-build.dev.yml.")
    return [
        replace(finding, message=sentences(finding.message, note))
        for finding in _without_skills(project, options)
        if (finding.path, finding.line, finding.rule) not in known
    ]


def _concerns(finding: Finding, project: Project, file: str) -> bool:
    """Whether a finding is in a file, or is caused by that file."""
    related = {project.manifest_path: _CAUSED_BY_MANIFEST, project.build_file: _CAUSED_BY_BUILD_FILE}
    return finding.path == project.tree.label(file) or finding.rule in related.get(file, ())


def _without_skills(project: Project, options: LintOptions) -> list[Finding]:
    providers = [resource for resource in exported(project) if resource.kind == PROVIDERS]
    return lint_configuration(project, options) + lint_resources(project.tree, providers, options, project)
