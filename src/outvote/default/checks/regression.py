"""A number predicted from other numbers and from the groups that its row is in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from outvote.core.record import Record
from outvote.default.checks.cells import Cells, Remark, Row
from outvote.default.checks.check import Check
from outvote.default.checks.forms import Form
from outvote.default.checks.groups import Levels
from outvote.default.checks.noise import Noise
from outvote.kernels.jit import kernel, read_only
from outvote.kernels.lookup import interpolated

_MOST_CONDITIONS = 4  # in a reason, which names all of them or none


class Prediction(NamedTuple):
    shaped: np.ndarray  # NaN where a predictor is missing
    spread: np.ndarray
    is_known: np.ndarray  # whether the row's first group was seen in training


@dataclass(frozen=True, eq=False)
class Term(Record):
    """One predictor."""

    feature: int
    form: Form
    centre: float
    slope: float
    leverage: float  # how fast the spread grows with the distance from the centre
    rounding: float  # in the user's units; 0 for a count

    def shaped(self, cells: Cells) -> np.ndarray:
        return self.form.apply(cells[self.feature], 0 if self.form.is_log else -np.inf)

    def add_to(self, summed: np.ndarray, cells: Cells) -> None:
        values, form = read_only(cells[self.feature]), self.form
        weights = self.centre, self.slope, self.leverage, self.rounding, form.unit
        _add_term(self.shaped(cells), values, bool(form.is_log), np.array(weights, float), summed)


@kernel
def _add_term(
    shaped: np.ndarray, values: np.ndarray, is_log: bool, weights: np.ndarray, summed: np.ndarray
) -> None:
    centre, slope, leverage, rounding, unit = weights
    for row in range(min(len(shaped), summed.shape[1])):
        summed[0, row] += slope * (shaped[row] - centre)
        summed[1, row] += (leverage * (shaped[row] - centre)) ** 2
        # The rounding of a logarithm shrinks by the square of `Form.stretch`.
        stretch = 1 + (values[row] / unit) ** 2 if is_log else 1.0
        summed[2, row] += (slope * rounding / unit) ** 2 / stretch


@dataclass(frozen=True, eq=False)
class Predictor(Record):
    form: Form
    intercept: float
    terms: list[Term]
    levels: list[Levels]  # each of what the earlier ones leave
    spreads: np.ndarray  # by the first key's groups, or of all rows
    widening: np.ndarray  # (prediction or factor, knot): how the spread varies with the prediction

    def sum_terms(self, cells: Cells) -> np.ndarray:
        """The prediction, the growth of its variance, and the variance that rounding adds."""
        summed = np.repeat([[self.intercept], [1.0], [0.0]], len(cells), axis=1)
        for term in self.terms:
            term.add_to(summed, cells)
        return summed

    def predict(
        self, cells: Cells, actual: np.ndarray, summed: np.ndarray | None = None
    ) -> Prediction:
        """`actual` is the shaped target, which serves only to leave a row out of its own group."""
        shaped, growth, variance = self.sum_terms(cells) if summed is None else summed
        is_known, spread = np.ones(len(actual), bool), self.spreads[0]
        for index, levels in enumerate(self.levels):
            codes = levels.key.codes(cells)
            offsets = levels.offsets(codes, actual - shaped)
            if not index:
                is_known, spread = ~np.isnan(offsets), self.spreads[codes]
            shaped += np.where(np.isnan(offsets), 0, offsets)
            variance += levels.doubt[codes]
        if self.widening.size:
            spread = spread * interpolated(shaped, *self.widening)
        variance += np.square(self.form.step / self.form.stretch(shaped)) + spread**2
        return Prediction(shaped, np.sqrt(variance * growth), is_known)

    @cached_property
    def given(self) -> tuple[int, ...]:
        keys = (feature for levels in self.levels for feature in levels.key.given)
        return tuple(dict.fromkeys([*(term.feature for term in self.terms), *keys]))


@dataclass(frozen=True, eq=False)
class Regression(Check):
    """With other numbers it finds broken sums and products, and with keys alone, broken levels."""

    predictor: Predictor
    noise: Noise  # of the residuals, in spreads
    minorities: Noise | None  # of the rows that miss their predictions by about the same amount
    wrong_units: list[float]
    error: float  # the typical one in the user's units, as a logarithm
    ordinary: tuple[float, float]  # the range of the column's ordinary values
    spikes: np.ndarray  # values that are ordinary whatever is predicted, such as a tip of 0
    floor: float  # and so are those up to this, where refunds are common
    is_exact: bool  # as far as rounding shows

    kind = "relation"
    is_approximate = True

    def surprise(self, cells: Cells) -> np.ndarray:
        surprise = self.noise.surprise(self.residuals(cells))
        if self.minorities and len(far := np.flatnonzero(surprise > 1)):
            misses = cells[self.target][far] - self._predicted(cells.take(far))
            surprise[far] = np.minimum(surprise[far], self.minorities.surprise(misses))
        return surprise

    def residuals(self, cells: Cells) -> np.ndarray:
        """In spreads. NaN where nothing is predicted."""
        actual = self.predictor.form.apply(cells[self.target])
        shaped, spread, is_known = self.predictor.predict(cells, actual)
        residuals = (actual - shaped) / spread
        if len(self.spikes) or self.floor > -np.inf:
            values = cells[self.target]
            residuals[np.isin(values, self.spikes) | (values <= self.floor)] = np.nan
        return residuals if self.predictor.terms else np.where(is_known, residuals, np.nan)

    def expected(self, cells: Cells) -> np.ndarray:
        return self._predicted(cells).clip(*self.ordinary)

    def _predicted(self, cells: Cells) -> np.ndarray:
        form = self.predictor.form
        shaped, _, is_known = self.predictor.predict(cells, form.apply(cells[self.target]))
        values = form.invert(shaped)
        return values if self.predictor.terms else np.where(is_known, values, np.nan)

    @property
    def given(self) -> tuple[int, ...]:
        return self.predictor.given

    @property
    def units(self) -> list[float]:
        return self.wrong_units

    @property
    def vagueness(self) -> float:
        return self.error

    def describe(self, row: Row, expected: float) -> Remark:
        usual, few = row.spell(self.target, expected), len(self.given) <= _MOST_CONDITIONS
        where = f"when {row.conditions(self.given)}" if few else "given the rest of its row"
        others = row.names(self.given) if few else "the rest of its row"
        return Remark(
            f"{row.phrase(self.target)}; about {usual} is usual {where}",
            f"disagrees with {others}" if self.predictor.terms else f"is unusual for its {others}",
            f"{row.shown(self.target)} for about {usual}",
            kind="relation" if self.predictor.terms else "level",
        )
