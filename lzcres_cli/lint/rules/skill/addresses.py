"""Rules for the paths and addresses on a box that a skill refers to."""

import re
from collections.abc import Iterator
from itertools import islice

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.project.kinds import meant_kind
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    SkillSubject,
)
from lzcres_cli.project.address import lzcx_host
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.runtime import DEFAULT_ROOT, ENTRY_FILES, PROVIDERS, resource_path

_ADDRESS = ex.skill(body="Connect to http://app.cloud.lazycat.app.demo.lzcx/mcp\n")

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

_MAX_PATHS = 100
_RUNTIME = re.compile(rf"{DEFAULT_ROOT}/(skills|mcp-providers)/([a-z0-9][a-z0-9._-]*)(/SKILL\.md|/mcp\.yml)?")


@check
def check_runtime_paths(subject: SkillSubject) -> Iterator[Finding]:
    source = subject.skill.source
    project = subject.folder.project
    if source is None or project is None:
        return
    for match in islice(_RUNTIME.finditer(source.text), _MAX_PATHS):
        kind = match[1]
        name = match[2].rstrip(".")
        file = match[3] or ""
        is_package = name == project.package
        is_own = any(
            export.kind == kind and name in project.tree.listing(export.source) for export in project.exports
        )
        if file != "/" + ENTRY_FILES[kind] and (is_package or not is_own):
            continue
        package = project.package if project.package and (is_own or is_package) else "<package>"
        folder = resource_path(kind, package, "<id>" if is_package else name)
        right = f"{DEFAULT_ROOT}/{folder}{file}"
        span = source.span(match.start(), match.start() + len(match[0].rstrip(".")))
        message = _(
            "This path is missing a folder: on the box, a resource is installed at `<kind>/<package>/<id>/`."
        )
        hint = _("Change it to {fix:.200}.", fix=right)
        fix = () if "<" in right else (span.replace(right),)
        yield RUNTIME_PATH.at(span, message, hint, unsafe_edits=fix)


@check
def check_own_address(subject: SkillSubject) -> Iterator[Finding]:
    source = subject.skill.source
    project = subject.folder.project
    if source is None or project is None:
        return
    host = lzcx_host(project.package or "")
    if host not in source.text:
        return
    is_exported = any(PROVIDERS in (export.kind, meant_kind(export.kind)) for export in project.exports)
    endpoints = [provider.endpoint for provider in project.providers]
    if None in endpoints or (is_exported and not endpoints):
        return  # the providers are generated, or another finding explains what is wrong with them
    paths = {endpoint.partition("?")[0].rstrip("/") for endpoint in endpoints if endpoint}
    for match in re.finditer(re.escape(host) + r"(/[\w./-]{0,200})", source.text, re.ASCII):
        path = match[1].rstrip("./")
        # A skill may call its app's plain HTTP API; only an MCP address needs a provider.
        if re.search(r"(?i)/(?:mcp|sse)\b", path) and path not in paths:
            message = _("The package exports no provider at {path}.", path=path)
            command = f"lzcres add mcp ID --endpoint {path}"
            hint = _("Run {command:.200}, or fix the address.", command=command)
            yield NO_PROVIDER.at(source.span(match.start(), match.start(1) + len(path)), message, hint)
            return
