"""The rule for a `${NAME}` that does not get the value that its author expects."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.source import Source, Span
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.buildfile import LOCAL_IP, VARIABLE
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex

if TYPE_CHECKING:  # a project without a manifest does not load its reader
    from lzcres_cli.project.manifest.manifest import Manifest

NO_VALUE = Rule(
    "variable-no-value",
    "warning",
    N_("A variable such as `${LocalIP}` is empty, or is used where it is not expanded."),
    N_(
        "`http://${LocalIP}:3000` becomes `http://:3000`. Only the build file has variables, "
        "and only the official builder knows your computer's address."
    ),
    N_(
        "The builder's source code. The box fills in only its own variables, such as `${LAZYCAT_APP_DOMAIN}`."
    ),
    bad=ex.build('envs:\n  - "API=http://${LocalIP}:3000"\n'),
    good=ex.build('envs:\n  - "API=http://web:3000"\n'),
)

_TOP_KEY = re.compile(r"""["']?([\w-]+)["']?:""")
_NOT_PACKED = ("devshell", "remote")
# Here an unknown variable is left for the shell, Docker or Compose.
_PASSED_ON = ("buildscript", "images", "compose_override")


@check
def check_variables(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    for document in project.build.documents:
        if document.source and "${" in document.source.text:
            yield from _build_file(project, document.source, subject.building)
    if project.manifest:
        yield from _manifest(project, project.manifest)


def _references(source: Source) -> Iterator[tuple[Span, str, str]]:
    """Each `${NAME}` outside comments, with its name and the top-level key that it is under."""
    key = ""
    for line in re.finditer(r"[^\r\n]+", source.text):
        if top := _TOP_KEY.match(line[0]):
            key = top[1]
        code = re.split(r"(?:^|\s)#", line[0], maxsplit=1)[0]
        for match in VARIABLE.finditer(source.text, line.start(), line.start() + len(code)):
            yield source.span(*match.span()), match[1], key


def _build_file(project: Project, source: Source, building: bool) -> Iterator[Finding]:
    for span, name, key in _references(source):
        setting = project.build.top.get(key)
        if key in _NOT_PACKED or setting is None or setting.key_span.source.path != source.path:
            continue
        value = project.variables.get(name)
        hint = _("Set {name} in the environment or in `envs`, or write the value here.", name=name)
        if value == "" and (name == LOCAL_IP or source.text.endswith("://", 0, span.start)):
            message = _("{variable} is empty when lzcres builds the package.", variable=span.text)
            yield NO_VALUE.at(span, message, hint)
        # Before a build, CI may still set it.
        elif value is None and building and key not in _PASSED_ON and not _is_from_box(name):
            message = _(
                "{variable} is not set, so it stays in the value as it is written.", variable=span.text
            )
            yield NO_VALUE.at(span, message, hint)


def _manifest(project: Project, manifest: "Manifest") -> Iterator[Finding]:
    for route in manifest.routing.routes:
        if route.scheme != "exec":
            yield from _not_expanded(route.backend)
    # In a service, any other name may be meant for a shell.
    of_build = {LOCAL_IP, "package", "version", *project.build.envs}
    for service in project.services.values():
        for node in service.variable_nodes:
            yield from _not_expanded(node, only=of_build)
        if command := service.node.get("command"):
            yield from _not_expanded(command, only={LOCAL_IP})


def _not_expanded(node: Node, only: Collection[str] | None = None) -> Iterator[Finding]:
    """Report the first variable in a value of the manifest that gets no value."""
    for match in VARIABLE.finditer(node.raw):
        variable = match[0]
        name = match[1]
        has_default = ":-" in variable
        is_escaped = f"${variable}" in node.raw
        if has_default or is_escaped or _is_from_box(name) or (only is not None and name not in only):
            continue
        message = _(
            "{variable} has no value here: the builder expands it only in the build file.", variable=variable
        )
        yield NO_VALUE.at(node, message, _("Write the value here, or use a deploy parameter."))
        return


def _is_from_box(name: str) -> bool:
    return name.startswith(("LAZYCAT_", "LZC"))
