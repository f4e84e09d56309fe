"""Signs and verifies the identity that 99agent sends in the `_meta` of each tool call."""

import hashlib
import hmac
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import N_, _

META_KEY = "99agent/caller"
SECRET_VARIABLE = "LZCRES_IDENTITY_SECRET"
KINDS = ("user", "visitor")
_VERSION = 1
_LIFETIME_MS = 300_000
_CLOCK_SKEW_MS = 60_000
_SIGNED = ("v", "kind", "id", "uid", "role", "issuedAt", "expiresAt")
_REASONS = {
    "missing": N_("The call has no `99agent/caller` in its `_meta`."),
    "malformed": N_("A field of `99agent/caller` is absent or has an invalid value."),
    "expired": N_("It is more than five minutes old, or the two clocks differ."),
    "unsigned": N_("Set `identitySecret` for this server in 99agent."),
    "bad-signature": N_("It was changed, or signed with another secret."),
}


@dataclass(frozen=True, slots=True)
class Caller:
    """The 99agent user or visitor who made a call. `kind` and `id` together identify them."""

    kind: str  # "user" or "visitor"
    id: str
    uid: str | None = None
    role: str | None = None


class InvalidCaller(CheckFailed):
    """The identity cannot be trusted. `reason` is the word that 99agent's own verifier gives."""

    def __init__(self, reason: str) -> None:
        message = _(
            "Invalid caller identity ({reason!s}). {detail!s}", reason=reason, detail=_(_REASONS[reason])
        )
        super().__init__(message)
        self.reason = reason


def caller_meta(caller: Caller, secret: str | None = None, *, now: float | None = None) -> dict[str, Any]:
    """The `_meta` that 99agent sends for this caller. It is signed only if there is a secret."""
    issued = _milliseconds(now)
    identity = {key: value for key, value in asdict(caller).items() if value}
    fields = {"v": _VERSION, **identity, "issuedAt": issued, "expiresAt": issued + _LIFETIME_MS}
    if secret and secret.strip():
        fields["signature"] = _signature(fields, secret)
    return {META_KEY: fields}


def verify_caller(meta: Mapping[str, Any] | None, secret: str, *, now: float | None = None) -> Caller:
    """Return the caller from a call's whole `_meta`, if 99agent signed it with `secret` and it is current.

    Otherwise raise `LzcresError`, whose `reason` is `missing`, `malformed`, `expired`, `unsigned` or
    `bad-signature`. `now` is in seconds since 1970, as from `time.time()`.
    """
    if not (secret and secret.strip()):  # anyone could sign with an empty key
        raise UsageError(_("The secret for verifying callers is empty."))
    fields = meta.get(META_KEY) if isinstance(meta, Mapping) else meta
    if fields is None:
        raise InvalidCaller("missing")
    if not isinstance(fields, Mapping) or not _is_well_formed(fields):
        raise InvalidCaller("malformed")
    if not fields["issuedAt"] - _CLOCK_SKEW_MS <= _milliseconds(now) <= fields["expiresAt"]:
        raise InvalidCaller("expired")
    signature = fields.get("signature")
    if not signature or not isinstance(signature, str):
        raise InvalidCaller("unsigned")
    if not signature.isascii() or not hmac.compare_digest(signature, _signature(fields, secret)):
        raise InvalidCaller("bad-signature")
    return Caller(fields["kind"], fields["id"], fields.get("uid") or None, fields.get("role") or None)


def _is_well_formed(fields: Mapping[str, Any]) -> bool:
    numbers = (fields.get(key) for key in ("v", "issuedAt", "expiresAt"))
    return (
        all(type(number) in (int, float) and abs(number or 0) < 2**53 for number in numbers)
        and fields["v"] == _VERSION
        and fields.get("kind") in KINDS
        and all(isinstance(fields.get(key), str | None) for key in ("id", "uid", "role"))
        and bool(fields.get("id"))
    )


def _signature(fields: Mapping[str, Any], secret: str) -> str:
    text = "|".join(_as_javascript(fields.get(key)) for key in _SIGNED)
    key = secret.strip().encode(errors="surrogatepass")
    return hmac.new(key, text.encode(errors="surrogatepass"), hashlib.sha256).hexdigest()


def _as_javascript(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # some JSON readers give 1.0 for 1
        value = int(value)
    return "" if value is None else str(value)


def _milliseconds(now: float | None) -> int:
    return round((time.time() if now is None else now) * 1000)
