"""`add mcp` with a server file: writes the file, and everything that runs and describes it."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

from lzcres_cli.author.openapi.document import mapping
from lzcres_cli.author.scaffold.add import Addition, check_name
from lzcres_cli.author.scaffold.api_skill import add_skill
from lzcres_cli.author.scaffold.changes import invalid_file
from lzcres_cli.author.scaffold.content import add_build_step, choose_server_path, packs_more
from lzcres_cli.author.scaffold.merge import set_top
from lzcres_cli.author.scaffold.service import require_manifest
from lzcres_cli.author.scaffold.sidecar import add_sidecar, choose_image
from lzcres_cli.author.scaffold.skill_text import Subject
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.emit import block
from lzcres_cli.formats.yaml.reader import parse_document
from lzcres_cli.project.reading import MAX_FILE_BYTES
from lzcres_cli.project.server_file import RECORD_KEY
from lzcres_cli.project.server_file.checks import check_server_file
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.sidecar import is_released_by_action
from lzcres_cli.project.vendored import Runtime, read_record, stated_runtime, unknown_python

FileT = TypeVar("FileT", bound=ServerFile)


class Packaging(NamedTuple):
    """The options of `add mcp` that every kind of server file has."""

    endpoint: str | None
    image: str | None
    runtime: Runtime
    tracked: bool


class ServerAddition(ABC, Generic[FileT]):
    """One server file, new or existing. A subclass for its kind writes `source`, and then `finish` runs."""

    kind: type[FileT]

    def __init__(self, addition: Addition, server_id: str) -> None:
        check_name(server_id)
        require_manifest(addition.project)
        self.addition = addition
        self.path = choose_server_path(addition.project, server_id)
        self.exists = addition.project.tree.exists(self.path)
        self.warnings: list[str] = []  # shown even if no file changes
        self.tracked = False  # whether the sidecar is packed now, and not in each build
        self._id = server_id
        document = addition.changes.document(self.path)
        if document.source is None or (self.exists and document.errors):
            raise invalid_file(document.path)
        if self.exists and document.top.get(self.kind.key) is None:
            message = _("{path:.200} already exists, and describes another kind of server.", path=self.path)
            raise UsageError(message, _("Choose another id, or delete the file."))
        self.old = self.kind(document)
        self.source = document.source
        self._old_text = document.source.text
        record = document.top.get(RECORD_KEY)
        self.record = mapping(record.plain()) if record else {}

    @abstractmethod
    def skill_subject(self, file: FileT) -> Subject:
        """What the generated skill describes."""

    @abstractmethod
    def why_admins_only(self, file: FileT) -> str: ...

    def create(self, settings: JsonObject) -> None:
        """Start a new file with those settings that have a value."""
        comment = _("`lzcres serve` runs this file. Your edits are kept when you run `lzcres add mcp` again.")
        lines = block(
            {"version": 1} | {key: value for key, value in settings.items() if value or value is False}
        )
        self.source = Source(self.source.path, "\n".join([f"# {comment}", *lines, ""]))

    def set(self, key: str, value: object) -> None:
        self.source = set_top(self.source, key, value)

    def check(self, file: FileT) -> None:
        """Reject the new file if `serve` would."""
        for finding in check_server_file(file):
            if finding.severity == "error":
                message = _(
                    "{path:.200} would be invalid: {reason!s}", path=self.path, reason=finding.message
                )
                raise UsageError(message, finding.hint)

    def finish(self, options: Packaging) -> str:
        """Add the rest of the changes, and return the provider's folder."""
        addition = self.addition
        file = self.kind(parse_document(self.source))
        self._check_size()
        if any(problem.kind == "limit" for problem in file.document.problems):
            raise _too_large()
        self.check(file)
        image = choose_image(addition.project, self._id, file, options.image)
        self._remember_runtime(file, image, options.runtime)
        folder, endpoint = add_sidecar(addition, self._id, file, options.endpoint, image)
        self.tracked = self._is_tracked(options.tracked)
        add_build_step(addition, self.path, self.tracked)
        skill = mapping(self.record.get("skill"))
        self.record["skill"] = add_skill(addition, self._id, endpoint, self.skill_subject(file), skill)
        self._write_record(file)
        self._check_size()
        if self.source.text != self._old_text:
            addition.changes.edited[self.path] = self.source
        if file.admins_only and not (self.exists and self.old.admins_only):
            advice = _("To allow every user, set `access: users` in {path!s}.", path=self.path)
            addition.notices.append(sentences(self.why_admins_only(file), advice))
        return folder

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    def _remember_runtime(self, file: FileT, image: str, given: Runtime) -> None:
        """lzcres itself runs on any Python, but other packages are compiled for one."""
        stated = given.over(stated_runtime(self.record.get("runtime"), image))
        if file.requirements and not stated.over(Runtime.of_image(image)).python:
            raise unknown_python(image)
        known = {key: value for key, value in stated._asdict().items() if value}
        self.record["runtime"] = known and {"image": image, **known}

    def _is_tracked(self, asked: bool) -> bool:
        project = self.addition.project
        if packs_more(project):
            if asked:
                message = _("The buildscript's `lzcres vendor` also packs other things.")
                raise UsageError(message, _("Run that command once with `--tracked`, and remove it there."))
            return False
        was_tracked = read_record(project.tree, self.folder).get("tracked") is True
        return asked or was_tracked or is_released_by_action(project)

    def _write_record(self, file: FileT) -> None:
        record = {key: value for key, value in self.record.items() if value}
        if RECORD_KEY in file.top.entries:
            self.set(RECORD_KEY, record)
            return
        source = self.source
        comment = _("What lzcres generated, so that it can recognize your edits. `serve` ignores this.")
        lines = ["", f"# {comment}", *block({RECORD_KEY: record}), ""]
        self.source = Source(source.path, source.text + source.newline.join(lines), source.bom)

    def _check_size(self) -> None:
        if len(self.source.encode()) > MAX_FILE_BYTES:
            raise _too_large()


def _too_large() -> UsageError:
    message = _("The API is too large for one server file (limit: 1 MiB).")
    return UsageError(message, _("Choose the operations that agents need with `--include` or `--exclude`."))
