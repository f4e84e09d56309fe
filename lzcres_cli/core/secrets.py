"""Finds credentials in text, to report them and to keep them out of every report."""

import re
from typing import Any

from lzcres_cli.core.credentials import URL_PASSWORD, find_secrets
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.masking import HIDDEN as HIDDEN
from lzcres_cli.core.masking import conceal as conceal
from lzcres_cli.core.masking import map_strings as map_strings
from lzcres_cli.core.masking import mask as mask
from lzcres_cli.core.masking import masked as masked
from lzcres_cli.core.masking import unescape

# What a report hides. It is wider than what is reported: hiding too much costs little.
_LABELLED = (
    r"(?i)(?:pass(?:word|wd)?|pwd|secret|token|ticket|_key|apikey|密码|口令|密钥)"
    r"""["'`*]{0,3} ?[:=：] {0,3}["'`]?"""
    r"(?![$<{\[]|[a-z]+[ .,])([!-~]{6,500})"
)
_SECRET_KEY = r"(?i)(?:passw(?:or)?d|secret|api_?key|ticket|(?<!page)(?<!page_)(?<!progress)token)$"


def redact(text: str) -> str:
    """The same text, at the same length, with stars for each credential."""
    labelled = (
        match.span(1) for pattern in (_LABELLED, URL_PASSWORD) for match in re.finditer(pattern, text)
    )
    for start, end in [*find_secrets(text), *labelled]:
        text = text[:start] + "*" * (end - start) + text[end:]
    return text


def without_secret_values(value: Any) -> Any:
    """A JSON value with stars for each text whose key is named like a credential."""
    if isinstance(value, list):
        return [without_secret_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: "***" if isinstance(item, str) and re.search(_SECRET_KEY, key) else without_secret_values(item)
        for key, item in value.items()
    }


def reject_mask(arguments: object) -> None:
    """Raise CheckFailed if a call would write the mask back in place of the secret."""

    def check(text: str) -> str:
        if HIDDEN.strip("[]") in unescape(text):
            message = _(
                "An argument contains {mask!s}, which stands for a secret, so the tool did not run.",
                mask=f"`{HIDDEN}`",
            )
            hint = _(
                "It would overwrite the secret. Use a tool that changes only the fields that you send, "
                "and leave this one out. If there is none, ask the user to make the change in the app."
            )
            raise CheckFailed(message, hint)
        return text

    map_strings(arguments, check)
