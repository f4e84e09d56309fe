"""Checks on a working server, to find out which agents cannot use it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.masking import masked
from lzcres_cli.core.safe import quoted
from lzcres_cli.lint.rules.server import connection as server
from lzcres_cli.lint.rules.tool import health, replies
from lzcres_cli.lint.tools import lint_tools
from lzcres_cli.mcp.client import redirects
from lzcres_cli.mcp.client.channels import Streamable
from lzcres_cli.mcp.client.failure import Failure, RpcError
from lzcres_cli.mcp.client.handshake import Handshake
from lzcres_cli.mcp.client.legacy_sse import LegacySse
from lzcres_cli.mcp.client.listing import MAX_OTHER_PAGES, Listing
from lzcres_cli.mcp.client.paths import backend_host
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.wire import Wire
from lzcres_cli.mcp.protocol.fronts import is_search_front
from lzcres_cli.mcp.protocol.messages import (
    LEGACY_VERSIONS,
    METHOD_NOT_FOUND,
    MODERN_VERSION,
    missing_from_initialize,
)
from lzcres_cli.mcp.protocol.names import server_names
from lzcres_cli.project.address import lzcx_host
from lzcres_cli.project.project import Project


class CheckedList(NamedTuple):
    items: list[Any]
    findings: list[Finding]


def check_handshake(wire: Wire, handshake: Handshake) -> Iterator[Finding]:
    where = wire.target.name
    legacy = handshake.legacy
    if legacy is None:
        yield server.only_discover(where)
    else:
        yield from server.check_initialize(where, legacy.greeting, handshake.notification_rejected)
        if not missing_from_initialize(legacy.greeting) and legacy.version in LEGACY_VERSIONS:
            yield from replies.check(where, "initialize", legacy.greeting, legacy.version)
        if isinstance(legacy.channel, LegacySse):
            yield server.only_sse(where)
        elif handshake.discover_ignored:
            yield server.discover_ignored(where)
    if modern := handshake.modern:
        yield from replies.check(where, "server/discover", modern.greeting, modern.version)
    if wire.redirects:
        first = wire.redirects[0][0]
        final = handshake.sessions[0].channel.url
        pointed = ((e.request.url, redirects.location(e)) for e, _to in wire.redirects)
        insecure = any(there and there.scheme != here.scheme for here, there in pointed)
        yield server.redirected(where, first.path, first.safe(final.raw_path.decode(), 200), insecure)


def check_pages(session: Session, kind: str, listing: Listing) -> Iterator[Finding]:
    target = session.wire.target
    for page in listing.pages:
        yield from replies.check(target.name, f"{kind}/list", page, session.version)


def check_tools(session: Session, listed: list[Any]) -> list[Finding]:
    target = session.wire.target
    key = (target.package, target.id)
    prefix = server_names([key])[key] if target.package else "app"
    # The rules suggest names, in which a secret would no longer be recognized.
    return lint_tools(target.name, masked(listed), prefix, classic=session.version != MODERN_VERSION)


async def tool_list(session: Session) -> CheckedList:
    """Read and check the tools. Raises Failure if the server cannot list them."""
    where = session.wire.target.name
    try:
        listing = await session.wire.within(math.inf, session.read_list("tools"))
    except RpcError as error:
        if error.code != METHOD_NOT_FOUND or session.offers("tools"):
            raise
        listing = Listing()
    findings = []
    if listing.empty_cursor:
        findings.append(server.empty_cursor(where))
    if listing.items and not session.offers("tools"):
        findings.append(server.tools_undeclared(where))
    findings += check_pages(session, "tools", listing)
    findings += check_tools(session, listing.items)
    return CheckedList(listing.items, findings)


async def optional_list(session: Session, kind: str) -> CheckedList:
    """Read and check a list that the provider can work without."""
    wire = session.wire
    where = wire.target.name
    method = quoted(f"{kind}/list")
    fair_chance = wire.time_left > wire.short_wait
    try:
        listing = await wire.within(math.inf, session.read_list(kind))
    except Failure as failure:
        if not fair_chance and wire.time_left <= 0:
            return CheckedList([], [health.not_checked(where, method, _("The time ran out."))])
        if kind == "resources/templates":  # many servers have no templates, and agents accept that
            return CheckedList([], [])
        return CheckedList([], [server.list_failed(where, kind, session.version, failure.message)])
    findings = list(check_pages(session, kind, listing))
    if kind != "tools" and len(listing.pages) == MAX_OTHER_PAGES and listing.pages[-1].get("nextCursor"):
        what = _("{method!s} after page {count:d}", method=method, count=MAX_OTHER_PAGES)
        finding = health.not_checked(where, what, "")
        findings.append(replace(finding, hint=_("Check the later pages in the server's own tests.")))
    if kind == "tools" and not listing.items:
        findings.append(server.list_failed(where, kind, session.version, _("The server has no tools.")))
    return CheckedList(listing.items, findings)


async def second_tool_list(session: Session, first: CheckedList) -> CheckedList:
    """The tools in another protocol version, with only the findings that the first list lacks."""
    items, findings = await optional_list(session, "tools")
    if items and items != first.items:
        only_here = [finding for finding in check_tools(session, items) if finding not in first.findings]
        findings += [server.in_version(finding, session.version) for finding in only_here]
    return CheckedList(items, findings)


async def check_health(session: Session) -> tuple[list[LzcresError] | None, list[Finding]]:
    """Ask a sidecar whether it could run its tools. The problems are None if it does not say."""
    where = session.wire.target.name
    try:
        problems = await session.wire.within(math.inf, session.health())
    except Failure as failure:
        what = _("whether the provider can run its tools")
        return None, [health.not_checked(where, what, failure.message, "warning")]
    return problems, [health.unhealthy(where, problem) for problem in problems or ()]


async def all_tools(session: Session, listed: list[Any]) -> list[Any]:
    """The tools that the skills may name. The other checks judge the list that agents get."""
    if is_search_front(listed):
        with suppress(Failure):  # the list stays partial, which is reported with the skills
            listing = await session.wire.within(
                session.wire.short_wait, session.read_list("tools", whole=True)
            )
            if listing.whole:
                return listing.items
    return listed


async def check_http(session: Session, project: Project | None) -> list[Finding]:
    """How the server answers a box's Host, and a GET. None of the findings fails the provider."""
    if not isinstance(session.channel, Streamable):
        return []
    wire = session.wire
    try:
        findings = await wire.within(wire.short_wait / 2, _lzcx_host(wire, session, project))
    except Failure as failure:
        what = _("whether the server accepts the Host that a box sends")
        findings = [health.not_checked(wire.target.name, what, failure.message)]
    with suppress(Failure):  # a GET that fails or hangs is not a page
        findings += await wire.within(wire.short_wait / 2, _page_on_get(wire, session))
    return findings


async def _page_on_get(wire: Wire, session: Session) -> list[Finding]:
    async with await wire.send("GET", session.channel.url, {"Accept": "*/*"}, None) as body:
        exchange = body.exchange
        if not exchange.streams:
            await body.skim()
    if exchange.succeeded and exchange.is_page:
        return [server.page_on_get(wire.target.name, exchange.path)]
    return []


async def _lzcx_host(wire: Wire, session: Session, project: Project | None) -> list[Finding]:
    """Send the Host that a box will send to a server that is probed on its own port."""
    target = wire.target
    direct = target.via == "url" and target.is_local
    if not direct or not target.package or target.connection.header("Host"):
        return []
    host = backend_host(project, target.endpoint) or lzcx_host(target.package)
    try:
        await session.channel.request(session.new_request("ping"), {"Host": host})
    except Failure as failure:
        if failure.cause == "host-rejected":
            return [server.host_guard(target.name, host, failure.hint)]
        if failure.exchange is None or failure.exchange.status is None:
            raise
    return []
