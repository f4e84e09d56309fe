"""Servers send a result twice: as `structuredContent`, and as text for older clients."""

from collections.abc import Sequence

from lzcres_cli.core import jsontext
from lzcres_cli.mcp.protocol.messages import at
from lzcres_cli.mcp.protocol.numbers import exact


def is_repeated(structured: object, content: Sequence[object]) -> bool:
    """Whether the text blocks already hold this value. The Python SDK also wraps it in `result`."""
    texts = [text for block in content if isinstance(text := at(block, "text"), str)]
    if isinstance(structured, dict):  # our own notes have text blocks of their own
        structured = {key: value for key, value in structured.items() if not key.startswith("lzcres/")}
    wrapped = isinstance(structured, dict) and list(structured) == ["result"]
    inner = at(structured, "result") if wrapped else structured
    if any(_spells(text, value) for text in texts for value in (structured, inner)):
        return True
    return isinstance(inner, list) and 0 < len(inner) == len(texts) and all(map(_spells, texts, inner))


def _spells(text: str, value: object) -> bool:
    if text == value:
        return True
    try:
        parsed = jsontext.loads(text)
    except ValueError:
        return False
    return bool(parsed == value and exact(parsed) == exact(value))
