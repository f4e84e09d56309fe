"""Gives each request to an app its credentials, and logs in when the app needs a session."""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import anyio
import httpx2

from lzcres_cli.box.sidecar.api import Api, NoReply, Reply
from lzcres_cli.box.sidecar.body import NO_BODY, fields_of, make_request, query_text, whole_body
from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import same_value
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.project.server_file.auth import Auth, Credential
from lzcres_cli.project.server_file.login import Login
from lzcres_cli.project.server_file.placeholders import SESSION, USER, placeholders_in
from lzcres_cli.project.server_file.send import filled

RENEWAL_PAUSE = 60  # a new session did not help, so the call is simply not allowed
REJECTION_PAUSE = 15 * 60  # apps ban an address after a few wrong passwords
_SECRET_COOKIE = 16  # a shorter value is more likely a setting, such as a language
_DELETED = ("", '""', "deleted")  # how apps clear a cookie
_MAX_SIGNAL_BYTES = 1 << 16  # of a reply that says that the session has expired


class LoginFailed(CheckFailed):
    """The call was not sent, or was rejected before it ran."""


class Identity(NamedTuple):
    """Who a request is from."""

    auth: Auth  # with its placeholders filled in
    fill: Callable[[str], str]


Attempt = Callable[[Identity], Awaitable[Reply]]


class _Session(NamedTuple):
    value: str
    cookies: dict[str, str]


@dataclass(slots=True)
class _Account:
    """What the calls that share a login know about it."""

    lock: anyio.Lock = field(default_factory=anyio.Lock)
    session: _Session | None = None
    rejection: str = ""  # the status of the last login, if it was rejected
    paused_until: float = -math.inf


