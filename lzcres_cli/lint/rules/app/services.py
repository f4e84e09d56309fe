"""Rules for services: their images, dependencies, and settings that exclude or need each other."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.common import KEY_CONFLICT, REFERENCE_UNKNOWN, conflict, is_literal, suggest
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.manifest.gotemplate import UNKNOWN
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.routing import APP_SERVICE
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.fixes import replace_part
from lzcres_cli.project.rules.shape import KEY_MISSING, KEY_UNSUPPORTED, VALUE_TYPE

DEPENDENCY_CYCLE = Rule(
    "dependency-cycle",
    "warning",
    N_("A service depends on itself, directly or through other services, or on `app`."),
    N_("Each waits for the other to become healthy, so the app never starts. `app` waits for all services."),
    N_("Lazycat's documentation."),
    bad=ex.service("    depends_on: [app]\n"),
    good=ex.manifest(),
)

# Keys of Compose that the manifest lacks, with the key to use instead.
_COMPOSE_KEYS = {
    "volumes": "binds", "env_file": "environment", "ports": "application.ingress", "build": "image",
    **dict.fromkeys(
        (
            "restart", "container_name", "privileged", "working_dir", "cap_add", "cap_drop", "devices",
            "extra_hosts", "hostname", "networks", "sysctls", "ulimits", "security_opt", "deploy", "dns",
        ),
        "",
    ),
}  # fmt: skip
_BOX_VARIABLES = (
    "APP_DEPLOY_UID", "APP_DEPLOY_ID", "APP_DOMAIN", "APP_ID", "APP_SERVICE_NAME", "BOX_DOMAIN", "BOX_NAME",
    "AUTH_OIDC_CLIENT_ID", "AUTH_OIDC_CLIENT_SECRET", "AUTH_OIDC_ISSUER_URI", "AUTH_OIDC_AUTH_URI",
    "AUTH_OIDC_TOKEN_URI", "AUTH_OIDC_USERINFO_URI",
    "AUTH_OIDC_ISSUER_URL",  # not documented, but older apps in Lazycat's own collection use it
)  # fmt: skip


def check_services(project: Project, manifest: Manifest) -> Iterator[Finding]:
    if node := manifest.services.get(APP_SERVICE):
        message = _("The service name `app` is reserved for the container that `application` defines.")
        yield KEY_CONFLICT.at(node.key_span, message, _("Rename the service."))
    for service in project.services.values():
        yield from _image(project, manifest, service)
        yield from _exclusions(service.node)
        yield from _dependencies(project, manifest, service)
        yield from _variables(manifest, service)
        if service.name != APP_SERVICE:
            yield from _ignored_keys(service.node)
            yield from _health_test(service.node)
            yield from _documents(project, service.node)


def check_service_name(project: Project, manifest: Manifest, node: Node, name: str) -> Iterator[Finding]:
    """Report `name`, which `node` contains, unless it is a service of the app."""
    known = [APP_SERVICE, *manifest.services]
    if not name or not is_literal(name) or name.lower() in map(str.lower, known + project.compose_services):
        return
    if f"{name}:" not in manifest.skipped_text and not manifest.generates_lines:
        hint, meant = suggest(name, known, "")
        message = _("The app has no service named {name}.", name=name)
        yield REFERENCE_UNKNOWN.at(node, message, hint, unsafe_edits=replace_part(node, name, meant or ""))


def _image(project: Project, manifest: Manifest, service: Service) -> Iterator[Finding]:
    node = service.node.get("image")
    if node and node.raw.startswith("embed:") and is_literal(node.raw):
        alias = node.raw.removeprefix("embed:").partition("@")[0]
        if alias not in project.images and (
            project.packed or (project.build.documents and project.build.parsed)
        ):
            hint, meant = suggest(alias, project.images, _("Define it under `images` in lzc-build.yml."))
            message = _("The embedded image {alias} is not defined.", alias=alias)
            yield REFERENCE_UNKNOWN.at(
                node, message, hint, unsafe_edits=replace_part(node, alias, meant or "")
            )
    elif (
        (node is None or node.value == "")
        and service.name != APP_SERVICE
        and isinstance(service.node.value, dict | None)
        and service.name not in project.compose_services
        and not (manifest.generates_lines or "image" in manifest.skipped_text)
        and not nearest("image", service.node.entries.keys() - {"image"})
    ):
        message = _("The required key {key!s} is missing.", key="`image`")
        hint = _("Add a line such as {example!s}.", example="`image: python:3.13-slim`")
        yield KEY_MISSING.at(service.node.key_span, message, hint, severity="warning")


def _exclusions(service: Node) -> Iterator[Finding]:
    script, run_as = service.get("setup_script"), service.get("run_as")
    if script and (other := next((key for key in ("entrypoint", "command") if service.get(key)), None)):
        hint = _("Move the setup into the command, or start the program at the end of `setup_script`.")
        yield conflict(script, other, hint)
    for key in ("user", "setup_script"):
        if run_as and service.get(key):
            yield conflict(run_as, key, _("Remove one of them."))
    if (
        (mode := service.get("network_mode"))
        and mode.raw == "host"
        and service.text_at("runtime") == "sysbox-runc"
    ):
        yield conflict(mode, "runtime: sysbox-runc", _("Remove one of them."))


def _dependencies(project: Project, manifest: Manifest, service: Service) -> Iterator[Finding]:
    for node in service.node.items_at("depends_on"):
        name = _dependency(node)
        if name == APP_SERVICE:
            message = _("A service cannot depend on `app`, which waits for all services.")
        elif name == service.name:
            message = _("{name} depends on itself.")
        elif service.name != APP_SERVICE and _reaches(project, name, service.name):
            message = _("{name} cannot start before {service}, so each waits for the other.")
        else:
            yield from check_service_name(project, manifest, node, name)
            continue
        message = message.format(name=quoted(name), service=quoted(service.name))
        yield DEPENDENCY_CYCLE.at(node, message, _("Remove this dependency."))


def _dependency(node: Node) -> str:
    """Older manifests use a service's full host name."""
    return node.raw.partition(".")[0] if node.raw.endswith(".lzcapp") else node.raw


