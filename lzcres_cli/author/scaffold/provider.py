"""`add mcp --openapi` and `--stdio`: writes a server file, and everything that runs and describes it."""

import re

from lzcres_cli.author.openapi.address import base_path, credential_names, guess_auth, local_port
from lzcres_cli.author.openapi.document import ApiDocument, mapping, prose, sequence, string
from lzcres_cli.author.openapi.identity import (
    fingerprint,
)
from lzcres_cli.author.openapi.loading import load
from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.author.scaffold.add import Addition, check_name
from lzcres_cli.author.scaffold.api_skill import add_skill
from lzcres_cli.author.scaffold.api_tools import ApiTools, Summary
from lzcres_cli.author.scaffold.changes import invalid_file
from lzcres_cli.author.scaffold.content import add_build_step, choose_server_path
from lzcres_cli.author.scaffold.merge import (
    parse,
    set_top,
)
from lzcres_cli.author.scaffold.options import check_auth, merge_requirements, read_command
from lzcres_cli.author.scaffold.sidecar import add_sidecar, api_origin, require_manifest
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.edit import set_value
from lzcres_cli.formats.yaml.emit import block
from lzcres_cli.lint.rules.sidecar.file import check_server_file
from lzcres_cli.project.reading import MAX_FILE_BYTES
from lzcres_cli.project.server_file import ServerFile

RECORD_KEY = "x-generated"


