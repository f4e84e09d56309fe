"""The results of `lzcres test` as text, JSON, JUnit XML and GitHub annotations."""

from collections.abc import Iterator
from dataclasses import asdict
from xml.etree import ElementTree

from lzcres_cli.author.scenarios.run import Result, Suite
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
    if result.ok:
        steps = ngettext("{count:d} step", "{count:d} steps", result.steps)
        return f"{paint(_('ok'), 'good')} {printable(result.path)} {paint(f'({steps})', 'dim')}"
    if result.findings:
        return render_findings(result.findings).removesuffix("\n")
    where = result.path + (f":{result.line}" if result.line else "")
    details = [f"  {printable(line)}" for line in result.details]
    message = printable(result.message)
    return diagnostic("error", message, result.hint, code=result.cause, where=where, context=details) + "\n"


def render_ending(suite: Suite) -> Iterator[str]:
    for provider in suite.compared:
        path = printable(snapshot_path(provider))
        changes = [change for change in suite.changes if change.provider == provider]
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
        elif snapshot_path(provider) not in suite.written and not _is_partial(suite, provider):
            yield f"{paint(_('ok'), 'good')} {path} {paint(_('(no changes)'), 'dim')}"
    yield from (_("Wrote {path!s}.", path=printable(path)) for path in suite.written)
    if suite.findings:
        yield render_findings(suite.findings).removesuffix("\n")
    failed, breaking = sum(not r.ok for r in suite.results), sum(c.breaking for c in suite.changes)
    counts = []
    if suite.results:
        line = _("{passed:d} passed, {failed:d} failed.", passed=len(suite.results) - failed, failed=failed)
        counts.append(line)
    if suite.changes:
        line = _(
            "Changes: {breaking:d} breaking, {safe:d} safe.",
            breaking=breaking,
            safe=len(suite.changes) - breaking,
        )
        counts.append(line)
    if counts:
        yield paint(sentences(*counts), "good" if suite.ok else "error")
    if suite.changes and not suite.update:
        yield _("To accept the changes, run `lzcres test --update`.")


def _is_partial(suite: Suite, provider: str) -> bool:
    path = snapshot_path(provider)
    return any(each.rule == SNAPSHOT_PARTIAL.name and each.path == path for each in suite.findings)


def _explanation(result: Result) -> str:
    return "\n".join([result.message, *result.details])


def as_json(suite: Suite) -> dict[str, object]:
    tests = [
        {
            "path": result.path,
            "ok": result.ok,
            "line": result.line,
            "cause": result.cause or None,
            "message": _explanation(result) or None,
            "hint": result.hint or None,
        }
        for result in suite.results
    ]
    return {
        "version": 1,
        "ok": suite.ok,
        "tests": tests,
        "changes": list(map(asdict, suite.changes)),
        "findings": [finding.as_json() for finding in suite.findings],
    }


def as_findings(suite: Suite) -> Iterator[Finding]:
    """The failures and changes, for GitHub annotations."""
    for result in suite.results:
        yield from result.findings
        if not result.ok and not result.findings:
            place = Place(result.line, 1, result.line, 1, "", "", "") if result.line else None
            message = " ".join([result.message, "; ".join(result.details)]).strip()
            yield Finding(result.cause, "error", result.path, place, message, result.hint)
    yield from suite.findings
    hint = "" if suite.update else _("To accept the changes, run `lzcres test --update`.")
    for change in suite.changes:
        yield Finding(
            "breaking-change" if change.breaking else "safe-change",
            "error" if change.breaking and not suite.update else "note",
            snapshot_path(change.provider),
            None,
            f"{change.tool}: {change.message}",
            hint,
        )


def as_junit(suite: Suite) -> str:
    """A test case for each scenario and each snapshot. The XML is ASCII, whatever the terminal's encoding."""

    def legal(text: str) -> str:
        return printable(text).replace("\ufffe", "").replace("\uffff", "")

    results = list(suite.results)
    for provider in suite.compared:
        changes = [change for change in suite.changes if change.provider == provider]
        breaking = [] if suite.update else [f"{c.tool}: {c.message}" for c in changes if c.breaking]
        cause, message = ("breaking-change", breaking[0]) if breaking else ("", "")
        results.append(Result(snapshot_path(provider), cause=cause, message=message, details=breaking[1:]))
    unread = {finding.path for finding in suite.findings} - {result.path for result in results}
    results += [Result(path) for path in sorted(unread)]
    partial = {snapshot_path(provider) for provider in suite.compared if _is_partial(suite, provider)}
    skipped = {result.path for result in results if result.ok} & (unread | partial)
    counts = {"tests": str(len(results)), "failures": str(sum(not result.ok for result in results))}
    root = ElementTree.Element("testsuites", counts)
    cases = ElementTree.SubElement(
        root, "testsuite", counts, name="lzcres", errors="0", skipped=str(len(skipped))
    )
    for result in results:
        path = legal(result.path)
        case = ElementTree.SubElement(
            cases, "testcase", classname="lzcres", name=path, file=path, time=f"{result.seconds:.3f}"
        )
        if not result.ok:
            failure = ElementTree.SubElement(
                case, "failure", type=result.cause, message=legal(result.message)
            )
            where = f"{result.path}:{result.line}" if result.line else result.path
            lines = (f"{where}: {result.message}", *result.details, result.hint)
            failure.text = "\n".join(map(legal, filter(None, lines)))
            case.attrib |= {"line": str(result.line)} if result.line else {}
        remarks = [legal(sentences(f.message, f.hint)) for f in suite.findings if f.path == result.path]
        if result.path in skipped:
            ElementTree.SubElement(case, "skipped", message=remarks[0])
        if remarks:
            ElementTree.SubElement(case, "system-out").text = "\n".join(remarks)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root).decode()
