"""Finding the table in a grid of text cells: its titles, its header and its empty rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple, get_args

import numpy as np
import polars as pl

from outvote.table.frames import plain_name
from outvote.table.names import default_names
from outvote.table.numbers import Decimal, parse_numbers
from outvote.table.schema import MAX_COLUMNS
from outvote.table.text import tidy

HEAD_ROWS = 100
Row = Sequence[str | None]
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)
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
        return Layout(top, default_names(width), notes)
    if any(len(_filled(row[len(head[top]) :])) for row in body[:1]):
        raise ValueError(f"its header has {len(head[top])} cells, and the next row {len(body[0])}")
    names = _unique_names([*head[top], *[None] * (width - len(head[top]))])
    if len(body) > 2 and _holds_units(body[0], body[1:]):
        return Layout(used[1] + 1, names, [*notes, "skipped a row of units under the header"])
    return Layout(top + 1, names, notes)


def _outdone(row: Row, below: Row, next_below: Row) -> bool:
    """A title or a row of group names sits on a fuller row of names."""
    names = not any(map(is_number, below)) and any(map(is_number, next_below))
    return names and len(_filled(below)) > len(_filled(row))


def _over_numbers(row: Row, body: Sequence[Row]) -> list[str]:
    """The row's filled cells in the columns where most of the body has numbers."""
    counts = Counter(index for other in body for index, cell in enumerate(other) if is_number(cell))
    return _filled([cell for index, cell in enumerate(row) if 2 * counts[index] > len(body)])


def _holds_units(row: Row, body: Sequence[Row]) -> bool:
    cells = _over_numbers(row, body)
    words = tidy(pl.Series(cells, dtype=pl.String))
    return len(cells) > 1 and not words.has_nulls() and not any(map(is_number, cells))


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    """Numbers where the body has numbers, unless they count up like years or column numbers.

    Or, among words, nothing but words that keep coming back in their columns.
    """
    seen = Counter(place for other in body if other != row for place in enumerate(other))
    if len(row) > 1 and all(cell and seen[index, cell] > 2 for index, cell in enumerate(row)):
        return True
    cells = _over_numbers(row, body)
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


def ends_in_total(frame: pl.DataFrame) -> bool:
    """Whether the last row is called a total, and holds the sum of some column."""
    if len(frame) < 3 or not any(_TOTAL.fullmatch(str(cell).strip()) for cell in frame.row(-1)):
        return False
    for column, decimal in product(frame, get_args(Decimal)):
        values = np.nan_to_num(parse_numbers(column, decimal), posinf=0)
        if values[-1] and np.isclose(values[-1], values[:-1].sum(), rtol=1e-3):
            return True
    return False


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
