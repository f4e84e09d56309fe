"""Finds what looks like a credential in text.

Every credential comes with a sign, such as `ghp_` or `password`. A skill can have megabytes of text,
so the signs are found first, and the patterns that judge a value run only there.
"""

import re
from collections.abc import Iterable, Iterator

_MAX_LABELS = 20_000  # of one kind; more than any real file has
URL_PASSWORD = re.compile(r"://[\w.%+-]{1,64}:([^\s/]{3,128})@")

# Tokens that look like nothing else.
_TOKEN_SIGNS = (
    "sk-", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "akia", "aiza", "xox", "eyj",
)  # fmt: skip
_TOKEN = (
    r"(?a)(?<![A-Za-z0-9_-])(?:sk-[A-Za-z0-9_-]{24,200}|gh[pousr]_[A-Za-z0-9]{30,200}|github_pat_\w{30,200}"
    r"|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|xox[abp]-[\w-]{20,200}|glpat-[\w-]{20,200}"
    r"|eyJ[\w-]{10,500}\.eyJ[\w-]{10,2000}\.[\w-]{20,1000})"
)

# Passwords in a command or a header. `dXNlc` is how examples such as `user:password` start in Base64.
_PASSWORD = r"""['"]?([^\s'"`]{4,128})"""
_IN_COMMANDS = {
    "sshpass": rf"sshpass -p ?{_PASSWORD}",
    "curl ": rf"""curl [^\n]{{0,200}}?(?:-u|--user) ['"]?[\w.@-]{{1,64}}:{_PASSWORD}""",
    "authorization": r"""Authorization["']?: ["']?(?:Basic|Token) (?!dXNlc)([A-Za-z0-9+/=_-]{16,500})""",
}

# Values that follow a label.
_PASSWORD_LABELS = ("passw", "密码", "口令")
_LABELS = (*_PASSWORD_LABELS, "secret", "token", "key", "ticket", "bearer", "密钥")
_ASSIGNED = re.compile(
    r"""(?i:ord|d)?["'`*]{0,3} ?(?:[:=：|]|是|为) {0,3}["'`*]{0,3} ?([!#-&(-_a-~]{4,500})"""
)
_BEARER = re.compile(r" ([A-Za-z0-9._~+/=%-]{16,500})")
_KEY_BLOCK = re.compile(r"(?<=PRIVATE )KEY-----\s{1,20}([A-Za-z0-9+/=]{40,200})")
# `page_token`, Feishu's `app_token` and most things called `key` are ids, not credentials.
_ID_TOKEN = r"(?:app|page|next|file|doc|node|folder|sheet|wiki|obj|parent|sync|publickey)[_-]?$"
_SECRET_KEY = re.compile(r"(?:api|access|secret|private)[_ -]?$")

# Values that are no credentials.
_PLACEHOLDER = (
    r"(?i)[<>{}()\[\]|]|^[$%/~.\\]|\*\*|\.\.\.|://|xxx|your|example|sample|dummy|fake|placeholder|redacted"
    r"|abcdef|1234567|0000|^(?:base|aes|sha|md|utf|rsa|argon|pbkdf|oauth)-?[0-9]+(?:-?[a-z]{1,3})?$"
    r"|^(?:my|new|old|test|demo|user|owner|super|secure|strong|change|me|pass|word|secret|token|key|abc|[\W\d_])++$"
)
_NAME_IN_CODE = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+"
_TYPE_WORDS = ("string", "required", "optional", "false", "boolean", "hidden", "empty", "secret", "input")


