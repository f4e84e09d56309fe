"""Whether an operation of an API should be off until its author turns it on, and why."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from lzcres_cli.core.i18n import N_, _
from lzcres_cli.project.server_file.meaning import vocabulary as known
from lzcres_cli.project.server_file.meaning.effects import only_reads
from lzcres_cli.project.server_file.meaning.wording import VERBS, Call, first_verb, singular, words

CREDENTIALS = N_("it handles credentials or logins")
RETURNS_SECRET = N_("its reply can contain a secret, {field}")
TAKES_SECRET = N_("it sets a secret, {field}")
SHARES = N_("it handles shares, which grant access")
ACCOUNTS = N_("it manages accounts or their rights")
CONFIGURATION = N_("it reads or changes the whole configuration")
BACKUPS = N_("it handles backups or exports, which can contain secrets")
_MAX_DEPTH = 4
_NOT_SUBJECTS = (VERBS - known.ALSO_NOUNS) | known.FILLER
_CALLERS = ("token", "access_token", "accesstoken", "authorization", "cookie", "api_key", "apikey", "api-key")
_ISSUES = {"generate", "regenerate", "rotate", "renew", "revoke"}
_PAGING = {"page", "paging", "pagination", "cursor", "continuation"}


class Reason(NamedTuple):
    """Why an operation is sensitive. As text, it is a clause in the user's language."""

    kind: str  # one of the messages above
    field: str = ""

    def __str__(self) -> str:
        return _(self.kind, field=self.field)


class _Field(NamedTuple):
    name: str
    schema: Mapping[str, Any]
    record: Mapping[str, Any]  # the fields beside it
    parents: tuple[str, ...]  # the names of the fields that it is in


class _Topic:
    """The words of an operation, with nouns in the singular."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.path = _nouns(call.path_words)
        self.name = _nouns(list(takewhile(lambda word: word != "by", call.name_words)))
        self.summary = _nouns(call.summary)
        if self.summary and not _subjects(self.summary):
            self.summary += [word for word in _nouns(words(call.subject)) if word != "admin"]
        self.phrases = (self.path, self.name, self.summary)
        self.words = {word for phrase in self.phrases for word in phrase}
        self.is_setting = bool(self.words & known.CONFIGURATION)
        self.argument_words = {word for name in call.arguments for word in words(name)}
        self.verbs = set(map(first_verb, (call.summary, call.name_words, call.last_segment))) - {""}
        # Many APIs search with POST.
        searches = call.method == "POST" and bool(self.verbs) and self.verbs <= known.READS
        self.writes = not searches and not only_reads(call)

    @cached_property
    def context(self) -> set[str]:
        """Its words, with those of its arguments and the start of its description."""
        described = {singular(word) for sentence in self.call.sentences[:2] for word in sentence}
        return self.words | self.argument_words | described

    @cached_property
    def reply_words(self) -> set[str]:
        return {singular(word) for field in _fields(self.call.reply) for word in words(field.name)}


def why_sensitive(call: Call) -> Reason | None:
    """The reason, if it shows or changes credentials, manages accounts, or has the whole configuration."""
    topic = _Topic(call)
    if any(_names_credential(phrase, topic) for phrase in topic.phrases) or _implies_credential(topic):
        return Reason(CREDENTIALS)
    if topic.writes and not topic.verbs & known.SOCIAL and _is_account(topic):
        return Reason(ACCOUNTS)
    if any(map(_is_share, topic.phrases)):
        return Reason(SHARES)
    if _is_backup(topic):
        return Reason(BACKUPS)
    if _is_whole_configuration(topic):
        return Reason(CONFIGURATION)
    if field := _secret_in_reply(topic):
        return Reason(RETURNS_SECRET, field)
    only_removes = bool(topic.verbs) and topic.verbs <= {"delete", "remove"}
    if topic.writes and not only_removes and (field := _secret_argument(topic)):
        return Reason(TAKES_SECRET, field)
    if not topic.writes and _logs_in(topic):
        return Reason(CREDENTIALS)
    return None


def _nouns(found: Sequence[str]) -> list[str]:
    return [singular(word) for word in found]


def _subjects(phrase: Sequence[str]) -> list[str]:
    return [word for word in phrase if word not in _NOT_SUBJECTS]


def _target(phrase: Sequence[str]) -> str:
    """What a path or a phrase acts on: `user` in `/users/{id}/disable`, but `avatar` in `/user/avatar`."""
    return "".join(_subjects(phrase)[-1:])


def _has_phrase(phrase: Sequence[str], candidates: Sequence[str]) -> bool:
    text = f" {' '.join(phrase)} "
    return any(f" {each} " in text for each in candidates)


def _names_credential(phrase: Sequence[str], topic: _Topic) -> bool:
    for index, word in enumerate(phrase):
        before = phrase[index - 1] if index else ""
        after = phrase[index + 1] if index + 1 < len(phrase) else ""
        if after in ("status", "enabled") and not topic.writes:
            continue
        if word in ("login", "authentication", "password") and after in known.ABOUT_CREDENTIALS:
            continue
        if word in ("login", "authentication") and known.HISTORIES & {after, *topic.path, *topic.name}:
            continue
        if word == "token" and before not in known.KEY_KINDS:
            if before not in known.OTHER_TOKENS and not topic.words & known.TEXT_TOKENS:
                return True
        elif word in known.CREDENTIALS or (word == "key" and before in known.KEY_KINDS):
            return True
    return _has_phrase(phrase, known.CREDENTIAL_PHRASES)


def _implies_credential(topic: _Topic) -> bool:
    """Whether a word that has other meanings too, such as `session`, means a credential here."""
    call = topic.call
    if _target(topic.path) == "session":
        if "current" in topic.words and not topic.writes:  # it tells who is logged in
            return False
        context = topic.context | topic.reply_words
        is_login = context & known.LOGIN_SESSIONS or {"user", "account", "me"}.intersection(topic.path)
        return bool(is_login) and not context & known.OTHER_SESSIONS
    if _target(topic.path) == "key" and not topic.context & known.RECORD_KEYS:
        return "keys" in call.path_words or bool(topic.words & (known.KEY_KINDS | _ISSUES))
    if topic.words & known.CERTIFICATES and topic.verbs & {"download", "export"}:  # with its private key
        return True
    return "auth" in topic.path and topic.writes and _target(topic.path) not in ("preference", "avatar")


def _logs_in(topic: _Topic) -> bool:
    """Whether it takes the name and password of an account, as a search of another service's devices may."""
    names = {"_".join(words(name)) for name in topic.call.arguments}
    return "client_secret" in names or ("password" in names and not names.isdisjoint(("username", "email")))


