"""Rules for the files, runtime paths and addresses that a skill refers to."""

import re
from collections.abc import Iterator
from functools import partial

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import quoted
from lzcres_cli.core.source import Source
from lzcres_cli.lint.rules.project.kinds import meant_kind
from lzcres_cli.lint.rules.resource.folder import Contents
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.lint.rules.skill.paths import intended_file, is_placeholder
from lzcres_cli.project.address import lzcx_host
from lzcres_cli.project.markdown import ON_DISK, MarkdownLink, relative_links, rendered_links
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.runtime import DEFAULT_ROOT, ENTRY_FILES, PROVIDERS, SKILL_FILE, resource_path
from lzcres_cli.project.skill import SkillFile
from lzcres_cli.project.tree import Tree, join

_GUIDE = {f"{ex.SKILL_FOLDER}/docs/guide.md": "How to sort tasks\n"}
_ADDRESS = ex.skill(body="Connect to http://app.cloud.lazycat.app.demo.lzcx/mcp\n")

LINK_MISSING = Rule(
    "skill-link-missing",
    "error",
    N_("A link in SKILL.md points to a file that does not exist in the skill."),
    N_(
        "The agent fails when it tries to read the file. "
        "Links inside code and links with a placeholder are not checked."
    ),
    N_("The Agent Skills specification: links are relative to the skill folder."),
    bad=ex.skill(body="Read [the guide](docs/guide.md).\n"),
    good={**ex.skill(body="Read [the guide](docs/guide.md).\n"), **_GUIDE},
)
OUTSIDE = Rule(
    "skill-path-outside",
    "warning",
    N_("SKILL.md refers to a file outside the skill folder."),
    N_(
        "Only the skill folder is guaranteed to reach the agent. "
        "The file exists in your repository but will be missing on the box. "
        "A link to a skill next to this one is only a note."
    ),
    N_("Lazycat's documentation. A real skill refers to three documents that it does not include."),
    bad={**ex.skill(body="Read `docs/guide.md`.\n"), "docs/guide.md": "How to sort tasks\n"},
    good={**ex.skill(body="Read `docs/guide.md`.\n"), **_GUIDE},
)
RUNTIME_PATH = Rule(
    "skill-runtime-path",
    "warning",
    N_("A path under /lzcapp/run/resources is missing the package folder."),
    N_("On the box, a resource is installed at `<kind>/<package>/<id>/`."),
    N_("Lazycat's documentation. Seen in a real skill."),
    bad=ex.skill(body=f"Read {DEFAULT_ROOT}/mcp-providers/default/mcp.yml\n"),
    good=ex.skill(body=f"Read {DEFAULT_ROOT}/mcp-providers/cloud.lazycat.app.demo/default/mcp.yml\n"),
)
NO_PROVIDER = Rule(
    "skill-provider-missing",
    "warning",
    N_("A skill refers to its own app's MCP address, but the package exports no provider at that address."),
    N_("Agents connect only to exported providers, so the tools that the skill needs are unavailable."),
    N_("Seen in a real app, which removed its provider but kept the skill."),
    bad={**_ADDRESS, ex.MCP: None, "lzc-build.yml": "resource_exports:\n" + ex.SKILLS_EXPORT},
    good={**_ADDRESS, **ex.build()},
)

_CODE_PATH = re.compile(r"`([\w.-]{1,100}+(?:/[\w.-]{1,100}+){1,10}+)`")
_RUNTIME = re.compile(rf"{DEFAULT_ROOT}/(skills|mcp-providers)/([a-z0-9][a-z0-9._-]*)(/SKILL\.md|/mcp\.yml)?")


def _listed(tree: Tree, folder: str, path: str) -> bool:
    """Whether a path exists with exactly this case, as the box requires."""
    for name in filter(None, path.split("/")):
        if name not in tree.listing(folder):
            return False
        folder = f"{folder}/{name}" if folder else name
    return True


def _is_suspect(skill: SkillFile, path: str) -> bool:
    if re.match(ON_DISK, path):
        return True
    file = join(re.sub(r":[0-9-]+$", "", path) if ":" in path else path)  # strip a line number
    if _listed(skill.tree, skill.folder, file) or is_placeholder(path):
        return False
    # `wiki/runbook` or `第2.1节` is not a file path, unless the skill has such a folder.
    looks_like_a_file = re.search(r"\.[A-Za-z][A-Za-z0-9]*$|^\.\.", file)
    return bool(looks_like_a_file) or file.split("/")[0] in skill.tree.listing(skill.folder)


