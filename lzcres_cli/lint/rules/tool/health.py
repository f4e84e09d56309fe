"""Rules for what a probe can say about a server without calling a tool."""

from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.safe import shorten
from lzcres_cli.lint.rules.rule import Rule

UNHEALTHY = Rule(
    "server-unhealthy",
    "warning",
    N_("A sidecar lists its tools, but reports that it cannot run them."),
    N_("Its API is down or a secret is missing, so an agent connects and then every call fails."),
    N_("The sidecar checks its secrets and its API when the probe asks, and runs no tool for this."),
    {"HTTP": 'lzcres/health -> {"problems": [{"message": "Cannot connect to the API."}]}\n'},
    {"HTTP": 'lzcres/health -> {"problems": []}\n'},
    "server",
)
NOT_CHECKED = Rule(
    "server-not-checked",
    "note",
    N_("The probe could not finish one of its checks."),
    N_("That part of the server may have problems. This is a warning if it is a sidecar's health."),
    N_("All checks share one timeout, and the probe reads only the first pages of a long list."),
    {"HTTP": 'resources/list, page 10 -> {"resources": [], "nextCursor": "11"}\n'},
    {"HTTP": 'resources/list, page 10 -> {"resources": []}\n'},
    "server",
)


def unhealthy(where: str, problem: LzcresError) -> Finding:
    message = sentences(_("The provider cannot run its tools."), shorten(problem.message, 1000))
    return UNHEALTHY.at(where, message, shorten(problem.hint, 1000) or _("Check the server's log."))


def not_checked(where: str, what: str, reason: str, severity: Severity = "note") -> Finding:
    message = sentences(_("Not checked: {what!s}.", what=what), reason)
    hint = _("If the server is only slow, increase `--timeout`. `--verbose` shows the requests.")
    return NOT_CHECKED.at(where, message, hint, severity=severity)
