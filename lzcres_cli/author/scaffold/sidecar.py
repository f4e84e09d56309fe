"""Adds a sidecar to a project, or brings one up to date: its provider, service and upstream."""

import re
from collections.abc import Collection

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.parameters import add_parameter, explain_in_usage
from lzcres_cli.author.scaffold.service import require_manifest, route_to
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.formats.yaml.edit import set_value
from lzcres_cli.formats.yaml.emit import Verbatim
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.project.address import DEFAULT_ENDPOINT
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.routing import covers
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.project import Project
from lzcres_cli.project.server_file import HOST_VARIABLE
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.http import HttpFile, is_api_url
from lzcres_cli.project.server_file.placeholders import SECRET_VARIABLES
from lzcres_cli.project.server_file.stdio import StdioFile
from lzcres_cli.project.sidecar import HEALTH_EXEMPTION, sidecar_command, sidecars

DEFAULT_IMAGE = "python:3.13-slim"
NODE_IMAGE = "node:24-bookworm"  # unlike the slim one, it also has Python
_PORT = 8000


def own_service(project: Project, server_id: str) -> Service | None:
    return next((project.services[each.service] for each in sidecars(project) if each.id == server_id), None)


def choose_image(project: Project, server_id: str, file: ServerFile, given: str | None) -> str:
    if given is not None and not re.fullmatch(r"\w[\w./:@-]*", given, re.ASCII):
        raise UsageError(_("Invalid image name {image}.", image=given))
    if given:
        return given
    if service := own_service(project, server_id):
        return service.node.text_at("image") or ""
    needs_node = isinstance(file, StdioFile) and file.command[0] in ("npx", "node")
    has_node = any(each.startswith("nodejs") for each in file.requirements)
    return NODE_IMAGE if needs_node and not has_node else DEFAULT_IMAGE


def add_sidecar(
    addition: Addition, server_id: str, file: ServerFile, endpoint: str | None, image: str
) -> tuple[str, str]:
    """Add what the project lacks to run a server file. Returns the provider's folder and endpoint."""
    project = addition.project
    manifest = require_manifest(project)
    provider = next((each for each in project.providers if each.id == server_id), None)
    endpoint = endpoint or (provider and provider.endpoint) or _free_endpoint(project, manifest, server_id)
    folder = addition.provider(server_id, endpoint)
    service = own_service(project, server_id)
    variables = _variables(addition, server_id, file, service.environment if service else {})
    if service:
        _update_service(addition, service, image, variables)
    else:
        name = _add_service(addition, server_id, image, variables)
        _add_upstream(addition, manifest, name, endpoint.partition("?")[0])
    if file.secrets:
        explain_in_usage(addition)
    return folder, endpoint


def _free_endpoint(project: Project, manifest: Manifest, server_id: str) -> str:
    taken = {route.location.rstrip("/") for route in manifest.routing.routes}
    taken |= {(provider.endpoint or "").partition("?")[0].rstrip("/") for provider in project.providers}
    options = [DEFAULT_ENDPOINT] if server_id == "default" else []
    options += [f"/mcp-{server_id}", f"/mcp-{server_id}-{short_hash(*sorted(taken))}"]
    return next(option for option in options if not any(covers(option, each) for each in taken))


def _variables(
    addition: Addition, server_id: str, file: ServerFile, present: Collection[str]
) -> dict[str, str]:
    """Those that the file needs and the service lacks."""
    variables = {}
    if isinstance(file, StdioFile):
        variables["HOME"] = f"/lzcapp/var/mcp-{server_id}"
    elif isinstance(file, HttpFile) and is_api_url(file.url):
        route = route_to(addition.project, file.url)
        if route and route.keeps_host:
            variables[HOST_VARIABLE] = "${LAZYCAT_APP_DOMAIN}"
    for secret in file.secrets:
        if SECRET_VARIABLES[secret] not in present:
            variables[SECRET_VARIABLES[secret]] = add_parameter(addition, server_id, secret)
    return {name: value for name, value in variables.items() if name not in present}


def _as_written(text: str) -> str:
    """The box pastes a parameter into the YAML, where a `#` or a quote in a password could break it."""
    return Verbatim(text) if "{{" in text else text


def _add_service(addition: Addition, server_id: str, image: str, variables: dict[str, str]) -> str:
    project = addition.project
    name = "-".join(["mcp", *re.findall(r"[a-z0-9]+", server_id)])[:40].rstrip("-")
    if name in (*project.services, *project.compose_services):
        name += f"-{short_hash(server_id)}"
    usual = {"LISTEN_ADDRESS": "0.0.0.0", "PORT": str(_PORT), "CACHE_DIR": "/lzcapp/cache"}
    environment = [_as_written(f"{key}={value}") for key, value in (usual | variables).items()]
    service = {"image": image, "command": sidecar_command(server_id), "environment": environment}
    addition.changes.set(project.manifest_path, ("services", name), service)
    if image in (DEFAULT_IMAGE, NODE_IMAGE):
        message = _(
            "The service {name} uses {image}, which many boxes cannot pull. "
            "For the store, copy it with `lzc-cli appstore copy-image` and pass the copy as `--image`.",
            name=name,
            image=image,
        )
        addition.notices.append(message)
    return name


def _update_service(addition: Addition, service: Service, image: str, variables: dict[str, str]) -> None:
    changes = addition.changes
    path = addition.project.manifest_path
    if image != (service.node.text_at("image") or ""):
        changes.set(path, ("services", service.name, "image"), image)
    keys = ("services", service.name, "environment")
    for name, value in variables.items():
        if service.node.entries_at("environment"):
            changes.set(path, (*keys, name), _as_written(value))
        else:
            changes.append(path, keys, _as_written(f"{name}={value}"), exact=False)
    upstreams = require_manifest(addition.project).top.items_at("application", "upstreams")
    for route in service.routes:
        if route.upstream and HEALTH_EXEMPTION not in route.node.entries:
            place = ("application", "upstreams", upstreams.index(route.node), HEALTH_EXEMPTION)
            document = changes.document(path)
            changes.edit(path, document, set_value(document, place, True))


def _add_upstream(addition: Addition, manifest: Manifest, service: str, location: str) -> None:
    path = addition.project.manifest_path
    routing = manifest.routing
    route = routing.match(location)
    if route and route.location == location:
        message = _(
            "The endpoint {path} already has the route {route:.200}. No files were changed.",
            path=location,
            route=route,
        )
        hint = _("Choose another provider id or `--endpoint`, or remove that route.")
        raise UsageError(message, hint)
    upstream = {"location": location, "backend": f"http://{service}:{_PORT}", "disable_trim_location": True}
    upstream[HEALTH_EXEMPTION] = True  # so that the app opens even if the sidecar does not listen
    addition.changes.append(path, ("application", "upstreams"), upstream)
    if routing.public_entry(location):
        addition.changes.append(path, ("application", "public_path"), f"!{location}")
        message = _(
            "Excluded {path} from `public_path`, so that the box identifies each caller.", path=location
        )
        addition.notices.append(message)
