"""The output of `lzcres dev`. Everything goes to stderr except the variables for another terminal."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress

from lzcres_cli.author.dev.events import (
    DevEvent,
    Installed,
    InstallProgress,
    Notice,
    Ready,
    RequestLog,
    ServerOutput,
)
from lzcres_cli.cli.output import Style, echo, notice, paint, print_error, progress, unpainted
from lzcres_cli.cli.render.findings import render_counts, render_findings
from lzcres_cli.core.i18n import _, ngettext
from lzcres_cli.core.safe import printable, shorten
from lzcres_cli.core.shell import Shell, assignment, current_shell

MAX_BUFFERED = 1000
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
                self._log(_request_line(event))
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


def _request_line(log: RequestLog) -> str:
    """Format a request, for example `200 POST app.x.lzcx/mcp (owner)  /mcp=http://web:8000 -> /`."""
    line = f"{log.method} {shorten(log.host + log.path, 200)}"
    if log.user:
        line += f" ({log.user})"
    routing = [log.route, f"-> {shorten(log.backend_path, 200)}" if log.backend_path else ""]
    parts = (line, " ".join(filter(None, routing)), log.reason)
    status = _paint(str(log.status or "---"), _status_style(log.status))
    return f"{status} {printable('  '.join(filter(None, parts)))}"
