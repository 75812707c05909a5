"""Numbers such as -999, which stand for no value."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outvote.default.checks.cells import Cells, Remark, Row
from outvote.default.checks.check import Check, Training
from outvote.default.checks.extremes import middle_range, usual_range
from outvote.default.checks.forms import Form, step_of
from outvote.default.checks.noise import Noise
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date

# All nines, and the ends of the types that programs keep numbers in.
_NINES = [
    (10**digits - 1) / 10**point for digits in range(2, 13) for point in range(min(3, digits - 1))
]
_ENDS = [2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)]
_FILLERS = np.unique([sign * float(each) for each in (*_NINES, *_ENDS) for sign in (-1, 1)])
_LEAST_FILLER = min(_NINES)


@dataclass(frozen=True, eq=False)
class Filler(Check):
    """However many rows have it, since it is far from all the other values."""

    values: np.ndarray
    surprises: np.ndarray  # among the other values
    usual: tuple[float, float, float]

    kind = "filler"
    is_plain = hides = True

    def surprise(self, cells: Cells) -> np.ndarray:
        return (cells[self.target][:, None] == self.values) @ self.surprises

    def describe(self, row: Row, expected: float) -> Remark:
        shown, usual = row.shown(self.target), usual_range(row, self.target, *self.usual[::2])
        text = f"{row.phrase(self.target)}, which looks like a filler; {usual} is usual"
        return Remark(text, f"is {shown}, which looks like a filler,", "", shown)


def fit_fillers(training: Training) -> list[Check]:
    def fit(feature: int) -> Iterator[Check]:
        values = training.cells[feature]
        suspect = np.abs(values) >= _LEAST_FILLER
        large = values[suspect]
        suspect[suspect] = _FILLERS.take(_FILLERS.searchsorted(large), mode="clip") == large
        if not suspect.any():
            return
        if suspect.sum() >= len(rest := np.sort(values[~suspect & np.isfinite(values)])):
            return
        step = step_of(rest, training.features[feature].decimals)  # type: ignore[attr-defined]
        form = Form.candidates(rest, step)[0]
        found, counts = np.unique(values[suspect], return_counts=True)
        surprises = Noise.fit(form.apply(rest), form.step / form.unit).surprise(form.apply(found))
        outside = (found < rest[0]) | (found > rest[-1]) | (counts > 1)
        if (far := outside & (surprises > training.strictest - np.log(counts))).any():
            yield Filler(feature, found[far], surprises[far], middle_range(rest))

    numbers = set(training.of_type(Number)) - set(training.of_type(Date))
    return training.each(fit, sorted(numbers))
