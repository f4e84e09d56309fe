"""`add mcp --openapi`: a server file for the REST API that a document describes."""

import re

from lzcres_cli.author.openapi.address import base_path, local_port
from lzcres_cli.author.openapi.document import ApiDocument, prose, string
from lzcres_cli.author.openapi.loading import load
from lzcres_cli.author.openapi.security import credential_names, guess_auth
from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.author.scaffold.api_skill import Subject
from lzcres_cli.author.scaffold.api_tools import ApiTools, Summary
from lzcres_cli.author.scaffold.provider import ServerAddition
from lzcres_cli.author.scaffold.sidecar import api_origin
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.formats.yaml.edit import set_value
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.placeholders import TOKEN, USER, placeholders_in
from lzcres_cli.project.server_file.rest import RestFile


class RestAddition(ServerAddition[RestFile]):
    kind = RestFile
    _about = ""

    def from_openapi(
        self, location: str, service: str | None, auth: list[str], selection: Selection
    ) -> Summary:
        given = read_auth(auth)
        document = ApiDocument(load(location))
        self._about = string(document.info.get("description"))
        effective = given or (self.old.auth if self.exists else guess_auth(document))
        tools = ApiTools(document, self.old, self.record, selection, credential_names(document, effective))
        if self.exists:
            self.source = tools.merge()
            self._update_address(document, service)
            self._update_auth(given)
            self._add_groups(tools.groups)
        else:
            origin = api_origin(self.addition.project, service, local_port(document))
            api = origin + (base_path(document) or "")
            self.create(
                {
                    "name": prose(document.info.get("title"), 60),
                    "api": api,
                    "auth": effective.as_yaml(),
                    "access": "users" if effective.uses(USER) else "admins",
                    "groups": tools.groups,
                }
            )
            self.source = tools.append_to(self.source)
            self._explain_address(document, api)
            if not given:
                self._explain_auth(effective)
        self.record = tools.record
        if service:
            self.record["service"] = service
        return tools.summary

    def check(self, file: RestFile) -> None:
        # If every tool is off, the author needs the file in order to turn one on.
        if not file.operations or any(each.enabled for each in file.operations):
            super().check(file)

    def skill_subject(self, file: RestFile) -> Subject:
        tools = [each for each in file.operations if each.enabled]
        return Subject("api-skill", file.name, self._about, tools, file.groups)

    def why_admins_only(self, file: RestFile) -> str:
        if file.uses(TOKEN):
            return _("All callers share one token, so only administrators may use this provider.")
        return _("The app cannot tell callers apart, so only administrators may use this provider.")

    def _update_address(self, document: ApiDocument, service: str | None) -> None:
        """Apply a `--service` that differs from the last one."""
        api = re.fullmatch(r"\w+://[^/]*(?P<path>.*)", self.old.api)
        if service and api and service != self.record.get("service"):
            origin = api_origin(self.addition.project, service, local_port(document))
            self.set("api", origin + api["path"])

    def _update_auth(self, auth: Auth) -> None:
        if not auth:
            return
        if auth != self.old.auth:
            self.set("auth", auth.as_yaml())
        if self.old.auth.uses(USER) and not auth.uses(USER):  # callers now share one account
            self.set("access", "admins")

    def _add_groups(self, groups: dict[str, str]) -> None:
        known = {tool.group for tool in self.old.operations} | self.old.groups.keys()
        for name in sorted(groups.keys() - known):
            self.source = self.source.edited(
                set_value(parse_document(self.source), ("groups", name), groups[name])
            )

    def _explain_address(self, document: ApiDocument, api: str) -> None:
        notices = self.addition.notices
        notices.append(_("The sidecar calls the API at {url!s}", url=api))
        if base_path(document) is None:
            message = _(
                "The document has no real server address. If paths need a prefix, edit `api` in {path!s}.",
                path=self.path,
            )
            notices.append(message)
        if api.startswith("http://app:"):
            message = _("The app must listen on 0.0.0.0, because the sidecar runs in another container.")
            notices.append(message)

    def _explain_auth(self, guessed: Auth) -> None:
        if guessed:
            message = _(
                "It authenticates with {auth}. To change that, pass `--auth`.", auth=guessed.as_yaml()
            )
        else:
            message = _("The document names no authentication. If the API needs a token, pass `--auth`.")
        self.addition.notices.append(message)


def read_auth(texts: list[str]) -> Auth:
    """The values of `--auth`. One that is rejected may contain a real token, so it is not printed."""
    auth = Auth.parse(texts)
    hint = _("Write it as `Authorization: Bearer {token}` or `?key={token}`. The box fills in the token.")
    for credential in auth.credentials:
        if not credential.is_well_formed:
            raise UsageError(_("`--auth` is not a header or a query parameter."), hint)
        if not placeholders_in(credential.value):
            raise UsageError(_("`--auth` must contain `{token}` or `{user}`, not a real token."), hint)
    return auth
