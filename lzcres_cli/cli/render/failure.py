"""Why a provider cannot be used, as text."""

from typing import TextIO

from lzcres_cli.cli.output import diagnostic, paint
from lzcres_cli.core.safe import printable
from lzcres_cli.mcp.client.failure import Failure


def render_failure(failure: Failure, stream: TextIO | None = None) -> str:
    evidence = (paint(f"  {printable(line)}", "dim", stream) for line in failure.evidence_lines())
    message = printable(failure.message)
    return diagnostic("error", message, failure.hint, code=failure.cause, context=evidence, stream=stream)
