"""A server file with `api`: a REST API whose operations are the tools."""

import re
from collections.abc import Iterator
from functools import cached_property

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.server_file import RECORD_KEY, values
from lzcres_cli.project.server_file.http import HTTP_SETTINGS, HttpFile
from lzcres_cli.project.server_file.operation import (
    PLACEHOLDER,
    Operation,
    Route,
    is_switched_on,
    read_operation,
)
from lzcres_cli.project.server_file.operation_checks import check_operations
from lzcres_cli.project.server_file.placeholders import Template, templates_below
from lzcres_cli.project.server_file.rules import INVALID, not_valid

_RECORDED_ROUTE = re.compile(r"(?:(?P<method>[A-Za-z*]+) )?(?P<path>/.*)")


class RestFile(HttpFile):
    key = "api"
    settings = ("tools", "excluded", "charset", "ok", *HTTP_SETTINGS)
    default_timeout = 60

    @property
    def templates(self) -> list[Template]:
        bodies = [tool.get("send") for tool in self.top.items_at("tools")]
        return super().templates + [each for body in bodies for each in templates_below(body)]

    @property
    def charset(self) -> str:
        return values.text(self.top, "charset") or "utf-8"

    @property
    def groups(self) -> dict[str, str]:
        return values.text_entries(self.top, "groups")

    @property
    def definitions(self) -> JsonObject:
        return {name: node.plain() for name, node in values.entries(self.top, "$defs").items()}

    @cached_property
    def operations(self) -> list[Operation]:
        """One for each item of `tools`, including those that are disabled."""
        excluded = set(self.excluded)
        return [read_operation(node, excluded, self.top.get("ok")) for node in self.top.items_at("tools")]

    @property
    def excluded(self) -> list[Route]:
        """Routes of the API that are not tools, and that no argument may reach."""
        return [Route.parse(text) for text in values.texts(self.top, "excluded")]

    @property
    def skipped(self) -> dict[str, str]:
        """What each operation does that `add mcp` could not make into a tool, by name."""
        record = self.top.get(RECORD_KEY)
        return values.text_entries(record, "skipped") if record else {}

    @property
    def recorded_routes(self) -> list[Route]:
        """What `add mcp` recorded: the routes of tools that were since deleted, and `--exclude` patterns."""
        record = self.top.get(RECORD_KEY)
        if record is None:
            return []
        routes = []
        for text in [*values.entries(record, "tools"), *values.texts(record, "exclude")]:
            if match := _RECORDED_ROUTE.fullmatch(text):
                routes.append(Route((match["method"] or "*").upper(), match["path"]))
        tools = {Route(each.method, PLACEHOLDER.sub("{}", each.path)) for each in self.operations}
        return [route for route in routes if route not in tools]

    def check(self) -> Iterator[Finding]:
        api = self.top.entries["api"]
        yield from super().check()
        if not any(map(is_switched_on, self.top.items_at("tools"))):
            message = _("The file has no enabled tools.")
            yield INVALID.at(api.key_span, message, _("List the API's operations under `tools`."))
        charset = self.top.get("charset")
        if charset and not is_charset(charset.raw):
            hint = _("Use the name of an encoding, such as `gb18030`.")
            yield INVALID.at(charset, not_valid(charset, "charset"), hint)
        yield from check_operations(self.top, self.operations, self.excluded, self.auth)


def is_charset(name: str) -> bool:
    try:
        b"a".decode(name, "ignore")  # also raises for a codec that is not for text, such as `zlib`
    except (LookupError, ValueError):
        return False
    return True
