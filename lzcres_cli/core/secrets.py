"""Finds credentials in text, to report them and to keep them out of every report."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice, takewhile
from typing import Any, TypeVar, cast

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _

HIDDEN = "[lzcres:hidden-secret]"  # the mask in what a model reads, which must not pass for data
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
# One character as a URL, HTML, JSON or JavaScript escapes it, once or several times.
_ESCAPE = (
    r"%(?:25){0,3}(?P<percent>[0-9a-fA-F]{2})|&(?:amp;){0,3}(?P<entity>#?[0-9A-Za-z]{1,16};)"
    r"""|\\++(?:(?:u00|x)(?P<hex>[0-9a-fA-F]{2})|(?P<plain>[/"']))?"""
)
_WORD_CHARACTER = re.compile(r"(?a)\w")
# An escape or a colour code ends in a letter or a digit, but is no part of the word after it.
_ESCAPE_END = re.compile(r"(?:\\[bfnrt]|\\u[0-9a-fA-F]{4}|\[[0-9;]*m)\Z")
T = TypeVar("T")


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


def map_strings(value: T, change: Callable[[str], str]) -> T:
    """A copy of a JSON value with `change` applied to each string and key."""
    item: Any = value
    if isinstance(item, dict):
        item = {map_strings(key, change): map_strings(child, change) for key, child in item.items()}
    elif isinstance(item, list | tuple):
        item = [map_strings(child, change) for child in item]
    elif isinstance(item, str):
        item = change(item)
    return cast(T, item)


def mask(value: T, secrets: Collection[str], *, truncated: bool = False, replacement: str = "***") -> T:
    """Replace known secrets, plain or escaped, in a text or in the strings of a JSON value.

    Mask before serialising or truncating. With `truncated`, the start of a secret is masked too.
    For a model, use `HIDDEN` as the replacement, and pass its arguments to `reject_mask`.
    """
    longest_first = sorted(secrets, key=len, reverse=True)
    forms = dict.fromkeys(
        form for each in longest_first for form in (each.replace("+", " "), _unescape(each))
    )

    def mask_text(text: str) -> str:
        spans = [span for secret in longest_first for span in _spans(text, secret, truncated=False)]
        unescaped = _unescape(text)
        if escaped := [span for form in forms for span in _spans(unescaped, form, truncated)]:
            offsets = _offsets(text)
            spans += [(offsets[start], offsets[end]) for start, end in escaped]
        return _hide(text, spans, replacement)

    return map_strings(value, mask_text) if forms else value


def reject_mask(arguments: object) -> None:
    """Raise CheckFailed if a call would write the mask back in place of the secret."""

    def check(text: str) -> str:
        if HIDDEN.strip("[]") in _unescape(text):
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


def _could_be_a_word(secret: str) -> bool:
    """Whether a secret could be a part of other text by chance, as `admin` is of `administrator`."""
    return len(secret) < 8 or secret.isdigit() or (secret.isalpha() and len(secret) < 16)


def _spans(text: str, secret: str, truncated: bool) -> Iterator[tuple[int, int]]:
    needle, end = secret[:6] if truncated else secret, 0
    while needle and (start := text.find(needle, end)) >= 0:
        end = start + sum(takewhile(bool, map(str.__eq__, secret, text[start : start + len(secret)])))
        found = end == len(text) or end - start >= min(12, len(secret))
        if found and not (_could_be_a_word(secret) and _splits_a_word(text, start, end)):
            yield start, end
        else:
            end = start + 1


def _splits_a_word(text: str, start: int, end: int) -> bool:
    def joined(at: int) -> bool:
        pair = text[max(0, at - 1) : at + 1]
        if text[start:end].isdigit() and end - start >= 8:  # only a longer number has these digits by chance
            return len(pair) == 2 and pair.isdigit()
        return len(_WORD_CHARACTER.findall(pair)) == 2

    return joined(end) or (joined(start) and not _ESCAPE_END.search(text[max(0, start - 16) : start]))


def _hide(text: str, spans: list[tuple[int, int]], replacement: str) -> str:
    parts = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:  # otherwise it overlaps the one before
            parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _character(escape: re.Match[str]) -> str:
    if escape["entity"]:
        from html import unescape

        return unescape("&" + escape["entity"])
    code = escape["percent"] or escape["hex"]
    return chr(int(code, 16)) if code else escape["plain"] or "\\"


def _unescape(text: str) -> str:
    if "%" in text or "&" in text or "\\" in text:
        text = re.sub(_ESCAPE, _character, text)
    return text.replace("+", " ")  # form encoding mixes these two up


def _offsets(text: str) -> list[int]:
    """Where in `text` each character of `_unescape(text)` starts, followed by the end of `text`."""
    offsets: list[int] = []
    done = 0
    for escape in re.finditer(_ESCAPE, text):
        offsets += range(done, escape.start() + len(_character(escape)))
        done = escape.end()
    return [*offsets, *range(done, len(text) + 1)]
