"""Rules for lzc-deploy-params.yml."""

from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, did_you_mean
from lzcres_cli.formats.yaml.edit import rename_key, set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.common import KEY_CONFLICT, REFERENCE_UNKNOWN, repeated_ids, suggest
from lzcres_cli.lint.rules.rule import check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.manifest.parameters import RANDOM, Parameter
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import files
from lzcres_cli.project.rules.shape import KEY_UNSUPPORTED, VALUE_TYPE, check_shape
from lzcres_cli.project.rules.spelling import KEY_MISSPELT
from lzcres_cli.project.schema import load_schema


@check
def check_parameters(app: AppSubject) -> Iterator[Finding]:
    project = app.project
    document = project.parameters_file
    if document is None:
        return
    yield from files.report(document.errors)
    if document.root is None:
        return
    yield from check_shape(document.root, load_schema("lzc-deploy-params"), (), {})
    yield from repeated_ids(document.root.items_at("params"))
    for parameter in project.parameters.values():
        yield from _keys(parameter.node)
        yield from _default(parameter)
    locales = document.root.get("locales")
    if locales and project.parameters:
        for locale in locales.entries.values():
            yield from _translations(project, locale)


def _keys(parameter: Node) -> Iterator[Finding]:
    """Report the keys of similar formats, which are too different to look like typos."""
    if node := parameter.get("default"):
        message = _("Unknown key {key} is ignored.", key="default")
        edits = rename_key(parameter, node, "default_value")
        yield KEY_MISSPELT.at(node.key_span, message, did_you_mean("default_value"), unsafe_edits=edits)
    node = parameter.get("required")
    if node and node.value is False and not parameter.get("optional"):
        message = _("Unknown key {key} is ignored.", key="required")
        yield KEY_UNSUPPORTED.at(node.key_span, message, _("Use {key} instead.", key="optional: true"))


def _default(parameter: Parameter) -> Iterator[Finding]:
    node = parameter.node.get("default_value")
    if node is None:
        hidden = parameter.node.get("hidden")
        if hidden and hidden.value is True and not parameter.optional:
            message = _("{id} is required, but it is hidden and has no default.", id=parameter.id)
            yield KEY_CONFLICT.at(hidden.key_span, message, _("Add a `default_value`, or remove `hidden`."))
        return
    if node.raw.startswith("$random") and not RANDOM.match(node.raw):
        hint = _("Use this format: {example}.", example="$random(len=20)")
    elif parameter.type == "bool" and node.raw.lower() not in ("true", "false", ""):
        hint = _("Use one of: {values!s}.", values="`true`, `false`")
    else:
        return
    message = _("{value} is not a valid value for {key}.", value=node.raw, key="default_value")
    yield VALUE_TYPE.at(node, message, hint, severity="warning")


def _translations(project: Project, locale: Node) -> Iterator[Finding]:
    for name, node in locale.entries.items():
        if name not in project.parameters and node.entries and node.key:
            hint, meant = suggest(name, project.parameters, "")
            if name == "params":
                hint = _("Put the ids directly under the language.")
            message = _("There is no deploy parameter {id}, so this translation is not used.", id=name)
            edits = set_text(node.key, meant) if meant not in locale.entries else ()
            yield REFERENCE_UNKNOWN.at(node.key_span, message, hint, unsafe_edits=edits)
