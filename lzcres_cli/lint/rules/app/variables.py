"""The rule for a `${NAME}` that does not get the value that its author expects."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.core.source import Source, Span
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.buildfile import LOCAL_IP, VARIABLE
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex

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


def check_variables(project: Project, building: bool) -> Iterator[Finding]:
    for document in project.build.documents:
        if document.source:
            yield from _build_file(project, document.source, building)
    if project.manifest:
        yield from _manifest(project, project.manifest)


def _references(source: Source) -> Iterator[tuple[Span, str, str]]:
    """Each `${NAME}` outside comments, with its name and the top-level key that it is under."""
    key = ""
    for line in re.finditer(r"[^\r\n]+", source.text) if "${" in source.text else ():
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
        hint = _("Set {name} in the environment or in `envs`, or write the value here.")
        hint = hint.format(name=quoted(name))
        if value == "" and (name == LOCAL_IP or source.text.endswith("://", 0, span.start)):
            message = _("{variable} is empty when lzcres builds the package.", variable=span.text)
            yield NO_VALUE.at(span, message, hint)
        # Before a build, CI may still set it.
        elif value is None and building and key not in _PASSED_ON and not _is_from_box(name):
            message = _(
                "{variable} is not set, so it stays in the value as it is written.", variable=span.text
            )
            yield NO_VALUE.at(span, message, hint)


def _manifest(project: Project, manifest: Manifest) -> Iterator[Finding]:
    if "${" not in manifest.text:
        return
    of_build = {LOCAL_IP, "package", "version", *project.build.envs}
    backends = [route.backend for route in manifest.routing.routes if route.scheme != "exec"]
    variables = []
    for service in project.services.values():
        variables += [node for _value, node in service.variables.values()]
    commands = [service.node.get("command") for service in project.services.values()]
    # In the last two, another name may be meant for a shell.
    places = ((backends, None), (variables, of_build), (commands, {LOCAL_IP}))
    for nodes, names in places:
        for node in filter(None, nodes):
            for match in VARIABLE.finditer(node.raw):
                has_value = _is_from_box(match[1]) or ":-" in match[0] or f"${match[0]}" in node.raw
                if not has_value and (names is None or match[1] in names):
                    message = _(
                        "{variable} has no value here: the builder expands it only in the build file.",
                        variable=match[0],
                    )
                    hint = _("Write the value here, or use a deploy parameter.")
                    yield NO_VALUE.at(node, message, hint)
                    break


def _is_from_box(name: str) -> bool:
    return name.startswith(("LAZYCAT_", "LZC"))
