"""Finds credentials in text, to report them and to keep them out of every report."""

import re
from collections.abc import Iterator
from itertools import islice

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.masking import HIDDEN as HIDDEN
from lzcres_cli.core.masking import conceal as conceal
from lzcres_cli.core.masking import map_strings as map_strings
from lzcres_cli.core.masking import mask as mask
from lzcres_cli.core.masking import masked as masked
from lzcres_cli.core.masking import unescape

_TOKEN = (
    r"(?a)(?<![A-Za-z0-9_-])(?:sk-[A-Za-z0-9_-]{24,200}|gh[pousr]_[A-Za-z0-9]{30,200}|github_pat_\w{30,200}"
    r"|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|xox[abp]-[\w-]{20,200}|glpat-[\w-]{20,200}"
    r"|eyJ[\w-]{10,500}\.eyJ[\w-]{10,2000}\.[\w-]{20,1000})"
)
_TOKEN_SIGNS = ("sk-", "gh", "github_pat_", "AKIA", "AIza", "xox", "glpat-", "eyJ")
_TOKEN_BYTES = bytes(code < 128 and (chr(code).isalnum() or chr(code) in "_-") for code in range(256))
_KEY_BLOCK = re.compile(r"(?<=PRIVATE )KEY-----\s{1,20}([A-Za-z0-9+/=]{40,200})")
_URL_PASSWORD = r"://[\w.%+-]{1,64}:([^\s/]{3,128})@"
# `dXNlc` is how examples such as `user:password` start in Base64.
_AUTHORIZATION = r"""Authorization["']?: ["']?(?:Basic|Token) (?!dXNlc)([A-Za-z0-9+/=_-]{16,500})"""
_COMMAND_PASSWORD = (
    r"(?:sshpass -p ?|curl [^\n]{0,200}?(?:-u|--user) ['\"]?[\w.@-]{1,64}:)['\"]?([^\s'\"`]{4,128})"
)
_BY_SIGN = (
    ("@", _URL_PASSWORD),
    ("pass -p", _COMMAND_PASSWORD),
    ("curl ", _COMMAND_PASSWORD),
    ("Authorization", _AUTHORIZATION),
)
_KEY_WORDS = ("secret", "token", "key", "ticket", "bearer", "密钥")
_WORDS = ("passw", "密码", "口令", *_KEY_WORDS)
# `page_token`, Feishu's `app_token` and most things called `key` are ids, not credentials.
_ID_TOKEN = r"(?:app|page|next|file|doc|node|folder|sheet|wiki|obj|parent|sync|publickey)[_-]?$"
_SECRET_KEY = r"(?:api|access|secret|private)[_ -]?$"
_ASSIGNED = re.compile(
    r"""(?i:ord|d)?["'`*]{0,3} ?(?:[:=：|]|是|为) {0,3}["'`*]{0,3} ?([!#-&(-_a-~]{4,500})"""
)
_BEARER = re.compile(r" ([A-Za-z0-9._~+/=%-]{16,500})")
_PLACEHOLDER = (
    r"(?i)[<>{}()\[\]|]|^[$%/~.\\]|\*\*|\.\.\.|://|xxx|your|example|sample|dummy|fake|placeholder|redacted"
    r"|abcdef|1234567|0000|^(?:base|aes|sha|md|utf|rsa|argon|pbkdf|oauth)-?[0-9]+(?:-?[a-z]{1,3})?$"
    r"|^(?:my|new|old|test|demo|user|owner|super|secure|strong|change|me|pass|word|secret|token|key|abc|[\W\d_])++$"
)
# What a report hides. It is wider than what is reported: hiding too much costs little.
_LABELLED = (
    r"(?i)(?:pass(?:word|wd)?|pwd|secret|token|ticket|_key|apikey|密码|口令|密钥)"
    r"""["'`*]{0,3} ?[:=：] {0,3}["'`]?"""
    r"(?![$<{\[]|[a-z]+[ .,])([!-~]{6,500})"
)
_TYPE_WORDS = ("string", "required", "optional", "false", "boolean", "hidden", "empty", "secret", "input")
_ASCII_LOWER = {code: code + 32 for code in range(65, 91)}


def _occurrences(text: str, words: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    """`str.find` is many times faster than an alternation over a whole file."""
    for word in words:
        at = text.find(word)
        while at >= 0:
            yield word, at
            at = text.find(word, at + 1)


def _real(value: str, least: int) -> bool:
    """Neither a placeholder nor a word or a name from code."""
    if len(value) < least:
        return False
    mixed = re.search(r"[0-9]", value) and re.search(r"[A-Za-z]", value)
    named = re.fullmatch(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+", value)
    return bool(mixed) and not named and not re.search(_PLACEHOLDER, value)


def _is_password(value: str, in_ticks: bool) -> bool:
    """In prose, `password: `word`` gives a password even if it is all letters or all digits."""
    word = in_ticks and re.fullmatch(r"[a-z]{5,}|[0-9]{6,}", value) and value not in _TYPE_WORDS
    return bool(word and not re.search("pass|xxx|your", value)) or _real(value, 6)


def _by_form(text: str) -> Iterator[tuple[int, int]]:
    """Credentials that look like nothing else."""
    # Most text has no long token in it, and one pass over its bytes shows that.
    if b"\1" * 20 in text.encode(errors="replace").translate(_TOKEN_BYTES):
        for _sign, at in _occurrences(text, _TOKEN_SIGNS):
            if (match := re.compile(_TOKEN).match(text, at)) and _real(re.sub("[._]", "-", match[0]), 20):
                yield match.span()
    for sign, pattern in _BY_SIGN:
        if sign in text:
            yield from (match.span(1) for match in re.finditer(pattern, text) if _real(match[1], 6))


def _by_label(text: str) -> Iterator[tuple[int, int]]:
    """Values that follow a word such as `password`."""
    lower = text.lower()
    if len(lower) != len(text):  # a few letters change length, which would shift the offsets
        lower = text.translate(_ASCII_LOWER)
    for word, at in islice(_occurrences(lower, _WORDS), 20_000):  # more than any real file has
        if word == "key" and (block := _KEY_BLOCK.match(text, at)):
            yield block.span(1)
        elif match := (_BEARER if word == "bearer" else _ASSIGNED).match(text, at + len(word)):
            before, value = lower[max(0, at - 15) : at], match[1].rstrip(",;.*\\")
            if (word == "token" and re.search(_ID_TOKEN, before)) or (
                word == "key" and not re.search(_SECRET_KEY, before)
            ):
                continue
            if "..." in match[1]:
                continue  # truncated for display
            in_ticks = text[match.start(1) - 1] == "`" == text[match.end(1) : match.end(1) + 1]
            if _real(value, 16) if word in _KEY_WORDS else _is_password(value, in_ticks):
                yield match.start(1), match.start(1) + len(value)


def find_secrets(text: str) -> list[tuple[int, int]]:
    """Where each likely credential starts and ends."""
    return sorted(dict([*_by_form(text), *_by_label(text)]).items())


def redact(text: str) -> str:
    """The same text, at the same length, with stars for each credential."""
    labelled = (
        match.span(1) for pattern in (_LABELLED, _URL_PASSWORD) for match in re.finditer(pattern, text)
    )
    for start, end in [*find_secrets(text), *labelled]:
        text = text[:start] + "*" * (end - start) + text[end:]
    return text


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
