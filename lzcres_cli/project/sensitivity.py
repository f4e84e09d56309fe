"""Whether an operation of an API should be off until its author turns it on, and why."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import quoted
from lzcres_cli.project import vocabulary as known
from lzcres_cli.project.effects import only_reads
from lzcres_cli.project.wording import VERBS, Call, first_verb, singular, words

CREDENTIALS = N_("it handles credentials or logins")
RETURNS_SECRET = N_("its reply can contain a secret, {field}")
TAKES_SECRET = N_("it sets a secret, {field}")
SHARES = N_("it handles shares, which grant access")
ACCOUNTS = N_("it manages accounts or their rights")
CONFIGURATION = N_("it reads or changes the whole configuration")
BACKUPS = N_("it handles backups or exports, which can contain secrets")
_MAX_DEPTH = 4


class Reason(NamedTuple):
    """Why an operation is sensitive. As text, it is a clause in the user's language."""

    kind: str  # one of the messages above
    field: str = ""

    def __str__(self) -> str:
        return _(self.kind).format(field=quoted(self.field))


def why_sensitive(call: Call) -> Reason | None:
    """The reason, if it shows or changes credentials, manages accounts, or has the whole configuration."""
    phrases = [call.path_words, call.name_words, call.summary]
    nouns = [[singular(word) for word in phrase] for phrase in phrases]
    verbs = {first_verb(phrase) for phrase in (call.summary, call.name_words, *call.segments[-1:])} - {""}
    # Many APIs search with POST.
    looks = only_reads(call) or (call.method == "POST" and bool(verbs) and verbs <= known.READS)
    if any(map(_names_credential, nouns)) or _is_login(call, nouns, looks):
        return Reason(CREDENTIALS)
    if not looks and not verbs & known.SOCIAL and _is_account(call, nouns):
        return Reason(ACCOUNTS)
    if any(_target(each) in known.SHARES or _has_phrase(each, known.SHARE_PHRASES) for each in nouns):
        return Reason(SHARES)
    if _is_backup(nouns, verbs):
        return Reason(BACKUPS)
    if _is_whole_configuration(nouns):
        return Reason(CONFIGURATION)
    if field := next(_secret_fields(call.reply, in_reply=True), None):
        return Reason(RETURNS_SECRET, field)
    if not looks and (field := _secret_argument(call, nouns)):
        return Reason(TAKES_SECRET, field)
    return None


def _subjects(nouns: Sequence[str]) -> list[str]:
    return [word for word in nouns if word not in VERBS and word not in known.FILLER]


def _target(nouns: Sequence[str]) -> str:
    """What a path or a phrase acts on: `user` in `/users/{id}/disable`, but `avatar` in `/user/avatar`."""
    return "".join(_subjects(nouns)[-1:])


def _has_phrase(nouns: Sequence[str], phrases: Sequence[str]) -> bool:
    text = f" {' '.join(nouns)} "
    return any(f" {phrase} " in text for phrase in phrases)


def _names_credential(nouns: Sequence[str]) -> bool:
    padded = ["", *nouns, ""]
    for before, word, after in zip(padded, nouns, padded[2:], strict=False):
        if after in known.ABOUT_CREDENTIALS and word in ("login", "authentication", "password", "cookie"):
            continue
        if word == "token" and known.OTHER_TOKENS & {before, after}:
            continue
        if word in known.CREDENTIALS or (word == "key" and before in known.KEY_KINDS):
            return True
    return _has_phrase(nouns, known.CREDENTIAL_PHRASES)


def _is_login(call: Call, nouns: list[list[str]], looks: bool) -> bool:
    """Whether words that have other meanings too, such as `session`, are about logging in here."""
    path = nouns[0]
    everything = {word for each in nouns for word in each}
    if _target(path) == "session":
        described = {word for sentence in call.sentences[:2] for word in sentence}
        is_own = "current" in everything and looks
        return not is_own and bool(known.LOGIN_SESSIONS & (everything | described))
    if _target(path) == "key" and known.KEY_KINDS & everything:
        return True
    return "auth" in path and not looks


def _is_account(call: Call, nouns: list[list[str]]) -> bool:
    path, _name, summary = nouns
    subjects = _subjects(path)
    target = _target(path)
    if target in known.ACCOUNTS - {"admin"} or _target(summary) in known.ACCOUNTS:
        return True
    if target in known.ACCOUNT_PARTS and {"user", "account"} & set(subjects[-2:-1]):
        return True
    if not subjects:
        return bool({"me", "self", "register", "invite"}.intersection(path))
    context = {*path, *summary, *(word for name in call.arguments for word in words(name))}
    is_only_one = call.segments[-1] == ["account"] and not call.path.endswith("}")
    return target == "account" and (is_only_one or bool(known.LOGIN_ACCOUNTS & context))


def _is_backup(nouns: list[list[str]], verbs: set[str]) -> bool:
    if any(known.BACKUPS.intersection(each) for each in nouns):
        return not (verbs and verbs <= {"list", "search", "count"})
    for each in nouns:
        subjects = set(_subjects(each)) - known.WHOLE
        if known.EXPORTS.intersection(each) and subjects & (known.CONFIGURATION | known.DATABASES):
            return True
    path = nouns[0]
    return bool({"export", "restore"}.intersection(path)) and set(_subjects(path)) <= known.WHOLE - {"file"}


def _is_whole_configuration(nouns: list[list[str]]) -> bool:
    path, _name, summary = (set(_subjects(each)) for each in nouns)
    if path - known.WHOLE and path - known.WHOLE <= known.CONFIGURATION:
        return True
    is_all = bool(summary & known.WHOLE - {"file", "app", "application"})
    return is_all and bool(summary & known.CONFIGURATION) and summary <= known.WHOLE | known.CONFIGURATION


def _secret_argument(call: Call, nouns: list[list[str]]) -> str | None:
    opens_content = any(known.CONTENT.intersection(each) for each in nouns[:2])
    for field in _secret_fields({"properties": call.arguments}, in_reply=False):
        # An API may take the caller's own token as an argument of every operation.
        is_callers = field in call.arguments and words(field)[-1] in ("token", "authorization", "cookie")
        if not is_callers and not opens_content:
            return field
    return None


def _secret_fields(schema: Any, in_reply: bool, depth: int = 0) -> Iterator[str]:
    """The names of the fields of a schema that hold secrets."""
    if not isinstance(schema, Mapping) or depth > _MAX_DEPTH:
        return
    choices = schema.get("anyOf")
    for part in (schema.get("items"), *(choices if isinstance(choices, list) else ())):
        yield from _secret_fields(part, in_reply, depth)
    fields = schema.get("properties")
    if not isinstance(fields, Mapping):
        return
    for name, field in fields.items():
        if _is_secret(str(name), field):
            is_person = any(known.PERSON_FIELDS.intersection(words(str(each))) for each in fields)
            if not (in_reply and is_person and "password" in words(str(name))):
                yield str(name)
        yield from _secret_fields(field, in_reply, depth + 1)


def _is_secret(name: str, schema: Any) -> bool:
    kind = schema.get("type", "string") if isinstance(schema, Mapping) else "string"
    found = [word for word in words(name) if word not in ("header", "value", "plain", "text")]
    if "string" not in str(kind) or not found or found[0] in ("has", "is", "use", "need", "require"):
        return False
    if found[-1] == "key":
        return bool(known.SECRET_KEY_KINDS.intersection(found[-2:-1]))
    if found[-1] == "token" and known.OTHER_TOKENS.intersection(found):
        return False
    return found[-1] in known.SECRET_FIELDS
