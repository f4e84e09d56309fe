"""Scans a resource root for skills and providers, and records why any were skipped."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lzcres_cli.core import findings
from lzcres_cli.core.decode import is_garbled
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.safe import printable
from lzcres_cli.core.source import Source
from lzcres_cli.mcp.protocol.names import server_names
from lzcres_cli.project import runtime
from lzcres_cli.project.address import is_package_id, lzcx_url
from lzcres_cli.project.provider import read_provider
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.runtime import ENTRY_FILES, SKILLS
from lzcres_cli.project.skill import read_skill
from lzcres_cli.project.tree import FolderTree

_MAX_DIGEST_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Skill:
    """An installed skill. `package` and `id` together identify it."""

    package: str
    id: str
    name: str
    description: str
    path: Path  # the absolute path of its SKILL.md
    digest: str | None = None

    def read(self, file: str = runtime.SKILL_FILE) -> str:
        """Read SKILL.md or another file in the skill's folder. Files outside the folder are rejected."""
        tree = FolderTree(self.path.parent)
        try:
            path = Path(os.path.normpath(tree.root / file)).relative_to(tree.root).as_posix()
            # SKILL.md itself may be a symlink created by the box.
            found = tree.is_file(path) and (path == runtime.SKILL_FILE or not tree.escapes(path))
        except ValueError:
            found = False
        if not found:
            message = _("The skill {skill} has no file {file}.", skill=self.id, file=file)
            raise CheckFailed(message)
        source, problems = read_source(tree, path)
        if source is None:
            raise CheckFailed(problems[0].message)
        if problem := _garbled(source, problems):
            raise CheckFailed(problem.message, problem.hint)
        return source.text


@dataclass(frozen=True, slots=True)
class Provider:
    """An installed MCP provider. `package` and `id` together identify it."""

    package: str
    id: str
    endpoint: str
    server: str  # its short name, as in `mcp__<server>__<tool>`
    digest: str | None = None

    @property
    def url(self) -> str:
        return lzcx_url(self.package, self.endpoint)


@dataclass(frozen=True, slots=True)
class Problem:
    """Why a resource was skipped. `id` is None for a whole package; `package` is None for a whole kind."""

    kind: str  # "skills" or "mcp-providers"
    package: str | None
    id: str | None
    message: str
    hint: str = ""
    cause: str = "invalid"  # for programs; docs/reference/api.md lists the values

    @property
    def where(self) -> str:
        """The folder relative to the root, safe to print and encode."""
        return printable("/".join(part for part in (self.kind, self.package, self.id) if part))


@dataclass(frozen=True, slots=True)
class Resources:
    """The contents of a resource root at the time of the scan."""

    root: Path
    skills: tuple[Skill, ...]
    providers: tuple[Provider, ...]
    problems: tuple[Problem, ...]
    missing: tuple[str, ...]  # the kinds that have no folder
    _summaries: Mapping[str, str | None] = field(default_factory=dict, repr=False, compare=False)


class _InvalidResource(Exception):
    """Carries the message, the hint and the cause of a `Problem`."""


def discover(root: str | os.PathLike[str] | None = None) -> Resources:
    """Scan a resource root. The default is `LZCRES_ROOT` if it is set, otherwise `/lzcapp/run/resources`.

    The system skill comes first. Resources that are missing, invalid or removed during the scan do not
    raise an exception: see `missing` and `problems`.
    """
    tree = FolderTree(Path(root or os.environ.get("LZCRES_ROOT") or runtime.DEFAULT_ROOT))
    before = summaries(tree)  # read first, so that a change during the scan is noticed next time
    skills: list[Skill] = []
    endpoints: dict[tuple[str, str], tuple[str, str | None]] = {}
    problems: list[Problem] = []
    for kind in ENTRY_FILES:
        for found in _installed(tree, kind):
            if isinstance(found, Problem):
                problems.append(found)
                continue
            package, resource = found
            try:
                digest = _read_digest(tree, runtime.digest_path(kind, package, resource))
                folder = _checked_folder(tree, kind, package, resource)
                if kind == SKILLS:
                    skills.append(_skill(tree, folder, package, digest))
                else:
                    endpoints[package, resource] = _endpoint(tree, folder, package), digest
            except _InvalidResource as invalid:
                problems.append(Problem(kind, package, resource, *invalid.args))
            except OSError as error:
                problems.append(Problem(kind, package, resource, _unreadable(error), cause="unreadable"))
    skills.sort(key=_system_first)
    names = server_names(endpoints)
    providers = (Provider(*key, path, names[key], digest) for key, (path, digest) in endpoints.items())
    unread = {problem.kind for problem in problems}
    missing = (kind for kind in ENTRY_FILES if not tree.is_dir(kind) and kind not in unread)
    return Resources(tree.root, tuple(skills), tuple(providers), tuple(problems), tuple(missing), before)


def skill_at(tree: FolderTree, folder: str, package: str) -> Skill:
    """A skill that is not installed yet. Raises CheckFailed if an agent could not read it."""
    try:
        return _skill(tree, folder, package, None)
    except _InvalidResource as invalid:
        raise CheckFailed(f"{folder}: {invalid.args[0]}", _("Run `lzcres validate` for details.")) from None


def summaries(tree: FolderTree) -> dict[str, str | None]:
    return {kind: _read_digest(tree, runtime.summary_path(kind)) for kind in ENTRY_FILES}


def _read_digest(tree: FolderTree, path: str) -> str | None:
    """Read a digest as opaque text, because its format is not documented."""
    try:
        return tree.read(path, _MAX_DIGEST_BYTES).decode(errors="backslashreplace").strip() or None
    except OSError:
        return None


