"""Rules for private data in an export, which every importing app can read."""

import re
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.secrets import find_secrets
from lzcres_cli.core.source import Source
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project import private
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.tree import Tree

_SHARED = N_(
    "Lazycat's documentation: the whole export is packed, and is visible to every app that imports its kind."
)

SECRET = Rule(
    "resource-secret",
    "warning",
    N_("A resource contains what looks like a password or a key."),
    N_(
        "Every importing app can read it, and agents send it to their model. "
        "The key of an account, such as a GitHub token, is an error, which `--force` does not override."
    ),
    _SHARED,
    bad=ex.skill(body="Sign in with the password: `k7Rw2mQx9`\n"),
    good=ex.skill(body="Ask the user for the password.\n"),
)
PRIVATE_FILE = Rule(
    "resource-private-file",
    "error",
    N_("A resource contains a private file such as `.env` or `.git`."),
    N_(
        "The builder has no ignore list, so the file is packed even if git ignores it. "
        "`--force` does not override this error. A file that shows no sign of a secret is only a warning."
    ),
    _SHARED,
    bad={f"{ex.SKILL_FOLDER}/.env": "API_TOKEN=k7Rw2mQx9\n"},
    good={f"{ex.SKILL_FOLDER}/.env.example": "API_TOKEN=\n"},
)
PRIVATE_HOST = Rule(
    "skill-private-host",
    "warning",
    N_("A skill tells the agent to log in to a machine on the author's own network."),
    N_("On a user's network, the same address belongs to a different machine."),
    N_("Seen in a real skill, which runs `ssh root@` with a LAN address."),
    bad=ex.skill(body="Run `ssh root@192.168.1.20` and edit the settings.\n"),
    good=ex.skill(body="Change the settings with the app's tools.\n"),
)

_PRIVATE_NAME = re.compile(
    r"\.(?:git|svn|hg|ssh|aws|netrc|npmrc|pypirc)|id_(?:rsa|ecdsa|ed25519)"
    r"|\.env(?:\.(?!example|sample|template|dist|default)[\w.-]+)?"
)
_LOGIN = re.compile(
    r"ssh [^\n@]{0,60}@(?:192\.168|10\.[0-9]{1,3}|172\.(?:1[6-9]|2[0-9]|3[01]))\.[0-9]{1,3}\.[0-9]{1,3}"
)


def is_private(path: str) -> bool:
    return bool(_PRIVATE_NAME.fullmatch(path.rpartition("/")[2]))


def should_scan(path: str) -> bool:
    """Whether to scan a file for secrets. Private files have their own rule, and test keys are fake."""
    return not is_private(path) and not private.is_test_file(path)


def ignore_hint(rule: Rule) -> str:
    return _(
        "If it is meant to be public, list {rule} for it under `per-file-ignores` in .lzcres.yml.",
        rule=rule.name,
    )


def check_private_files(tree: Tree, folder: str) -> Iterator[Finding]:
    message = _("This is packed with the resource, so every importing app can read it.")
    hint = _("Move it out of the resource folder.")
    for path in private.own_files(tree, folder):
        if reason := private.why_private(tree, folder, path):
            yield PRIVATE_FILE.at(
                tree.place(path), sentences(message, reason), sentences(hint, ignore_hint(PRIVATE_FILE))
            )
        elif any(map(is_private, path.removeprefix(folder).split("/"))):
            yield PRIVATE_FILE.at(tree.place(path), message, hint, severity="warning")


def check_secrets(source: Source) -> Iterator[Finding]:
    secrets = find_secrets(source.text)
    certain = [(start, end) for start, end in secrets if private.is_account_token(source.text[start:end])]
    for start, end in sorted({*secrets[:20], *certain[:20]}):
        message = _("This looks like a password or a key, and every importing app can read it.")
        hint = _("Remove the secret and revoke it. Let the user or the app's server provide it instead.")
        severity: Severity = "error" if (start, end) in certain else "warning"
        yield SECRET.at(source.span(start, end), message, hint, severity=severity)


def check_private_hosts(source: Source) -> Iterator[Finding]:
    if match := _LOGIN.search(source.text):
        message = _(
            "This command logs in to a LAN address, which belongs to a different machine on a user's network."
        )
        yield PRIVATE_HOST.at(
            source.span(*match.span()),
            message,
            _("Use the app's `.lzcx` host name, or ask the user for the address."),
        )
