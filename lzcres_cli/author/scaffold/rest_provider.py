"""`add mcp --openapi` and `--service`: a server file for a REST API."""

from lzcres_cli.author.openapi.address import base_path, local_port
from lzcres_cli.author.openapi.document import ApiDocument, prose, string
from lzcres_cli.author.openapi.security import Access, credential_names, guess_access
from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.author.scaffold.api_tools import ApiTools, Summary
from lzcres_cli.author.scaffold.http_provider import HttpAddition, read_auth
from lzcres_cli.author.scaffold.service import api_origin
from lzcres_cli.author.scaffold.skill_text import Subject
from lzcres_cli.box.sidecar.rest.definitions import served_tool
from lzcres_cli.box.sidecar.source import BUDGET
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.source import Source
from lzcres_cli.core.templates import render
from lzcres_cli.formats.yaml.edit import set_value
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.project.server_file.rest import RestFile


class RestAddition(HttpAddition[RestFile]):
    kind = RestFile

    def from_openapi(
        self, document: ApiDocument, service: str | None, auth: list[str], selection: Selection
    ) -> Summary:
        given = read_auth(auth)
        access = Access(given or self.old.auth) if given or self.exists else guess_access(document)
        tools = ApiTools(document, self.old, self.record, selection, credential_names(document, access.auth))
        if self.exists:
            self.source = tools.merge()
            self.update_address(service, local_port(document))
            self.update_auth(given)
            self._add_groups(tools.groups)
        else:
            api = api_origin(self.addition.project, service, local_port(document)) + (
                base_path(document) or ""
            )
            self._explain_address(document, api)
            name = prose(document.info.get("title"), 60)
            self.create(
                {
                    "name": name,
                    **self.connection(api, access.auth),
                    "login": access.login,
                    "groups": tools.groups,
                }
            )
            self.source = tools.append_to(self.source)
            if not given:
                self._explain_access(access)
        self.record = tools.record | {"about": prose(document.info.get("description"), 300)}
        self.remember(service)
        return tools.summary

    def from_nothing(self, service: str, auth: list[str]) -> None:
        """For an API with no document: a file with one tool, and comments on how to write more."""
        self.create(self.connection(api_origin(self.addition.project, service, None), read_auth(auth)))
        self.source = Source(self.source.path, self.source.text + render("starter", {})["tools.yml"])
        message = _("Write the app's tools in {path!s}, then run this command again.", path=self.path)
        self.addition.notices.append(message)
        self.remember(service)

    def check(self, file: RestFile) -> None:
        # If every tool is off, the author needs the file in order to turn one on.
        if not file.operations or any(each.enabled for each in file.operations):
            super().check(file)

    def skill_subject(self, file: RestFile) -> Subject:
        tools = [each for each in file.operations if each.enabled]
        definitions = [served_tool(each, file.definitions).definition for each in tools]
        searched = not BUDGET.fits(definitions)
        return Subject(file.name, string(self.record.get("about")), tools, file.groups, searched)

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

    def _explain_access(self, guessed: Access) -> None:
        if guessed.login:
            message = _(
                "It logs in at {path}. To use a token instead, pass `--auth`.", path=guessed.login["path"]
            )
        elif guessed.auth:
            auth = listed(guessed.auth.credentials)
            message = _("It authenticates with {auth!s}. To change that, pass `--auth`.", auth=auth)
        else:
            message = _("The document names no authentication. If the API needs a token, pass `--auth`.")
        self.addition.notices.append(message)