class _WordFinder:
    """Finds lowercase words in any case, much faster than one pattern for all of them would.

    `re` skips quickly to the first character of a pattern. So words that share a rare letter are one
    pattern, which starts with that letter and looks behind it: `k(?:(?<=tok)en()|(?<=k)ey())`.
    """

    _RARE_LETTERS = "kzxjwgbch"

    def __init__(self, words: Iterable[str]) -> None:
        self._others = []
        by_letter: dict[str, list[str]] = {}
        for word in words:
            if letter := next((letter for letter in self._RARE_LETTERS if letter in word), None):
                by_letter.setdefault(letter, []).append(word)
            else:
                self._others.append(word)
        self._patterns = [(self._pattern(letter, group), group) for letter, group in by_letter.items()]

    @staticmethod
    def _pattern(letter: str, words: list[str]) -> re.Pattern[bytes]:
        branches = []
        for word in words:
            before, _letter, after = word.partition(letter)
            branches.append(f"(?<={before}{letter}){after}()")  # the empty group says which word it was
        return re.compile(f"{letter}(?:{'|'.join(branches)})".encode())

    def offsets(self, text: str) -> dict[str, list[int]]:
        """Where each word that the text has starts."""
        found: dict[str, list[int]] = {}
        lower = text.encode("ascii", "replace").lower()  # one byte for each character, so offsets stay
        for pattern, words in self._patterns:
            for match in pattern.finditer(lower):
                word = words[(match.lastindex or 0) - 1]
                found.setdefault(word, []).append(match.end() - len(word))
        for word in self._others:
            if word[0] in text:
                found[word] = [match.start() for match in re.finditer(word, text)]
        return found


_SIGNS = _WordFinder([*_TOKEN_SIGNS, *_IN_COMMANDS, *_LABELS])


def find_secrets(text: str) -> list[tuple[int, int]]:
    """Where each likely credential starts and ends."""
    signs = _SIGNS.offsets(text)
    ends = dict(_by_form(text, signs))
    for label in _LABELS:
        for offset in signs.get(label, [])[:_MAX_LABELS]:
            if value := _after_label(text, label, offset):
                start, end = value
                ends[start] = end
    return sorted(ends.items())


def _by_form(text: str, signs: dict[str, list[int]]) -> Iterator[tuple[int, int]]:
    for sign in _TOKEN_SIGNS:
        for offset in signs.get(sign, []):
            match = re.compile(_TOKEN).match(text, offset)
            if match and _is_real(re.sub("[._]", "-", match[0]), 20):
                yield match.span()
    if "@" in text:
        yield from (match.span(1) for match in URL_PASSWORD.finditer(text) if _is_real(match[1], 6))
    for sign, pattern in _IN_COMMANDS.items():
        for offset in signs.get(sign, []):
            match = re.compile(pattern).match(text, offset)
            if match and _is_real(match[1], 6):
                yield match.span(1)


def _after_label(text: str, label: str, offset: int) -> tuple[int, int] | None:
    """The credential that follows a word such as `password`, if there is one."""
    if label == "key" and (block := _KEY_BLOCK.match(text, offset)):
        return block.span(1)
    pattern = _BEARER if label == "bearer" else _ASSIGNED
    match = pattern.match(text, offset + len(label))
    if match is None or "..." in match[1]:  # truncated for display
        return None
    before = text[max(0, offset - 15) : offset].lower()
    if label == "token" and re.search(_ID_TOKEN, before):
        return None
    if label == "key" and not _SECRET_KEY.search(before):
        return None
    start, end = match.span(1)
    value = match[1].rstrip(",;.*\\")
    if label in _PASSWORD_LABELS:
        in_backticks = text[start - 1] == "`" and text.startswith("`", end)
        is_secret = _is_real(value, 6) or (in_backticks and _is_simple_password(value))
    else:
        is_secret = _is_real(value, 16)
    return (start, start + len(value)) if is_secret else None


def _is_real(value: str, min_length: int) -> bool:
    """Whether a value is neither a placeholder nor a word or a name from code."""
    if len(value) < min_length or not re.search("[0-9]", value) or not re.search("[A-Za-z]", value):
        return False
    return not re.fullmatch(_NAME_IN_CODE, value) and not re.search(_PLACEHOLDER, value)


def _is_simple_password(value: str) -> bool:
    """Prose that sets a value in backticks gives a password even if it is all letters or all digits."""
    if value in _TYPE_WORDS or re.search("pass|xxx|your", value):
        return False
    return bool(re.fullmatch("[a-z]{5,}|[0-9]{6,}", value))
