"""Rules for injects and launcher entries."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.edit import replace_part, set_text
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.app.common import REFERENCE_UNKNOWN, repeated_ids, suggest
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import AppSubject
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.shape import check_shape
from lzcres_cli.project.schema import load_schema

_INJECT = "  injects:\n    - id: login\n      when: [{}]\n      do: console.log(1)\n"
_BUILTINS = ("hello", "simple-inject-password")

NEVER_MATCHES = Rule(
    "inject-never-matches",
    "warning",
    N_("An inject's `when` or `unless` has a pattern that cannot match."),
    N_(
        "`*` is a wildcard only at the end of the path or of the `#` part, "
        "and only the browser sees the `#` part."
    ),
    N_("Lazycat's documentation."),
    bad=ex.manifest(ex.ROUTES + _INJECT.format("/*/login")),
    good=ex.manifest(ex.ROUTES + _INJECT.format("/login*")),
)


@check
def check_injects(app: AppSubject) -> Iterator[Finding]:
    injects = app.manifest.top.items_at("application", "injects")
    yield from repeated_ids(injects)
    for inject in injects:
        for node in (*inject.items_at("when"), *inject.items_at("unless")):
            yield from _pattern(node, inject.text_at("on"))
        for script in inject.items_at("do"):
            source = script.get("src")
            if source and source.raw.startswith("builtin://"):
                yield from _builtin(source, script.get("params"))


def _pattern(node: Node, phase: str | None) -> Iterator[Finding]:
    rest, mark, fragment = node.raw.partition("#")
    if mark and phase in ("request", "response"):
        message = _(
            "{pattern} never matches, because the browser does not send the `#` part.", pattern=node.raw
        )
        hint = _("Remove the `#` part, or use `on: browser`.")
    elif "*" in rest.partition("?")[0][:-1] + fragment[:-1]:
        message = _("{pattern} has a `*` that is not at the end, so it is not a wildcard.", pattern=node.raw)
        hint = _("Match by prefix, as in `/api/*`, or list each path.")
    else:
        return
    yield NEVER_MATCHES.at(node, message, hint)


def _builtin(source: Node, params: Node | None) -> Iterator[Finding]:
    name = source.raw.removeprefix("builtin://")
    # The documentation does not list all built-in scripts, so only a typo is reported.
    if name not in _BUILTINS and (meant := nearest(name, _BUILTINS)):
        message = _("There is no built-in script {name}.", name=name)
        edits = replace_part(source, name, meant)
        yield REFERENCE_UNKNOWN.at(source, message, did_you_mean(meant), unsafe_edits=edits)
    elif params and (schema := load_schema("lzc-manifest")["$defs"].get(name)):
        literal = {key: node for key, node in params.entries.items() if not node.get("$persist")}
        yield from check_shape(replace(params, value=literal), schema, (), {})


@check
def check_entries(app: AppSubject) -> Iterator[Finding]:
    entries = app.manifest.top.items_at("application", "entries")
    yield from repeated_ids(entries)
    locales = app.project.metadata.get("locales")
    if locales is None or app.manifest.skipped_text:
        return
    ids = [name for entry in entries if (name := entry.text_at("id"))]
    for locale in locales.entries.values():
        for key, node in locale.entries.items():
            title = re.fullmatch(r"entries\.(?P<id>.+)\.title", key)
            if node.key and title and title["id"] not in ids:
                hint, meant = suggest(title["id"], ids, _("Remove it."))
                message = _("`application.entries` has no entry with the id {id}.", id=title["id"])
                edits = set_text(node.key, f"entries.{meant}.title") if meant else ()
                yield REFERENCE_UNKNOWN.at(node.key_span, message, hint, unsafe_edits=edits)
