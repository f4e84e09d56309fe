"""Rules that compare the manifest's template actions with the deploy parameters."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.core.source import Span, Text
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.lint.rules.app.common import suggest
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.manifest.gotemplate import Action, actions
from lzcres_cli.project.project import Project
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED
from lzcres_cli.project.rules.rule import Example


def _example(value: str, more: str = "") -> Example:
    parameters = f"params:\n  - id: title\n    type: string\n    name: Title\n{more}"
    return {**ex.service(f"    environment:\n      - TITLE={value}\n"), "lzc-deploy-params.yml": parameters}


UNDEFINED = Rule(
    "template-name-unknown",
    "warning",
    N_("The manifest's template uses a deploy parameter, a system value or a function that does not exist."),
    N_("The app receives the text `<no value>`, or the installation fails."),
    N_("Lazycat's documentation, and Go's `text/template`."),
    bad=_example("{{ .U.titel }}"),
    good=_example("{{ .U.title }}"),
)
UNGUARDED = Rule(
    "parameter-unguarded",
    "note",
    N_("An optional deploy parameter with no default is used without `default` or `if`."),
    N_("If the user leaves it empty, the app can receive the text `<no value>`."),
    N_("A real app crashed on this after it was installed from the command line."),
    bad=_example("{{ .U.title }}", "    optional: true\n"),
    good=_example('{{ .U.title | default "" }}', "    optional: true\n"),
)
UNUSED = Rule(
    "parameter-unused",
    "note",
    N_("The manifest does not use a deploy parameter."),
    N_("The user is asked for a value that never reaches the app."),
    N_("Lazycat's documentation."),
    bad=_example("Notes"),
    good=_example("{{ .U.title }}"),
)

_SYSTEM = ("BoxName", "BoxDomain", "OSVersion", "AppDomain", "IsMultiInstance", "DeployUID", "DeployID")
_MAX_DEPTH = 20
_ROOTS = ("U", "S", "UserParams", "SysParams")
# Only typos of these are reported, because Sprig has some 200 functions and gains more.
_FUNCTIONS = ("default", "quote", "squote", "index", "stable_secret", "printf", "print", "println", "substr")
_TOKEN = re.compile(
    r'index\s+\$?\.(?P<map>U|UserParams|S|SysParams)\s+["`](?P<key>[^"`]*)["`]'
    r'|"(?:[^"\\]|\\.)*"|`[^`]*`|/\*.*?\*/|\$\w[\w.]*'
    r"|(?<![\w)])(?P<top>\$)?\.(?P<root>[A-Za-z_]\w*)(?:\.(?P<field>\w[\w.-]*))?"
    r"|(?<![\w.])(?P<function>[A-Za-z_]\w*)",
    re.DOTALL,
)
_GUARD = re.compile(r"\b(?:default|coalesce|quote|squote|empty|ternary|or|and|not|eq|ne|toJson)\b|:?=")


class _Token(NamedTuple):
    """A name in an action: a function, or a value such as `.U.title`."""

    whole: Span
    root: str  # `U` in `.U.title`, and empty for a function
    field: Span | None = None  # `title`
    guarded: bool = False  # an empty value does no harm here

    @property
    def reads_parameters(self) -> bool:
        return self.root in ("U", "UserParams")


@check
def check_unknown_lines(app: AppSubject) -> Iterator[Finding]:
    if app.manifest.unchecked:
        message = _("The lines that this template action gives were not checked.")
        yield NOT_CHECKED.at(
            app.manifest.unchecked, message, _("Review them, or try them with `lzcres dev`.")
        )


@check
def check_template(app: AppSubject) -> Iterator[Finding]:
    project = app.project
    template = app.manifest.template
    tokens = list(_tokens(template)) if template else []
    document = project.parameters_file
    ids_known = _declares_ids(document) if document else not project.script_mentions(project.parameters_path)
    findings: list[Finding] = []
    for token in tokens:
        if not token.root:
            findings += _function(token.whole)
        elif token.root not in _ROOTS:
            findings.append(_unknown_root(project, token.whole, token.root))
        elif token.field and not token.reads_parameters:
            findings += _system_value(token.field)
        elif token.field and ids_known:
            findings += _parameter(project, token.field, token.whole, token.guarded)
    yield from findings
    uses_all = any(token.reads_parameters and not token.field for token in tokens)
    if not findings and not uses_all:
        yield from _unused(project, {token.field.text for token in tokens if token.field})


def _tokens(template: Text) -> Iterator[_Token]:
    blocks: list[Action] = []  # the open ones, each with the conditions of its `else` branches added
    for action in actions(template.text):
        yield from _action_tokens(template, action, blocks[-_MAX_DEPTH:])
        if action.opens_block:
            blocks.append(action)
        elif action.keyword == "else" and blocks:
            blocks[-1] = blocks[-1]._replace(pipeline=f"{blocks[-1].pipeline} {action.pipeline}")
        elif action.keyword == "end" and blocks:
            blocks.pop()


def _action_tokens(template: Text, action: Action, blocks: list[Action]) -> Iterator[_Token]:
    line = template.text[max(0, action.start - 200) : action.start].rpartition("\n")[2]
    # An action in a YAML comment is run, but its output does no harm.
    guarded = bool(action.keyword or _GUARD.search(action.pipeline) or line.lstrip().startswith("#"))
    dot_is_top = all(block.keyword == "if" for block in blocks)
    for match in _TOKEN.finditer(template.text, action.start, action.end):
        whole = template.span(*match.span())
        root = match["map"] or match["root"]
        group = "key" if match["map"] else "field"
        if match["function"]:
            yield _Token(whole, "")
        elif not root or not (dot_is_top or match["top"] or root in _ROOTS):
            continue
        elif match[group] is None:
            yield _Token(whole, root)
        else:
            is_tested = any(match[group] in block.pipeline for block in blocks)
            yield _Token(whole, root, template.span(*match.span(group)), guarded or is_tested)


def _unused(project: Project, used: set[str]) -> Iterator[Finding]:
    source = project.manifest.document.source if project.manifest else None
    if source is None:
        return
    for name, parameter in project.parameters.items():
        # A branch for another build profile may use it too.
        if name not in used and not re.search(rf'[."]{re.escape(name)}\b', source.text):
            message = _("The manifest does not use the deploy parameter {id}.", id=name)
            hint = _("Pass it to a service in `environment`, or remove it.")
            yield UNUSED.at(parameter.node.entries["id"], message, hint)


def _declares_ids(document: Document) -> bool:
    """Whether the ids of all parameters can be read. If not, another rule reports why."""
    if document.errors:
        return False
    params = document.top.get("params")
    if params is None:
        return not document.top.value or "params" in document.top.entries
    return isinstance(params.value, list) and all(item.get("id") for item in params.items)


def _function(span: Span) -> Iterator[Finding]:
    name = span.text
    message = _("The box has no template function {name}.", name=name)
    if name in ("env", "expandenv"):
        yield UNDEFINED.at(span, message, _("Use a deploy parameter, or a value of `.S`."))
    elif name not in (*_FUNCTIONS, "int", "indent") and len(name) > 4:
        meant = nearest(name, _FUNCTIONS, 0.85)
        if meant:
            yield UNDEFINED.at(span, message, did_you_mean(meant), unsafe_edits=(span.replace(meant),))


def _unknown_root(project: Project, span: Span, root: str) -> Finding:
    message = _("The template has no value {name}.", name="." + root)
    if span.text.startswith(".") and (root in project.parameters or root in _SYSTEM):
        prefix = ".U" if root in project.parameters else ".S"
        fixed = prefix + span.text
        return UNDEFINED.at(span, message, did_you_mean(fixed), unsafe_edits=(span.replace(fixed),))
    if root == "INTERNAL":  # a widely copied guide claims that this generates passwords
        seed = span.text.partition("INTERNAL.")[2]
        fixed = f'(stable_secret "{seed}")'
        edits = (span.replace(fixed),) if seed else ()
        return UNDEFINED.at(span, message, _("Use {fixed}.", fixed=fixed), unsafe_edits=edits)
    hint = _("Use `.U.ID` for a deploy parameter, or `.S.NAME` for a system value.")
    return UNDEFINED.at(span, message, hint)


def _system_value(span: Span) -> Iterator[Finding]:
    if span.text not in _SYSTEM:
        hint, meant = suggest(span.text, _SYSTEM, "")
        message = _("The template has no value {name}.", name=".S." + span.text)
        yield UNDEFINED.at(span, message, hint, unsafe_edits=(span.replace(meant),) if meant else ())


def _parameter(project: Project, span: Span, whole: Span, guarded: bool) -> Iterator[Finding]:
    """Check one use of a parameter. `span` is its id, and `whole` the expression that reads it."""
    name = span.text
    parameter = project.parameters.get(name)
    if parameter is None:
        hint, meant = suggest(name, project.parameters, _("Define it in lzc-deploy-params.yml."))
        message = _("There is no deploy parameter {id}.", id=name)
        edits = (span.replace(meant),) if meant and meant.isidentifier() else ()
        yield UNDEFINED.at(span, message, hint, unsafe_edits=edits)
        return
    has_default = parameter.default is not None or parameter.node.get("default")
    if not name.isidentifier() and not whole.text.startswith("index"):
        fixed = f'(index {whole.text.removesuffix("." + name)} "{name}")'
        message = _("The id {id} is not a plain name, so a template cannot read it with a dot.", id=name)
        hint = _("Use {fixed}.", fixed=fixed)
        yield UNDEFINED.at(whole, message, hint, unsafe_edits=(whole.replace(fixed),))
    elif parameter.optional and not has_default and not guarded:
        fixed = whole.text + (" | default false" if parameter.type == "bool" else ' | default ""')
        message = _("{id} is optional and has no default, so this can become `<no value>`.", id=name)
        edits = (whole.replace(fixed),) if _is_whole_command(whole) else ()
        yield UNGUARDED.at(span, message, _("Use {fixed}.", fixed=fixed), unsafe_edits=edits)


def _is_whole_command(span: Span) -> bool:
    """Whether an expression is all of the first command in its action, so that a `|` can follow it."""
    before = span.source.text[: span.start].rstrip(" -")
    after = span.source.text[span.end :].lstrip(" -")
    return before.endswith("{{") and after.startswith(("}}", "|"))
