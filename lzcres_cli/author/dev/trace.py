"""`--trace`: every request and line of output, as JSON lines."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from lzcres_cli.author.dev.events import DevEvent, Emit, RequestLog, ServerOutput
from lzcres_cli.core import jsontext
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.secrets import map_strings, masked, redact


@contextmanager
def tracing(path: Path | None) -> Iterator[Emit]:
    """Yield what adds an event to the file. Earlier lines stay, and only its owner can read a new file."""
    if path is None:
        yield lambda _event: None
        return
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:

        def write(event: DevEvent) -> None:
            if entry := _entry(event):
                stamped = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), **entry}
                line = jsontext.compact(map_strings(masked(stamped), redact))
                file.write(line.encode(errors="replace") + b"\n")

        yield write


def _entry(event: DevEvent) -> JsonObject | None:
    if isinstance(event, ServerOutput):
        return {"kind": "output", **asdict(event)}
    if not isinstance(event, RequestLog):
        return None
    keys = ("user", "method", "host", "path", "route", "backend_path", "status", "reason")
    entry = {"kind": "http"} | {key: getattr(event, key) for key in keys}
    if call := event.call:
        entry |= {"kind": "mcp", "request": call.request, "response": call.response}
        entry |= {"milliseconds": round(call.seconds * 1000), "bytes": call.size}
    return entry
