"""Aligned columns. rich has tables too, but importing it would slow every run."""

import shutil
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from lzcres_cli.cli.output import paint, unpainted
from lzcres_cli.core.masking import masked
from lzcres_cli.core.safe import printable, shorten, width


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(unpainted(text)))


def truncate(text: str, columns: int) -> str:
    text = masked(text)
    if width(text) <= columns:
        return text
    text = text[:columns]
    while text and width(text) > columns - 3:
        text = text[:-1]
    return text + "..."


def _widths(rows: Iterable[Sequence[str]]) -> list[int]:
    return [max(width(unpainted(cell)) for cell in column) for column in zip_longest(*rows, fillvalue="")]


def align(rows: Iterable[Sequence[str]], indent: str = "  ") -> list[str]:
    """One line for each row. Cells are ready to show, may be painted, and are never truncated."""
    rows = list(rows)
    widths = _widths(rows)
    return [(indent + "  ".join(map(pad, row, widths))).rstrip() for row in rows]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Outside text in a table that fits the terminal.

    The first column stays whole, to be copied. Without room for columns, the other cells go below it.
    """
    room = shutil.get_terminal_size((120, 0)).columns - 3
    cells = [headings]
    cells += [[printable(shorten(cell, 300)) for cell in row] for row in rows]
    first, *middle, _last = _widths(cells)
    widths = [first, *(min(columns, 36) for columns in middle)]
    widths.append(room - sum(widths) - 2 * len(widths))
    if widths[-1] >= 20:
        lines = align(list(map(truncate, row, widths)) for row in cells)
    else:
        lines = [f"  {headings[0]}"]
        for name, *others in cells[1:]:
            lines += [f"  {name}", *(f"    {truncate(cell, max(room - 2, 10))}" for cell in others if cell)]
    return "\n".join([paint(lines[0], "bold"), *lines[1:]])
