"""Leaving out what people put among and below a table's rows: gaps, headers, totals and notes."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import get_args

import numpy as np
import polars as pl

from outvote.io.cells import as_typed
from outvote.table.numbers import Decimal, parse_numbers
from outvote.table.text import as_text

_FOOT_ROWS = 30
_TOTAL = re.compile(
    r"((grand )?tota(ls?|le|al)|sum|summe|gesamt(summe)?|somme|suma)\s*:?", re.IGNORECASE
)
FOOTNOTE = re.compile(
    r"\s*((data )?sources?|notes?|quellen?|hinweise?|fuentes?|fonte|notas?|bron)\s*:"
    r"|\s*(\*+|©|#)\s*[^\W\d]+\s|\(?\d+ rows?( affected| selected)?[.)]?$|```$",
    re.IGNORECASE,
)


def find_data_rows(
    read: Callable[[], Iterable[pl.DataFrame]], notes: dict[str, str]
) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
    """Each part that `read` gives, and which of its rows are data. `notes` tell of the others."""
    fillers = 0
    for part, is_last in _marking_last(read()):
        is_data, end = ~_is_filler(part), _foot(part) if is_last else len(part)
        fillers += int((~is_data[:end]).sum())
        if lines := int(is_data[end:].sum()):
            notes["foot"] = f"skipped {_rows(lines)} of notes below the table"
            is_data[end:] = False
        rows = np.flatnonzero(is_data)
        if is_last and len(rows) > 2 and ("total" in notes or _is_total(part[rows[-1:]], read)):
            is_data[rows[-1]], notes["total"] = False, "skipped the last row, which is a total"
        yield part, is_data
    if fillers:
        notes["filler"] = f"skipped {_rows(fillers, 'empty or repeated header ')}"


def _rows(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}row{'s' * (count > 1)}"


def _marking_last(parts: Iterable[pl.DataFrame]) -> Iterator[tuple[pl.DataFrame, bool]]:
    """The last part has the table's whole foot."""
    held = None
    for part in parts:
        if held is not None and len(part) >= _FOOT_ROWS:
            yield held, False
            held = None
        held = part if held is None else pl.concat([held, part])
    if held is not None:
        yield held, True


def _is_filler(frame: pl.DataFrame) -> np.ndarray:
    """Which rows are empty or repeat the header."""
    filler = (
        as_text(frame.to_series())
        .fill_null("")
        .is_in(["", frame.columns[0]])
        .to_numpy(writable=True)
    )
    if filler.any():
        cells = pl.DataFrame([as_text(column).fill_null("") for column in frame.filter(filler)])
        empty = pl.all_horizontal(pl.all() == "")
        header = pl.all_horizontal(
            pl.nth(index).is_in([name, ""] if name.startswith("unnamed_") else [name])
            for index, name in enumerate(frame.columns)
        )
        filler[filler] = cells.select(empty | header).to_series().to_numpy()
    return filler


def _foot(frame: pl.DataFrame) -> int:
    """Where the closing remarks start: at one that is labelled so, or at a sentence after a gap."""
    start, foot = max(len(frame) - _FOOT_ROWS, 0), len(frame)
    rows = [[(as_typed(cell) or "").strip() for cell in row] for row in frame[start:].rows()]
    for index in range(len(rows) - 1, 0, -1):
        (first, *rest), after_gap = rows[index], not any(rows[index - 1])
        labelled = bool(FOOTNOTE.match(first)) and (after_gap or rest[-1:] == [""])
        if not labelled and (any(rest) or len(first.split()) == 1):
            break
        sentence = after_gap and bool(rest) and len(first.split()) > 2
        if (labelled or sentence) and (as_text(frame.to_series()) == first).sum() == 1:
            foot = start + index
    return foot


def _is_total(row: pl.DataFrame, read: Callable[[], Iterable[pl.DataFrame]]) -> bool:
    """Whether the row is called a total, and holds the sum of some column."""
    if not any(_TOTAL.fullmatch(str(cell).strip()) for cell in row.row(0)):
        return False

    def sums(part: pl.DataFrame) -> np.ndarray:
        numbers = [parse_numbers(column, mark) for column in part for mark in get_args(Decimal)]
        return np.nan_to_num(numbers, posinf=0).sum(axis=1)

    stated = sums(row)
    above = sum(map(sums, read())) - stated
    return bool(((stated != 0) & np.isclose(stated, above, rtol=1e-3)).any())
