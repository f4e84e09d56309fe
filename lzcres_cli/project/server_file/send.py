"""`send`: the body of a request, as a template."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _, did_you_mean
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.scalars import Timestamp
from lzcres_cli.project.rules.rule import Rule
from lzcres_cli.project.server_file.placeholders import PLACEHOLDERS, templates_below
from lzcres_cli.project.server_file.rules import API, EVIDENCE, example

LEFT_OUT = object()  # what an argument that was not given becomes
_WHOLE = re.compile(r"\{([\w.-]+)\}")
_GRAPHQL = re.compile(r"\s*(?:query|mutation|fragment)\b|\s*\{")
_TOOL = (
    "tools:\n  - name: add_note\n    method: POST\n    path: /rpc\n    arguments: {title: {type: string}}\n"
)

NOT_SPLICED = Rule(
    "server-send-spliced",
    "warning",
    N_("A text in `send` has an argument's placeholder among other characters."),
    N_("Only a text that is exactly `{name}` is replaced, so the API gets the placeholder itself."),
    EVIDENCE,
    bad=example(API + _TOOL + '    send: {title: "{title}", subject: "Re: {title}"}\n'),
    good=example(API + _TOOL + '    send: {title: "{title}"}\n'),
)


class Gap(Exception):
    """An item of a list is left out, and a later one would take its position."""


def argument_in(template: object) -> str | None:
    """The argument that a value stands for, if it is exactly `{name}`."""
    match = _WHOLE.fullmatch(template) if isinstance(template, str) else None
    return match[1] if match and match[1] not in PLACEHOLDERS else None


def arguments_in(send: Node | None) -> set[str]:
    return {name for each in templates_below(send) if (name := argument_in(each.text))}


def filled(template: Any, arguments: Mapping[str, object], fill_secrets: Callable[[str], str]) -> Any:
    """The value to send, or LEFT_OUT. An argument's own text is never filled in. Raises Gap."""
    if name := argument_in(template):
        return arguments.get(name, LEFT_OUT)
    if isinstance(template, dict):
        entries = {key: filled(item, arguments, fill_secrets) for key, item in template.items()}
        return {key: value for key, value in entries.items() if value is not LEFT_OUT}
    if isinstance(template, list):
        items = [filled(item, arguments, fill_secrets) for item in template]
        while items and items[-1] is LEFT_OUT:
            items.pop()
        for written, item in zip(template, items, strict=False):
            if item is LEFT_OUT:
                raise Gap(argument_in(written))
        return items
    if isinstance(template, Timestamp):
        return template.text
    return fill_secrets(template) if isinstance(template, str) else template


def check_send(
    rule: Rule, send: Node, arguments: Collection[str], given: Collection[str]
) -> Iterator[Finding]:
    """`given` are the arguments that always have a value."""
    only_key = next(iter(send.entries), "") if len(send.entries) == 1 else ""
    if send.is_flow and only_key and send.get(only_key) is None and ":" not in send.span.text:
        message = _("Without quotes, YAML reads {text} as a mapping.", text=send.span.text)
        edits = send.rewrite(f'"{{{only_key}}}"')
        yield rule.at(send, message, _("Put the placeholder in quotes."), unsafe_edits=edits)
        return
    if send.string is not None:
        yield from _check_text(rule, send, arguments)
    for item, following in zip(send.items, send.items[1:], strict=False):
        name = argument_in(item.value)
        if name in arguments and name not in given and not argument_in(following.value):
            message = _("{name} is optional, but only the last items of a list can be left out.", name=name)
            yield rule.at(item, message, _("Add it to `required`, or give it a `default`."))
    for child in (*send.entries.values(), *send.items):
        yield from check_send(rule, child, arguments, given)


def _check_text(rule: Rule, node: Node, arguments: Collection[str]) -> Iterator[Finding]:
    name = argument_in(node.value)
    if name and name not in arguments:
        close = nearest(name, [*arguments, *PLACEHOLDERS])
        hint = did_you_mean(f"{{{close}}}") if close else _("Use the name of an argument or a secret.")
        yield rule.at(node, _("Unknown placeholder {name}.", name=node.raw), hint)
    spliced = [each for each in _WHOLE.findall(node.raw) if each in arguments]
    if spliced and not name and not _GRAPHQL.match(node.raw):  # there, `{title}` selects a field
        message = _("{name} is not replaced inside longer text.", name=f"{{{spliced[0]}}}")
        yield NOT_SPLICED.at(node, message, _("Let the argument be the whole value."))