def check_links(skill: SkillFile, contents: Contents, generated: bool = False) -> Iterator[Finding]:
    """Report broken links, once for each target. With `generated`, a buildscript may still add the files."""
    source, start = skill.source, skill.front.body_start
    if source is None or not (suspect := list(relative_links(source, start, partial(_is_suspect, skill)))):
        return
    by_target: dict[str, list[MarkdownLink]] = {}
    rendered = sorted(rendered_links(source, start, suspect), key=lambda link: link.span.start)
    if unchecked := next((link for link in rendered if link.past_limit), None):
        message = _("The file is too long for every link to be checked. This is the first that was not.")
        yield NOT_CHECKED.at(unchecked.span, message, _("Move some of the content to other files."))
    for link in rendered:
        if not link.past_limit:
            by_target.setdefault(join(link.path), []).append(link)
    for path, links in by_target.items():
        span, shown = links[0].span, quoted(links[0].path)
        if _in_sibling(skill, path):
            message = _(
                "The link to {path!s} works only if that skill is installed next to this one.", path=shown
            )
            hint = _("Also give the other skill's name, so that the agent can load it from anywhere.")
            yield OUTSIDE.at(span, message, hint, severity="note")
            continue
        outside = path.split("/")[0] == ".." or re.match(ON_DISK, links[0].path)
        # A link to another skill's file is not a typo of a file here that has the same name.
        close = None if path.startswith("../") else intended_file(skill, path, contents)
        fix = tuple(edit for link in links for edit in link.retarget(close)) if close else ()
        if outside:
            message = _(
                "The link to {path} points outside the skill folder, so the file may be missing after "
                "installation."
            )
            hint = _("Copy the file into the skill folder.")
        else:
            message = _("{path} does not exist in the skill, so agents cannot follow this link.")
            hint = _("Add the file to the skill, or fix the link.")
        yield (OUTSIDE if outside else LINK_MISSING).at(
            span,
            message.format(path=shown),
            did_you_mean(close) if close else hint,
            severity="warning" if outside or generated else "error",
            unsafe_edits=fix,
        )


def _in_sibling(skill: SkillFile, path: str) -> bool:
    """Whether a path exists in a skill that is next to this one."""
    if not (match := re.fullmatch(r"\.\./([^./][^/]*)/?(.*)", path)):
        return False
    sibling = join(skill.folder, "..", match[1])
    return SKILL_FILE in skill.tree.listing(sibling) and _listed(skill.tree, sibling, match[2])


def check_against_package(skill: SkillFile, project: Project) -> Iterator[Finding]:
    if source := skill.source:
        yield from _repository_paths(skill, source)
        yield from _runtime_paths(source, project)
        yield from _own_address(source, project)


def _repository_paths(skill: SkillFile, source: Source) -> Iterator[Finding]:
    """Report paths in backticks that exist only in the repository. Others are usually examples."""
    seen = set()
    for match in _CODE_PATH.finditer(source.text):
        path = join(match[1])
        in_repository = path not in seen and _listed(skill.tree, "", path) and skill.tree.is_file(path)
        if in_repository and not _listed(skill.tree, skill.folder, path):
            seen.add(path)
            message = _(
                "{path} is in the repository but not in the skill folder, so it is not installed with the "
                "skill."
            )
            hint, span = _("Copy the file into the skill folder."), source.span(*match.span(1))
            inside = path[len(skill.folder) + 1 :] if path.startswith(skill.folder + "/") else None
            if inside:
                message = _("{path} is relative to the repository, but the agent sees only the skill folder.")
                hint = did_you_mean(inside)
            fix = (span.replace(inside),) if inside else ()
            yield OUTSIDE.at(span, message.format(path=quoted(path)), hint, unsafe_edits=fix)


def _runtime_paths(source: Source, project: Project) -> Iterator[Finding]:
    for count, match in enumerate(_RUNTIME.finditer(source.text)):
        kind, name = match[1], match[2].rstrip(".")
        own = any(
            export.kind == kind and name in project.tree.listing(export.source) for export in project.exports
        )
        if count < 100 and (match[3] == "/" + ENTRY_FILES[kind] or (own and name != project.package)):
            known = project.package if project.package and (own or name == project.package) else "<package>"
            right = resource_path(kind, known, "<id>" if name == project.package else name)
            message = _(
                "This path is missing a folder: on the box, a resource is installed at "
                "`<kind>/<package>/<id>/`."
            )
            right = f"{DEFAULT_ROOT}/{right}{match[3] or ''}"
            span = source.span(match.start(), match.start() + len(match[0].rstrip(".")))
            hint = _("Change it to {fix:.200}.", fix=right)
            yield RUNTIME_PATH.at(
                span, message, hint, unsafe_edits=() if "<" in right else (span.replace(right),)
            )


def _own_address(source: Source, project: Project) -> Iterator[Finding]:
    host = lzcx_host(project.package or "")
    exported = any(PROVIDERS in (export.kind, meant_kind(export.kind)) for export in project.exports)
    if host not in source.text or (exported and not project.providers):
        return  # the providers are generated, or another finding explains why there are none
    endpoints = [provider.endpoint for provider in project.providers]
    paths = {endpoint.partition("?")[0].rstrip("/") for endpoint in endpoints if endpoint}
    # A skill may call its app's plain HTTP API; only an MCP address needs a provider.
    for match in re.finditer(re.escape(host) + r"(/[\w./-]{0,200})", source.text, re.ASCII):
        path = match[1].rstrip("./")
        if re.search(r"(?i)/(?:mcp|sse)\b", path) and path not in paths and None not in endpoints:
            message = _("The package exports no provider at {path}.", path=path)
            hint = _(
                "Run {command:.200}, or fix the address.", command=f"lzcres add mcp ID --endpoint {path}"
            )
            yield NO_PROVIDER.at(source.span(match.start(), match.start(1) + len(path)), message, hint)
            return
