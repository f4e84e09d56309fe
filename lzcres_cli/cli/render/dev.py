"""The output of `lzcres dev`. Everything goes to stderr except the variables for another terminal."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress

from lzcres_cli.author.dev.events import (
    DevEvent,
    Installed,
    InstallProgress,
    McpCall,
    Notice,
    Ready,
    RequestLog,
    ServerOutput,
)
from lzcres_cli.cli.output import Style, echo, notice, paint, print_error, progress, unpainted
from lzcres_cli.cli.render.findings import render_counts, render_findings
from lzcres_cli.core.i18n import _, ngettext
from lzcres_cli.core.jsontext import compact
from lzcres_cli.core.safe import printable, shorten
from lzcres_cli.core.secrets import redact
from lzcres_cli.core.shell import Shell, assignment, current_shell
from lzcres_cli.mcp.protocol.messages import at

MAX_BUFFERED = 1000
_CALLS = ("tools/call", "resources/read", "prompts/get")
_ROUTING_STATUSES = (404, 405, 421)
_WINDOWS_SHELLS: dict[Shell, str] = {"cmd": "cmd", "powershell": "PowerShell"}


class DevReporter(ExitStack):
    """Prints events. Closing it removes the progress bar and prints any buffered lines."""

    def __init__(self, interactive: bool) -> None:
        super().__init__()
        self._interactive = interactive
        self._update: Callable[[int, int | None], None] | None = None
        self._bar = self.enter_context(ExitStack())
        self._buffering = False
        self._buffer: deque[tuple[str, int]] = deque(maxlen=MAX_BUFFERED)  # (line, repeat count)

    def emit(self, event: DevEvent) -> None:
        if isinstance(event, InstallProgress):
            self._update = self._update or self._bar.enter_context(progress(_("Validating and installing")))
            self._update(event.done, event.total)
            return
        self._end_bar()
        match event:
            case RequestLog():
                if line := _log_line(event):
                    self._log(line)
            case ServerOutput(name, line):
                self._log(f"{_paint(name + ' |', 'dim')} {printable(unpainted(line).expandtabs())}")
            case Notice(message):
                print_error(printable(message), severity="note")
            case Installed():
                _show_installed(event)
            case Ready():
                self._show_ready(event)

    def _log(self, line: str) -> None:
        if not self._buffering:
            notice(line)
        elif self._buffer and self._buffer[-1][0] == line:
            self._buffer[-1] = (line, self._buffer[-1][1] + 1)
        else:
            self._buffer.append((line, 1))

    def _flush(self) -> None:
        lines = [_with_count(line, count) for line, count in self._buffer]
        if len(lines) == MAX_BUFFERED:
            lines.insert(0, "...")
        if lines:
            with suppress(OSError):  # the terminal may have been closed
                notice("\n  ".join(["\n" + _paint(_("Log while the command ran:"), "dim"), *lines]))

    def _end_bar(self) -> None:
        self._bar.close()
        self._update = None

    def finish(self, code: int) -> None:
        self.close()
        if self._interactive or code > 128:
            with suppress(OSError):  # the terminal may have been closed
                notice(_("Stopped the servers and removed the temporary resources."))

    def _show_ready(self, ready: Ready) -> None:
        gateway = ready.variables["LZCRES_GATEWAY"]
        notice(_paint(_("Gateway listening on {gateway!s}.", gateway=gateway), "good"))
        if not self._interactive:
            # In a shared terminal, log lines would be mixed with the command's output.
            if sys.stdout.isatty() and sys.stderr.isatty():
                self._buffering = True
                self.callback(self._flush)
            return
        for package, addresses in ready.addresses.items():
            notice(f"  {package}")
            for address in addresses:
                notice(f"    {printable(address)}")
        notice(_("Paste these lines into another terminal. The tickets expire when you stop with Ctrl-C."))
        shell = current_shell()
        echo(_assignments(ready, shell))
        if sys.platform == "win32":  # the shell is a guess, and the other terminal may run a different one
            for other, name in _WINDOWS_SHELLS.items():
                if other != shell:
                    notice(_("Or, in {shell!s}:", shell=name) + "\n" + _assignments(ready, other))


def _with_count(line: str, count: int) -> str:
    return line + _paint(f"  (x{count})", "dim") if count > 1 else line


def _status_style(status: int) -> Style:
    if status >= 400:
        return "error"
    return "good" if 0 < status < 300 else "warning"


def _assignments(ready: Ready, shell: Shell) -> str:
    return "\n".join(assignment(name, value, shell) for name, value in ready.variables.items())


def _paint(text: str, style: Style) -> str:
    return paint(text, style, sys.stderr)


def _show_installed(result: Installed) -> None:
    if result.findings:
        report = render_findings(result.findings).removesuffix("\n")
        notice(report if sys.stderr.isatty() else unpainted(report))
    count = len(result.changed)
    counts = render_counts(result.findings)
    if result.first:
        line = ngettext(
            "{package!s}: {count:d} resource installed; {findings!s}.",
            "{package!s}: {count:d} resources installed; {findings!s}.",
            count,
            package=result.package,
            findings=counts,
        )
    else:
        line = ngettext(
            "{package!s} reloaded: {count:d} resource changed; {findings!s}.",
            "{package!s} reloaded: {count:d} resources changed; {findings!s}.",
            count,
            package=result.package,
            findings=counts,
        )
    notice(line)


def _log_line(log: RequestLog) -> str | None:
    """A call, a page or a problem. What an MCP client does to connect and stay connected is left out."""
    if log.reason:
        return _request_line(log)
    call = log.call
    if call is None:
        has_no_stream = (log.method, log.status) == ("GET", 405)  # how a server says so to any client
        return None if log.is_upkeep or has_no_stream else _request_line(log)
    method = str(call.request.get("method"))
    # A client tries `server/discover` first, and an older server may answer it in any way.
    if call.response is None and log.status >= 300 and method != "server/discover":
        return _request_line(log)
    return _call_line(log.user, call) if method in _CALLS else None


def _call_line(user: str, call: McpCall) -> str:
    """For example `owner  add_task {"title":"Milk"}  ok  12 ms  86 B`."""
    params = call.request.get("params")
    what = str(at(params, "name") or at(params, "uri"))
    if call.request["method"] != "tools/call":
        what = f"{call.request['method']} {what}"
    if arguments := at(params, "arguments"):
        what += " " + compact(arguments)
    result = at(call.response, "result")
    blocks = at(result, "content")
    first = at(blocks[0], "text") if isinstance(blocks, list) and blocks else ""
    if call.response is None:
        outcome = _paint(_("no result yet"), "warning")  # it was cancelled, or comes by another stream
    elif result is None or at(result, "isError"):
        reason = " ".join(str(at(call.response, "error", "message") or first or "").split())
        outcome = f"{_paint(_('error'), 'error')}: {printable(redact(shorten(reason, 160)))}"
    else:
        outcome = _paint("ok", "good")
    size = f"{call.size} B" if call.size < 1000 else f"{call.size / 1000:.1f} kB"
    cost = _paint(f"{call.seconds * 1000:.0f} ms  {size}", "dim")
    return f"{user}  {printable(shorten(redact(what[:4000]), 200))}  {outcome}  {cost}"


def _request_line(log: RequestLog) -> str:
    """Format a request, for example `200 POST app.x.lzcx/mcp (owner)  /mcp=http://web:8000 -> /`."""
    line = f"{log.method} {shorten(log.host + log.path, 200)}"
    if log.user:
        line += f" ({log.user})"
    routing = [log.route, f"-> {shorten(log.backend_path, 200)}" if log.backend_path else ""]
    is_misrouted = bool(log.reason) or log.status in _ROUTING_STATUSES or log.call is not None
    parts = (line, " ".join(filter(None, routing)) if is_misrouted else "", log.reason)
    status = _paint(str(log.status or "---"), _status_style(log.status))
    return f"{status} {printable('  '.join(filter(None, parts)))}"
