"""Rules for private data in an export, which every importing app can read."""

import re
from collections.abc import Iterator

from lzcres_cli.core.credentials import find_secrets
from lzcres_cli.core.findings import Finding, Severity
from lzcres_cli.core.i18n import N_, _, sentences
from lzcres_cli.core.source import Source
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import (
    FileSubject,
    FolderSubject,
    ProviderSubject,
    SkillSubject,
)
from lzcres_cli.project import private
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.files import NOT_CHECKED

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

_MAX_SECRETS = 20  # of each severity in one file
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


@check
def check_private_files(subject: FolderSubject) -> Iterator[Finding]:
    if subject.project is None:
        return
    tree = subject.tree
    folder = subject.resource.folder
    message = _("This is packed with the resource, so every importing app can read it.")
    hint = _("Move it out of the resource folder.")
    for path in private.own_files(tree, folder):
        if reason := private.why_private(tree, folder, path):
            yield PRIVATE_FILE.at(
                tree.place(path), sentences(message, reason), sentences(hint, ignore_hint(PRIVATE_FILE))
            )
        elif any(map(_PRIVATE_NAME.fullmatch, path.removeprefix(folder).split("/"))):
            yield PRIVATE_FILE.at(tree.place(path), message, hint, severity="warning")


@check
def check_skill_secrets(subject: SkillSubject) -> list[Finding]:
    return _secrets(subject.skill.source)


@check
def check_provider_secrets(subject: ProviderSubject) -> list[Finding]:
    return _secrets(subject.provider.document.source)


@check
def check_file_secrets(file: FileSubject) -> list[Finding]:
    folder = file.folder.resource.folder
    if not should_scan(file.path.removeprefix(folder)):
        return []
    secrets = _secrets(file.source)
    if secrets and file.folder.project and private.why_private(file.folder.tree, folder, file.path):
        return []  # the file is reported as a whole
    return secrets


def _secrets(source: Source | None) -> list[Finding]:
    if source is None:
        return []
    secrets = find_secrets(source.text)
    certain = [(start, end) for start, end in secrets if private.is_account_token(source.text[start:end])]
    findings = []
    for start, end in sorted({*secrets[:_MAX_SECRETS], *certain[:_MAX_SECRETS]}):
        message = _("This looks like a password or a key, and every importing app can read it.")
        hint = _("Remove the secret and revoke it. Let the user or the app's server provide it instead.")
        severity: Severity = "error" if (start, end) in certain else "warning"
        findings.append(SECRET.at(source.span(start, end), message, hint, severity=severity))
    return findings


@check
def check_whole_file_was_read(file: FileSubject) -> Iterator[Finding]:
    tree = file.folder.tree
    if file.source is None and file.is_document:
        message = _("This file is not UTF-8 text, so it was not checked.")
        yield NOT_CHECKED.at(tree.place(file.path), message, _("Save the file as UTF-8."))
    elif file.truncated and file.is_text:
        message = _("Only the first 1 MiB of this file was checked.")
        yield NOT_CHECKED.at(tree.place(file.path), message, _("Review the rest, or split the file."))


@check
def check_private_hosts(subject: SkillSubject) -> Iterator[Finding]:
    source = subject.skill.source
    if source is None or subject.folder.project is None:
        return
    if match := _LOGIN.search(source.text):
        message = _(
            "This command logs in to a LAN address, which belongs to a different machine on a user's network."
        )
        hint = _("Use the app's `.lzcx` host name, or ask the user for the address.")
        yield PRIVATE_HOST.at(source.span(*match.span()), message, hint)
