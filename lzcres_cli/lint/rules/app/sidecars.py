"""Rules for whether a sidecar gets released and starts, and whether it can keep the app from opening."""

import posixpath
import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, listed
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import shell_word
from lzcres_cli.lint.rules.project.store import STORE_REGISTRY
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.project.manifest import UNKNOWN
from lzcres_cli.project.manifest.services import Service
from lzcres_cli.project.project import Project
from lzcres_cli.project.reading import read_document
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Example
from lzcres_cli.project.server_file import SUFFIX
from lzcres_cli.project.server_file.stdio import StdioFile
from lzcres_cli.project.sidecar import (
    ACTION_FILE,
    HEALTH_EXEMPTION,
    VENDOR_FOLDER,
    Sidecar,
    is_released_by_action,
    sidecar_command,
    sidecars,
)
from lzcres_cli.project.tree import join
from lzcres_cli.project.vendored import Runtime, digest_of, read_record, server_keys


def _example(image: str = "python:3.13-slim", exempt: bool = True, web: str = "python:3") -> Example:
    upstream = "  upstreams:\n    - location: /mcp\n      backend: http://mcp:8000\n"
    upstream += "      disable_trim_location: true\n"
    if exempt:
        upstream += f"      {HEALTH_EXEMPTION}: true\n"
    service = f"  mcp:\n    image: {image}\n    command: {sidecar_command('default')}\n"
    service += "    environment: [LISTEN_ADDRESS=0.0.0.0, PORT=8000]"
    tools = "tools:\n  - {name: list_notes, method: GET, path: /notes}\n"
    return {
        **ex.manifest(ex.ROUTES + upstream, f"{web}\n{service}"),
        **ex.build("contentdir: ./content\nbuildscript: lzcres vendor content\n"),
        "content/default.server.yml": f"version: 1\napi: http://web:8000\n{tools}",
    }


_COPY = f"{STORE_REGISTRY}/me/library/python:d3b83042301e01a4"
NOT_PACKED = Rule(
    "sidecar-not-packed",
    "error",
    N_("A release would have no sidecar that starts: its files are missing, or no longer fit."),
    N_(
        "The usual release action has no lzcres, and often runs no buildscript, so the files must be in git. "
        "They have to be packed again when `with`, the npm package or the image changes."
    ),
    N_("The action's documentation, and six projects that use it."),
    bad={**_example(), ACTION_FILE: "build:\n  run_buildscript: false\n"},
    good=_example(),
)
IMAGE_ELSEWHERE = Rule(
    "sidecar-image-elsewhere",
    "warning",
    N_("The app's images are in Lazycat's registry, but the sidecar's is not."),
    N_("Many boxes cannot reach Docker Hub, and a box does not open an app until all its containers run."),
    N_("Lazycat's documentation."),
    bad=_example(web=_COPY),
    good=_example(_COPY, web=_COPY),
)
HEALTH_CHECKED = Rule(
    "sidecar-health-checked",
    "note",
    N_("The box waits for the sidecar before it opens the app."),
    N_("An app does not open until each upstream accepts a connection, unless the upstream is exempt."),
    N_("Lazycat's documentation."),
    bad=_example(exempt=False),
    good=_example(),
)


@check
def check_images(app: AppSubject) -> Iterator[Finding]:
    ours = {each.service for each in sidecars(app.project)}
    images = {name: node for name, each in app.project.services.items() if (node := each.node.get("image"))}
    others = [node.raw for name, node in images.items() if name not in ours]
    if not others or not all(image.startswith((STORE_REGISTRY, "embed:")) for image in others):
        return
    for name in sorted(ours & images.keys()):
        node = images[name]
        if not node.raw.startswith((STORE_REGISTRY, "embed:", UNKNOWN)):
            message = _("A box that cannot pull {image} will not open the app.", image=node.raw)
            hint = _("Copy it with `lzc-cli appstore copy-image`, and use the copy here.")
            yield IMAGE_ELSEWHERE.at(node, message, hint)


@check
def check_health_exemption(app: AppSubject) -> Iterator[Finding]:
    for sidecar in sidecars(app.project):
        for route in app.project.services[sidecar.service].routes:
            if route.upstream and route.node.text_at(HEALTH_EXEMPTION) != "true":
                message = _("The app does not open until {service} listens.", service=sidecar.service)
                hint = _("Run {command} to update it.", command=f"lzcres add mcp {sidecar.id}")
                yield HEALTH_CHECKED.at(route.backend, message, hint)


@check
def check_packed(app: AppSubject) -> Iterator[Finding]:
    project = app.project
    for sidecar in sidecars(project):
        if sidecar.path is None:
            continue
        folder = posixpath.dirname(sidecar.path)
        record = read_record(project.tree, folder)
        service = project.services[sidecar.service]
        if _is_packed_in_release(project):
            continue
        if record.get("tracked"):
            reason = _misfit(project, sidecar, service, record)
            command = f"lzcres vendor {shell_word(folder or '.')} --tracked"
        elif is_released_by_action(project):
            reason = _(
                "Releases are built by lazycat-github-action, which has no lzcres to pack the sidecar."
            )
            command = f"lzcres add mcp {sidecar.id} --tracked"
        else:
            continue  # `content-missing` reports files that nothing makes
        if reason:
            hint = _("Run {command:.200}, and commit the result.", command=command)
            yield NOT_PACKED.at(service.command_nodes[0], reason, hint)


def _is_packed_in_release(project: Project) -> bool:
    """Whether the build of a release runs `lzcres vendor`."""
    if not project.script_mentions("lzcres vendor"):
        return False
    if not is_released_by_action(project):
        return True
    action = read_document(project.tree, ACTION_FILE).top
    installs_it = re.search(r"\b(?:pipx?|uvx?)\b[^\n]*lzcres", project.build.script or "")
    return action.text_at("build", "run_buildscript") != "false" and bool(installs_it)


def _misfit(project: Project, sidecar: Sidecar, service: Service, record: JsonObject) -> str | None:
    """Why tracked files would not start this sidecar offline."""
    assert sidecar.path
    name = sidecar.id + SUFFIX
    file = StdioFile(read_document(project.tree, sidecar.path))
    needed = ["start.py", "standby.py", "lzcres.zip", "packages/serve.zip"]
    if file.requirements:
        needed.append(f"packages/{name}.zip")
    if file.npx:
        needed.append(f"npm/{name}.zip")
    folder = join(posixpath.dirname(sidecar.path), VENDOR_FOLDER)
    if missing := [path for path in needed if not project.tree.is_file(join(folder, path))]:
        return _("{folder:.120} lacks {names!s}.", folder=project.tree.label(folder), names=listed(missing))
    used = {*file.top.entries, *(key for tool in file.top.items_at("tools") for key in tool.entries)}
    if newer := sorted(used.intersection(server_keys()) - set(str(record.get("keys")).split())):
        return _("The packed lzcres is too old for {names!s}.", names=listed(newer))
    if file.npx and at(record, "npm", name, "package") != str(file.npx):
        return _("{package} is not the npm package that is packed.", package=str(file.npx))
    if not file.requirements:
        return None
    packed = at(record, "packages", name)
    if at(packed, "requirements") != digest_of(file.requirements):
        return _("`with` has changed since its packages were packed.")
    image = service.node.text_at("image") or ""
    runtimes = at(packed, "runtimes") or []
    if image != at(packed, "image") and not all(
        str(x) in runtimes for x in Runtime.of_image(image).choices()
    ):
        return _("The packages were packed for another image than {image:.120}.", image=image)
    return None
