"""Checks how agents will reach a provider that was just added."""

from dataclasses import dataclass
from pathlib import Path

from lzcres_cli.core.findings import Finding
from lzcres_cli.lint.rules.provider.endpoint import add_upstream, check_endpoint
from lzcres_cli.lint.rules.provider.public import check_public
from lzcres_cli.project.address import lzcx_url
from lzcres_cli.project.project import Project
from lzcres_cli.project.provider import read_provider
from lzcres_cli.project.sidecar import sidecars
from lzcres_cli.project.tree import FolderTree


@dataclass(slots=True)
class ProviderRoute:
    url: str
    findings: list[Finding]
    route: str = ""  # the matching route, if it leads to a server
    backend_path: str = ""
    missing_route_hint: str = ""
    has_sidecar: bool = False


def check_route(folder: Path, provider_folder: str) -> ProviderRoute | None:
    """Match the provider's endpoint against the manifest on disk. Returns None if it has no endpoint."""
    project = Project(FolderTree(folder))
    provider = read_provider(project.tree, provider_folder)
    if provider.endpoint is None:
        return None
    url = lzcx_url(project.package or "<package>", provider.endpoint)
    path = provider.endpoint.partition("?")[0]
    findings = [*check_public(project, provider), *check_endpoint(project, provider)]
    route = project.manifest.routing.match(path) if project.manifest else None
    if route and route.scheme and route.scheme != "file":
        ours = route.service(project.package or "") in [each.service for each in sidecars(project)]
        return ProviderRoute(url, findings, str(route), route.backend_path(path), has_sidecar=ours)
    if project.manifest and (findings or (route and route.scheme)):
        return ProviderRoute(url, findings)
    return ProviderRoute(url, [], missing_route_hint=add_upstream(path, project.manifest))
