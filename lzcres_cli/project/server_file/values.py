"""Reads values without raising. One of the wrong type counts as absent, and the checks report it."""

from lzcres_cli.formats.yaml.nodes import Node


def as_written(node: Node | None) -> str:
    """The text of a scalar, so that `1.10` stays `1.10`."""
    if node is None or node.text is None:
        return ""
    return node.string or node.raw


def text(node: Node, key: str) -> str:
    return as_written(node.get(key))


def texts(node: Node, key: str) -> list[str]:
    return [as_written(item) for item in node.items_at(key)]


def entries(node: Node, key: str) -> dict[str, Node]:
    child = node.get(key)
    return child.entries if child else {}


def text_entries(node: Node, key: str) -> dict[str, str]:
    return {name: as_written(child) for name, child in entries(node, key).items()}


def number(node: Node, key: str, default: float) -> float:
    child = node.get(key)
    return child.value if child and isinstance(child.value, int | float) else default


def flag(node: Node, key: str, default: bool) -> bool:
    child = node.get(key)
    return child.value is True if child else default