def _system_first(skill: Skill) -> tuple[bool, bool]:
    other = skill.id != runtime.SYSTEM_SKILL
    return other, other or skill.package != runtime.SYSTEM_PACKAGE


def _unreadable(error: OSError) -> str:
    return _("Cannot read the folder: {reason!s}.", reason=os_reason(error))


def _installed(tree: FolderTree, kind: str) -> Iterator[tuple[str, str] | Problem]:
    """Yield each package and resource id, and a problem for each folder that cannot be used."""
    try:
        packages = _folders(tree.listing(kind))
    except OSError as error:
        yield Problem(kind, None, None, _unreadable(error), cause="unreadable")
        return
    file = ENTRY_FILES[kind]
    for package in packages:
        if not tree.is_dir(f"{kind}/{package}"):
            yield Problem(kind, package, None, _not_found(), cause="removed")
        try:
            listing = tree.listing(f"{kind}/{package}")
        except OSError as error:
            yield Problem(kind, package, None, _unreadable(error), cause="unreadable")
            continue
        if listing.get(file) == "file":
            message = _("{file} is directly in the package folder, so it has no resource id.", file=file)
            yield Problem(kind, package, None, message)
        for resource in _folders(listing):
            yield package, resource


def _folders(listing: Mapping[str, str]) -> list[str]:
    return [name for name, kind in listing.items() if kind in ("dir", "link") and not name.startswith(".")]


def _not_found() -> str:
    return _("The folder does not exist: it was just removed, or it is a broken symlink.")


def _checked_folder(tree: FolderTree, kind: str, package: str, resource: str) -> str:
    folder = runtime.resource_path(kind, package, resource)
    file = ENTRY_FILES[kind]
    if tree.exists(f"{folder}/{file}"):
        if _links_outside(tree, folder, file):
            message = _("{file} is a symlink to a file that does not belong to any resource.", file=file)
            raise _InvalidResource(message, _author_hint())
        return folder
    if not tree.is_dir(folder):
        raise _InvalidResource(_not_found(), "", "removed")
    for name in runtime.subfolders(tree, folder):
        if tree.exists(f"{folder}/{name}/{file}"):
            message = _("{file} is nested one level too deep, in {folder}.", file=file, folder=name)
            raise _InvalidResource(message, _author_hint())
    raise _InvalidResource(_("The folder has no {file}.", file=file), _author_hint())


def _links_outside(tree: FolderTree, folder: str, file: str) -> bool:
    """Detect a symlink that could expose the agent's own files. The box may symlink real entry files."""
    path = tree.disk_path(f"{folder}/{file}")
    if not os.path.islink(path) or not os.path.isfile(path):
        return False
    real = Path(os.path.realpath(path))
    bounds = (os.path.realpath(tree.root), os.path.realpath(path.parent))
    return real.name != file and not any(map(real.is_relative_to, bounds))


def _author_hint() -> str:
    return _("This must be fixed in the exporting app. Its author can run `lzcres validate` for details.")


def _from_read_problem(problem: findings.ReadProblem, file: str) -> _InvalidResource:
    place = file if isinstance(problem.where, str) else f"{file}:{problem.where.line}"
    return _InvalidResource(f"{place}: {problem.message}", problem.hint)


def _garbled(source: Source, problems: Iterable[findings.ReadProblem]) -> findings.ReadProblem | None:
    """The encoding problem of a file that has lost text."""
    if not is_garbled(source):
        return None
    return next((problem for problem in problems if problem.kind == "encoding"), None)


def _skill(tree: FolderTree, folder: str, package: str, digest: str | None) -> Skill:
    """Read a skill as leniently as agents do: any skill with a description or body text is listed."""
    skill = read_skill(tree, folder)
    if skill.source and (garbled := _garbled(skill.source, skill.problems)):
        raise _from_read_problem(garbled, runtime.SKILL_FILE)
    if skill.source is None or skill.front.root is None:
        harmless = ("bom", "encoding", "no-frontmatter", "portability")
        if errors := [problem for problem in skill.problems if problem.kind not in harmless]:
            raise _from_read_problem(errors[-1], runtime.SKILL_FILE)
    description = skill.description or skill.first_paragraph()
    if not description:
        raise _InvalidResource(_("SKILL.md has no description and no body text."), _author_hint())
    return Skill(package, skill.id, skill.name, description, tree.disk_path(skill.path), digest)


def _endpoint(tree: FolderTree, folder: str, package: str) -> str:
    if not is_package_id(package):  # the URL could otherwise point to another host
        raise _InvalidResource(_("{package} is not a valid package id.", package=package))
    provider = read_provider(tree, folder)
    if provider.endpoint is not None:
        return provider.endpoint
    if errors := provider.document.errors:
        raise _from_read_problem(errors[0], runtime.PROVIDER_FILE)
    if provider.node is None:
        raise _InvalidResource(_("mcp.yml has no `endpoint`."), _author_hint())
    message = _("The endpoint {endpoint} is not a path such as `/mcp`.", endpoint=provider.node.span.text)
    raise _InvalidResource(message, _author_hint())


def missing_import(kind: str) -> Problem:
    """Describe a kind that is listed in `Resources.missing`."""
    message = _(
        "There is no {kind} folder: this app does not import that kind, or no app exports it.", kind=kind
    )
    hint = _("Check that package.yml has `- kind: {kind!s}` under `import_resources`.", kind=kind)
    return Problem(kind, None, None, message, hint, "not-imported")
