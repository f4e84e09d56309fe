import pytest
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.mcp.protocol.javascript import javascript_error
from lzcres_cli.mcp.protocol.patterns import is_portable, unsupported_by_apis

PARTS = [
    *"a-^$|*+?(){}[].",
    *("(?:", "(?=", "(?<n>", "(?P<n>", "(?i)", "{2}", "{2,1}", "{,2}", "[a-z]", "[^", r"\p{L}"),
    *(r"\w", r"\b", r"\-", r"\_", r"\Z", r"\1", r"\x41", r"\u4e00", r"\uD83D", r"\uDE00", "\\"),
]


@pytest.mark.parametrize(
    ("pattern", "part"),
    [
        (r"^\p{Foo}+$", r"\p{Foo}"),
        (r"\p{Han}", r"\p{Han}"),
        (r"^\x41[\w-.]+$", r"[\w-.]"),
        (r"^\d\-\d$", r"\-"),
        ("(?i)a", "(?i)"),
        ("(?P<name>a)", "(?P"),
        ("(a", "(a"),
        (r"^\p{Script=Han}(?<n>a)\k<n>(?!b)$", None),
        ("\ud800", None),
        pytest.param("a|" * 1_000_000, None, id="too long to compile safely"),
    ],
)
def test_what_javascript_cannot_compile(pattern, part):
    assert javascript_error(pattern) == part


@pytest.mark.parametrize(
    ("pattern", "part"),
    [
        ("^(?!x)", "(?!"),
        (r"(a)\1", r"\1"),
        (r"[a\p{L}]", r"\p{L}"),
        ("[[:alpha:]]", "["),
        (r"[(?=\[]\\1\(?=", None),
    ],
)
def test_what_model_apis_reject(pattern, part):
    assert unsupported_by_apis(pattern) == part


@pytest.mark.parametrize(
    "pattern",
    ["", r"^\d{4}-\d\d$", r"^[\w.\-]+@(?:a|b)*?$", r"^[^/]{1,}$", r"^[\u4e00-\u9fa5]+$", "^(是|否)$"],
)
def test_ordinary_patterns_are_portable(pattern):
    assert is_portable(pattern)


@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=5).map("".join), min_size=10))
def test_a_portable_pattern_is_accepted_everywhere(patterns):
    for pattern in patterns:
        for each in filter(is_portable, (pattern, f"[{pattern}]")):
            assert not javascript_error(each) and not unsupported_by_apis(each)
