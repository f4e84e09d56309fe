"""Checks on a working server, to find out which agents cannot use it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lzcres_cli.author.probe.report import Report
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import quoted
from lzcres_cli.lint.rules.server import connection as server
from lzcres_cli.lint.rules.tool import health, replies
from lzcres_cli.lint.tools import lint_tools
from lzcres_cli.mcp.client import redirects
from lzcres_cli.mcp.client.channels import Streamable
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.handshake import Handshake
from lzcres_cli.mcp.client.legacy_sse import LegacySse
from lzcres_cli.mcp.client.listing import MAX_OTHER_PAGES, Listing, read_list
from lzcres_cli.mcp.client.paths import backend_host
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.wire import Wire
from lzcres_cli.mcp.protocol.fronts import is_search_front
from lzcres_cli.mcp.protocol.messages import LEGACY_VERSIONS, MODERN_VERSION, missing_from_initialize
from lzcres_cli.mcp.protocol.names import server_names
from lzcres_cli.project.address import lzcx_host
from lzcres_cli.project.project import Project


def check_handshake(wire: Wire, handshake: Handshake) -> Iterator[Finding]:
    where, legacy = wire.target.name, handshake.legacy
    if legacy is None:
        yield server.only_discover(where)
    else:
        result = wire.target.connection.mask(legacy.greeting)
        yield from server.check_initialize(where, result, handshake.notification_rejected)
        if not missing_from_initialize(result) and legacy.version in LEGACY_VERSIONS:
            yield from replies.check(where, "initialize", result, legacy.version)
        if isinstance(legacy.channel, LegacySse):
            yield server.only_sse(where)
        elif handshake.discover_ignored:
            yield server.discover_ignored(where)
    if modern := handshake.modern:
        yield from replies.check(
            where, "server/discover", wire.target.connection.mask(modern.greeting), modern.version
        )
    if wire.redirects:
        first, final = wire.redirects[0][0], handshake.sessions[0].channel.url
        pointed = ((e.request.url, redirects.location(e)) for e, _to in wire.redirects)
        insecure = any(there and there.scheme != here.scheme for here, there in pointed)
        yield server.redirected(where, first.path, first.safe(final.raw_path.decode(), 200), insecure)


def check_pages(session: Session, kind: str, listing: Listing) -> Iterator[Finding]:
    target = session.wire.target
    for page in listing.pages:
        yield from replies.check(target.name, f"{kind}/list", target.connection.mask(page), session.version)


def check_tools(session: Session, listed: list[Any]) -> list[Finding]:
    target = session.wire.target
    key = (target.package, target.id)
    prefix = server_names([key])[key] if target.package else "app"
    return lint_tools(target.name, listed, prefix, classic=session.version != MODERN_VERSION)


async def optional_list(report: Report, session: Session, kind: str) -> list[Any]:
    """Read and check a list that the provider can work without. Findings go to the report."""
    wire = session.wire
    method = quoted(f"{kind}/list")
    fair_chance = wire.time_left > wire.short_wait
    try:
        listing = await wire.within(math.inf, read_list(session, kind))
    except Failure as failure:
        if not fair_chance and wire.time_left <= 0:
            report.findings.append(health.not_checked(wire.target.name, method, _("The time ran out.")))
        elif kind != "resources/templates":  # many servers have no templates, and agents accept that
            report.findings.append(
                server.list_failed(wire.target.name, kind, session.version, failure.message)
            )
        return []
    items = wire.target.connection.mask(listing.items)
    report.findings += check_pages(session, kind, listing)
    if kind != "tools" and len(listing.pages) == MAX_OTHER_PAGES and listing.pages[-1].get("nextCursor"):
        what = _("{method!s} after page {count:d}", method=method, count=MAX_OTHER_PAGES)
        finding = health.not_checked(wire.target.name, what, "")
        report.findings.append(replace(finding, hint=_("Check the later pages in the server's own tests.")))
    if kind == "tools" and not items:
        reason = _("The server has no tools.")
        report.findings.append(server.list_failed(wire.target.name, kind, session.version, reason))
    elif kind == "tools" and items != report.tools:
        only_here = [finding for finding in check_tools(session, items) if finding not in report.findings]
        report.findings += [server.in_version(finding, session.version) for finding in only_here]
    return items


async def check_health(report: Report, session: Session) -> None:
    """Ask a sidecar whether it could run its tools."""
    where = session.wire.target.name
    try:
        report.health = await session.wire.within(math.inf, session.health())
    except Failure as failure:
        what = _("whether the provider can run its tools")
        report.findings.append(health.not_checked(where, what, failure.message, "warning"))
    report.findings += [health.unhealthy(where, problem) for problem in report.health or ()]


async def read_whole_list(report: Report, session: Session) -> None:
    """Find the tools that the skills may name. The other checks judge the list that agents get."""
    report.all_tools = report.tools
    if not is_search_front(report.tools):
        return
    with suppress(Failure):  # the list stays partial, which is reported with the skills
        listing = await session.wire.within(session.wire.short_wait, read_list(session, "tools", whole=True))
        if listing.whole:
            report.all_tools = session.wire.target.connection.mask(listing.items)


async def check_compatibility(report: Report, handshake: Handshake, project: Project | None) -> None:
    """Add findings to the report. None of them fails the provider."""
    for each in handshake.sessions:
        resources = await optional_list(report, each, "resources") if each.offers("resources") else []
        if each.offers("resources"):
            await optional_list(report, each, "resources/templates")
        prompts = await optional_list(report, each, "prompts") if each.offers("prompts") else []
        report.resources, report.prompts = report.resources or resources, report.prompts or prompts
    session = handshake.sessions[0]
    wire = session.wire
    if isinstance(session.channel, Streamable):
        try:
            report.findings += await wire.within(wire.short_wait / 2, _lzcx_host(wire, session, project))
        except Failure as failure:
            what = _("whether the server accepts the Host that a box sends")
            report.findings.append(health.not_checked(wire.target.name, what, failure.message))
        with suppress(Failure):  # a GET that fails or hangs is not a page
            report.findings += await wire.within(wire.short_wait / 2, _page_on_get(wire, session))


async def _page_on_get(wire: Wire, session: Session) -> list[Finding]:
    async with await wire.send("GET", session.channel.url, {"Accept": "*/*"}, None) as body:
        if not (exchange := body.exchange).streams:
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
