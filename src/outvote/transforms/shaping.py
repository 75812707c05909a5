"""Making skewed columns about symmetric."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.transforms.scaling import Scaling

LINEAR, ROOT, LOG = range(3)
_PLAIN_BONUS = 0.15  # how much more lopsided a plain column may be before it is reshaped


def sorted_columns(X: np.ndarray) -> list[np.ndarray]:
    """Each column's finite values in order, or a lone zero if it has none."""
    columns = np.sort(np.where(np.isfinite(X), X, np.nan).T.copy())
    counts = len(X) - np.isnan(columns).sum(axis=1)
    return [each[:n] if n else np.zeros(1) for each, n in zip(columns, counts, strict=True)]


def _edge(count: int, share: float) -> int:
    """How many values lie beyond the bulk on each side."""
    return min(max(2, int(share * count)), (count - 1) // 4)


@dataclass(frozen=True, eq=False)
class Shaping(Record):
    """For each column a scaling, then nothing, a cube root or a logarithm that allows any sign."""

    scaling: Scaling
    forms: np.ndarray

    def __post_init__(self) -> None:
        check_array("forms", self.forms, np.int64, len(self.scaling.centre))

    @classmethod
    def fit(cls, columns: list[np.ndarray], forms: Sequence[int | None]) -> Self:
        """From `sorted_columns`. Only positive columns are reshaped: as asked, or as fits best."""
        centres, spreads, chosen = np.array(list(map(_shape, columns, forms))).T.copy()
        return cls(Scaling.around(centres, spreads), chosen.astype(np.int64))

    def apply(self, X: np.ndarray) -> np.ndarray:
        """NaN wherever X is not finite."""
        X = np.where(np.isfinite(X), X, np.nan)
        shaped, logged = self.scaling.apply(X, np.float64), self.forms == LOG
        shaped[:, self.forms == ROOT] = np.cbrt(shaped[:, self.forms == ROOT])
        with np.errstate(over="ignore"):  # a logarithm needs none of the scaling's compression
            logs = np.arcsinh(X[:, logged] / self.scaling.spread[logged])
        shaped[:, logged] = logs.clip(-700, 700)
        return shaped

    def invert(
        self, shaped: np.ndarray, columns: np.ndarray | slice | int = slice(None)
    ) -> np.ndarray:
        form = self.forms[columns]
        with np.errstate(over="ignore", invalid="ignore"):
            plain = np.where(form == ROOT, shaped * shaped * shaped, shaped)
            np.sinh(shaped, out=plain, where=form == LOG)
            values = plain * self.scaling.spread[columns] + self.scaling.centre[columns]
        return np.clip(values, -np.finfo(float).max, np.finfo(float).max)


def _shape(values: np.ndarray, form: int | None) -> tuple[float, float, int]:
    def bulk(part: np.ndarray) -> np.ndarray:
        edge = _edge(len(part), 0.02)
        return part[[edge, len(part) // 2, -1 - edge]]

    low, middle, high = bulk(values)
    positive = values[values.searchsorted(0, "right") :]
    if low >= 0 and form != LINEAR and len(positive) > 4:
        if low == middle:  # judge a column of mostly zeros by the rest
            low, _, high = bulk(positive)
        least, usual = bulk(positive)[:2]
        marks = np.array([low, middle if low < middle else usual, high]) / least
        if marks[0] < marks[1] < marks[2] < 1e100:
            sides = np.diff([marks, np.cbrt(marks), np.arcsinh(4 * marks)])
            lopsided = np.abs(np.log(np.maximum(sides, 1e-300)) @ [1, -1]) - [_PLAIN_BONUS, 0, 0]
            if form == LOG:  # a true logarithm for every value, so that products become sums
                return 0.0, max(positive[0], least / 1e6) / 30, LOG
            if best := int(lopsided.argmin()):
                return 0.0, least / 4, best
        low, middle, high = bulk(values)
    return middle, (high / 4 - low / 4) or (values[-1] / 4 - values[0] / 4), LINEAR
