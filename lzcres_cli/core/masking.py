"""Masks the secrets that lzcres has been given, wherever text leaves the process.

Code that learns a secret calls `conceal`. After that, these mask it without being asked:

- everything in `cli/output.py`, and so every report and log line;
- `quoted`, `shorten` and `printable`, and so every field of a message, before they cut or escape it.

Code that writes a file, sends a reply, or cuts text in some other way calls `masked` itself.
"""

import re
import threading
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar, cast

HIDDEN = "[lzcres:hidden-secret]"  # the mask in what a model reads, which must not pass for data
_MAX_RENEWED = 64
# One character as a URL, HTML, JSON or JavaScript escapes it, once or several times.
_ESCAPE = (
    r"%(?:25){0,3}(?P<percent>[0-9a-fA-F]{2})|&(?:amp;){0,3}(?P<entity>#?[0-9A-Za-z]{1,16};)"
    r"""|\\++(?:(?:u00|x)(?P<hex>[0-9a-fA-F]{2})|(?P<plain>[/"']))?"""
)
_WORD_CHARACTER = re.compile(r"(?a)\w")
# An escape or a colour code ends in a letter or a digit, but is no part of the word after it.
_ESCAPE_END = r"(?:\\[bfnrt]|\\u[0-9a-fA-F]{4}|\[[0-9;]*m)\Z"
T = TypeVar("T")
_concealed: set[str] = set()
_renewed: dict[str, None] = {}  # oldest first
_lock = threading.Lock()


def conceal(secret: str, *, renewed: bool = False) -> None:
    """From now on, mask this text.

    A long run sees any number of secrets that are `renewed`, as tickets are, so only the latest are kept.
    """
    if not secret:
        return
    with _lock:
        if not renewed:
            _concealed.add(secret)
            return
        _renewed.pop(secret, None)
        _renewed[secret] = None
        if len(_renewed) > _MAX_RENEWED:
            del _renewed[next(iter(_renewed))]


def forget_secrets() -> None:
    with _lock:
        _concealed.clear()
        _renewed.clear()


def masked(value: T, *, truncated: bool = False, replacement: str = "***") -> T:
    """`mask`, with every secret that has been concealed."""
    if not (_concealed or _renewed):
        return value
    with _lock:
        secrets = {*_concealed, *_renewed}
    return mask(value, secrets, truncated=truncated, replacement=replacement)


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
    forms = dict.fromkeys(form for each in longest_first for form in (each.replace("+", " "), unescape(each)))

    def mask_text(text: str) -> str:
        # Text may be masked twice, and a short secret could be a part of the mask itself.
        *whole, last = text.split(HIDDEN)
        return HIDDEN.join([*(mask_part(part, False) for part in whole), mask_part(last, truncated)])

    def mask_part(text: str, truncated: bool) -> str:
        spans = [span for secret in longest_first for span in _spans(text, secret, truncated=False)]
        unescaped = unescape(text)
        if escaped := [span for form in forms for span in _spans(unescaped, form, truncated)]:
            offsets = _offsets(text)
            spans += [(offsets[start], offsets[end]) for start, end in escaped]
        return _hide(text, spans, replacement)

    return map_strings(value, mask_text) if forms else value


def _could_be_a_word(secret: str) -> bool:
    """Whether a secret could be a part of other text by chance, as `admin` is of `administrator`."""
    return len(secret) < 8 or secret.isdigit() or (secret.isalpha() and len(secret) < 16)


def _spans(text: str, secret: str, truncated: bool) -> Iterator[tuple[int, int]]:
    needle = secret[:6] if truncated else secret
    end = 0
    while needle and (start := text.find(needle, end)) >= 0:
        end = start + _shared_length(secret, text[start : start + len(secret)])
        found = end == len(text) or end - start >= min(12, len(secret))
        if found and not (_could_be_a_word(secret) and _splits_a_word(text, start, end)):
            yield start, end
        else:
            end = start + 1


def _shared_length(first: str, second: str) -> int:
    """The length of the start that two texts have in common."""
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))


def _splits_a_word(text: str, start: int, end: int) -> bool:
    def joined(at: int) -> bool:
        pair = text[max(0, at - 1) : at + 1]
        if text[start:end].isdigit() and end - start >= 8:  # only a longer number has these digits by chance
            return len(pair) == 2 and pair.isdigit()
        return len(_WORD_CHARACTER.findall(pair)) == 2

    return joined(end) or (joined(start) and not re.search(_ESCAPE_END, text[max(0, start - 16) : start]))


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
        import html  # its table of entities is slow to load

        return html.unescape("&" + escape["entity"])
    code = escape["percent"] or escape["hex"]
    return chr(int(code, 16)) if code else escape["plain"] or "\\"


def unescape(text: str) -> str:
    if "%" in text or "&" in text or "\\" in text:
        text = re.sub(_ESCAPE, _character, text)
    return text.replace("+", " ")  # form encoding mixes these two up


def _offsets(text: str) -> list[int]:
    """Where in `text` each character of `unescape(text)` starts, followed by the end of `text`."""
    offsets: list[int] = []
    done = 0
    for escape in re.finditer(_ESCAPE, text):
        offsets += range(done, escape.start() + len(_character(escape)))
        done = escape.end()
    return [*offsets, *range(done, len(text) + 1)]
