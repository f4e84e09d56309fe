"""Serves the tools of all imported providers over stdio."""

from collections.abc import AsyncIterable, Callable

from lzcres_cli.box.toolbox.imported import FIRST_WAIT, ImportedTools
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.mcp.protocol.messages import Deliver
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.mcp.server.stdio import serve_stdio
from lzcres_cli.mcp.server.toolset import Budget


async def serve_all(
    source: ImportedTools,
    budget: Budget,
    lines: AsyncIterable[bytes | None],
    deliver: Deliver,
    log: Callable[[LzcresError], None],
    timeout: float,
) -> None:
    """Answer the lines until they end. Running requests then have `timeout` seconds to finish."""
    async with source.running():
        await serve_stdio(Server(source, budget, log=log), lines, deliver, grace=FIRST_WAIT + timeout)
