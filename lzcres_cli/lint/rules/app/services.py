"""Rules for services: their images, dependencies, and settings that exclude or need each other."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.edit import replace_part
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.common import KEY_CONFLICT, REFERENCE_UNKNOWN, conflict, is_literal, suggest
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.manifest import APP_SERVICE, UNKNOWN
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex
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

# Keys of Compose that the manifest lacks, and for some of them the key to use instead.
_REPLACEMENTS = {
    "volumes": "binds",
    "env_file": "environment",
    "ports": "application.ingress",
    "build": "image",
}
_COMPOSE_KEYS = {
    *_REPLACEMENTS,
    "restart", "container_name", "privileged", "working_dir", "cap_add", "cap_drop", "devices",
    "extra_hosts", "hostname", "networks", "sysctls", "ulimits", "security_opt", "deploy", "dns",
}  # fmt: skip
_BOX_VARIABLES = (
    "APP_DEPLOY_UID", "APP_DEPLOY_ID", "APP_DOMAIN", "APP_ID", "APP_SERVICE_NAME", "BOX_DOMAIN", "BOX_NAME",
    "AUTH_OIDC_CLIENT_ID", "AUTH_OIDC_CLIENT_SECRET", "AUTH_OIDC_ISSUER_URI", "AUTH_OIDC_AUTH_URI",
    "AUTH_OIDC_TOKEN_URI", "AUTH_OIDC_USERINFO_URI",
    "AUTH_OIDC_ISSUER_URL",  # not documented, but older apps in Lazycat's own collection use it
)  # fmt: skip


@check
def check_services(app: AppSubject) -> Iterator[Finding]:
    if node := app.manifest.services.get(APP_SERVICE):
        message = _("The service name `app` is reserved for the container that `application` defines.")
        yield KEY_CONFLICT.at(node.key_span, message, _("Rename the service."))
    for service in app.project.services.values():
        yield from _embedded_image(app.project, service)
        yield from _exclusions(service.node)
        yield from _dependencies(app, service)
        yield from _variables(app.manifest, service)
        if service.name != APP_SERVICE:
            yield from _missing_image(app, service)
            yield from _ignored_keys(service.node)
            yield from _health_test(service.node.items_at("healthcheck", "test"))
            yield from _health_test(service.node.items_at("health_check", "test"))
            yield from _documents(app.project, service.node)


def unknown_service(app: AppSubject, node: Node, name: str) -> Iterator[Finding]:
    """Report `name`, which `node` contains, unless it is a service of the app."""
    manifest = app.manifest
    known = [APP_SERVICE, *manifest.services]
    if (
        not name
        or not is_literal(name)
        or name.lower() in map(str.lower, known + app.project.compose_services)
    ):
        return
    if f"{name}:" not in manifest.skipped_text and not manifest.generates_lines:
        hint, meant = suggest(name, known, "")
        message = _("The app has no service named {name}.", name=name)
        yield REFERENCE_UNKNOWN.at(node, message, hint, unsafe_edits=replace_part(node, name, meant or ""))


def _embedded_image(project: Project, service: Service) -> Iterator[Finding]:
    node = service.node.get("image")
    if node is None or not node.raw.startswith("embed:") or not is_literal(node.raw):
        return
    alias = node.raw.removeprefix("embed:").partition("@")[0]
    aliases_known = project.packed or (project.build.documents and project.build.parsed)
    if aliases_known and alias not in project.images:
        hint, meant = suggest(alias, project.images, _("Define it under `images` in lzc-build.yml."))
        message = _("The embedded image {alias} is not defined.", alias=alias)
        yield REFERENCE_UNKNOWN.at(node, message, hint, unsafe_edits=replace_part(node, alias, meant or ""))


def _missing_image(app: AppSubject, service: Service) -> Iterator[Finding]:
    image = service.node.get("image")
    if image and image.value != "":
        return
    # Other rules report a service that is not a mapping, and a misspelled key.
    is_mapping = isinstance(service.node.value, dict | None)
    if not is_mapping or nearest("image", service.node.entries.keys() - {"image"}):
        return
    template_may_set_it = app.manifest.generates_lines or "image" in app.manifest.skipped_text
    if template_may_set_it or service.name in app.project.compose_services:
        return
    message = _("The required key {key} is missing.", key="image")
    hint = _("Add a line such as {example}.", example="image: python:3.13-slim")
    yield KEY_MISSING.at(service.node.key_span, message, hint, severity="warning")


def _exclusions(service: Node) -> Iterator[Finding]:
    script = service.get("setup_script")
    commands = [key for key in ("entrypoint", "command") if service.get(key)]
    if script and commands:
        hint = _("Move the setup into the command, or start the program at the end of `setup_script`.")
        yield conflict(script, commands[0], hint)
    run_as = service.get("run_as")
    for key in ("user", "setup_script"):
        if run_as and service.get(key):
            yield conflict(run_as, key, _("Remove one of them."))
    mode = service.get("network_mode")
    if mode and mode.raw == "host" and service.text_at("runtime") == "sysbox-runc":
        yield conflict(mode, "runtime: sysbox-runc", _("Remove one of them."))


def _dependencies(app: AppSubject, service: Service) -> Iterator[Finding]:
    for node in service.node.items_at("depends_on"):
        name = _dependency(node)
        if name == APP_SERVICE:
            message = _("A service cannot depend on `app`, which waits for all services.")
        elif name == service.name:
            message = _("{name} depends on itself.", name=name)
        elif service.name != APP_SERVICE and _reaches(app.project, name, service.name):
            message = _(
                "{name} cannot start before {service}, so each waits for the other.",
                name=name,
                service=service.name,
            )
        else:
            yield from unknown_service(app, node, name)
            continue
        yield DEPENDENCY_CYCLE.at(node, message, _("Remove this dependency."))


def _dependency(node: Node) -> str:
    """Older manifests use a service's full host name."""
    return node.raw.partition(".")[0] if node.raw.endswith(".lzcapp") else node.raw


