"""Rules as text, for `lzcres explain` and for the manual."""

from collections.abc import Iterator

from lzcres_cli.cli.helptext import wrap
from lzcres_cli.cli.output import paint, severity_word
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable_lines, shorten
from lzcres_cli.lint.rules.catalog import all_rules
from lzcres_cli.project.rules.rule import Example, Executable, Padded, Rule, Saved, Symlink


def by_scope() -> Iterator[tuple[str, list[Rule]]]:
    titles = {
        "project": _("Projects and skills"),
        "archive": _("Built packages"),
        "server": _("Running servers"),
        "tool": _("Tools"),
    }
    for scope, title in titles.items():
        yield title, [rule for rule in all_rules().values() if rule.scope == scope]


def render_rule_list() -> Iterator[str]:
    for title, rules in by_scope():
        yield paint(title, "bold")
        for rule in rules:
            yield f"  {rule.name} ({paint(severity_word(rule.severity), rule.severity)})"
            yield wrap(_(rule.summary), " " * 6)
        yield ""
    yield _("Run `lzcres explain RULE` for details.")


def example_files(example: Example) -> Iterator[tuple[str, str]]:
    """Yield a caption and the text to show, which may be empty, for each file."""
    for path, content in example.items():
        if content is None:
            yield _("{path!s} does not exist", path=path), ""
        elif isinstance(content, Symlink):
            yield _("{path!s} is a symlink to {target!s}", path=path, target=content.target), ""
        elif isinstance(content, Padded):
            yield _("{path!s} is {size!s} bytes", path=path, size=f"{content.size:,}"), ""
        elif isinstance(content, Saved):
            yield _("{path!s}, saved as {encoding!s}", path=path, encoding=content.encoding), content.text
        else:
            caption = _("{path!s}, executable", path=path) if isinstance(content, Executable) else path
            lines = printable_lines(content.replace("\r", "\\r")).split("\n")
            yield caption, "\n".join(shorten(line, 200) for line in lines)


def render_rule(rule: Rule) -> Iterator[str]:
    flags = ", " + _("with {flags!s}", flags=" ".join(rule.flags)) if rule.flags else ""
    yield f"{paint(rule.name, 'bold')} ({paint(severity_word(rule.severity), rule.severity)}{flags})"
    yield wrap(_(rule.summary))
    for title, text in ((_("Why"), rule.why), (_("Evidence"), rule.evidence)):
        yield ""
        yield paint(title, "bold")
        yield wrap(_(text), "  ")
    for title, example in ((paint(_("Bad"), "error"), rule.bad), (paint(_("Good"), "good"), rule.good)):
        yield ""
        yield title
        for caption, text in example_files(example):
            yield "  " + paint(caption, "dim")
            yield from (f"    {line}" for line in text.splitlines())
