"""Opens a session in each protocol version that a server supports."""

import math
from contextlib import suppress
from dataclasses import dataclass

import httpx2

from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.wire import Wire
from lzcres_cli.mcp.protocol.headers import fits_header
from lzcres_cli.mcp.protocol.messages import INITIALIZED, MODERN_VERSION, at, notification


@dataclass(slots=True)
class Handshake:
    """`legacy` was opened with `initialize`, and `modern` with `server/discover`."""

    legacy: Session | None
    modern: Session | None
    discover_ignored: bool = False
    notification_rejected: bool = False

    @property
    def sessions(self) -> list[Session]:
        """The one that most agents use comes first."""
        return [session for session in (self.legacy, self.modern) if session]


async def shake_hands(wire: Wire, url: httpx2.URL, both: bool = False) -> Handshake:
    """Try `server/discover`, then `initialize`. With `both`, go on even if the first works."""
    modern = None
    ignored = False
    try:
        modern = await wire.within(wire.short_wait, discover(Session(wire, url)))
    except Failure as failure:
        # Any other failure either affects only this method, or will affect `initialize` too.
        if failure.cause == "tls":
            raise
        ignored = failure.cause in ("no-response", "stream-stalled")
    if modern and not both:
        return Handshake(None, modern)
    legacy = Session(wire, url)
    try:
        accepted = await wire.within(math.inf, initialize(legacy, try_sse=modern is None))
    except Failure as failure:
        if not _declines_initialize(failure):
            raise
        if ignored:  # it may only have been slow
            with suppress(Failure):
                modern = await wire.within(math.inf, discover(Session(wire, url)))
        if modern is None:
            raise
        return Handshake(None, modern)
    return Handshake(legacy, modern, discover_ignored=ignored, notification_rejected=not accepted)


def _declines_initialize(failure: Failure) -> bool:
    """Whether the server rejects `initialize` in a way that the specification allows."""
    exchange = failure.exchange
    if exchange is None or exchange.rpc_method != "initialize":
        return False
    return failure.cause == "rpc-error" or (failure.cause == "http-error" and exchange.status == 400)


async def discover(session: Session) -> Session | None:
    """The session, if `server/discover` says that the server supports 2026-07-28."""
    try:
        session.greeting = await session.request("server/discover")
    except Failure as failure:
        if not _has_modern(at(failure.exchange and failure.exchange.rpc_error, "data", "supported")):
            raise
        session.greeting = await session.request("server/discover")  # the specification asks for one retry
    return session if _has_modern(session.greeting.get("supportedVersions")) else None


def _has_modern(versions: object) -> bool:
    return isinstance(versions, list) and MODERN_VERSION in versions


async def initialize(session: Session, try_sse: bool = True) -> bool:
    """Open the session. Returns whether the server accepted `notifications/initialized`."""
    reply = await session.initialize(session.new_request("initialize", session.wire.identity.offer), try_sse)
    if not fits_header(reply.result().get("protocolVersion")):
        message = _("The result of `initialize` has no protocol version.")
        hint = _("Return `protocolVersion`, `capabilities` and `serverInfo`.")
        raise Failure("bad-response", message, hint, reply.exchange)
    try:
        await session.notify(notification(INITIALIZED))
    except Failure as failure:
        if failure.cause not in ("rpc-error", "http-error", "not-found", "no-response"):
            raise
        return False
    return True
