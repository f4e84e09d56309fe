"""What the server files for an app's HTTP server share: its address, and how to authenticate."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.project.server_file import values
from lzcres_cli.project.server_file.auth import Auth, auth_templates, check_auth
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.login import Login, check_login, login_templates, read_login
from lzcres_cli.project.server_file.placeholders import SESSION, USER, Template, placeholders_in
from lzcres_cli.project.server_file.rules import INVALID

HTTP_SETTINGS = ("auth", "login", "verify_tls")


class HttpFile(ServerFile):
    @property
    def url(self) -> str:
        return values.text(self.top, self.key)

    @property
    def verify_tls(self) -> bool:
        return values.flag(self.top, "verify_tls", True)

    @property
    def auth(self) -> Auth:
        return Auth.read(self.top.get("auth"))

    @property
    def login(self) -> Login | None:
        node = self.top.get("login")
        return read_login(node) if node else None

    @property
    def templates(self) -> list[Template]:
        return auth_templates(self.top.get("auth")) + login_templates(self.top.get("login"))

    @property
    def separates_users(self) -> bool:
        login = self.login
        return self.auth.uses(USER) or (login is not None and USER in login.placeholders)

    def check(self) -> Iterator[Finding]:
        url = self.top.entries[self.key]
        if not is_api_url(url.raw):
            yield INVALID.at(url, _("{url} is not a valid base URL.", url=url.raw), api_url_hint())
        yield from check_auth(self.top.get("auth"))
        if login := self.top.get("login"):
            yield from check_login(login, self.uses(SESSION))
            return
        for template in self.templates:
            if SESSION in placeholders_in(template.text):
                message = _("`{session}` has no value, because the file has no `login`.")
                yield INVALID.at(template.node, message, _("Add `login`, or use `{token}`."))


def is_api_url(url: str) -> bool:
    """Whether this is an HTTP URL with a host, and without credentials, a query or a placeholder."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return False
    if parts.scheme not in ("http", "https") or not parts.hostname or port == 0:
        return False
    return "@" not in parts.netloc and url.isprintable() and not re.search(r"[ {}?#\\]", url)


def api_url_hint() -> str:
    return _("Use a URL such as `http://web:8080/api`, and put credentials in `auth`.")
