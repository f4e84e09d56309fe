"""A probe's report as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from lzcres_cli.author.probe.report import Report, Stage
from lzcres_cli.cli.output import echo, notice, paint
from lzcres_cli.cli.render.failure import render_failure
from lzcres_cli.cli.render.findings import render_counts, render_findings
from lzcres_cli.cli.table import align, pad, table
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _, ngettext, sentences
from lzcres_cli.core.safe import printable, shorten
from lzcres_cli.core.secrets import redact
from lzcres_cli.lint.rules.tool.size import size_of
from lzcres_cli.mcp.client.exchange import Exchange
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.lookup import Unusable
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.project.address import GATEWAY_IP, TICKET_HEADER

MAX_TOOL_ROWS = 128
MAX_ROWS = 50  # of resources and of prompts; the JSON has them all


class LivePrinter:
    """Prints the stages as they pass. Providers run at once, but are shown one after the other."""

    def __init__(self, reports: Sequence[Report], text: bool, verbose: bool) -> None:
        self._waiting = list(reports)
        self._text = text
        self._verbose = verbose
        self._printed = 0  # lines of the first report that is waiting

    def catch_up(self) -> None:
        while self._waiting:
            report = self._waiting[0]
            if self._text:
                self._print_stages(report)
            if not report.done:
                return
            self._print_outcome(report)
            del self._waiting[0]
            self._printed = 0

    def _print_stages(self, report: Report) -> None:
        lines = [_title(report.target), *(_stage_line(report, stage) for stage in report.stages)]
        for line in lines[self._printed :]:
            echo(line)
        self._printed = len(lines)

    def _print_outcome(self, report: Report) -> None:
        if self._verbose:
            for exchange in report.exchanges:
                notice("\n".join(printable(line) for line in _transcript(exchange)))
        if self._text:
            if report.clients:
                echo(_clients_line(report))
            echo(("\n" + _outcome(report)).removesuffix("\n"))


def _title(target: Target | Unusable) -> str:
    return paint(printable(target.name), "bold")


def _route(target: Target) -> str:
    if target.connection.proxy:
        return _("{peer!s}, a proxy", peer=target.peer_text)
    if target.via == "gateway":
        return _("{peer!s}, the gateway, with Host kept", peer=target.peer_text)
    return target.peer_text


def _address(target: Target) -> str:
    url = redact(target.url)
    if target.source == "project":
        return _("{url!s} (from this project's mcp.yml)", url=url)
    if target.source == "root":
        return _("{url!s} (from the imported mcp.yml)", url=url)
    if target.source == "guess":
        return _("{url!s} (a guess: no mcp.yml was found)", url=url)
    return url


def render_plan(target: Target | Unusable) -> str:
    if isinstance(target, Unusable):
        failure = Failure("bad-endpoint", target.message, target.hint)
        return f"{_title(target)}\n{render_failure(failure)}"
    rows = [(_("address"), _address(target)), (_("connection"), _route(target))]
    if target.via == "auto":
        fallback = _(
            "{url!s} with the same Host, on a box where the name does not resolve",
            url=redact(f"http://{GATEWAY_IP}{target.endpoint}"),
        )
        rows.append((_("fallback"), fallback))
    return "\n".join([_title(target), *align((label, printable(text)) for label, text in rows)])


def _stage_line(report: Report, stage: Stage) -> str:
    names = {
        "address": _("address"),
        "connection": _("connection"),
        "login": _("login"),
        "handshake": _("handshake"),
        "tools": _("tools"),
    }
    took = paint(f"{round(stage.seconds * 1000):>5} ms", "dim")
    detail = printable(_detail(report, stage))
    return f"  {_mark(stage.ok)} {pad(names[stage.name], 10)} {took}  {detail}".rstrip()


def _mark(ok: bool) -> str:
    return paint(pad(_("ok"), 4), "good") if ok else paint(pad(_("FAIL"), 4), "error")


def _clients_line(report: Report) -> str:
    names = (name if ok else _("{agent!s} (fails)", agent=name) for name, ok in report.clients.items())
    return f"  {_mark(report.failure is None)} {pad(_('clients'), 20)} {_(', ').join(names)}"


def _detail(report: Report, stage: Stage) -> str:
    target = report.target
    if isinstance(target, Unusable):
        return ""
    if stage.name == "address":
        return _address(target)
    if stage.name == "connection":
        return _route(target)
    if stage.name == "login":
        return _("ticket sent") if target.connection.has_ticket() else _("no ticket sent")
    if stage.name == "tools" and (stage.ok or report.tools):
        count = len(report.tools)
        size = f"{size_of(report.tools) / 1000:.1f} KB"
        return _(", ").join([ngettext("{count:d} tool", "{count:d} tools", count), size])
    if not stage.ok:
        return ""
    server = " ".join(shorten(_text(report.server, key), 60) for key in ("name", "version")).strip()
    return _(
        "{server!s}, MCP {versions!s}, over {transport!s}",
        server=server or _("unnamed server"),
        versions=shorten(", ".join(report.protocol_versions)),
        transport="SSE" if report.transport == "sse" else "Streamable HTTP",
    )


def _outcome(report: Report) -> str:
    """Blocks, each with an empty line after it."""
    failure = report.failure
    errors = [finding.message for finding in report.findings if finding.severity == "error"]
    if failure and failure.message in errors:
        failure = None
    elif failure and errors:  # they say the rest
        failure = Failure(failure.cause, _("The official clients reject the whole tool list."), "")
    blocks = [render_failure(failure)] if failure else []
    if report.tools:
        rows = [(_text(t, "name"), _signature(t), _text(t, "description")) for t in report.tools]
        if len(rows) > MAX_TOOL_ROWS:
            rows[MAX_TOOL_ROWS:] = [("...", "", _("{count:d} in total", count=len(rows)))]
        blocks.append(table((_("Tool"), _("Arguments"), _("Description")), rows))
    if report.resources:
        blocks.append(_described(_("Resource"), report.resources, "uri"))
    if report.prompts:
        blocks.append(_described(_("Prompt"), report.prompts, "name"))
    return "".join(block + "\n\n" for block in blocks) + render_findings(report.findings)


def _described(heading: str, items: list[Any], key: str) -> str:
    rows = [
        (_text(item, key), _text(item, "description") or _text(item, "name")) for item in items[:MAX_ROWS]
    ]
    if len(items) > MAX_ROWS:
        rows.append(("...", _("{count:d} in total", count=len(items))))
    return table((heading, _("Description")), rows)


def _text(item: object, key: str) -> str:
    value = item.get(key) if isinstance(item, dict) else None
    return value.strip().partition("\n")[0].strip() if isinstance(value, str) else ""


def _signature(tool: Any) -> str:
    schema = tool.get("inputSchema") if isinstance(tool, dict) else None
    if not isinstance(schema, dict) or not isinstance(schema.get("properties"), dict):
        return ""
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    return ", ".join(name if name in required else f"{name}?" for name in list(schema["properties"])[:50])


def _transcript(exchange: Exchange) -> Iterator[str]:
    request = exchange.request
    headers = request.headers.copy()
    headers.update(dict(exchange.connection.headers))
    if exchange.connection.current_ticket():
        headers[TICKET_HEADER] = ""
    yield f"> {request.method} {exchange.path}"
    yield from (f"> {name}: {value}" for name, value in exchange.shown_headers(headers))
    if request.content:
        yield f"> {exchange.safe(request.content.decode(), 2000)}"
    if exchange.status is None:
        yield "< " + _("no response")
    else:
        yield f"< {exchange.status} ({round(exchange.seconds * 1000)} ms)"
        yield from (f"< {name}: {value}" for name, value in exchange.shown_headers(exchange.headers))
        if exchange.body:
            yield f"< {exchange.shown_body(2000)}"
    yield ""


def render_ending(reports: Sequence[Report], of_skills: Sequence[Finding], ok: bool) -> str:
    findings = [finding for report in reports for finding in report.findings]
    total = len(reports)
    failed = sum(report.failure is not None for report in reports)
    unhealthy = sum(bool(report.health) for report in reports)
    counts = render_counts(findings)
    if failed:
        line = ngettext(
            "{failed:d} of {count:d} provider failed.",
            "{failed:d} of {count:d} providers failed.",
            total,
            failed=failed,
        )
    elif unhealthy:
        line = ngettext(
            "{failed:d} of {count:d} provider cannot run its tools: {findings!s}.",
            "{failed:d} of {count:d} providers cannot run their tools: {findings!s}.",
            total,
            failed=unhealthy,
            findings=counts,
        )
    else:
        line = ngettext(
            "{count:d} provider works: {findings!s}.",
            "{count:d} providers work: {findings!s}.",
            total,
            findings=counts,
        )
    if not failed:
        line = sentences(line, _("No tool was called."))
    if not ok and not failed:
        line += "\n" + _("With `--strict`, a warning is a failure.")
    if not ok:
        return render_findings(of_skills) + paint(line, "error")
    return render_findings(of_skills) + paint(line, "warning" if unhealthy else "good")
