"""The `tools` and `excluded` of a server file, from a document and from what earlier runs recorded."""

from dataclasses import dataclass, field

from lzcres_cli.author.openapi.document import ApiDocument, mapping, string
from lzcres_cli.author.openapi.identity import ID_MARK, find_moves, key_of, tool_key
from lzcres_cli.author.openapi.selection import Selection
from lzcres_cli.author.openapi.tools import convert
from lzcres_cli.author.scaffold.excluded import own_routes, route_key, update_excluded
from lzcres_cli.author.scaffold.merge import Merge, ToolChanges, Update, tool_record, with_reasons
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import quoted, shell_word
from lzcres_cli.core.source import Source
from lzcres_cli.formats.yaml.emit import block
from lzcres_cli.mcp.protocol.names import fingerprint
from lzcres_cli.project.server_file.meaning.sensitivity import why_sensitive
from lzcres_cli.project.server_file.rest import RestFile


@dataclass(slots=True)
class Summary:
    """What the author should know about the tools."""

    count: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the tools lack
    off: list[tuple[str, str]] = field(default_factory=list)  # each tool that this run turned off, and why
    filters: str = ""  # those of earlier runs that this one did not repeat, as on a command line
    changes: ToolChanges | None = None  # None for a new file


class ApiTools:
    """One run. Call `append_to` for a new file or `merge` for an existing one; both update `record`."""

    def __init__(
        self,
        document: ApiDocument,
        old: RestFile,
        record: JsonObject,
        given: Selection,
        credentials: set[str],
    ) -> None:
        self._old = old
        self.record = dict(record)
        self._given = given
        self._earlier = Selection.recorded(record)
        self._operations = document.operations
        records = mapping(record.get("tools"))
        self._moves = find_moves(self._operations, records)
        self._records = {self._moves.get(key, key): line for key, line in records.items()}
        self._old_tools = [mapping(node.plain()) for node in old.top.items_at("tools")]
        self._own_routes = own_routes(old, string(record.get("excluded")))

        selection = self._earlier.followed_by(given)
        known = {self._key(tool): tool for tool in reversed(self._old_tools)}
        names = [tool.name for tool in old.operations]
        self._conversion = convert(document, selection, credentials, known, names)
        self._check_result(names)
        self.record |= selection.remembering(self._conversion.matched).record()

        # A route that the author has put in `excluded` does not become a tool.
        barred = set(map(route_key, self._own_routes)) - set(map(route_key, known))
        self._tools = [tool for tool in self._conversion.tools if route_key(key_of(tool)) not in barred]
        self._reasons = {key: str(reason) for key, reason in self._conversion.reasons.items()}
        self.groups = self._conversion.groups
        self.summary = Summary(
            len(self._tools),
            self._conversion.skipped,
            self._conversion.notes,
            filters=self._standing_filters(),
        )

    def append_to(self, source: Source) -> Source:
        lines = [*block({"tools": with_reasons(self._tools, self._reasons)}), ""]
        off = [tool for tool in self._tools if key_of(tool) in self._reasons]
        self.summary.off = [(tool["name"], self._reasons[key_of(tool)]) for tool in off]
        return self._finish(Source(source.path, source.text + "\n".join(lines)))

    def merge(self) -> Source:
        left_out = _("it is left out by `--include`, `--exclude` or `--read-only`")
        reasons = self._old_reasons() | self._reasons | dict.fromkeys(self._conversion.left_out, left_out)
        update = Update(self._tools, reasons, dict.fromkeys(self._newly_filtered(), left_out), self._moves)
        merge = Merge(self._old.document, update, self._records)
        source = merge.result()
        changes = merge.changes
        self.summary.changes = changes
        self.summary.off = changes.turned_off
        # A tool that the author deleted or kept stays recorded, even while the document lacks it.
        for tool in self._old_tools:
            if tool.get("name") in changes.removed:
                self._records.pop(self._key(tool), None)
        return self._finish(source)

    def _key(self, old_tool: JsonObject) -> str:
        key = key_of(old_tool)
        return self._moves.get(key, key)

    def _old_reasons(self) -> dict[str, str]:
        """Why tools of the file should be off. The document may no longer have them."""
        reasons = {}
        for tool, operation in zip(self._old_tools, self._old.operations, strict=True):
            if reason := why_sensitive(operation.wording):
                reasons[self._key(tool)] = str(reason)
        return reasons

    def _check_result(self, old_names: list[str]) -> None:
        conversion = self._conversion
        for pattern in self._given.include + self._given.exclude:
            if pattern not in conversion.matched and pattern not in self._given.matching(old_names):
                message = _("No operation matches {pattern}.", pattern=pattern)
                hint = _("A pattern matches a tool name, a tag or a path, as in `/api/books/*`.")
                raise UsageError(message, hint)
        if not conversion.tools:
            reasons = [f"{quoted(name)}: {reason}" for name, reason in conversion.skipped[:5]]
            raise UsageError(_("The document has no operation that can become a tool."), "\n".join(reasons))

    def _newly_filtered(self) -> list[str]:
        """The tools of the file, edited and hand-written ones too, that this run's new filters leave out.

        Earlier filters do not count, because the author may have made an exception to one since.
        """
        given = self._given
        new = Selection(
            [] if given.include == self._earlier.include else given.include,
            [pattern for pattern in given.exclude if pattern not in self._earlier.exclude],
            given.read_only and not self._earlier.read_only,
        )
        keys = []
        for tool, operation in zip(self._old_tools, self._old.operations, strict=True):
            labels = [operation.name, operation.group, operation.path, str(operation.route)]
            labels += self._conversion.labels.get(self._key(tool), [])
            if not new.keeps(new.matching(labels), operation.read_only):
                keys.append(self._key(tool))
        return keys

    def _standing_filters(self) -> str:
        earlier = self._earlier
        given = self._given
        flags = [] if given.include else [f"--include {shell_word(each)}" for each in earlier.include]
        flags += [f"--exclude {shell_word(each)}" for each in earlier.exclude if each not in given.exclude]
        if earlier.read_only and not given.read_only:
            flags.append("--read-only")
        return " ".join(flags)

    def _finish(self, source: Source) -> Source:
        fields = {tool_key(each.method, each.path): each.fields for each in self._operations}
        for tool in self._tools:
            key = key_of(tool)
            self._records[key] = tool_record(tool)
            if identifier := string(fields[key].get("operationId")):
                self._records[key] += f" {ID_MARK}={fingerprint(identifier)}"
        self.record["tools"] = self._records
        self.record["skipped"] = self._conversion.unavailable
        source, self.record["excluded"] = update_excluded(source, self._conversion.routes, self._own_routes)
        return source