def _is_account(topic: _Topic) -> bool:
    subjects = _subjects(topic.path)
    target = _target(topic.path)
    if _target(topic.summary) in known.ACCOUNTS or known.RIGHTS.intersection(subjects):
        return True
    if _sets_rights(topic):
        return True
    if target == "access" and topic.verbs & {"grant", "revoke"}:
        return True
    if target in known.ACCOUNTS - {"admin"}:
        return _target(topic.summary) not in known.CONFIGURATION
    if target in known.ACCOUNT_PARTS and {"user", "account"}.intersection(subjects[-2:-1]):
        return True
    if target == "profile":
        return bool(topic.argument_words & {"email", "username"})
    if target == "account":
        return not _is_bank_account(topic)
    return not subjects and bool({"me", "self", "register", "invite"}.intersection(topic.path))


def _is_bank_account(topic: _Topic) -> bool:
    is_only_one = topic.call.last_segment == ["account"] and not topic.call.path.endswith("}")
    is_login = is_only_one or (topic.words | topic.argument_words) & known.LOGIN_ACCOUNTS
    return not is_login and bool((topic.context | topic.reply_words) & known.MONEY)


def _sets_rights(topic: _Topic) -> bool:
    """Whether an argument says what others may do. That of a file or a note is only its visibility."""
    names = {singular(name.lower()) for name in topic.call.arguments}
    return not names.isdisjoint(("permission", "privilege")) and topic.words.isdisjoint(known.CONTENT)


def _is_share(phrase: Sequence[str]) -> bool:
    is_link = "share" in phrase and _target(phrase) in ("link", "code", "record")
    return is_link or _target(phrase) in known.SHARES or _has_phrase(phrase, known.SHARE_PHRASES)


