"""Numbers that disagree with the rest of their row."""

from dataclasses import dataclass

import numpy as np

from outvote.default.format1.evidence import CellTest, Evidence, Remark
from outvote.default.format1.groupings import Excuses
from outvote.default.format1.phrases import Words
from outvote.default.format1.tails import Tails
from outvote.kernels.tiles import project
from outvote.transforms.scaling import Scaling
from outvote.transforms.shaping import LOG, Shaping

_WILD = 6  # deviations at which a predictor no longer predicts anything


@dataclass(frozen=True, eq=False)
class Relations(CellTest):
    """Each number regressed on a block of others, and on the commonest levels of the categories.

    With plain columns it finds broken sums, and with their logarithms broken products.
    """

    kind = "relation"
    numbers: np.ndarray  # the block
    shaping: Shaping  # of the block
    indicators: np.ndarray  # (grouping, code, feature or last common code; indicator)
    scaling: Scaling  # of the block and the indicators together
    rounding: np.ndarray  # half of the step that each number of the block is written in
    places: np.ndarray  # each check's target within the block
    slopes: np.ndarray  # (check, predictor)
    partners: np.ndarray  # the same: partial correlations, by which a reason names the others
    leeway: np.ndarray  # how much of what rounding could explain is excused
    tails: Tails
    excuses: Excuses | None = None

    def expected(self, rows: Evidence) -> np.ndarray:
        """Each check's prediction, in the user's units."""
        scaled = self._predict(self._scaled(rows)) + self.tails.centre
        shaped = scaled * self.scaling.spread[self.places] + self.scaling.centre[self.places]
        return self.shaping.invert(shaped, self.places)

    def deviations(self, rows: Evidence) -> np.ndarray:
        scaled = self._scaled(rows)
        unusable = np.isnan(scaled)
        unusable[:, : len(self.numbers)] |= rows.extremes[:, self.numbers] >= _WILD
        predicted = self._predict(np.where(unusable, 0, scaled))
        gaps = scaled[:, self.places] - predicted - self.tails.centre
        gaps = np.sign(gaps) * np.maximum(np.abs(gaps) - self.leeway * self._slack(scaled), 0)
        z = self.tails.deviations(gaps + self.tails.centre)
        if unusable.any():  # the fault then lies with the predictor, which has tests of its own
            z *= project(unusable, (self._influence() > 0.5).astype(np.float32)) == 0
        return self.excuses.apply(z, rows.groups) if self.excuses else z

    def describe(self, check: int, expected: float, row: Evidence, words: Words) -> Remark:
        target = int(self.targets[check])
        features = np.r_[self.numbers, self.indicators[2]]
        offsets = np.nan_to_num(self._scaled(row))
        pulls = self.partners[check] * np.abs(offsets[0]).clip(1, 2)
        strongest = np.argsort(-pulls)[:3]
        given = dict.fromkeys(features[strongest[pulls[strongest] >= 0.4 * pulls.max()]].tolist())
        text = f"{words.cell(target)}; about {words.value(target, expected)} is usual"
        return Remark((target, *given), f"{text} when {' and '.join(map(words.cell, given))}")

    def _scaled(self, rows: Evidence) -> np.ndarray:
        return self.scaling.apply(_design(rows, self.numbers, self.shaping, self.indicators))

    def _predict(self, scaled: np.ndarray) -> np.ndarray:
        return project(np.nan_to_num(scaled), self.slopes).astype(float)

    def _slack(self, scaled: np.ndarray) -> np.ndarray:
        """How much of a residual the rounding of the row's numbers can explain."""
        count = len(self.numbers)
        spread, centre = self.scaling.spread[:count], self.scaling.centre[:count]
        shaped = np.nan_to_num(scaled[:, :count] * spread + centre) * (self.shaping.forms == LOG)
        slack = (
            self.rounding / self.shaping.scaling.spread / np.cosh(shaped.clip(-700, 700)) / spread
        )
        squares = np.square(slack.clip(max=1e6))
        weights = np.square(self.slopes[:, :count]).copy()
        return np.sqrt(squares[:, self.places] + project(squares, weights))

    def _influence(self) -> np.ndarray:
        """By how many residual spreads a usual change in each predictor moves each prediction."""
        return np.abs(self.slopes) / self.tails.spreads.mean(axis=0)[:, None]


def _design(
    rows: Evidence, numbers: np.ndarray, shaping: Shaping, indicators: np.ndarray
) -> np.ndarray:
    """A rare or unseen level has no known effect, so it counts as a blank."""
    grouping, code, _, last_common = indicators
    codes = rows.groups[:, grouping]
    flags = np.where(codes > last_common, np.nan, codes == code)
    return np.c_[shaping.apply(rows.cells.numbers[:, numbers]), flags]
