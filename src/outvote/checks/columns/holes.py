"""Numbers that are missing from an otherwise unbroken run, as of invoices or cheques."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import polars as pl

from outvote.checks.across import Setting, TableCheck
from outvote.checks.columns.fault import Cases, Fault, Found
from outvote.checks.evidence import NO_ROWS, Evidence
from outvote.stats.testing import minority
from outvote.table.kinds.number import some_cells
from outvote.table.table import Table
from outvote.table.text import as_text

_NUMBERED = r"^(\D*)(\d{1,15})$"
_MOST_COLUMNS = 4
_MISSING = 0.05  # of the run at most: with more, the file is a selection from it


class Holes(TableCheck):
    """It keeps each row's number, for every identifier that is a prefix and a number."""

    name = "holes"

    def __init__(self, prefixes: dict[str, str]) -> None:
        self._prefixes = prefixes
        self._numbers = {name: list[np.ndarray]() for name in prefixes}

    @classmethod
    def begin(cls, setting: Setting) -> Self | None:
        prefixes, present = {}, setting.sample.names or []
        for column in setting.schema.columns:
            if column.names_rows and column.name in present:
                cells = as_text(some_cells(setting.sample.frame()[column.name]))
                if len(found := cells.str.extract(_NUMBERED).unique()) == 1 and found.count():
                    prefixes[column.name] = found[0]
        return cls(dict([*prefixes.items()][:_MOST_COLUMNS])) if prefixes else None

    def see(self, part: Table) -> None:
        for name, prefix in self._prefixes.items():
            digits = as_text(part.frame()[name]).str.strip_prefix(prefix)
            self._numbers[name].append(digits.cast(pl.Float64, strict=False).to_numpy())

    def measure(self) -> list[Evidence]:
        return [each for name in self._prefixes for each in self._of(name)]

    def _of(self, name: str) -> Iterator[Evidence]:
        """Each hole is told at the row that has the next number."""
        numbers = np.concatenate(self._numbers.pop(name))
        run = np.unique(numbers[np.isfinite(numbers)])
        places = np.flatnonzero(np.diff(run) > 1)
        before, after = run[places], run[places + 1]
        missing = (after - before - 1).sum()
        # A number that was lost or overwritten leaves a hole too, and is its row's own fault.
        if not 0 < len(places) <= minority(len(run)) // 2 or missing <= len(numbers) - len(run):
            return
        if missing > _MISSING * len(run):
            return
        rows = np.flatnonzero(np.isin(numbers, after))
        rows = np.sort(rows[np.unique(numbers[rows], return_index=True)[1]])
        first, last = before[after.searchsorted(numbers[rows])] + 1, numbers[rows] - 1
        spans = [
            " to ".join(dict.fromkeys(f"{self._prefixes[name]}{each:.0f}" for each in pair))
            for pair in zip(first, last, strict=True)
        ]
        facts = {"missing": int(missing)}
        fault = Fault("hole", (name,), lambda _: Found(NO_ROWS), "column", facts=facts)
        unknown = pl.Series([None] * len(rows), dtype=pl.String)
        yield fault.evidence(
            [Cases(rows, pl.DataFrame({name: spans}), unknown, np.zeros(len(rows)))]
        )
