"""The results of `lzcres test` as text, JSON, JUnit XML and GitHub annotations."""

from collections.abc import Iterator
from dataclasses import asdict
from xml.etree import ElementTree

from lzcres_cli.author.scenarios.report import Report, Result
from lzcres_cli.cli.output import diagnostic, paint
from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.cli.table import align
from lzcres_cli.core.findings import Finding, Place
from lzcres_cli.core.i18n import _, ngettext, sentences
from lzcres_cli.core.safe import printable
from lzcres_cli.lint.rules.scenario.files import SNAPSHOT_PARTIAL
from lzcres_cli.project.tests import snapshot_path

MAX_CHANGES_SHOWN = 200  # for each provider; the JSON has them all


def render_result(result: Result) -> str:
    lines = [_verdict(result), *(paint(f"  {line}", "dim") for line in _ask_lines(result))]
    return "\n".join(lines if result.ok or result.findings else [*lines, ""])


def _ask_lines(result: Result) -> list[str]:
    return [
        _(
            "line {line:d}: {passed:d} of {runs:d} runs passed; mean calls {calls:g}, tokens {tokens:d}",
            **asdict(each),
        )
        for each in result.asks
    ]


def _skipped_steps(count: int) -> str:
    return ngettext("{count:d} step was skipped.", "{count:d} steps were skipped.", count)


def _verdict(result: Result) -> str:
    if result.ok:
        word = paint(_("skipped"), "warning") if result.is_skipped else paint(_("ok"), "good")
        steps = ngettext("{count:d} step", "{count:d} steps", result.steps)
        if result.skipped and not result.is_skipped:
            steps = _("{steps!s}, {count:d} skipped", steps=steps, count=result.skipped)
        return f"{word} {printable(result.path)} {paint(f'({steps})', 'dim')}"
    if result.findings:
        return render_findings(result.findings).removesuffix("\n")
    where = _where(result)
    details = [f"  {printable(line)}" for line in result.details]
    message = printable(result.message)
    return diagnostic("error", message, result.hint, code=result.cause, where=where, context=details)


def render_ending(report: Report) -> Iterator[str]:
    for provider in report.compared:
        path = printable(snapshot_path(provider))
        changes = report.changes_of(provider)
        if changes:
            yield "\n" + paint(_("Changes since {path!s}:", path=path), "bold")
            yield from align(
                (
                    paint(_("breaking"), "error") if change.breaking else paint(_("safe"), "good"),
                    printable(change.tool),
                    printable(change.message),
                )
                for change in changes[:MAX_CHANGES_SHOWN]
            )
            yield "  ..." if len(changes) > MAX_CHANGES_SHOWN else ""
        elif snapshot_path(provider) not in report.written and not _is_partial(report, provider):
            yield f"{paint(_('ok'), 'good')} {path} {paint(_('(no changes)'), 'dim')}"
    yield from (_("Wrote {path!s}.", path=printable(path)) for path in report.written)
    if report.findings:
        yield render_findings(report.findings).removesuffix("\n")
    failed = sum(not result.ok for result in report.results)
    breaking = sum(change.breaking for change in report.changes)
    counts = []
    if report.results:
        passed = sum(result.ok and not result.is_skipped for result in report.results)
        counts.append(_("{passed:d} passed, {failed:d} failed.", passed=passed, failed=failed))
    if skipped := sum(result.skipped for result in report.results):
        counts.append(_skipped_steps(skipped))
    if report.changes:
        line = _(
            "Changes: {breaking:d} breaking, {safe:d} safe.",
            breaking=breaking,
            safe=len(report.changes) - breaking,
        )
        counts.append(line)
    if counts:
        yield paint(sentences(*counts), "good" if report.ok else "error")
    if report.changes and not report.update:
        yield _("To accept the changes, run `lzcres test --update`.")


def _is_partial(report: Report, provider: str) -> bool:
    path = snapshot_path(provider)
    return any(each.rule == SNAPSHOT_PARTIAL.name and each.path == path for each in report.findings)


