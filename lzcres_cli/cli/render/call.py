"""A tool's definition or result as text."""

from collections.abc import Iterator

from lzcres_cli.box.call.describe import arguments_of
from lzcres_cli.cli.output import paint
from lzcres_cli.core import jsontext
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.safe import printable, printable_lines
from lzcres_cli.mcp.protocol.structured import is_repeated


def render_tool(tool: JsonObject) -> str:
    """A tool's name, description and arguments."""
    lines = [paint(printable(tool["name"]), "bold")]
    if isinstance(description := tool.get("description"), str):
        lines += _indented(description, 2)
    arguments = list(arguments_of(tool["inputSchema"]))
    lines += ["", _("Arguments:") if arguments else _("It takes no arguments.")]
    for each in arguments:
        need = _("required") if each.required else _("optional")
        if each.default is not None and not each.required:
            need = _("default: {value!s}", value=printable(each.default))
        lines.append(f"  {paint(printable(each.name), 'bold')}: {printable(each.type)} ({need})")
        lines += _indented(each.description, 6)
    return "\n".join(lines)


def _indented(text: str, columns: int) -> list[str]:
    return [(" " * columns + line).rstrip() for line in printable_lines(text.strip()).splitlines()]


def render_result(result: JsonObject) -> Iterator[str]:
    content = result.get("content", [])
    yield from map(_block, content)
    structured = result.get("structuredContent")
    if structured is not None and not is_repeated(structured, content):
        yield jsontext.dumps(structured, indent=2, ensure_ascii=False)


def _block(item: JsonObject) -> str:
    inner = item.get("resource", item)
    if isinstance(inner.get("text"), str):
        return str(inner["text"])
    about = " ".join(
        str(part) for part in (item.get("type"), inner.get("mimeType"), inner.get("uri")) if part
    )
    data = inner.get("data") or inner.get("blob")
    if isinstance(data, str):
        size = len(data.rstrip("=")) * 3 // 4
        return _("[{what!s}, {size:d} bytes: `--format json` has the data]", what=about, size=size)
    return f"[{about}]"