def _reaches(project: Project, start: str, goal: str) -> bool:
    """Whether `start` depends on `goal`. A cycle is found only from its last name, to report it once."""
    pending, seen = [start], {APP_SERVICE}
    while pending and len(seen) < 100:
        if (name := pending.pop()) == goal:
            return True
        if name < goal and name not in seen and name in project.services:
            seen.add(name)
            pending += (_dependency(n) for n in project.services[name].node.items_at("depends_on"))
    return False


def _variables(manifest: Manifest, service: Service) -> Iterator[Finding]:
    """Check the `${LAZYCAT_...}` variables that the box fills in."""
    nodes = [node for _value, node in service.variables.values()]
    has_oidc = "oidc_redirect_path" in manifest.text or "authcallback" in manifest.text  # its older name
    for node in filter(None, (*nodes, service.node.get("command"), service.node.get("entrypoint"))):
        for name in re.findall(r"\$\{LAZYCAT_(\w+)\}", node.raw):
            variable = quoted("LAZYCAT_" + name)
            if name not in _BOX_VARIABLES and (meant := nearest(name, _BOX_VARIABLES, 0.85)):
                message = _("The box does not define the variable {name!s}.", name=variable)
                edits = replace_part(node, name, meant)
                yield REFERENCE_UNKNOWN.at(
                    node, message, did_you_mean("LAZYCAT_" + meant), unsafe_edits=edits
                )
            elif name.startswith("AUTH_OIDC_") and not has_oidc:
                has_oidc = True  # report it once
                message = _(
                    "{name!s} is empty unless `application.oidc_redirect_path` is set.", name=variable
                )
                hint = _("Add a line such as {example!s}.", example="`oidc_redirect_path: /auth/callback`")
                yield KEY_CONFLICT.at(node, message, hint)


def _ignored_keys(service: Node) -> Iterator[Finding]:
    for key, node in service.entries.items():
        if key in _COMPOSE_KEYS and node.value is not None:
            message = _("{key} is a Compose key that the manifest does not support.", key=key)
            hint = _("Remove it, or move it to `compose_override` in lzc-build.yml.")
            if other := _COMPOSE_KEYS[key]:
                hint = _("Use {key} instead.", key=other)
            loses_data = key in ("volumes", "env_file")
            yield KEY_UNSUPPORTED.at(
                node.key_span, message, hint, severity="warning" if loses_data else "note"
            )
    if url := service.get("healthcheck", "test_url"):
        message = _("`test_url` only works in `application.health_check`.")
        yield KEY_UNSUPPORTED.at(url.key_span, message, _("Use {key!s} instead.", key="`test`"))


def _health_test(service: Node) -> Iterator[Finding]:
    for key in ("healthcheck", "health_check"):
        for first in service.items_at(key, "test")[:1]:
            if first.raw not in ("CMD", "CMD-SHELL", "NONE") and UNKNOWN not in first.raw:
                message = _("`test` must start with `CMD`, `CMD-SHELL` or `NONE`.")
                hint = _("Use this format: {example!s}.", example="`test: [CMD, curl, -f, http://localhost]`")
                yield VALUE_TYPE.at(first, message, hint, severity="warning")
        match service.items_at(key, "test"):
            case [form, line] if form.raw == "CMD" and " " in line.raw.strip():
                message = _(
                    "`CMD` does not split {command} into words, so the check always fails.", command=line.raw
                )
                yield VALUE_TYPE.at(
                    form,
                    message,
                    _("Use {key!s} instead.", key="`CMD-SHELL`"),
                    severity="warning",
                    unsafe_edits=replace_part(form, "CMD", "CMD-SHELL"),
                )


def _documents(project: Project, service: Node) -> Iterator[Finding]:
    for node in service.items_at("binds"):
        if re.match(r"/lzcapp/documents[/:]", node.raw) and not any(
            permission.raw.startswith("document.") for permission in project.permissions
        ):
            message = _("The box provides /lzcapp/documents only with the permission `document.private`.")
            yield KEY_CONFLICT.at(node, message, _("Add it to `permissions.required` in package.yml."))
