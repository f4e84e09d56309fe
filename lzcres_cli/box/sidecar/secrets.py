"""The app's secrets: puts them into credentials, and keeps them out of everything else."""

import base64
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, Self, TypeVar, cast
from urllib.parse import quote

from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _, listed, sentences
from lzcres_cli.core.masking import conceal
from lzcres_cli.core.secrets import HIDDEN, map_strings, mask, reject_mask
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.placeholders import (
    BASIC,
    PASSWORD,
    SECRET_VARIABLES,
    SESSION,
    TOKEN,
    USER,
    USERNAME,
    fill,
    parameter_id,
)

T = TypeVar("T")
_UNSET = "<no value>"  # what a manifest's template gives for a deploy parameter that was left out
_SHORT = 8  # bytes
_SHORTEST_FORM = 4  # of an encoded secret; anything shorter would match unrelated text
_KEPT_SESSIONS = 16
_PIECE = 1 << 19
_OVERLAP = 1 << 14
_LINE_BREAKS = r"(?:\s|\\+[nr])*+"
_BASE64_SIGNS = {"+": r"(?:[+-]|%2[Bb]|\\u002[Bb])", "/": r"(?:\\*/|_|%2[Ff])"}
_ENCODED_TEXT = re.compile(r"(?:[\w+/-]{60,76}\r?\n)*[\w+/-]+={0,2}", re.ASCII)


class Secrets:
    """The value of each secret that is set, by its placeholder."""

    def __init__(self, values: Mapping[str, str], server_id: str = "default") -> None:
        self._server_id = server_id
        self._values = {name: value for name, value in values.items() if value}
        token = self._values.get(TOKEN, "")
        password = self._values.get(PASSWORD, "")
        if password or USERNAME in self._values:
            pair = f"{self._values.get(USERNAME, '')}:{password}"
            self._values[BASIC] = base64.b64encode(pair.encode(errors="surrogateescape")).decode()
        texts = (token, _password(token), self._values.get(BASIC), password)  # the whole before its part
        self._entered = [_Secret(text) for text in texts if text]
        self._sessions: deque[_Secret] = deque(maxlen=_KEPT_SESSIONS)
        self._secrets = self._entered

    @classmethod
    def from_environment(cls, environ: Mapping[str, str], server_id: str = "default") -> Self:
        values = {}
        for name, variable in SECRET_VARIABLES.items():
            given = environ.get(variable, "")
            value = given.strip("\r\n") if name == PASSWORD else given.strip()
            # A token goes in a header, but a login can carry any name or password.
            if not value.isprintable() or (name == TOKEN and not value.isascii()):
                message = _(
                    "{variable!s} contains a line break, or a character that is not ASCII.", variable=variable
                )
                hint = _("Copy it from the app again, or leave it empty.")
                raise UsageError(message, sentences(hint, _where(server_id, [name])))
            if value != _UNSET:
                values[name] = value
                if name != USERNAME:
                    conceal(value)
        return cls(values, server_id)

    def where(self, names: Iterable[str]) -> str:
        """Says where a user enters these secrets."""
        return _where(self._server_id, names)

    def missing(self, file: ServerFile) -> list[CheckFailed]:
        """A problem for each secret that the file uses, and that is not set."""
        return [
            CheckFailed(
                _("{variable!s} is not set, so calls are made without it.", variable=SECRET_VARIABLES[name]),
                self.where([name]),
            )
            for name in file.secrets
            if name not in self._values and (file.uses(name) or BASIC not in self._values)
        ]

    def has(self, placeholders: set[str]) -> bool:
        return placeholders <= {USER, *self._values}

    def fill(self, template: str, user: str, session: str = "") -> str:
        return fill(template, self._values | {USER: user, SESSION: session})

    def add_session(self, text: str) -> None:
        """Mask what a login gave. Sessions expire, so only the latest are kept."""
        if len(text) >= _SHORTEST_FORM and all(text != each.text for each in self._sessions):
            conceal(text, renewed=True)
            self._sessions.append(_Secret(text))
            self._secrets = [*self._entered, *self._sessions]

    def hide(self, value: T, *, truncated: bool = False) -> T:
        """Mask each secret in a text or JSON value, whether it is plain, escaped, hex or Base64."""
        if not self._secrets:
            return value
        item: Any = value
        if isinstance(item, dict):
            item = {self.hide(key): self.hide(child) for key, child in item.items()}
        elif isinstance(item, list):
            item = [self.hide(child) for child in item]
        elif isinstance(item, str):
            for secret in self._secrets:  # a short secret could be a part of the mask itself
                item = HIDDEN.join(secret.hide(part, truncated) for part in item.split(HIDDEN))
        elif type(item) is int and any(str(item) == secret.text for secret in self._secrets):
            item = HIDDEN
        return cast(T, item)

    def hide_in_text(self, text: str, *, truncated: bool = False) -> str:
        """Like `hide`, but a text that is JSON stays valid JSON."""
        masked = self.hide(text, truncated=truncated)
        if masked == text:
            return text
        try:
            return jsontext.compact(self.hide(jsontext.loads(text)))
        except (ValueError, RecursionError):
            return masked

    def is_in(self, data: bytes) -> bool:
        for start in range(0, len(data), _PIECE):  # in pieces, since each step copies the text
            piece = data[start : start + _PIECE + _OVERLAP]
            text = piece.replace(b"\0", b"").decode("latin-1")  # without zeros, UTF-16 reads like ASCII
            if self.hide(text) != text or any(each.is_in_bytes(piece) for each in self._secrets):
                return True
        return False


