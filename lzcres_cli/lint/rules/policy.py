"""Turns a skill's defect into a finding that names the affected hosts."""

from collections.abc import Iterator
from typing import NamedTuple

from lzcres_cli.core.findings import Change, Finding, Severity
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.source import Edit, Span
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.hosts.base import Host, SkillLimits
from lzcres_cli.project.hosts.defects import DEFECTS
from lzcres_cli.project.hosts.registry import HOSTS

OBSERVED = N_("Observed with Codex, Claude Code, OpenClaw and Hermes.")
# What each effect means, most severe first.
SENTENCES = {
    "drops": N_("The skill is dropped by {hosts!s}."),
    "dropped": N_("The skill is dropped by earlier versions of {hosts!s}."),
    "misses": N_("The skill is not found by {hosts!s}."),
    "hides": N_("The skill is hidden from the model by {hosts!s}."),
    "runs": N_("The command is run by {hosts!s}."),
    "degrades": N_("Its description is lost in {hosts!s}."),
    "truncates": N_("The description is truncated by {hosts!s}."),
    "garbles": N_("The text is garbled in {hosts!s}."),
    "rejects": N_("The upload is rejected by {hosts!s}."),
    "skips": N_("This is skipped by {hosts!s}."),
    "renames": N_("The folder's name is used by {hosts!s}, and the declared name by other agents."),
    "merges": N_("Only one of them is kept by {hosts!s}."),
    "doubles": N_("It is listed as a second skill by {hosts!s}."),
    "forbids": N_("The {hosts!s} specification does not allow this."),
    "advises": N_("The {hosts!s} specification advises against this."),
}
_ERRORS = ("drops", "forbids", "rejects")
_DEFAULT_HOSTS = [host for host in HOSTS.values() if host.default]
_DEFAULT_LIMITS = SkillLimits._make(
    min((limit for limit in limits if limit is not None), default=None)
    for limits in zip(*(host.limits for host in _DEFAULT_HOSTS), strict=True)
)


def _and(names: list[str]) -> str:
    *others, last = names
    return _("{others!s} and {last!s}", others=_(", ").join(others), last=last) if others else last


class Policy(NamedTuple):
    """Checks skills for one host, or for the default hosts."""

    host: str | None = None

    @property
    def hosts(self) -> list[Host]:
        return [HOSTS[self.host]] if self.host else _DEFAULT_HOSTS

    @property
    def limits(self) -> SkillLimits:
        """The strictest limits of the hosts."""
        return HOSTS[self.host].limits if self.host else _DEFAULT_LIMITS

    def affected(self, defect: str) -> str:
        """The names of the hosts that are known to react to a defect, or an empty string."""
        assert defect in DEFECTS, defect
        titles = [host.title for host in self.hosts if host.effects.get(defect, "loads") != "loads"]
        return _and(titles) if titles else ""

    def verdict(self, defect: str, usual: Severity, always: bool = False) -> tuple[Severity, str] | None:
        """The severity of a defect and the reason for it, or None if no host is affected.

        With `always`, the defect is reported when no host is selected, even if the default hosts accept it.
        """
        assert defect in DEFECTS, defect
        titles: dict[str, list[str]] = {}
        for host in self.hosts:
            effect = host.effects.get(defect, "loads")
            if effect != "loads":
                titles.setdefault(effect, []).append(host.title)
        if titles:
            reasons = [_(text, hosts=_and(titles[key])) for key, text in SENTENCES.items() if key in titles]
            severity = "error" if titles.keys() & _ERRORS else usual
            return severity, sentences(*reasons)
        if self.host is None:
            return (usual, _(SENTENCES["forbids"], hosts=HOSTS["spec"].title)) if always else None
        host = HOSTS[self.host]
        untested = not host.complete and defect not in host.effects
        if untested and any(defect in other.effects for other in _DEFAULT_HOSTS):
            return "warning", _("Other agents fail on this; {host!s} is untested.", host=host.title)
        return None

    def report(
        self,
        rule: Rule,
        defect: str,
        where: Node | Span | str,
        message: str,
        hint: str,
        *,
        edits: tuple[Edit, ...] = (),
        unsafe_edits: tuple[Change, ...] = (),
        always: bool = False,
    ) -> Iterator[Finding]:
        if verdict := self.verdict(defect, rule.severity, always):
            severity, reason = verdict
            message = sentences(message, reason)
            yield rule.at(where, message, hint, severity=severity, edits=edits, unsafe_edits=unsafe_edits)
