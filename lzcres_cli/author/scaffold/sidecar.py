"""Adds a sidecar to a project: its provider, service, upstream and deploy parameter."""

import re

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.author.scaffold.changes import invalid_file
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.safe import nearest
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.project.address import DEFAULT_ENDPOINT
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.routing import covers
from lzcres_cli.project.project import Project
from lzcres_cli.project.server_file.placeholders import TOKEN_VARIABLE
from lzcres_cli.project.sidecar import sidecar_command, sidecars

DEFAULT_IMAGE = "python:3.13-slim"
_PORT = 8000


def require_manifest(project: Project) -> Manifest:
    if project.manifest is None:
        message = _("Cannot add a service: the manifest {path} does not exist.", path=project.manifest_path)
        hint = _("Create it with `application.subdomain`, or run this command in the app's project.")
        raise UsageError(message, hint)
    if project.manifest.document.errors or project.manifest.top.get("application") is None:
        raise invalid_file(project.manifest.document.path)
    return project.manifest


def api_origin(project: Project, wanted: str | None, usual_port: str | None) -> str:
    """The address at which a sidecar reaches the service that `--service NAME[:PORT]` names."""
    ours = {each.service for each in sidecars(project)}
    services = {name: each for name, each in project.services.items() if name not in ours}
    names = [*services, *project.compose_services]
    routed = [name for name, each in services.items() if each.ports]
    available = _("Available services: {names!s}.", names=listed(names[:10]))
    if wanted is None and not routed:
        message = _("No route leads to a service. Pass `--service NAME:PORT` to say where the API is.")
        raise UsageError(message, available)
    if wanted is None and len(routed) > 1:
        hint = _("Routes lead to {names!s}.", names=listed(routed[:10]))
        raise UsageError(_("Pass `--service NAME[:PORT]` to name the service that has the API."), hint)
    name, colon, port = (routed[0] if wanted is None else wanted).partition(":")
    if name not in names:
        close = nearest(name, names, 0.6)
        message = _("The manifest has no service {name}.", name=name)
        raise UsageError(message, did_you_mean(close) if close else available)
    if colon and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise UsageError(_("Invalid port {port} in `--service`.", port=port))
    service = services.get(name)
    routes = list(service.routes) if service else []
    if service and service.node.text_at("network_mode") == "host":
        name = "host.lzcapp"
        routes = [route for route in require_manifest(project).routing.routes if route.host == name]
    routes = [route for route in routes if route.port_number and port in ("", str(route.port_number))]
    # The API is more likely to be behind `/api` or `/` than behind any other route.
    route = min(
        routes, key=lambda each: (not each.location.startswith("/api"), len(each.location)), default=None
    )
    if not port:
        port = str(route.port_number) if route else usual_port or ""
    if not port:
        message = _("Cannot tell which port the service {name} listens on.", name=name)
        raise UsageError(message, _("Add it, as in {example}.", example=f"--service {name}:8080"))
    return f"{'https' if route and route.scheme == 'https' else 'http'}://{name}:{int(port)}"


def add_sidecar(
    addition: Addition, server_id: str, endpoint: str | None, image: str | None, token: bool
) -> tuple[str, str]:
    """Add what the project lacks to run a server file. Returns the provider's folder and endpoint."""
    project = addition.project
    changes = addition.changes
    manifest = require_manifest(project)
    path = project.manifest_path
    if image is not None and not re.fullmatch(r"\w[\w./:@-]*", image, re.ASCII):
        raise UsageError(_("Invalid image name {image}.", image=image))
    provider = next((each for each in project.providers if each.id == server_id), None)
    endpoint = endpoint or (provider and provider.endpoint) or _free_endpoint(project, manifest, server_id)
    folder = addition.provider(server_id, endpoint)
    name = next((each.service for each in sidecars(project) if each.id == server_id), None)
    if name is None:
        name = _add_service(addition, server_id, image, token)
        _add_upstream(addition, manifest, name, endpoint.partition("?")[0])
        return folder, endpoint
    service = project.services[name]
    if image and image != service.node.text_at("image"):
        changes.set(path, ("services", name, "image"), image)
    if token and TOKEN_VARIABLE not in service.environment:
        value = _add_parameter(addition, server_id)
        environment = service.node.get("environment")
        if environment and environment.entries:
            changes.set(path, ("services", name, "environment", TOKEN_VARIABLE), value)
        else:
            changes.append(path, ("services", name, "environment"), f"{TOKEN_VARIABLE}={value}", exact=False)
    return folder, endpoint


def _free_endpoint(project: Project, manifest: Manifest, server_id: str) -> str:
    taken = {route.location.rstrip("/") for route in manifest.routing.routes}
    taken |= {(provider.endpoint or "").partition("?")[0].rstrip("/") for provider in project.providers}
    options = [DEFAULT_ENDPOINT] if server_id == "default" else []
    options += [f"/mcp-{server_id}", f"/mcp-{server_id}-{short_hash(*sorted(taken))}"]
    return next(option for option in options if not any(covers(option, each) for each in taken))


def _add_service(addition: Addition, server_id: str, image: str | None, token: bool) -> str:
    project = addition.project
    name = "-".join(["mcp", *re.findall(r"[a-z0-9]+", server_id)])[:40].rstrip("-")
    if name in (*project.services, *project.compose_services):
        name += f"-{short_hash(server_id)}"
    environment = ["LISTEN_ADDRESS=0.0.0.0", f"PORT={_PORT}", "CACHE_DIR=/lzcapp/cache"]
    if token:
        environment.append(f"{TOKEN_VARIABLE}={_add_parameter(addition, server_id)}")
    service = {
        "image": image or DEFAULT_IMAGE,
        "command": sidecar_command(server_id),
        "environment": environment,
    }
    addition.changes.set(project.manifest_path, ("services", name), service)
    if image is None:
        message = _(
            "The service {name} uses {image}, which many boxes cannot pull. "
            "For the store, copy it with `lzc-cli appstore copy-image` and pass the copy as `--image`.",
            name=name,
            image=DEFAULT_IMAGE,
        )
        addition.notices.append(message)
    return name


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
    addition.changes.append(path, ("application", "upstreams"), upstream)
    if routing.public_entry(location):
        addition.changes.append(path, ("application", "public_path"), f"!{location}")
        message = _(
            "Excluded {path} from `public_path`, so that the box identifies each caller.", path=location
        )
        addition.notices.append(message)


def _add_parameter(addition: Addition, server_id: str) -> str:
    """Declare the deploy parameter for the token, and return the template action that reads it."""
    project = addition.project
    changes = addition.changes
    name = "mcp_token" if server_id == "default" else f"mcp_{re.sub(r'[^a-z0-9]', '_', server_id)}_token"
    if name in project.parameters:
        name += f"_{short_hash(server_id)}"
    suffix = "" if server_id == "default" else f" ({server_id})"
    # Optional, because most apps can create a token only after they are installed.
    parameter = {"id": name, "type": "secret", "optional": True, "name": f"API token for agents{suffix}"}
    parameter["description"] = (
        "Agents use this token to call the app. You can create it in the app and enter it later."
    )
    chinese = {
        "name": f"智能体使用的 API 令牌{suffix}",
        "description": "智能体用此令牌调用本应用。可以先安装，在应用中创建令牌后再填写。",
    }
    changes.append(project.parameters_path, ("params",), parameter)
    changes.set(project.parameters_path, ("locales", "zh", name), chinese)
    message = _("The user enters the token in the deploy parameter {name}.", name=name)
    addition.notices.append(message)
    return f'{{{{ .U.{name} | default "" }}}}'
