"""Numbers that are far from the rest of their column, or from the rest of their group."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from outvote.default.checks.cells import Cells, Remark, Row
from outvote.default.checks.check import Check, Training
from outvote.default.checks.forms import Form
from outvote.default.checks.groups import median_of
from outvote.default.checks.noise import HIGH, LOW, Noise
from outvote.default.checks.regressing import Draft, Target, finish
from outvote.default.checks.regression import Regression
from outvote.default.checks.slips import Residuals, learn_noise
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date
from outvote.table.times import DAY

_PLAIN_BONUS = 0.02  # in log likelihood for each row: a near tie goes to the plain form
_LATER = 5 * 365 * DAY  # for so long after its training, a model takes no date for late
_DATE_STEP = 30 * DAY  # a date must be several of these from the others to be far


@dataclass(frozen=True, eq=False)
class Extreme(Check):
    form: Form
    noise: Noise
    usual: tuple[float, float, float]  # the middle nine tenths, and the median between
    error: float
    wrong_units: list[float]
    level: Regression | None  # by keys: it acquits an ordinary value of a group that lies apart

    kind = "extreme"
    hides = True
    sides: ClassVar = "far below", "far above"

    def surprise(self, cells: Cells) -> np.ndarray:
        surprise = self.noise.surprise(self.form.apply(cells[self.target]))
        if self.level and len(far := np.flatnonzero(surprise > 1)):
            rows, (low, _, high) = cells.take(far), self.usual
            expected, own = self.level.expected(rows), self.level.surprise(rows)
            apart = (expected < low) | (expected > high)
            surprise[far] = np.where(apart, np.clip(2 * own, 1, surprise[far]), surprise[far])
        return surprise

    def expected(self, cells: Cells) -> np.ndarray:
        return np.full(len(cells), self.usual[1])

    @property
    def units(self) -> list[float]:
        return self.wrong_units

    @property
    def vagueness(self) -> float:
        return self.error

    def describe(self, row: Row, expected: float) -> Remark:
        value, (low, _, high) = row[self.target], self.usual
        said, shown = row.phrase(self.target), row.shown(self.target)
        ends = self.noise.stretches[:, [LOW, HIGH]]
        shaped = self.form.apply(np.array([value]))[0]
        below, above = ends[ends[:, 1] < shaped, 1], ends[ends[:, 0] > shaped, 0]
        if len(below) and len(above) and len(below) + len(above) == len(ends):
            near = (
                row.spell(self.target, float(self.form.invert(e)))
                for e in (below.max(), above.min())
            )
            text = "{}; few values lie between {} and {}".format(said, *near)
            return Remark(text, "lies in a gap between its usual values", shown, "between")
        side = "above" if value > self.usual[1] else "below"
        usual = usual_range(row, self.target, low, high)
        topic = f"is {self.sides[side == 'above']} its usual {usual}"
        return Remark(f"{said}; {usual} is usual", topic, shown, side)


@dataclass(frozen=True, eq=False)
class ExtremeDate(Extreme):
    """Being later is not odd in itself, but the training rows' own far dates stay odd."""

    latest: float
    too_late: np.ndarray

    sides: ClassVar = "long before", "long after"

    def surprise(self, cells: Cells) -> np.ndarray:
        dates = cells[self.target]
        later = (self.usual[1] < dates) & (dates <= self.latest) & ~np.isin(dates, self.too_late)
        return np.where(later, 0, super().surprise(cells))


def usual_range(row: Row, feature: int, low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(row.spell(feature, end) for end in (low, high)))


def middle_range(ordered: np.ndarray) -> tuple[float, float, float]:
    n = len(ordered)
    low, middle, high = ordered[[(n + 10) // 20, (n - 1) // 2, -1 - (n + 10) // 20]].tolist()
    return low, middle, high


def fit_extremes(training: Training) -> list[Check]:
    def fit(feature: int) -> Iterator[Check]:
        if (target := Target.of(feature, training)) is None:
            return
        if isinstance(training.features[feature], Date):
            yield _fit_dates(target, training)
            return
        drafts = [Draft.alone(form, target.varying[training.sample]) for form in target.forms]
        alone = _fit_alone(target, best_form(drafts), training)
        found = [each.with_keys(feature, training) for each in drafts]
        # Where one form shows no key, it may still fit better with the other's.
        if choices := max((each.choices for each in found), key=len):
            grouped = best_form(
                [d if d.choices else d.with_choices(choices, training) for d in found]
            )
            surprise = alone.surprise(training.cells)
            level = finish(grouped, target, training, surprise > training.limit(surprise))
            yield from [replace(alone, level=level), level] if level else [alone]
        else:
            yield alone

    return training.each(fit, training.of_type(Number))


def best_form(drafts: list[Draft]) -> Draft:
    return min(drafts, key=lambda draft: draft.error + _PLAIN_BONUS * draft.form.is_log)


def _fit_alone(target: Target, draft: Draft, training: Training) -> Extreme:
    form, values = draft.form, target.ordered
    shaped, middle = form.apply(values), values[len(values) // 2]
    typical = np.array(median_of(shaped[values > 0]) if form.is_log else 0.0)
    step = float(form.step / form.stretch(typical))
    middles = np.full(len(values), middle)
    residuals = Residuals(values, middles, lambda own, _: form.apply(own), step, form.is_log)
    noise, units = learn_noise(residuals, training.limit)
    kept = values[noise.surprise(shaped) < training.strictest]
    return Extreme(
        target.feature, form, noise, middle_range(kept), min(draft.error, 1e3), units, None
    )


def _fit_dates(target: Target, training: Training) -> ExtremeDate:
    form = replace(target.forms[0], unit=_DATE_STEP, step=_DATE_STEP)
    shaped = form.apply(target.ordered)
    noise = Noise.fit(shaped, 1.0)
    surprise, usual = noise.surprise(shaped), middle_range(target.ordered)
    too_late = (surprise > training.limit(surprise)) & (target.ordered > usual[1])
    latest = target.ordered[~too_late][-1] + max(_LATER, usual[2] - usual[0])
    error = Draft.alone(form, target.ordered).error
    late = np.unique(target.ordered[too_late])
    return ExtremeDate(target.feature, form, noise, usual, error, [], None, float(latest), late)
