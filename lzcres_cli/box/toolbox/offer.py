"""Which imported tools a model is offered, and under what names."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lzcres_cli.mcp.protocol.policy import Policy

if TYPE_CHECKING:
    from lzcres_cli.box.toolbox.provider import ProviderClient


@dataclass(frozen=True, slots=True)
class Offer:
    """Tools are named `<prefix><server>__<tool>`. An MCP client adds a prefix of its own."""

    policy: Policy
    prefix: str = ""


def join_instructions(clients: Iterable["ProviderClient"]) -> str:
    """The instructions of each provider that offers a tool. Labels for a model are not translated."""
    return "\n\n".join(
        f"Instructions for the tools {client.pattern}:\n{client.instructions}"
        for client in clients
        if client.instructions and client.tools
    )