def _is_backup(topic: _Topic) -> bool:
    if topic.words & known.BACKUPS:
        return not (topic.verbs and topic.verbs <= {"list", "search", "count"})
    for phrase in topic.phrases:
        subjects = set(_subjects(phrase)) - known.WHOLE
        is_everything = subjects and subjects <= known.CONFIGURATION | known.DATABASES
        if is_everything and known.EXPORTS.intersection(phrase):
            return True
    names_no_part = set(_subjects(topic.path) + _subjects(topic.summary)) <= known.WHOLE - {"file"}
    return names_no_part and bool({"export", "restore"}.intersection(topic.path))


def _is_whole_configuration(topic: _Topic) -> bool:
    path = set(_subjects(topic.path)) - known.WHOLE
    if path & known.CONFIGURATION:
        return path <= known.CONFIGURATION
    summary = set(_subjects(topic.summary))
    says_all = summary & (known.WHOLE - {"file", "app", "application"})
    rest = summary - known.WHOLE
    return bool(says_all and rest) and rest <= known.CONFIGURATION


def _secret_in_reply(topic: _Topic) -> str | None:
    own = known.ENVELOPES | topic.words
    for field in _fields(topic.call.reply):
        if not _is_secret(field, topic) or "object" in str(field.schema.get("type")):
            continue
        found = words(field.name)
        # A document gives an issue's author the whole schema of a user, but the API leaves the secrets out.
        is_own = all(own.issuperset(_nouns(words(parent)[-1:])) for parent in field.parents)
        if not (is_own or topic.is_setting or "private" in found):
            continue
        beside = {word for each in field.record for word in words(str(each))}
        if found[-1] == "token" and (topic.words | beside - {"count", "usage"}) & known.TEXT_TOKENS:
            continue
        if topic.is_setting or not _is_left_blank(found, beside, topic):
            return field.name
    return None


def _is_left_blank(name: list[str], beside: set[str], topic: _Topic) -> bool:
    """The schema of a person is shared with signing up and logging in, which take or give a secret."""
    is_person = not beside.isdisjoint(known.PERSON_FIELDS)
    if name[-1] == "password":
        return is_person or topic.path[-1:] == ["me"]
    is_caller = not {"me", "self", "current", "info", "profile"}.isdisjoint(topic.path)
    return name == ["token"] and is_person and is_caller and not topic.writes


def _secret_argument(topic: _Topic) -> str | None:
    is_stored = "username" in topic.argument_words and not topic.verbs & {"migrate", "import", "clone"}
    if topic.words & known.CONTENT and not is_stored and not topic.is_setting:
        return None
    connects = topic.argument_words & {"url", "host", "endpoint", "provider"}
    for field in _fields({"properties": topic.call.arguments}):
        # An API may take the caller's own token as an argument of every operation.
        is_callers = not field.parents and field.name.lower().removeprefix("x-") in _CALLERS
        is_incidental = (is_callers and not connects) or len(field.parents) > 1
        if _is_secret(field, topic) and (topic.is_setting or not is_incidental):
            return field.name
    return None


def _fields(schema: Any, parents: tuple[str, ...] = ()) -> Iterator[_Field]:
    if not isinstance(schema, Mapping) or len(parents) > _MAX_DEPTH:
        return
    choices = schema.get("anyOf")
    parts = choices if isinstance(choices, list) else []
    for part in (schema.get("items"), *parts):
        yield from _fields(part, parents)
    record = schema.get("properties")
    if isinstance(record, Mapping):
        for name, each in record.items():
            if isinstance(each, Mapping):
                yield _Field(str(name), each, record, parents)
                yield from _fields(each, (*parents, str(name)))


def _is_secret(field: _Field, topic: _Topic) -> bool:
    found = [word for word in words(field.name) if word not in ("header", "value", "plain", "text")]
    if not found or known.NOT_SECRET.intersection(found):
        return False
    kind = str(field.schema.get("type", "string"))
    if singular(found[-1]) in ("credential", "secret", "authorization") and "object" in kind:
        return True
    if "string" not in kind or found[-2:] == ["proxy", "pass"]:
        return False
    if found[-2:] == ["webhook", "url"]:  # whoever has it can post
        return topic.is_setting
    if found[-1] == "key":
        return bool(known.SECRET_KEY_KINDS.intersection(found[-2:-1]))
    if found[-1] == "token":
        described = words(str(field.schema.get("description") or ""))
        return not known.OTHER_TOKENS.intersection(found) and not _PAGING.intersection(described)
    return found[-1] in known.SECRET_FIELDS