def _where(server_id: str, names: Iterable[str]) -> str:
    return _(
        "On the box, enter {ids!s} in this app's deploy parameters, which you can open from the app list.",
        ids=listed(parameter_id(server_id, name) for name in names),
    )


class _Secret:
    """One secret, and the forms that it takes."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._data = text.encode(errors="replace")

    def hide(self, text: str, truncated: bool) -> str:
        text = mask(text, self._whole_forms, truncated=truncated, replacement=HIDDEN)
        if len(self._data) >= _SHORT:
            return self._encoded.sub(HIDDEN, text)
        # Its encoded forms can occur by chance, so look at what the text around them decodes to.
        return _ENCODED_TEXT.sub(self._hide_encoded, text) if self._encoded.search(text) else text

    def is_in_bytes(self, data: bytes) -> bool:
        """Whether `data` has a secret that is not ASCII, which `hide` would not see in Latin-1."""
        return not self.text.isascii() and self._data in data

    def _hide_encoded(self, match: re.Match[str]) -> str:
        decoded = _decoded(match[0]) if self._encoded.search(match[0]) else ""
        return match[0] if mask(decoded, [self.text]) == decoded else HIDDEN

    @cached_property
    def _whole_forms(self) -> set[str]:
        forms = {self.text, quote(self._data, safe=""), json.dumps(self.text)[1:-1]}
        if len(self._data) < _SHORT:
            encoded = (self._data.hex(), self._data.hex().upper(), base64.b64encode(self._data).decode())
            forms |= {form for form in encoded if len(form) >= _SHORTEST_FORM}
        return forms

    @cached_property
    def _encoded(self) -> re.Pattern[str]:
        forms = (self._data.hex(), self._data.hex().upper(), *_base64(self._data))
        return re.compile("|".join(_loose(form) for form in forms if form))


def check_not_masked(arguments: object) -> None:
    """Reject the mask in a call, also inside Base64, which is how many APIs take the content of a file."""

    def check(text: str) -> str:
        reject_mask(HIDDEN if _encoded_mask().search(text) else text)
        return text

    try:
        map_strings(arguments, check)
    except RecursionError:
        raise CheckFailed(_("The arguments are nested too deeply.")) from None


def _password(token: str) -> str:
    """The password in Basic credentials, which the API may repeat on its own."""
    with suppress(ValueError):
        token = base64.b64decode(token, validate=True).decode()
    return token.partition(":")[2]


def _decoded(text: str) -> str:
    """The text that this hex or Base64 encodes, or nothing."""
    with suppress(ValueError):
        return bytes.fromhex(text).decode()
    with suppress(ValueError):
        return base64.urlsafe_b64decode(text + "==").decode()
    return ""


def _base64(data: bytes) -> Iterator[str]:
    """The Base64 characters that depend only on `data`, for each offset it can have in a longer text."""
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + data).decode()
        yield encoded[(offset * 4 + 2) // 3 : (offset + len(data)) * 4 // 3]


def _loose(form: str) -> str:
    """A pattern for encoded text that may be escaped, or broken into lines."""
    return _LINE_BREAKS.join(_BASE64_SIGNS.get(char, char) for char in form)


@cache
def _encoded_mask() -> re.Pattern[str]:
    return re.compile("|".join(map(_loose, _base64(HIDDEN.encode()))))
