"""Takes providers through the stages: address, connection, login, handshake, tools."""

import time
from collections.abc import Sequence
from dataclasses import replace

import anyio
import httpx2

from lzcres_cli.author.probe import checks
from lzcres_cli.author.probe.compare import Comparison
from lzcres_cli.author.probe.ignored import Ignored
from lzcres_cli.author.probe.report import Report
from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import _
from lzcres_cli.lint.rules.server import connection as server
from lzcres_cli.lint.rules.tool import health
from lzcres_cli.mcp.client import paths
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.handshake import Handshake, shake_hands
from lzcres_cli.mcp.client.legacy_sse import LegacySse
from lzcres_cli.mcp.client.lookup import Unusable
from lzcres_cli.mcp.client.session import Session
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.client.wire import Wire, background
from lzcres_cli.mcp.protocol.fronts import is_search_front
from lzcres_cli.project.project import Project

AT_ONCE = 16


async def probe_all(reports: Sequence[Report], project: Project | None, ignored: Ignored) -> None:
    """Fill in each report. The project, if the providers are its own, improves the diagnosis."""
    slots = anyio.Semaphore(AT_ONCE)

    async def one(report: Report) -> None:
        async with slots:
            await _probe(report, project, ignored)
        report.done = True
        report.changed()

    async with anyio.create_task_group() as group:
        for report in reports:
            group.start_soon(one, report)


async def probe(target: Target, project: Project | None = None) -> Report:
    report = Report(target)
    await probe_all([report], project, Ignored(project))
    return report


def check_skills(reports: Sequence[Report], project: Project | None, ignored: Ignored) -> list[Finding]:
    """Tools that the project's skills call and no provider has; known only if all of them answered."""
    if not project or not project.providers or not project.skills():
        return []
    if any(report.failure for report in reports):
        return []  # the probe has failed already
    probed = {report.target.id for report in reports}
    listed = [tool for report in reports for tool in report.all_tools]
    if any(provider.id not in probed for provider in project.providers):
        return _skills_not_checked(reports, ignored, _("Probe all of the package's providers in one run."))
    if is_search_front(listed):
        hint = _(
            "The server lists only its search tools. For a sidecar, build the app again with this lzcres."
        )
        return _skills_not_checked(reports, ignored, hint)
    from lzcres_cli.lint.rules.usage import tool_mentions  # slow to import, and most probes have no skills

    package = project.package or ""
    return ignored.drop(
        finding for skill in project.skills() for finding in tool_mentions.check(skill, listed, package)
    )


def _skills_not_checked(reports: Sequence[Report], ignored: Ignored, hint: str) -> list[Finding]:
    finding = health.not_checked(reports[0].target.name, _("the tools that the skills name"), "")
    return ignored.drop([replace(finding, hint=hint)], reports[0].target.id)


async def _probe(report: Report, project: Project | None, ignored: Ignored) -> None:
    report.clock = time.monotonic()
    target = report.target
    if isinstance(target, Unusable):
        report.fail(Failure("bad-endpoint", target.message, target.hint))
        return
    async with background() as tasks:
        wire = Wire(target, tasks, strict=True)
        handshake = None
        shutdown_time = min(0.5, wire.timeout / 10)
        wire.deadline = anyio.current_time() + wire.timeout - shutdown_time
        wire.observer = report.observe
        try:
            handshake = await _run_stages(report, wire, project, ignored)
        except Failure as failure:
            report.fail(failure)
            if not report.reached("tools"):
                await paths.improve_hint(failure, wire, project, wire.deadline)
        finally:
            await wire.close(min(1, max(0, wire.time_left) + shutdown_time))
            report.exchanges += wire.exchanges
    if handshake:  # the first connection is closed by now, because some servers serve only one at a time
        await _compare_agents(report, wire, handshake, ignored)
    report.findings = ignored.drop(dict.fromkeys(report.findings), target.id)
    if not report.failure and (rejection := _rejection(report, ignored)):
        report.fail(rejection)


async def _run_stages(report: Report, wire: Wire, project: Project | None, ignored: Ignored) -> Handshake:
    await wire.start()
    target = wire.target
    report.target = target
    report.record("address")
    handshake = await shake_hands(wire, httpx2.URL(target.url), both=True)
    first = handshake.sessions[0]
    report.transport = "sse" if isinstance(first.channel, LegacySse) else "streamable-http"
    report.protocol_versions = list(dict.fromkeys(each.version for each in handshake.sessions))
    report.server = first.server
    report.instructions = first.instructions or None
    report.capabilities = first.greeting.get("capabilities")
    report.findings += checks.check_handshake(wire, handshake)
    if rejection := _rejection(report, ignored):
        raise rejection
    report.record("handshake")
    tools = await checks.tool_list(first)
    report.tools = tools.items
    report.findings += tools.findings
    if handshake.legacy and handshake.modern and report.tools and not _rejection(report, ignored):
        modern_tools = await checks.second_tool_list(handshake.modern, tools)
        report.modern_list_failed = not modern_tools.items
        report.findings += modern_tools.findings
    if rejection := _rejection(report, ignored):
        raise rejection
    report.record("tools")
    report.health, findings = await checks.check_health(first)
    report.findings += findings
    if project and project.skills():
        report.all_tools = await checks.all_tools(first, report.tools)
    for session in handshake.sessions:
        await _list_resources_and_prompts(report, session)
    report.findings += await checks.check_http(first, project)
    report.findings += [server.quirk_found(target.name, *each) for each in wire.quirks.items()]
    if not report.tools:
        report.findings.append(server.no_tools(target.name, bool(report.resources or report.prompts)))
    return handshake


async def _list_resources_and_prompts(report: Report, session: Session) -> None:
    if session.offers("resources"):
        resources = await checks.optional_list(session, "resources")
        templates = await checks.optional_list(session, "resources/templates")
        report.resources = report.resources or resources.items
        report.findings += resources.findings + templates.findings
    if session.offers("prompts"):
        prompts = await checks.optional_list(session, "prompts")
        report.prompts = report.prompts or prompts.items
        report.findings += prompts.findings


async def _compare_agents(report: Report, wire: Wire, handshake: Handshake, ignored: Ignored) -> None:
    comparison = Comparison(report, wire, handshake)
    problems = await comparison.run()
    report.clients = comparison.clients
    report.findings += comparison.findings
    report.exchanges += comparison.exchanges
    for finding, cause in problems:
        report.findings.append(finding)
        if not report.failure and ignored.drop([finding], report.target.id):
            report.fail(Failure(cause.cause, finding.message, finding.hint, cause.exchange))


def _rejection(report: Report, ignored: Ignored) -> Failure | None:
    """The failure for the first error among the findings, unless the user ignores it."""
    errors = (finding for finding in report.findings if finding.severity == "error")
    for error in ignored.drop(errors, report.target.id):
        if not report.reached("handshake"):
            return Failure("bad-response", error.message, error.hint)
        message = _("The official clients reject the whole tool list. {reason!s}", reason=error.message)
        return Failure("bad-tool-list", message, error.hint)
    return None
