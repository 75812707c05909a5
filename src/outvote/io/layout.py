"""Finding the table in a grid of text cells: its titles, its header and its empty rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.features.table.frames import plain_name
from outvote.features.table.schema import MAX_COLUMNS

HEAD_ROWS = 100
Row = Sequence[str | None]
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


class Layout(NamedTuple):
    first_data_row: int
    names: list[str]
    notes: list[str]


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


def is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.fullmatch(cell.strip()))


def find_layout(head: Sequence[Row]) -> Layout:
    """The header is the first row that is more than half as full as the fullest."""
    used = [index for index, row in enumerate(head) if _filled(row)]
    if not used:
        raise ValueError("it is empty")
    if max(map(len, head)) > MAX_COLUMNS:
        raise ValueError(f"it has {max(map(len, head)):,} columns; the limit is {MAX_COLUMNS:,}")
    sizes = {index: len(_filled(head[index])) for index in used}
    fullest = max(sizes.values())
    used = [index for index in used if index >= next(i for i in used if 2 * sizes[i] > fullest)]
    while len(used) > 2 and _outdone(head[used[0]], head[used[1]], head[used[2]]):
        used.pop(0)
    top, body = used[0], [head[index] for index in used[1:]]
    titles = sum(index < top for index in sizes)
    notes = [f"skipped {titles} title row{'s' * (titles > 1)} above the table"] if titles else []
    width = max(len(head[top]), Counter(map(len, body)).most_common(1)[0][0] if body else 0)
    if _is_data(head[top], body):
        notes.append("found no header, so the columns are named x0, x1 and so on")
        return Layout(top, [f"x{index}" for index in range(width)], notes)
    if any(len(_filled(row[len(head[top]) :])) for row in body[:1]):
        raise ValueError(f"its header has {len(head[top])} cells, and the next row {len(body[0])}")
    return Layout(top + 1, _unique_names([*head[top], *[None] * (width - len(head[top]))]), notes)


def _outdone(row: Row, below: Row, next_below: Row) -> bool:
    """A title or a row of group names sits on a fuller row of names."""
    names = not any(map(is_number, below)) and any(map(is_number, next_below))
    return names and len(_filled(below)) > len(_filled(row))


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    """Numbers where the body has numbers, unless they count up like years or column numbers."""
    numeric = [
        index
        for index in range(len(row))
        if 2 * sum(is_number(other[index]) for other in body if index < len(other)) > len(body)
    ]
    cells = _filled([row[index] for index in numeric])
    if not cells or not all(map(is_number, cells)):
        return False
    whole = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    return not (len(whole) == len(cells) > 1 and all(b == a + 1 for a, b in pairwise(whole)))


def _unique_names(header: Row) -> list[str]:
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for index, cell in enumerate(header):
        name = stem = plain_name((cell or "").strip()) or f"unnamed_{index + 1}"
        while name in names:
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        names[name] = None
    return list(names)


def without_filler(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows that are empty or repeat the header."""
    first = pl.first().cast(pl.String).str.strip_chars().fill_null("")
    suspects = frame.select(first.is_in(["", frame.columns[0]])).to_series().arg_true()
    if not len(suspects):
        return frame
    cells = frame[suspects].select(pl.all().cast(pl.String).str.strip_chars().fill_null(""))
    empty = cells.select(pl.all_horizontal(pl.all() == "")).to_series()
    header = cells.select(pl.all_horizontal(pl.nth(i) == n for i, n in enumerate(frame.columns)))
    filler = suspects.filter(empty | header.to_series())
    return frame.filter(~np.isin(np.arange(len(frame)), filler))