def _reaches(project: Project, start: str, goal: str) -> bool:
    """Whether `start` depends on `goal`. A cycle is found only from its last name, to report it once."""
    pending = [start]
    seen = {APP_SERVICE}
    while pending and len(seen) < 100:
        name = pending.pop()
        if name == goal:
            return True
        if name < goal and name not in seen and name in project.services:
            seen.add(name)
            pending += map(_dependency, project.services[name].node.items_at("depends_on"))
    return False


def _variables(manifest: Manifest, service: Service) -> Iterator[Finding]:
    """Check the `${LAZYCAT_...}` variables that the box fills in."""
    has_oidc = "oidc_redirect_path" in manifest.text or "authcallback" in manifest.text  # its older name
    for node in service.variable_nodes + service.command_nodes:
        for name in re.findall(r"\$\{LAZYCAT_(\w+)\}", node.raw):
            variable = "LAZYCAT_" + name
            if name not in _BOX_VARIABLES and (meant := nearest(name, _BOX_VARIABLES, 0.85)):
                message = _("The box does not define the variable {name}.", name=variable)
                hint = did_you_mean("LAZYCAT_" + meant)
                yield REFERENCE_UNKNOWN.at(node, message, hint, unsafe_edits=replace_part(node, name, meant))
            elif name.startswith("AUTH_OIDC_") and not has_oidc:
                has_oidc = True  # report it once
                message = _("{name} is empty unless `application.oidc_redirect_path` is set.", name=variable)
                hint = _("Add a line such as {example}.", example="oidc_redirect_path: /auth/callback")
                yield KEY_CONFLICT.at(node, message, hint)


def _ignored_keys(service: Node) -> Iterator[Finding]:
    for key, node in service.entries.items():
        if key not in _COMPOSE_KEYS or node.value is None:
            continue
        message = _("{key} is a Compose key that the manifest does not support.", key=key)
        if key in _REPLACEMENTS:
            hint = _("Use {key} instead.", key=_REPLACEMENTS[key])
        else:
            hint = _("Remove it, or move it to `compose_override` in lzc-build.yml.")
        loses_data = key in ("volumes", "env_file")
        yield KEY_UNSUPPORTED.at(node.key_span, message, hint, severity="warning" if loses_data else "note")
    if url := service.get("healthcheck", "test_url"):
        message = _("`test_url` only works in `application.health_check`.")
        yield KEY_UNSUPPORTED.at(url.key_span, message, _("Use {key} instead.", key="test"))


def _health_test(test: list[Node]) -> Iterator[Finding]:
    if not test:
        return
    form = test[0]
    if form.raw not in ("CMD", "CMD-SHELL", "NONE") and UNKNOWN not in form.raw:
        message = _("`test` must start with `CMD`, `CMD-SHELL` or `NONE`.")
        hint = _("Use this format: {example}.", example="test: [CMD, curl, -f, http://localhost]")
        yield VALUE_TYPE.at(form, message, hint, severity="warning")
    elif form.raw == "CMD" and len(test) == 2 and " " in test[1].raw.strip():
        message = _(
            "`CMD` does not split {command} into words, so the check always fails.", command=test[1].raw
        )
        hint = _("Use {key} instead.", key="CMD-SHELL")
        edits = replace_part(form, "CMD", "CMD-SHELL")
        yield VALUE_TYPE.at(form, message, hint, severity="warning", unsafe_edits=edits)


def _documents(project: Project, service: Node) -> Iterator[Finding]:
    if any(permission.raw.startswith("document.") for permission in project.permissions):
        return
    for node in service.items_at("binds"):
        if re.match(r"/lzcapp/documents[/:]", node.raw):
            message = _("The box provides /lzcapp/documents only with the permission `document.private`.")
            yield KEY_CONFLICT.at(node, message, _("Add it to `permissions.required` in package.yml."))
