"""YAML scalars, typed as js-yaml 4 types them, because the official builder reads with it."""

import json
import math
import re
from dataclasses import dataclass

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_RADIX = re.compile(r"[-+]?0(?:b[01]+|o[0-7]+|x[0-9a-fA-F]+)")
_MINUS_ZERO = re.compile(r"-0[box]?0+")
_INTEGER = re.compile(r"[-+]?[0-9]+")
_FLOAT = re.compile(r"(?:[-+]?[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SPECIAL = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_TIMESTAMP = re.compile(
    r"[0-9]{4}-(?:[0-9]{2}-[0-9]{2}|[0-9]{1,2}-[0-9]{1,2}(?:[Tt]|[ \t]+)[0-9]{1,2}:[0-9]{2}:[0-9]{2}"
    r"(?:\.[0-9]*)?(?:[ \t]*(?:Z|[-+][0-9]{1,2}(?::[0-9]{2})?))?)"
)
# Strings in js-yaml, but other types in the YAML 1.1 parsers that some agents use.
_OLD_YAML = r"(?i:y|n|yes|no|on|off)|=|<<|[-+]?[0-9][0-9_:]*(?:\.[0-9_]*)?|[-+]?0[xb][0-9a-fA-F_]+"
_PLAIN = r"(?:[^\W_]|[./_])(?:[^\s:#]|:(?=[^\s])|(?<! )#| (?=[^\s#]))*"
_ESCAPED = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]"


@dataclass(frozen=True, slots=True)
class Timestamp:
    """An unquoted date. It is kept as text, because invalid dates such as `2026-13-45` also match."""

    text: str

    def __str__(self) -> str:
        return self.text


Scalar = str | int | float | bool | Timestamp | None


def typed(text: str) -> Scalar:
    """The value of an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _MINUS_ZERO.fullmatch(text):
        return -0.0
    if _RADIX.fullmatch(text):
        number = int(text, 0)
        return text if number.bit_length() > 1023 else _exact(number)
    if _FLOAT.fullmatch(text):
        real = float(text)
        if math.isinf(real):
            return text
        return _exact(int(real)) if _INTEGER.fullmatch(text) else real
    if _SPECIAL.fullmatch(text):
        return float(text.replace(".", ""))
    return Timestamp(text) if _TIMESTAMP.fullmatch(text) else text


def _exact(number: int) -> int | float:
    """Round a large integer as JavaScript does, which has only doubles."""
    return number if abs(number) <= 2**53 else float(number)


def js_string(value: Scalar) -> str:
    """Convert a value to text as the builder does: `1.0` becomes `1`."""
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            return json.dumps(value)
        if value == 0 or 1e-6 <= abs(value) < 1e21:
            from decimal import Decimal  # slow to import, and few values are fractions

            return format(Decimal(repr(value + 0.0)).normalize(), "f")
        return re.sub(r"e([-+])0", r"e\1", repr(value))
    return str(value)


def double_quoted(text: str) -> str:
    return re.sub(_ESCAPED, lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


def yaml_string(text: str) -> str:
    """Format `text` as a one-line value that all YAML parsers read back alike, quoted only if needed."""
    bare = re.fullmatch(_PLAIN, text) and text.isprintable() and not re.fullmatch(_OLD_YAML, text)
    return text if bare and isinstance(typed(text), str) else double_quoted(text)
