"""`login`: the request that gets a session from an app."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import nearest
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.project.schema import load_schema
from lzcres_cli.project.server_file import values
from lzcres_cli.project.server_file.auth import Auth, auth_templates, check_auth
from lzcres_cli.project.server_file.placeholders import SESSION, Template, placeholders_in, templates_below
from lzcres_cli.project.server_file.rules import INVALID, not_valid, unknown_key
from lzcres_cli.project.server_file.send import check_send

_SESSION = re.compile(r"body(\..+)?|(header|cookie)\..+")


class Login(NamedTuple):
    method: str
    path: str
    base: str | None
    media_type: str
    send: Any  # None for no body
    headers: Auth
    session: str  # `body.KEY...`, `header.NAME` or `cookie.NAME`
    renew_on: list[Any]  # statuses, and parts of a JSON reply
    placeholders: set[str]  # those in `send` and `headers`


def read_login(node: Node) -> Login:
    send = node.get("send")
    renew_on = node.get("renew_on")
    return Login(
        method=values.text(node, "method") or "POST",
        path=values.text(node, "path"),
        base=node.text_at("base"),
        media_type=values.text(node, "body") or "application/json",
        send=send.plain() if send else None,
        headers=Auth.read(node.get("headers")),
        session=values.text(node, "session"),
        renew_on=[item.plain() for item in renew_on.items] if renew_on else [401, 403],
        placeholders={name for each in login_templates(node) for name in placeholders_in(each.text)},
    )


def login_templates(node: Node | None) -> list[Template]:
    return templates_below(node.get("send")) + auth_templates(node.get("headers")) if node else []


def check_login(login: Node, uses_session: bool) -> Iterator[Finding]:
    known = load_schema("server")["properties"]["login"]["properties"]
    for key, node in login.entries.items():
        if key not in known and not key.startswith("x-"):
            yield unknown_key(INVALID, _("Unknown key {key}.", key=key), login, node, nearest(key, known))
    session = login.entries["session"]
    if not _SESSION.fullmatch(session.raw):
        hint = _("Say where the reply has it, as in `body.data.token`, `header.X-Token` or `cookie.SID`.")
        yield INVALID.at(session, not_valid(session, "session"), hint)
    elif session.raw.startswith("header.") and not uses_session:
        hint = _('Add a header such as `auth: "Authorization: Bearer {session}"`.')
        yield INVALID.at(session, _("No request carries the session."), hint)
    for item in login.items_at("renew_on"):
        if not item.entries and not (type(item.value) is int and 300 <= item.value < 600):
            hint = _("Use a status from 300 to 599, or a part of a JSON reply, such as `{code: 401}`.")
            yield INVALID.at(item, not_valid(item, "renew_on"), hint)
    if placeholders_in(login.entries["path"].raw):
        message = _("Placeholders are not replaced in the path of `login`.")
        yield INVALID.at(login.entries["path"], message, _("With `method: GET`, `send` becomes the query."))
    yield from check_auth(login.get("headers"), "headers")
    if send := login.get("send"):
        yield from check_send(INVALID, send, (), ())
    for template in login_templates(login):
        if SESSION in placeholders_in(template.text):
            message = _("The login cannot use `{session}`, which comes from its reply.")
            yield INVALID.at(template.node, message, _("Use it in `auth`."))
