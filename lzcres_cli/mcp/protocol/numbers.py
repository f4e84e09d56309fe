"""Compares JSON numbers by the value that their digits spell, which a float may only approximate."""

import re
from fractions import Fraction
from typing import Any

_MODEST = re.compile(r"[-.0-9]{1,3000}([eE][-+]?[0-9]{1,3})?")  # a fraction spells out the exponent


def exact(value: Any) -> Any:
    """A copy of a JSON value, in which each float is an integer or a fraction."""
    if isinstance(value, dict):
        return {key: exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [exact(item) for item in value]
    if isinstance(value, float) and _MODEST.fullmatch(repr(value)):
        fraction = Fraction(repr(value))
        return fraction.numerator if fraction.denominator == 1 else fraction
    return value
