"""Rules that compare the manifest's template actions with the deploy parameters."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest, quoted
from lzcres_cli.core.source import Span, Text
from lzcres_cli.formats.yaml.nodes import Document
from lzcres_cli.lint.rules import examples as ex
from lzcres_cli.lint.rules.app.common import suggest
from lzcres_cli.lint.rules.rule import Example, Rule
from lzcres_cli.project.manifest.gotemplate import ACTION
from lzcres_cli.project.project import Project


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
_KEYWORD = re.compile(r"\{\{-?\s*(if|else|range|with|define|block|end)\b")
_GUARD = re.compile(r"\b(?:default|coalesce|quote|squote|empty|ternary|or|and|not|eq|ne|toJson)\b|:?=")


def check_template(project: Project, template: Text | None) -> Iterator[Finding]:
    document = project.parameters_file
    known = _declares_ids(document) if document else not project.script_mentions(project.parameters_path)
    used: set[str] = set()
    blocks: list[tuple[str, str]] = []  # the keyword and the conditions of each open block
    findings: list[Finding] = []
    for action in ACTION.finditer(template.text) if template else ():
        assert template
        keyword = match[1] if (match := _KEYWORD.match(action[0])) else ""
        line = template.text[max(0, action.start() - 200) : action.start()].rpartition("\n")[2]
        # An action in a YAML comment is run, but its output does no harm.
        guarded = bool(keyword or _GUARD.search(action[0]) or line.lstrip().startswith("#"))
        rebound = any(word != "if" for word, _condition in blocks[-_MAX_DEPTH:])  # `.` is no longer the top
        for token in _TOKEN.finditer(template.text, action.start(), action.end()):
            root, group = token["map"] or token["root"], "key" if token["map"] else "field"
            if token["function"]:
                findings += _function(template.span(*token.span()))
            elif not root or (rebound and not token["top"] and root not in _ROOTS):
                continue
            elif root not in _ROOTS:
                findings.append(_unknown_root(project, template.span(*token.span()), root))
            elif token[group] is None:
                used.update(project.parameters if root[0] == "U" else ())
            elif root[0] == "S":
                findings += _system_value(template.span(*token.span(group)))
            elif known:
                name = token[group]
                used.add(name if name in project.parameters else nearest(name, project.parameters, 0.7) or "")
                safe = guarded or any(name in condition for _word, condition in blocks[-_MAX_DEPTH:])
                whole = template.span(*token.span())
                findings += _parameter(project, template.span(*token.span(group)), whole, safe)
        if keyword == "end":
            del blocks[-1:]
        elif keyword == "else" and blocks:
            blocks[-1] = (blocks[-1][0], blocks[-1][1] + action[0])
        elif keyword:
            blocks.append((keyword, action[0]))
    yield from findings
    # A branch for another build profile may use a parameter too.
    source = project.manifest and project.manifest.document.source
    for name, parameter in project.parameters.items() if source and not findings else ():
        if name not in used and source and not re.search(rf'[."]{re.escape(name)}\b', source.text):
            message = _("The manifest does not use the deploy parameter {id}.", id=name)
            hint = _("Pass it to a service in `environment`, or remove it.")
            yield UNUSED.at(parameter.node.entries["id"], message, hint)


def _declares_ids(document: Document) -> bool:
    """Whether the ids of all parameters can be read. If not, another rule reports why."""
    top, params = document.top, document.top.get("params")
    if document.errors or params is None:
        return not document.errors and (not top.value or "params" in top.entries)
    return isinstance(params.value, list) and all(item.get("id") for item in params.items)


def _function(span: Span) -> Iterator[Finding]:
    name = span.text
    message = _("The box has no template function {name}.", name=name)
    if name in ("env", "expandenv"):
        yield UNDEFINED.at(span, message, _("Use a deploy parameter, or a value of `.S`."))
    elif (
        name not in (*_FUNCTIONS, "int", "indent")
        and len(name) > 4
        and (meant := nearest(name, _FUNCTIONS, 0.85))
    ):
        yield UNDEFINED.at(span, message, did_you_mean(meant), unsafe_edits=(span.replace(meant),))


def _unknown_root(project: Project, span: Span, root: str) -> Finding:
    message = _("The template has no value {name}.", name="." + root)
    prefix = ".U" if root in project.parameters else ".S" if root in _SYSTEM else None
    if prefix and span.text.startswith("."):
        return UNDEFINED.at(
            span, message, did_you_mean(prefix + span.text), unsafe_edits=(span.replace(prefix + span.text),)
        )
    if root == "INTERNAL":  # a widely copied guide claims that this generates passwords
        fixed = f'(stable_secret "{span.text.partition("INTERNAL.")[2]}")'
        hint = _("Use {fixed}.", fixed=fixed)
        return UNDEFINED.at(
            span, message, hint, unsafe_edits=(span.replace(fixed),) if "." in span.text[1:] else ()
        )
    return UNDEFINED.at(
        span, message, _("Use `.U.ID` for a deploy parameter, or `.S.NAME` for a system value.")
    )


def _system_value(span: Span) -> Iterator[Finding]:
    if span.text not in _SYSTEM:
        hint, meant = suggest(span.text, _SYSTEM, "")
        message = _("The template has no value {name}.", name=".S." + span.text)
        yield UNDEFINED.at(span, message, hint, unsafe_edits=(span.replace(meant),) if meant else ())


def _parameter(project: Project, span: Span, whole: Span, guarded: bool) -> Iterator[Finding]:
    """Check one use of a parameter. `span` is its id, and `whole` the expression that reads it."""
    name, shown = span.text, quoted(span.text)
    parameter = project.parameters.get(name)
    if parameter is None:
        hint, meant = suggest(name, project.parameters, _("Define it in lzc-deploy-params.yml."))
        message = _("There is no deploy parameter {id!s}.", id=shown)
        edits = (span.replace(meant),) if meant and meant.isidentifier() else ()
        yield UNDEFINED.at(span, message, hint, unsafe_edits=edits)
    elif not name.isidentifier() and not whole.text.startswith("index"):
        fixed = f'(index {whole.text.removesuffix("." + name)} "{name}")'
        message = _("The id {id!s} is not a plain name, so a template cannot read it with a dot.", id=shown)
        yield UNDEFINED.at(
            whole,
            message,
            _("Use {fixed}.", fixed=fixed),
            unsafe_edits=(whole.replace(fixed),),
        )
    elif (
        parameter.optional and parameter.default is None and not guarded and not parameter.node.get("default")
    ):
        fixed = whole.text + (" | default false" if parameter.type == "bool" else ' | default ""')
        message = _("{id!s} is optional and has no default, so this can become `<no value>`.", id=shown)
        before, after = (
            whole.source.text[: whole.start].rstrip(" -"),
            whole.source.text[whole.end :].lstrip(" -"),
        )
        alone = before.endswith("{{") and after.startswith(("}}", "|"))
        yield UNGUARDED.at(
            span,
            message,
            _("Use {fixed}.", fixed=fixed),
            unsafe_edits=(whole.replace(fixed),) if alone else (),
        )
