"""What a document says about authentication."""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from lzcres_cli.author.openapi.document import ApiDocument, Unsupported, mapping, sequence, string
from lzcres_cli.author.openapi.login import find_login
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.project.server_file.auth import Auth, Credential

_LOGIN_RANK = 4.5  # after any fixed token, and before sending the password with every call


class _Choice(NamedTuple):
    rank: int  # the lower, the better it suits one long-lived token
    credential: Credential


def credential_names(document: ApiDocument, auth: Auth) -> set[str]:
    """The lowercase names of the parameters that `auth` fills in, or that carry another credential."""
    names = [credential.parameter for credential in auth.credentials]
    names += [string(each.get("name")) for each in _schemes(document).values() if each.get("in") == "header"]
    return {name.lower() for name in names}


class Access(NamedTuple):
    """The `auth` and `login` of a server file."""

    auth: Auth
    login: JsonObject | None = None


def guess_access(document: ApiDocument) -> Access:
    """A fixed token if the document offers one, preferring the most used scheme. Otherwise a login."""
    if "x-jellyfin-version" in document.info:  # its document names the header, but not this format
        return Access(Auth((_authorization('MediaBrowser Token="{token}"'),)))
    default = sequence(document.root.get("security"))
    requirements = list(default)
    for operation in document.operations:
        requirements += sequence(operation.fields.get("security", default))
    uses = Counter(name for requirement in requirements for name in mapping(requirement))
    schemes = _schemes(document)
    choices = {name: choice for name, each in schemes.items() if (choice := _choice(each))}
    if not choices:
        return Access(Auth())
    logins = {name: find_login(document, schemes[name]) for name in choices}

    def preference(name: str) -> tuple[bool, float, int, str]:
        is_rare = uses[name] * 10 < max(uses.values(), default=0)
        rank = _LOGIN_RANK if logins[name] else choices[name].rank
        return is_rare, rank, -uses[name], str(choices[name].credential)

    best = min(choices, key=preference)
    credential = choices[best].credential
    if login := logins[best]:
        in_cookie = login["session"].startswith("cookie.")
        sent = credential._replace(value=credential.value.replace("{token}", "{session}"))
        return Access(Auth() if in_cookie else Auth((sent,)), login)
    # A requirement may name several schemes, which must all be sent.
    names = min((list(each) for each in map(mapping, requirements) if best in each), key=len, default=[best])
    return Access(
        Auth(_together([choices[name].credential for name in names if name in choices], credential))
    )


def _together(credentials: list[Credential], main: Credential) -> tuple[Credential, ...]:
    """Give each credential a secret of its own."""
    others = [each for each in credentials if each.name != main.name]
    if not others:
        return (main,)
    users = [each for each in (main, *others) if re.search(r"(?i)user|email|login|id$", each.name)][:1]
    keys = [each for each in (main, *others) if each not in users]
    secrets = dict.fromkeys(users, "{username}") | dict(zip(keys, ("{token}", "{password}"), strict=False))
    return tuple(
        each._replace(value=each.value.replace("{token}", secret)) for each, secret in secrets.items()
    )


def _schemes(document: ApiDocument) -> dict[str, JsonObject]:
    root = document.root
    written = mapping(root.get("components")).get("securitySchemes") or root.get("securityDefinitions")
    schemes = {}
    for name, scheme in mapping(written).items():
        with suppress(Unsupported):
            schemes[name] = document.resolve(scheme)
    return schemes


def _choice(scheme: JsonObject) -> _Choice | None:
    kind = string(scheme.get("type"))
    name = string(scheme.get("name"))
    if "basic" in (kind, string(scheme.get("scheme")).lower()):
        return _Choice(5, _authorization("Basic {basic}"))
    if kind in ("http", "oauth2", "openIdConnect"):
        return _Choice(2, _authorization("Bearer {token}"))
    if kind.lower() != "apikey" or not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        return None
    if scheme.get("in") == "query":
        return _Choice(4, Credential("query", name, "{token}"))
    if scheme.get("in") == "cookie":
        return _Choice(6, Credential("header", "Cookie", name + "={token}"))
    if name.lower() == "authorization":
        stated = re.search(r"""["'`](Bearer|[Tt]oken|ApiKey)\b""", string(scheme.get("description")))
        prefix = stated[1] if stated else "Bearer"
        return _Choice(1, _authorization(prefix + " {token}"))
    is_named_like_a_key = re.search(r"(?i)key|token|auth|secret", name)
    return _Choice(0 if is_named_like_a_key else 7, Credential("header", name, "{token}"))


def _authorization(value: str) -> Credential:
    return Credential("header", "Authorization", value)