class ServerAddition:
    """One server file, new or existing. Call `from_openapi` or `from_command`, and then `finish`."""

    def __init__(self, addition: Addition, server_id: str) -> None:
        check_name(server_id)
        require_manifest(addition.project)
        self._addition, self._id, self._about = addition, server_id, ""
        self.path = choose_server_path(addition.project, server_id)
        self._old = ServerFile(addition.changes.document(self.path))
        self.warnings: list[str] = []  # shown even if no file changes
        self._exists = addition.project.tree.exists(self.path)
        if self._old.document.source is None or (self._exists and self._old.document.errors):
            raise invalid_file(self._old.document.path)
        self._source = self._old.document.source
        record = self._old.top.get(RECORD_KEY)
        self._record = mapping(record and record.plain())

    def from_openapi(
        self, location: str, service: str | None, auth: list[str], selection: Selection
    ) -> Summary:
        self._require_kind("api")
        for each in auth:
            check_auth(each)
        document, old = ApiDocument(load(location)), self._old
        self._about = string(document.info.get("description"))
        guessed = guess_auth(document)
        effective = auth or (
            [each.node.raw for each in old.credentials] if self._exists else [guessed] if guessed else []
        )
        tools = ApiTools(document, old, self._record, selection, credential_names(document, effective))
        written_auth = effective[0] if len(effective) == 1 else effective or None
        if self._exists:
            self._source = tools.merge()
            self._update_settings(document, service, written_auth if auth else None, tools.groups)
        else:
            origin = api_origin(self._addition.project, service, local_port(document))
            api = origin + (base_path(document) or "")
            personal = any("{user}" in each for each in effective)
            settings = {"name": prose(document.info.get("title"), 60), "api": api, "auth": written_auth}
            settings["access"] = "users" if personal else "admins"
            self._create(settings | {"groups": tools.groups})
            self._source = tools.append_to(self._source)
            self._explain_guesses(document, api, None if auth else guessed or "")
        if service:
            self._record["service"] = service
        return tools.summary

    def from_command(self, command: str, requirements: list[str], has_image: bool) -> None:
        self._require_kind("command")
        words, requirements = read_command(command, requirements)
        if words[0] in ("npx", "node", "npm", "bunx", "docker") and not has_image and not self._exists:
            message = _("The default image does not have {program}.", program=words[0])
            raise UsageError(
                message, _("Pass `--image` with an image that has both it and Python 3.11 or later.")
            )
        if self._exists:
            self._update_command(words, requirements)
        else:
            self._record |= {"command": fingerprint(words), "with": requirements}
            self._create({"command": words, "with": requirements, "access": "admins"})
        if not (requirements or self._old.requirements or has_image or words[0].startswith("python")):
            message = _(
                "{program} must be in the image. If it is a Python package, add it with `--with`.",
                program=words[0],
            )
            self._addition.notices.append(message)

    def finish(self, endpoint: str | None, image: str | None) -> str:
        """Add the rest of the changes, and return the provider's folder."""
        addition, file = self._addition, self._checked()
        folder, endpoint = add_sidecar(addition, self._id, endpoint, image, file.uses("{token}"))
        add_build_step(addition, self.path)
        skill = mapping(self._record.get("skill"))
        self._record["skill"] = add_skill(addition, self._id, endpoint, file, self._about, skill)
        self._write_record(file)
        if self._source.text != (self._old.document.source or self._source).text:
            addition.changes.edited[self.path] = self._source
        if file.admins_only and not (self._exists and self._old.admins_only):
            reason = (
                _("All users' processes share the same files, so only administrators may use this provider.")
                if file.command
                else _("All callers share one token, so only administrators may use this provider.")
                if file.uses("{token}")
                else _("The app cannot tell callers apart, so only administrators may use this provider.")
            )
            advice = _("To allow every user, set `access: users` in {path!s}.", path=self.path)
            addition.notices.append(sentences(reason, advice))
        return folder

    def _require_kind(self, key: str) -> None:
        if self._exists and self._old.top.get(key) is None:
            message = _("{path:.200} already exists, and describes another kind of server.", path=self.path)
            raise UsageError(message, _("Choose another id, or delete the file."))

    def _update_command(self, words: list[str], requirements: list[str]) -> None:
        """Apply `--stdio` and `--with`, unless that would undo an edit, which may be a restriction."""
        recorded = self._record.get("command")
        if words == self._old.command or fingerprint(self._old.command) == recorded:
            self._source = set_top(self._source, "command", words)
            self._record["command"] = fingerprint(words)
        else:
            message = _(
                "Kept `command` in {path!s}, which differs from `--stdio`. To change it, edit the file.",
                path=self.path,
            )
            self.warnings.append(message)
        last = [str(each) for each in sequence(self._record.get("with"))]
        merged = merge_requirements(self._old.requirements, requirements, last)
        self._source = set_top(self._source, "with", merged or None)
        self._record["with"] = requirements or last

    def _create(self, settings: JsonObject) -> None:
        comment = _("`lzcres serve` runs this file. Your edits are kept when you run `lzcres add mcp` again.")
        lines = block({"version": 1} | {key: value for key, value in settings.items() if value})
        self._source = Source(self._source.path, "\n".join([f"# {comment}", *lines, ""]))

    def _update_settings(
        self, document: ApiDocument, service: str | None, auth: object, groups: dict[str, str]
    ) -> None:
        """Apply `--auth`, a `--service` that differs from the last one, and new groups."""
        api = re.fullmatch(r"(\w+://[^/]*)(.*)", self._old.text("api"))
        if service and api and service != self._record.get("service"):
            origin = api_origin(self._addition.project, service, local_port(document))
            self._source = set_top(self._source, "api", origin + api[2])
        if auth:
            self._source = set_top(self._source, "auth", auth)
            if self._old.uses("{user}") and "{user}" not in str(auth):  # callers now share one account
                self._source = set_top(self._source, "access", "admins")
        known = {tool.group for tool in self._old.operations} | self._old.mapping("groups").keys()
        for name in sorted(groups.keys() - known):
            self._source = self._source.edited(set_value(parse(self._source), ("groups", name), groups[name]))

    def _explain_guesses(self, document: ApiDocument, api: str, auth: str | None) -> None:
        notices = self._addition.notices
        notices.append(_("The sidecar calls the API at {url!s}", url=api))
        if base_path(document) is None:
            message = _(
                "The document has no real server address. If paths need a prefix, edit `api` in {path!s}.",
                path=self.path,
            )
            notices.append(message)
        if api.startswith("http://app:"):
            notices.append(
                _("The app must listen on 0.0.0.0, because the sidecar runs in another container.")
            )
        if auth:
            notices.append(_("It authenticates with {auth}. To change that, pass `--auth`.", auth=auth))
        elif auth is not None:
            notices.append(
                _("The document names no authentication. If the API needs a token, pass `--auth`.")
            )

    def _checked(self) -> ServerFile:
        """Parse the new text, and reject it if `serve` would."""
        file = ServerFile(parse(self._source))
        limits = [each for each in file.document.problems if each.kind in ("limit", "too-large")]
        if limits or len(self._source.encode()) > MAX_FILE_BYTES:
            raise _too_large()
        if file.operations and not any(each.enabled for each in file.operations):
            return file  # the author needs it in order to turn a tool on
        if error := next((each for each in check_server_file(file) if each.severity == "error"), None):
            message = _("{path:.200} would be invalid: {reason!s}", path=self.path, reason=error.message)
            raise UsageError(message, error.hint)
        return file

    def _write_record(self, file: ServerFile) -> None:
        self._record = {key: value for key, value in self._record.items() if value}
        source, node = self._source, file.top.entries.get(RECORD_KEY)
        if node is not None:
            self._source = set_top(source, RECORD_KEY, self._record)
        else:
            comment = _("What lzcres generated, so that it can recognize your edits. `serve` ignores this.")
            lines = ["", f"# {comment}", *block({RECORD_KEY: self._record}), ""]
            self._source = Source(source.path, source.text + source.newline.join(lines), source.bom)
        if len(self._source.encode()) > MAX_FILE_BYTES:
            raise _too_large()


def _too_large() -> UsageError:
    message = _("The API is too large for one server file (limit: 1 MiB).")
    return UsageError(message, _("Choose the operations that agents need with `--include` or `--exclude`."))
