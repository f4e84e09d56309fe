"""The app's secrets: puts them into credentials, and keeps them out of everything else."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, Self, TypeVar, cast
from urllib.parse import quote

from lzcres_cli.core import jsontext
from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.masking import conceal
from lzcres_cli.core.secrets import HIDDEN, map_strings, mask, reject_mask
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.placeholders import SECRET_VARIABLES, USER, fill, placeholders_in

T = TypeVar("T")
_UNSET = "<no value>"  # what a manifest's template gives for a deploy parameter that was left out
_SHORT = 8  # bytes
_SHORTEST_FORM = 4  # of an encoded secret; anything shorter would match unrelated text
_LINE_BREAKS = r"(?:\s|\\+[nr])*+"
_BASE64_SIGNS = {"+": r"(?:[+-]|%2[Bb]|\\u002[Bb])", "/": r"(?:\\*/|_|%2[Ff])"}
_ENCODED_TEXT = re.compile(r"(?:[\w+/-]{60,76}\r?\n)*[\w+/-]+={0,2}", re.ASCII)


class Secrets:
    """The value of each secret that is set, by its placeholder."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {name: value for name, value in values.items() if value}
        texts = [text for value in self._values.values() for text in (value, _password(value))]
        self._secrets = [_Secret(text) for text in texts if text]

    @classmethod
    def from_environment(cls, environ: Mapping[str, str]) -> Self:
        values = {}
        for name, variable in SECRET_VARIABLES.items():
            value = environ.get(variable, "").strip()
            if not (value.isascii() and value.isprintable()):
                message = _(
                    "{variable!s} contains a line break, or a character that is not ASCII.", variable=variable
                )
                raise UsageError(message, _("Copy the token from the app again."))
            if value != _UNSET:
                conceal(value)
                values[name] = value
        return cls(values)

    def missing(self, file: ServerFile) -> list[CheckFailed]:
        """A problem for each secret that the file uses, and that is not set."""
        return [
            CheckFailed(
                _("{variable!s} is not set, so calls are made without a token.", variable=variable),
                _("Set it to the app's token."),
            )
            for name, variable in SECRET_VARIABLES.items()
            if file.uses(name) and name not in self._values
        ]

    def can_fill(self, template: str) -> bool:
        return placeholders_in(template) <= {USER, *self._values}

    def fill(self, template: str, user: str) -> str:
        return fill(template, self._values | {USER: user})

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
        text = data.replace(b"\0", b"").decode("latin-1")  # without zeros, UTF-16 reads like ASCII
        return self.hide(text) != text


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
