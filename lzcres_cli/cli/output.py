"""Everything that lzcres prints goes through here: results to stdout, the rest to stderr.

These functions take lines that are ready to show. Pass outside text through `printable` first.
"""

import codecs
import errno
import io
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Literal, TextIO

from lzcres_cli.core import jsontext
from lzcres_cli.core.findings import Severity
from lzcres_cli.core.i18n import _
from lzcres_cli.core.masking import conceal as conceal
from lzcres_cli.core.masking import masked
from lzcres_cli.core.safe import printable, printable_lines

if TYPE_CHECKING:
    from rich.console import Console

Style = Literal["bold", "dim", "error", "warning", "note", "good"]
_CODES = {"bold": "1", "dim": "2", "error": "1;31", "warning": "1;33", "note": "1;36", "good": "1;32"}


class OutputClosed(Exception):
    """The reader of our output has gone. Not an OSError, which typer would turn into exit 1."""


def prepare_streams() -> None:
    """Escape the characters that the terminal's encoding lacks, instead of failing on them."""
    codecs.register_error("json-escape", _escape_unencodable)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="json-escape")


def _escape_unencodable(error: UnicodeError) -> tuple[str, int]:
    """Use the escapes of JSON. Python's own, such as `\\U0001f600`, would make JSON invalid."""
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


def _is_utf8(stream: TextIO) -> bool:
    return codecs.lookup(stream.encoding or "ascii").name == "utf-8"


def _portable(text: str) -> str:
    """Escape JSON to ASCII if stdout is not UTF-8, so that any program that reads it gets the same value."""
    if text.isascii() or _is_utf8(sys.stdout) or sys.stdout.isatty():
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return re.sub(r"[^\0-\x7f]+", lambda match: json.dumps(match[0])[1:-1], text)


def _inert(text: str) -> str:
    """Escape one character of anything that a CI runner would take as a command. JSON keeps its value."""
    if "##" in text:  # GitHub, Azure Pipelines and TeamCity find these anywhere in a line
        text = re.sub(r"(?i)##(?=(?:vso|teamcity)?\[)", r"#\\u0023", text)
    if "::" in text:  # GitHub's `::name::`, at the start of a line
        text = re.sub(r"(?m)^([^\S\n]*):(?=:[\w-]+(?: .*)?::)", r"\1\\u003a", text)
    return text


def _write(stream: TextIO, text: str) -> None:
    _write_raw(stream, _inert(text))


def _write_raw(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        if error.errno in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
            raise OutputClosed from None
        raise


def echo(text: str = "") -> None:
    _write(sys.stdout, _portable(masked(text)) + "\n")


def echo_workflow(command: str) -> None:
    """Print a GitHub workflow command of our own. `echo` would turn it into plain text."""
    _write_raw(sys.stdout, command[:2] + _inert(masked(command[2:])) + "\n")


def notice(text: str = "") -> None:
    """Print progress or a notice to stderr."""
    _write(sys.stderr, masked(text) + "\n")


def echo_json(data: object) -> None:
    """JSON that is valid UTF-8 whatever the terminal's encoding, and safe to show."""
    data = masked(data)
    text = jsontext.dumps(data, indent=2, ensure_ascii=not _is_utf8(sys.stdout), default=str)
    if printable_lines(text) != text:
        text = jsontext.dumps(data, indent=2, default=str)
    _write(sys.stdout, text + "\n")


def echo_message(message: object) -> None:
    """Print a JSON-RPC message on one line, in ASCII so that the locale does not matter.

    The caller masks its payload: a short secret could also match one of the protocol's own words.
    """
    _write(sys.stdout, jsontext.dumps(message, separators=(",", ":")) + "\n")


def severity_word(severity: Severity) -> str:
    return {"error": _("error"), "warning": _("warning"), "note": _("note")}[severity]


def diagnostic(
    severity: Severity,
    message: str,
    hint: str = "",
    *,
    code: str = "",
    where: str = "",
    context: Iterable[str] = (),
    margin: str = "",
    stream: TextIO | None = None,
) -> str:
    """`where: severity[code]: message`, then the context lines, then the hint behind its margin.

    The context is ready to show; the rest may be outside text.
    """
    label = paint(severity_word(severity) + (f"[{code}]" if code else ""), severity, stream)
    place = f"{paint(printable(where), 'bold', stream)}: " if where else ""
    lines = [f"{place}{label}: {_indented(message)}", *context]
    if hint:
        lines.append(f"{paint(margin + _('hint'), 'note', stream)}: {_indented(hint)}")
    return "\n".join(lines)


def _indented(text: str) -> str:
    return printable_lines(text).replace("\n", "\n  ")


def print_error(message: str, hint: str = "", severity: Severity = "error") -> None:
    notice(diagnostic(severity, message, hint, stream=sys.stderr))


def colourful(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR"):
        return True
    if sys.platform == "win32" and not {"WT_SESSION", "TERM_PROGRAM", "TERM"} & os.environ.keys():
        return False  # the old console shows colour codes as text
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(text: str, style: Style, stream: TextIO | None = None) -> str:
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if text and colourful(stream or sys.stdout) else text


def unpainted(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text) if "\x1b" in text else text


def _console(stream: TextIO) -> "Console":
    from rich.console import Console  # slow to import, and only a long run needs it

    # rich would read `[/mcp]` as markup and `:smile:` as a picture.
    colours: Literal["standard"] | None = "standard" if colourful(stream) else None
    width = None if stream.isatty() or "COLUMNS" in os.environ else 120
    return Console(file=stream, markup=False, emoji=False, highlight=False, color_system=colours, width=width)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yields `update(done, total)`. A bar appears on a terminal once the work has taken a while."""
    started = time.monotonic()
    terminal = sys.stderr.isatty()
    bar = None
    with ExitStack() as stack:

        def update(done: int, total: int | None) -> None:
            nonlocal bar
            if bar is None and terminal and time.monotonic() - started > 0.5:
                from rich.progress import Progress

                console = _console(sys.stderr)
                bar = stack.enter_context(Progress(console=console, transient=True, redirect_stdout=False))
                bar.add_task(printable(title).replace("[", "\\["))
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield update
