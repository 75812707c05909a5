"""All of a table's checks, each with its limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from outvote.core.record import Record
from outvote.default.checks import FITTERS
from outvote.default.checks.cells import Cells, Row
from outvote.default.checks.check import Check, Training
from outvote.default.checks.keys import Keys
from outvote.table.column import Feature
from outvote.table.schema import Values
from outvote.transforms.distinct import distinct_rows

_FEW, _COMPARED = 3, 100  # in so few features rows agree by chance, and so many tell them apart
_CAUTION, _MISFITS = (1.2, 4), 0.005


class Review(NamedTuple):
    worst: np.ndarray  # each row's highest surprise, as a multiple of its limit
    second: np.ndarray  # and its highest in any other feature
    failures: np.ndarray  # the share of the rows that fail each check that rests on other features


@dataclass(frozen=True, eq=False)
class Checklist(Record):
    checks: list[Check]
    limits: np.ndarray  # the surprise past which each holds a cell to be wrong

    @classmethod
    def fit(
        cls,
        features: list[Feature],
        values: Values,
        sample: np.ndarray,
        is_whole: bool,
        n_jobs: int | None,
    ) -> Self:
        cells, limits, worst = Cells(values), [], np.zeros(len(values[0]))
        is_copy, firsts = np.ones(len(cells), bool), _distinct(cells, np.arange(len(cells)))
        is_copy[firsts] = False
        sample = firsts if len(sample) == len(cells) else _distinct(cells, sample)
        keys = Keys.find(features, cells)
        training = Training(features, cells, keys, is_whole, sample, is_copy, n_jobs)
        for fit in FITTERS:
            checks, kept = fit(training), list(training.cells.values)
            for check in checks:
                if check.weighs_odds:
                    limits.append(training.strictest)
                    continue
                limits.append(training.limit(surprise := check.surprise(training.cells)))
                if check.is_approximate:
                    np.maximum(worst, surprise / limits[-1], out=worst)
                own = kept[check.target]
                if check.hides and (wrong := surprise > limits[-1]).any():
                    kept[check.target] = np.where(wrong, np.nan, own)
            training = replace(training, cells=Cells(kept), checks=[*training.checks, *checks])
        approximate = [check.is_approximate for check in training.checks]
        return cls(training.checks, np.array(limits) * np.where(approximate, _caution(worst), 1))

    def worst(self, cells: Cells) -> np.ndarray:
        """Each row's highest surprise, as a multiple of its limit."""
        worst = np.zeros(len(cells))
        for check, limit in zip(self.checks, self.limits, strict=True):
            np.maximum(worst, check.surprise(cells) / limit, out=worst)
        return worst

    def review(self, cells: Cells) -> Review:
        first, second = np.zeros((2, len(cells)))
        failures = np.zeros(len(self.checks))
        for feature, places in self.about.items():
            own, known = np.zeros(len(cells)), cells.replacing(feature, cells[feature])
            for index in places:
                ratios = self.checks[index].surprise(known) / self.limits[index]
                np.maximum(own, ratios, out=own)
                failures[index] = np.mean(ratios > 1) if self.checks[index].given else 0
            first, second = np.maximum(first, own), np.maximum(second, np.minimum(first, own))
        return Review(first, second, failures)

    def expected(self, feature: int, cells: Cells, apart_from: Sequence[int] = ()) -> np.ndarray:
        """By the sharpest of the feature's checks that can tell."""
        values = np.full(len(cells), np.nan)
        for index in self.about.get(feature, []):
            check = self.checks[index]
            is_usable = np.isfinite(check.vagueness) and not set(check.given) & set(apart_from)
            if is_usable and len(open_rows := np.flatnonzero(np.isnan(values))):
                values[open_rows] = check.expected(cells.take(open_rows))
        return values

    def without(self, features: list[int]) -> Self:
        """No check that involves them can fail."""
        limits = self.limits.copy()
        limits[[index for own in features for index in self.involving.get(own, [])]] = 1e30
        return replace(self, limits=limits)

    def usual(self, feature: int, row: Row) -> str:
        """Such as ` (usually 41)`, by the feature's column alone."""
        cells = Cells(row.values, np.array([row.index]))
        checks = (self.checks[index] for index in self.about[feature])
        values = [check.expected(cells)[0] for check in checks if not check.given]
        return next((f" (usually {row.spell(feature, v)})" for v in values if np.isfinite(v)), "")

    @cached_property
    def about(self) -> dict[int, list[int]]:
        """The places of each feature's checks, the sharpest first."""
        places: dict[int, list[int]] = {}
        for index, check in sorted(enumerate(self.checks), key=lambda pair: _wordiness(pair[1])):
            places.setdefault(check.target, []).append(index)
        return places

    @cached_property
    def involving(self) -> dict[int, list[int]]:
        """The places of the checks that each feature is the target of, or is given to."""
        places: dict[int, list[int]] = {}
        for index, check in enumerate(self.checks):
            for feature in (check.target, *check.given):
                places.setdefault(feature, []).append(index)
        return places


def _wordiness(check: Check) -> float:
    """A condition in a reason has to earn its place."""
    return check.vagueness + 0.15 * bool(check.given)


def _distinct(cells: Cells, rows: np.ndarray) -> np.ndarray:
    """Copies of a row would vouch for each other, and make any key look like a good one."""
    values = [cells[feature][rows] for feature in range(min(len(cells.values), _COMPARED))]
    numeric = [own for own in values if isinstance(own, np.ndarray)]
    return rows[distinct_rows(np.column_stack(numeric))[0]] if len(numeric) > _FEW else rows


def _caution(worst: np.ndarray) -> float:
    """The factor on the limits of checks that fit only roughly.

    Errors lie well past a limit, while misfits crowd up to it. So it rises to where the trend of
    the rows just short of it leaves one row in two hundred.
    """
    nearer, nearest = np.histogram(worst, [0.5, 0.75, 1])[0] + [2, 1]
    decay = min(nearest / nearer, 0.9)
    beyond = (nearest - 1) * decay / (1 - decay) / len(worst)
    return float(np.clip(1 + 0.25 * np.log(max(beyond / _MISFITS, 1)) / -np.log(decay), *_CAUTION))