class Authenticator:
    """A credential whose secret is not set is left out, and so is a login that needs it."""

    def __init__(self, api: Api, base: str, secrets: Secrets, names: list[str]) -> None:
        """The login's path is below `base`. `names` are the secrets that a user enters."""
        self._api = api
        self._base = base
        self._secrets = secrets
        self._names = names
        login = api.backend.login
        self._login = login if login and secrets.has(login.placeholders) else None
        self._accounts: dict[str, _Account] = {}

    def advice(self) -> str:
        """For a call that the app rejected."""
        where = self._secrets.where(self._names) if self._names else _("Check `auth` in the server file.")
        return sentences(_("The app rejected the credentials."), where)

    async def check_login(self, user: str) -> None:
        if self._login:
            await self._session(self._login, user, expired=None)

    async def send(self, user: str, attempt: Attempt) -> Reply:
        """Run `attempt`, which builds and sends a request, and again if the session had expired."""
        login = self._login
        if login is None:
            return await attempt(self._identity(user, None))
        account = self._account(login, user)
        session = await self._session(login, user, expired=None)
        reply = await attempt(self._identity(user, session))
        if _has_expired(login, reply):
            if account.session is session and time.monotonic() < account.paused_until:
                return reply
            session = await self._session(login, user, expired=session)
            reply = await attempt(self._identity(user, session))
            if _has_expired(login, reply):
                account.paused_until = time.monotonic() + RENEWAL_PAUSE
                return reply
        # Some apps replace the session's cookie as it is used.
        renewed = {name: value for name, value in _cookies(reply).items() if name in session.cookies}
        session.cookies.update(renewed)
        self._hide_cookies(renewed)
        return reply

    def _account(self, login: Login, user: str) -> _Account:
        is_personal = USER in login.placeholders or self._api.backend.auth.uses(USER)
        return self._accounts.setdefault(user if is_personal else "", _Account())

    def _identity(self, user: str, session: _Session | None, extra: Auth | None = None) -> Identity:
        fill = partial(self._secrets.fill, user=user, session=session.value if session else "")
        known = {SESSION} if session else set()
        written = self._api.backend.auth.credentials + (extra.credentials if extra else ())
        usable = [each for each in written if self._secrets.has(placeholders_in(each.value) - known)]
        credentials = [each._replace(value=fill(each.value)) for each in usable]
        if session:
            stated = {each.parameter for each in usable}
            cookies = [f"{name}={value}" for name, value in session.cookies.items() if name not in stated]
            credentials += [Credential("header", "Cookie", cookie) for cookie in cookies]
        return Identity(Auth(tuple(credentials)), fill)

    async def _session(self, login: Login, user: str, expired: _Session | None) -> _Session:
        """A session other than `expired`. Calls that wait together get one login between them."""
        account = self._account(login, user)
        async with account.lock:
            if account.session and account.session is not expired:
                return account.session
            account.session = None
            if not account.rejection or time.monotonic() >= account.paused_until:
                # A rejection has to be counted, even if the caller has given up.
                with anyio.CancelScope(shield=True):
                    await self._log_in(login, user, account)
            if account.session is None:
                raise self._rejected(account)
            return account.session

    async def _log_in(self, login: Login, user: str, account: _Account) -> None:
        try:
            reply = await self._api.send(self._login_request(login, user))
        except NoReply as error:
            raise LoginFailed(sentences(_("The login failed."), error.message)) from None
        status = f"HTTP {reply.response.status_code}"
        if value := _session_in(reply, login.session):
            cookies = _cookies(reply)
            if isinstance(value, str):
                self._secrets.add_session(value)
            self._hide_cookies(cookies)
            account.session = _Session(str(value), cookies)
            account.rejection = ""
        elif reply.response.is_server_error:
            raise LoginFailed(sentences(_("The login failed."), status + "."), _("Try again later."))
        else:
            account.rejection = status
            account.paused_until = time.monotonic() + REJECTION_PAUSE

    def _login_request(self, login: Login, user: str) -> httpx2.Request:
        identity = self._identity(user, None, login.headers)
        base = self._base if login.base is None else login.base
        url = self._api.backend.origin + base.rstrip("/") + login.path
        sent = filled(login.send, {}, identity.fill)
        body = NO_BODY
        if login.method == "GET" and sent:
            url += ("&" if "?" in url else "?") + query_text(fields_of(sent))
        elif sent is not None:
            body = whole_body(login.media_type, sent)
        return make_request(login.method, url, {}, body, identity.auth)

    def _hide_cookies(self, cookies: dict[str, str]) -> None:
        for value in cookies.values():
            if len(value) >= _SECRET_COOKIE:
                self._secrets.add_session(value)

    def _rejected(self, account: _Account) -> LoginFailed:
        assert self._login
        message = _(
            "The app rejected the login: its reply ({status!s}) has no {session}. "
            "To avoid a ban, the next try is in {minutes:d} min, or after a restart.",
            status=account.rejection,
            session=self._login.session,
            minutes=math.ceil((account.paused_until - time.monotonic()) / 60),
        )
        hint = self._secrets.where(self._names) if self._names else _("Check `login` in the server file.")
        return LoginFailed(message, hint)


def _cookies(reply: Reply) -> dict[str, str]:
    """Those that a reply sets. They are all for the app, whatever their attributes say."""
    headers = reply.response.headers.get_list("Set-Cookie")
    pairs = (header.partition(";")[0].partition("=") for header in headers)
    return {name.strip(): value.strip() for name, _sign, value in pairs if value.strip() not in _DELETED}


def _session_in(reply: Reply, place: str) -> str | int | None:
    kind, _dot, name = place.partition(".")
    value: Any
    if kind == "cookie":
        value = _cookies(reply).get(name)
    elif kind == "header":
        value = reply.response.headers.get(name)
    elif name:
        value = at(reply.json, *name.split("."))
    else:  # the whole body, which on an error is only its message
        text = reply.body.decode(errors="replace").strip().strip('"')
        value = text if reply.response.is_success else None
    return value if isinstance(value, str | int) and str(value).isprintable() else None


def _has_expired(login: Login, reply: Reply) -> bool:
    if reply.response.status_code in login.renew_on:
        return True
    parts = [each for each in login.renew_on if isinstance(each, dict)]
    if not parts or len(reply.body) > _MAX_SIGNAL_BYTES:
        return False
    value = reply.json
    return any(_contains(value, part) for part in parts)


def _contains(value: object, part: object) -> bool:
    if not isinstance(part, dict):
        return same_value(value, part)
    return isinstance(value, dict) and all(_contains(value.get(key), item) for key, item in part.items())
