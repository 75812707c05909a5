"""The rows that a page has room for, and their cells."""

from functools import cached_property
from itertools import zip_longest

import numpy as np
import polars as pl

from outvote.report.bins import ScoreBins
from outvote.report.page import clip
from outvote.scanning.result import Scan
from outvote.table.text import as_text
from outvote.wording.findings import Finding
from outvote.wording.reason import Reason

MOST_REASONS = 5  # of one row
_MOST_ROWS, _MOST_IMAGES = 500, 48
_FILLED_TO = 20  # by the rows next under the cut-off, if fewer are flagged
_ROWS_PER_FINDING = 5  # that come before any odder row
_MOST_NAMED = 5000  # outliers that are not listed, but can be searched for
_LISTED_CHARACTERS, _NAMED_CHARACTERS = 400_000, 150_000
_ALWAYS_LISTED = 10  # however wide the rows are
_LONGEST_CELL, _CELL_OVERHEAD, _MOST_IDS = 2000, 4, 3


class Listing:
    """An index is a place in `scan.oddest`, and a position one in the input.

    Attributes
    ----------
    columns : list of str
        Those that name a row, then the scored ones. No other has its cells read, unless it is
        blamed, since the report may be mailed.
    indices, positions : ndarray
        Of the listed rows, the oddest first.
    cells : list of dict
        For each of those, the text in `columns`, or None.
    rows
        The same rows as the detector reads them.
    """

    def __init__(self, scan: Scan, findings: list[Finding]) -> None:
        self._scan = scan
        self.are_images = scan.source.thumbnail(scan.oddest.positions[0], 1) is not None
        self.ids = scan.ids[:_MOST_IDS]
        self.scored = [each.name for each in scan.model.columns_ if each.kind != "ignore"]
        # What a mark knows its row by.
        self.marked = (scan.source.naming_columns or ["image"]) if self.are_images else self.scored

        self.bins = ScoreBins(scan.scores, scan.model.threshold_)
        wanted = self._wanted(findings)
        told = (name for i in wanted for each in scan.reasons[i] for name in each.columns)
        blamed = set(told) & {each.name for each in scan.model.columns_}
        self.columns = [*dict.fromkeys([*self.ids, *self.marked, *sorted(blamed)])]
        cells = self.read(self.columns, scan.oddest.cells[wanted])
        prose = [sum(len(each.text) for each in scan.reasons[i][:MOST_REASONS]) for i in wanted]
        sizes = np.add(prose, [*map(_size, cells)]).cumsum()
        order = np.argsort(wanted[: max(sizes.searchsorted(_LISTED_CHARACTERS), _ALWAYS_LISTED)])
        self.indices, self.cells = wanted[order], [cells[at] for at in order]
        self.positions = scan.oddest.positions[self.indices]
        self.rows = scan.oddest.rows[self.indices]
        self.reasons: list[list[Reason]] = [scan.reasons[index] for index in self.indices]
        self.flagged = int(scan.flags[self.positions].sum())

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def ranks(self) -> np.ndarray:
        """By index. Equal scores share the best rank, as they do in an output file."""
        falling = -self._scan.scores[self._scan.oddest.positions]
        return falling.searchsorted(falling) + 1

    @cached_property
    def named(self) -> list[tuple[int, int, str]]:
        """The number, rank and name of each further outlier, as far as there is room."""
        oddest = self._scan.oddest
        flagged = np.arange(min(self._scan.flagged, len(oddest.positions)))
        indices = np.setdiff1d(flagged, self.indices)[:_MOST_NAMED]
        names = [*map(self.name, self.read(self.ids, oddest.cells[indices]))]
        room = np.cumsum([*map(len, names)]).searchsorted(_NAMED_CHARACTERS)
        numbers, ranks = (oddest.positions[indices] + 1).tolist(), self.ranks[indices].tolist()
        return list(zip(numbers, ranks, names[:room], strict=False))

    def name(self, cells: dict[str, str | None]) -> str:
        return " \N{MIDDLE DOT} ".join(filter(None, map(cells.get, self.ids)))

    def members(self, finding: Finding) -> list[int]:
        """The places in this listing of a finding's rows."""
        return np.flatnonzero(np.isin(self.positions, finding.rows)).tolist()

    def read(self, names: list[str], cells: pl.DataFrame) -> list[dict[str, str | None]]:
        """Each row's text in these columns of the model's."""
        found = self._scan.model.find_columns(names, cells.columns) if names else []
        texts = [
            [clip(text, _LONGEST_CELL) if text else None for text in as_text(cells[name])]
            for name in found
        ]
        return [
            {name: own[row] for name, own in zip(names, texts, strict=True)}
            for row in range(len(cells))
        ]

    def _wanted(self, findings: list[Finding]) -> np.ndarray:
        """Indices, those that can least be spared first.

        Those are each finding's own in turns, the oddest, and then some of each flagged bin.
        """
        scan, positions = self._scan, self._scan.oddest.positions
        own = [np.flatnonzero(np.isin(positions, each.rows)) for each in findings]
        bins = self.bins.of(scan.scores[positions[: scan.flagged]])
        binned = [np.flatnonzero(bins == each) for each in np.unique(bins)[::-1]]
        oddest = range(min(max(scan.flagged, _FILLED_TO), len(positions), _MOST_ROWS))
        wanted = dict.fromkeys(
            [0, *_in_turns(own), *oddest[:_FILLED_TO], *_in_turns(binned), *oddest]
        )
        affordable = _LISTED_CHARACTERS // (_CELL_OVERHEAD * len(self.marked) + 1)
        most = _MOST_IMAGES if self.are_images else np.clip(affordable, _ALWAYS_LISTED, _MOST_ROWS)
        return np.array([*wanted])[:most]


def _in_turns(groups: list[np.ndarray]) -> list[int]:
    turns = zip_longest(*(each[:_ROWS_PER_FINDING].tolist() for each in groups), fillvalue=0)
    return [index for turn in turns for index in turn]


def _size(cells: dict[str, str | None]) -> int:
    return sum(len(text or "") + _CELL_OVERHEAD for text in cells.values())