def _explanation(result: Result) -> str:
    return "\n".join([result.message, *result.details])


def as_json(report: Report) -> dict[str, object]:
    tests = [
        {
            "path": result.path,
            "ok": result.ok,
            "line": result.line,
            "cause": result.cause or None,
            "message": _explanation(result) or None,
            "hint": result.hint or None,
            "asks": list(map(asdict, result.asks)),
            "skipped": result.skipped,
        }
        for result in report.results
    ]
    return {
        "version": 1,
        "ok": report.ok,
        "tests": tests,
        "changes": list(map(asdict, report.changes)),
        "findings": [finding.as_json() for finding in report.findings],
    }


def as_findings(report: Report) -> Iterator[Finding]:
    """The failures and changes, for GitHub annotations."""
    for result in report.results:
        yield from result.findings
        if not result.ok and not result.findings:
            place = Place(result.line, 1, result.line, 1, "", "", "") if result.line else None
            message = " ".join([result.message, "; ".join(result.details)]).strip()
            yield Finding(result.cause, "error", result.path, place, message, result.hint)
        if result.skipped:
            yield Finding("not-checked", "note", result.path, None, _skipped_steps(result.skipped), "")
    yield from report.findings
    hint = "" if report.update else _("To accept the changes, run `lzcres test --update`.")
    for change in report.changes:
        yield Finding(
            "breaking-change" if change.breaking else "safe-change",
            "error" if change.breaking and not report.update else "note",
            snapshot_path(change.provider),
            None,
            f"{change.tool}: {change.message}",
            hint,
        )


def as_junit(report: Report) -> str:
    """A test case for each scenario and each snapshot. The XML is ASCII, whatever the terminal's encoding."""
    results = [*report.results, *(_snapshot_result(report, provider) for provider in report.compared)]
    unread = {finding.path for finding in report.findings} - {result.path for result in results}
    results += [Result(path) for path in sorted(unread)]
    partial = {snapshot_path(provider) for provider in report.compared if _is_partial(report, provider)}
    skipped = {result.path for result in results if result.ok} & (unread | partial)
    skipped |= {result.path for result in results if result.is_skipped}
    counts = {"tests": str(len(results)), "failures": str(sum(not result.ok for result in results))}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(
        root, "testsuite", counts, name="lzcres", errors="0", skipped=str(len(skipped))
    )
    for result in results:
        findings = [finding for finding in report.findings if finding.path == result.path]
        suite.append(_test_case(result, findings, result.path in skipped))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root).decode()


def _snapshot_result(report: Report, provider: str) -> Result:
    path = snapshot_path(provider)
    breaking = [f"{each.tool}: {each.message}" for each in report.changes_of(provider) if each.breaking]
    if report.update or not breaking:
        return Result(path)
    return Result(path, cause="breaking-change", message=breaking[0], details=breaking[1:])


def _test_case(result: Result, findings: list[Finding], skipped: bool) -> ElementTree.Element:
    path = _xml_text(result.path)
    case = ElementTree.Element(
        "testcase", classname="lzcres", name=path, file=path, time=f"{result.seconds:.3f}"
    )
    if not result.ok:
        failure = ElementTree.SubElement(
            case, "failure", type=result.cause, message=_xml_text(result.message)
        )
        lines = (f"{_where(result)}: {result.message}", *result.details, result.hint)
        failure.text = "\n".join(_xml_text(line) for line in lines if line)
        if result.line:
            case.set("line", str(result.line))
    remarks = [_xml_text(sentences(finding.message, finding.hint)) for finding in findings]
    remarks += _ask_lines(result)
    if result.skipped:
        remarks.append(_skipped_steps(result.skipped))
    if skipped:
        ElementTree.SubElement(case, "skipped", message=remarks[0])
    if remarks:
        ElementTree.SubElement(case, "system-out").text = "\n".join(remarks)
    return case


def _xml_text(text: str) -> str:
    return printable(text).replace("\ufffe", "").replace("\uffff", "")


def _where(result: Result) -> str:
    return f"{result.path}:{result.line}" if result.line else result.path
