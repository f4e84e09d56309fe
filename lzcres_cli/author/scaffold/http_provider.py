"""`add mcp --service`: what the server files for an app's HTTP server share, and `--proxy`."""

import re
from typing import TypeVar

from lzcres_cli.author.scaffold.provider import ServerAddition
from lzcres_cli.author.scaffold.service import api_origin, route_to
from lzcres_cli.author.scaffold.skill_text import Subject
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.http import HttpFile
from lzcres_cli.project.server_file.placeholders import USER, placeholders_in
from lzcres_cli.project.server_file.proxy import ProxyFile

HttpFileT = TypeVar("HttpFileT", bound=HttpFile)


class HttpAddition(ServerAddition[HttpFileT]):
    def why_admins_only(self, file: HttpFileT) -> str:
        if file.secrets:
            return _("All callers share one token, so only administrators may use this provider.")
        return _("The app cannot tell callers apart, so only administrators may use this provider.")

    def connection(self, url: str, auth: Auth) -> JsonObject:
        """The first settings of a new file."""
        if url.startswith("http://app:"):
            message = _("The app must listen on 0.0.0.0, because the sidecar runs in another container.")
            self.addition.notices.append(message)
        settings: JsonObject = {self.kind.key: url}
        if not self._verifies(url):
            settings["verify_tls"] = False
        if auth:
            settings["auth"] = auth.as_yaml()
        return settings | {"access": "users" if auth.uses(USER) else "admins"}

    def update_address(self, service: str | None, usual_port: str | None = None) -> None:
        """Apply a `--service` that differs from the last one."""
        url = re.fullmatch(r"\w+://[^/]*(?P<path>.*)", self.old.url)
        if service and url and service != self.record.get("service"):
            origin = api_origin(self.addition.project, service, usual_port)
            self.set(self.kind.key, origin + url["path"])
            if not self._verifies(origin):
                self.set("verify_tls", False)

    def update_auth(self, auth: Auth) -> None:
        if not auth:
            return
        if auth != self.old.auth:
            self.set("auth", auth.as_yaml())
        if self.old.auth.uses(USER) and not auth.uses(USER):  # callers now share one account
            self.set("access", "admins")

    def remember(self, service: str | None) -> None:
        if service:
            self.record["service"] = service

    def _verifies(self, url: str) -> bool:
        route = route_to(self.addition.project, url)
        return not (route and route.node.text_at("disable_backend_ssl_verify") == "true")


class ProxyAddition(HttpAddition[ProxyFile]):
    kind = ProxyFile

    def from_path(self, path: str, service: str | None, auth: list[str]) -> None:
        if not re.fullmatch(r"/[\w./~-]*", path, re.ASCII):
            raise UsageError(
                _("The endpoint {endpoint} is not a path.", endpoint=path), _("Write it like `/mcp`.")
            )
        given = read_auth(auth)
        if self.exists:
            self.update_address(service)
            url = self.kind(parse_document(self.source)).url
            self.set("mcp", "/".join(url.split("/")[:3]) + path)
            self.update_auth(given)
        else:
            self.create(self.connection(api_origin(self.addition.project, service, None) + path, given))
        self.remember(service)

    def skill_subject(self, file: ProxyFile) -> Subject:
        return Subject(file.name)


def read_auth(texts: list[str]) -> Auth:
    """The values of `--auth`. One that is rejected may contain a real token, so it is not printed."""
    auth = Auth.parse(texts)
    hint = _("Write it as `Authorization: Bearer {token}` or `?key={token}`. The box fills in the token.")
    for credential in auth.credentials:
        if not credential.is_well_formed:
            raise UsageError(_("`--auth` is not a header or a query parameter."), hint)
        if not placeholders_in(credential.value):
            raise UsageError(
                _("`--auth` must contain a placeholder such as `{token}`, not a real token."), hint
            )
    return auth
