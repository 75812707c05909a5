"""Which of a row's cells are wrong: those whose replacement makes the row ordinary."""

from typing import NamedTuple

import numpy as np

from outvote.default.checks.cells import Cells
from outvote.default.checks.checklist import Checklist
from outvote.default.checks.slips import nearest_slip
from outvote.default.checks.surprise import ORDINARY
from outvote.table.column import Feature
from outvote.table.kinds.number import Number
from outvote.table.kinds.written import Written

NOTABLE = 0.5  # of its limit: a cell this surprising can be blamed for what else is odd
_MOST_BLAMED = 12  # cells in one row
_SLIP_BONUS = 3.0  # in surprise: a value that a slip explains is that much likelier the wrong one


class Fault(NamedTuple):
    row: int
    check: int  # the one that describes it
    expected: float
    slip: float  # the factor that the value is off by, or 1
    ratio: float  # of its surprise to the limit


class Blame:
    """The surprises of some rows, and what follows from them."""

    def __init__(self, checklist: Checklist, features: list[Feature], cells: Cells) -> None:
        self._list, self._features, self._cells = checklist, features, cells
        surprises = [check.surprise(cells) for check in checklist.checks]
        self.ratios = np.array(surprises) / checklist.limits[:, None]  # (check, row)
        self.targets = np.array([check.target for check in checklist.checks])

    def faults(self) -> list[Fault]:
        """Each row's in turn. Once a cell is blamed, no check that involves its column counts."""
        found, ratios = list[Fault](), self.ratios.copy()
        for _ in range(_MOST_BLAMED):
            best = np.full(len(self._cells), -np.inf)
            chosen: dict[int, Fault] = {}
            for feature in np.unique(self.targets[(ratios > NOTABLE).any(axis=1)]).tolist():
                # A cell that is merely notable can be why another's check fails.
                own = (ratios[self._list.about[feature]] > NOTABLE).any(axis=0)
                rows = np.flatnonzero(own & (ratios[self._list.involving[feature]] > 1).any(axis=0))
                if not len(rows):
                    continue
                faults = self.suspect(feature, rows, ratios)
                relief = self._relief(feature, rows, faults, ratios)
                chosen |= {faults[i].row: faults[i] for i in np.flatnonzero(relief > best[rows])}
                best[rows] = np.maximum(best[rows], relief)
            if not chosen:
                break
            for row, fault in chosen.items():
                ratios[self._sharing_column(self.targets[fault.check]), row] = 0
            found += chosen.values()
        return found

    def suspect(
        self, feature: int, rows: np.ndarray, ratios: np.ndarray | None = None
    ) -> list[Fault]:
        """What would be said of this feature in these rows."""
        ratios = self.ratios if ratios is None else ratios
        checks, cells = np.array(self._list.about[feature]), self._cells.take(rows)
        own = ratios[np.ix_(checks, rows)]
        plain = np.array([self._list.checks[index].is_plain for index in checks])[:, None]
        # A plain fault speaks first, then the sharpest check that fails, then the most surprised.
        rank = (own > 1) * (len(checks) * (1 + plain) - np.arange(len(checks))[:, None])
        speakers = checks[np.where(rank.any(axis=0), rank.argmax(axis=0), own.argmax(axis=0))]
        expected, slips = np.full(len(rows), np.nan), np.ones(len(rows))
        for index in np.unique(speakers):
            check, some = self._list.checks[index], np.flatnonzero(speakers == index)
            if check.is_plain:
                usual = self._list.expected(feature, own_cells := cells.take(some))
                if not isinstance(self._features[feature], Written):  # a value cannot mend itself
                    expected[some] = np.where(usual == own_cells[feature], np.nan, usual)
            else:
                expected[some] = check.expected(cells.take(some))
                slips[some] = self._slips(feature, cells.take(some), expected[some])
        fields = rows, speakers, expected, slips, own.max(axis=0)
        return [*map(Fault, *(each.tolist() for each in fields))]

    def replacements(self, feature: int, faults: list[Fault]) -> np.ndarray:
        rows, _, expected, slips, _ = map(np.array, zip(*faults, strict=True))
        values = self._cells[feature][rows]
        if isinstance(self._features[feature], Written):
            return values.clear(len(values))
        if not isinstance(self._features[feature], Number):
            return np.where(np.isnan(expected), values, expected).astype(values.dtype)
        return np.where(slips == 1, expected, values / slips)

    def _slips(self, feature: int, cells: Cells, expected: np.ndarray) -> np.ndarray:
        """A slip explains a value if undoing it satisfies all of the feature's checks."""
        if type(self._features[feature]) is not Number:
            return np.ones(len(cells))
        slips = nearest_slip(cells[feature], expected)
        mended = cells.replacing(feature, cells[feature] / slips)
        left = [self._list.checks[index].surprise(mended) for index in self._list.about[feature]]
        is_near = np.isclose(mended[feature], expected, 0.5, 0)
        is_mended = is_near & (np.max(left, axis=0) < ORDINARY)
        check_units = [
            u for index in self._list.about[feature] for u in self._list.checks[index].units
        ]
        return np.where(is_mended | np.isin(slips, check_units), slips, 1)

    def _relief(
        self, feature: int, rows: np.ndarray, faults: list[Fault], ratios: np.ndarray
    ) -> np.ndarray:
        """By how much the rows' surprise falls. Past its limit, a check's counts for ever less."""
        mended = self._cells.take(rows).replacing(feature, self.replacements(feature, faults))
        relief = _SLIP_BONUS * np.array([fault.slip != 1 for fault in faults])
        for index in self._list.involving[feature]:
            limit, before = self._list.limits[index], ratios[index, rows]
            after = self._list.checks[index].surprise(mended) / limit
            counts = (before > 0) | (self.ratios[index, rows] == 0)
            fall = np.log1p(np.minimum(before, 3)) - np.log1p(np.minimum(after, 3))
            relief += limit * counts * fall
        plain = [self._list.checks[each.check].is_plain and each.ratio > 1 for each in faults]
        # Between equals, the cell that the others decide is blamed before one that decides them.
        vague = np.clip([self._list.checks[fault.check].vagueness for fault in faults], -1e3, 1e3)
        return np.where(plain, np.inf, relief - 1e-3 * vague)

    def _sharing_column(self, feature: int) -> list[int]:
        name = self._features[feature].column
        own = (index for index in self._list.involving if self._features[index].column == name)
        return [check for index in own for check in self._list.involving[index]]
