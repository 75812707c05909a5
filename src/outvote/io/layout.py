"""Finding where a table starts in a grid of text cells. When in doubt, a row is data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.io.cells import unique_names
from outvote.io.settings import RESULT_COLUMNS
from outvote.table.names import default_names
from outvote.table.numbers import parse_numbers
from outvote.table.schema import MAX_COLUMNS

HEAD_ROWS = 100
Row = Sequence[str | None]
_JUDGED_COLUMNS = 200
_SURE_STEPS = 4  # so many numbers in a row hardly step evenly by chance
_NUMBER, _DATE, _BLANK = "<number>", "<date>", ""
_LIKE_A_DATE = r"^\d{1,4}[-/.]\d\d?([-/.]\d|$)|^(\d\d?\W+\p{L}{3,}|\p{L}{3,}\W+\d\d?)\W+\d{2,4}\b"
_YEAR = re.compile(r"(19|20)\d\d")
_SIMPLE_UNIT = (
    r"[kmµμcdnMG]?(g|m|s|l|L|W|Wh|V|A|Pa|Hz|J|N|B|mol|bar|cal)[23²³]?"
    r"|°\s?[CF]?|deg ?[CF]?|[CFKth%‰$€£¥]"
    r"|(?i:eur|usd|gbp|chf|jpy|lbs?|oz|ft|in|mi|mph|psi|rpm|ppm|ppb|db|min|sec|pcs|stk|mmhg"
    r"|(piece|unit|year|month|week|day|hour|minute|second)s?|count|percent)"
)
_UNIT = re.compile(rf"\[\D+[23]?\]|\(?({_SIMPLE_UNIT})(/({_SIMPLE_UNIT}))*\)?")


class Layout(NamedTuple):
    first_data_row: int
    names: list[str]
    notes: list[str]


def find_layout(head: Sequence[Row]) -> Layout:
    if max(map(len, head), default=0) > MAX_COLUMNS:
        raise ValueError(f"it has {max(map(len, head)):,} columns; the limit is {MAX_COLUMNS:,}")
    used = [index for index, row in enumerate(head) if _filled(row)]
    if not used:
        raise ValueError("it is empty")
    grid = _Grid([head[index] for index in used])
    top = grid.top()
    notes = [f"skipped {top} title row{'s' * (top > 1)} above the table"] if top else []
    first, *body = grid.rows[top:]
    width = max(len(first), Counter(map(len, body)).most_common(1)[0][0] if body else 0)
    if grid.is_data(top):
        notes.append("found no header, so the columns are named x0, x1 and so on")
        return Layout(used[top], default_names(width), notes)
    if body and _filled(body[0][len(first) :]):
        raise ValueError(f"its header has {len(first)} cells, and the next row {len(body[0])}")
    names = unique_names([*first, *[None] * (width - len(first))])
    if len(body) > 2 and grid.holds_units(top + 1):
        notes.append("skipped a row of units under the header")
        return Layout(used[top + 1] + 1, names, notes)
    return Layout(used[top] + 1, names, notes)


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


class _Grid:
    """The first filled rows. Each is judged by how like its cells are to the cells below them."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows, width = rows, min(max(map(len, rows)), _JUDGED_COLUMNS)
        self._cells = [[(c or "").strip() for c in [*row, *[""] * width][:width]] for row in rows]
        self._forms = _forms({cell for row in self._cells for cell in row})

    def top(self) -> int:
        """The table's first row. A title is at most half as full, or sits on fuller names."""
        sizes = [len(_filled(row)) for row in self.rows]
        top = next(index for index, size in enumerate(sizes) if 2 * size > max(sizes))
        while top + 2 < len(sizes) and sizes[top + 1] > sizes[top] and self._is_names(top + 1):
            top += 1
        while top and self.is_data(top) and self._belongs(top - 1):
            top -= 1
        return top

    def is_data(self, index: int) -> bool:
        if set(RESULT_COLUMNS) <= set(self.rows[index]):  # an earlier output, whatever its names
            return False
        votes = self._votes(index)
        return sum(votes) > 0 or (sum(votes) == 0 and 2 in votes)

    def holds_units(self, index: int) -> bool:
        cells = [cell for cell in self._cells[index] if self._forms[cell] != _BLANK]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        return 2 * units > len(cells) and self._is_names(index)

    def _is_names(self, index: int) -> bool:
        votes = self._votes(index)
        return -2 in votes and max(votes) <= 0

    def _belongs(self, index: int) -> bool:
        """Whether a sparse row above data is more data or its header, and no title."""
        as_wide = len(self.rows[index]) == len(self.rows[index + 1])
        return max(self._votes(index)) > 0 or (as_wide and bool(_filled(self.rows[index][1:])))

    def _votes(self, index: int) -> list[int]:
        """For each cell: 2 or 1 if it looks like data, surely or somewhat; -2 or -1 if a name."""
        row = self._cells[index]
        body = [other for other in self._cells[index + 1 :] if other != row]
        columns = [[c for c in cells if self._forms[c]] for cells in zip(*body, strict=True)]
        if not columns:
            return [2 if all(self._forms[cell] == _NUMBER for cell in row) else 0]
        places = [place for place, cell in enumerate(row) if self._forms[cell] == _NUMBER]
        labels = set(places) if _are_labels(places, row, body) else set()
        pairs = enumerate(zip(row, columns, strict=True))
        return [0 if place in labels else self._vote(*pair) for place, pair in pairs]

    def _vote(self, cell: str, below: list[str]) -> int:
        form = self._forms[cell]
        if form == _BLANK or not below:
            return 0
        usual = Counter(self._forms[each] for each in below).most_common(1)[0][0]
        if usual in (_NUMBER, _DATE):
            return 2 if form == usual else -2 if form == _DATE or re.search(r"[^\W\d]", cell) else 0
        if cell in below:
            return 1
        repeats = 2 * len(set(below)) < len(below)
        return -1 if repeats else int(form == usual and form != cell)


def _forms(cells: set[str]) -> dict[str, str]:
    """What each cell is: a blank, a number, a date, or text with any digits made alike."""
    text = pl.Series(list(cells), dtype=pl.String)
    numbers = parse_numbers(text, ".")
    forms = text.str.replace_all(r"[-+]?\d[\d.,]*", "#").to_numpy()
    forms[text.str.contains(_LIKE_A_DATE).to_numpy()] = _DATE
    forms[np.isfinite(numbers)], forms[np.isnan(numbers)] = _NUMBER, _BLANK
    return dict(zip(text, forms, strict=True))


def _are_labels(places: list[int], row: list[str], body: list[list[str]]) -> bool:
    """Whether the numbers name their columns: years or even steps, unlike those below them."""
    numbers, *below = ([cells[place] for place in places] for cells in (row, *body))
    if _are_years(numbers):
        return 2 * sum(map(_are_years, below)) < len(below)
    if len(numbers) == 1:
        return numbers == ["0"] and not row[0]  # as pandas writes a nameless series
    recur = all(cell in own for cell, *own in zip(numbers, *below, strict=True))
    by_chance = recur and len(numbers) < _SURE_STEPS
    return _step_evenly(numbers) and not _step_evenly(below[0]) and not by_chance


def _are_years(cells: list[str]) -> bool:
    return all(map(_YEAR.fullmatch, cells))


def _step_evenly(cells: list[str]) -> bool:
    """As column numbers and wavelengths do."""
    with np.errstate(all="ignore"):
        steps = set(np.diff(parse_numbers(pl.Series(cells), ".")).round(9))
    return len(steps) == 1 and (len(cells) > 2 or steps == {1}) and 0 not in steps
