"""What a model did, as text."""

from lzcres_cli.author.asking import Transcript
from lzcres_cli.box.agent.loop import Step
from lzcres_cli.cli.output import paint
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import compact
from lzcres_cli.core.safe import printable, shorten

_MAX_SHOWN = 400  # characters of arguments or a result; the JSON has them whole


def render_step(step: Step) -> str:
    if step.skill:
        path = paint(_line(step.arguments["path"]), "dim")
        return f"{paint(_('skill'), 'note')} {printable(step.skill)} {path}"
    call = f"{paint(_('call'), 'note')} {printable(step.tool)} {_line(compact(step.arguments))}"
    if step.status == "declined":
        return f"{call}\n  {paint(_('declined'), 'warning')}"
    verdict = paint(_("ok"), "good") if step.status == "ok" else paint(_("error"), "error")
    return f"{call}\n  {verdict} {_line(step.result.removeprefix('Error: '))}"


def render_totals(transcript: Transcript) -> str:
    totals = _(
        "Skills read: {skills:d}. Calls: {calls:d}. Tokens: {tokens!s}. Time: {seconds:.1f} s.",
        skills=len(set(transcript.skills)),
        calls=len(transcript.calls),
        tokens=transcript.tokens or "?",
        seconds=transcript.seconds,
    )
    return paint(totals, "dim")


def _line(text: str) -> str:
    return printable(shorten(" ".join(text.split()), _MAX_SHOWN))
