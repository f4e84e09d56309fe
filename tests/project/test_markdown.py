import pytest

from lzcres_cli.project.markdown import Fences


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("HERE\n```sh\nls\n```\n", None),
        ("```Sh\nHERE\n```\n", "sh"),
        ("```sh\r\nls\r\n```\r\nHERE", None),
        ("```sh\nls\n```\n~~~\nHERE\n~~~\n", ""),
        ("````markdown\n```sh\nls\n```\nHERE\n````\n", "markdown"),
        ("~~~text\n```\nHERE\n~~~\n", "text"),
        ("- ```sh\n  HERE\n  ```\n", "sh"),
        ("> ```sh\n> HERE\n> ```\n", "sh"),
        ("```sh\nHERE", "sh"),
        ("```a code span```\nHERE\n", None),
    ],
)
def test_finds_the_block_around_an_offset(text, language):
    fences = Fences(text)
    block = fences.block_at(text.index("HERE"))
    assert (block.language if block else None) == language
    assert fences.prose().find("HERE") == (text.index("HERE") if language is None else -1)
    assert len(fences.prose()) == len(text)


def test_ignores_fences_before_the_start():
    text = "```\n```sh\nls\n```\n"
    assert Fences(text, 4).blocks == [(4, len(text) - 1, "sh")]
