"""All tests of cells, fitted together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from outvote.core.parallel import parallel_map
from outvote.core.record import Record
from outvote.default.checks.base import CellTest, Evidence
from outvote.default.checks.groupings import Excuses, Grouping, find_groupings
from outvote.default.checks.groups import NumberInGroup
from outvote.default.checks.pairings import RarePairings
from outvote.default.checks.relations import MAX_PREDICTORS, Relations, choose_indicators
from outvote.default.checks.single import Extremes, Gaps, RareLevels
from outvote.table.schema import Cells, Schema
from outvote.table.times import DAY
from outvote.transforms.shaping import LINEAR, LOG, Shaping, sorted_columns, without_islands

_LONG_SPAN = 5 * 365 * DAY
_FALSE_ALARMS = 1e-4  # for each row of Gaussian cells, on each side


@dataclass(frozen=True, eq=False)
class CellModel(Record):
    extremes: Extremes | None
    groupings: list[Grouping]
    excuses: Excuses  # from being extreme
    tests: list[CellTest]

    @classmethod
    def fit(cls, schema: Schema, cells: Cells, n_jobs: int | None) -> Self:
        columns = sorted_columns(cells.numbers)
        extremes = Extremes.fit(schema, columns, cells.numbers) if columns else None
        groupings = find_groupings(schema, columns, cells)
        rows = _evidence(cells, extremes, groupings)
        excuses = Excuses.find(rows.extremes, np.arange(len(columns)), rows.groups, groupings)
        excuses.apply(rows.extremes, rows.groups)
        decimals = [number.decimals for number in schema.numbers]
        tests: list[CellTest | None] = [extremes]
        if extremes:
            tests.append(Gaps.fit(cells.numbers, extremes.usual[1].copy()))
            # Recent dates say when a row was made. Only dates that span years describe it.
            usable = ~extremes.is_date | (extremes.usual[2] - extremes.usual[0] > _LONG_SPAN)
            steps = np.where(usable, [*map(_step, columns, decimals)], np.nan)
            if groupings:
                median, shaping = extremes.usual[1:2], extremes.shaping
                shaped_steps = (shaping.apply(median + steps / 2) - shaping.apply(median))[0]
                floors = np.where(extremes.is_date, np.nan, np.maximum(shaped_steps, 1e-6))
                tests += NumberInGroup.fit_all(rows, groupings, shaping, floors)
            tests += _fit_relations(rows, columns, groupings, steps, usable, n_jobs)
        if schema.categories:
            tests.append(RareLevels.fit(schema.categories, len(columns)))
        tests.append(RarePairings.fit(rows, groupings))
        return cls(extremes, groupings, excuses, [test for test in tests if test])

    def evidence(self, cells: Cells) -> Evidence:
        rows = _evidence(cells, self.extremes, self.groupings)
        self.excuses.apply(rows.extremes, rows.groups)
        return rows

    def worst(self, rows: Evidence) -> np.ndarray:
        """Each row's largest deviation."""
        return np.max([test.deviations(rows).max(axis=1) for test in self.tests], axis=0)

    def limit(self, worst: np.ndarray) -> float:
        """The deviation at which a cell is an outlier, given the training rows' worst.

        Gaussian cells would rarely reach it. It is higher for a small table, whose spreads are
        uncertain, and for a table in which wild cells are everyday.
        """
        checks = sum(
            len(test.targets) for test in self.tests if not isinstance(test, Gaps | RarePairings)
        )
        gaussian = -ndtri(_FALSE_ALARMS / checks) * (1 + 2 / np.sqrt(len(worst)))
        middle, high = np.quantile(without_islands(np.sort(worst)), [0.5, 0.96], method="lower")
        return float(max(gaussian, high + 1.2 * (high - middle)))

    def filled(self, rows: Evidence) -> np.ndarray:
        """The numbers, with each gap filled by what the rest of its row suggests."""
        numbers, gaps = rows.cells.numbers, np.isnan(rows.shaped)
        if self.extremes is None or not gaps.any():
            return numbers
        guesses = np.tile(self.extremes.usual[1], (len(numbers), 1))
        for test in self.tests:
            if isinstance(test, NumberInGroup | Relations):
                expected, (low, high) = test.expected(rows), self.extremes.seen[:, test.targets]
                margin = high / 4 - low / 4
                believable = (low - margin <= expected) & (expected <= high + margin)
                guesses[:, test.targets] = np.where(believable, expected, guesses[:, test.targets])
        return np.where(gaps, guesses, numbers)


def _evidence(cells: Cells, extremes: Extremes | None, groupings: list[Grouping]) -> Evidence:
    groups = np.array([each.apply(cells) for each in groupings], np.int32)
    groups = groups.reshape(len(groupings), len(cells.numbers)).T
    if extremes is None:
        return Evidence(cells, cells.numbers, cells.numbers, groups)
    shaped = extremes.shaping.apply(cells.numbers)
    return Evidence(cells, shaped, extremes.measure(cells.numbers, shaped), groups)


def _step(values: np.ndarray, decimals: int) -> float:
    """The step that a column is written in. NaN if it has too few values to be predicted."""
    gaps = np.diff(values / 2)
    gaps = 2 * gaps[gaps > 0]
    if len(gaps) < 2:
        return np.nan
    return float(max(gaps.min(), min(np.median(gaps), 10.0**-decimals) if decimals >= 0 else 0))


def _fit_relations(
    rows: Evidence,
    columns: list[np.ndarray],
    groupings: list[Grouping],
    steps: np.ndarray,
    usable: np.ndarray,
    n_jobs: int | None,
) -> list[CellTest]:
    """Wide tables are cut into blocks of neighbouring columns, each with ten rows to a column."""
    room = min(MAX_PREDICTORS, max(2, len(rows.shaped) // (5 if len(columns) < 8 else 10)))
    indicators = choose_indicators(rows, groupings, room // 2)
    numbers = np.flatnonzero(usable)
    blocks = np.array_split(numbers, max(1, -(-len(numbers) // (room - indicators.shape[1]))))

    def fit_block(block: np.ndarray) -> list[CellTest]:
        if not np.isfinite(steps[block]).any():
            return []
        own = [columns[index] for index in block]
        plain, logged = (Shaping.fit(own, [form] * len(own)) for form in (LINEAR, LOG))
        shapings = [plain, logged] if logged.forms.any() else [plain]
        fitted = (Relations.fit(rows, block, each, indicators, steps[block]) for each in shapings)
        candidates = [each for each in fitted if each]
        least = np.full(len(columns), np.inf)
        for test, errors in candidates:
            least[test.targets] = np.minimum(least[test.targets], errors)
        best = [(test, errors == least[test.targets]) for test, errors in candidates]
        return [
            test.only(np.flatnonzero(wins), rows, groupings) for test, wins in best if wins.any()
        ]

    return [test for tests in parallel_map(fit_block, blocks, n_jobs) for test in tests]
